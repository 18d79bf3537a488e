from dataclasses import replace
from datetime import date

import numba
import numpy as np
import pytest

from reconstruct.calibration.evolution import differential_evolution
from reconstruct.calibration.objectives import Objective
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.core.simd import LANES, lanes
from reconstruct.evaluation.metrics import kge, nse, rmse
from reconstruct.models.hbv import kernel
from reconstruct.models.hbv.parameters import LIGHT, PARAMETERS
from reconstruct.models.hbv.simulator import HBV

GLACIATED = {"elevations": (2000, 2500, 3000, 3500), "ice": (0, 0.1, 0.4, 0.7)}
EVERY_SPLIT = ("cover", "aspect", "zones")


def random_sets(hbv, count, seed=0):
    return hbv.space.from_unit(np.random.default_rng(seed).random((count, len(hbv.space))))


def plain_hbv(p, basin, forcing):
    """HBV-light in float64, one day and one millimetre at a time, with ice of fixed area and no spin-up."""
    z = basin.bands.elevation_m - basin.elevation_m
    ice_share = basin.bands.glacier_fraction
    zones = [(b, z[b], share, False) for b, share in enumerate(basin.bands.fraction - ice_share)]
    if basin.glacier:
        ice = basin.glacier
        zones += [
            (b, h - basin.elevation_m, f, True)
            for b, h, f in zip(ice.band, ice.elevation_m, ice.fraction, strict=True)
        ]
    snow, liquid = np.zeros(len(zones)), np.zeros(len(zones))
    water = np.array([0.0 if icy else p["LP"] * p["FC"] for *_, icy in zones])
    upper = lower = 0.0
    flows = []
    for pr, tas, pet in zip(
        *(forcing[name].to_numpy().astype(float) for name in ("pr", "tas", "pet")), strict=True
    ):
        from_ice = 0.0
        for i, (b, height, share, icy) in enumerate(zones):
            t = tas[b] + 0.0065 * z[b] - p["TCALT"] * height / 100
            fall, melt = pr[b] * max(1 + p["PCALT"] * height / 10000, 0.05), 0.0
            if t <= p["TT"]:
                frozen = min(liquid[i], p["CFR"] * p["CFMAX"] * (p["TT"] - t))
                snow[i] += p["SFCF"] * fall + frozen
                liquid[i] -= frozen
            else:
                melt = min(snow[i], p["CFMAX"] * (t - p["TT"]))
                snow[i] -= melt
                liquid[i] += melt + fall
            drained = max(liquid[i] - p["CWH"] * snow[i], 0)
            liquid[i] -= drained
            if icy:
                snow[i] *= 1 - p["KSI"]
                water[i] += drained + p["CFGlacier"] * max(p["CFMAX"] * (t - p["TT"]) - melt, 0)
                out = water[i] * min(1, p["KGmin"] + p["dKG"] * np.exp(-p["AG"] * snow[i]))
                water[i] -= out
                from_ice += share * out
                continue
            before = water[i]
            while drained > 0:
                portion = min(drained, 1)
                recharge = portion * min(water[i] / p["FC"], 1) ** p["BETA"]
                water[i] += portion - recharge
                upper += share * recharge
                drained -= portion
            if snow[i] == 0:
                water[i] -= pet[b] * min(1, (before + water[i]) / 2 / (p["LP"] * p["FC"]))
        percolation = min(p["PERC"], upper)
        upper, lower = upper - percolation, lower + percolation
        quick, slow = min(p["K0"] * max(upper - p["UZL"], 0) + p["K1"] * upper, upper), p["K2"] * lower
        upper, lower = upper - quick, lower - slow
        flows.append(quick + slow + from_ice)
    u = (np.arange(80_000) + 0.5) / 10_000
    triangle = np.maximum(2 / p["MAXBAS"] - 4 * np.abs(u - p["MAXBAS"] / 2) / p["MAXBAS"] ** 2, 0)
    return np.convolve(flows, triangle.reshape(8, -1).mean(axis=1))[: len(flows)]


