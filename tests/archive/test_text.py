"""Users' text stays text in tables, and makes a valid citation file."""

import csv
import io
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import intake
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from reconstruct.archive import writer
from reconstruct.archive.citation import citation_file
from reconstruct.archive.diff import diff
from reconstruct.archive.manifest import Methods
from reconstruct.archive.metadata import Metadata
from reconstruct.core.csv_tables import csv_bytes, read_table

IDS = ["=1+1", "+1", "-1", "@A1", "\t=1", "a\\b", "a;=1", "007"]


def formulas(content, delimiter=","):
    rows = csv.reader(io.StringIO(content.decode(), newline=""), delimiter=delimiter)
    return [cell for row in rows for cell in row if cell.lstrip(" ").startswith(tuple("=+-@\t\r"))]


@given(st.lists(st.text("=+-@\t\r\n;,\"' \\a1é", min_size=1), min_size=1, max_size=4))
def test_any_text_is_no_formula_and_comes_back(names):
    table = pd.DataFrame({"basin": names, f"={names[0]}": -1.5})
    content = csv_bytes(table)
    assert set(formulas(content)) == {"-1.5"}
    assert not [cell for cell in formulas(content, ";") if cell.strip(" ")[0] in "=+-@"]
    assert read_table(content).to_dict("list") == table.to_dict("list")


def test_ids_are_exact_in_both_formats_through_one_catalog(tmp_path, record, release_in, monkeypatch):
    def records(seed):
        base = record("A1", seed=seed, daily=None)
        return [replace(base, basin=replace(base.basin, id=name, name=name, group=name)) for name in IDS]

    with monkeypatch.context() as patch:
        patch.setattr(writer, "FORMAT_VERSION", 1)
        patch.setattr(writer, "Manifest", partial(writer.Manifest, has_escapes=False))
        patch.setattr(writer, "csv_bytes", lambda table, **_: table.to_csv(index=False).encode())
        old = release_in(tmp_path / "made", records(0))
    new = release_in(tmp_path / "made", records(1))
    for path in Path(new.root).rglob("*.csv"):
        assert all(float(cell) <= 0 and cell != "-1" for cell in formulas(path.read_bytes())), path
    assert set(diff(old, new)["basin"]) == set(new.table("changes")["basin"]) == set(IDS)
    catalog = intake.open_catalog(
        str(shutil.copytree(tmp_path / "made", tmp_path / "moved") / "catalogs/demo.yaml")
    )
    for release in (old, new):
        chosen = catalog(version=release.version)
        assert chosen["basins"].read()["name"].tolist() == release.table("basins")["basin"].tolist() == IDS
        pd.testing.assert_frame_equal(chosen["skill"].read(), release.table("skill"))


def cited(**metadata):
    described = {"name": "demo", "version": "1.0.0", "created": "2020-01-01", "period": ["2000", "2001"]}
    manifest = SimpleNamespace(**described, basins={}, stores={}, metadata=Metadata(**metadata))
    return yaml.safe_load(citation_file(manifest, Methods("", [])))


@pytest.mark.parametrize(
    ("licence", "expected"),
    [
        ("CC BY 4.0", "CC-BY-4.0"),
        ("MIT OR CC0-1.0", ["MIT", "CC0-1.0"]),
        *((text, None) for text in ("A OR B", "MIT AND CC0-1.0", "DL-DE-BY-2.0", "LicenseRef-Ours")),
    ],
)
def test_only_what_the_citation_format_knows_is_its_licence(licence, expected):
    content = cited(license=licence)
    assert content.get("license") == expected
    assert (licence in content["abstract"]) == (expected is None)


def test_only_a_stated_person_is_split_and_nobody_is_listed_twice():
    ministry = "Ministry of Water, Energy and Mines"
    person = {"name": "Family, Given", "kind": "person", "affiliation": ministry}
    content = cited(authors=[ministry, person, ministry, {"name": "A group", "affiliation": "B"}], url="a.b")
    assert content["authors"] == [
        {"name": ministry},
        {"family-names": "Family", "given-names": "Given", "affiliation": ministry},
        {"name": "A group (B)"},
    ]
    assert "url" not in content
