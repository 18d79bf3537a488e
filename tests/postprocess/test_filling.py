"""Filling, on invented rivers whose true flow and errors are known."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter

from reconstruct.core.filled_from import FilledFrom
from reconstruct.core.periods import Observations, as_days, monthly_means
from reconstruct.postprocess.regional.errors import gauge_errors, reliable
from reconstruct.postprocess.regional.filling import Filled, from_neighbours, with_observations
from reconstruct.postprocess.regional.neighbours import Place, choose_neighbours
from reconstruct.postprocess.regional.series import filled_variables

TIME = pd.date_range("1971-01-01", "2000-12-31")
DAYS, EARLY, LATE = as_days(TIME), TIME.year < 1986, TIME.year > 1990
PLACES = {name: Place(name, 47, 9 + 0.1 * at, 100) for at, name in enumerate("ABCD")}


def noise(seed, memory=0.9):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], np.random.default_rng(seed).normal(size=len(TIME)))


def river(name, shared=0.3):
    """Return simulated and true flow. All rivers share their weather and, by default, most errors."""
    sim = np.exp(0.6 * noise(0) + 0.1 * noise(ord(name)))
    return sim, sim * np.exp(shared * noise(1) + 0.08 * noise(100 + ord(name)))


def record(flow, kept=True):
    return Observations.from_series(pd.Series(np.where(kept, flow, np.nan), TIME))


def fill(obs, records, sim=None, scale=1.0, shared=0.3):
    others = [
        errors
        for name, kept in records.items()
        for errors in gauge_errors(name, scale * river(name)[0], kept(river(name, shared)[1]), DAYS)
    ]
    return from_neighbours(
        PLACES["A"], scale * river("A")[0] if sim is None else sim, obs, DAYS, others, PLACES
    )


def error_left(filled, days):
    sim, flow = river("A")
    return np.square(filled.flow - flow)[days].sum() / np.square(sim - flow)[days].sum()


def variables(filled, monthly=False):
    """Give the release's variables, with the exact 90% interval of the simulation."""
    sim = river("A")[0]
    time, flows = TIME, sim * np.exp(1.645 * np.hypot(0.3, 0.08) * np.array([[0], [-1], [1]]))
    time, flows = monthly_means(flows, TIME) if monthly else (time, flows)
    names = ("discharge", "discharge_lower", "discharge_upper")
    series = xr.Dataset(
        {name: ("time", np.float32(row)) for name, row in zip(names, flows, strict=True)}, {"time": time}
    )
    return series.merge(filled_variables(filled, series, DAYS))


