"""The river network: which basin lies next down the river, from a column or from the outlines.

A basin lies inside the one that its `downstream` column names. Where that is empty, it lies inside the
smallest outline that holds nine tenths of its own. An outlet has an empty cell, its own id, or an id that is
not in the file. A river that runs in a circle is refused. Sums over a river system count nested basins once.
Nested basins without a `group` form a system, which is named after the lowest.

Each basin has its own model, so nothing makes the flows add up, and some rivers do lose water. A release's
`analysis/nesting.csv` sets each basin's monthly `discharge` against the sum of the basins directly inside it,
as `simulated_ratio` and the share of `months_short`. With twelve months that all the gauges share, it also
has their `observed_ratio`, and the share of `months_wrongly_short`: short in the simulation and not at the
gauges. The `verdict` is `contradicted` if that share is over a tenth, or if only the simulation is short in
the mean. The run, the release's README and the report then have a note. Otherwise it is `confirmed`, or
without those months `unverified`.
"""

from collections.abc import Mapping

import shapely

from reconstruct.core.basin import down_river
from reconstruct.core.errors import Findings
from reconstruct.io.shapes import turned


def nesting(outlines: Mapping[str, shapely.Geometry]) -> dict[str, str]:
    """Map each nested basin to the smallest one that holds nine tenths of it.

    >>> nesting({"upper": shapely.box(0, 0, 1, 1), "lower": shapely.box(0, 0, 2, 1)})
    {'upper': 'lower'}
    """
    ids = sorted(outlines, key=lambda basin: (outlines[basin].area, basin))
    tree = shapely.STRtree([outlines[basin] for basin in ids])
    parents = {}
    for position, basin in enumerate(ids):
        # An outline across the 180th meridian runs on past it.
        shapes = [outlines[basin], turned(outlines[basin], 360)]
        for other, which in sorted(zip(*tree.query(shapes, "intersects")[::-1], strict=True)):
            shape = shapes[which]
            if other > position and shape.intersection(outlines[ids[other]]).area > 0.9 * shape.area:
                parents[basin] = ids[other]
                break
    return parents


def checked_links(links: Mapping[str, str], file: str, findings: Findings) -> dict[str, str]:
    """Refuse downstream basins that run in a circle. An outlet may name itself, or an unknown id."""
    known = {basin: below for basin, below in links.items() if below in links and below != basin}
    for basin in known:
        if basin in (chain := down_river(basin, known)):
            circle = " to ".join([basin, *chain])
            findings.error(f"{file}: the river runs in a circle, from {circle}; correct `downstream`", basin)
    if not known and sum(below not in ("", basin) for basin, below in links.items()) > 1:
        findings.note(f"{file}: no id in the column of downstream basins is that of a basin")
    return known
