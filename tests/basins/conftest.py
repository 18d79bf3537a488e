import geopandas as gpd
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine

from reconstruct.basins.load import load_basins
from reconstruct.basins.settings import BasinSettings
from reconstruct.core.errors import Findings

UTM = "EPSG:32643"
#: 100 m cells from a corner on the zone's central meridian.
GRID = Affine(100, 0, 500_000, 0, -100, 4_700_000)


class Folder:
    """Writes invented inputs, and loads basins from them."""

    def __init__(self, path):
        self.path = path

    def raster(self, name, values, transform=GRID, crs=UTM, scale=1, offset=0, **profile):
        values = np.asarray(values)
        shape = {"height": values.shape[0], "width": values.shape[1], "count": 1, "dtype": values.dtype}
        with rasterio.open(self.path / name, "w", crs=crs, transform=transform, **shape, **profile) as out:
            out.write(values, 1)
            out.scales, out.offsets = [scale], [offset]
        return name

    def shapes(self, name, shapes, crs=UTM, **columns):
        gpd.GeoDataFrame(columns, geometry=shapes, crs=crs).to_file(self.path / name)
        return name

    def text(self, name, text):
        (self.path / name).write_text(text, encoding="utf-8")
        return name

    def cells(self, columns, rows):
        """The box of some cells of `GRID`, as (first, after) along each axis."""
        return shapely.box(*GRID @ (columns[0], rows[1]), *GRID @ (columns[1], rows[0]))

    def load(self, file, **settings):
        self.findings = Findings()
        section = BasinSettings.model_validate({"file": file, **settings}, context={"folder": self.path})
        return load_basins(section, self.findings)

    def one(self, file, **settings):
        basins = self.load(file, **settings)
        self.findings.raise_errors()
        return basins[0]

    def error(self, file, **settings):
        self.load(file, **settings)
        return "\n".join(map(str, self.findings.errors))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture
def real(real_data):
    return Folder(real_data)


@pytest.fixture
def slope(folder):
    """Settings for a 2 x 2 km basin that rises northwards from 2025 to 2975 m."""
    heights = np.repeat(np.arange(2975, 2000, -50, dtype="float32")[:, None], 20, axis=1)
    outline = folder.shapes("basin.gpkg", [folder.cells((0, 20), (0, 20))], id=["A"])
    return {"file": outline, "dem": folder.raster("dem.tif", heights)}
