"""The one way that figures are made, styled and saved: without pyplot, and leaving no global setting changed.

A function that draws is marked `styled`, starts with `figure` and returns the result, which `save` writes.
"""

import io
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib import font_manager, rcsetup, ticker
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text

from reconstruct.core.errors import InputError
from reconstruct.report.colours import PALETTE

WIDTH_INCHES = {"single": 4.0, "double": 7.5}
FORMATS = ("png", "pdf", "svg")
#: The functions of an axis of square roots, on which low flows can be seen beside floods, and zeros too.
ROOT_SCALE = (lambda flow: np.sqrt(np.maximum(flow, 0)), np.square)

#: matplotlib's own font has no Chinese, Japanese or Korean, so any of these that is installed backs it up.
_FURTHER_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Arial Unicode MS",
    "WenQuanYi Micro Hei",
)

styled = matplotlib.rc_context(
    {
        "font.family": ["sans-serif", *sorted(set(_FURTHER_FONTS) & set(font_manager.get_font_names()))],
        "font.size": 9,
        "figure.titlesize": 10,
        "axes.titlesize": 10,
        "axes.titlelocation": "left",
        "axes.prop_cycle": rcsetup.cycler(color=PALETTE),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "axes.grid": True,
        "grid.color": "0.92",
        "grid.linewidth": 0.6,
        "xtick.labelsize": 8.5,
        "ytick.labelsize": 8.5,
        "lines.markersize": 4,
        "legend.fontsize": 8,
        "legend.frameon": False,
        "legend.columnspacing": 1.2,
        "date.converter": "concise",
        # Journals ask for TrueType fonts.
        "pdf.fonttype": 42,
    }
)


class StyledFigure(Figure):
    """A figure that keeps its style and shows itself in notebooks. A name with dollar signs stays text."""

    @styled
    def draw(self, renderer: RendererBase) -> None:
        for text in self.findobj(Text):
            # Logarithmic axes write their own labels as mathematics.
            if "\\mathdefault" not in text.get_text() and text.get_text():
                text.set_parse_math(False)
        super().draw(renderer)

    @styled
    def savefig(self, *args: Any, **options: Any) -> None:
        super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        return png(self, dpi=110)


@styled
def figure(
    rows: int = 1,
    columns: int = 1,
    width: Literal["single", "double"] = "double",
    height: float | None = None,
    **subplots: Any,
) -> tuple[Figure, Any]:
    """Start a figure one or two journal columns wide. `height` is in inches."""
    fig = StyledFigure(figsize=(WIDTH_INCHES[width], height or 0.6 + 2.4 * rows), layout="constrained")
    return fig, fig.subplots(rows, columns, **subplots)


def panels(count: int, columns: int, row_height: float, **subplots: Any) -> tuple[Figure, list[Any]]:
    """Start a figure with so many axes, in rows of at most `columns`."""
    rows = -(-count // columns)
    fig, axes = figure(rows, min(count, columns), height=0.6 + row_height * rows, squeeze=False, **subplots)
    for ax in axes.flat[count:]:
        ax.remove()
    return fig, list(axes.flat[:count])


def legend_below(fig: Figure, columns: int, **options: Any) -> None:
    """Put the legend under the axes, where it hides no data."""
    fig.legend(loc="outside lower center", ncols=columns, **options)


def plain_log_scale(ax: Axes) -> None:
    """Make the y axis logarithmic, with plain numbers and without the zeros. Call it after plotting."""
    ax.set_yscale("log", nonpositive="mask")
    low, high = ax.get_ylim()
    if high < 1000 * low:
        ax.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter("")


def save(fig: Figure, path: Path | str, dpi: int = 200) -> None:
    """Write PNG, PDF or SVG, by the path's suffix."""
    path = Path(path)
    if (kind := path.suffix[1:].lower()) not in FORMATS:
        raise InputError(f"cannot save a figure as {kind!r}; choose from {', '.join(FORMATS)}")
    path.parent.mkdir(parents=True, exist_ok=True)
    fig.savefig(path, dpi=dpi)


def png(fig: Figure, dpi: int) -> bytes:
    image = io.BytesIO()
    fig.savefig(image, format="png", dpi=dpi)
    return image.getvalue()
