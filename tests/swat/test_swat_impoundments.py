"""Reservoirs, ponds, wetlands and point sources, in an invented project of one HRU on 20 km2."""

import numpy as np
import pandas as pd
import pytest

from reconstruct.core import records
from reconstruct.core.errors import InputError
from reconstruct.io.swat.changes import changed
from reconstruct.io.swat.project import Project, Weather
from reconstruct.io.swat.reader import read_project
from reconstruct.io.swat.writer import copy_swat
from reconstruct.models.swat.simulator import SWAT, simulate_swat

DAYS = pd.date_range("2001-01-01", "2004-12-31")
FIELD_CAPACITY_MM = 0.14 * 900

FIG = """\
subbasin       1     1     1
          000020000.sub
{source:10}    11     2     1
Pnt.Source       1p.dat
add            5     3     1     2
route          2     4     1     3
          000020000.rte000020000.swq
routres        3     5     1     4
          000010000.res000010000.lwq
finish         0
"""

#: 50 ha at 1 hm3 and 70 ha at 2 hm3. It starts full, in January 1990, and releases 0.5 m3/s.
RESERVOIR = {
    2: 1,
    3: 1,
    4: 1990,
    5: 70,
    6: 200,
    7: 50,
    8: 100,
    9: 100,
    10: "4,000.0",
    23: 0.5,
    24: "",
    32: "",
}
MONTHLY_ROWS = dict.fromkeys([16, 18, 20, 22, 29, 31, 34, 36], "       0.0" * 6)

#: Hargreaves's PET, and a channel that passes on its inflow the same day.
PLAIN = {"v__IPET.bsn": 2, "v__CH_L2.rte": 1e-4, "v__EVRCH.bsn": 1e-9}
#: No rain, no yield and no evaporation from the reservoir.
DRY = PLAIN | {"v__RFINC().sub": -100, "v__FFCB.bsn": 1e-6, "v__EVRSV.res": 1e-9}


@pytest.fixture
def build(edited):
    """Return a function that writes the project, given its point source and some .res lines."""
    edited("000020000.sub", 53, 1)
    folder = edited("000020001.hru", 2, 1)

    def write(lines=("0.0",), source="reccnst", res=None, **files):
        given = RESERVOIR | MONTHLY_ROWS | (res or {})
        files |= {"fig.fig": [FIG.format(source=source)], "1p.dat": [*["Invented"] * 6, *lines]}
        files["000010000.res"] = [given.get(n, 0) for n in range(1, 39)]
        for name, content in files.items():
            (folder / name).write_text("\n".join(map(str, content)) + "\n", encoding="ascii")
        return folder

    return write


def run(folder, changes):
    details = SWAT(folder, {}, fixed=changes).details(np.empty((1, 0))).squeeze(drop=True).astype(float)
    return details.to_dataframe()


def flood_target(day, principal, emergency, safe_months):
    if day.Index.month in safe_months:
        return emergency
    return principal + (1 - min(day.soil_water / FIELD_CAPACITY_MM, 1)) / 2 * (emergency - principal)


@pytest.mark.parametrize(
    ("changes", "outflow"),
    [
        # 2 m3/s is 172,800 m3 a day, and 1.5 of it is stored: 1 hm3 takes 7.7 days. On day 7 the reservoir
        # holds 1,950,400 m3 before its release, and on day 8 it holds 2,080,000, of which 80,000 spill.
        ({}, [0.5] * 7 + [0.5 + 80000 / 86400, 2, 2]),
        ({"v__RES_VOL.res": 70, "v__RES_RR.res": 9}, [0, 45600 / 86400, 2]),
        ({"v__IRESCO.res": 2, "v__STARG().res": 100, "v__NDTARGR.res": 4}, [0.5, 0.875, 1.15625]),
        ({"v__OFLOWMX().res": 0.2}, [0.2] * 10),
        ({"v__OFLOWMN().res": 8}, [8, 654400 / 86400, 2, 2]),
        ({"v__WURESN().res": 8.64, "v__WURTNF.res": 0.25, "v__RES_RR.res": 9}, [1.25, 1.25]),
        # 1 mm/h through 50 ha is 12,000 m3 a day.
        ({"v__RES_K.res": 1, "v__RES_RR.res": 9}, [160800 / 86400] * 2),
        ({"v__IYRES.res": 2001, "v__MORES.res": 2}, [2] * 31 + [0.5] * 7),
    ],
)
def test_a_reservoirs_first_days_are_those_computed_by_hand(build, changes, outflow):
    flows = simulate_swat(build(["1.728E+05 0.0"]), DRY | changes)
    np.testing.assert_allclose(flows["reservoir_1"].iloc[: len(outflow)], outflow, atol=2e-4)


