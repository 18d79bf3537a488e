from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

from reconstruct.core import records
from reconstruct.core.basin import Case
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.evaluation.metrics import nse
from reconstruct.models.features import best_lag
from reconstruct.models.folds import Folds
from reconstruct.models.networks.settings import TrainingSettings
from reconstruct.models.networks.training import train
from reconstruct.models.registry import model_from

SMALL = {"cells": 16, "epochs": 1, "min_steps": 80, "batch": 16, "learning_rate": 0.02}
ROLES = [
    {"inputs": ["weather", "season", "flow", "states"], "predicts": "error", "effort": 0.7},
    {
        "inputs": ["weather", "season", "stores", "history"],
        "predicts": "shares",
        "network": {"kind": "dense"},
    },
]
FROM_NOTHING = {"pretrained": False, "roles": ROLES, "network": SMALL}
HYBRID = {"kind": "hybrid", "folds": 2, "base": {"runs": 640, "criteria": ["nse", "nse_sqrt"]}} | FROM_NOTHING
LSTM = {"kind": "lstm", "folds": 2, "network": SMALL | {"min_steps": 150, "warm_up": 60, "window": 96}}


def stored(record):
    return records.loads(records.dumps(record), type(record))


def fit_all(settings, cases):
    """Run every stage, passing each result through its stored form."""
    model = model_from(model_from(settings).model_dump())
    prepared = [stored(model.prepare(case, 0)) for case in cases]
    samples = (
        [stored(model.sample(*pair)) for pair in zip(cases, prepared, strict=True)]
        if model.shared_parts()
        else []
    )
    shared = [stored(model.fit_shared(part, samples, 0)) for part in range(model.shared_parts())]
    return model, [stored(model.fit(*pair, shared, 0)) for pair in zip(cases, prepared, strict=True)], shared


def unseen_nse(predicted, flow):
    return nse(predicted["runoff"].to_series()["1991":"1993"], flow["1991":"1993"])


@pytest.fixture(scope="module")
def region(make_case):
    """Three basins: one has a monthly gauge, one lacks an attribute, and one attribute is constant."""
    made = [make_case("A", 0), make_case("B", 1), make_case("C", 2, step="monthly")]
    attributes = [{"clay": 1.0, "rock": 3.0}, {"clay": np.nan, "rock": 3.0}, {"clay": 2.0, "rock": 3.0}]
    cases = [
        replace(c, basin=replace(c.basin, attributes=a)) for (c, _), a in zip(made, attributes, strict=True)
    ]
    return cases, [flow for _, flow in made], *fit_all(HYBRID, cases)


def test_the_hybrid_learns_daily_flow_from_daily_and_monthly_gauges(region):
    cases, flows, model, fitted, shared = region
    for case, flow, own, least in zip(cases, flows, fitted, (0.85, 0.85, 0.65), strict=True):
        predicted = model.predict(case.basin, case.forcing, own, shared)
        assert unseen_nse(predicted, flow) > least
        assert predicted["members"].min() >= 0
        assert predicted["held_out"].notnull().equals(predicted["time"].dt.year >= 1994)
        np.testing.assert_allclose(
            sum(predicted[f"share_{name}"] for name in ("rain", "snow", "ice")), 1, rtol=1e-5
        )


def test_longer_forcing_leaves_earlier_values_identical(region, make_case):
    cases, _, model, fitted, shared = region
    short = model.predict(cases[0].basin, cases[0].forcing, fitted[0], shared)
    long = model.predict(cases[0].basin, make_case(last=2040)[0].forcing, fitted[0], shared)
    assert long.sel(time=short["time"]).equals(short)


def test_shared_networks_serve_a_basin_that_they_never_saw(region, make_case):
    _, _, model, _, shared = region
    case, flow = make_case("new", 3)
    fitted = model.fit(case, model.prepare(case, 0), shared, 0)
    assert unseen_nse(model.predict(case.basin, case.forcing, fitted, shared), flow) > 0.8


