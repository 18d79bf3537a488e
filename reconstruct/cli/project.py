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
from reconstruct.cli.output import end_with, say, show_table


def command(
    recipe: RecipeArgument = RECIPE,
    workspace: WorkspaceOption = None,
    version: VersionOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Run the basins under climate scenarios, and publish the release <name>-projections."""
    import reconstruct
    from reconstruct.climate.settings import ProjectionRecord
    from reconstruct.core.records import build

    result = reconstruct.project(recipe, workspace, version=version, workers=workers, scheduler=scheduler)
    release = result.release
    if result.written:
        first, last = build(ProjectionRecord, release.description.run).baseline
        spread = release.table("flow_change_spread")
        period = spread["period"].max()
        mean = spread[(spread["statistic"] == "mean") & (spread["period"] == period)]
        shown = mean[["basin", "scenario", "models", "median", "lower", "upper"]].round(1)
        show_table(shown, f"Change in mean flow from {first}-{last} to {period}, and its 90% range (%)")
        say(f"\nPublished {release.name} {release.version} in {release.url}")
        say("Read report.html there before you rely on it.")
    else:
        say(f"Nothing changed, so no new version was written: {release.name} {release.version} is current.")
    say(f"\n{release.load_lines()}")
    response = release.table("warming_response")
    for row in response[~response["sensible"]].itertuples():
        say(f"Warning: basin {row.basin}: the model responds badly to warming: {row.fault}", err=True)
    for name, reason in result.left_out.items():
        level = "Error" if name in result.faulty else "Note"
        say(f"{level}: climate model {name} is left out: {reason}", err=True)
    end_with(result.missing, "it is missing from the release: ")
    if result.faulty:
        raise typer.Exit(1)
