"""Which known product a file is from, by what its provider wrote in it or named it.

A name that a user may have typed is no evidence: files called ``era5.csv`` often hold ERA5-Land.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from reconstruct.core.credits import Credit, known
from reconstruct.core.errors import InputError
from reconstruct.core.records import Dataset
from reconstruct.core.source import is_url, local_file
from reconstruct.io.grids.files import members, open_raw
from reconstruct.io.grids.products import isimip_product
from reconstruct.io.kinds import is_array, is_vector
from reconstruct.io.messages import file_name

#: The names that providers give their files, in lower case.
_FILE_NAMES = {
    r"(obs6|native6)_era5_reanaly_": "era5",
    r"(obs6|native6)_era5-land_reanaly_": "era5-land",
    r"[a-z0-9-]+_r\d+i\d+p\d+f\d+_w5e5_(historical|ssp\d+)_": "isimip3b cmip6",
    r"chirps-v2\.0\.": "chirps",
    r"[a-z]{2}_ens_mean_0\.\d+deg_reg_": "e-obs",
    r"[a-z]{2}[a-z0-9]{5}\d{4}(_.*)?\.dly": "ghcn-daily",
    r"\d{8}\.dly": "mopex",
    r"\d{8}_lump_cida_forcing": "camels-us daymet",
    r"\d{8}_lump_maurer_forcing": "camels-us maurer",
    r"\d{8}_(lump_nldas_forcing|streamflow_qc)": "camels-us",
    r"camels_(topo|clim|geol|hydro|name|soil|vege)\.txt": "camels-us-attributes",
    r"camels_ch_(obs_based_|sim_based_|catchments\.|\w+_attributes)": "camels-ch",
    r"camels_gb_(hydromet_|catchment_boundaries|\w+_attributes)": "camels-gb",
    r"attributes_(caravan|other)_": "caravan",
    r"copernicus_dsm_(cog_)?10_|output_cop30\.": "copernicus-dem-30",
    r"copernicus_dsm_(cog_)?30_|output_cop90\.": "copernicus-dem-90",
    r"[ns]\d\d[ew]\d{3}\.srtmgl|[ns]\d\d_[ew]\d{3}_[13]arc_v[23]|output_srtmgl": "srtm",
    r"esa_worldcover_10m_2021_v200": "worldcover",
}
#: How a description begins, if a file is that product.
_TITLES = {
    r"era5[ _-]?land": "era5-land",
    r"era5(?![ _-]?land)": "era5",
    **{name: name for name in ("cera-20c", "chirps", "daymet", "e-obs", "mopex", "cmip6")},
    **{name: name for name in ("camels-us", "camels-ch", "camels-gb")},
}
_DESCRIPTIONS = ("title", "source", "version", "source_version", "product", "dataset", "clim_project")
#: Words with which a description tells of something that was only made from the product, or of several.
_DERIVED = re.compile(
    r"(?<!gauge-)based|driven|forced|downscal|bias|correct|adjust|merg|blend|splic|compar|\+"
)
_CMIP6_NAME = re.compile(r"_(?:day|Amon)_([\w-]+?)_(?:historical|ssp\d+)_(?:\w+_)?r\d+i\d+p\d+f\d+_")
_FEATURE_IDS = {"RGI50-": "rgi-5", "RGI60-": "rgi-6", "RGI2000-v7.0-": "rgi-7"}


def products_named(path: str) -> list[Credit]:
    """Recognise a file by its provider's name for it, without opening it.

    >>> [credit.name for credit in products_named("dem/Copernicus_DSM_COG_30_N46_00_E008_00_DEM.tif")]
    ['Copernicus DEM GLO-90']
    >>> products_named("era5.csv")
    []
    """
    name = file_name(path)
    if "gcp-public-data-arco-era5/" in path:
        return [known("era5")]
    if model := _CMIP6_NAME.search(name):
        return [known("cmip6"), _climate_model({"source_id": model[1]})]
    keys = next((keys for pattern, keys in _FILE_NAMES.items() if re.match(pattern, name.lower())), "")
    return _isimip3a(name, {}) or list(map(known, keys.split()))


def products_of(path: str) -> list[Credit]:
    """Recognise a file by its content or else by its name. One that says nothing gives no credit."""
    with suppress(InputError):
        # A ZIP archive may hold either.
        if is_vector(path) and (credits := _of_shapes(path)):
            return credits
        if is_array(path):
            with open_raw(member := members(path)[0]) as dataset:
                return _of_array(dataset, f"{file_name(path)} {file_name(member)}") or products_named(path)
    return _of_table(path) or products_named(path)


def _of_shapes(path: str) -> list[Credit]:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    with suppress(DataLayerError, DataSourceError, UnicodeDecodeError):
        # Of several layers, this cannot tell which is read.
        if len(pyogrio.list_layers(local := local_file(path))) == 1:
            first = pyogrio.read_dataframe(local, max_features=1, read_geometry=False)
            cells = [str(cell) for cell in first.to_numpy().ravel()]
            keys = [key for start, key in _FEATURE_IDS.items() if any(c.startswith(start) for c in cells)]
            return list(map(known, keys[:1] or ["hydrobasins"] * ("HYBAS_ID" in first)))
    return []


def _of_table(path: str) -> list[Credit]:
    if is_url(path) or not path.lower().endswith(".csv"):
        return []
    with Path(path).open("rb") as table:
        headings = set(table.readline(10_000).strip().split(b","))
    is_caravan = {b"total_precipitation_sum", b"streamflow"} <= headings
    return [known("caravan"), known("era5-land")] if is_caravan else []


def _of_array(dataset: Dataset, name: str) -> list[Credit]:
    attributes = {str(key).lower(): str(value) for key, value in dataset.attrs.items()}
    if "clim_project" in dataset.variables:
        attributes["clim_project"] = " ".join(map(str, dataset["clim_project"].to_numpy().ravel()))
    if "ISIMIP3b" in attributes.get("title", "") + attributes.get("project", ""):
        return [known("isimip3b"), known("cmip6")]
    if attributes.get("mip_era") == "CMIP6" and "source_id" in attributes:
        return [known("cmip6"), _climate_model(attributes)]
    if any("state variables are derived from ERA5-Land" in text for text in attributes.values()):
        return [known("caravan"), known("era5-land")]
    if credits := _isimip3a(name, attributes):
        return credits
    descriptions = [attributes.get(key, "").lower() for key in _DESCRIPTIONS]
    if any(map(_DERIVED.search, descriptions)):
        return []
    keys = {
        key
        for title, key in _TITLES.items()
        if any(re.match(rf"{title}($|[ ,:])", text) for text in descriptions)
    }
    if not keys and (key := _of_ecmwf(dataset, name.lower(), attributes)):
        keys = {key}
    return [known(keys.pop())] if len(keys) == 1 else []


def _of_ecmwf(dataset: Dataset, name: str, attributes: Mapping[str, str]) -> str | None:
    """Tell ECMWF's reanalyses apart, whose files do not name them and may be ordered on any grid."""
    history = attributes.get("history", "")
    if attributes.get("grib_centre") != "ecmf" and "grib_to_netcdf" not in history:
        return None
    if "cera-20c" in name:
        return "cera-20c"
    is_from_cds = "adaptor.mars" in history or "data.grib" in history
    if not (is_from_cds or "era5" in name) or {"step", "forecast_period"} & set(dataset.dims):
        return None
    # ERA5 analyses the temperature, and ERA5-Land has it from a forecast.
    origin = dataset["t2m"].attrs.get("GRIB_dataType") if "t2m" in dataset else None
    longitude = dataset.variables.get("longitude", dataset.variables.get("lon"))
    first_two = [] if longitude is None else longitude.to_numpy().ravel()[:2].tolist()
    spacing = np.diff(first_two).round(2).tolist()
    is_land = origin == "fc" or bool(re.search(r"era5[ _-]?land", name))
    if spacing == [0.25] and not is_land:
        return "era5"
    if spacing == [0.1] and is_land and origin != "an":
        return "era5-land"
    return "era5-or-land" if spacing in ([0.25], [0.1]) or "era5" in name else None


def _isimip3a(name: str, attributes: Mapping[str, str]) -> list[Credit]:
    if not (product := isimip_product(name, attributes)):
        return []
    forcing, scenario = product.split()
    label = f"ISIMIP3a {forcing.upper().replace('20CRV3', '20CRv3')} {scenario}"
    return [known("isimip3a").model_copy(update={"name": label}), *[known("era5")] * ("era5" in forcing)]


def _climate_model(attributes: Mapping[str, str]) -> Credit:
    model, institution = attributes["source_id"], attributes.get("institution_id")
    terms = re.search(r"Creative Commons .{,60}? License", attributes.get("license", ""))
    return Credit(
        name=model,
        citation=f"{institution}. {model} model output prepared for CMIP6" if institution else "",
        license=terms[0].replace("[]", "") if terms else "",
    )