def test_the_order_of_basins_changes_no_weight(region):
    cases, _, model, _, shared = region
    samples = [model.sample(case, model.prepare(case, 0)) for case in cases[::-1]]
    assert records.dumps(model.fit_shared(0, samples, 0)) == records.dumps(shared[0])


def test_a_member_does_not_train_on_the_years_that_it_leaves_out(make_case):
    from reconstruct.models.ensemble.inputs import pool_of
    from reconstruct.models.networks.windows import Window, WindowSampler

    case, model = make_case()[0], model_from(LSTM)
    sample = model.sample(case, model.prepare(case, 0))
    sample = replace(sample, target=sample.fold.astype(np.float32))
    windows = WindowSampler(
        pool_of([sample], model.roles[0], ["tas"], []), Window.of(model.network, False), 1
    )
    rng = np.random.default_rng(0)
    for batch, fold in ((windows.training(200, rng), 0), (windows.validation(200, rng), 1)):
        assert set(batch.target[batch.weight > 0]) == {fold}


def test_a_plain_lstm_learns_one_basin_and_names_a_missing_input(make_case):
    case, flow = make_case()
    case = replace(case, forcing=case.forcing.assign(wind=case.forcing["tas"][:, 0] ** 2))
    model, [fitted], shared = fit_all(LSTM, [case])
    assert unseen_nse(model.predict(case.basin, case.forcing, fitted, shared), flow) > 0.8
    with pytest.raises(InputError, match="trained with wind"):
        model.predict(case.basin, case.forcing.drop_vars("wind"), fitted, shared)


def test_monthly_forcing_gives_a_monthly_lstm(make_case):
    case, flow = make_case(first=1960)
    months = case.forcing.resample(time="MS").mean()
    observed = Observations.from_series(flow["1970":]).on_axis(months.indexes["time"])
    model, [fitted], shared = fit_all(HYBRID, [Case(case.basin, months, observed)])
    runoff = model.predict(case.basin, months, fitted, shared)["runoff"].to_series()
    assert nse(runoff["1961":"1969"], flow["1961":"1969"].resample("MS").mean()) > 0.8


def test_the_paper_s_method_searches_both_steps_and_compares_with_hbv(make_case):
    case, flow = make_case()
    settings = {
        "kind": "paper",
        "trials": 3,
        "runs": 256,
        "screen": -1,
        "network": {"epochs": 1, "min_steps": 12, "window": 64, "warm_up": 30},
    }
    model, [fitted], _ = fit_all(settings, [case])
    predicted = model.predict(case.basin, case.forcing, fitted, [])
    assert len({trial.settings["learning_rate"] for trial in fitted.main.trials}) > 1
    assert predicted["runoff"].equals(predicted["members"][int(predicted["member_nse"].argmax("member"))])
    assert predicted["runoff_monthly"].sizes == {"month": 144}
    assert nse(predicted["comparison"].to_series(), flow) > 0


def test_the_best_lag_is_found(make_case):
    case = make_case()[0]
    delayed = case.forcing["pr"][:, 0].to_series().shift(17)["1994":]
    found = best_lag(replace(case, observed=Observations.from_series(delayed)))
    assert (found.variable, found.lag) == ("pr", 17)


def test_years_keep_their_folds_when_a_record_grows():
    flow = pd.Series(1.0, pd.date_range("1980", "1999-12-31"))
    short, long = (Folds.of(Observations.from_series(flow[:last]), 4) for last in ("1990", "1999"))
    np.testing.assert_array_equal(short.at(flow[:"1990"].index), long.at(flow[:"1990"].index))


def test_a_short_record_still_fills_every_fold():
    flow = pd.Series(1.0, pd.date_range("1980", periods=800))
    assert np.bincount(Folds.of(Observations.from_series(flow), 4).at(flow.index)).tolist() == [200] * 4


