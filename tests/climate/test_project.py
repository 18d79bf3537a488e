import sys
from dataclasses import replace

import intake
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml

import reconstruct
from reconstruct.cli import main
from reconstruct.climate.response import warming_response
from reconstruct.commands.project.models import check_inputs, read_climate
from reconstruct.commands.project.stages import responding
from reconstruct.core.basin import Glacier
from reconstruct.core.errors import Findings
from reconstruct.core.flags import Flag
from reconstruct.models.contract import fitting_view
from reconstruct.pipeline.simulate import simulate_study

USABLE = ["Invented-A", "Invented-B", "Invented-C"]


def status_of(place, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["reconstruct", "project", str(place.recipe), "--workers", "1"])
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code


def test_the_release_has_every_scenario_and_usable_model_to_2100(projected):
    place, result = projected
    daily = intake.open_catalog(place.folder / "catalogs" / "small-projections.yaml")["daily"].read()
    flow = daily["discharge"].load()
    assert flow.dims == ("basin", "scenario", "climate_model", "time")
    assert flow["scenario"].values.tolist() == ["historical", "ssp245", "ssp585"]
    assert flow["climate_model"].values.tolist() == USABLE
    assert flow.indexes["time"].equals(pd.date_range("2005-01-01", "2100-12-31"))
    assert (flow.sel(scenario=["ssp245", "ssp585"]) >= 0).all()
    past = flow.sel(time=slice(None, "2014"))
    assert (past == past.sel(scenario="historical")).all()
    assert flow.sel(scenario="historical", time=slice("2015", None)).isnull().all()
    assert reconstruct.verify(result.release) == []


def test_csv_and_monthly_means_agree_with_the_daily_store(projected):
    release, run = projected[1].release, {"basin": "N3", "scenario": "ssp585", "climate_model": "Invented-B"}
    daily = release.store("daily")["discharge"].sel(run).to_series()
    rows = pd.read_csv(f"{release.url}/daily/N3.csv").query(
        "scenario == 'ssp585' and climate_model == 'Invented-B'"
    )
    assert np.array_equal(rows["discharge"].astype("f4"), daily)
    assert release.store("monthly")["discharge"].sel(run).to_numpy() == pytest.approx(
        daily.resample("MS").mean(), rel=1e-5
    )


def test_the_model_with_a_unit_error_is_named_and_ranked_last(projected):
    result = projected[1]
    assert list(result.left_out) == ["Invented-D"]
    assert "implausible" in result.left_out["Invented-D"]
    ranks = result.release.table("climate_model_ranks")
    assert ranks.groupby(["variable", "method"])["climate_model"].agg(set).eq({*USABLE, "Invented-D"}).all()
    assert (ranks.loc[ranks["climate_model"] == "Invented-D", "rank"] == 4).all()
    page = result.release.read("report.html").decode()
    shown = "Left out: Invented-D", "Taylor diagram", "Importance of", "Peak water", "Natural variability"
    assert all(text in page for text in shown)


def test_every_source_has_a_share_and_the_whole_range_holds_the_median(projected):
    release = projected[1].release
    shares = release.table("uncertainty_shares").groupby(["basin", "period", "statistic"])["share_percent"]
    assert (shares.count() == 4).all()
    assert shares.sum().to_numpy() == pytest.approx(100)
    mean = release.table("uncertainty_shares").query("basin == 'N3' and statistic == 'mean'")
    by_source = mean.pivot(index="period", columns="source", values="share_percent")
    assert by_source["natural_variability"].is_monotonic_decreasing
    assert (by_source["flow_model"] > 0).all()
    ranges = release.table("flow_change_spread").query("statistic in ('mean', 'flood_10', 'low_flow_10')")
    assert ((ranges["lower"] < ranges["median"]) & (ranges["median"] < ranges["upper"])).all()


def test_the_saved_figures_include_those_of_the_whole_ensemble(projected, tmp_path):
    paths = reconstruct.save_figures(projected[1].release, tmp_path, "svg", basins=["N3"])
    assert {"changes", "uncertainty", "taylor", "importance", "scenarios"} <= {path.stem for path in paths}


