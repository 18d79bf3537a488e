"""Real climate models, read as they were published."""

import numpy as np
import pytest
import xarray as xr
import yaml

import reconstruct
from benchmarks import climate_adjustment, climate_ensembles
from benchmarks.climate_ensembles import place, read_models
from reconstruct.basins.load import load_basins
from reconstruct.basins.settings import BasinSettings
from reconstruct.climate.downscaling import scenario_forcing
from reconstruct.climate.screening import basin_means
from reconstruct.climate.selection import rank_models
from reconstruct.core.errors import Findings


def adjusted(basin, reference, ensemble, model):
    runs = {scenario: loaders[basin.id]() for scenario, loaders in ensemble.runs[model].items()}
    made = scenario_forcing(basin, reference, runs, ensemble.calibration)
    return runs, {scenario: basin_means(forcing, basin) for scenario, forcing in made}


@pytest.mark.parametrize("name", ["pr", "tas"])
def test_adjustment_matches_held_out_years_and_keeps_the_change(real_data, name):
    methods = {"ours": climate_adjustment.ours}
    held = climate_adjustment.held_out(real_data, name, methods)
    assert held["ours"].to_numpy() == pytest.approx(
        held["observed"], **({"rel": 0.02} if name == "pr" else {"abs": 0.5})
    )
    change = climate_adjustment.change_signal(real_data, name, methods)[0]
    assert change["ours"].to_numpy() == pytest.approx(change["model"], abs=1 if name == "pr" else 0.35)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pr", "tas"])
def test_adjustment_agrees_with_xsdba(real_data, name):
    pytest.importorskip("xsdba")
    obs, sim, future = climate_adjustment.load(real_data, name)
    ours, theirs = (
        adjust(obs, sim, [future])[0] for adjust in (climate_adjustment.ours, climate_adjustment.xsdbas)
    )
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.995


@pytest.mark.slow
def test_all_25_models_near_manaus_are_ranked_and_only_the_unit_error_is_left_out(real_data):
    _, ensemble = climate_ensembles.manaus(real_data, scenarios=["ssp245", "ssp585"])
    assert list(ensemble.left_out) == ["ciesm"]
    assert not ensemble.faulty
    ranks = rank_models(ensemble.observed, ensemble.modelled).table(ensemble.left_out)
    for _, rows in ranks.query("variable in ('pr', 'tas', 'all')").groupby(["variable", "method"]):
        assert sorted(rows["rank"]) == list(range(1, 26))


def test_a_long_table_gives_each_model_its_own_rows_and_variables(real_data):
    models = ["ciesm", "fgoals_g3", "taiesm1", "canesm5"]
    _, ensemble = climate_ensembles.manaus(real_data, scenarios=["ssp585"], models=models)
    assert list(ensemble.left_out) == ["ciesm"]
    assert ensemble.baseline == (1985, 2014)
    assert [model for model, table in ensemble.modelled.items() if "tasmin" not in table] == ["taiesm1"]


def test_okavango_loads_and_its_missing_years_are_bridged(real_data):
    files = f"{real_data}/cmip6_okavango/CMIP6_{{model}}_day_{{scenario}}_r1i1p1f1_%s_gn_*.nc"
    basin, sources = place("okavango", -15, 19), {name: files % name for name in ("pr", "tas")}
    # No observed weather comes with it, so the model's own history stands in.
    historical = {name: file.format(model="*", scenario="historical") for name, file in sources.items()}
    reference, ensemble = read_models(
        basin, historical, {"scenarios": ["ssp245", "ssp585"], "forcing": sources}
    )
    assert list(ensemble.runs) == ["MPI-ESM1-2-HR"]
    runs, weather = adjusted(basin, reference, ensemble, "MPI-ESM1-2-HR")
    assert np.isfinite(weather["ssp585"].loc["1985":"2099"]).all(axis=None)
    for scenario, table in weather.items():
        raw = basin_means(runs[scenario], basin).loc["2070":].mean()
        assert table.loc["2070":].mean().to_numpy() == pytest.approx(raw, rel=0.01)


