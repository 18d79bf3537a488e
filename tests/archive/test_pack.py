"""One file to deposit, and what a reader does with it. All values are invented."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import intake
import pandas as pd
import pytest
import xarray as xr

from reconstruct.archive.diff import diff
from reconstruct.archive.manifest import InputCredit, Methods
from reconstruct.archive.metadata import Metadata
from reconstruct.archive.pack import pack
from reconstruct.archive.published import Published
from reconstruct.archive.verify import verify
from reconstruct.core.credits import known
from reconstruct.core.errors import InputError, ReconstructError

AUTHORS = ["An <institute>", {"name": "Family, Given", "orcid": "0000-0000-0000-0000"}]
METADATA = Metadata(title="Invented <b>flow</b>", license="cc by 4.0", authors=AUTHORS, doi="10.1234/demo")
METHODS = Methods("It was <i>invented</i>.", [InputCredit("precipitation", known("era5"))])


@pytest.fixture(scope="module")
def release(tmp_path_factory, release_in, record):
    names = ["007", "A'1"]
    carried = pd.DataFrame({"region": ["01", "1"]}, names)
    about = {"metadata": METADATA, "methods": METHODS, "carried": carried}
    return release_in(tmp_path_factory.mktemp("w"), list(map(record, names)), about=about)


@pytest.fixture(scope="module")
def packed(release, tmp_path_factory):
    return pack(release, tmp_path_factory.mktemp("deposit") / "Ала Арча [1].ZIP")


def member(packed, name):
    with zipfile.ZipFile(packed) as files:
        return json.loads(files.read(name))


def test_a_packed_release_reads_as_the_folder_does(release, packed):
    assert verify(packed) == []
    assert diff(release, packed).empty
    xr.testing.assert_identical(Published(packed).store("daily").load(), release.store("daily").load())
    pd.testing.assert_frame_equal(Published(packed).table("basins"), release.table("basins"))


def test_a_copy_of_another_day_and_a_packed_file_pack_to_the_same_bytes(release, packed, tmp_path):
    copy = shutil.copytree(release.root, tmp_path / "copy")
    os.utime(copy / "basins.csv", (0, 0))
    (copy / "private notes.txt").write_text("not for the deposit")
    for source in (copy, packed):
        assert pack(source, tmp_path / "again.zip").read_bytes() == packed.read_bytes()


def test_the_readmes_code_runs_on_the_folder_and_on_the_file_without_this_package(release, packed):
    readme = release.read("README.md").decode()
    code = "\n".join(line[4:] for line in readme.splitlines() if line.startswith("    "))
    from_file = re.search(r"`(intake.open_catalog\('zip.*?)`", readme)[1].replace(
        "'the-file.zip'", "sys.argv[1]"
    )
    shown = "\nprint(*discharge.basin.values, *outlines.basin, *outlines.region, outlines.crs)\n"
    script = "import sys; sys.modules['reconstruct'] = None\n" + code + shown
    script += re.sub(r"intake.open_catalog\(.*", lambda _: from_file, code) + shown
    read = subprocess.run(
        [sys.executable, "-c", script, packed], cwd=release.root, capture_output=True, text=True
    )
    assert (read.stdout.splitlines(), read.stderr) == (["007 007 01 EPSG:4326"] * 2, "")
    assert all(f"basins['{column}']" in code for column in ("grade", "river_system", "lon", "lat", "region"))


def test_verify_checks_the_added_files_too_and_after_unpacking(packed, tmp_path):
    shutil.unpack_archive(packed, tmp_path / "unpacked", "zip")
    assert verify(tmp_path / "unpacked") == []
    (tmp_path / "unpacked/datacite.json").write_text("{}")
    (tmp_path / "unpacked/skill.csv").unlink()
    faults = ["datacite.json has been altered", "skill.csv is missing"]
    assert verify(tmp_path / "unpacked") == faults
    # A file manager packs the folder itself.
    assert verify(shutil.make_archive(tmp_path / "by hand", "zip", tmp_path, "unpacked")) == faults


def test_a_changed_byte_or_a_cut_download_is_found(packed, release, tmp_path):
    content = bytearray(packed.read_bytes())
    content[content.index(release.read("daily.zarr/discharge/0.0")) + 99] ^= 1
    (tmp_path / "changed.zip").write_bytes(content)
    assert verify(tmp_path / "changed.zip") == ["daily.zarr/discharge/0.0 has been altered"]
    (tmp_path / "cut.zip").write_bytes(content[:-999])
    with pytest.raises(InputError, match="cut short"):
        verify(tmp_path / "cut.zip")


def test_nothing_is_written_from_a_damaged_release_or_over_another_file(release, tmp_path):
    copy = shutil.copytree(release.root, tmp_path / "copy")
    (copy / "skill.csv").write_text("other")
    with pytest.raises(ReconstructError, match=r"skill\.csv has been altered"):
        pack(copy, tmp_path / "a.zip")
    assert list(tmp_path.iterdir()) == [copy]
    shutil.make_archive(tmp_path / "mine", "zip", copy, "analysis")
    for out, message in (("mine.zip", "exists"), ("a.tar", "must end in"), ("copy/a.zip", "in a release")):
        with pytest.raises(InputError, match=message):
            pack(release, tmp_path / out)


def test_the_metadata_name_authors_terms_methods_and_inputs(packed):
    datacite, zenodo = member(packed, "datacite.json"), member(packed, ".zenodo.json")
    assert (datacite["doi"], datacite["rightsList"][0]["rightsIdentifier"]) == ("10.1234/demo", "CC-BY-4.0")
    assert datacite["creators"][0] == {"name": "An <institute>"}
    assert datacite["creators"][1]["familyName"] == "Family"
    assert {"description": METHODS.paragraph, "descriptionType": "Methods"} in datacite["descriptions"]
    assert zenodo["related_identifiers"] == [{"identifier": "10.1002/qj.3803", "relation": "isDerivedFrom"}]
    assert (zenodo["license"], zenodo["creators"][1]["orcid"]) == ("cc-by-4.0", "0000-0000-0000-0000")
    assert "&lt;i&gt;invented" in zenodo["description"]
    assert f"Climate Change Service information {datacite['publicationYear']}." in zenodo["notes"]


def test_format_1_packs_and_without_a_licence_is_not_opened_to_all(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "end_to_end/stored/format1.zip", tmp_path)
    packed = pack(tmp_path / "outputs/small/1.0.0", tmp_path / "small.zip")
    assert verify(packed) == []
    catalog = intake.open_catalog("zip://catalog.yaml", storage_options={"fo": str(packed)})
    assert catalog["daily"].read()["discharge"].notnull().any("time").all()
    zenodo = member(packed, ".zenodo.json")
    assert zenodo["access_right"] == "restricted"
    assert "The model was hybrid" in zenodo["description"]
