"""`reconstruct fetch` against a loopback server that answers as isimip-client expects ISIMIP to."""

import hashlib
import io
import json
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from urllib.parse import parse_qsl, urlparse

import geopandas as gpd
import intake
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from typer.testing import CliRunner

from reconstruct.basins.load import load_basins
from reconstruct.cli import app
from reconstruct.commands.fetch import fetch
from reconstruct.commands.run import run
from reconstruct.core.errors import InputError, ReconstructError
from reconstruct.forcing.build import basin_forcing
from reconstruct.io import isimip
from reconstruct.pipeline.study.recipe import load_recipe

CATALOG = files("reconstruct.io") / "catalogs" / "isimip3a.yaml"
TREE = "ISIMIP3a/InputData/climate/atmosphere/obsclim/global/daily/historical"
WEATHER = {
    "pr": (3 / 86400, "kg m-2 s-1"),
    "tas": (280, "K"),
    "tasmin": (275, "K"),
    "tasmax": (285, "K"),
    "hurs": (60, "%"),
    "ps": (80_000, "Pa"),
    "rsds": (150, "W m-2"),
    "sfcwind": (3, "m s-1"),
}
RECIPE = """
name: invented
period: [1979, 1981]
basins: basins.csv
gauges: flow.csv
forcing:
  pr: {file: catalogs/isimip3a.yaml, entry: gswp3-w5e5}
  tas: inputs/warm/gswp3-w5e5_obsclim_tas_*.nc
"""


def cut_out(path, west, east, south, north):
    """Invented weather, the same in every cell and on every day."""
    name, *_, first, last = Path(path).stem.split("_")[2:]
    coords = {
        "time": pd.date_range(f"{first}-01-01", f"{last}-12-31"),
        "lat": np.arange(north - 0.25, south, -0.5),
        "lon": np.arange(west + 0.25, east, 0.5),
    }
    mean, units = WEATHER[name]
    values = xr.DataArray(mean, coords, list(coords), name, {"units": units}).astype(np.float32)
    return bytes(values.to_netcdf(engine="h5netcdf"))


class Isimip(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, body, status=200, length=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)

    def job(self, key, status):
        address = self.server.address
        done = {"file_url": f"{address}/output/{key}.zip"} if status == "finished" else {}
        return {"id": key, "job_url": f"{address}/jobs/{key}", "status": status, "meta": {}, **done}

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request, key = json.loads(body), hashlib.sha1(body).hexdigest()
        self.server.orders.append(request)
        if key not in self.server.archives:
            with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
                for path in request["paths"]:
                    content = cut_out(path, *request["operations"][0]["bbox"])
                    archive.writestr(Path(path).name.replace("global", "lon73.5to75.5lat41.5to43.5"), content)
            self.server.archives[key] = buffer.getvalue()
        self.answer(self.job(key, "queued"), 201)

    def do_GET(self):
        url, state = urlparse(self.path), self.server
        if url.path == "/data/datasets/":
            asked = dict(parse_qsl(url.query))
            stem = "{climate_forcing}_{climate_scenario}_{climate_variable}_global_daily".format(**asked)
            listed = [
                {"path": f"{TREE}/{stem}_{years}.nc", "checksum": state.checksum} for years in state.years
            ]
            return self.answer({"results": [{"files": listed}] * (asked["climate_variable"] in WEATHER)})
        if url.path.startswith("/jobs/"):
            return self.answer(
                self.job(Path(url.path).name, state.statuses.pop(0) if state.statuses else "finished")
            )
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        body, fault = state.archives[Path(url.path).stem][start:], state.faults.pop(0) if state.faults else ""
        state.starts.append(start)
        if fault == "flip":
            body = body[:5000] + bytes([body[5000] ^ 1]) + body[5001:]
        sent = body[: 70_000 * (start == 0)] if fault == "drop" else body
        return self.answer(sent, 206 if start else 200, len(body))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(isimip, "POLL_SECONDS", 0.01)
    with ThreadingHTTPServer(("127.0.0.1", 0), Isimip) as running:
        running.address = f"http://127.0.0.1:{running.server_port}"
        running.urls = {"data_url": f"{running.address}/data", "files_url": f"{running.address}/jobs"}
        running.years, running.checksum = ["1961_1970", "1971_1980", "1981_1982"], "a"
        running.archives, running.orders, running.starts, running.faults, running.statuses = (
            {},
            [],
            [],
            [],
            ["started"],
        )
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "catalogs").mkdir()
    shutil.copy(CATALOG, tmp_path / "catalogs")
    (tmp_path / "basins.csv").write_text("id,area_km2,lat,lon,elevation_m\nA1,200,42.5,74.5,3000\n")
    (tmp_path / "reconstruct.yaml").write_text(RECIPE)
    return tmp_path / "reconstruct.yaml"


def forcing_of(path):
    recipe = load_recipe(path)
    return basin_forcing(recipe.forcing, load_basins(recipe.basins), period=recipe.period)["A1"]


def test_the_command_gets_what_the_recipe_and_the_catalog_then_read(server, recipe):
    urls = ["--data-url", server.urls["data_url"], "--files-url", server.urls["files_url"]]
    result = CliRunner().invoke(app, ["fetch", str(recipe), *urls])
    assert result.exit_code == 0, result.output
    assert [len(order["paths"]) for order in server.orders] == [2, 2]
    assert server.orders[0]["operations"][0]["bbox"] == [73.5, 75.5, 41.5, 43.5]
    forcing = forcing_of(recipe)
    assert forcing.sizes["time"] == 1096 and forcing.pr.mean() == pytest.approx(3)
    catalog = intake.open_catalog(str(recipe.parent / "catalogs" / "isimip3a.yaml"))
    assert catalog(variable="pr")["gswp3-w5e5"].read().sizes["time"] == 4383


