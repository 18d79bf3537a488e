"""The map of basins in matplotlib, as ``assets/map.js`` draws it on the page."""

from typing import Any

import numpy as np
from matplotlib import patheffects, ticker
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Outline

from reconstruct.report.figures.style import figure, styled
from reconstruct.report.maps import Colouring, MapShape

_MOST_NAMED = 12
_EDGE: dict[str, Any] = {"edgecolor": "0.25", "linewidth": 0.5}
_MARK: dict[str, Any] = {"color": "black", "markeredgecolor": "white", "markeredgewidth": 0.5, "ls": ""}
_MARKERS = {1: ("^", "significant rise"), -1: ("v", "significant fall")}


@styled
def basin_map(shapes: list[MapShape], colouring: Colouring) -> Figure:
    """Draw small basins over large ones, and as a dot any that is too small to see."""
    fig, ax = figure(height=4.6)
    points = np.vstack([ring for shape in shapes for ring in (*shape.rings, np.array(shape.centre))])
    extent = np.ptp(points, axis=0).max()
    dots, fills = [], []
    for shape, kind in sorted(zip(shapes, colouring.classes, strict=True), key=lambda s: -s[0].area_km2):
        fill = colouring.legend[kind][1]
        if shape.rings and np.ptp(np.vstack(shape.rings), axis=0).max() > extent / 50:
            outline = Outline.make_compound_path(*(Outline(ring, closed=True) for ring in shape.rings))
            ax.add_patch(PathPatch(outline, facecolor=fill, **_EDGE))
        else:
            dots.append(shape.centre)
            fills.append(fill)
    ax.scatter(*np.reshape(dots, (-1, 2)).T, s=60, zorder=2, facecolor=fills, **_EDGE)
    handles: list[Any] = [Patch(facecolor=fill, label=name, **_EDGE) for name, fill in colouring.legend]
    if colouring.marks:
        centres = np.array([shape.centre for shape in shapes])
        for way, (marker, name) in _MARKERS.items():
            ax.plot(*centres[np.equal(colouring.marks, way)].T, marker=marker, markersize=5, **_MARK)
            handles.append(Line2D([], [], marker=marker, markersize=6, label=name, **_MARK))
    if len(shapes) <= _MOST_NAMED:
        halo = [patheffects.withStroke(linewidth=2.5, foreground="white")]
        for shape in shapes:
            ax.annotate(
                shape.basin, shape.centre, (0, 7), textcoords="offset points", ha="center", path_effects=halo
            )
    ax.margins(0.08)
    ax.set_aspect(1 / np.cos(np.radians(points[:, 1].mean())), adjustable="datalim")
    ax.xaxis.set_major_formatter(_degrees("E", "W"))
    ax.yaxis.set_major_formatter(_degrees("N", "S"))
    ax.set_title(colouring.title)
    fig.legend(handles=handles, loc="outside right center")
    return fig


def _degrees(positive: str, negative: str) -> ticker.FuncFormatter:
    def show(value: float, _: int) -> str:
        value = (value + 180) % 360 - 180
        return f"{abs(round(value, 6)):g}°{positive if value >= 0 else negative}"

    return ticker.FuncFormatter(show)
