import threading
from dataclasses import replace
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.signal import lfilter

import reconstruct
from benchmarks.invented_records import analysed_release, invented_record
from reconstruct.archive.parts import pack_basin
from reconstruct.archive.writer import publish


@pytest.fixture(scope="session")
def record():
    """Make an invented basin of 2005-2019, with any fields replaced."""
    cached = cache(invented_record)
    return lambda name, seed=0, last=2019, **changes: replace(cached(name, 2005, last, seed), **changes)


@pytest.fixture(scope="session")
def release_in():
    """Publish records as the dataset ``demo`` in a workspace."""

    def make(workspace, records, files=(), about=None, **options):
        release = analysed_release(records, **about or {})
        options = {"outputs": workspace / "outputs", "catalogs": workspace / "catalogs"} | options
        return publish(release, map(pack_basin, records), files, **options)

    return make


@pytest.fixture
def serve():
    """Serve a folder on loopback as a bare web server does: no listings and no byte ranges."""
    servers = []

    class Handler(SimpleHTTPRequestHandler):
        def list_directory(self, path):
            self.send_error(404)

        def log_message(self, *_):
            pass

    def start(folder):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)))
        threading.Thread(target=servers[-1].serve_forever, args=(0.05,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def creek(tmp_path):
    """Give an invented river's daily flow in m3/s, and a function that runs a recipe on some of it."""
    time = pd.date_range("2001-01-01", "2008-12-31", name="date")
    rng = np.random.default_rng(0)
    rain = rng.gamma(0.4, 8, len(time))
    flow = (lfilter([0.06], [1, -0.9], rain) + 0.1) * rng.lognormal(0, 0.1, len(time))
    weather = pd.DataFrame({"pr": rain, "tas": 10 - 8 * np.cos(np.arange(len(time)) / 58)}, time)
    weather.to_csv(tmp_path / "weather.csv")
    (tmp_path / "basins.csv").write_text("id,area_km2,lat,lon,elevation_m\nA1,86.4,46,8,500\n")
    recipe = {
        "name": "creek",
        "basins": {"file": "basins.csv", "id": "id"},
        "forcing": {
            name: {"file": "weather.csv", "variable": name, "units": units}
            for name, units in (("pr", "mm/day"), ("tas", "degC"))
        },
        "gauges": {"file": "gauge.csv", "variable": "q", "units": "m3/s"},
        "model": {"kind": "hbv", "runs": 64, "folds": 2},
    }

    def run(gauged, **keys):
        gauged.to_csv(tmp_path / "gauge.csv")
        (tmp_path / "reconstruct.yaml").write_text(yaml.safe_dump(recipe | keys))
        return reconstruct.run(tmp_path / "reconstruct.yaml", workers=1)

    return SimpleNamespace(flow=pd.Series(flow, time, name="q")["2002":], run=run, folder=tmp_path)
