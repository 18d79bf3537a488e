"""The last step for one basin: load its sources, check them, splice them and cut them to one period."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.core.errors import Finding, Findings, InputError
from reconstruct.core.periods import DAY, Period
from reconstruct.forcing import checks
from reconstruct.forcing.dataset import as_dataset
from reconstruct.forcing.series import StoredSeries
from reconstruct.forcing.settings import ForcingSource
from reconstruct.forcing.sources import about
from reconstruct.forcing.splice import Spliced, splice
from reconstruct.forcing.variables import VARIABLES, variable_of

#: The days that pandas and xarray can date to the nanosecond.
EARLIEST, LATEST = np.datetime64("1678-01-01"), np.datetime64("2261-12-31")


@dataclass(frozen=True)
class BasinJob:
    """The task that finishes one basin. Calling it gives the forcing, or None after an error, and findings.

    `faults` are the errors that were found before it. It still checks the sources that could be read.
    """

    basin: Basin
    sources: Mapping[str, list[tuple[ForcingSource, StoredSeries]]]
    banded: frozenset[str]
    covariates: frozenset[str]
    period: Period | None
    faults: tuple[Finding, ...]
    partly: bool = False

    def __call__(self) -> tuple[xr.Dataset | None, list[Finding]]:
        findings, whole, cut, dataset = Findings(), {}, {}, None
        for name in self.sources:
            with about(name, findings) as report:
                whole[name] = self._join(name, report)
        if whole.keys() - self.covariates:
            with findings.collecting():
                first, after = self._span(whole, findings)
                for name, joined in whole.items():
                    with about(name, findings) as report:
                        cut[name] = self._cut(name, joined, first, after, report)
                if "tasmin" in cut and "tasmax" in cut:
                    checks.check_extremes(cut["tasmin"].series.mean, cut["tasmax"].series.mean, findings)
                if not (self.faults or findings.errors):
                    dataset = as_dataset(cut, self.basin, self.banded, self.covariates, findings)
        return dataset, [*self.faults, *(replace(finding, basin=self.basin.id) for finding in findings.items)]

    def _join(self, name: str, findings: Findings) -> Spliced:
        variable, sources, parts = variable_of(name), [source for source, _ in self.sources[name]], []
        # A splice is adjusted on its whole overlap, inside the period or not.
        period = self.period if self.period and len(sources) == 1 else (date.min, date.max)
        for source, stored in self.sources[name]:
            series = stored.load().trimmed()
            checks.check_reading(stored, series, period, findings)
            if name == "pr":
                if source.missing != () and series.step == "daily":
                    checks.refuse_gap_codes(series)
                checks.check_wet_spells(series, period, findings)
            checks.check_steady_units(series, variable, period, source.allow_jumps, findings)
            if (name == "pr" or variable.lapsed) and not (source.allow_jumps or source.is_climate_model):
                checks.refuse_odd_months(series, variable, period)
            unbounded = source.is_climate_model and variable.lapsed
            checks.check_mean(series, stored.rule, variable.possible if unbounded else variable.usual)
            if name in self.banded:
                series = series.by_band(self.basin, lapsed=variable.lapsed)
            if variable.floor > -np.inf:
                series = replace(series, values=np.maximum(series.values, variable.floor))
            if source.fill_gaps:
                series = checks.fill_gaps(series, source.fill_gaps, findings, interpolate=name != "pr")
            parts.append(series)
        signed = name not in VARIABLES and len(parts) > 1 and any((part.values < 0).any() for part in parts)
        adjust = [source.adjust for source in sources]
        joined = splice(parts, adjust, findings, additive=variable.lapsed or signed)
        if not all(adjust[1:]):
            allowed = any(source.allow_jumps for source in sources)
            checks.check_steady_units(joined.series, variable, period, allowed, findings)
        return joined

    def _span(self, whole: Mapping[str, Spliced], findings: Findings) -> tuple[np.datetime64, np.datetime64]:
        """Return the forcing's first day, and the day after its last."""
        needed = {name: joined.series for name, joined in whole.items() if name not in self.covariates}
        starts, stops = zip(*((series.first, series.after) for series in needed.values()), strict=True)
        first, after = max(starts), min(stops)
        spans = "; ".join(f"{name} {series.first} to {series.after - DAY}" for name, series in needed.items())
        if self.period:
            asked = np.datetime64(self.period[0], "D"), np.datetime64(self.period[1], "D") + DAY
            first, after = (max(first, asked[0]), min(after, asked[1])) if self.partly else asked
            if first >= after:
                raise InputError(f"its variables share no day of the period ({spans}); give sources that do")
        elif first >= after:
            raise InputError(f"the forcing variables share no day ({spans}); give sources that overlap")
        elif (first - min(starts)) + (max(stops) - after) > 31 * DAY:
            findings.note(
                f"the forcing is cut to {first} to {after - DAY}, which all its variables cover ({spans})"
            )
        modelled = all(source.is_climate_model for name in needed for source, _ in self.sources[name])
        if modelled and not self.period and first < LATEST:
            after = min(after, LATEST + DAY)  # Some scenarios run to 2300.
        if first < EARLIEST or after - DAY > LATEST:
            raise InputError(
                f"the forcing runs from {first} to {after - DAY}; set `period` within {EARLIEST} to {LATEST}"
            )
        return first, after

    def _cut(
        self, name: str, whole: Spliced, first: np.datetime64, after: np.datetime64, findings: Findings
    ) -> Spliced:
        series, cut, days = whole.series, whole.between(first, after), f"{first} to {after - DAY}"
        if name in self.covariates:
            if np.isnan(cut.series.values).all():
                raise InputError(f"{series.label} has no value from {days}; remove it, or change `period`")
            return cut
        if series.first > first or series.after < after:
            edge = f"starts on {series.first}" if series.first > first else f"ends on {series.after - DAY}"
            raise InputError(
                f"{series.label} {edge}, and `period` is {days}; narrow `period`, add files, "
                "or list a second source to splice in"
            )
        checks.refuse_gaps(cut.series)
        if name in VARIABLES:
            checks.note_flat_lines(cut.series, VARIABLES[name], findings)
        return cut
