"""The arguments that commands share."""

from pathlib import Path
from typing import Annotated

import typer

RECIPE = Path("reconstruct.yaml")

RecipeArgument = Annotated[Path, typer.Argument(metavar="RECIPE", help="The recipe, a YAML file.")]
WorkspaceOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="Where outputs/, catalogs/ and private/ go.  [default: the recipe's folder]"
    ),
]
WorkersOption = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, help="Local worker processes.  [default: one for each core, if memory allows]"
    ),
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to use in place of local workers.")
]
VersionOption = Annotated[
    str | None, typer.Option(metavar="V", help="Publish as this version.  [default: the next one]")
]
