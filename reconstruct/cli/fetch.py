"""``reconstruct fetch``."""

from typing import Annotated

import typer

from reconstruct.cli.options import RECIPE, RecipeArgument, WorkspaceOption
from reconstruct.cli.output import say, show_table


def command(
    recipe: RecipeArgument = RECIPE,
    workspace: WorkspaceOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Give the size, and write nothing.")] = False,
    mirror: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=URL",
            envvar="RECONSTRUCT_MIRRORS",
            help="Another address for a service; repeatable.",
        ),
    ] = None,
) -> None:
    """Download the gauges, terrain and weather that a recipe lacks. Run it again to resume or update."""
    from reconstruct.commands.fetch import fetch

    mirrors = {name: url for name, _, url in (given.partition("=") for given in mirror or ())}
    table = fetch(recipe, workspace, dry_run=dry_run, mirrors=mirrors)
    if dry_run:
        shown = table.assign(megabytes=table["megabytes"].map("{:,.1f}".format))
        show_table(shown.rename(columns={"downloaded": "to fetch"}), "Files")
        say(f"\nAbout {table['megabytes'].sum():,.0f} MB to download. Nothing was written.")
    else:
        show_table(table, "Files")
