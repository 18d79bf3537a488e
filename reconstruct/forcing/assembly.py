"""The last step for one basin: load its sources, check them, splice them and cut them to one period."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import numpy as np
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.core.errors import Finding, Findings, InputError
from reconstruct.core.periods import DAY, Period
from reconstruct.forcing import checks
from reconstruct.forcing.dataset import as_dataset
from reconstruct.forcing.series import Stored
from reconstruct.forcing.settings import ForcingSource
from reconstruct.forcing.splice import Part, Spliced, splice
from reconstruct.forcing.variables import VARIABLES, variable_of
from reconstruct.io.messages import naming

#: The days that pandas and xarray can date to the nanosecond.
EARLIEST, LATEST = np.datetime64("1678-01-01"), np.datetime64("2261-12-31")

_Span = tuple[np.datetime64, np.datetime64]


def banded_names(names: Mapping[str, object]) -> frozenset[str]:
    """Name the variables that are needed band by band."""
    return frozenset(["pr", "pet", *(["tas"] if "tas" in names else ["tasmin", "tasmax"])])


@dataclass(frozen=True)
class BasinJob:
    """Calling a job gives its basin's forcing, or None after an error, and the findings.

    `faults` are the errors that were found before it. It still checks the sources that could be read.
    """

    basin: Basin
    sources: Mapping[str, list[tuple[ForcingSource, Stored]]]
    banded: frozenset[str]
    covariates: frozenset[str]
    period: Period | None
    faults: tuple[Finding, ...]

    def __call__(self) -> tuple[xr.Dataset | None, list[Finding]]:
        findings, whole, cut = Findings(list(self.faults)), {}, {}
        note = partial(findings.note, basin=self.basin.id)
        for name in self.sources:
            with self._about(name, findings) as told:
                whole[name] = self._join(name, told)
        if whole.keys() - self.covariates:
            with findings.collecting(self.basin.id):
                span = self._span(whole, note)
                for name, joined in whole.items():
                    with self._about(name, findings) as told:
                        cut[name] = self._cut(name, joined, span, told)
                if "tasmin" in cut and "tasmax" in cut:
                    checks.check_extremes(
                        cut["tasmin"].series.values[0], cut["tasmax"].series.values[0], note
                    )
                if not findings.errors:
                    return as_dataset(cut, self.basin, self.banded, self.covariates, note), findings.items
        return None, findings.items

    @contextmanager
    def _about(self, name: str, findings: Findings) -> Iterator[checks.Note]:
        """Collect the notes and the error of one variable under its name."""
        with findings.collecting(self.basin.id), naming(name):
            yield lambda text: findings.note(f"{name}: {text}", self.basin.id)

    def _join(self, name: str, note: checks.Note) -> Spliced:
        variable, sources, parts = variable_of(name), self.sources[name], []
        # A splice is adjusted on its whole overlap, inside the period or not.
        period = self.period if self.period and len(sources) == 1 else (date.min, date.max)
        for source, stored in sources:
            series = stored.load().trimmed()
            checks.check_reading(stored, series, period, note)
            if name == "pr":
                checks.check_wet_spells(series, stored.label, period, note)
            checks.check_steady_units(
                series, stored.label, stored.units, variable, period, source.allow_jumps, note
            )
            unbounded = source.is_climate_model and variable.lapsed
            checks.check_mean(stored, series, variable.possible if unbounded else variable.usual)
            if name in self.banded:
                series = series.by_band(self.basin, lapsed=variable.lapsed)
            if variable.floor > -np.inf:
                series = replace(series, values=np.maximum(series.values, variable.floor))
            if source.fill_gaps:
                series = checks.fill_gaps(series, source.fill_gaps, interpolate=name != "pr", note=note)
            parts.append(Part(series, stored.label, stored.units, source.adjust, stored.product))
        signed = (
            name not in VARIABLES and len(parts) > 1 and any((part.series.values < 0).any() for part in parts)
        )
        joined = splice(parts, additive=variable.lapsed or signed, note=note)
        if not all(part.adjust for part in parts[1:]):
            allowed = any(source.allow_jumps for source, _ in sources)
            checks.check_steady_units(
                joined.series, joined.label, parts[0].units, variable, period, allowed, note
            )
        return joined

    def _span(self, whole: Mapping[str, Spliced], note: checks.Note) -> _Span:
        spans = {
            name: (one.series.first, one.series.after)
            for name, one in whole.items()
            if name not in self.covariates
        }
        starts, stops = zip(*spans.values(), strict=True)
        first, after = max(starts), min(stops)
        listed = "; ".join(f"{name} {start} to {stop - DAY}" for name, (start, stop) in spans.items())
        if self.period:
            first, after = np.datetime64(self.period[0], "D"), np.datetime64(self.period[1], "D") + DAY
        elif first >= after:
            raise InputError(f"the forcing variables share no day ({listed}); give sources that overlap")
        elif (first - min(starts)) + (max(stops) - after) > 31 * DAY:
            note(f"the forcing is cut to {first} to {after - DAY}, which all its variables cover ({listed})")
        modelled = all(source.is_climate_model for name in spans for source, _ in self.sources[name])
        if modelled and not self.period and first < LATEST:
            # Some scenarios run to 2300.
            after = min(after, LATEST + DAY)
        if first < EARLIEST or after - DAY > LATEST:
            raise InputError(
                f"the forcing runs from {first} to {after - DAY}; set `period` within {EARLIEST} to {LATEST}"
            )
        return first, after

    def _cut(self, name: str, whole: Spliced, span: _Span, note: checks.Note) -> Spliced:
        label, (first, after) = whole.label, span
        cut = whole.between(first, after)
        if name in self.covariates:
            if np.isnan(cut.series.values).all():
                raise InputError(
                    f"{label} has no value from {first} to {after - DAY}; remove it, or change `period`"
                )
        elif whole.series.first > first or whole.series.after < after:
            edge = (
                f"starts on {whole.series.first}"
                if whole.series.first > first
                else f"ends on {whole.series.after - DAY}"
            )
            raise InputError(
                f"{label} {edge}, and `period` is {first} to {after - DAY}; narrow `period`, add files, "
                "or list a second source to splice in"
            )
        else:
            checks.refuse_gaps(cut.series, label)
        if name in VARIABLES:
            checks.note_flat_lines(cut.series, VARIABLES[name], label, note)
        return cut
