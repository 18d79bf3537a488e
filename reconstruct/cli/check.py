"""``reconstruct check``."""

import typer

from reconstruct.cli.options import RECIPE, RecipeArgument, SchedulerOption, WorkersOption, WorkspaceOption
from reconstruct.cli.output import say


def command(
    recipe: RecipeArgument = RECIPE,
    workspace: WorkspaceOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Report every fault of a recipe's inputs in one pass, without fitting."""
    import reconstruct

    found = reconstruct.check(recipe, workspace, workers=workers, scheduler=scheduler)
    # Faults come last, where the eye ends up.
    for level in ("note", "left out", "error"):
        for _, basin, message in found[found["level"] == level].itertuples(index=False):
            say(f"{level.capitalize()}: {f'basin {basin}: ' if isinstance(basin, str) else ''}{message}")
    faults = int((found["level"] != "note").sum())
    say(f"{faults} to mend." if faults else "The inputs are ready to run.")
    if faults:
        raise typer.Exit(1)
