"""What differs between two releases, and which input made it differ."""

from collections.abc import Container, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.archive.basin_table import published_scores
from reconstruct.archive.manifest import WITHHELD, Manifest
from reconstruct.archive.published import Location, Published, as_published
from reconstruct.archive.stores import StoreReader
from reconstruct.archive.variables import BITS, FILLED
from reconstruct.core.message_table import MessageTable
from reconstruct.core.wording import listed

_SCORES = ("nse", "kge", "pbias", "rsr", "s_test", "coverage")
_MEASURED = ("discharge", "discharge_filled")
#: The scores, grades and trends of a release, each by basin and item.
_Cells = dict[str, dict[tuple[str, str], Any]]


class _Change(NamedTuple):
    """A row of the result of `diff`, before it has its cause."""

    basin: str
    what: str
    item: str
    old: Any = None
    new: Any = None
    variable: str | None = None
    median_percent: float | None = None
    worst_percent: float | None = None
    worst_time: str | None = None


def diff(old: Published | Location, new: Published | Location) -> pd.DataFrame:
    """List the changes from one release to another.

    Parameters
    ----------
    old, new : Published, path or URL
        One version each. Only the series whose checksums differ are read.

    Returns
    -------
    pandas.DataFrame
        One row for each change: the ``basin`` (empty for the whole release); ``what`` changed (period,
        metadata, input, basin, values, score, grade or trend) and which ``item``; the ``old`` and ``new``
        value; and as ``cause``, those of the basin's inputs that differ. For values, ``old`` and ``new``
        are means over the times that both releases have, in the unit of the ``variable``. The cause of a
        filled value also names each neighbour whose inputs differ. For ``discharge`` and
        ``discharge_filled``, ``median_percent`` and ``worst_percent`` tell how far the flow moved at the
        median time and at the ``worst_time``: as a share of its old value, or of a twentieth of its mean if
        that is more.

    Raises
    ------
    ReconstructError
        If either is no release, or a file that is read is missing or has been altered.
    """
    old, new = as_published(old), as_published(new)
    before, after = old.description.basins, new.description.basins
    terms = [release.table("basins").set_index("basin")["observations"].dropna() for release in (old, new)]
    relicensed = {basin for basin, stated in terms[1].items() if terms[0].get(basin, stated) != stated}
    causes = {
        basin: ", ".join(
            entry.fingerprints.differing(before[basin].fingerprints) + ["licence"] * (basin in relicensed)
        )
        for basin, entry in after.items()
        if basin in before
    }
    unchanged = {basin for basin, cause in causes.items() if not cause}
    shared, removed = list(causes), [basin for basin in before if basin not in after]
    causes |= {basin: new.description.missing.get(basin, "") for basin in removed}
    changes = [
        *_description(old.description, new.description),
        *(_Change(basin, "basin", "added") for basin in after if basin not in before),
        *(_Change(basin, "basin", "removed") for basin in removed),
        *_values(old, new, shared),
        *_cells(_judgements(old), _judgements(new), set(shared)),
    ]
    table = pd.DataFrame(changes, columns=list(_Change._fields), dtype=object)
    neighbours = _changed_neighbours(old, new, unchanged)

    def cause(row: _Change) -> str:
        own = causes.get(row.basin, "")
        if row.variable in FILLED and row.basin in neighbours:
            return ", ".join(filter(None, [own, neighbours[row.basin]]))
        # Significance is judged across all basins, and ungauged ones learn from the others.
        return own or "other basins" * (row.what == "trend" or row.variable is not None)

    table.insert(5, "cause", [cause(row) for row in changes])
    return MessageTable.of(table, "What differs between the releases", "The releases do not differ")


def _changed_neighbours(old: Published, new: Published, unchanged: set[str]) -> dict[str, str]:
    """Name, for each basin, those that fill it in either release and are not `unchanged`."""
    neighbours: dict[str, set[str]] = {}
    for row in (*old.table("neighbours").to_dict("records"), *new.table("neighbours").to_dict("records")):
        if row["neighbour"] not in unchanged:
            neighbours.setdefault(row["basin"], set()).add(row["neighbour"])
    return {basin: f"neighbour {listed(sorted(names))}" for basin, names in neighbours.items()}


