"""Invented glaciers that are held to their known history. They lie in the Tien Shan's box."""

from dataclasses import replace

import numpy as np
import pytest

from reconstruct.core import records
from reconstruct.core.basin import Case
from reconstruct.core.periods import Observations
from reconstruct.models.hbv.history import ice_history_note
from reconstruct.models.hbv.model import Hbv, HbvSetup
from reconstruct.models.hbv.regions import ELSEWHERE, REGIONS, region_at

GLACIATED = {"elevations": (2000, 2500, 3000, 3500), "ice": (0, 0.1, 0.4, 0.7), "year": 2010}
MODEL = Hbv(free=("PCORR",))
SETS = np.array([[0.98], [1.0], [1.02]])
REGIONAL_MM = -360


def held(basin, forcing):
    flow = forcing["pr"][:, 0].to_series()["2001":"2015"].astype(float)
    case = Case(basin, forcing, Observations.from_series(flow))
    return MODEL.hold_ice(case, MODEL.describe(case), SETS)


def run(basin, forcing, setup):
    return MODEL.build(basin, forcing, None, setup).details(SETS).mean("set")


@pytest.fixture(scope="module")
def century(make_basin, make_forcing):
    """The forcing is too cold, so that by itself it makes the glacier grow."""
    basin = make_basin(**GLACIATED)
    forcing = make_forcing(basin, 1921, 2019, sea_level_degc=12, warming=1)
    return basin, forcing, held(basin, forcing)


def test_ice_follows_its_region_where_the_forcing_alone_would_grow_it(century):
    basin, forcing, setup = century
    alone, kept = run(basin, forcing, replace(setup, ice=None)), run(basin, forcing, setup)
    assert alone["glacier_area_km2"][0] < 30 < kept["glacier_area_km2"][0]
    for first, last in ((1922, 1960), (1961, 1980), (1981, 2000), (2001, 2016)):
        # The regional rate is itself known to 240 mm a year.
        assert abs(kept["mass_balance_mm"].sel(year=slice(first, last)).mean() - REGIONAL_MM) < 150
    assert kept["glacier_area_km2"].sel(year=2011) == pytest.approx(30, rel=1e-4)
    assert "the forcing does not give this history without +" in ice_history_note(basin, kept)
    assert ice_history_note(basin, alone).startswith("not held")


def test_held_ice_conserves_water(century):
    basin, forcing, setup = century
    mm = {name: array.to_numpy().astype(float) for name, array in run(basin, forcing, setup).items()}
    stored = sum(mm[name] for name in ("snow", "soil", "upper", "lower", "glacier_water", "ice"))
    gained = sum(mm[name][1:].sum() for name in ("rain", "glacier_rain", "snowfall"))
    lost = sum(mm[name][1:].sum() for name in ("evaporation", "quick_flow", "slow_flow", "glacier_flow"))
    assert gained - lost == pytest.approx(stored[-1] - stored[0], abs=1e-3 * gained)


def test_a_warmer_climate_melts_only_the_ice_that_there_was(century):
    basin, forcing, setup = century
    usual, warm = (run(basin, forcing.assign(tas=forcing["tas"] + degc), setup) for degc in (0, 4))
    # The three sets differ by a few percent in the ice that they start with.
    np.testing.assert_allclose(warm["ice"][0], usual["ice"][0], rtol=0.06)
    assert warm["glacier_area_km2"].sel(year=2011) < 10
    assert (warm["runoff"] - usual["runoff"]).sum() < usual["ice"][0]


def test_inventories_and_measured_balances_overrule_the_region(make_basin, century):
    surveys, measured = {1930: 45.0, 1975: 31.0}, {1990: 300.0, 1991: -900.0, 2012: -1200.0}
    basin, forcing = make_basin(**GLACIATED, other_areas_km2=surveys, mass_balance_mm=measured), century[1]
    kept = run(basin, forcing, held(basin, forcing))
    areas = kept["glacier_area_km2"].sel(year=[year + 1 for year in surveys])
    np.testing.assert_allclose(areas, list(surveys.values()), rtol=0.04)
    np.testing.assert_allclose(
        kept["mass_balance_mm"].sel(year=list(measured)), list(measured.values()), atol=200
    )
    assert "misses" not in ice_history_note(basin, kept)


def test_a_history_beyond_the_forcing_s_reach_is_reported(make_basin, make_forcing):
    basin = make_basin(**GLACIATED, other_areas_km2={1985: 45.0})
    forcing = make_forcing(basin, 1981, 2015, sea_level_degc=6)
    note = ice_history_note(basin, run(basin, forcing, held(basin, forcing)))
    assert "the largest shift falls short" in note
    assert "misses the inventory of 1985 by -" in note


@pytest.mark.parametrize("years", [slice("1921", "1960"), slice("1990", None), slice("2013", None)])
def test_part_of_the_forcing_has_the_ice_of_its_years(century, years):
    basin, forcing, setup = century
    whole, part = (run(basin, f, setup)["glacier_area_km2"] for f in (forcing, forcing.sel(time=years)))
    np.testing.assert_allclose(part, whole.sel(year=part["year"]), rtol=0.03)


def test_ice_of_fixed_area_knows_no_history(century):
    basin, forcing, setup = century
    setups = setup, replace(setup, ice=None)
    flows = [MODEL.build(basin, forcing, None, given, moving_ice=False)(SETS) for given in setups]
    np.testing.assert_array_equal(*flows)


def test_the_history_is_saved_with_the_model(century):
    basin, forcing, setup = century
    stored = records.loads(records.dumps(setup), HbvSetup)
    np.testing.assert_array_equal(run(basin, forcing, stored)["runoff"], run(basin, forcing, setup)["runoff"])


@pytest.mark.parametrize(
    ("lat", "lon", "name"),
    [
        (36.0, 75.5, "South Asia West"),
        (28.0, 86.8, "South Asia East"),
        (38.8, 72.3, "Central Asia"),
        (50.0, 87.7, "North Asia"),
        (-9.2, -77.6, "the low latitudes"),
        (52.2, -117.2, "Western Canada and the USA"),
        (78.5, 16.0, ELSEWHERE.name),
    ],
)
def test_mountains_lie_in_their_regions(lat, lon, name):
    assert region_at(lat, lon).name == name


def test_elsewhere_has_the_regions_medians():
    medians = np.median([region.balances_mm for region in REGIONS], axis=0)
    np.testing.assert_allclose(ELSEWHERE.balances_mm, medians, atol=5)
