import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec
import intake
import numpy as np
import pytest

from reconstruct.archive.catalog import refresh_catalog
from reconstruct.archive.diff import diff
from reconstruct.archive.published import Published
from reconstruct.archive.staging import Destination
from reconstruct.archive.verify import lost_files, verify
from reconstruct.archive.versions import list_versions
from reconstruct.core.errors import InputError, ReconstructError


def listed(workspace):
    catalog = intake.open_catalog(str(workspace / "catalogs/demo.yaml"))
    assert catalog["monthly"].read()["discharge"].notnull().all()
    return catalog.metadata["versions"]


@pytest.mark.parametrize("failing", ["discharge/0.0", "skill.csv", "manifest.json", "demo.yaml"])
def test_a_full_disk_leaves_a_whole_release_or_none(tmp_path, record, release_in, monkeypatch, failing):
    release_in(tmp_path, [record("A1")])
    write = Path.write_bytes

    def fill_up(path, data):
        if path.as_posix().endswith(failing):
            write(path, data[:10])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, data)

    with monkeypatch.context() as patch, pytest.raises(ReconstructError, match="No space left"):
        patch.setattr(Path, "write_bytes", fill_up)
        release_in(tmp_path, [record("A1", seed=1)])
    versions = sorted(path.name for path in (tmp_path / "outputs/demo").iterdir())
    assert versions == (["1.0.0", "1.0.1"] if failing == "demo.yaml" else ["1.0.0"])
    assert [*tmp_path.rglob("*.draft"), *tmp_path.rglob(".draft-*")] == []
    assert listed(tmp_path) == ["1.0.0"]
    refresh_catalog(tmp_path / "outputs", "demo", tmp_path / "catalogs")
    assert listed(tmp_path) == versions


KILLED = """
import os, signal, sys
from pathlib import Path
from benchmarks.invented_records import invented_record
from reconstruct.archive.parts import pack_basin
from reconstruct.archive.record import NewRelease
from reconstruct.archive.writer import publish
workspace = Path(sys.argv[1])
publish(NewRelease("demo", ["Z9"]), [pack_basin(invented_record("Z9", 2005))], outputs=workspace / "outputs",
        catalogs=workspace / "catalogs", page=lambda draft: os.kill(os.getpid(), signal.SIGKILL))
"""


def test_a_killed_writer_leaves_nothing_that_the_next_one_minds(tmp_path, record, release_in):
    release_in(tmp_path, [record("A1")])
    assert (
        subprocess.run([sys.executable, "-c", KILLED, tmp_path], cwd=Path(__file__).parents[2]).returncode
        == -9
    )
    assert list(tmp_path.rglob("Z9.csv"))
    assert listed(tmp_path) == [path.name for path in (tmp_path / "outputs/demo").iterdir()] == ["1.0.0"]
    assert verify(release_in(tmp_path, [record("A1", seed=1)])) == []
    assert not list(tmp_path.rglob("Z9.csv"))


def test_two_writers_take_turns(tmp_path, record, release_in):
    records = [record("A1", seed=seed) for seed in (0, 1)]
    with ThreadPoolExecutor(2) as pool:
        releases = list(pool.map(lambda one: release_in(tmp_path, [one]), records))
    assert listed(tmp_path) == ["1.0.0", "1.0.1"]
    for release, given in zip(releases, records, strict=True):
        assert verify(release) == []
        np.testing.assert_array_equal(release.store("daily")["discharge"][0], given.daily["discharge"])


@pytest.fixture(scope="module")
def s3():
    """An S3 server on loopback, and made-up credentials for it."""
    moto = pytest.importorskip("moto.server")
    server = moto.ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    options = {
        "key": "dummy-key",
        "secret": "dummy-secret",
        "endpoint_url": endpoint,
        "client_kwargs": {"region_name": "eu-west-1"},
    }
    with pytest.MonkeyPatch.context() as patch:
        # Should any call lose its options, it still goes to this server and looks nowhere else.
        settings = {
            "ACCESS_KEY_ID": "dummy-key",
            "SECRET_ACCESS_KEY": "dummy-secret",
            "ENDPOINT_URL": endpoint,
        }
        settings |= {
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
        }
        for name, value in settings.items():
            patch.setenv(f"AWS_{name}", value)
        patch.setitem(fsspec.config.conf, "s3", options)
        fsspec.filesystem("s3").mkdir("bucket")
        yield options
    server.stop()


def small(record, seed=0):
    whole = record("A1", seed=seed)
    return record("A1", seed=seed, daily=None, yearly=None, monthly=whole.monthly[["discharge", "flag"]])


def test_releases_go_to_s3_and_open_from_there(tmp_path, record, release_in, s3):
    options = {"outputs": "s3://bucket/plain"}
    old, new = (release_in(tmp_path, [small(record, seed)], **options) for seed in (0, 1))
    assert verify(Published(old.url, s3)) == verify(new) == lost_files(new) == []
    assert "values" in set(diff(old, new)["what"])
    assert b"dummy" not in (tmp_path / "catalogs/demo.yaml").read_bytes() + new.read("catalog.yaml")
    local = intake.open_catalog(str(tmp_path / "catalogs/demo.yaml"), storage_options=s3)
    remote = intake.open_catalog(f"{old.url}/catalog.yaml", storage_options=s3)
    for catalog, seed in ((local, 1), (local(version="1.0.0"), 0), (remote, 0)):
        expected = record("A1", seed=seed).monthly["discharge"]
        np.testing.assert_array_equal(catalog["monthly"].read()["discharge"][0], expected)
        np.testing.assert_allclose(catalog["monthly_csv"].read()["discharge"], expected, rtol=1e-6)
    with pytest.raises(InputError, match="already exists"):
        release_in(tmp_path, [small(record)], version="1.0.0", **options)


