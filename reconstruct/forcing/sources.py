"""What the readers of arrays and of tables share: a source, its files, its units and its findings."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reconstruct.core import units
from reconstruct.core.errors import Findings, InputError
from reconstruct.forcing.settings import ForcingSource
from reconstruct.forcing.variables import Variable, variable_of
from reconstruct.io.grids.products import ACCUMULATED, Description
from reconstruct.io.messages import naming


class NamedSource(NamedTuple):
    """A source, the name of its forcing variable, and its place in that variable's list of sources."""

    name: str
    place: int
    source: ForcingSource

    @property
    def variable(self) -> Variable:
        return variable_of(self.name)

    def target_units(self, given: str | None) -> str:
        """The units in which the variable is kept. A further input keeps its own, with totals made daily."""
        short_name = Description(self.source.variable or self.name, given).short_name
        total = (self.source.accumulation or short_name in ACCUMULATED) and units.is_amount(given or "")
        return self.variable.units or (f"{given} day-1" if total else given or "unknown")


class SourceFiles(NamedTuple):
    """Files of a source, and the basins that they serve. `owner` is the basin, if they are one basin's."""

    named: NamedSource
    basins: list[str]
    paths: list[str]
    owner: str | None


def scale_to(target: str, given: str | None, days: np.ndarray, label: str) -> tuple[np.ndarray, float]:
    """Return each step's scale, and the offset, from a file's units to the target."""
    if (given or "unknown") == target:
        return np.ones(len(days)), 0.0
    if not given:
        raise InputError(f"{label} states no units; set `units`, such as {target}")
    with naming(label):
        scale, offset = units.conversion(given, target, days=days)
    return np.broadcast_to(scale, len(days)), offset


@contextmanager
def about(name: str, findings: Findings, basin: str | None = None) -> Iterator[Findings]:
    """Collect the findings of a block, and its error, under the name of a variable."""
    inner = Findings()
    with inner.collecting():
        yield inner
    for finding in inner.items:
        findings.add(replace(finding, message=f"{name}: {finding.message}", basin=finding.basin or basin))