def test_neighbours_that_come_and_go_inform_their_own_years_and_no_others():
    flow, years = river("A")[1], TIME.year
    records = {
        "B": lambda q: record(q, years >= 1981),
        "C": lambda q: record(q, (years >= 1976) & (years < 1981) | LATE),
    }
    filled = fill(record(flow, LATE), records)
    silent = years < 1975
    np.testing.assert_array_equal(filled.flow[silent], river("A")[0][silent])
    assert not filled.source[silent].any() and (filled.source[years >= 1976] == FilledFrom.NEARBY).all()
    # With one neighbour, 12% of the error cannot be known.
    assert error_left(filled, years // 5 == 1976 // 5) < 0.5 and error_left(filled, years == 1982) < 0.25
    assert (
        np.isfinite(filled.weights["C"][years == 1978]).all()
        and np.isnan(filled.weights["B"][years == 1978]).all()
    )


def test_the_interval_is_narrower_and_still_holds_nine_days_in_ten():
    flow = river("A")[1]
    series = variables(fill(record(flow, LATE), dict.fromkeys("BC", record))).isel(time=EARLY)
    lower, upper = series["discharge_filled_lower"], series["discharge_filled_upper"]
    assert 0.87 < ((lower <= flow[EARLY]) & (flow[EARLY] <= upper)).mean() < 0.95
    assert (upper - lower).mean() < 0.5 * (series["discharge_upper"] - series["discharge_lower"]).mean()


def test_neighbours_with_unrelated_errors_change_nothing():
    filled = fill(record(river("A")[1], LATE), dict.fromkeys("BCD", record), shared=0)
    for series in (variables(filled), variables(filled, monthly=True)):
        for suffix in ("", "_lower", "_upper"):
            np.testing.assert_array_equal(series[f"discharge_filled{suffix}"], series[f"discharge{suffix}"])
        assert not series["filled_from"].any()


@pytest.mark.parametrize(
    ("own", "other", "most"),
    [
        (lambda q: record(q, LATE), lambda q: record(q).monthly(), 0.8),
        (lambda q: record(q, LATE).monthly(), record, 0.3),
        (lambda q: record(q, LATE), lambda q: record(q, EARLY), 0.6),
        (lambda q: record(q, False), record, 0.6),
    ],
    ids=["monthly neighbours", "monthly gauge", "no shared years", "ungauged"],
)
def test_any_kind_of_record_gains(own, other, most):
    assert error_left(fill(own(river("A")[1]), dict.fromkeys("BC", other)), EARLY) < most


def test_an_ungauged_basin_gains_nothing_where_the_gauges_show_no_common_error():
    filled = fill(record(river("A")[1], False), dict.fromkeys("BCD", record), shared=0)
    assert np.abs(filled.flow / river("A")[0] - 1).mean() < 0.005


def test_one_long_gauge_corrects_a_drift_of_the_forcing_that_daily_errors_do_not_foretell():
    flow, too_wet = river("A", shared=0)[1], np.where(TIME.year < 1988, 1.3, 1)
    filled = fill(record(flow, LATE), {"B": record}, scale=too_wet, shared=0)
    assert filled.flow[EARLY].mean() / flow[EARLY].mean() == pytest.approx(1, abs=0.06)
    assert filled.source[EARLY].all()


def test_beyond_a_break_a_record_counts_only_if_the_simulation_is_what_changed():
    (sim, flow), step = river("A", shared=0), np.where(EARLY, 1.5, 1)
    consistent = TIME[~EARLY][0].date(), TIME[-1].date()
    assert len(reliable(record(flow * step), consistent, sim, DAYS)) == (~EARLY).sum()
    assert len(reliable(record(flow), consistent, sim * step, DAYS)) == len(TIME)


def test_a_gap_meets_the_observations_at_both_ends_and_is_least_sure_in_its_middle():
    sim = river("A")[0]
    flow, gap = sim * np.exp(0.3 * noise(5, 0.99)), (TIME >= "1995-03-01") & (TIME <= "1995-03-30")
    filled = with_observations(Filled.unchanged(sim), record(flow, LATE & ~gap), DAYS)
    np.testing.assert_array_equal(filled.flow[LATE & ~gap], flow[LATE & ~gap])
    first, last = np.flatnonzero(gap)[[0, -1]]
    np.testing.assert_allclose(
        (filled.flow / sim)[[first, last]], (flow / sim)[[first - 1, last + 1]], rtol=0.03
    )
    assert 0 == filled.daily_width[first - 1] < filled.daily_width[first] < filled.daily_width[first + 15] < 1
    assert filled.source[[first - 1, first, 0]].tolist() == [FilledFrom.OBSERVED, FilledFrom.OWN_GAUGE, 0]
    months = variables(filled, monthly=True).sel(time=slice("1991", None))
    np.testing.assert_allclose(
        months["discharge_filled"], monthly_means(filled.flow[LATE], TIME[LATE])[1], rtol=1e-6
    )
    assert np.count_nonzero(months["discharge_filled_upper"] - months["discharge_filled_lower"]) == 1


def test_days_average_to_an_observed_month_even_where_the_simulation_or_the_river_is_dry():
    sim, flow = river("A")
    sim[TIME.year == 1995], flow[TIME.year == 1997] = 0, 0
    means = record(flow, LATE).monthly()
    filled = with_observations(Filled.unchanged(sim), means, DAYS)
    np.testing.assert_allclose(means.means_of(filled.flow, DAYS), means.value, atol=1e-9)
    assert (filled.source[LATE] == FilledFrom.OBSERVED_MEAN).all() and (filled.daily_width > 0.5).all()
    assert filled.flow.min() == 0


def test_a_distant_gauge_is_chosen_for_the_years_that_only_it_has():
    places = [Place(f"G{at}", 47, 9 + 0.05 * at, 100) for at in range(30)] + [Place("far", 30, 9, 100)]
    years = {place.id: np.arange(1990, 2000) for place in places}
    years |= {"G29": np.arange(1900, 2000), "far": np.arange(1850, 2000)}
    chosen = [place.id for place in choose_neighbours(places[0], places, years)]
    assert chosen == [*(f"G{at}" for at in range(1, 11)), "G29"]


def test_an_update_of_a_dry_day_does_not_rule_out_that_it_is_dry():
    names = ("discharge", "discharge_lower", "discharge_upper")
    series = xr.Dataset(
        {name: ("time", [value] * 2) for name, value in zip(names, (0, 0, 0.5), strict=True)},
        {"time": TIME[:2]},
    )
    filled = Filled(np.full(2, 0.001), np.full(2, 0.8), np.ones(2), np.full(2, FilledFrom.NEARBY), {})
    assert not filled_variables(filled, series, DAYS[:2])["discharge_filled_lower"].any()


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.filterwarnings("error")
def test_any_mix_of_records_gives_finite_flow_that_keeps_the_observations(seed):
    rng = np.random.default_rng(seed)

    def invented(name):
        sim, flow = (np.maximum(series - rng.choice([0, 0, 1, 100]), 0) for series in river(name))
        first, last = np.sort(rng.integers(1972, 2001, 2))
        years = (TIME.year >= first) & (TIME.year <= last)
        days = record(
            flow,
            years
            & (TIME.year >= rng.choice([first, last, 2001]))
            & (rng.random(len(TIME)) < rng.choice([0.01, 0.9, 1])),
        )
        means = record(
            flow, years & (TIME.year < days.years.min(initial=2001)) & (rng.random() < 0.7)
        ).monthly()
        sim[: rng.choice([0, 365])] = np.nan
        return sim, Observations(
            *(np.r_[vars(means)[key], vars(days)[key]] for key in ("start", "end", "value"))
        )

    sim, obs = invented("A")
    others = [errors for name in "BCD" for errors in gauge_errors(name, *invented(name), DAYS)]
    filled = with_observations(from_neighbours(PLACES["A"], sim, obs, DAYS, others, PLACES), obs, DAYS)
    np.testing.assert_array_equal(filled.flow >= 0, np.isfinite(sim))
    np.testing.assert_array_equal(filled.flow[filled.source == 0], sim[filled.source == 0])
    np.testing.assert_allclose(obs.means_of(filled.flow, DAYS), obs.value, atol=1e-9)
    assert ((filled.daily_width >= 0) & (filled.daily_width <= 1)).all() and np.nanmax(filled.flow) < 100
