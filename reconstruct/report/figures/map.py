"""The map of basins in matplotlib, as ``assets/map.js`` draws it on the page."""

import io
import textwrap
from typing import Any

import numpy as np
from matplotlib import patheffects, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Outline
from PIL import Image

from reconstruct.report.backdrop import CREDIT, RELIEF_OPACITY, Sheet, backdrop
from reconstruct.report.colours import TERRAIN
from reconstruct.report.figures.style import figure, styled
from reconstruct.report.maps import MARKS, Colouring
from reconstruct.report.outlines import LEAST_VIEW_DEGREES, MapShape

_MOST_NAMED = 12
_EDGE: dict[str, Any] = {"edgecolor": "0.25", "linewidth": 0.5}
#: The width of the map over its height.
_ASPECT = 1.4


@styled
def basin_map(shapes: list[MapShape], colouring: Colouring) -> Figure:
    """Draw small basins over large ones, and as a dot any that is too small to see."""
    fig, ax = figure(height=4.6)
    for sheet in backdrop(shapes):
        _draw_sheet(ax, sheet)
    extent = _frame(ax, shapes)
    dots, fills = [], []
    for shape, kind in sorted(zip(shapes, colouring.classes, strict=True), key=lambda s: -s[0].area_km2):
        fill = colouring.legend[kind][1]
        if shape.rings and np.ptp(np.vstack(shape.rings), axis=0).max() > extent / 50:
            outline = Outline.make_compound_path(*(Outline(ring, closed=True) for ring in shape.rings))
            ax.add_patch(PathPatch(outline, facecolor=fill, zorder=1, **_EDGE))
        else:
            dots.append(shape.centre)
            fills.append(fill)
    ax.scatter(*np.reshape(dots, (-1, 2)).T, s=60, zorder=2, facecolor=fills, **_EDGE)
    handles: list[Any] = [Patch(facecolor=fill, label=name, **_EDGE) for name, fill in colouring.legend]
    centres = np.array([shape.centre for shape in shapes])
    for shape in shapes:
        if shape.downstream is not None:
            arrow = {"arrowstyle": "-|>", "color": "0.15", "linewidth": 0.6, "shrinkA": 4, "shrinkB": 4}
            ax.annotate("", shapes[shape.downstream].centre, shape.centre, arrowprops=arrow)
    for name, mark in MARKS.items():
        if (marked := np.equal(colouring.marks or [""], name)).any():
            look = {"color": "black", "markerfacecolor": mark.fill, "markeredgewidth": 0.8, "label": name}
            handles += ax.plot(*centres[marked].T, mark.matplotlib, zorder=3, **look)
    if len(shapes) <= _MOST_NAMED:
        halo = [patheffects.withStroke(linewidth=2.5, foreground="white")]
        for shape in shapes:
            ax.annotate(
                shape.basin, shape.centre, (0, 7), textcoords="offset points", ha="center", path_effects=halo
            )
    ax.set_xlabel(textwrap.fill(CREDIT, 110), fontsize=5.5, color="0.35")
    ax.xaxis.set_major_formatter(_degrees("E", "W"))
    ax.yaxis.set_major_formatter(_degrees("N", "S"))
    ax.set_title(colouring.title)
    fig.legend(handles=handles, loc="outside right center")
    return fig


def _draw_sheet(ax: Axes, sheet: Sheet) -> None:
    """Draw one sheet of the backdrop. What shares a `zorder` is drawn in the order in which it is added."""
    west, south, east, north = sheet.bounds
    sea = np.array([[west, south], [east, south], [east, north], [west, north]], float)
    for points, cover in ((sea, "water"), (sheet.land, "land"), (sheet.lakes, "water")):
        if len(points):
            starts = np.isnan(np.roll(points[:, 0], 1))
            starts[0] = True
            known = np.isfinite(points[:, 0])
            rings = Outline(points[known], np.where(starts, Outline.MOVETO, Outline.LINETO)[known])
            ax.add_artist(PathPatch(rings, facecolor=TERRAIN[cover], linewidth=0, zorder=0))
    relief = np.asarray(Image.open(io.BytesIO(sheet.relief_jpeg)))
    place = (west, east, south, north)
    ax.imshow(relief, "gray", vmin=0, vmax=255, alpha=RELIEF_OPACITY, extent=place, interpolation="bicubic")
    for name, points in sheet.lines.items():
        ax.plot(*points.T, color=TERRAIN[name], linewidth=0.5, zorder=0)


def _frame(ax: Axes, shapes: list[MapShape]) -> float:
    """Fit the view to the basins, and return its width in degrees."""
    corners = np.reshape([shape.bounds for shape in shapes], (-1, 2))
    (lon, lat), (across, up) = (corners.min(axis=0) + corners.max(axis=0)) / 2, np.ptp(corners, axis=0)
    squeeze = np.cos(np.radians(lat))
    up = max(1.16 * up, 1.16 * across * squeeze / _ASPECT, LEAST_VIEW_DEGREES)
    across = up * _ASPECT / squeeze
    ax.set(xlim=(lon - across / 2, lon + across / 2), ylim=np.clip([lat - up / 2, lat + up / 2], -90, 90))
    ax.set_aspect(1 / squeeze)
    ax.grid(False)
    return float(across)


def _degrees(positive: str, negative: str) -> ticker.FuncFormatter:
    def show(value: float, _: int) -> str:
        value = (value + 180) % 360 - 180
        return f"{abs(round(value, 6)):g}°{positive if value >= 0 else negative}"

    return ticker.FuncFormatter(show)
