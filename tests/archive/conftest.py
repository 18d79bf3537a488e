import threading
from dataclasses import replace
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from benchmarks.invented_records import invented_record
from reconstruct.archive.parts import pack_basin
from reconstruct.archive.record import Release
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
        release = Release(**{"name": "demo", "basins": [r.basin.id for r in records]} | (about or {}))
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
