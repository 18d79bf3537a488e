"""The default model: pretrained networks, fine-tuned or regionalised, on invented basins."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

from reconstruct.core import records
from reconstruct.core.basin import Case
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.evaluation.metrics import nse
from reconstruct.models.features import warmed
from reconstruct.models.pretrained import inputs
from reconstruct.models.pretrained.months import spread_over_days
from reconstruct.models.pretrained.ungauged import borrow
from reconstruct.models.pretrained.weights import SHIPPED, open_weights
from reconstruct.models.registry import model_from
from reconstruct.postprocess.series import apply_series
from reconstruct.postprocess.ungauged import ungauged_postprocessor

QUICK = {"kind": "hybrid", "folds": 2, "base": {"runs": 320, "criteria": ["nse"]}}
MODEL = model_from(QUICK)
NETWORKS_ALONE = model_from(QUICK | {"base": None, "blend": False})
UNSEEN = slice("1991", "1993")


def stored(record):
    return records.loads(records.dumps(record), type(record))


def fit(case, model=MODEL):
    return stored(model.fit(case, model.prepare(case, 0), [], 0))


def ungauged(case, donations=(), model=MODEL):
    return stored(model.fit_ungauged(replace(case, observed=case.observed[:0]), donations, 0))


def runoff(case, fitted, model=MODEL):
    return model.predict(case.basin, case.forcing, fitted, [])["runoff"].to_series()


@pytest.fixture(scope="module")
def gauged(make_case):
    case, flow = make_case()
    return case, flow, fit(case)


def test_the_weights_ship_in_under_ten_megabytes_and_know_their_inputs(make_case):
    case, weights = make_case()[0], open_weights()
    days = inputs.daily_inputs(case.basin, case.forcing)
    assert SHIPPED.stat().st_size < 10e6
    assert list(days.read) == weights.series.names
    assert list(inputs.static_inputs(case.basin, days, slice(None))) == weights.static.names
    assert np.isfinite(weights.gauges.static[:, : inputs.ALWAYS_KNOWN]).all()


def test_the_inputs_of_version_1_stay_as_saved_models_need_them(make_basin, make_forcing):
    basin = make_basin((1500.0, 2500.0), ice=(0, 0.4))
    forcing = make_forcing(basin, last=1993)
    sums = []
    for weather in (forcing, spread_over_days(forcing.resample(time="MS").mean())):
        days = inputs.daily_inputs(basin, weather)
        # Weighted by place, so that a change of order or of timing shows too.
        tables = [np.nan_to_num(inputs.table(columns)) for columns in (days.read, days.water)]
        sums += [np.sqrt(np.arange(len(x)) % 7) @ x @ np.sqrt(np.arange(x.shape[1]) + 1) for x in tables]
    np.testing.assert_allclose(sums, [727400.4, 185362.1, 737513.8, 182615.0], rtol=1e-5)


def test_fine_tuning_learns_a_river_that_is_unlike_hbv(gauged):
    case, flow, fitted = gauged
    predicted = MODEL.predict(case.basin, case.forcing, fitted, [])
    assert nse(predicted["runoff"].to_series()[UNSEEN], flow[UNSEEN]) > 0.85
    assert nse(runoff(case, ungauged(case))[UNSEEN], flow[UNSEEN]) < 0.5
    assert predicted["held_out"].notnull().equals(predicted["time"].dt.year >= 1994)
    assert MODEL.shared_parts() == 0


def test_a_network_learns_nothing_from_the_fold_that_it_leaves_out(gauged):
    from reconstruct.models.pretrained.tuning import fine_tune

    case, _, fitted = gauged
    folds, summary, observed = fitted.prepared.folds, fitted.prepared.profile, case.observed
    tripled = replace(observed, value=observed.value * np.where(folds.at(observed.start) == 0, 3, 1))
    true, changed = (
        fine_tune(open_weights(), replace(case, observed=record), folds, summary, 8, 0)[1]
        for record in (observed, tripled)
    )
    np.testing.assert_array_equal(true[0], changed[0])
    assert changed[1].mean() > 1.5 * true[1].mean()


def test_a_monthly_gauge_teaches_daily_flow(make_case):
    case, flow = make_case(step="monthly")
    assert nse(runoff(case, fit(case))[UNSEEN], flow[UNSEEN]) > 0.6


def test_longer_forcing_leaves_earlier_values_identical(gauged, make_case):
    case, _, fitted = gauged
    short = MODEL.predict(case.basin, case.forcing, fitted, [])
    long = MODEL.predict(case.basin, make_case(last=2013)[0].forcing, fitted, [])
    assert long.sel(time=short["time"]).equals(short)


def test_a_saved_model_needs_no_file_of_weights(gauged):
    case, _, fitted = gauged
    without = model_from(QUICK | {"pretrained": "lost.safetensors"})
    assert runoff(case, fitted, without).equals(runoff(case, fitted))
    with pytest.raises(InputError, match="upgrade"):
        runoff(case, replace(fitted, tuned=replace(fitted.tuned, inputs=inputs.VERSION + 1)))


def test_another_file_is_refused_as_weights(tmp_path, gauged):
    (tmp_path / "notes.txt").write_text("no weights")
    with pytest.raises(InputError, match=r"notes\.txt is not a file that `reconstruct pretrain` wrote"):
        model_from(QUICK | {"pretrained": str(tmp_path / "notes.txt")}).pretrained_years(gauged[0].basin)


def test_a_further_variable_is_learnt_and_then_needed(make_case):
    case, flow = make_case()
    release = pd.Series(np.random.default_rng(0).random(len(flow)), flow.index).rolling(9, 1).mean()
    flow = flow * (0.2 + 1.6 * release) ** 3
    case = replace(case, observed=Observations.from_series(flow["1994":]))
    told = replace(case, forcing=case.forcing.assign(gate=("time", release.to_numpy("f4"))))
    fits = [fit(each, NETWORKS_ALONE) for each in (case, told)]
    blind, seeing = (
        nse(runoff(each, fitted, NETWORKS_ALONE)[UNSEEN], flow[UNSEEN])
        for each, fitted in zip((case, told), fits, strict=True)
    )
    assert seeing > blind + 0.15
    with pytest.raises(InputError, match="trained with gate"):
        runoff(case, fits[1], NETWORKS_ALONE)


def test_a_storm_beyond_any_seen_gives_more_flow_but_less_than_its_rain(gauged):
    case, flow, fitted = gauged
    peaks = []
    for storm in (300, 900, 1800):
        stormy = case.forcing.copy(deep=True)
        stormy["pr"].loc["1996-08-10"] = storm
        peaks.append(runoff(replace(case, forcing=stormy), fitted)["1996-08-10":"1996-08-14"].max())
        assert peaks[-1] < storm
    assert flow.max() < peaks[0] < peaks[1] < peaks[2] / 1.5


def test_the_mean_flow_answers_to_warming_as_the_calibrated_hbv_s_does(make_basin, make_forcing):
    basin = make_basin((2000, 2500, 3000, 3500), (0, 0, 0.1, 0.5))
    forcing = make_forcing(basin, sea_level_degc=16.5)
    hbv = model_from("hbv").simulator(basin, forcing)
    truth = pd.Series(hbv(hbv.space.default[None])[0], hbv.time)
    model = model_from(QUICK | {"blend": False})
    fitted = fit(Case(basin, forcing, Observations.from_series(truth["1994":])), model)
    ours, its = (
        float(each.predict(basin, warmed(forcing, 3), learnt, [])["runoff"].mean())
        / float(each.predict(basin, forcing, learnt, [])["runoff"].mean())
        for each, learnt in ((model, fitted), (model.base, fitted.prepared.base))
    )
    assert abs(its - 1) > 0.05
    assert ours == pytest.approx(its, abs=0.025)


def test_monthly_forcing_keeps_its_means_on_days_and_gives_monthly_flow_with_components(make_case):
    case, flow = make_case(first=1985)
    months = case.forcing.resample(time="MS").mean()
    days = spread_over_days(months)
    assert 0.4 < (days["pr"] < 0.1).mean() < 0.7
    for name in months:
        np.testing.assert_allclose(days[name].resample(time="MS").mean(), months[name], atol=1e-4)
    monthly = Case(case.basin, months, case.observed.monthly())
    fitted = fit(monthly)
    predicted = MODEL.predict(case.basin, months, fitted, [])
    assert (
        nse(predicted["runoff"].to_series()["1986":"1993"], flow["1986":"1993"].resample("MS").mean()) > 0.6
    )
    np.testing.assert_allclose(predicted["share_rain"] + predicted["share_snow"], 1, rtol=1e-4)
    assert runoff(monthly, ungauged(monthly)).index.equals(months.indexes["time"])
    with pytest.raises(InputError, match="fitted to monthly forcing"):
        runoff(case, fitted)


def test_an_ungauged_glacier_basin_has_components_ice_and_an_interval(make_basin, make_forcing, make_case):
    basin = replace(make_basin((2000, 2500, 3000, 3500), (0, 0.1, 0.4, 0.7)), lat=-33.0, lon=-70.0)
    forcing = make_forcing(basin, sea_level_degc=16.5)
    forcing = forcing.assign_coords(time=forcing.indexes["time"] + pd.Timedelta(days=182))
    case = Case(basin, forcing, make_case()[0].observed[:0])
    predicted = MODEL.predict(basin, forcing, ungauged(case), [])
    series = apply_series(stored(ungauged_postprocessor(case, predicted, 0)), basin, forcing, predicted)
    assert predicted["held_out"].isnull().all()
    assert series.daily["discharge"].groupby("time.month").mean().idxmax() in (12, 1, 2)
    assert 0.05 < series.daily["discharge_ice"].sum() / series.daily["discharge"].sum() < 0.7
    assert series.annual["glacier_area_km2"].min() > 0
    for step in (series.daily, series.monthly):
        assert 0.1 < (step["discharge_lower"] / step["discharge"]).median() < 0.9
        assert 1.1 < (step["discharge_upper"] / step["discharge"]).median() < 3


def test_an_ungauged_basin_learns_from_a_gauged_neighbour_and_not_from_a_far_one(gauged):
    case = gauged[0]

    def mean_flow(lon, donations):
        other = replace(case, basin=replace(case.basin, id="B", lon=lon))
        return runoff(other, ungauged(other, donations, NETWORKS_ALONE), NETWORKS_ALONE).mean()

    expected = runoff(case, ungauged(case, model=NETWORKS_ALONE), NETWORKS_ALONE)["1994":]
    wet, dry = (
        [MODEL.donation(case.basin, fit(replace(case, observed=record), NETWORKS_ALONE))]
        for record in (Observations.from_series(factor * expected) for factor in (1.5, 0.5))
    )
    assert mean_flow(80.1, wet) > 1.15 * mean_flow(80.1, dry)
    assert mean_flow(140, wet) == pytest.approx(mean_flow(140, dry), rel=0.01)


def test_a_gauge_that_trained_the_weights_is_known_by_number_or_by_place_and_is_no_donor_to_itself(
    make_basin,
):
    weights = open_weights()
    place = next(place for place in weights.gauges if place.id.startswith("0") and place.area_km2 > 500)
    basin = replace(make_basin(), area_km2=1.02 * place.area_km2, lat=place.lat, lon=place.lon)
    centred = replace(basin, lat=place.lat + 0.15)
    years = MODEL.pretrained_years(basin)
    assert years and all(isinstance(day, date) for period in years for day in period)
    assert MODEL.pretrained_years(replace(centred, id=f"usgs:{place.id[1:]}")) == years
    assert MODEL.pretrained_years(replace(centred, outlet=(place.lon, place.lat))) == years
    assert MODEL.pretrained_years(centred) == MODEL.pretrained_years(replace(basin, area_km2=50)) == []

    own = (weights.gauges.lat == place.lat)[:, None]
    networks = [replace(network, embeddings=network.embeddings + 9 * own) for network in weights.networks]
    np.testing.assert_allclose(
        borrow(replace(weights, networks=networks), place).donated, borrow(weights, place).donated, atol=1e-6
    )


def test_a_basin_unlike_all_that_trained_is_told_so_and_attributes_in_other_units_are_not_read(gauged):
    case = gauged[0]
    assert MODEL.unlike_training(case.basin, case.forcing) == []
    assert MODEL.unlike_training(replace(case.basin, area_km2=3e6), warmed(case.forcing, -35)) == [
        "larger",
        "colder",
    ]
    sandy = [replace(case.basin, attributes={"sand_frac": value}) for value in (np.nan, 0.8, 80)]
    assert MODEL.unlike_training(sandy[1], case.forcing) == ["sand_frac is out of range and not read"]
    unknown, share, percent = (
        ungauged(replace(case, basin=basin), model=NETWORKS_ALONE).tuned.adaptations for basin in sandy
    )
    assert (unknown == share).all() and (unknown != percent).any()


def test_settings_for_a_network_add_one_that_is_trained_across_the_recipe():
    model = model_from({"kind": "hybrid", "network": {"cells": 96}})
    assert [role.predicts for role in model.roles] == ["error"]
    assert model.shared_parts() == model.folds
    assert model_from(model_from("hybrid").model_dump()).roles == ()
    with pytest.raises(ValueError, match="has no network"):
        model_from({"kind": "hybrid", "pretrained": False})