def test_changes_are_those_of_the_published_series(projected):
    release, run = projected[1].release, {"basin": "N3", "scenario": "ssp585", "climate_model": "Invented-C"}
    flow = release.store("daily")["discharge"].sel(run).to_series().loc["2071":]
    changes = release.table("flow_changes").set_index([*run, "period", "statistic"])["future"].sort_index()
    future = changes[(*run.values(), "2071-2100")]
    assert future["mean"] == pytest.approx(flow.mean(), rel=1e-3)
    assert future["annual_maximum"] == pytest.approx(flow.resample("YS").max().mean(), rel=1e-5)
    # Realisations have the errors that a best estimate lacks, so their floods are higher.
    assert 1 < future["flood_10"] / reconstruct.flood_frequency(flow, [10])["value"].item() < 2


def test_no_baseline_moves_peak_water_or_the_series(place, projected):
    before, after = projected[1].release, place.set(baseline=[2009, 2014]).project().release
    pd.testing.assert_frame_equal(after.table("peak_water"), before.table("peak_water"))
    flow = after.store("monthly")["discharge"]
    xr.testing.assert_equal(flow, before.store("monthly")["discharge"].sel(time=slice("2009", None)))
    assert not after.table("flow_changes").equals(before.table("flow_changes"))


def test_each_models_warming_reaches_the_basins_and_raises_flags(projected):
    release = projected[1].release
    changes = release.table("flow_changes").query("period == '2071-2100' and scenario == 'ssp585'")
    warming = changes.query("statistic == 'temperature'").groupby("climate_model")["change"].mean()
    for model in USABLE:
        past, future = (
            xr.load_dataset(next(projected[0].files.glob(f"tas_*{model}_{run}_*")), decode_times=False)["tas"]
            for run in ("historical", "ssp585")
        )
        modelled = future[-30 * len(future) // 86 :].mean(dtype=float) - past.mean(dtype=float)
        assert warming[model] == pytest.approx(float(modelled), abs=0.1)
    flagged = (release.store("daily")["flag"].sel(scenario="ssp585") & Flag.EXTRAPOLATED) > 0
    assert flagged.sel(time=slice("2005", "2014")).mean() < 0.05
    assert flagged.sel(time=slice("2081", None)).mean() > 0.9


def test_ice_is_anchored_to_its_inventory_then_peaks_and_declines(projected):
    release = projected[1].release
    area = release.store("yearly")["glacier_area_km2"].sel(basin="N1").load()
    known = release.table("basins").set_index("basin").loc["N1"]
    assert area.sel(year=2005).to_numpy() == pytest.approx(
        known["area_km2"] * known["glacier_fraction"], rel=0.05
    )
    assert (area.sel(year=2100, scenario="ssp585") < area.sel(year=2100, scenario="ssp245")).all()
    peaks = release.table("peak_water").query("series == 'discharge_ice' and scenario == 'ssp585'")
    assert set(peaks["basin"]) == {"N1"}
    assert peaks["year"].between(peaks["earliest"], peaks["latest"]).all()
    assert {"within"} <= set(peaks["timing"]) <= {"within", "passed"}
    assert (peaks["last_m3s"] < 0.9 * peaks["peak_m3s"]).all()


def test_the_projected_model_responds_sensibly_to_warming_that_it_never_saw(projected):
    release = projected[1].release
    response = release.table("warming_response").set_index("basin")
    assert release.manifest["run"]["model"] == "hybrid"
    assert response["sensible"].all()
    assert response.loc["N3", "flow_percent"] < -3
    assert response.loc["N1", "ice_loss_mm"] > 10
    assert response.loc["N3", "early_percent"] > response.loc["N3", "flow_percent"] + 3


@pytest.mark.parametrize(
    ("flow", "fault"),
    [
        (lambda tas: np.maximum(tas, 0) / 4, "rises with no more water"),
        (lambda tas: 20 * np.exp(-tas.mean() / 4) + 0 * tas, "more water than could evaporate"),
        (lambda tas: 2 + 0 * tas, "snow melts no sooner"),
    ],
)
def test_models_that_only_mimic_the_seasons_fail_the_warming_test(basin, weather, flow, fault):
    response = warming_response(
        basin, weather(2001, 2005), lambda one: xr.Dataset({"runoff": flow(one["tas"].mean("band"))})
    )
    assert not response.sensible
    assert fault in response.fault


@pytest.mark.parametrize(
    ("melted", "fault"),
    [(0.5, ""), (4, "it melts more ice than there is"), (None, "its glaciers never shrink")],
)
def test_warming_may_melt_only_the_ice_that_there_is(basin, weather, melted, fault):
    # A fifth of the basin is under 50 m of water, and the flow gains just what the ice loses.
    units = basin.bands.unit_fraction.copy()
    units[1, [0, 2], 2] = 0.2
    ice = Glacier(2005, np.array([2e3]), np.array([0.2]), np.array([1]), np.array([5e4]), body_area_km2=20.0)
    basin, usual = (
        replace(basin, bands=replace(basin.bands, unit_fraction=units), glacier=ice),
        weather(2001, 2005),
    )

    def simulate(forcing):
        loss_mm = np.full(5, (melted or 4) * 5e4 / 5 * float((forcing["tas"] - usual["tas"]).mean()) / 4)
        runoff = xr.Dataset({"runoff": 0 * forcing["tas"][:, 0] + 3 + 0.2 * loss_mm[0] / 365.25})
        account = {"mass_balance_mm": ("year", -loss_mm), "glacier_area_km2": ("year", np.full(5, 20.0))}
        return runoff.assign(account if melted else {})

    response = warming_response(basin, usual, simulate)
    assert (response.sensible, response.fault.split(",")[0]) == (not fault, fault)


def test_nothing_changed_writes_no_version_and_the_archives_catalog_lists_projections(
    place, monkeypatch, capsys
):
    assert status_of(place, monkeypatch) == 0
    said = capsys.readouterr()
    assert "Nothing changed" in said.out
    assert "Invented-D is left out" in said.err
    recipe = yaml.safe_load(place.recipe.read_text())
    place.recipe.write_text(
        yaml.safe_dump(recipe | {"model": {"kind": "hbv", "folds": 2, **recipe["model"]["base"]}})
    )
    reconstruct.run(place.recipe, workers=1)
    catalog = intake.open_catalog(place.folder / "catalogs" / "small.yaml")
    assert "scenario" in catalog["projections_monthly"].read().dims


def test_a_damaged_file_costs_one_run_and_the_exit_status(place, monkeypatch, capsys):
    place.set(models=["Invented-A", "Invented-C"])
    next(place.files.glob("tas_*-A_ssp245_*")).write_bytes(b"half a download")
    assert status_of(place, monkeypatch) == 1
    assert "Error: climate model Invented-A ssp245 is left out" in capsys.readouterr().err
    flow = xr.open_zarr(place.folder / "outputs/small-projections/1.1.0/monthly.zarr")["discharge"]
    assert flow.sel(time="2050-01-01", basin="N3").notnull().values.tolist() == [
        [False, False],
        [False, True],
        [True, True],
    ]


def test_selected_models_can_be_merged_into_one_series(place):
    release = place.set(select="compromise", keep=2, ensemble="tree", scenarios=["ssp585"]).project().release
    flow = release.store("daily")["discharge"].sel(scenario="ssp585")
    assert flow["climate_model"].values.tolist() == ["merged"]
    assert flow.notnull().all()
    assert "merged by tree" in release.read("report.html").decode()


def test_selection_keeps_the_best_ranked(place):
    release = place.set(select="taylor", keep=1).project().release
    best = release.table("climate_model_ranks").query(
        "variable == 'all' and method == 'taylor' and rank == 1"
    )
    assert release.store("monthly")["climate_model"].values.tolist() == best["climate_model"].tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scenarios": ["ssp245", "ssp370"]}, "no climate model can be used for ssp370"),
        ({"scenarios": ["historical"]}, "at least one scenario beside historical"),
        ({"models": ["Invented-D"]}, "Invented-D: historical: .*implausible"),
        ({"forcing": {"pr": "x.nc"}}, "give tas"),
        ({"forcing": {"tas": "nowhere/{model}_{scenario}.nc"}}, "no file matches"),
        ({"forcing": {"tas": "inputs/climate/tas_*_{model}_ssp245_*.nc"}}, "ssp585 would be the same"),
        ({"forcing": {"tas": "inputs/*/tas_*-A_{scenario}_*.nc"}, "models": USABLE}, "would all read"),
        ({"baseline": [1961, 1990]}, "choose years that both have"),
        ({"calibration": [1961, 1990]}, "climate.calibration is 1961-1990"),
        ({"adjustement": "linear_scaling"}, "did you mean 'adjustment'"),
    ],
)
def test_bad_settings_say_what_to_do(place, change, message):
    with pytest.raises(reconstruct.InputError, match=message):
        place.set(**change).project()


