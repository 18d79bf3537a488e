import re
from functools import cache
from pathlib import Path

import pytest

import reconstruct
from benchmarks import tables
from benchmarks.__main__ import KNOWN
from reconstruct.cli import COMMANDS
from reconstruct.core.settings import Settings
from scripts import reference

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = sorted(DOCS.rglob("*.md"))
LINK = re.compile(r"\]\(([\w./-]*)(?:#([\w-]+))?\)")


@cache
def on_the_site(page):
    return reference.expanded(page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", on_the_site(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_in_the_repository_and_on_the_site():
    broken = set()
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES):
        for link, anchor in LINK.findall(page.read_text("utf-8") + on_the_site(page)):
            target = (page.parent / link).resolve() if link else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.add(f"{page.name} links to {link}#{anchor}")
    assert broken == set()


def test_the_home_page_and_the_menu_list_every_page():
    pages = {page.relative_to(DOCS).as_posix() for page in PAGES}
    assert set(re.findall(r"\S+\.md", (ROOT / "mkdocs.yml").read_text("utf-8"))) == pages
    assert pages - {link for link, _ in LINK.findall(on_the_site(DOCS / "index.md"))} == {"index.md"}


def test_the_pages_that_the_source_names_exist():
    sources = [path for end in ("py", "yaml") for path in (ROOT / "reconstruct").rglob(f"*.{end}")]
    named = {page for path in sources for page in re.findall(r"docs/[\w/-]+\.md", path.read_text("utf-8"))}
    assert [page for page in named if not (ROOT / page).exists()] == []


def test_every_recipe_key_has_a_description():
    assert [
        f"{settings.__name__}.{key}"
        for settings in reference.sections()
        for key in reference.keys_of(settings)
        if not reference.meanings(settings).get(key)
    ] == []


def test_a_key_takes_its_description_from_its_own_entry_or_a_parents():
    class Parent(Settings):
        """Summary.

        Attributes
        ----------
        first, second : int
            Two
            lines.
        bare

        Notes
        -----
        third
            This is no entry.
        """

    class Child(Parent):
        """Summary.

        Attributes
        ----------
        second
            Its own.
        """

    described = {key: text for key, text in reference.meanings(Child).items() if text and key != "revision"}
    assert described == {"first": "Two\nlines.", "second": "Its own."}


def test_the_reference_shows_keys_with_their_types_and_defaults_and_every_option_and_public_name():
    keys, commands, python = (
        on_the_site(DOCS / "reference" / f"{page}.md") for page in ("keys", "commands", "python")
    )
    assert "**`device`** · `auto` or `cpu` or `cuda` · default `auto`\n:   Where networks train." in keys
    assert "**`climates`** · list of number · default `[-2, 3]`" in keys
    assert "**`name`** · text · required" in keys
    assert [name for name in COMMANDS if f"### `reconstruct {name}`" not in commands] == []
    assert "`--refit`: Take nothing from earlier releases." in commands
    assert "&lt;name>-projections" in commands
    assert [name for name in reconstruct.__all__ if f".{name}\n" not in python] == []


def test_the_tables_of_keys_and_of_commands_are_complete():
    keys = next(DOCS.rglob("recipe.md")).read_text("utf-8")
    assert [key for key in reconstruct.Recipe.model_fields if f"`{key}`" not in keys] == []
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \|", on_the_site(DOCS / "reference" / "commands.md"), re.M)
    assert {name for name, _ in rows} == set(COMMANDS)
    functions = {name.strip("` ") for _, names in rows for name in names.split(",")}
    assert functions <= set(reconstruct.__all__)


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


def test_each_parameter_of_a_shared_entry_is_shown_with_its_own_type_and_default():
    griffe = pytest.importorskip("griffe", reason="it comes with the extra `docs`")
    extensions = griffe.load_extensions(str(ROOT / "scripts" / "signatures.py"))
    file = ROOT / "reconstruct" / "commands" / "check.py"
    module = griffe.visit(
        "check", file, file.read_text("utf-8"), extensions=extensions, docstring_parser="numpy"
    )
    entries = module["check"].docstring.parsed[1].value
    assert [(entry.name, str(entry.annotation), str(entry.default)) for entry in entries[::2]] == [
        ("recipe", "RecipeLike", "'reconstruct.yaml'"),
        ("workers", "int | None", "None"),
    ]
