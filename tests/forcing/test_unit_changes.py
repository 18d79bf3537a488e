"""Invented weather of which some years are in other units, and real weather, of which none is."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from reconstruct.core.errors import Findings, InputError
from reconstruct.forcing.build import basin_forcing
from reconstruct.forcing.series import Daily
from reconstruct.forcing.settings import ForcingSource
from reconstruct.forcing.unit_changes import CERTAIN, find_odd_months, find_unit_change
from reconstruct.forcing.variables import variable_of

DAYS = pd.date_range("1981-01-01", "2000-12-31")
SEASON = -np.cos(2 * np.pi * DAYS.day_of_year.to_numpy() / 365.25)
_rng = np.random.default_rng(0)
WEATHER = {
    "pr": (_rng.gamma(0.4, 5, len(DAYS)), "mm/day"),
    "tas": (-2 + 9 * SEASON + _rng.normal(0, 2, len(DAYS)), "degC"),
    "hurs": (_rng.uniform(50, 90, len(DAYS)), "%"),
    "rsds": (150 + 80 * SEASON + _rng.normal(0, 9, len(DAYS)), "W/m2"),
    "sfcwind": (_rng.gamma(6, 0.5, len(DAYS)), "m/s"),
    "soil_water": (_rng.uniform(0.2, 0.3, len(DAYS)), "1"),
}
FAULTS = {
    "metres": ("pr", 0.001, 0),
    "tenths": ("pr", 10, 0),
    "inches": ("pr", 1 / 25.4, 0),
    "rounded away": ("pr", 0, 0),
    "Fahrenheit": ("tas", 1.8, 32),
    "kelvin": ("tas", 1, 273.15),
    "fraction": ("hurs", 0.01, 0),
    "megajoules": ("rsds", 0.0864, 0),
    "km/h": ("sfcwind", 3.6, 0),
    "percent": ("soil_water", 100, 0),
}


def spoilt(fault, first, last):
    name, scale, offset = FAULTS[fault]
    series = pd.Series(WEATHER[name][0].copy(), DAYS.rename("time"), name=name)
    series[first:last] = series[first:last] * scale + offset
    return series


@pytest.fixture
def table(tmp_path):
    def write(series, **keys):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.csv"
        series.to_csv(path)
        return {"file": str(path), "units": WEATHER[series.name][1], **keys}

    return write


@pytest.mark.parametrize("fault", FAULTS)
def test_four_early_years_in_other_units_are_refused_with_their_dates(build, table, fault):
    series = spoilt(fault, "1981", "1984")
    with pytest.raises(InputError, match=f"{series.name}: .*units.* from 1981-01-01 to 1984-12-31"):
        build(**{series.name: table(series)})


@pytest.mark.parametrize("fault", ["metres", "tenths", "Fahrenheit", "kelvin"])
@pytest.mark.parametrize(("first", "last"), [("1990-10-01", "1991-09-30"), ("1994-01-01", "2000-12-31")])
@pytest.mark.parametrize("freq", ["D", "MS"])
def test_any_years_of_a_daily_or_monthly_grid_are_dated(build, grid, fault, first, last, freq):
    series = spoilt(fault, first, last).resample(freq).mean()
    with pytest.raises(InputError, match=f"from {first} to {last}"):
        build(**{series.name: grid(series, WEATHER[series.name][1], start=series.index)})


@pytest.mark.parametrize("fault", ["metres", "tenths", "Fahrenheit"])
@pytest.mark.parametrize(("first", "last"), [("1989-12-01", "1990-02-28"), ("2000-10-01", "2000-12-31")])
def test_one_season_in_other_units_is_dated(build, table, fault, first, last):
    series = spoilt(fault, first, last)
    with pytest.raises(InputError, match=f"implausible units from {first} to {last}"):
        build(**{series.name: table(series)})
    build(**{series.name: table(series, allow_jumps=True)})
    build(**{series.name: table(series)}, options={"period": ("1981-01-01", "1988-12-31")})


def test_a_season_without_rain_is_a_drought(build, table):
    assert "units" not in build(pr=table(spoilt("rounded away", "1990-06", "1990-09")))[1]


@pytest.mark.parametrize("code", [888, 99.9])
def test_a_possible_amount_that_is_a_code_in_a_grid_needs_an_answer(build, grid, save, code):
    rain = WEATHER["pr"][0].copy()
    rain[100::200] = code
    source = {"file": save(grid(rain, "mm/day", start=DAYS, name="pr")), "fill_gaps": 1}
    with pytest.raises(InputError, match=rf"`missing: \[{code}\]`"):
        build(pr=source)
    forcing, notes = build(pr=source | {"missing": [code]})
    assert "37 days in 37 gaps" in notes and forcing["pr"].max() == pytest.approx(rain[rain != code].max())
    assert build(pr=source | {"missing": []})[0]["pr"].max() == pytest.approx(code)


def test_a_few_days_of_deluge_are_noted(build, table):
    series = spoilt("tenths", "1970", "1970")
    series["1991-02-05":"1991-02-06"] = [900, 910]
    assert "1,810 mm from 1991-02-05 to 1991-02-06" in build(pr=table(series))[1]


def test_fahrenheit_with_impossible_summers_is_no_gap_to_fill(build, table):
    series = spoilt("Fahrenheit", "1990", "1990") + np.where(DAYS.year == 1990, 27, 15)
    with pytest.raises(InputError, match=r"implausible units from 1990-0.* to 1990-"):
        build(tas=table(series, fill_gaps=366))


def test_a_month_of_one_undeclared_code_stays_a_gap(build, grid, save):
    warmth = np.where((DAYS.year == 1990) & (DAYS.month == 3), 888, WEATHER["tas"][0])
    _, notes = build(tas={"file": save(grid(warmth, "degC", start=DAYS, name="tas")), "fill_gaps": 31})
    assert "31 days in 1 gaps" in notes


def test_variable_rain_is_dated_to_the_month():
    rng = np.random.default_rng(2)
    for _ in range(20):
        rain = rng.gamma(0.2, 10, len(DAYS)) * np.where((DAYS.year > 1984) & (DAYS.year < 1989), 10, 1)
        change = find_unit_change(Daily(np.datetime64("1981-01-01"), rain[None]), variable_of("pr"))
        assert list(map(str, change.periods[0])) == ["1985-01-01", "1988-12-31"]


def test_findings_on_impossible_values_say_so_to_other_code(table, flat_basin):
    findings, sources = Findings(), {"pr": table(spoilt("tenths", "1981", "1984"))}
    with pytest.raises(InputError):
        basin_forcing(
            sources | {"tas": table(spoilt("kelvin", "1981", "1981"))}, [flat_basin()], findings=findings
        )
    assert [error.topic for error in findings.errors] == ["impossible values"] * 2


def test_separate_stretches_are_all_named(build, table):
    series = spoilt("tenths", "1983", "1983")
    series["1995":"1996"] *= 10
    with pytest.raises(InputError, match="from 1983-01-01 to 1983-12-31, from 1995-01-01 to 1996-12-31"):
        build(pr=table(series))


def test_climate_models_and_unadjusted_splices_are_checked_too(build, table):
    series = spoilt("tenths", "1981", "1984")
    with pytest.raises(InputError, match="implausible units in some years"):
        build(pr=ForcingSource(**table(series)).as_climate_model())
    with pytest.raises(InputError, match="from 1981-01-01 to 1984-12-31"):
        build(pr=[table(series["1985":]), table(series[:"1984"], adjust=False)])


def test_odd_years_outside_the_period_or_vouched_for_stop_nothing(build, table):
    series = spoilt("tenths", "1981", "1984")
    assert "units" not in build(pr=table(series), options={"period": ("1985-01-01", "2000-12-31")})[1]
    assert "from 1981-01-01 to 1984-12-31" in build(pr=table(series, allow_jumps=True))[1]


def test_deserts_and_warming_are_not_refused():
    rng, first = np.random.default_rng(1), np.datetime64("1901-01-01")
    for mean_mm in (5, 20, 50, 100, 200):
        for _ in range(10):
            # Some years have no rain, and one has that of decades, as in Peru under El Nino.
            storms = rng.gamma(2, 0.5, 100) * mean_mm / 10
            storms[rng.integers(100)] = min(3 * mean_mm, 150)
            rain = rng.poisson(np.repeat(storms, 365) / 365) * rng.exponential(10, 36500)
            change = find_unit_change(Daily(first, rain[None]), variable_of("pr"))
            assert change is None or change.score < CERTAIN
    warming = np.interp(np.arange(36500 * 3), [36500, 73000], [-10, 8]) + rng.normal(0, 4, 36500 * 3)
    assert find_unit_change(Daily(first, warming[None]), variable_of("tas")) is None


@pytest.mark.parametrize(("daily_mm", "refused"), [(900, True), (110, False)])
def test_weeks_of_downpour_are_dated(build, table, daily_mm, refused):
    series = spoilt("tenths", "1970", "1970")
    days = 40 if refused else 10
    series[pd.date_range("1991-02-05", periods=days)] = daily_mm + np.linspace(-5, 5, days)
    if refused:
        with pytest.raises(InputError, match="36,000 mm from 1991-02-05 to 1991-03-16"):
            build(pr=table(series))
    else:
        assert "1,100 mm from 1991-02-05 to 1991-02-14" in build(pr=table(series))[1]


@pytest.mark.slow
def test_no_real_record_is_doubted_and_planted_changes_are_refused(real_data):
    """Run with -s, this prints the figures of the manual."""
    rng, rows = np.random.default_rng(0), []
    names = {"prcp": "pr", "tmean": "tas", "tmin": "tasmin", "tmax": "tasmax", "srad": "rsds", "vp": "vp"}
    planted = {fault: FAULTS[fault] for fault in ("metres", "tenths", "inches", "Fahrenheit")}
    for path in sorted(real_data.glob("corpus/*/*.nc")):
        corpus = xr.load_dataset(path)
        first = corpus.time.values[0].astype("datetime64[D]")
        month = corpus.time.values.astype("datetime64[M]").astype(int)
        for column in sorted(names.keys() & set(corpus)):
            variable = variable_of(names[column])
            for row, values in enumerate(corpus[column].values):
                assert find_unit_change(Daily(first, values[None]), variable) is None
                if names[column] == "pr" or variable.lapsed:
                    assert not find_odd_months(Daily(first, values[None]), variable)
                for fault, (name, scale, offset) in (planted | {"centimetres": ("pr", 0.1, 0)}).items():
                    if name == names[column] and row % 4 == 0:
                        years = rng.choice([1, 4]) if len(values) > 3000 else 1
                        start = rng.integers(month[0], month[-1] + 2 - 12 * years)
                        odd = (month >= start) & (month < start + 12 * years)
                        changed = np.where(odd, values * scale + offset, values)
                        change = find_unit_change(Daily(first, changed[None]), variable)
                        score = change.score if change else 0
                        rows.append((fault, len(values) > 3000, years, score >= CERTAIN, score > 0))
    trials = pd.DataFrame(rows, columns=["fault", "long", "years", "refused", "named"])
    print(trials.groupby(["fault", "long", "years"]).agg(["mean", "size"]).round(3))
    assert trials.query("years == 4").groupby("fault").refused.mean().min() > 0.95
