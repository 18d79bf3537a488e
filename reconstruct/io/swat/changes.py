"""Parameter changes in SWAT-CUP's notation: ``x__NAME.ext__group__texture__landuse__subbasins__slope``."""

import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion
from reconstruct.io.swat.layout import NOT_MODELLED, STRUCTURE, SWITCHES, WHOLE
from reconstruct.io.swat.project import Project
from reconstruct.io.text import decode

log = logging.getLogger(__name__)

#: How much to change, by each change's name.
Amounts: TypeAlias = Mapping[str, float] | pd.Series

_NOTATION = re.compile(
    r"(?P<how>[vra])__(?P<name>\w+?)(\((?P<columns>[^)]*)\))?(\{(?P<plants>[^}]*)\})?"
    r"\.(?P<extension>plant\.dat|[a-z]+)(?P<filters>__.*)?",
    re.IGNORECASE,
)
_FILTERS = ("group", "texture", "land_use", "subbasin", "slope")
_ALIASES = {"CLAY": "SOL_CLAY", "SUB_SNO": "SNO_SUB"}


def _numbers(text: str, change: str) -> list[int]:
    """Expand a list such as ``1,3-5``."""
    spans = [re.fullmatch(r"\s*(\d{1,6})(?:-(\d{1,6}))?\s*", part) for part in text.split(",")]
    if not all(spans):
        raise InputError(f"{change}: {text!r} is not a list of numbers such as 1,3-5")
    return [n for span in spans if span for n in range(int(span[1]), int(span[2] or span[1]) + 1)]


