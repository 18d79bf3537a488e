import os
import shutil
import time

import numpy as np
import pytest

from reconstruct.core import code
from reconstruct.core.errors import InputError
from reconstruct.core.source import Source
from reconstruct.execution import digests as digests_module
from reconstruct.execution.cache import Cache, DamagedEntryError
from reconstruct.execution.digests import Digests
from reconstruct.execution.stages import Runner
from reconstruct.execution.workers import Workers
from reconstruct.models.hbv.model import Hbv
from reconstruct.models.networks.settings import Lstm
from reconstruct.models.registry import model_from

CALLS = []
MODEL = "from reconstruct import helpers\nRATE = helpers.RATE"


def square(x):
    CALLS.append(x)
    if x < 0:
        raise InputError("x is negative")
    return {"square": x * x}


@pytest.fixture
def runner(tmp_path):
    CALLS.clear()
    return Runner(Cache(tmp_path / "cache"), Digests(), Workers(1, None, tmp_path))


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Write modules of a package that stands in for this one."""
    (folder := tmp_path / "package").mkdir()
    monkeypatch.setattr(code, "PACKAGE", folder)

    def write(**modules):
        for name, text in modules.items():
            (folder / f"{name}.py").write_text(text)
        for memo in (code.package_digest, code.code_digest):
            memo.cache_clear()

    yield write
    write()


def named(folder, pattern, basin=None):
    return Digests().of(Source.model_validate({"file": pattern}, context={"folder": folder}), basin)


def test_a_stage_runs_once_for_equal_inputs_and_retries_only_its_failures(runner):
    arguments = {"a": {"x": 2}, "bad": {"x": -1}, "b": {"x": 3}}
    for _ in range(2):
        outcome = runner.map("squaring", square, arguments)
        assert {label: entry.load()["square"] for label, entry in outcome.done.items()} == {"a": 4, "b": 9}
        assert outcome.failed == {"bad": "squaring failed: x is negative"}
    assert CALLS == [2, -1, 3, -1]


@pytest.mark.parametrize(("revisions", "calls"), [((1, 1, 2), [1, 1, 2]), ((None,) * 3, [1, 2, 3])])
def test_a_stage_runs_again_with_other_code_and_a_costly_one_only_with_a_new_revision(
    runner, package, revisions, calls
):
    for edit, revision, count in zip("123", revisions, calls, strict=True):
        package(module=edit)
        runner.map("squaring", square, {"a": {"x": 2}}, revision)
        assert len(CALLS) == count


def test_a_fit_is_named_by_settings_and_revisions_and_not_by_its_classes(runner, monkeypatch):
    def keys():
        choices = ["hbv", "hybrid", "lstm", "paper", "swat", {"kind": "hybrid", "base": "swat"}]
        return np.array([runner.key("fit", model_from(choice), revision=1) for choice in choices])

    before = keys()
    renamed = type("Renamed", (Hbv,), {"__module__": "moved"})
    assert runner.key("fit", renamed(), revision=1) == before[0]
    for kind, moved in ((Hbv, [1, 1, 0, 1, 0, 0]), (Lstm, [0, 1, 1, 1, 0, 1])):
        with monkeypatch.context() as patch:
            patch.setattr(kind, "revision", kind.revision + 1)
            assert (keys() != before).tolist() == moved


@pytest.mark.parametrize(
    ("edit", "counts"),
    [
        ({"model": MODEL + "+ 1"}, True),
        ({"deep": "RATE = 0.2"}, True),
        ({"unused": "x = 2"}, False),
    ],
)
def test_a_kernel_is_named_by_all_that_it_imports(package, edit, counts):
    package(model=MODEL, unused="x = 1", helpers="from reconstruct.deep import RATE", deep="RATE = 0.1")
    before = code.code_digest("reconstruct.model")
    package(**edit)
    assert (code.code_digest("reconstruct.model") != before) == counts


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: data[:-1] + b"\xff"]
)
def test_a_damaged_entry_is_never_read_and_is_rebuilt(runner, damage):
    entry = runner.map("squaring", square, {"a": {"x": 2}}).done["a"]
    entry.path.write_bytes(damage(entry.path.read_bytes()))
    with pytest.raises(DamagedEntryError):
        entry.load()
    assert runner.map("squaring", square, {"a": {"x": 2}}).done["a"].load() == {"square": 4}


def test_pruning_goes_by_the_last_use(tmp_path):
    cache = Cache(tmp_path)
    for key in ("used", "idle"):
        os.utime(cache.store("stage", key, b"data").path, (0, time.time() - 40 * 86400))
    cache.find("stage", "used")
    assert cache.prune(30)[0] == 1
    assert cache.find("stage", "used") and not cache.find("stage", "idle")


def test_files_count_by_their_content_and_by_whose_they_are(tmp_path):
    (old := tmp_path / "old").mkdir()
    (old / "A.csv").write_text("1")
    (old / "B.csv").write_text("2")
    before = named(tmp_path, "old/{basin}.csv"), named(tmp_path, "old/{basin}.csv", "A")
    new = shutil.move(old, tmp_path / "new")
    (new / "A.csv").touch()
    assert (named(tmp_path, "new/{basin}.csv"), named(new, "{basin}.csv", "A")) == before
    (new / "B.csv").write_text("3")
    assert named(new, "{basin}.csv", "A") == before[1]
    (new / "A.csv").write_text("2")
    (new / "B.csv").write_text("1")
    assert named(new, "{basin}.csv") != before[0]


def test_a_shapefiles_projection_and_a_stores_chunks_count(tmp_path):
    (tmp_path / "a.zarr" / "pr").mkdir(parents=True)
    (tmp_path / "a.shp").touch()
    for pattern, inner in (("a.shp", "a.prj"), ("a.zarr", "a.zarr/pr/0")):
        (tmp_path / inner).write_text("1")
        before = named(tmp_path, pattern)
        (tmp_path / inner).write_text("2")
        assert named(tmp_path, pattern) != before


def test_an_edit_that_keeps_size_and_modification_time_is_still_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(digests_module, "_SETTLING_NS", -1)
    (path := tmp_path / "a.csv").write_text("1")
    first, status = Digests(), path.stat()
    before = first.file(str(path))
    assert first.known
    time.sleep(0.02)
    path.write_text("2")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert Digests(first.known).file(str(path)) != before
