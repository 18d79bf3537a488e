"""``reconstruct products``."""

from reconstruct.cli.options import RECIPE, RecipeArgument, SchedulerOption, WorkersOption, WorkspaceOption
from reconstruct.cli.output import end_with, say, show
from reconstruct.commands import main_tables


def command(
    recipe: RecipeArgument = RECIPE,
    workspace: WorkspaceOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Rank forcing products against weather stations, and by the streamflow that each gives."""
    from reconstruct.commands.products import rank_products

    result = rank_products(recipe, workspace, workers, scheduler)
    show(*main_tables.product_rankings(result))
    say(f"\nThe scores of every station and basin are in {result.folder}")
    end_with(result.problems)
