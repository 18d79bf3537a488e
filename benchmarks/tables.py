"""A benchmark's tables as Markdown, and their places in the manual.

A measured table stands in the manual under a line ``<!-- benchmark: NAME/KEY -->``.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

DOCS = Path(__file__).parents[1] / "docs"
MARKED = re.compile(r"<!-- benchmark: (?P<label>\w+/[\w-]+) -->\n(?:\|.*\n)*")

Rows = list[dict[str, Any]]
#: What a benchmark's `measure` yields: each table's key, and its rows.
Tables = Iterator[tuple[str, Rows]]


def markdown(label: str, rows: Rows) -> str:
    """Return a table under its mark. Floats get three decimals, and a missing cell stays empty."""

    def cell(value: Any) -> str:
        return "" if pd.isna(value) else f"{value:.3f}" if isinstance(value, float) else str(value)

    heads = list(dict.fromkeys(head for row in rows for head in row))
    lines = ["| " + " | ".join(heads) + " |", "|" + "---|" * len(heads)]
    lines += ["| " + " | ".join(cell(row.get(head)) for head in heads) + " |" for row in rows]
    return "\n".join([f"<!-- benchmark: {label} -->", *lines, ""])


def write(label: str, table: str, docs: Path = DOCS) -> None:
    """Put a table in the place of the one that has its label in the manual."""
    for page in docs.rglob("*.md"):
        text = page.read_text("utf-8")
        for old in MARKED.finditer(text):
            if old["label"] == label:
                page.write_text(text[: old.start()] + table + text[old.end() :], "utf-8")
                return
    raise LookupError(f"No page of the manual has a line <!-- benchmark: {label} -->.")
