import logging
import re
import shutil
import subprocess
import sys
from pathlib import Path

import fsspec
import pandas as pd
import pytest

import reconstruct
from reconstruct.cli import COMMANDS
from reconstruct.commands import main_tables
from reconstruct.commands.init import workspace_files

ROOT = Path(__file__).parents[2]


def test_help_loads_no_scientific_library():
    code = "import sys, reconstruct.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "pydantic", "rich", "yaml"} & set(loaded.split())


def test_every_command_module_is_registered_and_has_help(command):
    modules = {path.stem for path in (ROOT / "reconstruct" / "cli").glob("[a-z]*.py")}
    assert modules - {"options", "output"} == set(COMMANDS)
    assert all(command(name, "--help")[0] == 0 for name in COMMANDS)


def test_every_public_name_loads_and_is_documented():
    assert all(getattr(reconstruct, name).__doc__ for name in reconstruct.__all__)


def test_a_run_leaves_the_recipes_folder_alone_and_ends_with_skill_and_lines_that_work(
    fresh, command, tmp_path
):
    before = set(fresh.folder.rglob("*"))
    assert command("check", fresh.recipe, "--workers", 1)[0] == 0
    status, printed = command("run", fresh.recipe, "--workspace", tmp_path / "my work's", "--workers", 1)
    assert status == 0
    assert set(fresh.folder.rglob("*")) == before
    assert re.search(r"S1 +monthly +0\.\d{3}", printed)
    assert "Calibration: 3 done" in printed
    names = {}
    exec(re.search(r"import intake\n(.+\n){3}", printed)[0], names)
    assert names["flow"].discharge.shape == (3, 4749)
    released = (
        path.read_bytes() for path in (tmp_path / "my work's/outputs/small").rglob("*") if path.is_file()
    )
    assert not any(str(tmp_path).encode() in data for data in released)


def test_check_and_run_list_every_fault_without_a_traceback_and_lose_nothing(published, command):
    published.edit_gauge("N2", lambda flow: pd.concat([flow, flow.dropna()[:1] + 1]))
    published.recipe.write_text(published.recipe.read_text().replace("variable: tas", "variable: t2m"))
    for name in ("check", "run"):
        status, printed = command(name, published.recipe, "--workers", 1)
        errors = [line for line in printed.splitlines() if line.startswith("Error: ")]
        assert status == 1
        assert any("basin N2" in line and "N2.csv" in line and "2002-01-01" in line for line in errors)
        assert any("t2m" in line for line in errors)
    assert published.versions() == ["1.0.0"]


def test_what_many_basins_share_is_folded_but_other_faults_and_all_are_spelled_out(command, monkeypatch):
    names = [f"B{number}" for number in range(890)]
    rows = [("error", name, f"{name}.csv: {n} dates repeat") for n, name in enumerate(names)]
    rows += [("error", "B7", "its area is impossible"), ("error", None, "no file matches 'pr.nc'")]
    found = pd.DataFrame(rows, columns=["level", "basin", "message"])
    monkeypatch.setattr(reconstruct, "check", lambda *_, **__: found)
    status, printed = command("check")
    assert (status, len(printed.splitlines())) == (1, 14)
    for text in (
        "likewise in 880 more basins: B10, ",
        "B7: its area",
        "Error: no file",
        "892 faults to fix. --all",
    ):
        assert text in printed
    assert len(command("check", "--all")[1].splitlines()) == 893


def test_quiet_may_follow_the_command_and_prune_wants_a_workspace(published, command, tmp_path):
    printed = command("check", published.recipe)[1]
    assert (printed.count("Reading"), printed.count("basin N2: the gauge record lacks")) == (1, 1)
    assert "Reading" not in command("check", published.recipe, "-q")[1]
    status, printed = command("prune", tmp_path)
    assert (status, "no workspace" in printed) == (1, True)


def test_check_reads_the_inputs_of_projections_and_forecasts_in_the_same_pass(published):
    forcing = {name: f"none/{name}_{{model}}_{{scenario}}.nc" for name in ("pr", "tas")}
    published.set(climate={"scenarios": ["ssp245"], "forcing": forcing}, forecast={"basins": ["N22"]})
    errors = "\n".join(reconstruct.check(published.recipe).query("level == 'error'")["message"])
    assert re.search("^for `project`: .*none/pr_", errors)
    assert "for `forecast`: forecast.basins: there is no basin 'N22'" in errors


def test_a_dry_run_leaves_even_a_lost_catalog_lost_and_minds_a_version(published):
    shutil.rmtree(published.folder / "catalogs")
    assert published.plan(version="2")["work"].tolist() == ["publish 2"]
    assert not (published.folder / "catalogs").exists()
    with pytest.raises(reconstruct.InputError, match="never overwritten"):
        published.plan(version="1.0.0")


def test_check_reads_the_files_of_a_swat_model_too(published):
    published.set(model={"kind": "swat", "project": "TxtInOut"})
    found = reconstruct.check(published.recipe).query("level != 'note'")
    assert len(found) and found["message"].str.contains("TxtInOut").all()


