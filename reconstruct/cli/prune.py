"""``reconstruct prune``."""

from pathlib import Path
from typing import Annotated

import typer

from reconstruct.cli.output import say


def command(
    workspace: Annotated[Path, typer.Argument(metavar="DIR", help="The workspace.")] = Path(),
    days: Annotated[
        float, typer.Option(min=0, metavar="N", help="Keep what was used in the last N days.")
    ] = 30,
) -> None:
    """Remove cache entries that have not been used lately. Releases are never touched."""
    import reconstruct

    count, size = reconstruct.prune(workspace, days)
    say(f"Removed {count} cache entries, {size / 1e6:.1f} MB.")