@pytest.mark.parametrize(("months", "safe"), [((4, 9), range(5, 9)), ((10, 3), [11, 12, 1, 2])])
def test_target_release_follows_the_documented_water_balance_through_four_years(build, months, safe):
    folder = build(res={13: 0.05, 14: 2, 25: months[0], 26: months[1], 27: 6})
    days, volume, expected = run(folder, PLAIN), 1e6, []
    for day in days.itertuples():
        hectares = 70 * (volume / 2e6) ** (np.log(70 / 50) / np.log(2))
        volume += 86400 * day.discharge + 10 * hectares * (day.pr - 0.6 * day.pet - 24 * 0.05)
        expected.append(max(volume - flood_target(day, 1e6, 2e6, safe), 0) / 6)
        volume -= expected[-1]
    np.testing.assert_allclose(86400 * days["reservoir_outflow"], expected, rtol=1e-4, atol=2)
    np.testing.assert_allclose(days["runoff"] * 20 / 86.4, days["reservoir_outflow"], rtol=1e-5)


def test_measured_outflow_is_released_while_there_is_water_and_a_full_reservoir_spills(build):
    daily = ["Invented", *["    0.00"] * 6, "    3.25", *["   30.00"] * 1423]
    folder = build(["172800"], res={3: 2, 4: 2001, 14: 3, 32: "out.day"}, **{"out.day": daily})
    expected = [0] * 5 + [36800 / 86400, 3.25, (2e6 + 2 * 172800) / 86400 - 3.25, 2]
    np.testing.assert_allclose(simulate_swat(folder, DRY)["reservoir_1"]["2001-02":][:9], expected, atol=2e-4)

    m3s = 2 + 0.01 * np.sin(np.arange(48)).round(2)
    monthly = ["Invented", *(" ".join(map(str, year)) for year in m3s.reshape(4, 12))]
    folder = build(["172800"], res={14: 1, 24: "out.mon   | RESMONO"}, **{"out.mon": monthly})
    np.testing.assert_allclose(
        simulate_swat(folder, DRY)["reservoir_1"].resample("MS").mean(), m3s, rtol=1e-5
    )


POND = {"PND_FR": 0.4, "PND_PSA": 10, "PND_PVOL": 20, "PND_ESA": 14, "PND_EVOL": 40, "PND_VOL": 5}
POND |= {"IFLOD1": 5, "IFLOD2": 10, "NDTARG": 5}
WETLAND = {"WET_FR": 0.7, "WET_NSA": 30, "WET_NVOL": 15, "WET_MXSA": 42, "WET_MXVOL": 30}


def in_pnd(values):
    return {f"v__{name}.pnd": value for name, value in values.items()}


@pytest.mark.parametrize("kind", ["pond", "wetland"])
def test_ponds_and_wetlands_follow_the_documented_water_balance_through_four_years(build, kind):
    given, share, volume, top, top_ha = {
        "pond": (POND, 0.4, 5e4, 4e5, 14),
        "wetland": (WETLAND, 0.7, 15e4, 3e5, 42),
    }[kind]
    days, expected, spills = run(build(), PLAIN | in_pnd(given)), [], 0
    for day in days.itertuples():
        hectares = top_ha * (volume / top) ** (np.log(1.4) / np.log(2))
        mm = day.surface_runoff + day.lateral_flow + day.baseflow
        volume += 10 * share * mm * (2000 - hectares) + 10 * hectares * (day.pr - 0.6 * day.pet)
        target, lag = (flood_target(day, 2e5, top, range(6, 10)), 5) if kind == "pond" else (15e4, 10)
        outflow, spills = (
            volume - top if volume > top else max(volume - target, 0) / lag,
            spills + (volume > top),
        )
        volume -= outflow
        expected.append(outflow + 10 * (1 - share) * mm * 2000)
    assert 100 < spills < len(days) - 100
    np.testing.assert_allclose(86400 * days["discharge"], expected, rtol=1e-3, atol=12)


