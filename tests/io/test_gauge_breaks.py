"""Breaks and changes of unit planted in an invented river, which the water balance only roughly matches."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from reconstruct.analysis.breaks import Break, as_reference, find_breaks
from reconstruct.analysis.water_balance import water_balance
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, Split, covered, period_bounds
from reconstruct.io.unit_changes import refuse_unit_change
from reconstruct.pipeline.study.breaks import (
    Breaks,
    blame_forcing,
    fitted_stretch,
    is_doubtful,
    nearest_basins,
)

DAYS = pd.date_range("1981-01-01", "2004-12-31")
LATE = DAYS >= "1993-05-01"


def river(seed=0, wetter=1.0, forcing_step="D"):
    """Return daily flow and the water balance. The later years have `wetter` times the rain."""
    rng = np.random.default_rng(seed)
    pr = rng.gamma(0.4, 9, len(DAYS)) * np.where(LATE, wetter, 1)
    tas = 12 - 9 * np.cos(2 * np.pi * DAYS.day_of_year.to_numpy() / 365)
    pet, soil, excess = tas / 6, 100.0, []
    for rain, demand in zip(pr, pet, strict=True):
        excess.append(rain * min(soil / 220, 1) ** 2)
        soil += rain - excess[-1] - demand * soil / 220
    flow = lfilter([0.2], [1, -0.7], excess) + lfilter([0.01], [1, -0.97], excess) + 0.05
    flow *= np.exp(lfilter([0.03], [1, -0.95], rng.normal(size=len(DAYS))))
    weather = pd.DataFrame({"pr": pr, "tas": tas, "pet": pet}, DAYS).resample(forcing_step).mean()
    return pd.Series(flow, DAYS), water_balance(weather.index, *weather.to_numpy().T, covered(DAYS))


FLOW, BALANCE = river()


def gauge(flow, step="daily"):
    return Observations.from_series(flow.groupby(period_bounds(flow.index, step)[0]).mean(), step)


def dammed(days):
    kept = np.exp(-1 / days)
    return FLOW.mask(LATE, lfilter([1 - kept], [1, -kept], FLOW))


@pytest.mark.parametrize(
    ("step", "forcing_step"), [("daily", "D"), ("ten-day", "D"), ("monthly", "D"), ("monthly", "MS")]
)
def test_a_shifted_rating_is_found_and_dated_at_any_step_and_despite_gaps(step, forcing_step):
    flow, balance = river(forcing_step=forcing_step)
    flow = flow.mask(LATE, 1.3 * flow)[~DAYS.year.isin([1985, 1999])]
    (step,) = find_breaks(gauge(flow, step), balance)
    assert (step.signature, step.clear) == ("volume", True)
    assert abs(step.day - date(1993, 5, 1)).days < 200
    assert np.exp(step.size) == pytest.approx(1.3, abs=0.07)


@pytest.mark.parametrize(
    ("days", "step", "signature"), [(15, "daily", "flashiness"), (180, "monthly", "seasonality")]
)
def test_a_dam_that_keeps_the_volume_is_found(days, step, signature):
    (step,) = find_breaks(gauge(dammed(days), step), BALANCE)
    assert (step.signature, step.clear) == (signature, True)
    assert abs(step.day - date(1993, 5, 1)).days < 370


@pytest.mark.parametrize(("seed", "wetter"), [(1, 1.0), (2, 0.7), (3, 1.4)])
def test_a_drought_or_a_wet_decade_is_no_break_and_no_change_of_unit(seed, wetter):
    flow, balance = river(seed, wetter)
    assert find_breaks(gauge(flow), balance) == []
    refuse_unit_change(gauge(flow), 500, balance.sample(DAYS.to_numpy()))


def region(seed):
    """Return three rivers that share a slow error of the forcing."""
    rng = np.random.default_rng(seed)
    shared = lfilter([0.025], [1, -0.995], rng.normal(size=len(DAYS)))
    return [FLOW * np.exp(shared + rng.normal(0, 0.2, len(DAYS))) for _ in range(3)]


def with_neighbours(flow, *others):
    return find_breaks(gauge(flow), BALANCE, near=[as_reference(gauge(other), BALANCE) for other in others])


def test_neighbours_show_a_shift_that_the_errors_of_the_forcing_hide():
    flow, *others = region(5)
    shifted = flow.mask(LATE, 1.3 * flow)
    assert with_neighbours(shifted) == with_neighbours(flow, *others) == []
    (step,) = with_neighbours(shifted, *others)
    assert abs(step.day - date(1993, 5, 1)).days < 100
    assert np.exp(step.size) == pytest.approx(1.3, abs=0.05)


def test_a_shift_neither_spreads_to_a_neighbour_nor_hides_behind_one():
    flow, other = (FLOW * np.random.default_rng(seed).lognormal(0, 0.2, len(DAYS)) for seed in (1, 2))
    shifted = other.mask(LATE, 1.3 * other)
    assert with_neighbours(flow, shifted) == []
    (step,) = with_neighbours(flow.mask(LATE, 1.3 * flow), shifted)
    assert np.exp(step.size) == pytest.approx(1.3, abs=0.07)


def test_neighbours_are_chosen_whatever_the_order_and_across_the_date_line():
    places = {f"{k:02}": (60.0, -179.9 if k else 179.9) for k in range(15)} | {"far": (50.0, 179.9)}
    nearest = nearest_basins(places)
    assert nearest == nearest_basins(dict(reversed(places.items())))
    assert (nearest["00"], nearest["far"]) == ([f"{k:02}" for k in range(1, 11)], [])


def test_a_steady_drift_is_no_break():
    assert find_breaks(gauge(FLOW * np.linspace(1, 1.5, len(DAYS))), BALANCE) == []


def test_a_break_that_was_found_before_keeps_its_date_while_the_record_supports_it():
    earlier = [date(1993, 9, 1)]
    assert [
        step.day for step in find_breaks(gauge(FLOW.mask(LATE, 1.16 * FLOW)), BALANCE, earlier)
    ] == earlier
    assert find_breaks(gauge(FLOW), BALANCE, earlier) == []


@pytest.mark.parametrize(
    ("first", "last", "factor", "named"),
    [
        ("1981-01-01", "1984-03-17", 35.3, "35.3 .ft3/s"),
        ("2004-09-10", "2004-12-31", 1e-3, "1000 .l/s"),
        ("1990-02-11", "1990-07-20", 0.1, "10 .a moved"),
        ("1995-01-01", "2004-12-31", 400 / 86.4, "4.63 .mm/day"),
    ],
)
def test_a_change_of_unit_is_an_error_with_its_days_and_its_factor(first, last, factor, named):
    flow = FLOW.mask((first <= DAYS) & (last >= DAYS), factor * FLOW)
    with pytest.raises(InputError, match=f"from {first} to {last} .* factor is {named}"):
        refuse_unit_change(gauge(flow), 400, BALANCE.sample(DAYS.to_numpy()))


@pytest.mark.parametrize("step", ["daily", "monthly"])
@pytest.mark.parametrize("factor", [10, 0.1, 35.3, 1e-3])
def test_a_unit_that_changes_half_way_is_an_error_in_an_erratic_river_too(step, factor):
    erratic = FLOW * np.exp(lfilter([0.2], [1, -0.97], np.random.default_rng(0).normal(size=len(DAYS))))
    expected = BALANCE.sample(gauge(erratic, step).start)
    refuse_unit_change(gauge(erratic, step), 100, expected)
    with pytest.raises(InputError, match=r"1993-0[45]"):
        refuse_unit_change(gauge(erratic.mask(LATE, factor * erratic), step), 100, expected)


def test_a_step_in_the_forcing_is_no_change_of_unit():
    flow, balance = river(4)
    expected = balance.sample(DAYS.to_numpy()) / np.where(LATE, 4.6, 1)[:, None]
    assert not refuse_unit_change(gauge(flow), 400, expected)


def test_years_of_noise_are_no_change_of_unit():
    noise = np.random.default_rng(0).uniform(0, 100, len(DAYS))
    refuse_unit_change(gauge(FLOW.mask(DAYS.year < 1987, noise)), 400, BALANCE.sample(DAYS.to_numpy()))


def test_a_break_at_a_splice_or_shared_with_neighbours_is_laid_to_the_forcing_and_costs_no_years():
    step = Break(date(1993, 5, 1), "volume", 0.3)
    split = Split((date(1987, 1, 1), date(2004, 12, 31)), (date(1981, 1, 1), date(1986, 12, 31)))

    def last_fitted(splices, broken, spacing_deg=0.1):
        breaks = {str(k): Breaks([step] * (k < broken)) for k in range(4)}
        nearest = nearest_basins({name: (42, 75 + int(name) * spacing_deg) for name in breaks})
        deciding = blame_forcing(breaks["0"], splices, [breaks[name] for name in nearest["0"]]).deciding
        assert is_doubtful(deciding, "nearest", split)
        return fitted_stretch(deciding, "nearest", split)[1].year

    assert last_fitted([], 1) == last_fitted([date(1979, 1, 1)], 2) == last_fitted([], 4, 10) == 1993
    assert min(last_fitted([date(1993, 1, 1)], 1), last_fitted([], 3)) > 2004
