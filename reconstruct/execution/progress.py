"""Progress of long steps: a bar on a terminal, and an occasional line in a log."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

log = logging.getLogger(__name__)

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 20
_WORTH_A_LINE_SECONDS = 3


def tracked(items: Iterable[Item], title: str, total: int, *, brief: bool = False) -> Iterator[Item]:
    """Pass items through, showing how many have come if the package's log is shown.

    A step that may be `brief` leaves no line in the log unless it turns out not to be.
    """
    if not log.isEnabledFor(logging.INFO):
        yield from items
        return
    started, terminal = time.monotonic(), sys.stderr.isatty()
    if not (terminal or brief):
        log.info("%s: 0 of %d", title, total)
    yield from (_with_bar if terminal else _with_lines)(items, title, total)
    seconds = time.monotonic() - started
    if not brief or seconds > _WORTH_A_LINE_SECONDS:
        log.info("%s: %d done in %.1f s", title, total, seconds)


def _with_bar(items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, refresh_per_second=2
    ) as bar:
        yield from bar.track(items, total=total, description=title)


def _with_lines(items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    shown = time.monotonic()
    for count, item in enumerate(items, 1):
        if count < total and time.monotonic() - shown > _SECONDS_BETWEEN_LINES:
            log.info("%s: %d of %d", title, count, total)
            shown = time.monotonic()
        yield item
