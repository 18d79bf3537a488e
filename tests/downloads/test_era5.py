"""ERA5 from a local store of Open-Meteo's format and chunks."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from reconstruct import basin_forcing, load_recipe
from reconstruct.basins.load import load_basins
from reconstruct.core.errors import InputError
from reconstruct.downloads import era5, web
from reconstruct.downloads.boxes import Box
from reconstruct.downloads.era5_store import Store
from tests.downloads.coast import GAUGES, era5_file, hour, om_file, valley, weather
from tests.downloads.services import Handler

pytest.importorskip("omfiles")


@pytest.fixture
def get(fetched, tmp_path):
    """Fetch only the weather of the valleys at some longitudes, and give the number of files downloaded."""

    def weather_of(period=None, valleys=(0,), **settings):
        ids, shapes = list("ABC"[: len(valleys)]), list(map(valley, valleys))
        gpd.GeoDataFrame({"id": ids}, geometry=shapes, crs=4326).to_file(tmp_path / "b.geojson")
        basins = {"file": "b.geojson", "dem": None, "glaciers": None}
        return fetched(fetch=settings, period=period, basins=basins)["ERA5"]

    return weather_of


def held(folder, basin="A"):
    paths = sorted(folder.glob(f"inputs/era5/{basin}/*.nc"))
    return xr.concat(map(xr.load_dataset, paths), "time", data_vars="minimal", compat="equals")


@pytest.mark.parametrize("offset", [-9, 13])
def test_days_are_the_gauges_own_across_years_decades_and_kinds_of_file(server, get, tmp_path, offset):
    server.last_year_file, days = 2019, slice("2019-12-20", "2020-01-25")
    get([days.start, days.stop], utc_offset=offset)
    hours = np.arange(hour("2019-12-18"), hour("2020-01-28"))
    local, cell = pd.to_datetime(hours + offset, unit="h"), held(tmp_path).sel(lat=50.25, lon=-0.25)
    rain, air = (pd.Series(weather(name, hours)[3, 2], local) for name in ("precipitation", "temperature_2m"))
    # An hour's rain is stamped at its end.
    np.testing.assert_allclose(cell.pr, rain.shift(-1).resample("D").sum()[days], atol=1e-4)
    # The store rounds temperatures to 0.05 K.
    for name, statistic in (("tas", "mean"), ("tasmin", "min"), ("tasmax", "max")):
        np.testing.assert_allclose(cell[name], air.resample("D").agg(statistic)[days], atol=0.026)
    assert cell.sfcwind.mean() == pytest.approx(5, abs=0.1) and 60 < cell.hurs.mean() < 85
    assert held(tmp_path).orog.sel(lat=50.25).to_numpy().tolist() == [700, 700, 0]


def test_a_run_reads_the_files_from_the_first_day_of_1940(get, tmp_path):
    get([1940, 1940], utc_offset=14)
    recipe = load_recipe(tmp_path)
    forcing = basin_forcing(recipe.forcing, load_basins(recipe.basins), period=recipe.period)["A"]
    rain = weather("precipitation", np.arange(hour("1940-01-01T11"), hour("1940-12-31T11")))[0, 0]
    assert forcing.sizes["time"] == 366 and forcing.pr[1:].sum() == pytest.approx(rain.sum(), rel=1e-4)
    assert forcing.attrs["pet_method"] == "penman-monteith"


def test_an_update_reads_only_new_and_preliminary_days(server, get, tmp_path):
    server.era5_end = hour("2022-06-01")
    get(since=2021)
    before, server.requests = held(tmp_path), []
    server.era5_end, server.warming = hour("2022-07-01"), 1
    assert [get(since=2021), get(since=2021)] == [1, 0] and not server.asked("year_2021")
    warming = (held(tmp_path).tas - before.tas).mean(["lat", "lon"]).to_series()
    assert (warming[:"2022-01-30"] == 0).all()
    assert warming["2022-01-31":].tolist() == pytest.approx([1] * 120, 0.01)
    assert held(tmp_path).indexes["time"].equals(pd.date_range("2021-01-01", "2022-06-29"))


def test_a_shorter_period_drops_nothing_and_a_damaged_or_outgrown_file_comes_again(get, tmp_path):
    assert [get([2019, 2020]), get([2020, 2020])] == [2, 0]
    next(tmp_path.glob("inputs/era5/A/*2010s.nc")).write_bytes(b"cut short")
    assert [get([2019, 2020]), get([2020, 2020], [0.35])] == [1, 2]
    assert held(tmp_path).lon.to_numpy().tolist() == [0.25, 0.5] and held(tmp_path).sizes["time"] == 731


def test_near_basins_share_their_requests_and_far_ones_have_their_own(get, tmp_path, monkeypatch):
    monkeypatch.setattr(era5, "_WASTE", 0.25)
    monkeypatch.setattr(era5, "_CELLS_AT_ONCE", 4)
    boxes, hourly = [], Store.hourly
    monkeypatch.setattr(Store, "hourly", lambda *given: boxes.append(given[2]) or hourly(*given))
    assert get(["2020-06-01", "2020-06-30"], [-0.62, -0.6, 0.6]) == 3
    strips = [(49.625, 50.125), (50.125, 50.375)]
    assert boxes == [Box(*sides, *strip) for sides in ((-0.875, -0.375), (0.375, 0.875)) for strip in strips]
    xr.testing.assert_equal(held(tmp_path, "A"), held(tmp_path, "B"))
    northwards = held(tmp_path, "C").tas.mean(["time", "lon"]).diff("lat")
    assert northwards.to_numpy().tolist() == pytest.approx([1, 1], abs=0.01)


def test_an_interrupted_fetch_keeps_its_decades_and_a_hole_is_an_error(server, get, tmp_path):
    period, server.faults = ["2019-12-01", "2020-01-31"], {"precipitation/year_2020": [503] * 7}
    with pytest.raises(InputError, match=r"ERA5: 127.0.0.1 answers 503"):
        get(period, utc_offset=1)
    server.faults = {"temperature_2m/year_2020": [404]}
    with pytest.raises(InputError, match="basin A: the store of ERA5 lacks 31 days, the first on 2020-01-01"):
        get(period, utc_offset=1)
    server.faults = {"precipitation/year_2020": [None, None, 502, "drop"]}
    assert get(period, utc_offset=1) == 1 and held(tmp_path).pr.notnull().all()


def test_the_globes_cells_are_found_on_both_sides_of_the_180th_meridian(server, monkeypatch):
    rows, columns = np.mgrid[:721, :1440]
    about = {
        "chunk_time_length": 504,
        "crs_wkt": "BBOX[-90.0,-180.0,90.0,179.75]",
        "data_end_time": 1786579200,
    }
    files = {"meta.json": about, "HSURF.om": om_file(10 * columns + rows % 10, [20, 20], 1)}
    monkeypatch.setattr(Handler, "era5", lambda _, folder, name: files[name])
    with web.Web(server.mirrors) as session:
        store = Store(session)
        assert store.last_day == np.datetime64("2026-08-11")
        assert store.heights(Box(179.625, 180.375, 42.625, 42.875)).tolist() == [[14391, 1, 11]]


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_plain_install_is_told_the_extra_before_any_request(server, fetched, monkeypatch, dry_run):
    monkeypatch.setattr(era5, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="install the extra `era5`"):
        fetched(dry_run, fetch={"gauges": GAUGES})
    assert server.requests == []


def test_a_variable_that_reaches_the_store_late_shortens_the_forcing(server, get, tmp_path, monkeypatch):
    served = Handler.era5

    def late(handler, variable, name):
        end = server.era5_end - 48 * (variable == "precipitation")
        start = 504 * int(name[6:-3]) if name.startswith("chunk") else 0
        is_last = start < end < start + 504
        return era5_file(variable, start, start + 504, end, 0) if is_last else served(handler, variable, name)

    monkeypatch.setattr(Handler, "era5", late)
    get(since=2021, utc_offset=0)
    recipe = load_recipe(tmp_path)
    forcing = basin_forcing(recipe.forcing, load_basins(recipe.basins))["A"]
    assert forcing.indexes["time"][-1] == pd.Timestamp("2022-03-06") and forcing.pr.notnull().all()
    monkeypatch.setattr(Handler, "era5", served)
    assert get(since=2021, utc_offset=0) == 1 and held(tmp_path).pr.notnull().all()
