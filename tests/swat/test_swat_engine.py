import re
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from reconstruct.cli.swat import app
from reconstruct.commands.swat import calibrate_swat
from reconstruct.core.errors import InputError
from reconstruct.evaluation.metrics import nse, pbias
from reconstruct.io.swat.changes import changed, read_changes, read_ranges
from reconstruct.io.swat.reader import read_project
from reconstruct.models.swat.constants import _damping
from reconstruct.models.swat.simulator import SWAT, simulate_swat
from reconstruct.notebook import summaries

AS_IT_IS = np.empty((1, 0))


@pytest.fixture(scope="module")
def project(txtinout):
    return read_project(txtinout)


def details(project, changes=None, **options):
    return SWAT(project, {}, fixed=changes, **options).details(AS_IT_IS).isel(set=0)


@pytest.mark.parametrize("variant", ["lr_shipped", "lr_p2", "lr_snow", "lr_snow_p1", "hu_shipped", "hu_snow"])
def test_flow_agrees_with_swat_itself(real_data, unpacked, variant):
    first = "2003" if variant.startswith("lr") else "2011"
    ours = simulate_swat(unpacked(variant))["reach_3"][first:].to_numpy()
    theirs = pd.read_csv(real_data / "swat" / variant / "reach_daily.csv.xz")["flow_out_3"].to_numpy()[
        -len(ours) :
    ]
    assert nse(ours, theirs) > 0.995
    assert abs(pbias(ours, theirs)) < 1.5


def test_changes_give_the_values_that_swat_was_run_with(real_data, unpacked):
    changes = read_changes(real_data / "swat" / "lr_p2" / "parameters.txt")
    ours, theirs = changed(read_project(unpacked("lr_shipped")), changes), read_project(unpacked("lr_p2"))
    for key, values in theirs.values.items():
        np.testing.assert_allclose(ours.values[key], values, atol=0.006, err_msg=key)


@pytest.mark.parametrize("method", [1, 2])
def test_the_land_conserves_water(project, method):
    # Stores that no output shows are made to empty every day.
    prompt = {"v__SURLAG.hru": 1e4, "v__LAT_TTIME.hru": 1e-3, "v__CANMX.hru": 0, "v__IPET.bsn": method}
    run = details(project, prompt).astype(float)
    gained = run.pr - run.et - run.surface_runoff - run.lateral_flow - run.percolation - run.overflow
    assert run.snowmelt.sum() > 300
    np.testing.assert_allclose((run.soil_water + run.swe).diff("time"), gained[1:], atol=2e-3)


@pytest.mark.parametrize("muskingum", [0, 1])
def test_channels_lose_nothing_but_what_they_are_told_to(project, muskingum):
    tight = {"v__IRTE.bsn": muskingum, "v__EVRCH.bsn": 1e-9, "v__CH_K2.rte": 20, "v__GW_REVAP.gw": 0}
    run = details(project, tight | {"v__ALPHA_BNK.rte": 2})
    given = float((run.surface_runoff + run.lateral_flow + run.baseflow).sum())
    assert float(run.runoff.sum()) == pytest.approx(given, rel=2e-3)
    assert details(project, tight | {"v__TRNSRCH.bsn": 1}).runoff.sum() < 0.9 * given


def test_hargreaves_pet_is_that_of_the_equation(project):
    day = project.weather.days.get_loc("2002-07-01")
    high, low = (float(project.weather.series[name][0, day]) for name in ("tasmax", "tasmin"))
    declination, lat = np.arcsin(0.4 * np.sin(100 / 58.09)), np.radians(46)
    sunset = np.arccos(-np.tan(lat) * np.tan(declination))
    height = sunset * np.sin(declination) * np.sin(lat) + np.cos(declination) * np.cos(lat) * np.sin(sunset)
    top = 1.253 * 30 * (1 + 0.033 * np.cos(182 / 58.09)) * height
    tas = (high + low) / 2
    expected = 0.0023 * top / (2.501 - 0.002361 * tas) * (tas + 17.8) * np.sqrt(high - low)
    assert details(project, {"v__IPET.bsn": 2, "v__TLAPS.sub": 0}).pet[day] == pytest.approx(
        expected, rel=1e-5
    )


