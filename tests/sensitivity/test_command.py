import numpy as np
import pandas as pd
import pytest
import typer
import xarray as xr
import yaml
from typer.testing import CliRunner

from reconstruct.cli.sensitivity import command
from reconstruct.commands.sensitivity import sensitivity_analysis
from reconstruct.core.errors import InputError
from reconstruct.models.registry import model_from
from reconstruct.pipeline.fit.posterior import conceptual_part
from reconstruct.pipeline.simulate import simulate_study
from reconstruct.pipeline.study.study import open_study


@pytest.fixture
def write(made, tmp_path):
    def recipe(flow=made.observed.value, **changes):
        table = pd.DataFrame(made.weather | {"flow": flow}, made.hbv.time.rename("date"))
        table.to_csv(tmp_path / "records.csv")
        (tmp_path / "basins.csv").write_text("id,area_km2,lat,lon,elevation_m\n../A1,86.4,45,10,900\n")
        units = {"pr": "mm/day", "tas": "degC", "pet": "mm/day"}
        given = {
            "name": "invented",
            "basins": {"file": "basins.csv", "id": "id"},
            "forcing": {
                name: {"file": "records.csv", "variable": name, "units": units[name]} for name in units
            },
            "gauges": {"file": "records.csv", "variable": "flow", "units": "m3/s"},
            "split": {"train": [2001, 2003], "test": [2004, 2004]},
            "model": {
                "kind": "hbv",
                "free": ["FC", "K1"],
                "fixed": {"BETA": 3, "CFMAX": 4},
                "splits": [],
                "runs": 256,
            },
        }
        (tmp_path / "reconstruct.yaml").write_text(yaml.safe_dump(given | changes))
        return tmp_path / "reconstruct.yaml"

    return recipe


def test_an_unconverged_run_says_so_and_a_rerun_finishes_it(write, tmp_path):
    app = typer.Typer()
    app.command()(command)
    stopped = CliRunner().invoke(
        app,
        [
            str(write(sensitivity={"methods": ["dream"], "sampler": {"max_generations": 60}})),
            "--workers",
            "1",
        ],
    )
    (folder,) = (tmp_path / "private" / "invented" / "sensitivity").iterdir()
    assert stopped.exit_code == 1
    assert "has not converged" in stopped.output
    assert {path.name for path in folder.glob("*.nc")} == {"unconverged.nc", "unconverged_untransformed.nc"}

    result = sensitivity_analysis(write(sensitivity={"sobol_samples": 64}), workers=1)
    assert not result.problems
    assert {path.name for path in folder.glob("*.nc")} == {"posterior.nc", "posterior_untransformed.nc"}
    assert len(list(folder.glob("*.png"))) == 9
    scores = result.summary.set_index(["errors", "period"])
    assert scores.loc[("box-cox", "test"), "total_coverage"] == pytest.approx(0.9, abs=0.06)
    assert (
        scores.loc[("box-cox", "test"), "interval_score"]
        < scores.loc[("untransformed", "test"), "interval_score"]
    )
    shares = pd.read_csv(folder / "factorial.csv").groupby("response")["share"].sum()
    np.testing.assert_allclose(shares, np.ones(3), rtol=1e-4)
    with xr.open_datatree(folder / "posterior.nc") as tree:
        assert tree["posterior"]["FC"].mean() == pytest.approx(250, rel=0.1)


def test_sobol_runs_without_a_posterior_and_for_a_single_parameter(write):
    model = {"kind": "hbv", "free": ["K1"], "splits": []}
    settings = {"methods": ["sobol"], "sobol_samples": 64, "responses": {"peak": {"statistic": "maximum"}}}
    result = sensitivity_analysis(write(model=model, sensitivity=settings), workers=1)
    (folder,) = result.folders.values()
    assert not result.problems
    assert {path.stem for path in folder.iterdir()} == {"ranks", "sobol"}
    total = pd.read_csv(folder / "sobol.csv", index_col="response")["total"]
    assert total.to_dict() == pytest.approx({"RMSE": 1, "peak": 1}, abs=0.2)


def test_a_monthly_posterior_supplies_members_and_never_sees_the_test_years(write, made):
    members = []
    for flow in (
        made.observed.value,
        np.where(made.observed.years == 2004, made.observed.value[::-1], made.observed.value),
    ):
        with open_study(
            write(flow, members="posterior", sensitivity={"step": "monthly"}), workers=1
        ) as study:
            (fit,) = simulate_study(study).done.values()
            members.append(fit.series().daily["glue_members"])
    xr.testing.assert_identical(*members)
    assert len(np.unique(members[0].mean("time").dropna("member"))) == 10


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "lstm"}, "no simulator"),
        ({"sensitivity": {"basins": ["A1"]}}, "no basin 'A1'"),
        ({"sensitivity": {"sobol_samples": 1000}}, "such as 1024"),
    ],
)
def test_what_cannot_be_analysed_is_refused(write, changes, message):
    with pytest.raises(InputError, match=message):
        sensitivity_analysis(write(**changes), workers=1)


def test_a_coupled_model_is_analysed_through_its_simulator():
    assert conceptual_part(model_from({"kind": "hybrid", "base": {"free": ["FC"]}})).free == ("FC",)
