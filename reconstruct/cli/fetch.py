"""``reconstruct fetch``."""

from typing import Annotated

import typer

from reconstruct.cli.options import RECIPE, RecipeArgument, WorkspaceOption
from reconstruct.cli.output import show_table


def command(
    recipe: RecipeArgument = RECIPE,
    workspace: WorkspaceOption = None,
    data_url: Annotated[
        str | None, typer.Option(metavar="URL", help="A mirror of ISIMIP's search API.")
    ] = None,
    files_url: Annotated[
        str | None, typer.Option(metavar="URL", help="A mirror of ISIMIP's files API.")
    ] = None,
) -> None:
    """Download the ISIMIP3a forcing that a recipe names, cut to its basins. Run it again to resume."""
    from reconstruct.commands.fetch import fetch
    from reconstruct.io.isimip import DATA_URL, FILES_URL

    show_table(
        fetch(recipe, workspace, data_url=data_url or DATA_URL, files_url=files_url or FILES_URL), "Files"
    )
