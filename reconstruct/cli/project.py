"""``reconstruct project``."""

import typer

from reconstruct.cli.options import (
    RECIPE,
    RecipeArgument,
    SchedulerOption,
    VersionOption,
    WorkersOption,
    WorkspaceOption,
)
from reconstruct.cli.output import end_with, say, show, show_release
from reconstruct.commands import main_tables


def command(
    recipe: RecipeArgument = RECIPE,
    workspace: WorkspaceOption = None,
    version: VersionOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Run the basins under climate scenarios, and publish the release <name>-projections."""
    import reconstruct

    result = reconstruct.project(recipe, workspace, version=version, workers=workers, scheduler=scheduler)
    if result.written:
        show(main_tables.mean_flow_changes(result.release))
    show_release(result)
    response = result.release.table("warming_response")
    for row in response[~response["sensible"]].itertuples():
        say(f"Warning: basin {row.basin}: the model responds badly to warming: {row.fault}", err=True)
    for name, reason in result.left_out.items():
        level = "Error" if name in result.faulty else "Note"
        say(f"{level}: climate model {name} is left out: {reason}", err=True)
    end_with(result.missing, "it is missing from the release: ")
    if result.faulty:
        raise typer.Exit(1)
