import threading
from dataclasses import replace
from datetime import date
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
from reconstruct.archive.manifest import InputCredit, Methods
from reconstruct.archive.metadata import Metadata
from reconstruct.archive.parts import pack_basin
from reconstruct.archive.record import BasinSummary
from reconstruct.archive.writer import publish
from reconstruct.core.credits import Credit
from reconstruct.core.errors import Finding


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


@pytest.fixture(scope="session")
def varied_release(tmp_path_factory):
    """Publish, with its page, invented basins of 1975-2019 that differ in all that a report shows.

    A1 has realisations, a flood of 894 m3/s and a filled year. It flows to ``<script>``, whose record is
    restricted and whose texts are markup. M3 has a monthly gauge and no outline. ``=1+1`` is ungauged.
    """
    from reconstruct.report.page import write_page

    markup = '</script><img src=x onerror="console.error(1)"> $$a^$$ {{ 7*7 }}'
    full, odd, coarse, bare = (invented_record(name, 1975) for name in ("A1", "<script>", "M3", "=1+1"))
    full.daily["discharge"].loc["2012-08-22"] = 894
    daily = full.daily.assign(
        discharge_realisations=full.daily["glue_members"].rename(member="realisation"),
        discharge_filled=2 * full.daily["discharge"],
        filled_from=(full.daily["time"].dt.year == 2005).astype("i2") * (16 + 32),
    )
    dates = {"first_day": "2005-01-01", "last_day": "2005-12-31", "days": 365}
    neighbours = pd.DataFrame(
        [{"neighbour": "M3", "relation": "nearby", "distance_km": 9.0, **dates, "weight": 0.5}]
    )
    monthly = coarse.observed.monthly()
    records = [
        replace(
            full,
            basin=replace(full.basin, name="Rhône_(Rotten) - Gletsch", downstream="<script>"),
            daily=daily,
            monthly=full.monthly.assign(
                discharge_realisations=full.monthly["glue_members"].rename(member="realisation")
            ),
            summary=BasinSummary(
                "good", grade_annual="very good", grade_floods="fair", grade_low_flows="poor"
            ),
            tables={"neighbours": neighbours},
        ),
        replace(
            odd,
            basin=replace(odd.basin, name=markup, group=markup),
            license=None,
            summary=BasinSummary("poor"),
        ),
        replace(
            coarse,
            basin=replace(coarse.basin, name="Kleine_Emme - Bürglen", geometry=None),
            observed=monthly,
            licensed=monthly,
            skill=coarse.skill.query("step == 'monthly'"),
        ),
        replace(bare, observed=None, licensed=None, skill=None, split=None, summary=BasinSummary("ungauged")),
    ]
    about = analysed_release(
        records,
        [date(1979, 1, 1)],
        metadata=Metadata(title=markup),
        missing={"X9": markup},
        notes=[Finding("note", markup, "<script>")],
        carried=pd.DataFrame(
            {"canton": ["Valais", markup, "Lucerne", "@Uri"]}, [r.basin.id for r in records]
        ),
        methods=Methods(markup, [InputCredit("weather", Credit(name=markup, url="https://example.org/a"))]),
    )
    folder = tmp_path_factory.mktemp("report")
    return publish(
        about,
        map(pack_basin, records),
        outputs=folder / "outputs",
        catalogs=folder / "catalogs",
        page=write_page,
    )
