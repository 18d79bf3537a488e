"""``reconstruct pretrain``."""

from pathlib import Path
from typing import Annotated

import typer

from reconstruct.cli.options import WorkersOption
from reconstruct.cli.output import say, show
from reconstruct.commands import main_tables


def command(
    sources: Annotated[
        list[Path], typer.Argument(metavar="SOURCE", help="Recipes with daily gauges, or corpus folders.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file of weights to write.")],
    workspace: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where unfinished work is kept.  [default: beside FILE]"),
    ] = None,
    steps: Annotated[int, typer.Option(metavar="N", min=1, help="Updates of each network.")] = 15_000,
    networks: Annotated[int, typer.Option(metavar="N", min=1, help="How many networks.")] = 4,
    workers: WorkersOption = None,
) -> None:
    """Train the networks that the hybrid model starts from, on many gauged basins."""
    from reconstruct.commands.pretrain.pretrain import pretrain

    result = pretrain(list(sources), out, workspace, steps=steps, networks=networks, workers=workers)
    show(main_tables.left_out_scores(result.scores))
    say(f"\nThe weights are in {result.path}. Name that file as `pretrained` in a recipe's model.")