def test_piave_loads_with_two_patterns_of_names_and_a_model_that_lacks_a_scenario(real_data):
    folder = real_data / "piave_era5_cmip6"
    dem = folder / "dem_1min.tif"
    [basin] = load_basins(
        BasinSettings(file=str(next(folder.glob("subcatch_*"))), id="value", dem=str(dem)), Findings()
    )
    era5 = {"file": folder / "era5_daily.nc", "stamp": "end"}
    patterns = "{scenario}_stats_time_{model}.nc", "stats_time-{model}_{scenario}.nc"
    described = {
        "pr": {"variable": "precip", "units": "mm/month"},
        "tas": {"variable": "temp", "units": "degC"},
    }
    reference, ensemble = read_models(
        basin,
        {"pr": era5 | {"variable": "precip"}, "tas": era5 | described["tas"]},
        {
            "scenarios": ["ssp245", "ssp585"],
            "forcing": {
                name: [{"file": f"{folder}/cmip6/{pattern}", **keys} for pattern in patterns]
                for name, keys in described.items()
            },
        },
        dem=dem,
    )
    assert {model: len(runs) for model, runs in ensemble.runs.items()} == {
        "CSIRO-ARCCSS_ACCESS-CM2": 2,
        "INM_INM-CM5-0": 3,
        "NOAA-GFDL_GFDL-ESM4": 3,
    }
    runs, weather = adjusted(basin, reference, ensemble, "INM_INM-CM5-0")
    days, baseline = weather["ssp585"]["tas"], slice(*map(str, ensemble.baseline))
    raw = (
        runs["ssp585"]["tas"].sel(time=slice("2068", None)).mean()
        - runs["historical"]["tas"].sel(time=baseline).mean()
    )
    assert len(days.loc["2100"]) == 365
    assert days.loc["2068":].mean() - days.loc[baseline].mean() == pytest.approx(float(raw), abs=0.2)


@pytest.mark.slow
def test_kyzylsuu_runs_to_2100_on_temperature_alone(real_data, tmp_path):
    from benchmarks.warming import kyzylsuu_to_2100

    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(kyzylsuu_to_2100()))
    release = reconstruct.project(tmp_path / "recipe.yaml", workers=1).release
    flow: xr.DataArray = release.store("daily")["discharge"].sel(scenario="ssp245")
    assert flow.notnull().all()
    assert str(flow.indexes["time"][-1].date()) == "2100-12-30"
    change = (
        release.table("flow_change_spread").query("period == '2071-2100'").set_index("statistic")["median"]
    )
    assert abs(change["precipitation"]) < 1
    assert change["mam"] > 0 > change["jja"]
    assert release.table("peak_water").set_index("series").loc["discharge_ice", "timing"] != "not reached"


@pytest.mark.slow
def test_the_rhone_melts_only_its_ice(real_data, tmp_path, caplog):
    from benchmarks.warming import rhone_to_2100

    recipe = rhone_to_2100() | {"model": {"kind": "hbv", "runs": 640, "folds": 2}, "final_fit": False}
    with caplog.at_level("INFO", "reconstruct"):
        release = reconstruct.project(recipe, tmp_path, workers=1).release
    assert "grow only as their months do" in caplog.text
    response = release.table("warming_response").iloc[0]
    assert response["sensible"]
    assert 10 < response["flow_percent"] < 50
    # The survey of 2016 found 16.8 km2 of ice, which would be 34.4 m of water over the basin.
    ice = release.store("yearly").isel(basin=0).load()
    assert ice["glacier_area_km2"].sel(year=1985).max() < 1.3 * 16.8
    lost = -(ice["mass_balance_mm"] * ice["glacier_area_km2"]).sel(year=slice(2017, None)).sum("year")
    assert 25_000 < lost.max() / release.table("basins")["area_km2"].item() < 1.03 * 34_400
    assert 30 * response["ice_loss_mm"] < 34_400
    # The inventory is later than the historical runs, so each scenario's history differs a little.
    lines = reconstruct.basin_figure(release, "CH-0139", "scenarios").axes[0].lines
    starts = {line.get_label(): line.get_xdata()[np.isfinite(line.get_ydata())][0] for line in lines}
    assert starts == {"historical": 1985, "ssp245": 2014, "ssp585": 2014}
    assert (
        release.table("flow_change_spread")
        .query("statistic == 'mean' and period == '2071-2100'")["highest"]
        .max()
        < 0
    )
