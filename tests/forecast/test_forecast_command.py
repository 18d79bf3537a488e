"""``reconstruct forecast`` on invented tables, as a user would run it."""

import shutil
from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import typer
import xarray as xr
import yaml
from typer.testing import CliRunner

import reconstruct
from reconstruct.cli.forecast import command
from reconstruct.commands.forecast.inputs import check_inputs
from reconstruct.commands.forecast.weather import archived_weather, read_archive
from reconstruct.core import records
from reconstruct.report.figures import forecast

GAUGES = {"file": "{basin}.csv", "variable": "flow", "units": "m3/s"}


def weather_in(file):
    return {
        name: {"file": file, "variable": name, "units": u} for name, u in (("pr", "mm/day"), ("tas", "degC"))
    }


def place(folder):
    recipe = folder / "reconstruct.yaml"

    def change(section=None, **keys):
        given = yaml.safe_load(recipe.read_text())
        (given[section] if section else given).update(keys)
        recipe.write_text(yaml.safe_dump(given))

    def edit(file, how):
        table = pd.read_csv(folder / file, index_col=0, parse_dates=True, dtype=str)
        how(table.astype(float)).to_csv(folder / file)

    out = folder / "private" / "creek" / "forecast"
    return SimpleNamespace(
        folder=folder,
        out=out,
        model=out / "models" / "007.safetensors",
        change=change,
        edit=edit,
        issue=lambda **options: reconstruct.issue_forecast(recipe, workers=1, **options),
        hindcast=lambda **options: reconstruct.hindcast(recipe, workers=1, **options),
    )


