import errno
import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import psutil
import pytest
import xarray as xr

import reconstruct
from reconstruct.archive.staging import Draft
from reconstruct.models.hbv.model import Hbv

#: A calibration that would take many minutes.
ENDLESS = {"kind": "hbv", "runs": 10**7}


def read_until(process, text):
    for line in process.stdout:
        if text in line:
            return line
    raise AssertionError(f"the command ended without printing {text!r}")


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def gone(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


@pytest.fixture
def started():
    """Stop whatever a test has started, however the test ends."""

    def stop(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with process:
            pass

    with ExitStack() as stack:
        yield lambda process: (stack.callback(stop, process), process)[1]


def assert_as_undisturbed(place, first):
    assert place.versions() == ["1.0.0"]
    assert reconstruct.verify(place.outputs / "1.0.0") == []
    xr.testing.assert_equal(place.daily("1.0.0"), first.daily("1.0.0"))


def test_one_failed_basin_does_not_stop_the_others_and_is_tried_again(fresh, first, command, monkeypatch):
    prepare = Hbv.prepare
    with monkeypatch.context() as patch:
        patch.setattr(
            Hbv, "prepare", lambda self, case, seed, _: prepare(self, case, seed // (case.basin.id != "N3"))
        )
        for _ in range(2):
            status, printed = command("run", fresh.recipe, "--workers", 1)
            assert (status, fresh.versions()) == (1, ["1.0.0"])
            assert (
                "basin N3: it is missing from the release: calibration failed: ZeroDivisionError" in printed
            )
            assert "Traceback" not in printed
    assert list(reconstruct.Published(fresh.outputs / "1.0.0").manifest["missing"]) == ["N3"]
    assert fresh.run().missing == {}
    xr.testing.assert_equal(fresh.daily("1.1.0"), first.daily("1.0.0"))


def test_a_basin_with_no_record_or_too_short_a_one_is_left_out(published):
    published.gauge_file("N2").unlink()
    published.edit_gauge("N3", lambda flow: flow[:100])
    assert reconstruct.check(published.recipe).query("level != 'note'")["level"].tolist() == ["left out"] * 2
    result = published.run()
    assert "no gauge record" in result.missing["N2"]
    assert "too short" in result.missing["N3"]
    assert result.skill.index.tolist() == ["S1"]


def test_every_corrupt_cache_entry_is_rebuilt(published, first):
    for entry in (published.folder / "private" / ".cache").glob("*/*"):
        data = bytearray(entry.read_bytes())
        data[len(data) // 2] ^= 1
        entry.write_bytes(data)
    published.run(version="2")
    xr.testing.assert_equal(published.daily("2"), first.daily("1.0.0"))


def test_a_disk_that_fills_while_publishing_leaves_release_and_catalog_as_they_were(
    published, command, monkeypatch
):
    catalog = published.folder / "catalogs" / "small.yaml"
    before, write = catalog.read_bytes(), Draft.write

    def full(self, path, data):
        if path.startswith("models/"):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)
        write(self, path, data)

    published.set(metadata={"title": "Renamed"})
    with monkeypatch.context() as patch:
        patch.setattr(Draft, "write", full)
        status, printed = command("run", published.recipe)
    assert status == 1
    assert "No space left on device" in printed
    assert (published.versions(), catalog.read_bytes()) == (["1.0.0"], before)
    assert published.run().release.version == "1.0.1"


def test_a_disk_that_fills_while_fitting_stops_the_run_instead_of_dropping_basins(fresh, first, started):
    reconstruct.check(fresh.recipe, fresh.folder, workers=1)
    limit = (100_000, resource.getrlimit(resource.RLIMIT_FSIZE)[1])
    process = started(
        fresh.start(
            "run", "--workers", "1", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
        )
    )
    printed = process.communicate()[0]
    assert (process.returncode, fresh.versions()) == (1, [])
    assert "make room" in printed
    assert "Traceback" not in printed
    fresh.run()
    assert_as_undisturbed(fresh, first)


@pytest.mark.parametrize(
    "moment",
    [
        "Publishing: 3 done",
        "Simulation: 0 of",
        *(
            pytest.param(m, marks=pytest.mark.slow)
            for m in ("Reading the inputs", "Fit: 0 of", "Packing: 0 of")
        ),
    ],
)
def test_a_killed_run_resumes_and_gives_the_same_values(fresh, first, started, computed, moment):
    process = started(fresh.start("run", "--workers", "1"))
    read_until(process, moment)
    process.kill()
    process.wait()
    assert fresh.versions() == []
    fresh.run()
    assert ("calibration" in computed) == moment.startswith("Reading")
    assert_as_undisturbed(fresh, first)


def test_two_runs_at_once_write_one_version(fresh, first, started):
    other = started(fresh.start("run", "--workers", "1"))
    read_until(other, ": 0 of")
    assert not fresh.run().written
    other.communicate()
    assert other.returncode == 0
    assert_as_undisturbed(fresh, first)


@pytest.mark.parametrize(
    "stop",
    [
        lambda process: os.killpg(process.pid, signal.SIGINT),
        pytest.param(subprocess.Popen.kill, marks=pytest.mark.slow),
    ],
    ids=["Ctrl-C", "kill"],
)
def test_a_stopped_run_ends_promptly_and_leaves_no_worker_behind(published, started, stop):
    published.set(model=ENDLESS)
    process = started(published.start("run", "--workers", "2"))
    parent = psutil.Process(process.pid)
    read_until(process, "Calibration: 0 of")
    wait_for(lambda: any(child.cpu_times().user > 2.5 for child in parent.children()))
    children = parent.children(recursive=True)
    stop(process)
    printed = process.communicate(timeout=30)[0]
    assert process.returncode in (130, -signal.SIGKILL)
    assert "Traceback" not in printed
    wait_for(lambda: gone(children), 30)
    assert published.versions() == ["1.0.0"]


def test_a_script_without_a_main_guard_gets_the_same_values_from_two_workers(fresh, first):
    (script := fresh.folder / "script.py").write_text("import reconstruct\nreconstruct.run(workers=2)\n")
    ended = subprocess.run(
        [sys.executable, script], cwd=fresh.folder, capture_output=True, text=True, check=True
    )
    assert ended.stderr == ""
    assert_as_undisturbed(fresh, first)


def test_a_real_cluster_that_loses_a_worker_midway_gives_the_same_values(fresh, first, started, tmp_path):
    from distributed import Client

    def dask(*words):
        line = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--no-dashboard"]
        line += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", tmp_path / "scheduler.json"]
        return started(
            subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL, start_new_session=True)
        )

    dask("scheduler", "--port", "0")
    workers = {
        name: dask("worker", "--no-nanny", "--nthreads", threads, "--name", name)
        for name, threads in (("a", "1"), ("b", "2"))
    }
    with Client(scheduler_file=str(tmp_path / "scheduler.json"), set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        names = {address: about["name"] for address, about in client.scheduler_info()["workers"].items()}
        process = started(fresh.start("run", "--scheduler", client.scheduler.address))
        read_until(process, "Calibration: 0 of")
        wait_for(
            lambda: any(tasks and names[address] == "a" for address, tasks in client.processing().items())
        )
        workers["a"].kill()
        printed = process.communicate(timeout=240)[0]
        assert process.returncode == 0, printed
        assert list(client.nthreads().values()) == [2]
    assert_as_undisturbed(fresh, first)
