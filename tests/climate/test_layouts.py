"""The same two invented models, saved in the ways that users save them."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from benchmarks.climate_ensembles import place, read_models

BASIN = place("A", 46, 8)
MONTHS = pd.date_range("2005-01", "2030-12", freq="MS", name="time")
TAS = pd.DataFrame(
    np.random.default_rng(0).normal([5, 8], 3, (len(MONTHS), 2)).round(2),
    MONTHS,
    ["EC-Earth3", "EC-Earth3-Veg"],
)
RUNS = {"historical": TAS[:"2014"], "ssp585": TAS["2015":]}


def long_table(folder, **style):
    rows = (
        pd.concat(RUNS, names=["experiment"]).rename_axis(columns="model").stack().rename("tas").reset_index()
    )
    rows.to_csv(folder / "runs.csv", index=False, **style)
    return {"file": folder / "runs.csv", "where": {"model": "{model}", "experiment": "{scenario}"}}, {}


def long_table_from_a_german_spreadsheet(folder):
    return long_table(folder, sep=";", decimal=",", encoding="utf-8-sig", date_format="%d.%m.%Y")


def a_column_for_each_model(folder):
    for scenario, table in RUNS.items():
        table.to_csv(folder / f"{scenario}.csv")
    return {"file": folder / "{scenario}.csv", "variable": "{model}"}, {"models": list(TAS)}


def a_dimension_of_models(folder):
    xr.DataArray(TAS.rename_axis(columns="model"), name="tas").to_netcdf(folder / "all.nc")
    return {"file": folder / "all.nc", "select": {"model": "{model}"}}, {"models": list(TAS)}


def history_inside_the_scenarios_files(folder):
    for model, series in TAS.items():
        (folder / model).mkdir()
        series.rename("tas").to_csv(folder / model / "ssp585.csv")
    return {"file": folder / "{model}" / "{scenario}.csv"}, {}


def history_in_files_that_name_no_scenario(folder):
    for model, series in TAS.items():
        series[:"2014"].rename("tas").to_csv(folder / f"past_{model}.csv")
        series["2015":].rename("tas").to_csv(folder / f"future_{model}_ssp585.csv")
    return [{"file": folder / name} for name in ("past_{model}.csv", "future_{model}_{scenario}.csv")], {}


@pytest.mark.parametrize(
    "layout",
    [
        long_table,
        long_table_from_a_german_spreadsheet,
        a_column_for_each_model,
        a_dimension_of_models,
        history_inside_the_scenarios_files,
        history_in_files_that_name_no_scenario,
    ],
)
def test_every_layout_gives_the_same_runs(tmp_path, layout):
    source, settings = layout(tmp_path)
    observed = xr.DataArray(TAS.mean(axis=1))
    forcing = {
        "tas": observed.assign_attrs(units="degC"),
        "pr": (2 + observed / 20).assign_attrs(units="mm/day"),
    }
    sources = [entry | {"units": "degC"} for entry in (source if isinstance(source, list) else [source])]
    climate = {"scenarios": "ssp585", "forcing": {"tas": sources}, **settings}
    _, ensemble = read_models(BASIN, forcing, climate)
    assert not ensemble.left_out
    assert ensemble.baseline == (2005, 2014)
    for model, series in TAS.items():
        assert ensemble.modelled[model]["tas"].to_numpy() == pytest.approx(
            series[:"2014"].to_numpy(), abs=1e-5
        )
        assert list(map(str, ensemble.spans[model])) == ["2015-01-01", "2030-12-31"]