def test_a_ponds_seepage_reaches_the_aquifer_and_no_more_than_it_holds(build):
    leaky = in_pnd(POND | {"PND_K": 5, "PNDEVCOEFF": 1e-9})
    days = run(build(), DRY | leaky | {"v__GW_DELAY.gw": 0.01, "v__GWQMN.gw": 5000, "v__RCHRG_DP.gw": 0})
    # The pond starts with 50,000 m3, which cover 5.10 ha and are 2.5 mm on the land. It loses 120 mm a day.
    assert days["recharge"].iloc[:2].tolist() == pytest.approx([0, 120 * 5.10 / 2000], abs=5e-4)
    assert days["recharge"].sum() == pytest.approx(2.5, rel=1e-4)


def test_ponds_in_one_subbasin_lose_no_water_and_leave_the_other_alone(txtinout):
    # So small an area catches no rain.
    tight = in_pnd(POND | WETLAND | dict.fromkeys(["PND_PSA", "PND_ESA", "WET_NSA", "WET_MXSA"], 1e-6))
    ponded = simulate_swat(txtinout, PLAIN | {f"{name}________2": value for name, value in tight.items()})
    plain = simulate_swat(txtinout, PLAIN)
    np.testing.assert_array_equal(ponded["reach_1"], plain["reach_1"])
    stored = 86400 * (plain - ponded)["reach_2"].astype(float).cumsum()
    assert stored.min() > -1e3
    assert 3e5 < stored.max() < (40 - 5 + 30 - 15) * 1e4 + 1e3


@pytest.mark.parametrize(
    ("source", "lines", "m3s"),
    [
        (
            "recyear",
            [f"{year} {8640 * (year - 2000)} 0.0" for year in range(1999, 2006)],
            (DAYS.year - 2000) / 10,
        ),
        (
            "recmon",
            [f"{day.month}, {day.year}, {8640 * day.month}" for day in DAYS[DAYS.day == 1]],
            DAYS.month / 10,
        ),
        ("recday", [f"{day:%j %Y} {8640 * (day.day - 3)}" for day in DAYS], np.maximum(DAYS.day - 3, 0) / 10),
    ],
)
def test_point_sources_flow_on_their_dates_and_withdraw_no_more_than_there_is(build, source, lines, m3s):
    np.testing.assert_allclose(simulate_swat(build(lines, source), DRY)["reach_1"], m3s, atol=2e-4)


def test_on_other_weather_a_point_source_takes_its_monthly_means_and_measured_outflow_is_refused(
    build, txtinout
):
    lines = [f"{day.month} {day.year} {864 * day.month * (day.year - 2000)}" for day in DAYS[DAYS.day == 1]]
    folder, weather = build(lines, "recmon", {14: 3, 32: "absent.day"}), read_project(txtinout).weather
    weather = Weather(weather.time, {n: x[1:] for n, x in weather.series.items()}, np.ones(1), np.ones(1))
    project = records.loads(records.dumps(read_project(folder, weather=False)), Project)
    with pytest.raises(InputError, match=r"v__IRESCO\.res"):
        SWAT(project, {}, weather=weather)
    flows = SWAT(project, {}, weather=weather, fixed=DRY | {"v__IRESCO.res": 2}, spin_up_years=2).discharge()
    np.testing.assert_allclose(flows["reach_1"]["2003-03":], 0.025 * DAYS[DAYS >= "2003-03"].month, atol=1e-3)


