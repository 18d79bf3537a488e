import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")

# A shell starts a background job with Ctrl-C ignored, which the commands that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

#: These stop processes with signals and limits that Windows lacks.
collect_ignore = ["end_to_end/test_faults.py"] if os.name == "nt" else []

REAL_DATA = Path(os.environ.get("RECONSTRUCT_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI, a test on real data that skips although the data are there has failed."""
    report = yield
    on_real_data = "real_data" in getattr(item, "fixturenames", ()) and REAL_DATA.is_dir()
    if report.skipped and on_real_data and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"{REAL_DATA} is there, and yet: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def commands_without_encoding_warnings():
    """The commands that tests start print what a user would see, without the libraries' EncodingWarnings."""
    os.environ.pop("PYTHONWARNDEFAULTENCODING", None)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which their licences keep out of this repository."""
    if not REAL_DATA.is_dir():
        pytest.skip("real data not found; set RECONSTRUCT_DATA to its folder")
    return REAL_DATA


@pytest.fixture
def windows_rules(monkeypatch):
    """Fail a test that removes or moves what this process holds open, or renames over a file."""
    broken = []

    def guarded(name, change):
        def checked(*paths, **options):
            named = [Path(os.fsdecode(path)).resolve() for path in paths]
            held = [
                Path(file.path) for file in psutil.Process().open_files() if not file.path.endswith(".lock")
            ]
            broken.extend(f"{name} of open {file}" for file in held if any(map(file.is_relative_to, named)))
            if name == "rename" and named[1].exists():
                broken.append(f"rename over {named[1]}")
            return change(*paths, **options)

        return checked

    for module, name in ((os, "unlink"), (os, "remove"), (os, "rename"), (os, "replace"), (shutil, "rmtree")):
        monkeypatch.setattr(module, name, guarded(name, getattr(module, name)))
    yield
    assert broken == [], "Windows refuses these"