def test_the_projected_hbv_is_the_one_inside_the_hybrid(place):
    with reconstruct.open_study(place.recipe, workers=1) as study:
        hybrid, case = study.recipe.model, fitting_view(study.sites["N3"].case())
        inside = hybrid.prepare(case, 0).base.parameters
        climate = study.recipe.climate.model_copy(update={"response": "simulator"})
        alone = simulate_study(responding(study, climate, Findings())).done["N3"].load().fitted.parameters
    assert np.array_equal(inside, alone)


@pytest.mark.parametrize(
    ("file", "spoil"),
    [
        ("pr_*-C_historical_*", lambda values: values * 0.05),
        ("pr_*-C_ssp585_*", lambda values: values * 8),
        ("tas_*-C_ssp585_*", lambda values: values - 273.15),
        ("pr_*-C_ssp585_*", lambda values: values.where(values["time"] != values["time"][40], -1.0)),
    ],
)
def test_impossible_values_in_any_run_cost_that_model_and_not_the_command(place, file, spoil):
    path = next(place.files.glob(file))
    run = xr.load_dataset(path, decode_times=False)
    run.map(lambda values: spoil(values).assign_attrs(values.attrs)).to_netcdf(path)
    with reconstruct.open_study(place.recipe, workers=1) as study:
        ensemble = read_climate(study, study.sites, Findings())
    assert list(ensemble.runs) == USABLE[:2]
    assert "Invented-C" in ensemble.left_out
    assert not ensemble.faulty


