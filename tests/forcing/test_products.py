import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.signal import lfilter

from reconstruct.commands.products import rank_products
from reconstruct.core.errors import InputError

DAYS = pd.date_range("2000-01-01", "2007-12-31")


@pytest.fixture
def recipe(tmp_path, grid, save):
    """An invented basin whose stations and river follow the product "sharp", and not "blurred"."""
    rng = np.random.default_rng(0)
    rain = rng.gamma(0.4, 10, (len(DAYS), 1, 2))
    save(grid(rain, "mm/day", start=DAYS, name="pr"), "sharp.nc")
    save(
        grid(0.5 * rain + rng.gamma(0.4, 8, rain.shape), "mm/day", start=DAYS, name="pr")[366:], "blurred.nc"
    )
    save(grid(8 + rng.normal(size=len(DAYS)), "degC", start=DAYS, name="tas"), "tas.nc")
    (tmp_path / "basins.csv").write_text("id,area_km2,lat,lon,elevation_m\nA1,86.4,40.25,60.25,900\n")
    (tmp_path / "stations.csv").write_text("id,lat,lon\nW,40.2,60.2\nE,40.2,60.8\nfar,10,10\n")
    pd.DataFrame({"date": DAYS, "W": rain[:, 0, 0], "E": rain[:, 0, 1] * 1.25}).to_csv(
        tmp_path / "rain.csv", index=False
    )
    flow = lfilter([0.1], [1, -0.85], rain[:, 0, 0])
    pd.DataFrame({"date": DAYS, "flow": flow}).to_csv(tmp_path / "flow.csv", index=False)

    def write(**products):
        given = {
            "name": "invented",
            "basins": "basins.csv",
            "forcing": {"pr": "sharp.nc", "tas": "tas.nc"},
            "gauges": {"file": "flow.csv", "units": "m3/s"},
            "split": {"train": [2001, 2006], "test": [2007, 2007]},
            "products": {"candidates": {"blurred": {"pr": "blurred.nc"}, "sharp": None}, **products},
        }
        (tmp_path / "reconstruct.yaml").write_text(yaml.safe_dump(given))
        return tmp_path / "reconstruct.yaml"

    return write


def test_products_are_sampled_at_stations_and_ranked_on_shared_days(recipe):
    observed = {"pr": {"file": "rain.csv", "units": "mm/day"}}
    result = rank_products(recipe(stations="stations.csv", observed=observed, model=None), workers=1)
    daily = result.by_station.query("step == 'daily'").set_index(["product", "station"])
    assert set(daily["count"]) == {len(DAYS) - 366} and len(daily) == 4
    assert daily.loc[("sharp", "W"), "nse"] == pytest.approx(1)
    assert daily.loc[("sharp", "E"), "pbias"] == pytest.approx(20)
    best = result.weather.groupby("step").first()
    assert set(best["product"]) == {"sharp"} and best.loc["daily", "cri"] == pytest.approx(0.5)
    assert len(pd.read_csv(result.folder / "weather.csv")) == 4


def test_station_units_are_checked(recipe):
    with pytest.raises(InputError, match="implausible units"):
        rank_products(
            recipe(stations="stations.csv", observed={"pr": {"file": "rain.csv", "units": "m/day"}}),
            workers=1,
        )


@pytest.mark.slow
def test_the_true_product_gives_the_better_flow_whatever_the_test_years_hold(recipe):
    path = recipe()
    first = rank_products(path, workers=1).streamflow
    assert first.groupby("step").first()["product"].tolist() == ["sharp", "sharp"]
    flow = pd.read_csv(path.parent / "flow.csv")
    flow.loc[flow["date"] >= "2007", "flow"] = np.random.default_rng(1).random(365)
    flow.to_csv(path.parent / "flow.csv", index=False)
    pd.testing.assert_frame_equal(rank_products(path, workers=1).streamflow, first)
