"""``reconstruct products``."""

from reconstruct.cli.options import RECIPE, RecipeArgument, SchedulerOption, WorkersOption, WorkspaceOption
from reconstruct.cli.output import end_with, say, show_table


def command(
    recipe: RecipeArgument = RECIPE,
    workspace: WorkspaceOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Rank forcing products against weather stations, and by the streamflow that each gives."""
    from reconstruct.commands.products import rank_products

    result = rank_products(recipe, workspace, workers, scheduler)
    if len(result.weather):
        show_table(result.weather, "Against stations (medians; the highest cri is the best)")
    if len(result.streamflow):
        show_table(result.streamflow, "Runoff on validation years (medians over basins; errors in mm/day)")
    say(f"\nThe scores of every station and basin are in {result.folder}")
    end_with(result.problems)