@dataclass(frozen=True, eq=False)
class Change:
    """A change to one parameter of a project, in the places that `where` marks.

    `how` is ``v`` to replace, ``r`` to multiply by one plus the amount, or ``a`` to add.
    """

    how: str
    key: str
    where: np.ndarray

    @classmethod
    def parse(cls, text: str, project: Project) -> Self:
        match = _NOTATION.fullmatch(text.strip())
        if not match:
            raise InputError(f"{text!r} is not in SWAT-CUP's notation, such as r__CN2.mgt or v__SOL_K(1).sol")
        name, extension = match["name"].upper(), match["extension"].lower()
        key = f"{_ALIASES.get(name, name)}.{extension}"
        if key in NOT_MODELLED:
            raise InputError(f"{text}: the engine does not model {NOT_MODELLED[key]}; leave this change out")
        known = [k for k in project.values if k.split(".")[0] not in STRUCTURE and k not in NOT_MODELLED]
        known = [k for k in known if not k.endswith(".cio")]
        if key not in known:
            hint = suggestion(key, known)
            raise InputError(f"{text}: {key} is not a parameter of the water balance; {hint}")
        values = project.values[key]
        where = np.isfinite(values)
        if match["columns"]:
            if values.ndim == 1:
                raise InputError(f"{text}: {name} has no layers, bands or months; leave out the brackets")
            where &= np.isin(np.arange(values.shape[1]) + 1, _numbers(match["columns"], text))
        if match["plants"]:
            if extension != "plant.dat":
                raise InputError(f"{text}: braces choose plants in plant.dat; operations cannot be changed")
            where &= np.isin(project.values["ICNUM.plant.dat"], _numbers(match["plants"], text))
        filters = (match["filters"] or "").split("__")[1:]
        if len(filters) > len(_FILTERS):
            raise InputError(f"{text}: at most five filters may follow, in the order {', '.join(_FILTERS)}")
        for label, wanted in zip(_FILTERS, filters, strict=False):
            if wanted:
                where[~_chosen(project, extension, label, wanted, text)] = False
        if not where.any():
            raise InputError(f"{text} matches nothing in the project; check its brackets and filters")
        return cls(match["how"].lower(), key, where)

    def applied(self, values: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """Change values of shape (set or 1, ...) by one amount for each set."""
        amounts = amounts.reshape(-1, *[1] * self.where.ndim)
        changed = amounts if self.how == "v" else values + (amounts if self.how == "a" else values * amounts)
        return np.where(self.where, np.round(changed) if self.key in WHOLE else changed, values)


def _chosen(project: Project, extension: str, label: str, wanted: str, change: str) -> np.ndarray:
    by_hru = extension in ("hru", "mgt", "sol", "gw")
    if label == "subbasin" and extension == "res":
        return np.isin(project.values["RES_SUB.res"], _numbers(wanted, change))
    if label == "subbasin" and (by_hru or extension in ("sub", "rte", "pnd")):
        subbasin = project.subbasin if by_hru else np.arange(len(project.values["SUB_KM.sub"]))
        return np.isin(subbasin + 1, _numbers(wanted, change))
    if not by_hru:
        raise InputError(f"{change}: .{extension} files cannot be chosen by {label.replace('_', ' ')}")
    return np.isin([name.upper() for name in project.labels[label]], wanted.upper().split(","))


def batch_values(project: Project, changes: Sequence[Change], amounts: np.ndarray) -> dict[str, np.ndarray]:
    """Apply (set, change) amounts in order. Every value gains a first axis: the set, or 1 if unchanged."""
    values = {key: value[None] for key, value in project.values.items()}
    for change, column in zip(changes, amounts.T, strict=True):
        values[change.key] = change.applied(values[change.key], column)
    return values


def changed(project: Project, changes: Amounts) -> Project:
    """Return a project with changes such as ``{"r__CN2.mgt": -0.1}`` applied in order."""
    changes = dict(changes)
    amounts = np.array([list(changes.values())], float)
    if not np.isfinite(amounts).all():
        raise InputError(f"every change needs a finite number, unlike some of {changes}")
    parsed = [Change.parse(text, project) for text in changes]
    for (text, amount), change in zip(changes.items(), parsed, strict=True):
        if change.how == "r" and amount < -1:
            log.warning("%s=%g reverses the sign of the values; for 10%% less, write -0.1.", text, amount)
    batch = batch_values(project, parsed, amounts)
    for key, allowed in SWITCHES.items():
        for value in batch[key][batch[key] != project.values[key]] if key in batch else ():
            if value not in allowed:
                raise InputError(f"{key} must be {allowed[0]} or {allowed[1]}, not {value:g}")
    return replace(project, values={key: value[0] for key, value in batch.items()})


def _amounts(path: Path | str | None, more: Sequence[str], example: str) -> dict[str, list[float]]:
    """Read lines that are like `example`, as many as a heading in SWAT-CUP's style asks for."""
    text = decode(Path(path).read_bytes()) if path else ""
    lines = [(f"{path}, line {n}: ", line) for n, line in enumerate(text.splitlines(), 1)]
    amounts: dict[str, list[float]] = {}
    most = None
    for place, line in [*lines, *(("", line) for line in more)]:
        words = line.partition("#")[0].replace("=", " ").split()
        if count := re.match(r"\s*(\d+)\s*:\s*(number of param)?", line, re.IGNORECASE):
            most = int(count[1]) if count[2] else most
        if not words or count or len(amounts) == most:
            continue
        if words[0] in amounts:
            raise InputError(f"{place}{words[0]} is given twice; keep one")
        with suppress(ValueError):
            amounts[words[0]] = [float(word) for word in words[1:]]
        if len(amounts.get(words[0], ())) != len(example.split()) - 1:
            raise InputError(f"{place}cannot read {line.strip()!r}; write it like {example!r}")
    if path and not amounts:
        raise InputError(f"{path} lists no change; write lines like {example!r}")
    return amounts


def read_changes(path: Path | str | None, more: Sequence[str] = ()) -> dict[str, float]:
    """Read names with amounts from a file such as SWAT-CUP's ``model.in``, then from `more`.

    >>> read_changes(None, ["r__CN2.mgt=-0.1", "v__ESCO.hru  0.7  # drier"])
    {'r__CN2.mgt': -0.1, 'v__ESCO.hru': 0.7}
    """
    return {name: amount for name, (amount,) in _amounts(path, more, "r__CN2.mgt -0.1").items()}


def read_ranges(path: Path | str) -> dict[str, tuple[float, float]]:
    """Read names with their lowest and highest amounts, as in SWAT-CUP's ``par_inf.txt``."""
    return {name: (low, high) for name, (low, high) in _amounts(path, (), "r__CN2.mgt -0.2 0.2").items()}
