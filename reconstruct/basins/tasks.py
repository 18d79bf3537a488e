"""How work on many basins is shared among workers."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")

#: ``map(function, items)``: the results in order, from this process or from workers.
Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]

BASINS_IN_A_TASK = 12


def in_tasks(items: Sequence[Item]) -> list[Sequence[Item]]:
    """Part basins into tasks that are each worth handing to a worker.

    >>> list(map(len, in_tasks(range(30))))
    [12, 12, 6]
    """
    return [items[start : start + BASINS_IN_A_TASK] for start in range(0, len(items), BASINS_IN_A_TASK)]
