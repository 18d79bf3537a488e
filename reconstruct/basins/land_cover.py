"""Which ground is bare and which is ice, from a land-cover map."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from reconstruct.basins.files import as_text
from reconstruct.basins.settings import LandCoverSettings
from reconstruct.basins.terrain import Terrain
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.wording import listed
from reconstruct.io.dem import Mosaic
from reconstruct.io.kinds import is_vector
from reconstruct.io.messages import file_name, naming
from reconstruct.io.shapes import polygons_of
from reconstruct.io.tables.names import locate_column
from reconstruct.io.vectors import read_vector


class Legend(NamedTuple):
    """A map's classes of bare ground (rock, sand, sparse growth, sealed ground), and of permanent ice."""

    bare: Sequence[int | str]
    ice: Sequence[int | str]


class CoverShares(NamedTuple):
    """The share of each patch of ground that is bare, and the share that is ice."""

    bare: np.ndarray
    ice: np.ndarray


#: CORINE comes with three-digit codes and with the numbers 1 to 44.
LEGENDS = {
    "worldcover": Legend((50, 60, 100), (70,)),
    "corine": Legend((*range(111, 134), 331, 332, 333, 334, *range(1, 10), 30, 31, 32, 33), (335, 34)),
    "esa-cci": Legend((140, 150, 151, 152, 153, 190, 200, 201, 202), (220,)),
    "copernicus": Legend((50, 60, 100), (70,)),
    "igbp": Legend((13, 16), (15,)),
}
#: WorldCover's classes, with zero for no data. Copernicus gives them the same meaning.
_WORLDCOVER = {"0", "10", "20", "30", "40", "50", "60", "70", "80", "90", "95", "100"}
_COLUMNS = ("cover", "landcover", "class", "code18", "code12", "code")


def cover_shares(
    basin: str, outline: Any, terrain: Terrain, settings: LandCoverSettings, findings: Findings
) -> CoverShares:
    """Lay a land-cover map over a basin's ground."""
    if terrain.raster is None:
        raise InputError("`land_cover` needs outlines and a `dem`; add them, or remove it")
    paths = settings.paths(basin)
    name = file_name(paths[0])
    if is_vector(paths[0]):
        shapes = [pair for path in paths for pair in _classified_shapes(path, outline, settings)]
        present = {label for label, _ in shapes}

        def share(classes: set[str]) -> np.ndarray:
            chosen = shapely.union_all([shape for label, shape in shapes if label in classes])
            return terrain.share_under(polygons_of(chosen.intersection(outline)))

    else:
        codes = Mosaic(paths).read_onto(terrain.raster).ravel()[terrain.cells]
        present = {as_text(code) for code in np.unique(codes).tolist()} - {""}
        known = terrain.share @ ~np.isnan(codes)
        covered = f"{name}: the land cover has classes for {known:.0%} of the basin"
        if known < 0.5:
            raise InputError(f"{covered}; add its tiles")
        if known < 0.97:
            findings.note(f"{covered}; the rest is vegetated", basin)

        def share(classes: set[str]) -> np.ndarray:
            return np.isin(codes, [float(code) for code in classes & present]).astype(float)

    legend = _classes(present, settings, name, findings)
    return CoverShares(*(share({str(code).casefold() for code in classes}) for classes in legend))


def _classified_shapes(path: str, outline: Any, settings: LandCoverSettings) -> list[tuple[str, Any]]:
    frame = read_vector(path, layer=settings.layer, crs=settings.crs, within=[outline.bounds])
    headings = [str(heading) for heading in frame.columns]
    with naming(file_name(path)):
        if (column := locate_column(headings, settings.column, _COLUMNS)) is None:
            raise InputError(
                f"no column plainly holds the class; set `column` to one of {listed(headings, 40)}"
            )
    labels = (as_text(value).casefold() for value in frame.iloc[:, column])
    return list(zip(labels, frame.geometry, strict=True))


def _classes(present: set[str], settings: LandCoverSettings, name: str, findings: Findings) -> Legend:
    if settings.bare is not None or settings.glacier:
        return Legend(settings.bare or (), settings.glacier)
    if settings.legend:
        return LEGENDS[settings.legend]
    if present <= {"vegetated", "bare", "glacier"}:
        return Legend(["bare"], ["glacier"])
    if present <= _WORLDCOVER:
        findings.note(f"{name}: its classes are read as ESA WorldCover's; set `legend` if they are not")
        return LEGENDS["worldcover"]
    raise InputError(
        f"{name}: the meaning of its classes ({listed(sorted(present), 20)}) is unknown; "
        f"set `legend` to one of {', '.join(LEGENDS)}, or list the `bare` classes"
    )
