"""Running independent tasks: in this process, on local Dask workers or on any Dask cluster."""

import logging
import sys
import threading
import time
import traceback
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, Literal

import loky
from threadpoolctl import ThreadpoolController

from reconstruct.core.code import package_digest
from reconstruct.core.device import Device, Gpu, first_gpu, training_on
from reconstruct.core.errors import InputError, ReconstructError
from reconstruct.core.source import downloading_to
from reconstruct.execution.local_cluster import START_FAULTS, local_cluster

if TYPE_CHECKING:
    from distributed import Client, Future

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 15
#: Less work than this is done before new processes would have imported their libraries and shared it.
_WORTH_STARTING_SECONDS = 5
#: What a process needs on a GPU, most of it for CUDA itself. It keeps that until it ends.
_GPU_GIB_EACH = 1.5

#: torch's random state and HDF5 belong to a whole process, so its threads must take turns.
_TURN = threading.Lock()


class WorkerError(ReconstructError):
    """The cluster cannot do the work, whatever the task."""


class Workers:
    """Workers that start when they are first needed. Each runs one task at a time, on one thread.

    Parameters
    ----------
    count : int, optional
        The number of local processes; by default, one for each core, or as many as the memory holds.
    scheduler : str, optional
        The address of a ``dask scheduler``, to use in their place.
    shared : Path
        A folder that every worker must see.

    Attributes
    ----------
    gib_each : float
        The memory that a worker may come to need.
    eager : bool
        Whether long tasks are known to be coming, so that workers may as well start for brief ones.
    """

    def __init__(self, count: int | None, scheduler: str | None, shared: Path) -> None:
        if count is not None and count < 1:
            raise InputError(f"workers is {count}; give 1 or more")
        if count is not None and scheduler:
            raise InputError("give workers or a scheduler, not both: a cluster brings its own workers")
        self._count, self._scheduler, self._shared = count, scheduler, shared
        self.gib_each, self.eager = 1.0, False
        self._staffed = True
        self._device: Device | None = None
        self._client: Client | None = None
        self._stack = ExitStack()

    def run(self, tasks: Sequence[Callable[[], Any]], *, brief: bool = False) -> Iterator[tuple[int, Any]]:
        """Yield each task's index with its result, or with the exception that it raised, as it ends.

        Tasks that may be `brief` run in this process until it is clear that workers would be quicker.
        """
        if self._scheduler and self._client is None:
            self._client = self._connect(self._scheduler)
        tasks = [partial(_within, self._device or "cpu", self._shared, task) for task in tasks]
        waiting, seconds = deque(enumerate(tasks)), list[float]()
        while waiting and self._client is None:
            # A first task also pays for imports and compilation, so it is no measure of the others.
            slow = len(seconds) > 1 and min(seconds) * len(waiting) > _WORTH_STARTING_SECONDS
            if (not brief or self.eager or slow) and len(waiting) > 1 and self._local_count() > 1:
                self._client = self._start(self._local_count())
            else:
                (index, task), started = waiting.popleft(), time.monotonic()
                result = _attempt(task)
                seconds.append(time.monotonic() - started)
                yield index, result
        if self._client is not None:
            yield from self._there(self._client, iter(waiting))

    def choose_device(self, asked: Device | Literal["auto"]) -> None:
        """Settle where networks train, say so, and keep no more local workers than a GPU has room for."""
        if self._device is not None:
            return
        gpu = None if asked == "cpu" else dict(self.run([first_gpu], brief=True))[0]
        if isinstance(gpu, Gpu) and (room := int(gpu.free_gib / _GPU_GIB_EACH)):
            self._device = "cuda"
            log.info("Networks train on the GPU, %s.", gpu.name)
            if not self._scheduler and room < self._local_count():
                log.info("Its %.1f GiB of free memory allow %d workers.", gpu.free_gib, room)
                self.close()
                self._count = room
        elif asked == "cuda":
            why = f"{gpu.name} is full" if isinstance(gpu, Gpu) else gpu or "PyTorch finds no GPU"
            raise InputError(f"`device` is cuda, but {why}; set it to cpu or auto")
        else:
            self._device = "cpu"
            log.info("Networks train on the CPU.")

    def close(self) -> None:
        """Stop local workers, or withdraw from a cluster."""
        self._client = None
        self._stack.close()

    def _local_count(self) -> int:
        if self._count is None:
            cores, gib = loky.cpu_count(), _available_gib()
            self._count = max(1, min(cores, int(gib / self.gib_each)))
            if self._count < cores:
                log.info("%.1f GiB of free memory allow %d workers; --workers sets more.", gib, self._count)
        return self._count

    def _connect(self, address: str) -> "Client":
        from distributed import Client

        try:
            return self._stack.enter_context(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as fault:
            raise WorkerError(
                f"no Dask scheduler answers at {address}; check the address, such as tcp://host:8786"
            ) from fault

    def _start(self, count: int) -> "Client | None":
        """Start local workers, or else settle for this process, which gives the same values."""
        try:
            return self._stack.enter_context(local_cluster(count, self._shared))
        except START_FAULTS as fault:
            log.warning(
                "The workers cannot start (%s), so one process does the work.", fault.__cause__ or fault
            )
            self._count = 1
            return None

    def _there(self, client: "Client", waiting: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
        running: dict[Future, int] = {}
        ended: SimpleQueue[Future] = SimpleQueue()
        token = self._shared / uuid.uuid4().hex
        token.parent.mkdir(parents=True, exist_ok=True)
        token.touch()
        code = package_digest() if self._scheduler else None
        while True:
            for index, task in islice(waiting, max(0, self._room(client) - len(running))):
                key = f"reconstruct-{token.name}-{index}"
                future = client.submit(_on_worker, task, code, token, key=key)
                future.add_done_callback(ended.put)
                running[future] = index
            if not running:
                return
            with suppress(Empty):
                future = ended.get(timeout=2)
                yield running.pop(future), _result(future)

    def _room(self, client: "Client") -> int:
        """Tell how many tasks to have out at once: few, so that no worker idles while another has a queue."""
        if not self._scheduler:
            return self._local_count()
        try:
            count = len(client.nthreads())
        except Exception as fault:
            raise WorkerError("the Dask scheduler was lost; run again to resume") from fault
        if self._staffed and not count:
            log.warning("The cluster has no workers; waiting for some.")
        self._staffed = count > 0
        # Tasks in hand hide the network's delay, and tell an adaptive cluster to grow.
        return max(2 * count, 1)


def _available_gib() -> float:
    """Tell how much memory is free, within the limit of a container or a batch job."""
    import psutil
    from distributed.system import memory_limit

    return min(psutil.virtual_memory().available, memory_limit() - psutil.Process().memory_info().rss) / 2**30


def _result(future: "Future") -> Any:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        return ReconstructError("it killed every worker that tried it; they may need more memory")
    except Exception as fault:
        raise WorkerError(f"the cluster cannot do the work: {fault}") from fault


def _on_worker(task: Callable[[], Any], code: str | None, token: Path) -> Any:
    if code and code != package_digest():
        raise WorkerError(
            "a worker has another version of streamflow-reconstruct; install the same everywhere"
        )
    if not token.exists():
        raise WorkerError(f"a worker cannot see {token.parent}; put the workspace on a shared file system")
    with _TURN:
        result = _attempt(task)
    if isinstance(result, Exception):
        # A traceback does not survive the way back.
        result.add_note("On the worker:\n" + "".join(traceback.format_tb(result.__traceback__)))
    return result


def _within(device: Device, shared: Path, task: Callable[[], Any]) -> Any:
    with training_on(device), downloading_to(shared):
        return task()


def _attempt(task: Callable[[], Any]) -> Any:
    try:
        with _thread_pools(len(sys.modules)).limit(limits=1):
            return task()
    except Exception as fault:
        return fault


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Look for thread pools only after an import, since that takes as long as a small task."""
    return ThreadpoolController()
