"""``reconstruct init``."""

import os
import shlex
import subprocess
from pathlib import Path
from typing import Annotated

import typer

from reconstruct.cli.output import say


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to make it.")] = Path(),
    example: Annotated[
        bool, typer.Option("--example", help="Fill it with an invented mountain region.")
    ] = False,
) -> None:
    """Make a workspace to fill in, or a complete invented one. No file is overwritten."""
    import reconstruct

    quoted = subprocess.list2cmdline if os.name == "nt" else shlex.join
    recipe = quoted([str(reconstruct.init(folder, example=example))])
    if example:
        say(f"The example is ready; all of its data are invented. Next:\n  reconstruct run {recipe}")
    else:
        say(f"Name your files in {recipe}. Then:\n  reconstruct check {recipe}\n  reconstruct run {recipe}")
