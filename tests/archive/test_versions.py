import shutil
from dataclasses import replace
from pathlib import Path

import intake
import numpy as np
import pytest

from reconstruct.archive.change_list import summarise
from reconstruct.archive.diff import diff
from reconstruct.archive.manifest import Fingerprints, dump_manifest
from reconstruct.archive.metadata import Metadata
from reconstruct.archive.published import Published
from reconstruct.archive.record import BasinSummary
from reconstruct.archive.verify import verify
from reconstruct.core.errors import InputError, ReconstructError


def test_the_catalog_tells_1_10_from_1_1_and_refuses_an_absent_version(tmp_path, record, release_in):
    release_in(tmp_path, [record("A1")], version="1.1")
    release_in(tmp_path, [record("A1", seed=1), record("camels_01022500")], version="1.10")
    release_in(tmp_path, [record("A1", seed=2)], version="1.9")
    catalog = intake.open_catalog(str(tmp_path / "catalogs/demo.yaml"))
    assert catalog.metadata["versions"] == ["1.1", "1.9", "1.10"]
    assert catalog["daily"].read()["basin"].to_numpy().tolist() == ["A1", "camels_01022500"]
    for version, seed in (("1.1", 0), ("1.10", 1), ("1.9", 2)):
        expected = record("A1", seed=seed).daily["discharge"]
        np.testing.assert_array_equal(catalog(version=version)["daily"].read()["discharge"][0], expected)
        np.testing.assert_allclose(
            catalog(version=version)["daily_csv"].read()["discharge"], expected, rtol=1e-6
        )
    for entry in ("daily", "daily_csv"):
        with pytest.raises(OSError, match=r"9\.9"):
            catalog(version="9.9")[entry].read()


def test_a_version_is_never_overwritten(tmp_path, record, release_in):
    first = release_in(tmp_path, [record("A1")])
    (tmp_path / "outputs/demo/3.0").mkdir()
    for version, message in (
        ("1.0.0", "already exists"),
        ("1.0", "already exists"),
        ("../x", "not a version"),
        ("3.0", "other files"),
    ):
        with pytest.raises(InputError, match=message):
            release_in(tmp_path, [record("A1", seed=1)], version=version)
    assert verify(first) == []


@pytest.fixture(scope="module")
def history(tmp_path_factory, record, release_in):
    """Versions in which, in turn: a gauge changes, only the title does, and a basin fails."""
    workspace = tmp_path_factory.mktemp("history")
    revised = record("A1", seed=1, summary=BasinSummary("fair"))

    def about(gauge, **more):
        return {"fingerprints": {"A1": Fingerprints(gauge, settings="s")}, "inputs": {"q.csv": gauge}} | more

    return [
        release_in(workspace, [record("A1"), record("B2")], about=about("old")),
        release_in(workspace, [record("A0"), revised, record("B2")], about=about("new")),
        release_in(
            workspace, [record("A0"), revised, record("B2")], about=about("new", metadata=Metadata(title="T"))
        ),
        release_in(workspace, [record("A0"), revised], about=about("new", missing={"B2": "no record"})),
    ]


def test_versions_follow_the_rule(history):
    assert [release.version for release in history] == ["1.0.0", "1.1.0", "1.1.1", "2.0.0"]


def test_diff_names_what_moved_and_why(history, record):
    changes = diff(history[0].root, history[1].root)
    moved = changes[changes["basin"] == "A1"]
    assert set(moved["what"]) == {"values", "score", "grade", "trend"}
    assert set(moved["cause"]) == {"gauge"}
    assert set(changes.loc[changes["basin"] == "B2", "cause"]) <= {"other basins"}
    flow = moved[moved["item"].str.startswith("daily discharge:")].iloc[0]
    assert [flow["old"], flow["new"]] == pytest.approx(
        [record("A1", seed=s).daily["discharge"].mean().item() for s in (0, 1)], rel=1e-5
    )
    lines = summarise(changes)
    assert {
        "Basins added: A0.",
        "Values changed in A1 (cause: gauge).",
        "Input files changed: q.csv.",
    } <= set(lines)
    assert history[1].manifest["changes"] == lines
    assert len(history[1].table("changes")) == len(changes)
    assert history[2].manifest["changes"] == ["Metadata changed: title."]
    assert diff(history[2], history[3]).query("what == 'basin'").iloc[0][
        ["basin", "item", "cause"]
    ].tolist() == ["B2", "removed", "no record"]
    assert diff(history[0], history[0]).empty


def test_a_longer_period_does_not_count_as_changed_values(tmp_path, record, release_in):
    whole = record("A1")
    cut = {step: getattr(whole, step).sel(time=slice(None, "2017")) for step in ("daily", "monthly")}
    old, new = release_in(tmp_path, [replace(whole, **cut)]), release_in(tmp_path, [whole])
    assert new.version == "1.1.0"
    assert set(diff(old, new)["what"]) == {"period", "trend"}
    assert release_in(tmp_path, [replace(whole, **cut)]).version == "2.0.0"


@pytest.mark.parametrize(
    "name", ["daily.zarr/discharge/1.0", "monthly/A1.csv", "basins.xlsx", "manifest.json"]
)
def test_verify_finds_one_flipped_bit(history, tmp_path, name):
    path = shutil.copytree(history[0].root, tmp_path / "copy") / name
    data = bytearray(path.read_bytes())
    data[len(data) // 10] ^= 1
    path.write_bytes(data)
    (fault,) = verify(tmp_path / "copy")
    assert name in fault


def test_verify_finds_a_missing_chunk_and_a_foreign_file(history, tmp_path):
    copy = shutil.copytree(history[0].root, tmp_path / "copy [1]")
    (copy / "daily.zarr/flag/0.0").rename(copy / "notes.txt")
    assert verify(copy) == ["daily.zarr/flag/0.0 is missing", "notes.txt is not part of the release"]
    with pytest.raises(InputError, match="not a release"):
        verify(tmp_path)


@pytest.mark.parametrize("damage", ["corrupt chunk", "lost chunk", "lost description", "corrupt table"])
def test_a_damaged_version_is_named_and_does_not_stop_the_next(tmp_path, record, release_in, damage):
    old = Path(release_in(tmp_path, [record("A1")]).root)
    name = {
        "chunk": "daily.zarr/discharge/0.0",
        "description": "daily.zarr/.zmetadata",
        "table": "skill.csv",
    }[damage.split()[1]]
    (old / name).unlink() if damage.startswith("lost") else (old / name).write_bytes(b"rubbish")
    new = release_in(tmp_path, [record("A1", seed=1)])
    assert name in new.manifest["changes"][0]
    assert verify(new) == []


def test_a_later_format_asks_for_an_upgrade(history, tmp_path):
    (tmp_path / "manifest.json").write_bytes(dump_manifest(replace(history[0].description, format_version=3)))
    with pytest.raises(ReconstructError, match="upgrade"):
        _ = Published(tmp_path).manifest


def test_a_withheld_checksum_is_no_changed_input(tmp_path, record, release_in):
    old, new = (
        release_in(tmp_path, [record("A1")], about={"inputs": {"q.csv": x}}) for x in ("ab", "withheld")
    )
    assert diff(old, new).empty