def test_training_that_only_harms_keeps_the_starting_weights():
    module = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(module.weight)
    loss = train(
        module,
        lambda: (module.weight - 5).square().sum(),
        50,
        TrainingSettings(),
        lambda: float(module.weight.abs()),
    )
    assert loss == module.weight.item() == 0


def test_given_settings_change_a_kind_s_defaults_and_keep_the_rest():
    assert (
        model_from({"kind": "lstm", "network": {"cells": 8}}).network.warm_up
        == model_from("lstm").network.warm_up
    )
    with pytest.raises(InputError, match="did you mean 'hybrid'"):
        model_from("hybird")
    with pytest.raises(ValueError, match="name one as `base`"):
        model_from({"kind": "coupled", "roles": [{"inputs": ["flow"]}]})


def test_a_long_record_is_shared_out_among_the_calibrations():
    from reconstruct.models.conceptual import _stretch

    observed = Observations.from_series(pd.Series(1.0, pd.date_range("1940", "1999-12-31")))
    assert [_stretch(observed, at).years[[0, -1]].tolist() for at in (0, 1)] == [[1940, 1959], [1980, 1999]]


@pytest.fixture(scope="module")
def glacier_case(make_basin, make_forcing):
    """A basin whose ice shrinks far faster than its region's, with flow and balances that HBV made."""
    basin = make_basin((2000, 2500, 3000, 3500), (0, 0.1, 0.4, 0.7))
    forcing = make_forcing(basin, 1950, 2001, sea_level_degc=16.5)
    hbv = model_from("hbv").simulator(basin, forcing)
    run = hbv.details(hbv.space.default[None]).isel(set=0)
    truth, balances = run["runoff"].to_series(), run["mass_balance_mm"].to_series().to_dict()
    basin = replace(basin, glacier=replace(basin.glacier, mass_balance_mm=balances))
    return Case(basin, forcing, Observations.from_series(truth["1994":])), truth


def test_networks_that_never_see_the_simulator_still_get_the_flow_of_larger_ice(glacier_case):
    case, truth = glacier_case
    roles = [{"inputs": ["weather", "season", "stores"]}]
    settings = HYBRID | {"roles": roles, "blend": False, "base": {"runs": 640, "free": ["CFMAX"]}}
    model, [fitted], shared = fit_all(settings, [case])
    flow = model.predict(case.basin, case.forcing, fitted, shared)["runoff"].to_series()
    early, late = slice("1951", "1960"), slice("1994", None)
    assert truth[early].mean() > 1.2 * truth[late].mean()
    assert flow[early].mean() == pytest.approx(truth[early].mean(), rel=0.08)


def test_the_hybrid_follows_its_simulator_into_a_warmer_climate(glacier_case):
    case, _ = glacier_case
    model, [fitted], shared = fit_all(HYBRID | {"base": {"runs": 640, "free": ["CFMAX"]}}, [case])
    recent = case.forcing.sel(time=slice("1990", None))
    warm = recent.assign(tas=recent["tas"] + 3, pet=recent["pet"] * 1.15)
    ours, its = (
        float(one.predict(case.basin, warm, own, shared)["runoff"].mean())
        / float(one.predict(case.basin, recent, own, shared)["runoff"].mean())
        for one, own in ((model, fitted), (model.base, fitted.prepared.base))
    )
    assert its > 1.3
    assert ours == pytest.approx(its, rel=0.1)


def test_a_very_large_recipe_is_shared_out_among_the_networks_whatever_its_order():
    from reconstruct.models.ensemble.stages import _share

    samples = [SimpleNamespace(basin=f"{i:03}", fold=np.zeros(3000 + 20 * i)) for i in range(600)]
    first, second = ([one.basin for one in _share(iter(samples), part, 0)] for part in (0, 1))
    assert 980_000 < sum(len(samples[int(name)].fold) for name in first) <= 1_000_000
    assert first == [one.basin for one in _share(reversed(samples), 0, 0)] != second
    assert len(_share(samples[:100], 0, 0)) == 100


