"""Tiles of the Copernicus DEM GLO-90, each one degree square. The open sea has none."""

import math
from collections.abc import Iterable
from functools import cached_property
from itertools import product
from pathlib import Path

import rasterio
import shapely
from rasterio.errors import RasterioError

from reconstruct.core.credits import known
from reconstruct.core.errors import InputError
from reconstruct.downloads.fetching import WORK_FOLDER, Fetching, concurrently
from reconstruct.downloads.settings import DEM
from reconstruct.downloads.web import Damaged
from reconstruct.execution.progress import tracked

#: A tile lies half a cell off its whole degrees, and readers look one cell beyond an outline.
_MARGIN_DEG = 0.005


def tile_name(west: int, south: int) -> str:
    """Name a tile by its south-western corner.

    >>> tile_name(-68, 44)
    'Copernicus_DSM_COG_30_N44_00_W068_00_DEM'
    """
    lat, lon = f"{'S' if south < 0 else 'N'}{abs(south):02}", f"{'W' if west < 0 else 'E'}{abs(west):03}"
    return f"Copernicus_DSM_COG_30_{lat}_00_{lon}_00_DEM"


class Tiles:
    """The tiles that are here, and the means to get more."""

    def __init__(self, fetching: Fetching) -> None:
        self._fetching, self._seen = fetching, set[str]()
        self._folder, credit = (fetching.folder / DEM).parent, known("copernicus-dem-90")
        self._tally = fetching.start(credit.name, "elevation", self._folder, credit)

    def fetch(self, areas: Iterable[shapely.Geometry]) -> list[Path]:
        """Get the tiles that some areas touch, and list them."""
        names = sorted({name for area in areas for name in _touched(area)})
        paths = {name: self._folder / f"{name}.tif" for name in names}
        paths = {name: path for name, path in paths.items() if path.exists() or name in self._on_land}
        lacking = [name for name, path in paths.items() if name not in self._seen and not path.exists()]
        self._tally.kept += len(paths.keys() - self._seen) - len(lacking)
        self._seen.update(paths.keys() - set(lacking))
        for name in tracked(concurrently(self._get, lacking), "DEM tiles", len(lacking), brief=True):
            self._seen.add(name)
            self._tally.count(True)
        if self._fetching.dry_run:
            self._tally.size += sum(concurrently(self._fetching.web.size, map(self._url, lacking)))
        return list(paths.values())

    @cached_property
    def _on_land(self) -> set[str]:
        """The bucket's own list of its tiles, so that no failed request is ever taken for the sea."""
        path = self._folder / WORK_FOLDER / "tileList.txt"
        url = f"{self._fetching.web.addresses['dem']}/{path.name}"
        content = path.read_bytes() if path.exists() else self._fetching.web.ask(url).content
        if not content.startswith(b"Copernicus_DSM"):
            raise InputError(f"{path.name} is no list of tiles")
        self._fetching.write(path, content)
        return set(content.decode().split())

    def _url(self, name: str) -> str:
        return f"{self._fetching.web.addresses['dem']}/{name}/{name}.tif"

    def _get(self, name: str) -> str:
        if not self._fetching.dry_run:
            self._fetching.web.download(self._url(name), self._folder / f"{name}.tif", _verify)
        return name


def _touched(area: shapely.Geometry) -> list[str]:
    west, south, east, north = area.envelope.buffer(_MARGIN_DEG).bounds
    corners = product(range(math.floor(west), math.ceil(east)), range(math.floor(south), math.ceil(north)))
    return [
        tile_name((x + 180) % 360 - 180, y)
        for x, y in corners
        if shapely.dwithin(area, shapely.box(x, y, x + 1, y + 1), _MARGIN_DEG)
    ]


def _verify(path: Path) -> None:
    try:
        with rasterio.open(path, driver="GTiff") as tile:
            tile.read(1)
    except RasterioError as fault:
        raise Damaged("it is no whole GeoTIFF") from fault
