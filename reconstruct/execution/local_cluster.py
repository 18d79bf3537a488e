"""Starting and stopping Dask workers on this machine."""

import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import loky  # noqa: F401 (it registers its way to start processes)

if TYPE_CHECKING:
    from distributed import Client

#: What a start raises if a worker dies in it.
START_FAULTS = RuntimeError, OSError
_STARTS, _JOIN_SECONDS = 3, 30

_SETTINGS = {
    # loky's processes do not import the user's script again, so it needs no `__main__` guard.
    "distributed.worker.multiprocessing-method": "loky",
    # Killed workers leave semaphores, which the tracker removes; that is its job, and no news.
    "distributed.nanny.pre-spawn-environ.PYTHONWARNINGS": "ignore:resource_tracker",
    # Dask has glibc give every large array back at once, which costs a page fault for each page of the next.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**27,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    # Bookkeeping that takes time from the few cores, and that independent tasks do not need.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.worker-ttl": None,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextmanager
def local_cluster(count: int, scratch: Path) -> Iterator["Client"]:
    """Give a client of so many new workers, and stop them afterwards."""
    import dask
    from distributed.utils import silence_logging_cmgr

    # The cluster's own silence ends before the last word about the workers that are killed.
    with dask.config.set(_SETTINGS, temporary_directory=str(scratch)), silence_logging_cmgr(logging.CRITICAL):
        # Dask replaces a worker that dies later, but not one that dies as it starts.
        for starts_left in reversed(range(_STARTS)):
            with ExitStack() as stack:
                try:
                    client = _start(count, stack)
                except START_FAULTS:
                    if starts_left:
                        continue
                    raise
                yield client
                return


def _start(count: int, stack: ExitStack) -> "Client":
    """Start so many local workers, all of them or none. Closing the `stack` stops them."""
    from distributed import Client, LocalCluster
    from distributed.core import Status

    # Children inherit this, which leaves Ctrl-C to the process that can stop them all in order.
    with ExitStack() as starting:
        with suppress(ValueError, AttributeError):
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            starting.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked)
        cluster = LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            # Without TLS, any other user of the machine could run code through these ports.
            security=True,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
        stack.callback(_kill_workers, cluster)
        client = stack.enter_context(Client(cluster, set_as_default=False))
    states = [nanny.status for nanny in cluster.workers.values()]
    if states.count(Status.running) < count:
        raise RuntimeError(f"of {count}, Dask reports {[state.name for state in states]}")
    # A worker that has joined but does not yet run gets no task, and none is moved to it later.
    client.wait_for_workers(count, timeout=_JOIN_SECONDS)
    return client


def _kill_workers(cluster: Any) -> None:
    """Stop at once. Workers keep nothing of value, and asking them would wait for their tasks."""
    import psutil
    from distributed.core import Status

    for nanny in list(cluster.workers.values()):
        nanny.status = Status.closing_gracefully
        with suppress(psutil.NoSuchProcess):
            if nanny.pid:
                psutil.Process(nanny.pid).kill()
