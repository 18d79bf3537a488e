"""``reconstruct sensitivity``."""

from reconstruct.cli.options import RECIPE, RecipeArgument, SchedulerOption, WorkersOption, WorkspaceOption
from reconstruct.cli.output import end_with, say, show
from reconstruct.commands import main_tables
from reconstruct.core.errors import Finding
from reconstruct.core.wording import grouped


def command(
    recipe: RecipeArgument = RECIPE,
    workspace: WorkspaceOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Rank a simulator's parameters, sample their posterior, and find how they interact."""
    from reconstruct.commands.sensitivity import sensitivity_analysis

    result = sensitivity_analysis(recipe, workspace, workers, scheduler)
    if len(result.summary):
        show(main_tables.posteriors(result.summary))
    notes = [Finding("note", note, name) for name in result.notes for note in result.notes[name]]
    for line in grouped(notes):
        say(f"Note: {line}")
    if parents := dict.fromkeys(str(folder.parent) for folder in result.folders.values()):
        say(f"\nTables and figures are in {' and '.join(parents)}.")
    end_with(result.problems)
