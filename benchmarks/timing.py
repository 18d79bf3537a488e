"""Timing a call in this process."""

import time
from collections.abc import Callable
from typing import Any


def best_time(job: Callable[[], Any], runs: int = 3) -> tuple[float, Any]:
    """Return the least CPU seconds of several calls, and the last one's result."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        result = job()
        times.append(time.process_time() - start)
    return min(times), result
