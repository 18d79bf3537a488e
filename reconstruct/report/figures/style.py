"""The one way that figures are made: without pyplot, and without touching global settings."""

import io
from pathlib import Path
from typing import Any, BinaryIO, Literal

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.typing import ArrayLike

from reconstruct.core.errors import InputError
from reconstruct.report.colours import COLOURS, PALETTE

__all__ = ["COLOURS", "PALETTE", "band", "figure", "save"]

WIDTH_INCHES = {"single": 4.0, "double": 7.5}
FORMATS = ("png", "pdf", "svg")


class PlainFigure(Figure):
    """A figure that shows itself in notebooks, and in which a name with dollar signs stays text."""

    def draw(self, renderer: RendererBase) -> None:
        for text in self.findobj(Text):
            # Logarithmic axes write their own labels as mathematics.
            if "\\mathdefault" not in text.get_text() and text.get_text():
                text.set_parse_math(False)
        super().draw(renderer)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def figure(
    rows: int = 1,
    columns: int = 1,
    width: Literal["single", "double"] = "double",
    height: float | None = None,
    **subplots: Any,
) -> tuple[Figure, Any]:
    """Start a figure one or two journal columns wide. `height` is in inches."""
    fig = PlainFigure(figsize=(WIDTH_INCHES[width], height or 0.6 + 2.4 * rows), layout="constrained")
    axes = fig.subplots(rows, columns, **subplots)
    for ax in fig.axes:
        ax.set_prop_cycle(color=PALETTE)
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=8.5)
        ax.grid(color="0.92", linewidth=0.6)
        ax.set_axisbelow(True)
    return fig, axes


def band(ax: Axes, x: ArrayLike, lower: ArrayLike, upper: ArrayLike, **style: Any) -> None:
    """Shade between two series. `style` goes to ``fill_between``."""
    style = {"color": COLOURS["band"], "linewidth": 0, **style}
    ax.fill_between(x, lower, upper, **style)


def save(fig: Figure, target: Path | str | BinaryIO, kind: str | None = None, dpi: int = 300) -> None:
    """Write PNG, PDF or SVG, by the path's suffix or by `kind`. Fonts are embedded as journals ask."""
    if isinstance(target, Path | str):
        kind = kind or Path(target).suffix[1:].lower()
    if kind not in FORMATS:
        raise InputError(f"cannot save a figure as {kind!r}; choose from {', '.join(FORMATS)}")
    if isinstance(target, Path | str):
        Path(target).parent.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        fig.savefig(target, format=kind, dpi=dpi)