@pytest.fixture(scope="module")
def first(river, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forecast")
    river.forcing.isel(band=0).to_dataframe().rename_axis("date").to_csv(folder / "weather.csv")
    river.discharge.rename("flow").rename_axis("date").to_csv(folder / "007.csv")
    (folder / "basins.csv").write_text("id,area_km2,lat,lon,elevation_m\n007,172.8,42,75,2000\n")
    recipe = {
        "name": "creek",
        "basins": {"file": "basins.csv", "id": "id"},
        "forcing": weather_in("weather.csv"),
        "covariates": {"lai": {"file": "weather.csv", "variable": "lai", "units": "1"}},
        "gauges": GAUGES,
        "split": {"test": [2000, 2003], "train": [2004, 2009]},
        "forecast": river.quick | {"model": "BS-ANN"},
    }
    (folder / "reconstruct.yaml").write_text(yaml.safe_dump(recipe))
    made = place(folder)
    made.result = made.hindcast()
    return made


@pytest.fixture
def work(first, tmp_path):
    return place(shutil.copytree(first.folder, tmp_path / "work"))


def test_the_hindcast_covers_the_test_period_in_the_agreed_layout(first):
    with xr.open_dataset(first.out / "hindcast.nc") as written:
        for name in ("discharge", "discharge_lower", "discharge_upper"):
            assert written[name].dims == ("basin", "issue_time", "lead")
            assert written[name].notnull().all()
        assert written["observations_license"].item() == "restricted"
        assert written.indexes["issue_time"].equals(pd.date_range("2000", "2003-12-31"))
        assert (written["basin"].item(), written["lead"].values.tolist()) == ("007", [1, 2, 3])
    np.testing.assert_allclose(pd.read_csv(first.out / "scores.csv")["nse"], first.result.scores["nse"], 1e-5)


def test_new_and_revised_recent_data_are_forecast_with_the_saved_model(work):
    saved, before = work.model.read_bytes(), work.issue().table
    work.edit("007.csv", lambda table: table.mul(np.where(table.index >= "2009-12", 3, 1), axis=0))
    after = work.issue().table
    assert work.model.read_bytes() == saved
    assert after["discharge"][0] > 2 * before["discharge"][0]
    assert pd.read_csv(work.out / "forecast.csv")["date"].tolist() == [
        "2010-01-01",
        "2010-01-02",
        "2010-01-03",
    ]
    assert (work.out / "plots" / "007.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("change", ["discharge", "settings", "another version", "test years"])
def test_a_model_that_no_longer_fits_the_recipe_is_trained_again(work, change, caplog, monkeypatch):
    if change == "discharge":
        work.edit("007.csv", lambda table: table / 2)
    elif change == "settings":
        work.change("forecast", model="ann")
    elif change == "another version":
        monkeypatch.setattr("reconstruct.commands.forecast.models.FORECAST_REVISION", 99)
    else:
        work.change(split={"test": [2008, 2009], "train": [2000, 2007]})
    with caplog.at_level("INFO", "reconstruct"):
        assert not work.hindcast().problems
    assert change in next(line for line in caplog.messages if "trained again" in line)


def test_other_code_of_the_same_revision_trains_nothing_and_opens_no_device(work, monkeypatch):
    monkeypatch.setattr("reconstruct.execution.stages.package_digest", lambda: "an upgrade")
    monkeypatch.delattr("reconstruct.pipeline.study.study.Study.choose_device")
    assert not work.issue().problems


def test_the_networks_train_on_the_device_of_their_task(work, monkeypatch):
    monkeypatch.setattr("reconstruct.commands.forecast.models.training_device", lambda: "elsewhere")
    work.change(seed=1)
    assert "no device 'elsewhere'" in work.issue().problems["007"]


def test_given_models_are_not_scored_on_their_training_years(first, work):
    work.change(split={"test": [2008, 2009], "train": [2000, 2007]})
    assert "trained on 2004-01-01 to 2009-12-31" in work.hindcast(models=first.model.parent).problems["007"]


def test_given_models_need_only_recent_data(first, work):
    whole = work.issue().table
    work.edit("weather.csv", lambda table: table["2008":])
    work.edit("007.csv", lambda table: table["2009-10":])
    recent = work.issue(models=first.model.parent).table
    np.testing.assert_allclose(recent["discharge"], whole["discharge"], rtol=0.05)


def test_test_observations_do_not_shape_the_model(first, work):
    work.edit("007.csv", lambda table: table.mul(np.where(table.index < "2004", 0.5, 1), axis=0))
    work.hindcast(refit=True)
    assert work.model.read_bytes() == first.model.read_bytes()


def test_restricted_observations_are_in_no_file_and_no_plot(river, work, monkeypatch):
    drawn, draw = [], forecast.forecast_figure
    monkeypatch.setattr(forecast, "forecast_figure", lambda *given: drawn.append(draw(*given)) or drawn[-1])
    table = work.issue().table
    work.change(gauges=GAUGES | {"license": "CC0-1.0"})
    assert not list(work.folder.glob("outputs/**/*.*"))
    assert work.issue().folder == work.folder / "outputs" / "creek" / "forecast"
    assert [fig.axes[0].get_legend_handles_labels()[1].count("Observed") for fig in drawn] == [0, 1]

    def arrays(node):
        if isinstance(node, dict | list):
            return [x for child in (node.values() if isinstance(node, dict) else node) for x in arrays(child)]
        return [np.ravel(node)] if isinstance(node, np.ndarray | float) else []

    saved, flow = records.plain(work.model.read_bytes()), river.discharge.to_numpy()
    with xr.open_dataset(work.out / "hindcast.nc") as past:
        written = [*arrays(saved), table["discharge"], *(np.ravel(child) for child in past.values())]
    for scale in (1, 2, 2 * saved["forecaster"]["unit"]):
        secret = (flow / scale).astype(np.float32)
        # Single float32 values do meet by chance, but no stretch of the record and no extreme may.
        assert max(np.isin(np.asarray(child, np.float32), secret).sum() for child in written) < 5
        assert not np.isin([secret.min(), secret.max()], np.concatenate(written).astype(np.float32)).any()
    assert str(work.folder.parent.parent).encode() not in work.model.read_bytes()


@pytest.mark.parametrize("suffix", ["csv", "nc"])
def test_an_archive_of_weather_forecasts_is_read_by_issue_time_and_lead(river, first, work, suffix):
    pr = river.forcing["pr"].isel(band=0)
    leads = pd.Index([1.0, 2.0, 3.0], name="lead")
    archive = xr.concat([pr.shift(time=-int(lead), fill_value=1) / 1000 for lead in leads], leads)
    archive = archive.rename(time="issue_time").assign_attrs(units="m").to_dataset(name="tp")
    file = work.folder / f"archive.{suffix}"
    archive.to_dataframe().to_csv(file) if suffix == "csv" else archive.to_netcdf(file)
    work.change("forecast", weather_archive={"pr": {"file": file.name, "variable": "tp", "units": "m"}})
    assert work.hindcast().scores["nse"][2] > first.result.scores["nse"][2] + 0.1
    assert work.issue().table["discharge"].notna().all()


def test_an_archive_that_would_be_dated_by_the_day_forecast_is_refused(work):
    (work.folder / "archive.csv").write_text("issue_time,lead,date,pr\n2009-12-31,1,2010-01-01,3.5\n")
    work.change("forecast", weather_archive={"pr": "archive.csv"})
    with pytest.raises(reconstruct.InputError, match="remove the column 'date'"):
        work.issue()


def test_a_dated_weather_forecast_moves_the_flow(work):
    work.change("forecast", weather=weather_in("coming.csv"))
    flows = []
    for rain in (0, 40):
        days = pd.date_range("2010-01-01", periods=3, name="date")
        pd.DataFrame({"pr": [rain, 1, 0], "tas": [4, 5, 6]}, days).to_csv(work.folder / "coming.csv")
        flows.append(work.issue().table["discharge"].iloc[-1])
    assert flows[1] > 1.5 * flows[0]
    assert "must cover 2009-12-31 to" in work.issue(day=date(2009, 12, 30)).problems["007"]
    assert "upper bound" in work.hindcast().forecasts.attrs["title"]


def test_a_given_model_that_reads_no_weather_forecast_says_so(first, work, caplog):
    work.change("forecast", weather=weather_in("weather.csv"))
    with caplog.at_level("INFO"):
        assert not work.issue(models=first.model.parent).problems
    assert "trained without a weather forecast" in caplog.text
    assert "trained on recorded weather" not in caplog.text


def test_the_state_of_the_recipes_simulator_is_saved_with_the_model(work):
    work.change("forecast", state=True)
    work.change(model={"kind": "hybrid", "folds": 2, "base": {"runs": 64, "folds": 2}})
    assert work.issue().table["discharge"].notna().all()
    assert reconstruct.load_forecaster(work.model).drivers.simulator.model["kind"] == "hbv"
    work.change(model="lstm")
    with pytest.raises(reconstruct.InputError, match="model lstm has none"):
        work.issue()


def test_a_damaged_or_later_model_is_explained_and_kept(work):
    saved = records.plain(work.model.read_bytes())
    for data, said in ((records.dumps(saved | {"format": 99}), "later version"), (b"half a file", "damaged")):
        work.model.write_bytes(data)
        assert said in work.issue().problems["007"]
        assert work.model.read_bytes() == data
    assert not work.issue(refit=True).problems


def test_a_basin_that_cannot_be_forecast_stops_no_other_and_sets_the_status(river, work):
    with (work.folder / "basins.csv").open("a") as basins:
        basins.write("monthly,172.8,42,75,2000\n")
    river.discharge.resample("MS").mean().rename("flow").rename_axis("date").to_csv(
        work.folder / "monthly.csv"
    )
    app = typer.Typer()
    app.command()(command)
    ran = CliRunner().invoke(app, [str(work.folder), "--workers", "1", "--issue-time", "2009-07-01"])
    assert ran.exit_code == 1
    assert "basin monthly" in ran.stderr
    assert "0 daily observations" in ran.stderr
    assert "2009-07-04" in ran.stdout
    work.change("forecast", basins=["007"])
    assert not work.issue().problems


def test_a_release_beside_the_forecasts_has_forward_baseflow_and_its_index(work):
    work.change(model={"kind": "hbv", "runs": 64, "folds": 2})
    reconstruct.run(work.folder, workers=1)
    release = reconstruct.Published(work.folder / "outputs" / "creek" / "1.0.0")
    daily = release.store("daily").isel(basin=0).load()
    flow, base = daily["discharge"].to_numpy(), daily["baseflow"].to_numpy()
    np.testing.assert_allclose(base[:1000], reconstruct.baseflow(flow[:1000]), rtol=1e-5)
    assert release.table("basins")["baseflow_index"].item() == pytest.approx(base.sum() / flow.sum(), 1e-4)
    assert not any("forecast" in file for file in release.manifest["files"])


def test_the_plot_of_a_basin_that_is_no_longer_forecast_goes(work):
    with (work.folder / "basins.csv").open("a") as basins:
        basins.write("008,172.8,42,75,2000\n")
    shutil.copy(work.folder / "007.csv", work.folder / "008.csv")
    work.issue()
    assert sorted(plot.stem for plot in (work.out / "plots").iterdir()) == ["007", "008"]
    work.change("forecast", basins=["007"])
    work.issue()
    assert [plot.stem for plot in (work.out / "plots").iterdir()] == ["007"]


def test_a_forecast_of_training_days_or_one_held_back_by_the_period_says_so(first, work, caplog):
    with caplog.at_level("INFO", "reconstruct"):
        work.issue(day="2002-05-01")
        assert "flatters" not in caplog.text
        work.issue(day="2006-05-01")
        assert "trained on the days that it forecasts" in caplog.text
        work.change(period=[2000, 2008])
        work.issue(models=first.model.parent)
    assert "issued from 2008-12-31, where `period` ends" in caplog.text


@pytest.mark.parametrize(
    ("keys", "level", "said"),
    [
        ({"basins": ["07"]}, "error", "did you mean '007'"),
        ({"model": "pretrained", "thresholds": {"alert": {"07": 5}}}, "error", "did you mean '007'"),
        ({"delay_days": {"lia": 8}}, "error", "did you mean 'lai'"),
        ({"weather": weather_in("coming.csv")}, "error", "no file matches"),
        ({"weather": weather_in("weather.csv")}, "note", "days to forecast, 2010-01-01 to 2010-01-03"),
    ],
)
def test_check_finds_the_faults_of_the_forecasts_own_inputs(work, keys, level, said):
    work.change("forecast", **keys)
    with reconstruct.open_study(work.folder, workers=1) as study:
        check_inputs(study)
    assert any(finding.level == level and said in finding.message for finding in study.findings.items)


@pytest.fixture(scope="module")
def default(river, first, tmp_path_factory):
    """The default model, below a restricted gauge and a licensed one, with an ensemble of two members."""
    made = place(shutil.copytree(first.folder, tmp_path_factory.mktemp("default") / "work"))
    rows = [f"{name},172.8,42,75,2000,{below}" for name, below in [("007", ""), ("A", "007"), ("B", "007")]]
    (made.folder / "basins.csv").write_text("\n".join(["id,area_km2,lat,lon,elevation_m,downstream", *rows]))
    (made.folder / "secret").mkdir()
    for name, folder in ("A", made.folder), ("B", made.folder / "secret"):
        (river.discharge / 3).rename("flow").rename_axis("date").to_csv(folder / f"{name}.csv")
    days = [f"2010-01-0{day},{member},{rain},8" for day in (1, 2) for member, rain in [(0, 0), (1, 60)]]
    (made.folder / "coming.csv").write_text("\n".join(["date,Member,pr,tas", *days]))
    asked = {
        "thresholds": {"alert": {"007": 8}},
        "quantiles": [0.1, 0.9],
        "weather": weather_in("coming.csv"),
    }
    gauges = [GAUGES | {"license": "CC0-1.0"}, GAUGES | {"file": "secret/{basin}.csv"}]
    made.change(gauges=gauges, split={"test": [2002, 2003], "train": [2004, 2009]})
    made.change(forecast={"basins": ["007"], "folds": 2, "leads": 3} | asked)
    made.issued = made.issue()
    made.model = made.issued.folder / "models" / "007.safetensors"
    return made


def test_the_default_gives_quantiles_and_chances_from_an_ensemble(default):
    table = pd.read_csv(default.issued.folder / "forecast.csv")
    assert table["weather_members"].tolist() == [2, 2, 0]
    assert list(table.filter(regex="^q|^chance")) == ["q10", "q90", "chance_2y", "chance_5y", "chance_alert"]
    assert table["q90"][1] > 3 * table["q10"][1]
    assert pd.read_csv(default.issued.folder / "thresholds.csv").iloc[-1].tolist() == [7, "alert", 8]


def test_a_public_forecast_reads_no_restricted_gauge_up_the_river(default):
    assert default.issued.folder.is_relative_to(default.folder / "outputs")
    assert reconstruct.load_forecaster(default.model).upstream == ["A"]


def test_an_ensemble_in_netcdf_gives_the_same_and_says_what_was_lacking(default, tmp_path, caplog):
    work = place(shutil.copytree(default.folder, tmp_path / "work"))
    table = pd.read_csv(work.folder / "coming.csv", parse_dates=["date"]).set_axis(
        ["time", "number", "pr", "tas"], axis=1
    )
    ensemble = table.set_index(["time", "number"]).astype(float).to_xarray()
    ensemble.assign(tas=ensemble["tas"].isel(number=0, drop=True)).to_netcdf(work.folder / "coming.nc")
    work.change("forecast", weather=weather_in("coming.nc"), thresholds={"other": 3})
    with caplog.at_level("INFO", "reconstruct"):
        assert work.issue().table["q90"].equals(default.issued.table["q90"])
        work.edit("A.csv", lambda flow: flow[:-2])
        work.issue()
    assert "trained again" not in caplog.text
    for said in ("weather forecast lacks 2010-01-03", "gauge A has no value", "flood of 20 years"):
        assert said in caplog.text


def test_the_default_hindcast_scores_its_distribution_and_is_drawn(default):
    past = default.hindcast()
    with xr.open_dataset(past.folder / "hindcast.nc") as stored:
        assert stored["quantiles"].dims == ("basin", "issue_time", "lead", "quantile")
        assert stored["quantile"].values.tolist() == [0.1, 0.9]
        assert stored["threshold_discharge"].sel(threshold="alert").item() == 8
    assert (past.scores[["crps_skill", "reliability", "brier_skill_alert"]] > 0.5).all(axis=None)
    assert len(pd.read_csv(past.folder / "reliability.csv")) == 3 * 23
    for kind in ("hydrographs", "lags"):
        assert (past.folder / kind / "007.png").read_bytes().startswith(b"\x89PNG")


def test_an_archive_of_ensembles_is_read_by_member(work):
    rows = [
        f"2009-12-{day},{lead},m{member},{day + lead + member / 10}"
        for day in (29, 30, 31)
        for lead in (1, 2, 3)
        for member in (1, 2)
    ]
    (work.folder / "archive.csv").write_text("\n".join(["issue_time,lead,member,pr", *rows]))
    work.change("forecast", weather_archive={"pr": weather_in("archive.csv")["pr"]})
    with reconstruct.open_study(work.folder, workers=1) as study:
        archive = archived_weather(read_archive(study, ["007"])["007"], ["pr"], 3)
    np.testing.assert_allclose(archive["pr"].sel(issue_time="2009-12-30", lead=3), [33.1, 33.2], rtol=1e-6)
