"""Every example of the manual, run in the published example workspace.

A page's blocks run in order, in a copy of their own:

- ``python`` blocks share one namespace, and ``sh`` blocks go to bash.
- A ``yaml`` block that starts with ``# reconstruct.yaml`` replaces those keys of the example's recipe. One
  that starts with another file's name is saved as that file, and any other must be a valid part of a recipe.
- A block under a line ``<!-- not run: why -->`` is only parsed, and so is ``toml``.
- A ``text`` block is output.

The tutorial starts in an empty folder instead, and downloads from the tests' local servers.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

import reconstruct
from tests.downloads import coast
from tests.downloads.services import serving

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"(<!-- not run: .+ -->\n)?^```(\w+)\n((?s:.*?))^```", re.MULTILINE)
#: Pages whose examples fit, sample or project.
SLOW = {"compare", "forecast", "products", "projections", "sensitivity", "swat"}
PAGES = [
    pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * (page.stem in SLOW))
    for page in sorted(DOCS.rglob("*.md"))
    if BLOCK.search(page.read_text("utf-8")) and page.stem != "tutorial"
]


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    assert reconstruct.run(reconstruct.init(folder, example=True)).skill["nse"].min() > 0.7
    return folder


def apply_yaml(text, run):
    named = re.match(r"# (\S+\.yaml)\n", text)
    if named and named[1] != "reconstruct.yaml":
        Path(named[1]).write_text(text, "utf-8")
        return
    recipe = Path("reconstruct.yaml" if named and run else "part.yaml")
    keys = yaml.safe_load(Path("reconstruct.yaml").read_text("utf-8")) | yaml.safe_load(text)
    recipe.write_text(yaml.safe_dump(keys), "utf-8")
    reconstruct.load_recipe(recipe)


def run_blocks(markdown, monkeypatch, command):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for excuse, language, text in BLOCK.findall(markdown):
        if language == "yaml":
            apply_yaml(text, run=not excuse)
        elif language == "python":
            code = compile(text, "the manual", "exec")
            if not excuse:
                exec(code, names)
        elif language == "sh" and not excuse:
            if os.name == "nt":
                pytest.skip("the page has examples for bash")
            done = subprocess.run(["bash", "-ec", text], capture_output=True, text=True)
            assert done.returncode == 0, text + done.stdout + done.stderr
            if entered := re.search(r"^cd (\S+)\n\Z", text, re.MULTILINE):
                monkeypatch.chdir(entered[1])
        elif language == "sh":
            for line in re.findall(r"^reconstruct (.*)", text.replace("\\\n", ""), re.MULTILINE):
                status, printed = command(*shlex.split(line, comments=True), "--help")
                assert status == 0, printed
        elif language == "toml":
            tomllib.loads(text)
        else:
            assert language == "text"


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run_as_written(page, example, tmp_path, monkeypatch, command):
    monkeypatch.chdir(shutil.copytree(example, tmp_path / "workspace"))
    run_blocks(page.read_text("utf-8"), monkeypatch, command)


@pytest.mark.slow
def test_the_tutorial_leads_from_station_ids_to_a_deposit(tmp_path, monkeypatch, command):
    """The local servers have invented stations, and fewer years make it quicker."""
    pytest.importorskip("omfiles")
    tutorial = (DOCS / "tutorial.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    with serving() as server:
        server.flow = coast.flow("2012-01-01", "2021-12-31")
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        invented = tutorial.replace("01022500", "01000500").replace("05BB001", "05AA001 --since 2008")
        run_blocks(invented, monkeypatch, command)
    deposit = reconstruct.Published("rivers.zip")
    assert deposit.table("basins")["basin"].tolist() == ["01000500", "05AA001"]
    assert deposit.description.metadata.doi == "10.1234/example"
