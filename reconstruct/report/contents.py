"""A release as its figures read it, with any observations that only the producer may see."""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from reconstruct.archive.published import Location, Published, as_published
from reconstruct.archive.stores import StoreReader
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, Step, as_days, period_bounds
from reconstruct.core.settings import suggestion


class TableRow(dict[str, Any]):
    """The cells of one row, by column. A table leaves out a column that no basin has, which reads as None."""

    def __missing__(self, name: str) -> None:
        return None


class Contents:
    """Tables and series of one release, each read once.

    `observed` maps basins to runoff in mm/day, and takes the place of any published observations.
    """

    def __init__(
        self, release: Published | Location, observed: Mapping[str, Observations] | None = None
    ) -> None:
        self.release = as_published(release)
        self.private = observed or {}
        self.table = cache(self.release.table)
        self._rows: dict[str, dict[str, list[TableRow]]] = {}

    @cached_property
    def _stores(self) -> dict[str, StoreReader]:
        return {step: StoreReader(self.release, step) for step in self.release.description.stores}

    def axis(self, step: str, dim: str) -> pd.Index:
        return self._stores[step].dataset.indexes[dim]

    @cached_property
    def days(self) -> dict[str, np.ndarray]:
        """The time axis of each step."""
        return {step: as_days(self.axis(step, "time")) for step in self.release.steps}

    @cached_property
    def is_ensemble(self) -> bool:
        """Whether each basin has series on (scenario, climate_model), as projections do."""
        return "scenario" in self._stores["monthly"].dataset.dims

    @cached_property
    def has_realisations(self) -> bool:
        """Whether there are realisations, on which the tests of change are then made."""
        return any("discharge_realisations" in store.dataset for store in self._stores.values())

    @cached_property
    def contradicted(self) -> set[str]:
        """The basins whose gauge contradicts their trend of annual runoff."""
        trends = self.trends
        return (
            set(trends.query("variable == 'runoff_mm' and verdict == 'contradicted'")["basin"])
            if len(trends)
            else set()
        )

    @cached_property
    def trends(self) -> pd.DataFrame:
        """The table of trends, with a verdict on each that was tested, whatever the release's format."""
        trends = self.release.table("trends")
        if trends.empty:
            return trends
        if "verdict" not in trends:
            # Format 1 only tested whether the simulation of annual runoff drifts from the gauge.
            shared = self.table("observed_trends")
            drifting = shared.query("significant")["basin"] if "significant" in shared else []
            drifts = trends["basin"].isin(drifting) & (trends["variable"] == "runoff_mm")
            trends["verdict"] = np.where(drifts, "contradicted", "unverified")
            trends["significant"] &= ~drifts
        return trends.assign(verdict=trends["verdict"].where(trends["p"].notna()))

    @cached_property
    def mean_depths(self) -> pd.DataFrame:
        """Each basin's mean annual and seasonal runoff in `discharge`. The trends have the realisations'."""
        annual = self.table("annual")
        return (
            annual.set_index("basin").filter(regex="_mm$").groupby("basin").mean() if len(annual) else annual
        )

    @cached_property
    def upstream(self) -> dict[str, list[str]]:
        """The basins that flow straight into each basin that has any."""
        basins = self.table("basins")
        return basins.groupby("downstream")["basin"].agg(list).to_dict() if "downstream" in basins else {}

    def rows(self, table: str, basin: str, variable: str | None = None) -> list[TableRow]:
        """Return one basin's rows of a table, with None for what is missing."""
        if table not in self._rows:
            whole = self.trends if table == "trends" else self.table(table)
            grouped = self._rows[table] = {}
            names = whole.columns.tolist()
            for values in whole.to_numpy(object, na_value=None).tolist():
                row = TableRow(zip(names, values, strict=True))
                grouped.setdefault(row["basin"], []).append(row)
        return [
            row for row in self._rows[table].get(basin, []) if not variable or row["variable"] == variable
        ]

    def basin(self, basin: str) -> TableRow:
        if basin not in (known := self.release.description.basins):
            raise InputError(f"the release has no basin {basin!r}; {suggestion(str(basin), list(known))}")
        return self.rows("basins", basin)[0]

    def carried(self, basin: str) -> dict[str, str]:
        """Return as text a basin's cells in the columns that came from the producers' own table."""
        cells = {name: self.basin(basin)[name] for name in self.release.description.carried}
        return {
            name: f"{cell:.15g}" if isinstance(cell, float) else str(cell)
            for name, cell in cells.items()
            if cell is not None
        }

    def series(self, step: str, name: str, basin: str) -> np.ndarray | None:
        """Return one basin's values, or None where it has none."""
        stored = self._stores[step].series(name, basin) if step in self._stores else None
        return stored.data if stored is not None and np.isfinite(stored.data).any() else None

    def observed(self, basin: str) -> Observations | None:
        """Return the observed discharge in m3/s, on periods that the release covers."""
        if basin in self.private:
            discharge = self.private[basin].scaled(self.basin(basin)["area_km2"] / 86.4)
            return discharge.on_axis(self.days[self.release.steps[0]]) or None
        if self.basin(basin)["observations"] != "published":
            return None
        daily, monthly = self._published("daily", basin), self._published("monthly", basin)
        # A month without daily values still has its mean, from a ten-day or monthly gauge.
        monthly = monthly[~np.isin(monthly.start, period_bounds(daily.start, "monthly")[0])]
        joined = [
            np.concatenate([getattr(daily, key), getattr(monthly, key)]) for key in ("start", "end", "value")
        ]
        return Observations(*joined)[np.argsort(joined[0])] or None

    def _published(self, step: Step, basin: str) -> Observations:
        values = self.series(step, "discharge_observed", basin)
        if values is None:
            return Observations.none()
        known = np.isfinite(values)
        return Observations(*period_bounds(self.days[step][known], step), values[known].astype(float))


def label(row: TableRow) -> str:
    """Name a basin for a heading."""
    return f"{row['name']} ({row['basin']})" if row["name"] and row["name"] != row["basin"] else row["basin"]


def column(rows: list[TableRow], name: str) -> np.ndarray:
    """Return one column of some rows as numbers, with NaN for what is missing."""
    return np.array([row[name] for row in rows], float)