@pytest.mark.parametrize("icy", [False, True])
def test_agrees_with_a_plain_loop_written_from_the_equations(make_basin, make_forcing, icy):
    basin = make_basin((1000, 1500, 2000), (0, 0, 0.5) if icy else None)
    if icy:  # one slice, so that both sides cut the ice alike
        ice = basin.glacier
        basin = replace(
            basin,
            glacier=replace(
                ice, elevation_m=ice.elevation_m[:1], fraction=ice.fraction[:1] * 5, band=ice.band[:1]
            ),
        )
    forcing = make_forcing(basin, 1990, 1993)
    free = [name for name in LIGHT if name not in ("SP", "Cet", "Pelev", "Telev", "CFSlope")]
    hbv = HBV(basin, forcing, free=free, splits=(), spin_up_years=0, moving_ice=False)
    sets = random_sets(hbv, 6)
    for values, fast in zip(sets, hbv(sets), strict=True):
        slow = plain_hbv(dict(zip(free, values, strict=True)), basin, forcing)
        # The two integrate the soil's wetting differently; all else is the same arithmetic.
        assert nse(fast, slow) > 0.9995
        assert fast.sum() == pytest.approx(slow.sum(), rel=0.003)


@pytest.mark.parametrize(("warming", "top_m"), [(0, 6000), (6, 3500), (-3, 3500)])
def test_water_is_conserved_and_storage_bounded_for_119_years(make_basin, make_forcing, warming, top_m):
    basin = make_basin((2000, 2500, 3000, top_m), GLACIATED["ice"], year=1930, aspects=(0.3, 0.3, 0.4))
    hbv = HBV(
        basin, make_forcing(basin, 1901, 2019, warming=warming), free=list(PARAMETERS), splits=EVERY_SPLIT
    )
    sets = np.vstack([hbv.space.default, random_sets(hbv, 7)])
    run = {name: array.to_numpy().astype(float) for name, array in hbv.details(sets).items()}
    stored = sum(run[name] for name in ("snow", "soil", "upper", "lower", "glacier_water", "ice"))
    gained = sum(run[name] for name in ("rain", "glacier_rain", "snowfall"))[:, 1:].sum(axis=1)
    lost = sum(run[name] for name in ("evaporation", "quick_flow", "slow_flow", "glacier_flow"))[:, 1:].sum(
        axis=1
    )
    # float32 rounds each of 43,000 daily sums.
    assert np.abs(gained - lost - (stored[:, -1] - stored[:, 0])).max() < 1e-3 * gained.min()
    np.testing.assert_allclose(
        run["runoff"].sum(1), (run["quick_flow"] + run["slow_flow"] + run["glacier_flow"]).sum(1), rtol=1e-3
    )
    np.testing.assert_allclose(
        run["runoff_rain"] + run["runoff_snow"] + run["runoff_ice"], run["runoff"], rtol=2e-3, atol=1e-5
    )
    assert run["ice"].max() < 3.2 * hbv.units.ice_mm + run["ice"][:, 0].max()
    assert run["snow"][0].max() < 2000


def test_a_set_gives_the_same_flow_in_any_batch(make_basin, make_forcing):
    basin = make_basin(**GLACIATED)
    hbv = HBV(basin, make_forcing(basin))
    sets = random_sets(hbv, LANES + 5)
    np.testing.assert_array_equal(hbv(sets)[-1], hbv(sets[-1:])[0])
    np.testing.assert_array_equal(hbv(sets), hbv.details(sets)["runoff"])


def test_two_starting_states_agree_on_the_first_day(make_basin, make_forcing):
    basin = make_basin()
    dry, wet = (HBV(basin, make_forcing(basin), wetness=wetness) for wetness in (0.0, 1.0))
    sets = random_sets(dry, LANES)
    np.testing.assert_allclose(dry(sets)[:, 0], wet(sets)[:, 0], rtol=0.02, atol=1e-3)


def test_longer_forcing_leaves_earlier_days_identical(make_basin, make_forcing):
    basin = make_basin(**GLACIATED, year=1995)
    forcing = make_forcing(basin, 1990, 2010)
    short, long = HBV(basin, forcing.sel(time=slice(None, "2001-03-05"))), HBV(basin, forcing)
    sets = random_sets(short, 4)
    np.testing.assert_array_equal(short(sets), long(sets)[:, : len(short.time)])


