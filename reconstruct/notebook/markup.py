"""Writing a summary as HTML, in which users' text stays text."""

from base64 import b64encode
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reconstruct.commands.main_tables import Table
from reconstruct.notebook.parts import Part, Picture

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DPI = 100
_LEFT = 'style="text-align: left"'


def to_html(title: str, *parts: Part) -> str:
    """Put the parts under the title.

    >>> print(to_html("R&D", "<b>"))
    <div class="tex2jax_ignore mathjax_ignore">
    <p><strong>R&amp;D</strong></p>
    <p>&lt;b&gt;</p>
    </div>
    """
    # Without these classes, a notebook reads the text between two dollar signs as a formula.
    lines = ['<div class="tex2jax_ignore mathjax_ignore">', f"<p><strong>{escape(title)}</strong></p>"]
    return "\n".join([*lines, *filter(None, map(_part, parts)), "</div>"])


def _part(part: Part) -> str:
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>"
    if isinstance(part, Table):
        return _table(part)
    if isinstance(part, Picture):
        source = f"data:image/png;base64,{b64encode(_png(part.image)).decode()}"
        return f'<img src="{source}" alt="{escape(part.caption)}" style="max-width: 100%" width="750">'
    return _facts(part)


def _facts(facts: Mapping[str, object]) -> str:
    rows = (f"<tr><th {_LEFT}>{escape(name)}</th>{_cell(fact)}</tr>" for name, fact in facts.items() if fact)
    return f"<table>{''.join(rows)}</table>"


def _table(table: Table) -> str:
    """A table without rows is left out."""
    rows = table.rows.reset_index() if any(table.rows.index.names) else table.rows
    if rows.empty:
        return ""
    shown = rows.head(table.most)
    caption = table.caption + (f" (the first {len(shown)} of {len(rows)} rows)" * (len(rows) > len(shown)))
    numeric = (pd.api.types.is_any_real_numeric_dtype(dtype) for dtype in rows.dtypes)
    headings = (
        f"<th {'' if is_numeric else _LEFT}>{escape(str(name))}</th>"
        for name, is_numeric in zip(rows, numeric, strict=True)
    )
    body = (f"<tr>{''.join(map(_cell, row))}</tr>" for row in shown.itertuples(index=False))
    return (
        f"<p>{escape(caption)}</p>" * bool(caption)
        + f"<table><thead><tr>{''.join(headings)}</tr></thead><tbody>{''.join(body)}</tbody></table>"
    )


def _cell(value: object) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "<td></td>"
    if isinstance(value, float | np.floating):
        return f"<td>{value:.0f}</td>" if abs(float(value)) >= 100 else f"<td>{value:.3g}</td>"
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return f"<td>{value}</td>"
    if isinstance(value, pd.Timestamp):
        return f'<td style="white-space: nowrap">{value.date()}</td>'
    return f"<td {_LEFT}>{escape(str(value))}</td>"


def _png(image: "Figure | Path") -> bytes:
    if isinstance(image, Path):
        return image.read_bytes()
    from reconstruct.report.figures.style import png

    return png(image, _DPI)