def _differing(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [key for key in old | new if old.get(key) != new.get(key)]


def _description(old: Manifest, new: Manifest) -> Iterator[_Change]:
    if old.period != new.period:
        yield _Change("", "period", "period", "{} to {}".format(*old.period), "{} to {}".format(*new.period))
    before, after = (side.metadata.model_dump(mode="json", exclude_defaults=True) for side in (old, new))
    for key in _differing(before, after):
        yield _Change("", "metadata", key, before.get(key), after.get(key))
    if old.methods and new.methods and old.methods.stated != new.methods.stated:
        yield _Change("", "metadata", "credits")
    for name in _differing(old.inputs, new.inputs):
        was, now = old.inputs.get(name), new.inputs.get(name)
        # Without both checksums, there is no telling.
        if was and now and WITHHELD in (was, now):
            continue
        # A file that only moved is no change.
        if (was and was not in new.inputs.values()) or (now and now not in old.inputs.values()):
            yield _Change("", "input", name, was and was[:12], now and now[:12])


def _values(old: Published, new: Published, shared: list[str]) -> Iterator[_Change]:
    """Compare the series, reading only those whose checksums differ."""
    for step in old.description.stores | new.description.stores:
        if step in old.description.stores and step in new.description.stores:
            yield from _store_values(StoreReader(old, step), StoreReader(new, step), step, shared)
        else:
            yield _Change("", "values", f"{step} series {_fate(step, new.description.stores)}")


def _fate(name: str, new: Container[str]) -> str:
    return "added" if name in new else "removed"


def _store_values(old: StoreReader, new: StoreReader, step: str, basins: list[str]) -> Iterator[_Change]:
    overlap = cache(lambda: _overlap(old.dataset, new.dataset))
    for basin in basins:
        after = new.checksums(basin)
        for name in _differing(old.checksums(basin), after):
            whole = [series for store in (old, new) if (series := store.series(name, basin)) is not None]
            if len(whole) < 2:
                yield _Change(basin, "values", f"{step} {name} {_fate(name, after)}")
                continue
            was, now = (
                series.isel(at, missing_dims="ignore").data
                for series, at in zip(whole, overlap(), strict=True)
            )
            if moved := np.count_nonzero((was != now) & ~(np.isnan(was) & np.isnan(now))):
                means = (None, None) if name in BITS else (_mean(was), _mean(now))
                change = _Change(
                    basin, "values", f"{step} {name}: {moved} of {was.size} values", *means, name
                )
                if name in _MEASURED:
                    time = new.dataset["time"].isel(overlap()[1], missing_dims="ignore").to_numpy()
                    change = _with_distance(change, was, now, time)
                yield change


def _with_distance(change: _Change, was: np.ndarray, now: np.ndarray, time: np.ndarray) -> _Change:
    """Add how far a flow moved, at the median time and at the worst. Time is the last axis."""
    if not change.old or np.isnan(percent := 100 * (now - was) / np.maximum(was, change.old / 20)).all():
        return change
    worst = np.nanargmax(np.abs(percent))
    return change._replace(
        median_percent=float(np.nanmedian(np.abs(percent))),
        worst_percent=float(percent.flat[worst]),
        worst_time=str(time[worst % len(time)])[:10],
    )


def _overlap(old: xr.Dataset, new: xr.Dataset) -> list[dict[Any, np.ndarray]]:
    """Find, in each store, the positions of the labels that both have, on each axis that differs."""
    common = {
        dim: labels.intersection(new.indexes[dim])
        for dim, labels in old.indexes.items()
        if dim != "basin" and dim in new.indexes and not labels.equals(new.indexes[dim])
    }
    return [
        {dim: store.indexes[dim].get_indexer(labels) for dim, labels in common.items()}
        for store in (old, new)
    ]


def _mean(values: np.ndarray) -> float | None:
    known = values[np.isfinite(values)]
    return float(known.mean(dtype=float)) if known.size else None


def _judgements(release: Published) -> _Cells:
    cells: _Cells = {"score": {}, "grade": {}, "trend": {}}
    for row in published_scores(release.table("skill")).to_dict("records"):
        for score in filter(row.__contains__, _SCORES):
            cells["score"][row["basin"], f"{row['step']} {row['period']} {score}"] = row[score]
    for row in release.table("basins").to_dict("records"):
        cells["grade"][row["basin"], "grade"] = row.get("grade")
    for row in release.table("trends").to_dict("records"):
        for column in ("slope_per_year", "significant"):
            cells["trend"][row["basin"], f"{row['variable']} {column}"] = row[column]
    return cells


def _cells(old: _Cells, new: _Cells, basins: set[str]) -> Iterator[_Change]:
    for what in old:
        for basin, item in old[what] | new[what]:
            values = (side[what].get((basin, item)) for side in (old, new))
            was, now = (None if pd.isna(value) else value for value in values)
            if basin in basins and was != now:
                yield _Change(basin, what, item, was, now)
