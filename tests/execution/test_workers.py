import os
import socket
import sys
from contextlib import closing
from functools import partial

import pytest
import threadpoolctl

from reconstruct.core.device import Gpu, training_device
from reconstruct.core.errors import InputError
from reconstruct.execution import workers as workers_module
from reconstruct.execution.workers import WorkerError, Workers


def test_brief_tasks_start_no_process_and_every_task_has_one_thread(tmp_path):
    import numpy  # noqa: F401 (it loads a BLAS)

    with closing(Workers(2, None, tmp_path)) as workers, threadpoolctl.threadpool_limits(2):
        done = dict(workers.run([os.getpid] * 4 + [threadpoolctl.threadpool_info], brief=True))
    assert {pool["num_threads"] for pool in done.pop(4)} == {1}
    assert set(done.values()) == {os.getpid()}


@pytest.mark.parametrize(("asked", "free_gib", "started"), [(None, 100, 8), (None, 7, 3), (5, 7, 5)])
def test_no_more_workers_start_than_the_memory_holds_unless_asked(
    tmp_path, monkeypatch, asked, free_gib, started
):
    monkeypatch.setattr(workers_module.loky, "cpu_count", lambda: 8)
    monkeypatch.setattr(workers_module, "_available_gib", lambda: free_gib)
    monkeypatch.setattr(Workers, "_start", lambda self, count: sys.exit(count))
    workers = Workers(asked, None, tmp_path)
    workers.gib_each = 2
    with pytest.raises(SystemExit, match=f"^{started}$"):
        list(workers.run([os.getpid] * 2))


@pytest.mark.slow
def test_a_task_that_kills_local_workers_fails_alone(tmp_path):
    with closing(Workers(2, None, tmp_path)) as workers:
        done = dict(
            workers.run([partial(os._exit, 1), partial(int, "x"), *(partial(pow, n, 2) for n in range(4))])
        )
    assert "killed every worker" in str(done.pop(0))
    assert isinstance(done.pop(1), ValueError)
    assert done == {2: 0, 3: 1, 4: 4, 5: 9}


def squares_with_a_dying_worker(folder, condition):
    import dask
    import distributed  # noqa: F401 (its defaults must be there before any is changed)

    dying = f"import os\ndef dask_setup(worker):\n    if worker.name and {condition}:\n        os._exit(1)\n"
    with dask.config.set({"distributed.worker.preload": [dying]}), closing(Workers(2, None, folder)) as two:
        return dict(two.run([partial(pow, n, 2) for n in range(3)]))


@pytest.mark.slow
def test_workers_start_again_if_one_dies_as_it_starts(tmp_path, caplog):
    mark = str(tmp_path / "died")
    once = f"not os.path.exists({mark!r}) and not os.mkdir({mark!r})"
    assert squares_with_a_dying_worker(tmp_path, once) == {0: 0, 1: 1, 2: 4}
    assert (tmp_path / "died").exists()
    assert "cannot start" not in caplog.text


@pytest.mark.slow
def test_this_process_does_the_work_of_workers_that_never_start(tmp_path, caplog):
    assert squares_with_a_dying_worker(tmp_path, True) == {0: 0, 1: 1, 2: 4}
    assert caplog.text.count("The workers cannot start") == 1


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(workers_module, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(WorkerError, match=f"no Dask scheduler answers at {address}"):
            list(Workers(None, address, tmp_path).run([os.getpid]))


@pytest.mark.parametrize(("fault", "said"), [("code", "another version"), ("folder", "shared file system")])
def test_a_worker_with_other_code_or_without_the_workspace_refuses_the_work(tmp_path, fault, said):
    code = "other" if fault == "code" else workers_module.package_digest()
    with pytest.raises(WorkerError, match=said):
        workers_module._on_worker(os.getpid, code, tmp_path if fault == "code" else tmp_path / "unseen")


@pytest.mark.parametrize(("count", "scheduler"), [(0, None), (2, "tcp://127.0.0.1:0")])
def test_contradictory_workers_are_refused(tmp_path, count, scheduler):
    with pytest.raises(InputError):
        Workers(count, scheduler, tmp_path)


@pytest.mark.parametrize(
    ("asked", "free_gib", "device", "workers"),
    [
        ("auto", None, "cpu", 8),
        ("auto", 1, "cpu", 8),
        ("cpu", 80, "cpu", 8),
        ("auto", 80, "cuda", 8),
        ("cuda", 5, "cuda", 3),
    ],
)
def test_a_gpu_is_used_as_asked_by_no_more_workers_than_it_holds(
    tmp_path, monkeypatch, caplog, asked, free_gib, device, workers
):
    monkeypatch.setattr(workers_module, "first_gpu", lambda: free_gib and Gpu("Invented", free_gib))
    pool = Workers(8, None, tmp_path)
    assert dict(pool.run([training_device])) == {0: "cpu"}
    with caplog.at_level("INFO", "reconstruct"):
        pool.choose_device(asked)
    assert dict(pool.run([training_device])) == {0: device}
    assert pool._local_count() == workers
    assert ("on the GPU, Invented" if device == "cuda" else "on the CPU") in caplog.text


@pytest.mark.parametrize(
    ("gpu", "said"), [(None, "finds no GPU"), (Gpu("Invented", 0.5), "Invented is full")]
)
def test_cuda_without_a_usable_gpu_is_refused(tmp_path, monkeypatch, gpu, said):
    monkeypatch.setattr(workers_module, "first_gpu", lambda: gpu)
    with pytest.raises(InputError, match=said):
        Workers(1, None, tmp_path).choose_device("cuda")
