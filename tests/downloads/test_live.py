"""The real services. With a network: ``RECONSTRUCT_LIVE=1 python -m pytest -m live tests/downloads``.

The bounds are wide, and meant to catch a wrong unit, place or day, or a record that is cut short.
"""

import os

import pandas as pd
import pytest
import xarray as xr
import yaml

from reconstruct import fetch, load_recipe
from reconstruct.basins.load import load_basins
from reconstruct.downloads.fetching import Fetching
from reconstruct.downloads.records import fetch_records
from reconstruct.downloads.settings import GaugeId
from reconstruct.downloads.web import Web

pytestmark = [
    pytest.mark.live,
    pytest.mark.skipif(os.environ.get("RECONSTRUCT_LIVE") != "1", reason="RECONSTRUCT_LIVE is not 1"),
]


def fetched(folder, **keys):
    (folder / "reconstruct.yaml").write_text(yaml.safe_dump({"name": "live", **keys}), "utf-8")
    fetch(folder, dry_run=True)
    fetch(folder)


def record(gauge, folder):
    table = pd.read_csv(GaugeId.parse(gauge).record(folder), comment="#", index_col="date", parse_dates=True)
    return table["discharge (m3/s)"]


@pytest.mark.parametrize(
    ("gauge", "day", "discharge"),
    [
        ("usgs:05427718", "2025-12-26", 20.2 * 0.3048**3),
        ("eccc:02GA010", "2020-01-01", 31.0),
        ("hubeau:1011000101", "2025-01-01", 0.764),
        ("ea:3c5cba29-2321-4289-a1fd-c355e135f4cb", "2024-01-01", 72.777),
    ],
)
def test_each_agency_gives_a_value_that_it_has_published(tmp_path, gauge, day, discharge):
    """An agency may since have revised it a little."""
    with Web({}) as web:
        fetching = Fetching(tmp_path, web, dry_run=False)
        for _first_and_update in range(2):
            fetch_records([GaugeId.parse(gauge)], fetching)
    fetching.findings.raise_errors()
    assert record(gauge, tmp_path)[day] == pytest.approx(discharge, rel=0.3)


@pytest.mark.parametrize(
    ("gauge", "area_km2", "has_ice"), [("usgs:01022500", 588, False), ("eccc:05BB001", 2210, True)]
)
def test_a_gauge_gets_its_whole_record_its_terrain_and_its_weather(tmp_path, gauge, area_km2, has_ice):
    fetched(tmp_path, fetch={"gauges": gauge}, period=[2021, 2022])
    (basin,) = load_basins(load_recipe(tmp_path).basins)
    assert basin.area_km2 == pytest.approx(area_km2, rel=0.1) and (basin.glacier is not None) == has_ice
    flow = record(gauge, tmp_path).dropna()
    assert len(flow) > 25_000 and flow.index[-1].year >= 2022
    weather = xr.load_dataset(next(tmp_path.glob("inputs/era5/*/*.nc"))).mean()
    assert 0.2 < flow["2021":"2022"].mean() * 86.4 / basin.area_km2 / weather.pr < 1
    assert -6 < weather.tas < 10 and 100 < weather.rsds < 200 and 50 < weather.hurs < 90
    assert weather.orog == pytest.approx(basin.elevation_m, abs=500)


def test_isimip_cuts_out_a_box(tmp_path):
    (tmp_path / "basins.csv").write_text("id,area_km2,lat,lon,elevation_m\nA,200,42.5,74.5,3000\n")
    forcing = {name: f"weather/20crv3-era5_obsclim_{name}_*.nc" for name in ("pr", "tas")}
    fetched(tmp_path, basins="basins.csv", forcing=forcing, period=[1931, 1932])
    air = xr.load_dataset(next(tmp_path.glob("weather/*_tas_*.nc"))).tas
    assert air.sizes == {"time": 3653, "lat": 4, "lon": 4} and 260 < air.mean() < 290