def test_a_role_s_own_network_keeps_the_model_s_length_of_training():
    model = model_from(HYBRID | {"network": {"cells": 8, "epochs": 2, "min_steps": 5}})
    corrector, sharer = (role.adapted(model.network) for role in model.roles)
    assert (corrector.kind, corrector.cells) == ("lstm", 8)
    assert (sharer.kind, sharer.cells, sharer.epochs, sharer.min_steps) == ("dense", 64, 2, 5)
    with pytest.raises(ValueError, match="did you mean 'cells'"):
        model_from({"kind": "coupled", "roles": [{"inputs": ["pr"], "network": {"cels": 3}}]})


def test_shares_of_water_alone_learn_a_basin_and_grow_with_storms_beyond_any_seen(make_case):
    role = {"inputs": ["weather", "stores", "history"], "predicts": "shares", "network": {"kind": "dense"}}
    case, flow = make_case()
    settings = {"kind": "coupled", "folds": 2, "roles": [role], "network": {"epochs": 1, "min_steps": 150}}
    model, [fitted], _ = fit_all(settings, [case])
    usual = model.predict(case.basin, case.forcing, fitted, [])
    assert unseen_nse(usual, flow) > 0.85
    peaks = []
    for times in (3, 6, 12):
        stormy = case.forcing.copy(deep=True)
        stormy["pr"].loc["1996-08-10"] = storm = times * float(stormy["pr"].max())
        runoff = model.predict(case.basin, stormy, fitted, [])["runoff"]
        assert runoff.sel(time=slice("1996-08-09")).equals(usual["runoff"].sel(time=slice("1996-08-09")))
        peaks.append(float(runoff.sel(time=slice("1996-08-10", "1996-08-13")).max()))
        assert peaks[-1] < storm
    assert peaks[-1] > flow.max()
    np.testing.assert_allclose(peaks[2] / peaks[1], 2, rtol=0.25)


def test_windows_read_each_basin_s_own_days_and_variants():
    from reconstruct.models.networks.windows import Pool, Window, WindowSampler

    length, variants = np.array([400, 700]), np.array([3, 2])
    labels = [(b, v, day) for b in range(2) for v in range(variants[b]) for day in range(length[b])]
    inputs = np.array(labels, np.float32)
    basin, _, day = inputs[inputs[:, 1] == 0].T.astype(int)
    static = np.arange(2.0)[:, None, None].repeat(2, axis=1)
    targets = 1000.0 * basin + day, day, day + 1, day // 100 % 2
    pool = Pool(length, variants, np.array([2, 1]), inputs, inputs[:, 2], *targets, static, np.ones(2))
    batch = WindowSampler(pool, Window(10, 32, 0, 0, 365), 1).training(300, np.random.default_rng(0))
    read = batch.inputs[10:]
    assert {tuple(pair) for pair in read[0, :, :2]} == {label[:2] for label in labels}
    assert (read[..., :2] == read[0, :, :2]).all()
    np.testing.assert_array_equal(batch.static[:, 0], read[0, :, 0])
    np.testing.assert_array_equal(batch.target, 1000 * read[..., 0] + read[..., 2])
    np.testing.assert_array_equal(batch.base, read[..., 2])


def test_decades_of_forcing_before_the_record_hardly_change_what_networks_learn_from(
    glacier_case, monkeypatch
):
    from reconstruct.models.ensemble import stages as ensemble

    case, _ = glacier_case
    case = replace(case, observed=case.observed[-3 * 365 :])
    model = model_from(HYBRID)
    prepared = model.prepare(case, 0)
    assert ensemble._recent(model, case).forcing.sizes["time"] < case.forcing.sizes["time"]
    cut = model.sample(case, prepared).climates[0]
    monkeypatch.setattr(ensemble, "_LEAD_YEARS", 200)
    whole = model.sample(case, prepared).climates[0]
    for group, name in (("flow", "simulated flow"), ("stores", "store 1 slow_flow")):
        assert nse(cut[group][name].ravel(), whole[group][name].ravel()) > 0.999