def test_a_run_to_2300_is_cut_at_2100(place):
    run = xr.load_dataset(next(place.files.glob("tas_*-C_ssp585_*")), decode_times=False)
    for first in (2101, 2187):
        run["time"].attrs["units"] = f"days since {first}-01-01"
        run.to_netcdf(place.files / f"tas_Amon_Invented-C_ssp585_{first}.nc")
    place.set(forcing={"tas": "inputs/climate/tas_Amon_{model}_{scenario}_*.nc"})
    with reconstruct.open_study(place.recipe, workers=1) as study:
        ensemble = read_climate(study, study.sites, Findings())
    assert not ensemble.left_out
    assert str(ensemble.spans["Invented-C"][1]) == "2100-12-31"


def test_years_that_a_scenario_lacks_are_left_empty(place):
    for path in place.files.glob("*-A_ssp585_*"):
        xr.load_dataset(path, decode_times=False).isel(time=slice(12 * 365, -365)).to_netcdf(path)
    release = place.set(models=["Invented-A", "Invented-C"], scenarios="ssp585").project().release
    flow = release.store("daily")["discharge"].sel(basin="N1", scenario="ssp585", climate_model="Invented-A")
    assert set(flow["time"].dt.year[flow.isnull().to_numpy()].to_numpy()) == {*range(2015, 2027), 2100}
    counted = (
        release.table("flow_changes").query("climate_model == 'Invented-A'").groupby("period")["years"].max()
    )
    assert counted.tolist() == [24, 30, 29]


@pytest.mark.slow
def test_a_network_alone_is_projected_with_a_warning(place, monkeypatch, capsys):
    recipe = yaml.safe_load(place.set(models="Invented-C", scenarios="ssp585").recipe.read_text())
    model = {"kind": "ffann", "folds": 2, "network": {"epochs": 10}}
    place.recipe.write_text(yaml.safe_dump(recipe | {"model": model, "final_fit": True}))
    assert status_of(place, monkeypatch) == 0
    assert "basin N3: the model responds badly to warming" in capsys.readouterr().err


