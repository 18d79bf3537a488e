"""Odd values are planted in a gauge record, and sought in every file that a whole run publishes."""

import base64
import io
import re
import sqlite3
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.signal import lfilter

from reconstruct.archive.stores import CODEC
from reconstruct.archive.verify import verify
from reconstruct.cli.report import command
from reconstruct.commands.report import private_report
from reconstruct.commands.run import run
from reconstruct.core.errors import InputError

AREA_KM2 = 200.0
#: The highest and lowest flows of the test year and of the training years, in m3/s.
PLANTED = {"2002-05-17": 91.73519, "2006-06-03": 87.31937, "2002-11-02": 0.01379137, "2007-02-11": 0.01731913}


def publish_with(folder, licence):
    time = pd.date_range("2001-01-01", "2008-12-31", name="date")
    rain = np.random.default_rng(0).gamma(0.4, 8, len(time))
    flow = pd.Series(lfilter([0.06], [1, -0.9], rain) * AREA_KM2 / 86.4 + 0.1, time, name="q")
    flow[list(PLANTED)] = list(PLANTED.values())
    flow["2002":].to_csv(folder / "gauge.csv")
    pd.DataFrame({"pr": rain, "tas": 10 - 8 * np.cos(time.day_of_year / 58)}, time).to_csv(
        folder / "weather.csv"
    )
    (folder / "basins.csv").write_text(f"id,area_km2,lat,lon,elevation_m\nA1,{AREA_KM2},46,8,500\n")
    recipe = {
        "name": "secret",
        "basins": {"file": "basins.csv", "id": "id"},
        "forcing": {
            name: {"file": str(folder / "weather.csv"), "variable": name, "units": units}
            for name, units in (("pr", "mm/day"), ("tas", "degC"))
        },
        "gauges": {"file": "gauge.csv", "variable": "q", "units": "m3/s", "license": licence},
        "model": {"kind": "hbv", "runs": 300, "folds": 2},
        "correction": [{"kind": "quantile"}],
    }
    (folder / "reconstruct.yaml").write_text(yaml.safe_dump(recipe))
    return run(folder / "reconstruct.yaml", workers=1).release


def unpacked(path):
    """Yield a file's bytes with any compression undone."""
    data = path.read_bytes()
    if path.suffix == ".xlsx":
        book = zipfile.ZipFile(io.BytesIO(data))
        yield from map(book.read, book.namelist())
    elif path.suffix == ".gpkg":
        with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
            yield "\n".join(database.iterdump()).encode()
    elif path.parents[1].suffix == ".zarr" and not path.name.startswith("."):
        yield CODEC.decode(data)
    else:
        yield data
    for payload in re.findall(rb'class="payload">([^<.]*)', data):
        yield zlib.decompress(base64.b64decode(payload))


def holds_planted_values(path):
    sought = np.outer(list(PLANTED.values()), [1, 86.4 / AREA_KM2]).ravel()
    for data in unpacked(path):
        numbers = [np.array(re.findall(rb"\d+\.\d{4,}", data), float)]
        numbers += [np.frombuffer(data, f"f{size}", len(data) // size) for size in (4, 8)]
        numbers += [np.frombuffer(data[4:], "f8", max(0, len(data) - 4) // 8)]
        with np.errstate(all="ignore"):
            if any((np.abs(found[:, None] / sought - 1) < 3e-7).any() for found in numbers):
                return True
        # The page rounds its series, so there the name of the layer is what gives them away.
        if b'"label":"Observed' in data:
            return True
    return False


def leaks(release):
    return {name for name in release.manifest["files"] if holds_planted_values(Path(release.root, name))}


@pytest.fixture(scope="module")
def restricted(tmp_path_factory):
    return publish_with(tmp_path_factory.mktemp("restricted"), None)


def test_the_search_finds_licensed_observations(tmp_path):
    variables = ("observed", "filled", "filled_lower", "filled_upper")
    holding = {*(f"daily.zarr/discharge_{name}/0.0" for name in variables), "daily/A1.csv", "report.html"}
    assert leaks(publish_with(tmp_path, "CC0-1.0")) == holding


def test_no_file_holds_a_restricted_value_or_a_path(restricted):
    assert any(name.startswith("models/") for name in restricted.manifest["files"])
    assert leaks(restricted) == set()
    folder = Path(restricted.root).parents[2].name.encode()
    for path in filter(Path.is_file, Path(restricted.root).rglob("*")):
        assert not any(folder in data for data in unpacked(path)), path


def test_the_private_page_has_them_and_stays_outside_the_release(restricted):
    recipe = Path(restricted.root).parents[2] / "reconstruct.yaml"
    command(recipe)
    assert holds_planted_values(recipe.parent / "private/secret/report/1.0.0/report.html")
    with pytest.raises(InputError, match="lies in a release"):
        private_report(recipe, out=restricted.root)
    with pytest.raises(InputError, match="choose from 1"):
        private_report(recipe, version="7")
    assert verify(restricted) == []
