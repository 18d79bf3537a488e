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
from reconstruct.cli.output import end_with, say, show_release, show_table
from reconstruct.commands import main_tables
from reconstruct.core.wording import listed

if TYPE_CHECKING:
    import pandas as pd

    from reconstruct.archive.published import Published

#: The most basins that each get a row of scores, and how many of the worst do otherwise.
_MOST_ROWS, _WORST_ROWS = 100, 10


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
        due = reconstruct.plan(recipe, workspace, version=version, workers=workers, refit=refit)
        say("A run would:" if len(due) else "Nothing changed: a run would write no new version.")
        for (work, reason), basins in due.groupby(["work", "reason"], sort=False)["basin"]:
            say(f"  {listed(basins)}: {work} ({reason})")
        return
    result = reconstruct.run(
        recipe, workspace, version=version, workers=workers, scheduler=scheduler, refit=refit
    )
    if result.written:
        _show_skill(result.release)
        _show_uses(result.release)
    show_release(result)
    end_with(result.missing, "it is missing from the release: ")


def _show_skill(release: "Published") -> None:
    from reconstruct.evaluation.grade import SEASONAL_SKILL

    table = main_tables.skill(release)
    skill, title = table.rows, table.caption
    if len(skill) > _MOST_ROWS:
        title += f": the {_WORST_ROWS} lowest of {len(skill)} basins (skill.csv has all)"
    show_table(skill.nsmallest(_WORST_ROWS, "nse") if len(skill) > _MOST_ROWS else skill, title)
    if skill["nse"].count() > 1:
        say(f"Median NSE: {skill['nse'].median():.3f}. Grades: {_counted(skill['grade'])}.")
    if len(
        capped := skill.query(f"grade == 'fair' and s_test == True and climatology_skill >= {SEASONAL_SKILL}")
    ):
        say(f"Only fair despite these scores, for poor annual runoff or a break: {listed(capped.index)}.")


def _show_uses(release: "Published") -> None:
    from reconstruct.archive.documents import verdict_counts
    from reconstruct.evaluation.grade import USES

    basins = release.table("basins")
    for name, use in USES.items():
        say(f"For {use.title}: {_counted(basins[f'grade_{name}'])}.")
    if verdicts := verdict_counts(release):
        say("\nWhat the gauges say of the trends:")
    for line in verdicts:
        say(f"  {line}")


def _counted(grades: "pd.Series") -> str:
    if len(grades) == 1:
        return grades.item()
    return ", ".join(f"{count} {grade}" for grade, count in grades.value_counts().items())
