"""Which invented gauge records may be published."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pydantic import TypeAdapter

from reconstruct.core.basin import Bands, Basin
from reconstruct.core.errors import Findings
from reconstruct.io.gauge_settings import GaugeSources
from reconstruct.io.gauges import read_gauges

PLAIN = "date,q\n1990-01-01,1.5\n1990-01-02,2.5\n"
GRDC = "# GRDC-No.: 7\nYYYY-MM-DD;hh:mm; Value\n1990-01-01;--:--; 1.5\n1990-01-02;--:--; 2.5\n"
OPEN = [
    *("CC-BY-4.0", "cc by 4.0", "CC0", "CC0 1.0 Universal", "CC-BY-SA-3.0", "CC BY 3.0 AU", "Public domain"),
    *("OGL", "OGL-UK-3.0", "Open Government Licence v3.0", "etalab-2.0", "Licence Ouverte / Open Licence"),
    *("ODbL", "ODC-By-1.0", "PDDL-1.0", "dl-de/by-2-0", "NLOD-2.0", "CC-BY-4.0 OR LicenseRef-Ours"),
    "Creative Commons Attribution 4.0 International (CC BY 4.0)",
    "https://creativecommons.org/licenses/by/4.0/",
    "https://creativecommons.org/publicdomain/zero/1.0/",
]
CLOSED = [
    *("none", "no", False, True, "restricted", "N/A", "All rights reserved", "TODO", "", " ", "unlicensed"),
    *("CC-BY-NC-4.0", "CC BY-ND 4.0", "not public domain", "CC BY 4.0, for the project's members only"),
    *("CC-BY-4.0 AND LicenseRef-Ours", "CC BY 4.0 запрещено", "CC BY 4.0?", "licence", "4.0", "CC"),
    "https://creativecommons.org/licenses/by-nc-nd/4.0/",
]


@pytest.fixture
def read(tmp_path):
    def published_and_notes(text=PLAIN, **settings):
        (tmp_path / "flow.txt").write_text(text)
        source = {"file": str(tmp_path / "flow.txt"), "units": "m3/s", **settings}
        bands = Bands(np.zeros(1), np.zeros((1, 2)), np.full((1, 3, 3), 1 / 9))
        findings = Findings()
        sources = TypeAdapter(GaugeSources).validate_python(source)
        gauge = read_gauges(sources, [Basin("7", 86.4, 42, 75, bands)], findings)["7"]
        assert gauge.restricted == (gauge.license is None) == (len(gauge.licensed) == 0)
        return not gauge.restricted, [note.message for note in findings.notes if "private" in note.message]

    return published_and_notes


@pytest.mark.parametrize("licence", OPEN)
def test_an_open_licence_publishes(read, licence):
    assert read(license=licence) == (True, [])


@pytest.mark.parametrize("licence", CLOSED)
def test_other_terms_keep_the_record_private_and_the_note_names_the_key(read, licence):
    published, (note,) = read(license=licence)
    assert not published and "may_publish: true" in note


def test_no_licence_opens_a_grdc_file(read):
    published, (note,) = read(GRDC, license="CC-BY-4.0", name="Our own")
    assert not published and "GRDC's terms" in note


@pytest.mark.parametrize("name", ["GRDC", "grdc", "GRDC Koblenz", "The Global Runoff Data Centre"])
def test_no_licence_opens_a_source_that_credits_grdc(read, name):
    assert not read(license="CC-BY-4.0", name=name)[0]
    assert read(license="CC-BY-4.0", name="GRDC-Caravan")[0]


def test_a_rewritten_grdc_file_stays_private(read, tmp_path):
    assert not read("# GRDC-No.: 7\n" + PLAIN, license="CC-BY-4.0")[0]
    time = pd.date_range("1990-01-01", periods=2)
    flow = xr.Dataset({"q": ("time", [1.5, 2.5])}, {"time": time}, {"institution": "GRDC"})
    flow.to_netcdf(tmp_path / "cut.nc")
    assert not read(file=str(tmp_path / "cut.nc"), license="CC-BY-4.0")[0]


def test_the_users_statement_decides(read):
    assert read() == read(license="CC0-1.0", may_publish=False) == (False, [])
    assert read(may_publish=True) == read(GRDC, license="CC-BY-NC-4.0", may_publish=True) == (True, [])
