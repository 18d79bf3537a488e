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
    gauges: Annotated[
        list[str] | None,
        typer.Option(
            metavar="IDS",
            help="Gauges for `fetch` to get, joined by commas without spaces, as usgs:01022500,eccc:05BB001 "
            "(also hubeau: and ea:). Or a table of coordinates.",
        ),
    ] = None,
    since: Annotated[
        int | None,
        typer.Option(metavar="YEAR", help="With --gauges: the first year, from 1901.  [default: 1940]"),
    ] = None,
) -> None:
    """Make a workspace: for station ids, for your own files, or with the example. No file is overwritten."""
    import reconstruct

    quoted = subprocess.list2cmdline if os.name == "nt" else shlex.join
    recipe = quoted([str(reconstruct.init(folder, example=example, gauges=gauges or (), since=since))])
    if example:
        say(f"The example is ready; all of its data are invented. Next:\n  reconstruct run {recipe}")
    elif gauges:
        steps = (f"fetch {recipe} --dry-run", f"fetch {recipe}", f"run {recipe}")
        say("The recipe is ready. Next:" + "".join(f"\n  reconstruct {step}" for step in steps))
    else:
        say(f"Name your files in {recipe}. Then:\n  reconstruct check {recipe}\n  reconstruct run {recipe}")
