"""The glaciers of the Randolph Glacier Inventory 6.0 that touch some basins."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import pandas as pd
import shapely
from shapely.affinity import translate

from reconstruct.core.credits import known
from reconstruct.downloads.fetching import WORK_FOLDER, Fetching, verify_zip
from reconstruct.downloads.settings import GLACIERS

#: The first-order regions, from number 1, as their archives are named.
_REGIONS = (
    *("Alaska", "WesternCanadaUS", "ArcticCanadaNorth", "ArcticCanadaSouth", "GreenlandPeriphery", "Iceland"),
    *("Svalbard", "Scandinavia", "RussianArctic", "NorthAsia", "CentralEurope", "CaucasusMiddleEast"),
    *("CentralAsia", "SouthAsiaWest", "SouthAsiaEast", "LowLatitudes", "SouthernAndes", "NewZealand"),
    "AntarcticSubantarctic",
)


def fetch_glaciers(outlines: Sequence[shapely.Geometry], fetching: Fetching) -> None:
    """Get the archives of the basins' regions, and write the basins' glaciers, if any, to one file."""
    target, credit, web = fetching.folder / GLACIERS, known("rgi-6"), fetching.web
    tally, work = fetching.start("RGI 6.0", "glaciers", target.parent, credit), target.parent / WORK_FOLDER
    outlines = [*outlines, *(translate(outline, -360) for outline in outlines if outline.bounds[2] > 180)]
    with TemporaryDirectory() as spare:
        if not (index := work / "00_rgi60_regions.zip").exists():
            index = Path(spare, index.name) if fetching.dry_run else index
            web.download(f"{web.addresses['rgi']}/{index.name}", index, verify_zip)
        regions = _touching(index, "00_rgi60_O1Regions", ["RGI_CODE"], outlines)
    glaciers = []
    for number in sorted(set(regions["RGI_CODE"].astype(int))):
        archive = work / f"{number:02}_rgi60_{_REGIONS[number - 1]}.zip"
        url, lacking = f"{web.addresses['rgi']}/{archive.name}", not archive.exists()
        if fetching.dry_run:
            tally.size += web.size(url) if lacking else 0
        else:
            if lacking:
                web.download(url, archive, verify_zip)
            glaciers.append(_touching(archive, archive.stem, ["RGIId", "BgnDate"], outlines))
        tally.count(lacking)
    fetching.write(target, (pd.concat(glaciers) if glaciers else regions[:0]).to_json(drop_id=True).encode())


def _touching(
    archive: Path, layer: str, columns: list[str], outlines: Sequence[shapely.Geometry]
) -> gpd.GeoDataFrame:
    """Read only some columns, since the names of glaciers are not all in their files' encoding."""
    features = gpd.read_file(
        archive, layer=layer, columns=columns, bbox=tuple(shapely.total_bounds(outlines))
    )
    # Boxes are compared, as some of the inventory's polygons are not valid. A run clips them.
    near = shapely.STRtree(features.geometry.to_numpy()).query(outlines)[1]
    return features.iloc[sorted(set(near))].set_crs(None, allow_override=True)
