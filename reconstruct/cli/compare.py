"""``reconstruct compare``."""

from typing import Annotated, Literal

import typer

from reconstruct.cli.options import RECIPE, RecipeArgument, SchedulerOption, WorkersOption, WorkspaceOption
from reconstruct.cli.output import end_with, say, show_table


def command(
    recipe: RecipeArgument = RECIPE,
    model: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            "-m",
            help="A model's name, names with commas, or 'LABEL={kind: hbv, runs: 1000}'. May be repeated.",
        ),
    ] = None,
    ranking: Annotated[
        Literal["efficiency", "compromise"],
        typer.Option(
            help="NSE with a penalty for a large bias, or the SWAT-BiLSTM study's compromise programming."
        ),
    ] = "efficiency",
    workspace: WorkspaceOption = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Fit several models to a recipe, rank them, and show their scores and their peak and low flows."""
    import yaml

    from reconstruct.commands.compare import compare
    from reconstruct.core.errors import InputError

    models = {}
    for text in [part for given in model or [] for part in ([given] if "{" in given else given.split(","))]:
        label, labelled, choice = text.partition("=")
        try:
            settings = yaml.safe_load(choice if labelled else label)
        except yaml.YAMLError:
            raise InputError(
                f"cannot read --model {text!r}; write 'LABEL={{kind: hbv, runs: 1000}}'"
            ) from None
        if label.strip() in models:
            raise InputError(f"--model {label} is given twice; give each its own label")
        models[label.strip()] = settings
    comparison = compare(recipe, models, workspace, workers, scheduler, ranking=ranking)
    tested = comparison.scores[comparison.scores["period"] == "test"]
    if len(tested):
        show_table(tested.drop(columns="period"), "Test years, before correction (flows in m3/s)")
    show_table(comparison.ranking, f"Ranking by {ranking} on validation years")
    say("beats_next is the share of years with less error than the next model; near 0.5, the two are alike.")
    say(f"\nTables, series and figures are in {comparison.folder}.")
    end_with(comparison.problems)
