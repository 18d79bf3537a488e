import re
from pathlib import Path

import pytest

import reconstruct
from reconstruct.cli import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = sorted((ROOT / "docs").glob("*.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in (ROOT / "README.md", *PAGES):
        for link in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in readme] == []


def test_every_key_and_command_is_in_the_manual_and_its_recipe_is_valid(tmp_path):
    keys, commands = ((ROOT / "docs" / page).read_text("utf-8") for page in ("recipe.md", "quickstart.md"))
    assert [key for key in reconstruct.Recipe.model_fields if f"`{key}`" not in keys] == []
    assert [name for name in COMMANDS if f"`{name}" not in commands] == []
    (tmp_path / "reconstruct.yaml").write_text(blocks("recipe.md", "yaml")[0])
    assert reconstruct.load_recipe(tmp_path).name == "upper-river"


@pytest.mark.slow
def test_the_quick_start_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert reconstruct.run(reconstruct.init(example=True)).skill["nse"].min() > 0.7
    names = {}
    for block in blocks("quickstart.md", "python"):
        exec(block, names)
    assert names["warmer"]["discharge"].notnull().all()
    assert not names["result"].written
