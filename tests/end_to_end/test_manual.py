import re
from pathlib import Path

import pytest

import reconstruct
from benchmarks import tables
from benchmarks.__main__ import KNOWN
from reconstruct.cli import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = sorted((ROOT / "docs").glob("*.md"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in (ROOT / "README.md", *PAGES):
        for link, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
            target = page.parent / link if link else page
            assert target.exists(), f"{page.name} links to {link}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {link}#{anchor}"
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES if f"(docs/{page.name})" not in readme] == []


def test_every_key_and_command_is_in_the_manual():
    keys, commands = ((ROOT / "docs" / page).read_text("utf-8") for page in ("recipe.md", "quickstart.md"))
    assert [key for key in reconstruct.Recipe.model_fields if f"`{key}`" not in keys] == []
    assert [name for name in COMMANDS if f"`{name}" not in commands] == []


def test_every_measured_table_has_one_place_and_a_benchmark_that_makes_it():
    marked = [found for page in PAGES for found in tables.MARKED.finditer(page.read_text("utf-8"))]
    labels = [found["label"] for found in marked]
    assert len(labels) == len(set(labels))
    assert {label.split("/")[0] for label in labels} == set(KNOWN)
    for name, key in (label.split("/") for label in labels):
        assert f'"{key}"' in (ROOT / "benchmarks" / f"{name}.py").read_text("utf-8"), (
            f"{name} yields no {key}"
        )
    assert [found["label"] for found in marked if found[0].count("\n") < 4] == []


def test_a_measured_table_replaces_its_own_and_nothing_else(tmp_path):
    before, after = "Method.\n\n", "\nText.\n\n<!-- benchmark: a/other -->\n| x |\n|---|\n| 1 |\n"
    (tmp_path / "page.md").write_text(before + "<!-- benchmark: a/one -->\n| old |\n|---|\n| 0 |\n" + after)
    tables.write("a/one", tables.markdown("a/one", [{"NSE": 0.5}, {"NSE": None, "Basins": 3}]), tmp_path)
    new = "<!-- benchmark: a/one -->\n| NSE | Basins |\n|---|---|\n| 0.500 |  |\n|  | 3 |\n"
    assert (tmp_path / "page.md").read_text() == before + new + after
    with pytest.raises(LookupError, match="a/missing"):
        tables.write("a/missing", new, tmp_path)


def test_the_modules_that_the_manual_names_exist():
    for page in PAGES:
        for path in re.findall(r"`(\w+/[\w/]*(?:\.py|/))`", page.read_text("utf-8")):
            if path.endswith(".py") or page.stem in ("papers", "architecture"):
                assert (ROOT / "reconstruct" / path).exists() or (ROOT / path).exists(), (
                    f"{page.name}: {path}"
                )