def test_only_what_is_damaged_outdated_or_too_small_is_fetched_again(server, recipe):
    def downloaded():
        return fetch(recipe, **server.urls)["downloaded"].tolist()

    assert [downloaded(), downloaded()] == [[2, 2], [0, 0]]
    next(recipe.parent.glob("inputs/warm/*.nc")).write_bytes(b"cut short")
    assert downloaded() == [0, 1]
    server.years.append("1981_1984")
    assert downloaded() == [1, 1] and forcing_of(recipe).sizes["time"] == 1096
    server.checksum = "revised"
    assert downloaded() == [2, 2]
    with (recipe.parent / "basins.csv").open("a") as table:
        table.write("A2,200,42.5,76.5,3000\n")
    assert downloaded() == [2, 2] and forcing_of(recipe).sizes["time"] == 1096


def test_a_users_own_download_is_neither_replaced_nor_doubled(server, recipe):
    own = recipe.parent / "inputs/warm/gswp3-w5e5_obsclim_tas_global_daily_1971_1980.nc"
    own.parent.mkdir(parents=True)
    own.write_bytes(cut_out(own, 70, 76, 41, 44))
    assert fetch(recipe, **server.urls)["downloaded"].tolist() == [2, 1]
    assert forcing_of(recipe).sizes["time"] == 1096


def test_a_broken_download_resumes_in_a_later_run(server, recipe):
    server.faults = ["drop"] * 4
    with pytest.raises(ReconstructError, match="fetch again to resume"):
        fetch(recipe, **server.urls)
    assert not list(recipe.parent.glob("inputs/*/*.nc"))
    server.starts.clear()
    fetch(recipe, **server.urls)
    assert server.starts[0] > 60_000 and forcing_of(recipe).pr.mean() == pytest.approx(3)
    assert not list(recipe.parent.glob("inputs/*/.fetch/*/"))


def test_a_flipped_byte_is_never_kept(server, recipe):
    server.faults = ["flip"] * 5
    with pytest.raises(ReconstructError, match="failed its checksum"):
        fetch(recipe, **server.urls)
    assert not list(recipe.parent.glob("inputs/*/*.nc"))
    assert fetch(recipe, **server.urls)["downloaded"].sum() == 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("entry: gswp3-w5e5", "entry: gswp3-w5e", "did you mean 'gswp3-w5e5'"),
        ("entry: gswp3-w5e5", "entry: gswp3-w5e5, parameters: {scenari: x}", "did you mean 'scenario'"),
        ("entry: gswp3-w5e5", "entry: gswp3-w5e5, variable: rain", "has no daily gswp3-w5e5_obsclim_rain_"),
        ("tas_*.nc", "tas_global_*.nc", "would not match the downloads"),
    ],
)
def test_faults_of_the_recipe_say_what_to_change(server, recipe, old, new, message):
    recipe.write_text(RECIPE.replace(old, new))
    with pytest.raises(ReconstructError, match=message):
        fetch(recipe, **server.urls)


def test_a_failed_job_and_a_run_before_fetching_are_explained(server, recipe):
    server.statuses = ["failed"]
    with pytest.raises(ReconstructError, match="could not cut"):
        fetch(recipe, **server.urls)
    with pytest.raises(InputError, match="run `reconstruct fetch`"):
        forcing_of(recipe)


@pytest.mark.slow
def test_the_how_to_leads_from_downloads_to_a_century(server, recipe, mountains):
    """The page's own recipe, on an invented basin with an invented record in GRDC's layout."""
    page = (Path(__file__).parents[2] / "docs" / "isimip-grdc.md").read_text()
    given = yaml.safe_load(page.partition("```yaml")[2].partition("```")[0])
    del given["basins"]["glaciers"]
    recipe.write_text(yaml.safe_dump({**given, "model": "hbv"}))
    (*_, basin), dem = mountains
    grdc, tiles = recipe.parent / "inputs/grdc", recipe.parent / "inputs/dem"
    grdc.mkdir(parents=True), tiles.mkdir(), shutil.copy(dem, tiles)
    columns = {"grdc_no": [2316200.0], "area": [round(basin.area_km2)]}
    gpd.GeoDataFrame(columns, geometry=[basin.geometry], crs=4326).to_file(grdc / "stationbasins.geojson")
    rows = [
        f"{day:%Y-%m-%d};--:--; {5 + np.sin(day.day_of_year / 58):.3f}"
        for day in pd.date_range("1970", "1981-12-31")
    ]
    header = ["# Title: GRDC STATION DATA FILE", "# GRDC-No.: 2316200", "# DATA", "YYYY-MM-DD;hh:mm; Value"]
    (grdc / "2316200_Q_Day.Cmd.txt").write_text("\n".join(header + rows))
    server.years = [f"{first}_{min(first + 9, 2019)}" for first in range(1901, 2020, 10)]
    assert fetch(recipe, **server.urls)["downloaded"].tolist() == [12] * 8
    run(recipe, workers=1)
    daily = intake.open_catalog(str(recipe.parent / "catalogs/my-range.yaml"))["daily"].read()
    flow = daily.discharge.sel(basin="2316200").to_series()
    assert flow.index.equals(pd.date_range("1901-01-01", "2019-12-31")) and flow.mean() == pytest.approx(
        5, rel=0.1
    )


def test_the_repository_holds_the_catalog_that_the_package_ships():
    assert (Path(__file__).parents[2] / "catalogs" / "isimip3a.yaml").read_text() == CATALOG.read_text()
