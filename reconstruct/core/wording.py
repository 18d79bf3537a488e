"""Putting faults and notes into few words."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from reconstruct.core.errors import Finding

if TYPE_CHECKING:
    from pydantic import ValidationError

#: pydantic puts the alternatives of a union, by their types' names, among the keys.
_TYPE = re.compile(r"[\[(]|^(float|int|str|bool)$")


def listed(names: Iterable[str], most: int = 8) -> str:
    """Join the first few names, and count the others.

    >>> listed("ABCD", most=2)
    'A, B and 2 more'
    """
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most} more" if len(unique) > most else "")


def counted(count: int, noun: str) -> str:
    """Put a number before a noun.

    >>> counted(1, "basin"), counted(2, "basin")
    ('1 basin', '2 basins')
    """
    return f"{count} {noun}{'s' * (count != 1)}"


def joined(words: Iterable[str]) -> str:
    """Join distinct words as a sentence does.

    >>> joined("ABAC"), joined("A")
    ('A, B and C', 'A')
    """
    unique = list(dict.fromkeys(words))
    return " and ".join(filter(None, [", ".join(unique[:-1]), *unique[-1:]]))


def grouped(findings: Iterable[Finding], most: int | None = 10) -> list[str]:
    """Put findings into lines. Of those that differ only in basin, file and numbers, spell out the first few.

    >>> gaps = [Finding("note", f"{name}.csv has {n} gaps", name) for n, name in enumerate("ABC", 9)]
    >>> grouped(gaps, most=1)
    ['basin A: A.csv has 9 gaps', 'likewise in 2 more basins: B, C']
    """
    kinds: dict[object, list[Finding]] = {}
    for finding in findings:
        # A message may name the basin's own file.
        kind = re.sub(r"\d[\d.,]*|\S*\w\.[a-zA-Z]\S*", "#", finding.message) if finding.basin else finding
        kinds.setdefault(kind, []).append(finding)
    lines = []
    for alike in kinds.values():
        basins = list(dict.fromkeys(str(finding.basin) for finding in alike))
        shown = set(basins if most is None or len(basins) <= most + 1 else basins[:most])
        lines += [str(finding) for finding in alike if str(finding.basin) in shown]
        if others := basins[len(shown) :]:
            lines.append(f"likewise in {len(others)} more basins: {listed(others)}")
    return lines


def described(faults: "ValidationError", given: Any = None) -> Iterator[str]:
    """Yield a line for each fault of some settings. With what was `given`, a lone source gets no number."""
    for fault in faults.errors():
        where, message = ".".join(_keys(fault["loc"], given)), fault["msg"].removeprefix("Value error, ")
        if fault["type"] in ("dict_type", "model_type"):
            message = "give keys and their values, as in {key: value}"
        if fault["type"] != "value_error" and isinstance(fault["input"], str | int | float):
            message += f", not {fault['input']!r}"
        if fault["type"] == "missing":
            yield f"{where} is missing; add it"
        else:
            yield f"{where}: {message}" if where else message


def _keys(place: Iterable[str | int], given: Any) -> Iterator[str]:
    for key in place:
        if isinstance(key, int):
            if not isinstance(given, dict | str):
                yield str(key + 1)
                given = given[key] if isinstance(given, list) and key < len(given) else None
        elif not _TYPE.search(key):
            yield key
            given = given.get(key) if isinstance(given, dict) else None
