"""``reconstruct run``."""

from typing import TYPE_CHECKING, Annotated

import typer

from reconstruct.cli.options import (
    RECIPE,
    RecipeArgument,
    SchedulerOption,
    VersionOption,
    WorkersOption,
    WorkspaceOption,
)
from reconstruct.cli.output import say, show_table

if TYPE_CHECKING:
    from reconstruct.pipeline.run import RunResult


def command(
    recipe: RecipeArgument = RECIPE,
    workspace: WorkspaceOption = None,
    version: VersionOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    refit: Annotated[bool, typer.Option("--refit", help="Take nothing from earlier releases.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would run and why; change nothing.")
    ] = False,
) -> None:
    """Fit a recipe's basins and publish a release, redoing only what has changed."""
    import reconstruct

    if dry_run:
        due = reconstruct.plan(recipe, workspace, workers=workers, refit=refit)
        say("A run would:" if len(due) else "Nothing changed: a run would write no new version.")
        for basin, work, reason in due.itertuples(index=False):
            say(f"  {basin}: {work} ({reason})")
        return
    result = reconstruct.run(
        recipe, workspace, version=version, workers=workers, scheduler=scheduler, refit=refit
    )
    _report(result)
    for basin, reason in result.missing.items():
        say(f"Error: basin {basin} is missing from the release: {reason}", err=True)
    if result.missing:
        raise typer.Exit(1)


def _report(result: "RunResult") -> None:
    release = result.release
    if not result.written:
        say(f"Nothing changed, so no new version was written: {release.name} {release.version} is current.")
    else:
        skill = result.skill
        final = "final" in release.manifest["run"]["fits"]
        show_table(skill, "Skill on test years" + (", of the held-out fit" if final else ""))
        if skill["nse"].count() > 1:
            say(f"Median NSE: {skill['nse'].median():.3f}")
        say(f"\nPublished {release.name} {release.version} in {release.url}")
        for line in release.manifest["changes"]:
            say(f"  {line}")
        say("Read report.html there before you rely on it.")
    say(f"\n{release.load_lines()}")
