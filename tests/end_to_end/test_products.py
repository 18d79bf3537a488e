"""An invented river, and two products that each see its rain with their own errors."""

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.signal import lfilter

import reconstruct
from reconstruct.models.registry import MODELS

DAYS = pd.date_range("1981", "2000-12-31", name="date")
RNG = np.random.default_rng(0)
RAIN = RNG.gamma(0.4, 14, len(DAYS))
WEATHER = {
    name: pd.DataFrame(
        {"pr": wet * RAIN * RNG.lognormal(0, 0.5, len(DAYS)), "tas": 9 - 5 * np.cos(DAYS.day_of_year / 58.1)},
        DAYS,
    )
    for name, wet in {"long": 1, "late": 1.3}.items()
}


def source(folder, product, name):
    return {
        "file": str(folder / f"{product}.csv"),
        "variable": name,
        "units": {"pr": "mm/day", "tas": "degC"}[name],
    }


@pytest.fixture
def write(tmp_path, monkeypatch, request):
    monkeypatch.syspath_prepend(request.path.parent)
    monkeypatch.setitem(MODELS, "borrowing", "pretrained:Borrowing")
    (tmp_path / "basins.csv").write_text("id,area_km2,lat,lon,elevation_m\nA,86.4,45,8,500\n")
    flow = pd.Series(lfilter([0.04], [1, -0.95], RAIN), DAYS, name="q")
    flow["1990":"1998"].to_csv(tmp_path / "flow.csv")

    def recipe(late=WEATHER["late"]["1986":], last="2000", use="all", **keys):
        WEATHER["long"][:last].to_csv(tmp_path / "long.csv")
        late.to_csv(tmp_path / "late.csv")
        given = {
            "name": "river",
            "basins": {"file": "basins.csv", "id": "id"},
            "forcing": {name: source(tmp_path, "long", name) for name in ("pr", "tas")},
            "products": {
                "use": use,
                "candidates": {"long": None, "late": {"pr": source(tmp_path, "late", "pr")}},
            },
            "gauges": {"file": "flow.csv", "units": "m3/s"},
            "split": {"test": [1990, 1992], "train": [1993, 1998]},
            "model": "borrowing",
        }
        (tmp_path / "reconstruct.yaml").write_text(yaml.safe_dump(given | keys))
        return tmp_path

    return recipe


def daily(result):
    return result.release.store("daily").sel(basin="A").load()


def test_two_products_beat_one_and_their_saved_model_runs_with_both_or_with_one(write, computed):
    alone = reconstruct.run(write(use=None), workers=1)
    both = reconstruct.run(folder := write(last="1999"), workers=1)
    # Independent errors of one size would halve the squared error, but the correction adds its own.
    assert 1 - both.skill.loc["A", "nse"] < 0.8 * (1 - alone.skill.loc["A", "nse"])

    flows = daily(both)
    width = ((flows["discharge_upper"] - flows["discharge_lower"]) / flows["discharge"]).to_series()
    model, own = (
        reconstruct.load_model(both.release, "A"),
        {name: source(folder, "long", name) for name in ("pr", "tas")},
    )
    rerun = model.predict(own, products={"late": {"pr": source(folder, "late", "pr")}})
    np.testing.assert_allclose(rerun["discharge"], flows["discharge"], rtol=1e-3)
    fewer = model.predict(own)
    assert float(fewer["discharge"].mean()) == pytest.approx(float(flows["discharge"].mean()), rel=0.02)
    wider = ((fewer["discharge_upper"] - fewer["discharge_lower"]) / fewer["discharge"]).to_series()
    assert wider["1993":].mean() > 1.1 * width["1993":].mean()
    with pytest.raises(reconstruct.InputError, match="no further product 'lat'; it has late"):
        model.predict(own, products={"lat": {"pr": source(folder, "late", "pr")}})

    computed.clear()
    reconstruct.prune(folder, days=0)
    longer = daily(reconstruct.run(write(), workers=1))
    assert "fit" not in computed
    np.testing.assert_array_equal(longer["discharge"].sel(time=flows["time"]), flows["discharge"])

    revised = write(late=WEATHER["late"]["1985":])
    assert reconstruct.plan(revised, workers=1)["reason"].tolist() == ["forcing changed"]


def test_an_ungauged_basin_draws_on_both_products(write):
    basins = {"file": "basins.csv", "id": "id", "ungauged": "all"}
    alone, both = (reconstruct.run(write(use=use, basins=basins), workers=1) for use in (None, ["late"]))
    skill = [result.release.table("skill").query("step == 'daily'")["r2"].iloc[0] for result in (alone, both)]
    assert skill[1] > skill[0] + 0.03


@pytest.mark.parametrize(
    ("late", "level", "message"),
    [
        (WEATHER["late"]["1986":], "note", "it covers 1986-01-01 to 2000-12-31, so intervals are wider"),
        (WEATHER["late"][:"1990"], "note", "too little of the training years to be fitted"),
        (WEATHER["late"].shift(30 * 365, "D"), "error", "its variables share no day of the period"),
        (WEATHER["late"].resample("MS").mean(), "error", "it is monthly and `forcing` is daily"),
    ],
)
def test_check_says_what_a_product_covers(write, late, level, message):
    findings = reconstruct.check(write(late), workers=1).query("level == @level")["message"]
    assert [line for line in findings if line.startswith("product late: ") and message in line]


def test_a_product_that_is_no_candidate_is_refused(write):
    with pytest.raises(reconstruct.InputError, match="no candidate 'Late': did you mean 'late'"):
        reconstruct.load_recipe(write(use=["Late"]))
