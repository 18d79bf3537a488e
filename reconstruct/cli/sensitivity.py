"""``reconstruct sensitivity``."""

from reconstruct.cli.options import RECIPE, RecipeArgument, SchedulerOption, WorkersOption, WorkspaceOption
from reconstruct.cli.output import end_with, say, show_table

_SHOWN = ["basin", "errors", "r_hat", "ess", "period", "nse", "pbias", "total_coverage", "total_width"]


def command(
    recipe: RecipeArgument = RECIPE,
    workspace: WorkspaceOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Rank a simulator's parameters, sample their posterior, and find how they interact."""
    from reconstruct.commands.sensitivity import sensitivity_analysis

    result = sensitivity_analysis(recipe, workspace, workers, scheduler)
    if result.folders:
        show_table(
            result.summary.filter(_SHOWN), "Posteriors and their 90% prediction intervals (width in m3/s)"
        )
        parents = dict.fromkeys(str(folder.parent) for folder in result.folders.values())
        say(f"\nChains, tables and figures are in {' and '.join(parents)}.")
    end_with(result.problems)