def test_a_gauge_lies_below_the_last_reservoir_unless_a_reach_is_named(build):
    project = read_project(build())
    assert [project.name(project.outlet(reach)[0]) for reach in (None, "reservoir_1", 1, "1")] == [
        *["reservoir_1"] * 2,
        *["reach_1"] * 2,
    ]
    with pytest.raises(InputError, match="no reach 2; its reaches are 1 to 1, reservoir_1"):
        project.outlet(2)


def test_any_batch_gives_a_set_the_same_finite_flow_below_an_upper_reservoir(build, edited, txtinout):
    folder = build(res={14: 2})
    edited("000020000.sub", 53, 2)
    edited("000020001.hru", 2, 0.4)
    dam = "routres        3     6     1     3\n          000010000.res\nadd            5     4     2     6"
    fig = (txtinout / "fig.fig").read_text("latin-1").replace("add            5     4     2     3", dam)
    (folder / "fig.fig").write_text(fig, "latin-1")
    project = read_project(folder)
    keys = [
        key
        for key in project.values
        if key.endswith((".res", ".pnd")) and key[:6] not in ("RES_SU", "IRESCO")
    ]
    ranges = {f"v__{key}": (-1, 2 if key.endswith("FR.pnd") else 30) for key in keys}
    simulator = SWAT(project, ranges | {"r__SOL_AWC().sol": (-0.5, 0.5)})
    sets = simulator.space.from_unit(np.random.default_rng(0).random((37, len(simulator.space))))
    together = simulator(sets)
    assert np.isfinite(together).all()
    assert together.min() >= 0
    for size in (1, 9):
        np.testing.assert_allclose(simulator(sets[:size]), together[:size], rtol=1e-3, atol=1e-3)
    assert simulate_swat(project, {"v__IYRES.res": 2050})["reach_2"].equals(
        simulate_swat(txtinout)["reach_2"]
    )


def test_a_copy_holds_the_changed_reservoir_with_whole_numbers_where_swat_needs_them(build, tmp_path):
    changes = {"v__NDTARGR.res________1": 7.6, "v__STARG(2,9).res": 1234567.8, "v__PNDEVCOEFF.pnd": 0.7}
    copy = copy_swat(folder := build(), tmp_path / "copy", changes)
    assert (copy / "000010000.res").read_text("ascii").splitlines()[26].split() == ["8"]
    written = read_project(copy).values
    for key, values in changed(read_project(folder), changes).values.items():
        np.testing.assert_allclose(written[key], values, rtol=1e-6)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"res": {14: 5}}, r"outflow rule other than 0 to 3 \(IRESCO 5 in 000010000.res"),
        ({"res": {2: 2}}, "RES_SUB must be a subbasin that drains into"),
        ({"res": {8: "1,200.0"}}, "line 8: RES_PVOL is '1,200.0'"),
        ({"res": {20: "1 2 3"}}, "line 20: OFLOWMN is missing"),
        ({"res": {14: 3}}, "RESDAYO must name its file"),
        ({"res": {14: 3, 32: "q"}, "q": ["", 1.0]}, "has 1 lines of outflow for 1461 days"),
        ({"res": {14: 3, 32: "q"}, "q": [12] * 1462}, "line 2: .* with a point"),
        ({"res": {14: 3, 32: "q"}, "q": [-99.0] * 1462}, "2001-01-01 is below 0"),
        ({"source": "recyear", "lines": ["2001 5", "2002 5"]}, "no flow for 2003-01-01"),
        ({"source": "recyear", "lines": ["2001 5", "2001 6"]}, "line 8: an earlier line"),
        ({"source": "rechour"}, "hourly point sources"),
    ],
)
def test_faulty_records_and_other_options_are_refused_with_their_place(build, given, message):
    with pytest.raises(InputError, match=message):
        read_project(build(**given))


def test_an_empty_point_source_is_not_taken_for_one_without_flow(build):
    folder = build(source="recmon")
    (folder / "1p.dat").write_bytes(b"")
    with pytest.raises(InputError, match=r"1p\.dat is empty"):
        read_project(folder)