@pytest.mark.slow
def test_monthly_forcing_gives_monthly_projections(place):
    for path in (place.folder / "inputs" / "weather").glob("*_pr_*"):
        xr.load_dataset(path).resample(time="MS").mean(keep_attrs=True).to_netcdf(path)
    recipe = yaml.safe_load(place.set(scenarios="ssp585").recipe.read_text())
    recipe["model"]["network"] = {"epochs": 1, "min_steps": 20, "cells": 8}
    place.recipe.write_text(yaml.safe_dump(recipe))
    release = place.project().release
    assert release.steps == ["monthly"]
    assert release.store("monthly")["discharge"].sel(scenario="ssp585").notnull().all()


def test_a_damaged_release_is_followed_by_a_whole_one(place, caplog):
    chunk = "daily.zarr/discharge/0.1.0.0"
    (place.folder / "outputs/small-projections/1.0.0" / chunk).write_bytes(b"")
    result = place.project()
    assert (result.written, result.release.version, reconstruct.verify(result.release)) == (True, "1.0.1", [])
    assert caplog.text.count(f"is damaged (lost or cut: {chunk})") == 1


def test_an_unchanged_projection_reads_nothing_and_a_changed_file_is_seen(place, monkeypatch):
    place.set(models="Invented-C", scenarios="ssp585").project()
    with monkeypatch.context() as patch:
        patch.delattr("reconstruct.commands.project.project.read_climate")
        assert not place.project().written
    path = next(place.files.glob("tas_*-C_ssp585_*"))
    run = xr.load_dataset(path, decode_times=False)
    run["tas"] += 1
    run.to_netcdf(path)
    assert place.project().written


@pytest.mark.parametrize(
    ("change", "level", "said"),
    [
        ({}, "note", "Invented-D is left out"),
        ({"scenarios": ["ssp245", "ssp370"]}, "error", "no climate model can be used for ssp370"),
    ],
)
def test_check_reads_the_climate_models(place, change, level, said):
    with reconstruct.open_study(place.set(**change).recipe, workers=1) as study:
        check_inputs(study)
    assert any(finding.level == level and said in finding.message for finding in study.findings.items)
    assert bool(study.findings.errors) == (level == "error")


def test_an_ungauged_basin_is_projected_and_moves_no_gauged_one(place, projected):
    recipe = yaml.safe_load(place.set(models="Invented-C", scenarios="ssp585").recipe.read_text())
    recipe["basins"]["ungauged"] = ["N3"]
    place.recipe.write_text(yaml.safe_dump(recipe))
    result = place.project()
    run = {"scenario": "ssp585", "climate_model": "Invented-C"}
    flows, before = (release.store("monthly").sel(run) for release in (result.release, projected[1].release))
    ungauged = flows.sel(basin="N3", time=slice("2015", "2100"))
    assert (ungauged["flag"] & Flag.UNGAUGED).all()
    assert (ungauged["discharge"] > 0).all()
    assert result.skill.loc["N3", "grade"] == "ungauged"
    xr.testing.assert_equal(flows["discharge"].sel(basin="N1"), before["discharge"].sel(basin="N1"))
    assert (result.release.table("uncertainty_shares").query("source == 'flow_model'")["sd"] > 0).all()


def test_a_blend_of_products_is_projected_as_it_was_fitted(place):
    recipe = yaml.safe_load(place.set(models="Invented-C", scenarios="ssp585").recipe.read_text())
    recipe["basins"]["only"], recipe["model"] = ["N3"], {"kind": "hbv", "folds": 2, "runs": 64}
    other = {"pr": "inputs/climate/pr_day_Invented-A_historical_*.nc"}
    recipe["products"] = {"use": "all", "candidates": {"own": None, "other": other}}
    place.recipe.write_text(yaml.safe_dump(recipe))
    result, archive = place.project(), reconstruct.run(place.recipe, workers=1)
    assert result.skill.loc["N3", "nse"] == archive.skill.loc["N3", "nse"]
    past, usual = (
        release.store("monthly")["discharge"].sel(time=slice("2005", "2014")).to_numpy().mean()
        for release in (result.release, archive.release)
    )
    assert past == pytest.approx(usual, rel=0.08)