def test_dry_run_diff_and_verify_tell_the_story_of_a_revised_record(published, command):
    assert command("run", published.recipe, "--dry-run") == (
        0,
        "Nothing changed: a run would write no new version.\n",
    )
    published.edit_gauge("S1", lambda flow: 1.1 * flow)
    assert "S1: fit, simulate (gauge changed)" in command("run", published.recipe, "--dry-run")[1]
    assert command("run", published.recipe)[0] == 0
    old, new = published.outputs / "1.0.0", published.outputs / "1.1.0"
    assert "Values changed in S1 (cause: gauge)" in command("diff", old, new)[1]
    assert command("verify", new)[0] == 0
    (new / "monthly" / "S1.csv").unlink()
    assert command("verify", new) == (
        1,
        f"monthly/S1.csv is missing\n{new} is damaged; restore it from a copy.\n",
    )


def test_outputs_may_be_a_url_and_the_next_run_builds_on_it(published):
    published.set(outputs="memory://archive")
    try:
        assert published.run().release.url.startswith("memory://")
        published.add_year("N3")
        assert published.run().release.version == "1.1.0"
        assert reconstruct.verify("memory://archive/small/1.1.0") == []
    finally:
        fsspec.filesystem("memory").rm("/archive", recursive=True)


def test_a_missing_recipe_or_an_unusable_workspace_is_explained(fresh, command, tmp_path):
    status, printed = command("run", tmp_path / "none.yaml")
    assert (status, "reconstruct init" in printed) == (1, True)
    status, printed = command("run", fresh.recipe, "--workspace", fresh.recipe)
    assert (status, "choose another folder" in printed) == (1, True)


def test_the_repository_root_is_the_workspace_that_init_makes():
    for name, text in workspace_files(example=True).items():
        assert (ROOT / name).read_text("utf-8") == text, name


def test_init_makes_a_valid_recipe_and_never_overwrites_one(tmp_path, command):
    assert command("init", tmp_path)[0] == 0
    printed = command("check", tmp_path)[1]
    for lacking in ("basins/basins.gpkg", "inputs/weather/tas_*.nc", "inputs/gauges/{basin}.csv"):
        assert f"no file matches {lacking!r}" in printed
    (tmp_path / "reconstruct.yaml").write_text("name: mine")
    for options in ([], ["--example"]):
        assert command("init", tmp_path, *options)[0] == 1
    assert (tmp_path / "reconstruct.yaml").read_text() == "name: mine"


def test_the_example_has_a_century_of_sound_inputs_with_ice_gaps_and_a_nested_ungauged_basin(tmp_path):
    recipe = reconstruct.init(tmp_path, example=True)
    assert reconstruct.init(tmp_path, example=True) == recipe
    with reconstruct.open_study(recipe, workers=1) as study:
        assert [str(day) for day in study.period] == ["1901-01-01", "2019-12-31"]
        assert sorted(site.observed.step for site in study.gauged.values()) == ["daily"] * 4 + ["monthly"]
        assert (study.sites["N4"].ungauged, study.basins["N4"].downstream) == (True, "N3")
        assert study.basins["N2"].bands.glacier_fraction.sum() > 0.1
        assert {note.basin for note in study.findings.notes if "gaps" in note.message} == set(study.gauged)


def test_init_does_not_take_a_second_gauge_for_its_folder(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    status, printed = command("init", "--gauges", "usgs:01022500,", "eccc:05BB001")
    assert (status, "without spaces" in printed, list(tmp_path.iterdir())) == (1, True, [])


def test_the_private_page_lies_in_the_private_folder_and_is_no_recipe(published, command):
    page = reconstruct.private_report(published.recipe)
    assert page == published.folder / "private/small/report/1.0.0/report.html"
    status, printed = command("report", page)
    assert (status, "open in a browser" in printed) == (2, True)


def test_a_run_says_why_good_scores_are_only_fair(published, command, monkeypatch):
    scores = {"nse": 0.9, "s_test": [True, True, None], "climatology_skill": [0.7, 0.0, None]}
    skill = pd.DataFrame(scores | {"grade": ["fair", "fair", "ungauged"]}, ["capped", "seasonal", "hidden"])
    monkeypatch.setattr(main_tables, "skill", lambda release: main_tables.Table("Skill", skill))
    printed = command("run", published.recipe, "--version", "2.0.0", "--workers", 1)[1]
    assert "for poor annual runoff or a break: capped.\n" in printed


def test_a_warning_is_labelled_and_outlives_quiet(command, monkeypatch):
    def prune(*_):
        logging.getLogger("reconstruct").info("Progress.")
        logging.getLogger("reconstruct").warning("Take care.")
        return 0, 0

    monkeypatch.setattr(reconstruct, "prune", prune)
    assert command("prune", "-q")[1].splitlines()[1:] == ["Warning: Take care."]
