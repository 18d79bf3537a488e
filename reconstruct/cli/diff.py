"""``reconstruct diff``."""

from typing import Annotated

import typer

from reconstruct.cli.output import say, show_table


def command(
    old: Annotated[
        str, typer.Argument(metavar="OLD", help="The folder, packed file or URL of the earlier version.")
    ],
    new: Annotated[str, typer.Argument(metavar="NEW", help="That of the later one.")],
    details: Annotated[bool, typer.Option("--details", help="List every change, old beside new.")] = False,
) -> None:
    """Tell which basins, values, scores, grades and trends moved, and which input moved them."""
    from reconstruct.archive.change_list import summarise
    from reconstruct.archive.diff import diff

    changes = diff(old, new)
    for line in summarise(changes):
        say(line)
    if details and len(changes):
        show_table(changes, "Changes")