def test_a_broken_upload_is_no_version_and_only_its_workspace_resumes_it(
    tmp_path, record, release_in, s3, monkeypatch
):
    options = {"outputs": "s3://bucket/broken"}
    fs = fsspec.filesystem("s3", **s3)

    def cut_off(self, draft, version):
        fs.pipe_file(f"{self.root}/{version}/daily/left-over.csv", b"1")
        monkeypatch.setattr(Destination, "release_claim", lambda self: None)
        raise KeyboardInterrupt

    monkeypatch.setattr(Destination, "commit", cut_off)
    with pytest.raises(KeyboardInterrupt):
        release_in(tmp_path / "first", [small(record)], **options)
    monkeypatch.undo()
    assert list_versions("s3://bucket/broken", "demo") == []
    with pytest.raises(InputError, match="another run is writing it"):
        release_in(tmp_path / "second", [small(record)], version="1.0.0", **options)
    resumed = release_in(tmp_path / "first", [small(record)], **options)
    assert (resumed.version, verify(resumed)) == ("1.0.0", [])
    assert fs.ls("bucket/broken/demo", refresh=True) == ["bucket/broken/demo/1.0.0"]


@pytest.mark.parametrize("same_path", [False, True])
def test_two_writers_never_mix_on_a_store_that_ignores_conditions(
    tmp_path, record, release_in, monkeypatch, same_path
):
    """The second writer comes while the first uploads. Containers can have the same address and paths."""
    store = type(fsspec.filesystem("memory"))
    pipe_file, commit, later = store.pipe_file, Destination.commit, []
    monkeypatch.setattr(store, "pipe_file", lambda self, path, value, **_: pipe_file(self, path, value))
    first, outputs = tmp_path / "first", f"memory://{tmp_path.name}"

    def overtaken(self, draft, version):
        monkeypatch.setattr(Destination, "commit", commit)
        first.rename(tmp_path / "aside")
        second = first if same_path else tmp_path / "second"
        with ThreadPoolExecutor(1) as pool:
            later.append(pool.submit(release_in, second, [small(record, 1)], outputs=outputs).result(60))
        second.rename(tmp_path / "done")
        (tmp_path / "aside").rename(first)
        commit(self, draft, version)

    monkeypatch.setattr(Destination, "commit", overtaken)
    releases = [release_in(first, [small(record, 0)], outputs=outputs), *later]
    assert [release.version for release in releases] == ["1.0.0", "1.0.1"]
    for seed, release in enumerate(releases):
        assert verify(release) == []
        expected = record("A1", seed=seed).monthly["discharge"]
        np.testing.assert_array_equal(release.store("monthly")["discharge"][0], expected)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"")], ids=["lost", "cut"])
def test_run_follows_a_damaged_release_with_a_whole_one(creek, caplog, damage):
    old = creek.run(creek.flow).release
    assert not creek.run(creek.flow).written
    damage(Path(old.root, "daily.zarr/discharge/0.0"))
    new = creek.run(creek.flow)
    assert (new.written, new.release.version, verify(new.release)) == (True, "1.0.1", [])
    assert caplog.text.count("is damaged (lost or cut: daily.zarr/discharge/0.0)") == 1
    assert len(verify(old)) == 1
    assert not creek.run(creek.flow).written


def test_a_failed_upload_is_cleared_away(tmp_path, record, release_in, monkeypatch):
    fs, outputs = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    put_file = type(fs).put_file

    def fail_at_the_end(self, source, target, **options):
        if target.endswith("catalog.yaml"):
            raise OSError("quota exceeded")
        put_file(self, source, target, **options)

    monkeypatch.setattr(type(fs), "put_file", fail_at_the_end)
    with pytest.raises(ReconstructError, match="quota exceeded"):
        release_in(tmp_path, [small(record)], outputs=outputs)
    assert fs.find(outputs) == []


def test_a_store_that_cannot_be_reached_is_explained(monkeypatch):
    def refuse(*_, **__):
        raise RuntimeError("Unable to locate credentials")

    monkeypatch.setattr(type(fsspec.filesystem("memory")), "ls", refuse)
    with pytest.raises(InputError, match="cannot reach memory://host/demo: Unable to locate credentials"):
        list_versions("memory://me:password@host", "demo")
    with pytest.raises(InputError, match="Protocol not known"):
        list_versions("s4://bucket", "demo")


def test_a_workspace_reached_through_a_link_can_still_be_moved(tmp_path, record, release_in):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    release_in(tmp_path / "link", [small(record)])
    assert listed((tmp_path / "real").rename(tmp_path / "moved")) == ["1.0.0"]
