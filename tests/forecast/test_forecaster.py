from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

from reconstruct.core import records
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.forecast.fitting import fit_forecaster
from reconstruct.forecast.forecaster import Forecaster
from reconstruct.forecast.linear import fit_ridge
from reconstruct.forecast.saved import load_forecaster
from reconstruct.forecast.scores import score_by_lead
from reconstruct.forecast.settings import ForecastSettings


def scored(river, model, discharge=None):
    forecasts = model.hindcast(river.forcing, river.discharge if discharge is None else discharge, river.test)
    return score_by_lead(forecasts, Observations.from_series(river.discharge), river.train, river.test)


def test_it_beats_its_references_on_a_nonlinear_river_and_its_intervals_hold(river, trained):
    scores = scored(river, trained)
    assert (scores[["skill_persistence", "skill_climatology"]] > 0).all(axis=None)
    assert scores["skill_linear"][0] > 0.2
    assert scores["coverage"].between(0.85, 0.95).all()


@pytest.mark.parametrize("variant", ["transformer", "bs-lstm"])
def test_the_other_networks_learn_too(river, variant):
    model = fit_forecaster(river.case, ForecastSettings(model=variant, leads=1, folds=2))
    assert scored(river, model)["skill_linear"][0] > 0.2


def test_gaps_are_bridged_with_the_weather_and_widen_the_interval(river, trained):
    gappy = river.discharge[river.discharge.index.day < 12]
    whole, cut = (trained.hindcast(river.forcing, record, river.test) for record in (river.discharge, gappy))
    in_gap = cut["gap_days"] > 0
    assert cut["gap_days"].sel(issue_time="2001-01-31") == 20
    scores = score_by_lead(
        cut.where(in_gap), Observations.from_series(river.discharge), river.train, river.test
    )
    assert scores["coverage"].between(0.8, 0.96).all()
    assert scores["nse"][0] > 0.7
    widths = [
        (record["discharge_upper"] - record["discharge_lower"])[in_gap, 0].mean() for record in (whole, cut)
    ]
    assert widths[1] > 1.3 * widths[0]


def test_a_weather_forecast_carries_skill_to_the_last_lead(river, trained):
    sources = {"pr": "pr.nc", "tas": "tas.nc"}
    informed = fit_forecaster(river.case, ForecastSettings(model="ann", weather=sources))
    assert scored(river, informed)["nse"].iloc[-1] > scored(river, trained)["nse"].iloc[-1] + 0.3
    with pytest.raises(
        InputError, match="weather forecast of 2009-12-31 must cover 2010-01-01 to 2010-01-07"
    ):
        informed.issue(river.forcing, river.discharge)


def test_the_best_variant_on_left_out_years_is_kept(river, quick):
    names = ["ann", "bs-ann", "lstm"]
    best = fit_forecaster(river.case, ForecastSettings(model=names, **river.quick))
    assert best.variant == max(names, key=lambda name: quick(name).validation()[name].mean())
    assert list(best.validation()) == [*names, "linear"]


def test_a_saved_model_gives_the_same_forecast(river, quick):
    model = quick("bs-former")
    again = records.loads(records.dumps(model), Forecaster)
    assert again.issue(river.forcing, river.discharge).equals(model.issue(river.forcing, river.discharge))


@pytest.mark.parametrize("variant", ["bs-ann", "pretrained"])
@pytest.mark.parametrize("kind", ["weekdays only", "mostly dry", "always dry"])
def test_awkward_records_give_finite_ordered_forecasts(river, kind, variant):
    flow = river.discharge
    flow = {
        "weekdays only": flow[flow.index.day_of_week < 5],
        "mostly dry": (flow - flow.quantile(0.8)).clip(lower=0),
        "always dry": 0 * flow,
    }[kind]
    case = replace(river.case, observed=Observations.from_series(flow / 2).within(river.train))
    model = fit_forecaster(case, ForecastSettings(model=variant, **river.quick))
    forecasts = model.hindcast(river.forcing, flow, (date(2003, 1, 1), river.test[1]))
    assert (forecasts["discharge_lower"] >= 0).all()
    assert (forecasts["discharge_lower"] <= forecasts["discharge"]).all()
    assert (forecasts["discharge"] <= forecasts["discharge_upper"]).all()
    assert forecasts["discharge_upper"].max() < 10 * river.discharge.max()


