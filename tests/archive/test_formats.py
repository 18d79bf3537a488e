"""The stored release of format 1, read through the migration and beside a release of today's format."""

import json
import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path

import intake
import pandas as pd
import pytest

from benchmarks.invented_records import analysed_release
from reconstruct.archive.manifest import checksum, dump_manifest, manifest_of_any_format
from reconstruct.archive.parts import pack_basin
from reconstruct.archive.published import Published
from reconstruct.archive.verify import lost_files
from reconstruct.archive.writer import publish


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "end_to_end/stored/format1.zip", tmp_path)
    return Published(tmp_path / "outputs/small/1.0.0")


def test_format_1_is_migrated_for_the_package_and_stays_as_stored_for_users(old):
    assert old.description.period == (date(2000, 1, 1), date(2004, 12, 31))
    assert old.description.basins["N2"].fingerprints.test_period.startswith("946d1429")
    assert old.description.notes[0].basin == old.manifest["notes"][0]["basin"] == "N2"
    assert not old.description.has_escapes
    assert "sizes" not in old.manifest
    assert lost_files(old) == []
    Path(old.root, "skill.csv").unlink()
    assert lost_files(old) == ["skill.csv"]


def test_an_author_that_only_format_1_allowed_does_not_keep_it_shut(old):
    stored = old.manifest | {"metadata": {"authors": [{"name": "?"}, {"name": "An institute"}]}}
    assert [author.name for author in manifest_of_any_format(stored).metadata.authors] == ["An institute"]


def test_the_typed_manifest_holds_all_that_the_file_does(tmp_path, record, release_in):
    release = release_in(tmp_path, [record("A1", daily=None)])
    assert dump_manifest(release.description) == Path(release.root, "manifest.json").read_bytes()


@pytest.mark.filterwarnings("ignore:The .float_precision")
@pytest.mark.parametrize("has_backslash", [False, True])
def test_a_catalog_of_both_formats_passes_keywords_on_to_pandas(old, tmp_path, record, has_backslash):
    if has_backslash:
        table = old.read("basins.csv").replace(b"N2,", b"N2,\\", 1)
        Path(old.root, "basins.csv").write_bytes(table)
        stored = old.manifest | {"files": old.manifest["files"] | {"basins.csv": checksum(table)}}
        blank = f"{json.dumps(stored | {'checksum': '0' * 64}, indent=1)}\n".encode()
        Path(old.root, "manifest.json").write_bytes(blank.replace(b"0" * 64, checksum(blank).encode()))
    records = [record("N2", daily=None)]
    release = replace(analysed_release(records), name="small")
    new = publish(
        release, map(pack_basin, records), outputs=tmp_path / "outputs", catalogs=tmp_path / "catalogs"
    )
    catalog = intake.open_catalog(str(tmp_path / "catalogs/small.yaml"))
    assert catalog(version="1.0.0")["basins"].read()["name"][0].startswith("\\") == has_backslash
    # Only format 1's own catalog passes pandas a deprecated option.
    assert ("release" in catalog.aliases) == has_backslash
    pd.testing.assert_frame_equal(catalog["skill"].read(), new.table("skill"))
    for version in (old, new):
        entry, expected = catalog(version=version.version)["skill"], version.table("skill")[["basin", "nse"]]
        pd.testing.assert_frame_equal(entry.read(usecols=["basin", "nse"]), expected)
        pd.testing.assert_frame_equal(entry(usecols=["basin", "nse"]).read(nrows=2), expected[:2])
        pd.testing.assert_frame_equal(entry[["basin", "nse"]].read(), expected)
        with pytest.raises(TypeError, match="no_such_option"):
            entry.read(no_such_option=1)
