"""The river network: which basin lies next down the river, from a column or from the outlines."""

from collections.abc import Mapping

import numpy as np
import shapely

from reconstruct.core.basin import down_river
from reconstruct.core.errors import Findings


def nesting(outlines: Mapping[str, shapely.Geometry]) -> dict[str, str]:
    """Map each nested basin to the smallest one that holds nine tenths of it.

    >>> nesting({"upper": shapely.box(0, 0, 1, 1), "lower": shapely.box(0, 0, 2, 1)})
    {'upper': 'lower'}
    """
    ids = sorted(outlines, key=lambda basin: (outlines[basin].area, basin))
    tree = shapely.STRtree([outlines[basin] for basin in ids])
    parents = {}
    for position, basin in enumerate(ids):
        shape = outlines[basin]
        for other in np.sort(tree.query(shape, "intersects")):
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