def test_the_issue_day_is_the_newest_that_weather_and_gauge_allow(river, quick):
    issue = quick("ann").issue
    late, silent = (issue(river.forcing, river.discharge[:last]) for last in ("2009-12-28", "2009-06-30"))
    assert late.loc[0, ["issue_time", "date", "gap_days"]].tolist() == [
        *pd.date_range("2009-12-31", periods=2),
        3,
    ]
    assert silent.loc[0, ["issue_time", "gap_days"]].tolist() == [pd.Timestamp("2009-06-30"), 0]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda f, q: (f, q[:"2009-06"], date(2009, 12, 1)), "no daily value in the 30 days before"),
        (lambda f, q: (f.sel(time=slice("2009-06", None)), q), "needs the year of weather"),
        (lambda f, q: (f, q, date(2010, 1, 1)), "forcing covers 2000-01-01 to 2009-12-31"),
        (lambda f, q: (f.drop_vars("lai"), q), "was fitted with lai"),
        (lambda f, q: (f.assign(tas=f["tas"].assign_attrs(units="K")), q), "tas is in K"),
        (lambda f, q: (f.drop_sel(time="2009-05-05"), q), "without gaps"),
        (lambda f, q: (f, q.mask(q.index == "2009-12-30", -999)), "none negative"),
    ],
)
def test_what_cannot_be_forecast_is_explained(river, quick, change, said):
    with pytest.raises(InputError, match=said):
        quick("ann").issue(*change(river.forcing, river.discharge))


def test_a_monthly_gauge_and_a_misspelt_covariate_are_explained(river):
    with pytest.raises(InputError, match="has 0 daily observations"):
        fit_forecaster(replace(river.case, observed=river.case.observed.monthly()))
    with pytest.raises(InputError, match="did you mean 'lai'"):
        fit_forecaster(river.case, ForecastSettings(delay_days={"lia": 16}))


@pytest.mark.parametrize("device", ["cuda", "gpu"])
def test_a_device_that_is_not_there_is_refused(river, device, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(InputError, match=f"no device '{device}'"):
        fit_forecaster(river.case, device=device)


def test_the_regression_recovers_known_coefficients():
    rng = np.random.default_rng(0)
    design, truth = np.column_stack([np.ones(900), rng.normal(size=(900, 3))]), np.array([5, 0.8, -0.3, 0])
    target = np.where(rng.random(900) < 0.1, np.nan, design @ truth + rng.normal(0, 0.01, 900))
    coefficients = fit_ridge(design, target, np.arange(900) // 300, np.arange(4) < 2)
    np.testing.assert_allclose(coefficients, np.tile(truth, (4, 1)), atol=0.003)


def test_scores_agree_with_plain_pandas_and_stay_inside_the_test_period(river, trained):
    forecasts = trained.hindcast(river.forcing, river.discharge, river.test)
    row, flow = scored(river, trained).set_index("lead").loc[3], river.discharge
    sim = forecasts["discharge"].sel(lead=3).to_series().shift(3, "D")[:"2003"]
    obs = flow[sim.index]
    squares = ((sim - obs) ** 2).mean()
    peaks = obs.groupby(obs.index.year).idxmax()
    assert row["count"] == 1461 - 3
    assert row["nse"] == pytest.approx(1 - squares / obs.var(ddof=0))
    assert row["skill_persistence"] == pytest.approx(1 - squares / ((flow.shift(3) - obs) ** 2).mean())
    assert row["peak_error"] == pytest.approx(100 * (sim[peaks] / obs[peaks] - 1).mean(), rel=1e-5)


def test_a_model_saved_in_the_first_format_still_gives_its_forecast(river):
    """The file was fitted to the invented river. Other inputs, storages or layers need a new format."""
    path = Path(__file__).with_name("format1.safetensors")
    table = load_forecaster(path).issue(river.forcing, river.discharge, date(2008, 6, 1))
    then = records.plain(path.read_bytes())["forecast then"]
    np.testing.assert_allclose(table.filter(like="discharge"), then, rtol=1e-3)


def test_the_first_format_keeps_an_outline_and_opens_without_an_interval(river, tmp_path):
    stored = records.plain(Path(__file__).with_name("format1.safetensors").read_bytes())
    outline = shapely.box(74.9, 41.9, 75.1, 42.1)
    stored["basin"]["geometry"] = np.frombuffer(outline.wkb, np.uint8)
    stored["forecaster"]["spread"]["bands"][1] = {}
    (tmp_path / "model").write_bytes(records.dumps(stored))
    model = load_forecaster(tmp_path / "model")
    forecast = model.issue(river.forcing, river.discharge, date(2008, 6, 1))
    assert model.basin.geometry == outline
    assert forecast["discharge_upper"].notna().tolist() == [True, False]
    np.testing.assert_allclose(forecast["discharge"], np.array(stored["forecast then"])[:, 0], rtol=1e-3)
