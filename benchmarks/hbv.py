"""HBV's speed beside hydrobricks' HBV-96, on the bands and weather of the Rhone at Gletsch."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import hydrobricks
import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.real_data import DATA
from benchmarks.tables import Tables
from benchmarks.timing import best_time
from reconstruct.basins.load import load_basins
from reconstruct.basins.settings import BasinSettings
from reconstruct.core.basin import Basin
from reconstruct.core.errors import Findings
from reconstruct.models.hbv.simulator import HBV

FOLDER = DATA / "swiss_alpine" / "ch_rhone_gletsch"
SETS = 64


def peer(basin: Basin, folder: Path) -> Callable[[], object]:
    rows = enumerate(
        zip(basin.bands.elevation_m, basin.bands.fraction * basin.area_km2 * 1e6, strict=True), 1
    )
    (folder / "bands.csv").write_text(
        "id,elevation,area\n-,m,m2\n" + "".join(f"{i},{z},{area}\n" for i, (z, area) in rows)
    )
    units = hydrobricks.HydroUnits()
    units.load_from_csv(folder / "bands.csv")
    forcing = hydrobricks.Forcing(units)
    columns = {"precipitation": "precip(mm/day)", "temperature": "temp(C)", "pet": "pet_sim(mm/day)"}
    forcing.load_station_data_from_csv(FOLDER / "meteo.csv", "date", "%d/%m/%Y", columns)
    forcing.spatialize_from_station_data("temperature", ref_elevation=basin.elevation_m, gradient=-0.65)
    forcing.spatialize_from_station_data("precipitation", ref_elevation=basin.elevation_m, gradient=0.0)
    forcing.spatialize_from_station_data("pet", method="constant")
    model = hydrobricks.models.HBV96()
    parameters = model.generate_parameters()
    parameters.set_values({"cfmax": 3.5, "perc": 1.5, "k_uz": 0.05, "k_lz": 0.02, "fc": 200, "maxbas": 2})
    parameters.set_values({"beta": 2.5, "alpha": 0.5, "lp": 0.7})
    model.setup(units, str(folder), "1981-01-01", "2020-12-31")
    return lambda: model.run(parameters, forcing)


def band_weather(basin: Basin) -> xr.Dataset:
    table = pd.read_csv(FOLDER / "meteo.csv", index_col=0, parse_dates=True, date_format="%d/%m/%Y")
    pr, tas, pet = table.to_numpy().T[:, :, None] + np.zeros(len(basin.bands))
    values = {"pr": pr, "tas": tas - 0.0065 * (basin.bands.elevation_m - basin.elevation_m), "pet": pet}
    return xr.Dataset(
        {name: (("time", "band"), one) for name, one in values.items()}, {"time": table.index.to_numpy()}
    )


def measure() -> Tables:
    settings = {"file": FOLDER / "outline.shp", "dem": FOLDER / "dem.tif"}
    ice = {"glaciers": {"file": FOLDER / "glaciers" / "sgi_2016.shp", "year": 2016}}
    [bare], [icy] = (
        load_basins(BasinSettings.model_validate(one), Findings()) for one in (settings, settings | ice)
    )
    # The data has no land cover; the cost does not depend on the shares.
    shares = icy.bands.unit_fraction.copy()
    shares[:, :2] = shares[:, :2].mean(axis=1, keepdims=True)
    icy = replace(icy, bands=replace(icy.bands, unit_fraction=shares))
    forcing = band_weather(bare)
    days = forcing.sizes["time"]
    with tempfile.TemporaryDirectory() as folder:
        theirs = best_time(peer(bare, Path(folder)), 6)[0] / (days * len(bare.bands))
    costs = [("hydrobricks, HBV-96", len(bare.bands), theirs)]
    for label, basin, splits in (
        ("Bands alone", bare, ()),
        ("Cover, aspect and moving ice", icy, ("cover", "aspect")),
    ):
        hbv = HBV(basin, forcing, splits=splits, spin_up_years=0)
        sets = hbv.space.from_unit(np.random.default_rng(0).random((SETS, len(hbv.space))))
        units = len(hbv.units.table)
        ours = best_time(partial(hbv, sets), 6)[0] / (SETS * days * units)
        costs.append((label, units, ours))
    heads = "Model", "Units", "ns a unit-day", "Times hydrobricks' speed"
    cells = [(label, units, f"{cost * 1e9:.2f}", f"{theirs / cost:.0f}") for label, units, cost in costs]
    yield "speed", [dict(zip(heads, row, strict=True)) for row in cells]
