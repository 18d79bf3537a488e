"""From station ids to an archive, by the three commands, against the local services."""

import intake
import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from reconstruct import init, load_recipe, open_study, run
from reconstruct.cli import app
from reconstruct.core.errors import InputError
from tests.downloads.coast import AREA_KM2, GAUGES, flow, hour

QUICK = {"model": {"kind": "hbv", "runs": 64, "folds": 2}}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def daily(folder, name="rivers"):
    return intake.open_catalog(str(folder / "catalogs" / f"{name}.yaml"))["daily"].read()


@pytest.mark.slow
def test_three_commands_make_an_archive_and_two_bring_it_up_to_date(server, tmp_path):
    pytest.importorskip("omfiles")

    def command(*words):
        result = CliRunner().invoke(
            app, list(map(str, words)), env=server.environment, catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.output

    folder, recipe = tmp_path / "rivers", tmp_path / "rivers" / "reconstruct.yaml"
    server.flow = flow("2014-01-01", "2021-12-31")
    command("init", folder, "--gauges", ",".join(GAUGES), "--since", 2014)
    recipe.write_text(recipe.read_text() + yaml.safe_dump(QUICK))
    before = contents(folder)
    assert "MB to download" in command("fetch", recipe, "--dry-run") and contents(folder) == before
    command("fetch", recipe)
    command("run", recipe, "--workers", 1)

    archive, observed = daily(folder), list(server.flow.values())
    assert archive.basin.to_numpy().tolist() == ["01000500", "05AA001", "A000000101", "SX00F001"]
    assert archive.indexes["time"].equals(pd.date_range("2014-01-01", "2022-03-08"))
    np.testing.assert_allclose(archive.discharge_filled[:, : len(observed)], [observed] * 4, rtol=1e-3)
    basins = pd.read_csv(folder / "outputs/rivers/1.0.0/basins.csv")
    assert basins["area_km2"].tolist() == pytest.approx([AREA_KM2] * 4, rel=0.02)
    assert (
        basins["name"][1] == "RIVIÈRE INVENTÉE" and basins["name"][3] == "River Invented at Invented Bridge"
    )
    readme = (folder / "outputs/rivers/1.0.0/README.md").read_text("utf-8")
    credits = ("USGS", "Survey of Canada", "Eaufrance", "Environment Agency", "ERA5", "GLO-90", "Randolph")
    assert [credit for credit in credits if credit not in readme] == [] and "stations.csv" not in readme

    server.era5_end, server.revised["01000500"]["2022-01-05"] = hour("2022-06-01"), (2.5, "approved")
    command("fetch", recipe)
    command("run", recipe, "--workers", 1)
    filled = daily(folder).discharge_filled.sel(basin="01000500").to_series()
    assert filled.index[-1] == pd.Timestamp("2022-05-30") and filled["2022-01-05"] == pytest.approx(2.5, 1e-3)


@pytest.mark.slow
def test_a_period_before_1940_brings_isimip3a_for_those_years_and_the_overlap(server, fetched, tmp_path):
    pytest.importorskip("omfiles")
    server.flow = flow("1941-01-01", "1950-12-31")
    server.years = [f"{year}_{year + 9}" for year in range(1901, 2011, 10)]
    counts = fetched(fetch={"gauges": GAUGES[0]}, period=[1935, 1950], **QUICK)
    assert (counts["ERA5"], counts["20crv3-era5"]) == (4, 4 * 7)
    assert {path[-12:-3] for order in server.orders for path in order["paths"]} == set(server.years[3:7])
    run(tmp_path, workers=1)
    archive = daily(tmp_path, "invented")
    assert archive.indexes["time"][0] == pd.Timestamp("1935-01-01") and archive.discharge.notnull().all()


def test_a_dry_run_counts_what_comes_and_a_second_fetch_changes_nothing(server, fetched, tmp_path):
    pytest.importorskip("omfiles")
    keys = {"fetch": {"gauges": GAUGES[:2]}, "period": [2020, 2020]}
    planned = fetched(dry_run=True, **keys)
    assert [path.name for path in tmp_path.iterdir()] == ["reconstruct.yaml"]
    expected = {"USGS": 1, "Water Survey of Canada": 1, "Agency or DEM": 2, "RGI 6.0": 1, "ERA5": 2}
    assert fetched(**keys) == planned == expected | {"Copernicus DEM GLO-90": 3}
    before, server.requests = contents(tmp_path / "inputs"), []
    assert set(fetched(**keys).values()) == {0}
    assert {path.parent.name for path in before if path.read_bytes() != before[path]} == {".fetch"}
    assert [path.split("/")[1] for path, *_ in server.requests] == ["usgs", "eccc", "eccc", "era5"]
    assert "CC-BY-4.0" in (tmp_path / "inputs/era5/CITATION-AND-TERMS.txt").read_text("utf-8")


def test_a_run_waits_for_a_whole_fetch_of_the_basins_that_its_recipe_lists(server, fetched, tmp_path):
    (table := tmp_path / "outlets.csv").write_text("id,area_km2\n01000500,88\n")
    recipe, forcing = tmp_path / "reconstruct.yaml", {"pr": "a.nc", "tas": "a.nc"}
    keys = {"fetch": {"gauges": GAUGES[0], "outlets": "outlets.csv"}, "forcing": forcing}
    server.faults = {"11_rgi60": [404]}
    with pytest.raises(InputError, match=r"RGI: .* answers 404"):
        fetched(**keys)
    with pytest.raises(InputError, match="no fetch of this recipe has finished; run `reconstruct fetch`"):
        run(recipe)
    fetched(**keys)
    with open_study(recipe, workers=1) as study:
        assert list(study.basins) == ["01000500"]
    table.write_text("id,area_km2\n01000500,89\n")
    recipe.write_text(recipe.read_text().replace(GAUGES[0], GAUGES[1]))
    with pytest.raises(InputError, match=r"`fetch.gauges`.* `fetch.outlets` changed after the last whole"):
        run(recipe)


@pytest.mark.parametrize(
    ("gauges", "message"),
    [
        ("01022500", "names no agency"),
        ("usg:01022500", "did you mean 'usgs'"),
        ("usgs:1022500", "with their leading zeros"),
        ("hubeau:Y2510020", "its station's two"),
        ("ea:../up", "is no id"),
        ("usgs:1011000101,hubeau:1011000101", "would be one basin"),
        ("outlets.csv", "no file matches"),
        (",", "no gauge is named"),
    ],
)
def test_init_refuses_a_faulty_list_and_makes_nothing(tmp_path, gauges, message):
    with pytest.raises(InputError, match=message):
        init(tmp_path / "new", gauges=gauges)
    assert not (tmp_path / "new").exists()


def test_init_overwrites_nothing_and_what_a_recipe_gives_wins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe = init(tmp_path, gauges=["USGS:01022500, eccc:05bb001", "usgs:01022500"], since=1901)
    with pytest.raises(InputError, match="never overwritten"):
        init(tmp_path, gauges="usgs:01031500")
    recipe.write_text(recipe.read_text() + "basins: {glaciers: null, band_m: 200}\ngauges: mine.csv\n")
    loaded = load_recipe(recipe)
    assert loaded.fetch.gauges == ("usgs:01022500", "eccc:05BB001")
    assert (loaded.basins.glaciers, loaded.basins.band_m, len(loaded.forcing["pr"])) == (None, 200, 2)
    assert [source.reason_to_withhold("") is None for source in loaded.gauges] == [False, True, True]
    again = load_recipe(loaded.model_dump(mode="json", exclude={"model", "correction"}))
    assert again.model_dump() == loaded.model_dump()