def test_paved_ground_sheds_the_runoff_of_curve_number_98(edited):
    edited("file.cio", 53, "urban.dat")
    edited("urban.dat", 1, "  3 ROAD  Invented paving   1.000   1.000\n  0.2 0.1 200 0.7 500 200 7 98.0")
    for name in ("000010001.mgt", "000010002.mgt", "000020001.mgt", "000020002.mgt"):
        edited(name, 16, 1)
        folder = edited(name, 17, 3)
    plain = {"v__SURLAG.hru": 1e4, "v__CANMX.hru": 0, "v__SFTMP.bsn": -99, "v__PLAPS.sub": 0}
    project = read_project(folder)
    rain, retention = project.weather.series["pr"], 25400 / 98 - 254
    expected = [0.6, 0.4] @ (np.maximum(rain - 0.2 * retention, 0) ** 2 / (rain + 0.8 * retention))
    np.testing.assert_allclose(details(project, plain).surface_runoff, expected, atol=1e-3)


def test_a_rotation_keeps_its_years_wherever_the_run_starts(edited):
    for name in ("000010001.mgt", "000020001.mgt"):
        folder = edited(name, 35, "                17\n                17")
    project, treeless = read_project(folder), {"v__BLAI{7}.plant.dat": 0, "v__ALAI_MIN{7}.plant.dat": 0}
    whole = details(project, treeless).lai.groupby("time.year").max()
    late = details(project, treeless, period=(date(2003, 1, 1), date(2004, 12, 31)), spin_up_years=1)
    assert (whole > 0).values.tolist() == [True, False, True, False]
    assert (late.lai.groupby("time.year").max() > 0).values.tolist() == [True, False]


