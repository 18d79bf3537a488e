"""``reconstruct check``."""

from typing import Annotated

import typer

from reconstruct.cli.options import RECIPE, RecipeArgument, SchedulerOption, WorkersOption, WorkspaceOption
from reconstruct.cli.output import say


def command(
    recipe: RecipeArgument = RECIPE,
    workspace: WorkspaceOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    every: Annotated[
        bool, typer.Option("--all", help="List each basin, even where many share a finding.")
    ] = False,
) -> None:
    """Report every fault of a recipe's inputs in one pass, without fitting."""
    import reconstruct
    from reconstruct.core.errors import Finding
    from reconstruct.core.wording import counted, grouped

    table = reconstruct.check(recipe, workspace, workers=workers, scheduler=scheduler)
    folded = False
    # Faults come last, where the eye ends up.
    for level, most in {"note": 4, "left out": 10, "error": 10}.items():
        rows = table[table["level"] == level].fillna("").itertuples(index=False)
        findings = [Finding("note", message, basin or None) for _, basin, message in rows]
        lines = grouped(findings, None if every else most)
        folded |= len(lines) < len(findings)
        for line in lines:
            say(f"{level.capitalize()}: {line}")
    faults = int((table["level"] != "note").sum())
    verdict = f"{counted(faults, 'fault')} to fix." if faults else "The inputs are ready to run."
    say(verdict + " --all lists every basin." * folded)
    if faults:
        raise typer.Exit(1)
