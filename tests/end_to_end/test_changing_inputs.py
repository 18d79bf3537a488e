"""Inputs that change where no checksum would look, and a Ctrl-C that lands where Python drops it."""

import ctypes
import os
import shutil
import signal
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest
import xarray as xr

import reconstruct
from reconstruct.forcing import build
from reconstruct.io import gauges
from reconstruct.models.hbv.model import Hbv


def weather_files(place, name="pr"):
    return sorted((place.folder / "inputs" / "weather").glob(f"*_{name}_*.nc"))


def wetter(weather):
    return weather.assign(pr=(1.5 * weather["pr"]).assign_attrs(weather["pr"].attrs)).drop_encoding()


def swapped_during(monkeypatch, module, function, file, other):
    """Put another file in a file's place while a function runs, and then the first one back."""
    usual = getattr(module, function)

    def swapping(*args, **options):
        kept = shutil.copy2(file, other.with_name("kept"))
        shutil.copy2(other, file)
        try:
            return usual(*args, **options)
        finally:
            os.replace(kept, file)  # noqa: PTH105

    monkeypatch.setattr(module, function, swapping)


@pytest.mark.parametrize("what", ["forcing", "gauge"])
def test_a_file_replaced_during_a_run_and_then_restored_leaves_no_trace(
    fresh, first, monkeypatch, tmp_path, what
):
    other = tmp_path / "other"
    with monkeypatch.context() as patch:
        if what == "forcing":
            file = weather_files(fresh)[0]
            wetter(xr.load_dataset(file)).to_netcdf(other)
            swapped_during(patch, build, "read_forcing", file, other)
        else:
            file = fresh.gauge_file("N3")
            shutil.copy(fresh.gauge_file("N2"), other)
            swapped_during(patch, gauges, "read_gauges", file, other)
        with pytest.raises(reconstruct.InputError, match=f"{file.name} changed while this command ran"):
            fresh.run()
    assert fresh.versions() == []
    fresh.run()
    xr.testing.assert_equal(fresh.daily("1.0.0"), first.daily("1.0.0"))


@pytest.fixture
def served(tmp_path):
    """A folder, and the address at which a server on this machine gives its files."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *words): ...

    (folder := tmp_path / "served").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("where", ["memory://weather/pr.zarr", "{http}/pr.zarr", "{http}/pr.nc"])
def test_remote_weather_that_is_rewritten_in_place_is_noticed(fresh, served, where):
    folder, http = served
    weather = xr.concat(
        [xr.load_dataset(file)[["pr"]] for file in weather_files(fresh)], "time"
    ).drop_encoding()
    target = where.format(http=folder)
    write = (
        xr.Dataset.to_netcdf
        if where.endswith(".nc")
        else partial(xr.Dataset.to_zarr, mode="w", zarr_format=2)
    )
    tas = {"file": "inputs/weather/*_tas_*.nc", "variable": "tas"}
    fresh.set(forcing={"pr": {"file": where.format(http=http), "variable": "pr"}, "tas": tas})

    def rain():
        with reconstruct.open_study(fresh.recipe, workers=1) as study:
            return float(study.sites["N3"].forcing()["pr"].mean())

    write(weather, target)
    before = rain()
    assert fresh.run().written
    assert not fresh.run().written
    write(wetter(weather), target)
    assert rain() == pytest.approx(1.5 * before)
    assert fresh.run().written
    fsspec.filesystem("memory").store.clear()


def test_a_release_that_has_lost_its_models_is_followed_by_a_whole_one(published, first):
    shutil.rmtree(published.outputs / "1.0.0" / "models")
    reconstruct.prune(published.folder, days=0)
    release = published.run().release
    assert reconstruct.verify(release) == []
    xr.testing.assert_equal(published.daily(release.version), first.daily("1.0.0"))


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_in_a_callback_from_c_stops_the_run(fresh, monkeypatch):
    callback = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))
    calls = iter([callback])
    monkeypatch.setattr(Hbv, "calibrate", _after(lambda: next(calls, bool)(), Hbv.calibrate))
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            fresh.run()
    finally:
        signal.signal(signal.SIGINT, usual)
    assert fresh.versions() == []


def _after(first, function):
    return lambda *args: (first(), function(*args))[1]