def test_a_set_gives_the_same_flow_in_any_batch_and_as_a_changed_project(project):
    ranges = {"r__CN2.mgt": (-0.2, 0.2), "v__TLAPS.sub": (-8, -4), "r__BLAI{1}.plant.dat": (-0.5, 0.5)}
    ranges |= {"v__CH_N2.rte": (0.01, 0.7), "r__SOL_Z().sol": (-0.5, 1)}
    simulator = SWAT(project, ranges, fixed={"v__IRTE.bsn": 1})
    sets = simulator.space.from_unit(np.random.default_rng(0).random((37, len(ranges))))
    together = simulator(sets)
    for size in (1, 3, 9):
        np.testing.assert_allclose(simulator(sets[-size:]), together[-size:], rtol=1e-4, atol=1e-4)
    alone = details(project, {"v__IRTE.bsn": 1} | dict(zip(ranges, sets[5], strict=True)))
    np.testing.assert_allclose(alone.runoff, together[5], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("switch", [0, 1])
def test_flow_is_finite_for_any_value_of_any_parameter(project, switch):
    ranges = {}
    for key, values in project.values.items():
        typical = max(np.nanmax(abs(values)), 1)
        try:
            SWAT(project, {f"v__{key}": (0, 1)}, period=(date(2001, 1, 1), date(2001, 1, 1)))
        except InputError:
            continue
        ranges[f"v__{key}"] = (-0.5 * typical, 2 * typical)
    ranges["r__ELEVB_FR.sub"] = ranges.pop("v__ELEVB_FR.sub")
    simulator = SWAT(project, ranges, fixed={"v__IRTE.bsn": switch, "v__IPET.bsn": switch + 1})
    flow = simulator(simulator.space.from_unit(np.random.default_rng(0).random((128, len(ranges)))))
    assert len(ranges) > 70
    assert np.isfinite(flow).all()
    assert flow.min() >= 0


def test_a_gap_takes_the_monthly_mean(edited):
    run = details(read_project(edited("pcp1.pcp", 14, "2001010-99.0-99.0")), {"v__PLAPS.sub": 0})
    assert run.pr[9] == pytest.approx(95 / 31)


def test_the_commands_simulate_copy_and_calibrate(txtinout, tmp_path):
    def run(*words):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == 0, result.output

    run(
        "copy",
        txtinout,
        "--out",
        tmp_path / "true",
        "--change",
        "v__GW_DELAY.gw=3",
        "--change",
        "r__CN2.mgt=0.1",
    )
    run("simulate", tmp_path / "true", "--out", tmp_path / "flow.csv")
    flow = pd.read_csv(tmp_path / "flow.csv")
    assert list(flow) == ["date", "reach_1", "reach_2"]
    assert flow["date"].iloc[[0, -1]].tolist() == ["2001-01-01", "2004-12-31"]
    (tmp_path / "ranges.txt").write_text("v__GW_DELAY.gw 1 30\nr__CN2.mgt -0.2 0.2\n")
    gauge = (tmp_path / "flow.csv", "--variable", "reach_2", "--units", "m3/s", "--years", 2002, 2003)
    run(
        "calibrate",
        txtinout,
        *gauge,
        "--ranges",
        tmp_path / "ranges.txt",
        "--runs",
        64,
        "--out",
        tmp_path / "fit",
    )
    assert list(read_changes(tmp_path / "fit" / "changes.txt").values()) == pytest.approx([3, 0.1], rel=0.15)
    band = pd.read_csv(tmp_path / "fit" / "95ppu.csv", index_col="date")
    again = simulate_swat(tmp_path / "fit" / "TxtInOut")["reach_2"]["2002":]
    np.testing.assert_allclose(again, band["best"], rtol=1e-3, atol=1e-4)
    assert pd.read_csv(tmp_path / "fit" / "scores.csv", index_col="period").loc["validation", "nse"] > 0.99
    assert list(read_ranges(tmp_path / "fit" / "ranges.txt")) == ["v__GW_DELAY.gw", "r__CN2.mgt"]
    assert {path.name for path in (tmp_path / "fit").glob("*.png")} == {"95ppu.png", "dotty.png"}


def test_validation_years_are_scored_and_never_steer_the_fit(txtinout, caplog):
    flow = simulate_swat(txtinout, {"v__GW_DELAY.gw": 5, "v__ESCO.hru": 0.2})["reach_2"]
    wrong = flow.where(flow.index.year != 2003, flow.to_numpy()[::-1])
    options = {"ranges": {"v__GW_DELAY.gw": (1, 30)}, "runs": 16, "rounds": 2}
    fit, misled = (calibrate_swat(txtinout, q, validation=(2003, 2003), **options) for q in (flow, wrong))
    for table in ("parameters", "rounds", "band"):
        pd.testing.assert_frame_equal(getattr(fit, table), getattr(misled, table))
    assert fit.compared.loc["calibration"].index.year.unique().tolist() == [2002, 2004]
    assert fit.scores.loc["validation", "nse"] == pytest.approx(nse(fit.band["best"]["2003"], flow["2003"]))
    assert misled.scores.loc["validation", "nse"] < 0
    assert "no ranges bracket the observations" in caplog.text
    later = calibrate_swat(txtinout, flow, period=(2003, 2003), **options).compared.loc["validation"]
    assert later.index.year.unique().tolist() == [2004]
    with pytest.raises(InputError, match="2003-01-01 to 2003-12-31 is both fitted and validated"):
        calibrate_swat(txtinout, flow, period=(2002, 2003), validation=(2003, 2004), **options)


@pytest.mark.parametrize(("license", "drawn"), [(None, False), ("CC0-1.0", True)])
def test_a_notebook_draws_only_observations_that_may_be_published(txtinout, tmp_path, license, drawn):
    simulate_swat(txtinout)["reach_2"].rename("discharge").to_csv(file := tmp_path / "gauge.csv")
    gauge = {"file": str(file), "units": "m3/s", "license": license}
    fit = calibrate_swat(txtinout, gauge, ranges={"v__GW_DELAY.gw": (1, 30)}, runs=16, rounds=1)
    figure = list(summaries.sufi2(fit))[-1].image
    assert ("observed" in [line.get_label() for line in figure.axes[0].lines]) == drawn


def test_a_monthly_series_is_calibrated_as_monthly_means_in_the_years_asked_for(txtinout):
    flow = simulate_swat(txtinout, {"v__GW_DELAY.gw": 5})["reach_2"].resample("MS").mean()
    flow["2004"] *= 3
    fit = calibrate_swat(txtinout, flow, ranges={"v__GW_DELAY.gw": (1, 30)}, period=(2002, 2003), runs=32)
    assert fit.parameters["best"].item() == pytest.approx(5, rel=0.02)
    again = simulate_swat(txtinout, fit.parameters["best"])["reach_2"]["2002":]
    np.testing.assert_allclose(again, fit.band["best"], rtol=1e-3, atol=1e-4)


def test_an_upstream_gauge_gets_the_flow_that_its_reach_has_in_the_whole_project(project):
    upper = SWAT(project, {}, reach=1)
    np.testing.assert_allclose(upper(AS_IT_IS)[0] * 30 / 86.4, simulate_swat(project)["reach_1"], rtol=1e-5)


def test_soil_temperature_is_damped_with_depth_as_in_swats_equations():
    midpoint, density = np.meshgrid(np.geomspace(5, 5000, 30), np.linspace(0.1, 2, 10))
    deepest = 1000 + 2500 * density / (density + 686 * np.exp(-5.63 * density))
    quartic = np.array(list(_damping(midpoint, density).values()))
    for wetness in (0, 0.1, 0.3, 1, 5):
        dryness = ((1 - wetness) / (1 + wetness)) ** 2
        x = midpoint / (deepest * np.exp(np.log(500 / deepest) * dryness))
        expected = x / (x + np.exp(-0.8669 - 2.0775 * x))
        np.testing.assert_allclose(np.polynomial.polynomial.polyval(dryness, quartic), expected, atol=0.002)


def sources(run):
    return pd.DataFrame({source: run[f"runoff_{source}"].to_series() for source in ("rain", "snow", "ice")})


def test_flow_is_split_by_its_sources_which_sum_to_it(project):
    run = details(project)
    parts = sources(run)
    np.testing.assert_allclose(parts.sum(axis=1), run.runoff, rtol=1e-5, atol=1e-6)
    assert (parts >= 0).all(axis=None)
    assert not parts["ice"].any()
    by_month = parts.groupby(parts.index.month).sum()
    snow = by_month["snow"] / by_month.sum(axis=1)
    assert snow[3] > 0.5 > 0.1 > snow[9]
    assert not sources(details(project, {"v__SFTMP.bsn": -99}))["snow"].any()


def test_only_a_deep_starting_pack_gives_ice_melt_and_only_below_itself(project):
    dry = {"v__RFINC().sub": -100, "v__SHALLST.gw": 0, "v__FFCB.bsn": 0.01}
    for depth, source in {1e6: "ice", 900: "snow"}.items():
        total = sources(details(project, dry | {"v__SNO_SUB.sub________2": depth})).sum()
        assert total[source] == pytest.approx(total.sum(), rel=0.01)
        assert total[source] > 100
    assert not sources(details(project, {"v__SNO_SUB.sub________2": 1e6}, reach=1))["ice"].any()


@pytest.mark.slow
def test_the_manuals_examples_for_a_users_project_run_on_the_invented_one(txtinout, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(txtinout, "TxtInOut")
    simulate_swat(txtinout, {"r__CN2.mgt": 0.1})["reach_2"].rename("discharge").to_csv("gauge.csv")
    page = (Path(__file__).parents[2] / "docs" / "how-to" / "swat.md").read_text("utf-8")
    blocks, names = dict(re.findall(r"SWAT project -->\n```(\w+)\n(.*?)```", page, re.DOTALL)), {}
    for line in blocks["sh"].splitlines():
        assert CliRunner().invoke(app, line.split()[2:], catch_exceptions=False).exit_code == 0
    exec(blocks["python"], names)
    assert nse(names["flows"]["reach_2"]["2004":], names["gauge"]["2004":]) > 0.9
    np.testing.assert_allclose(simulate_swat("TxtInOut-best"), names["flows"], rtol=1e-3, atol=1e-4)
