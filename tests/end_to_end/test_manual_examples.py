"""Every example of the manual, run in the published example workspace.

A page's blocks run in order, in a copy of their own:

- ``python`` blocks share one namespace, and ``sh`` blocks go to bash.
- A ``yaml`` block that starts with ``# reconstruct.yaml`` replaces those keys of the example's recipe. One
  that starts with another file's name is saved as that file, and any other must be a valid part of a recipe.
- A block under a line ``<!-- not run: why -->`` is only parsed, and so is ``toml``.
- A ``text`` block is output.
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

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"(<!-- not run: .+ -->\n)?^```(\w+)\n((?s:.*?))^```", re.MULTILINE)
#: Pages whose examples fit, sample or project.
SLOW = {"compare", "forecast", "products", "projections", "sensitivity", "swat"}
PAGES = [
    pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * (page.stem in SLOW))
    for page in sorted(DOCS.glob("*.md"))
    if BLOCK.search(page.read_text("utf-8"))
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


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run_as_written(page, example, tmp_path, monkeypatch, command):
    monkeypatch.chdir(shutil.copytree(example, tmp_path / "workspace"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for excuse, language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "yaml":
            apply_yaml(text, run=not excuse)
        elif language == "python":
            code = compile(text, page.name, "exec")
            if not excuse:
                exec(code, names)
        elif language == "sh" and not excuse:
            if os.name == "nt":
                pytest.skip("the page has examples for bash")
            done = subprocess.run(["bash", "-ec", text], capture_output=True, text=True)
            assert done.returncode == 0, text + done.stdout + done.stderr
        elif language == "sh":
            for line in re.findall(r"^reconstruct (.*)", text.replace("\\\n", ""), re.MULTILINE):
                status, printed = command(*shlex.split(line, comments=True), "--help")
                assert status == 0, printed
        elif language == "toml":
            tomllib.loads(text)
        else:
            assert language == "text"
