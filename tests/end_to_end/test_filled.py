"""The filled series in a release and in the private folder."""

import shutil

import intake
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from scipy.signal import lfilter

import reconstruct
from reconstruct.core.filled_from import FilledFrom

TIME = pd.date_range("1999-01-01", "2008-12-31", name="date")
AREAS = {"007": 100, "mid": 300, "low": 500}


def write_gauge(folder, basin, change=lambda flow: flow):
    """Invent a river that gets rain which the forcing lacks, as all its neighbours do."""
    rain = np.random.default_rng(0).gamma(0.4, 8, len(TIME)) * np.random.default_rng(1).lognormal(
        0, 0.5, len(TIME)
    )
    noise = np.random.default_rng(AREAS[basin]).lognormal(0, 0.03, len(TIME))
    flow = pd.Series(lfilter([0.1], [1, -0.8], rain) * noise * AREAS[basin] / 86.4, TIME, name="q")
    change(flow["2001":] if basin == "007" else flow).to_csv(folder / f"{basin}.csv")


def run(folder, licensed=tuple(AREAS)):
    gauges = [
        {"file": f"{basin}.csv", "basin": basin, "variable": "q", "units": "m3/s"}
        | ({"license": "CC0-1.0"} if basin in licensed else {})
        for basin in AREAS
    ]
    recipe = {
        "name": "river",
        "basins": {"file": "basins.csv"},
        "forcing": {
            name: {"file": "weather.csv", "variable": name, "units": units}
            for name, units in (("pr", "mm/day"), ("tas", "degC"))
        },
        "gauges": gauges,
        "split": {"train": ["2004-01-01", "2008-12-31"], "test": ["2001-01-01", "2003-12-31"]},
        "model": {"kind": "hbv", "runs": 64, "folds": 2},
    }
    (folder / "reconstruct.yaml").write_text(yaml.safe_dump(recipe))
    return reconstruct.run(folder / "reconstruct.yaml", workers=1)


@pytest.fixture(scope="module")
def licensed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filled")
    rain = np.random.default_rng(0).gamma(0.4, 8, len(TIME))
    pd.DataFrame({"pr": rain, "tas": 12 - 6 * np.cos(TIME.day_of_year / 58)}, TIME).to_csv(
        folder / "weather.csv"
    )
    rows = [
        f"{basin},{AREAS[basin]},46,{8 + at / 10},500,{below}"
        for at, (basin, below) in enumerate(zip(AREAS, ("mid", "low", "sea"), strict=True))
    ]
    (folder / "basins.csv").write_text("\n".join(["id,area_km2,lat,lon,elevation_m,downstream", *rows]))
    for basin in AREAS:
        write_gauge(folder, basin)
    run(folder)
    return folder


@pytest.fixture
def folder(licensed, tmp_path):
    return shutil.copytree(licensed, tmp_path / "copy")


def scores(release, basin="007"):
    return (
        release.table("skill")
        .set_index(["basin", "step", "period", "series"])
        .sort_index()
        .loc[basin, "daily", "test"]
    )


def test_a_release_holds_the_observations_fills_the_rest_and_says_from_where(licensed):
    release = reconstruct.Published(licensed / "outputs/river/1.0.0")
    daily, monthly = (release.store(step).sel(basin="007").load() for step in release.steps)
    gauged = daily.sel(time=slice("2001", None))
    np.testing.assert_array_equal(gauged["discharge_filled"], gauged["discharge_observed"])
    assert daily["filled_from"].sel(time=["1999-06-01", "2002-06-01"]).values.tolist() == [
        FilledFrom.DOWNSTREAM,
        FilledFrom.OBSERVED,
    ]
    np.testing.assert_allclose(
        monthly["discharge_filled"], daily["discharge_filled"].resample(time="MS").mean(), rtol=1e-5
    )
    assert set(release.table("neighbours")[["basin", "relation", "last_day"]].itertuples(index=False)) == {
        ("007", "downstream", "2000-12-31")
    }
    nse = scores(release)["nse"]
    assert nse["corrected"] < 0.8 < 0.95 < nse["filled"] < 0.9999 and nse["move1"] > 0.9
    assert release.table("basins")["downstream"].fillna("").tolist() == ["mid", "", "low"]
    assert release.table("nesting")[["basin", "verdict"]].values.tolist() == [
        ["low", "confirmed"],
        ["mid", "confirmed"],
    ]
    assert release.table("river_systems")[["basins", "area_km2"]].drop_duplicates().values.tolist() == [
        [3, 500]
    ]
    assert not (licensed / "private/river/filled").exists()


def test_test_years_teach_no_weight_of_the_scored_series(folder):
    old = reconstruct.Published(folder / "outputs/river/1.0.0")
    write_gauge(folder, "007", lambda flow: flow.mask(flow.index.year < 2004, 1.1 * flow))
    bias = [scores(release)["pbias"]["filled"] for release in (old, run(folder).release)]
    # Only if the simulated total is as it was does the bias follow from the observed total alone.
    assert 100 - bias[1] == pytest.approx((100 - bias[0]) / 1.1, rel=1e-6)


def test_diff_tells_how_far_values_moved_and_names_the_neighbour(folder, computed):
    write_gauge(folder, "mid", lambda flow: flow.mask(flow.index == "2000-06-01", 3 * flow))
    release = run(folder).release
    assert "fit" not in computed
    changes = reconstruct.diff(folder / "outputs/river/1.0.0", release).query("basin == '007'")
    assert "discharge" not in set(changes["variable"])
    moved = changes.query("variable == 'discharge_filled'").iloc[0]
    assert (moved["cause"], moved["worst_time"], moved["median_percent"]) == (
        "neighbour mid",
        "2000-06-01",
        0,
    )
    assert moved["worst_percent"] > 30
    assert "Only filled values changed in 007 (cause: neighbour mid)." in release.manifest["changes"]


def test_restricted_records_fill_the_private_series_alone(folder):
    def private():
        return intake.open_catalog(str(folder / "private/river/filled/catalog.yaml"))

    full = reconstruct.Published(folder / "outputs/river/1.0.0").store("daily").load()
    release = run(folder, ["low"]).release
    public = release.store("daily").load()
    assert set(release.table("neighbours")["neighbour"]) == {"low"}
    assert not (public["filled_from"].drop_sel(basin="low") & ~FilledFrom.DOWNSTREAM).any()
    daily = private()["daily"].read().load()
    np.testing.assert_array_equal(daily["discharge_observed"], full["discharge_observed"])
    np.testing.assert_allclose(daily["discharge_filled"], full["discharge_filled"], rtol=0.05)
    assert private()["basins"].read()["observations"].tolist() == ["restricted", "published", "restricted"]
    assert "filled" in set(pd.read_csv(folder / "private/river/skill.csv")["series"])

    write_gauge(folder, "mid", lambda flow: flow.mask(flow.index.year < 2004, flow[::-1].to_numpy()))
    xr.testing.assert_equal(run(folder, ["low"]).release.store("daily").load(), public)
    assert not private()["daily"].read()["discharge_filled"].equals(daily["discharge_filled"])

    shutil.rmtree(folder / "private/river/filled")
    assert not run(folder, ["low"]).written
    assert reconstruct.verify(folder / "private/river/filled") == []
    run(folder)
    assert not (folder / "private/river/filled").exists()
