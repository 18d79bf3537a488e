"""Printing results. Users' text is never read as markup or as terminal control codes."""

import re
import sys
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import typer

from reconstruct.commands.main_tables import Table
from reconstruct.core.errors import Finding
from reconstruct.core.wording import grouped

if TYPE_CHECKING:
    import pandas as pd

    from reconstruct.commands.run import RunResult

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out control characters.

    >>> print(printable("A1\\x1b[2J"))
    A1\\x1b[2J
    """
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def say(text: str = "", *, err: bool = False) -> None:
    # Windows writes to a pipe or a file in its code page, which lacks the letters of most languages.
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    typer.echo(printable(text).encode(encoding, "backslashreplace").decode(encoding), err=err)


def show_table(table: "pd.DataFrame", title: str = "") -> None:
    """Print every row and column of a table, and its index if that has a name.

    >>> import pandas as pd
    >>> show_table(pd.DataFrame({"nse": [0.5, 0.81234], "change": [9.5, None]}))
      nse  change
    0.500     9.5
    0.812       -
    """
    if any(table.index.names):
        table = table.reset_index()
    if title:
        say(f"\n{title}")
    formats = {
        name: ("{:.1f}" if values.equals(values.round(1)) else "{:.3f}").format
        for name, values in table.select_dtypes("floating").items()
    }
    # Headings may hold spaces, so two stand between them.
    widths: dict[Hashable, int] = {name: len(str(name)) + 1 for name in formats}
    text = table.to_string(
        index=False, na_rep="-", formatters=formats, float_format="{:.3f}".format, col_space=widths
    )
    say(text if len(table) else "(none)")


def show(*tables: Table) -> None:
    for table in tables:
        show_table(table.rows, table.caption)


def show_release(result: "RunResult") -> None:
    """Say whether a version was published, what changed, and how to open it."""
    release = result.release
    if result.written:
        say(f"\nPublished {release.name} {release.version} in {release.url}")
        for line in release.description.changes:
            say(f"  {line}")
        say("Read report.html there before you rely on it.")
    else:
        say(f"Nothing changed, so no new version was written: {release.name} {release.version} is current.")
    say(f"\n{release.load_lines()}")


def end_with(failures: Mapping[str, str], outcome: str = "") -> None:
    """Say why each of these basins failed, and end with status 1 if any did."""
    for line in grouped(Finding("error", outcome + reason, basin) for basin, reason in failures.items()):
        say(f"Error: {line}", err=True)
    if failures:
        raise typer.Exit(1)
