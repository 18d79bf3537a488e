"""``reconstruct forecast``."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from reconstruct.cli.options import RECIPE, RecipeArgument, SchedulerOption, WorkersOption, WorkspaceOption
from reconstruct.cli.output import end_with, say, show
from reconstruct.commands import main_tables


def command(
    recipe: RecipeArgument = RECIPE,
    hindcast: Annotated[
        bool,
        typer.Option("--hindcast", help="Forecast from every day of the test period, and score by lead."),
    ] = False,
    issue_time: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"], metavar="DATE", help="The last day to read.  [default: the newest]"
        ),
    ] = None,
    models: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Use the saved models in this folder, and train none.")
    ] = None,
    refit: Annotated[bool, typer.Option("--refit", help="Train again, though models are saved.")] = False,
    workspace: WorkspaceOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Forecast the next seven days' flow with quantiles and chances of floods, or score past forecasts."""
    if hindcast and issue_time:
        raise typer.BadParameter("a hindcast issues on every test day; leave out --issue-time or --hindcast")
    import reconstruct

    where = recipe, workspace, workers, scheduler
    if hindcast:
        past = reconstruct.hindcast(*where, models=models, refit=refit)
        problems = past.problems
        if len(past.scores):
            show(main_tables.hindcast_scores(past.scores))
            say(f"\nhindcast.nc, the scores and the figures are in {past.folder}")
    else:
        day = issue_time.date() if issue_time else None
        issued = reconstruct.issue_forecast(*where, day=day, models=models, refit=refit)
        problems = issued.problems
        if len(issued.table):
            show(main_tables.forecasts(issued.table))
            say(f"\nforecast.csv and plots/ are in {issued.folder}")
    end_with(problems)