def test_ice_has_the_inventory_s_area_in_its_year_and_was_larger_before(make_basin, make_forcing):
    basin = make_basin(**GLACIATED, year=2000)
    hbv = HBV(basin, make_forcing(basin, 1901, 2019, sea_level_degc=15, warming=1.5))
    run = hbv.details(hbv.space.default[None]).isel(set=0)
    assert run["mass_balance_mm"].mean() < 0
    assert run["glacier_area_km2"].sel(year=2001) == pytest.approx(30.0, rel=1e-4)
    assert run["glacier_area_km2"].sel(year=1905) > 33 > 30 > run["glacier_area_km2"].sel(year=2019)


def test_steady_warming_gives_peak_water_then_decline(make_basin, make_forcing):
    basin = make_basin(**GLACIATED, year=1902)
    hbv = HBV(basin, make_forcing(basin, 1901, 2019, sea_level_degc=13, warming=7))
    run = hbv.details(hbv.space.default[None]).isel(set=0)
    decades = run["runoff"].groupby(run["time"].dt.year // 10).mean().to_numpy()
    assert 2 <= decades.argmax() <= 9
    assert decades[-1] < decades[0] < decades.max() / 1.05
    assert run["glacier_area_km2"][-1] < 0.2 * run["glacier_area_km2"][0]


def test_snow_stays_when_the_ice_under_it_goes():
    units = kernel.UNIT.table({"area": [[8], [2]], "pack": [[0], [100]]}, (2, LANES)).swapaxes(0, 1).copy()
    numba.njit(lambda u: kernel._move_ice(kernel.UNIT.at(u, 1), kernel.UNIT.at(u, 0), lanes(1)))(units)
    area, pack = (units[:, kernel.UNIT.names.index(name), 0] for name in ("area", "pack"))
    assert area.tolist() == [9, 1]
    assert area @ pack * 1000 == pytest.approx(200_000)


def test_sunny_slopes_melt_first(make_basin, make_forcing):
    def spring_snow(aspects):
        basin = make_basin(aspects=aspects)
        hbv = HBV(basin, make_forcing(basin), free=["CFSlope"], splits=["aspect"])
        return hbv.details(np.array([[1.8]]))["snow"].mean()

    assert spring_snow((0, 1, 0)) < spring_snow((0, 0, 1)) < spring_snow((1, 0, 0))


@pytest.mark.parametrize("fact", ["mass_balance_mm", "other_areas_km2"])
def test_measurements_of_the_ice_favour_the_parameters_that_made_them(make_basin, make_forcing, fact):
    basin = make_basin(**GLACIATED)
    forcing, sets = make_forcing(basin, 1960, 2001), np.array([[0.6], [1.0], [1.6]])
    truth = HBV(basin, forcing, free=["PCORR"]).details(sets[2:]).isel(set=0)
    facts = {
        "mass_balance_mm": truth["mass_balance_mm"].to_series().to_dict(),
        "other_areas_km2": {
            1960: float(truth["glacier_area_km2"][0]),
            1970: float(truth["glacier_area_km2"].sel(year=1971)),
        },
    }
    before = HBV(basin, forcing, free=["PCORR"]).with_misfit(sets)[1]
    after = HBV(make_basin(**GLACIATED, **{fact: facts[fact]}), forcing, free=["PCORR"]).with_misfit(sets)[1]
    assert (after - before).argmin() == 2


@pytest.mark.parametrize("criterion", ["nse", "kge", "rmse"])
def test_calibration_recovers_flow_made_from_known_parameters(make_basin, make_forcing, criterion):
    basin = make_basin()
    hbv = HBV(basin, make_forcing(basin), (date(1994, 1, 1), date(1999, 12, 31)), spin_up_years=3)
    truth = hbv(random_sets(hbv, 1, seed=3))[0].astype(float)
    days = hbv.time.to_numpy().astype("datetime64[D]")
    objective = Objective(hbv, Observations(days, days + np.timedelta64(1, "D"), truth), criterion)
    sets, costs = differential_evolution(objective, hbv.space, np.random.default_rng(0))
    flow = hbv(sets[:1])[0]
    assert nse(flow, truth) > 0.95
    reported = {"nse": 1 - nse(flow, truth), "kge": 1 - kge(flow, truth), "rmse": rmse(flow, truth)}
    assert costs[0] == pytest.approx(reported[criterion], abs=1e-4)


def test_a_misspelt_parameter_is_named(make_basin, make_forcing):
    with pytest.raises(InputError, match="no parameter 'BETTA': did you mean 'BETA'"):
        HBV(make_basin(), make_forcing(make_basin()), free=["BETTA"])
