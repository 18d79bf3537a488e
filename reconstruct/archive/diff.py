"""What differs between two releases, and which input made it differ."""

from collections.abc import Container, Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.archive.basin_table import published_scores
from reconstruct.archive.published import Location, Published, as_published
from reconstruct.archive.stores import StoreReader

COLUMNS = ["basin", "what", "item", "old", "new", "cause"]
_Change = tuple[str, str, str, Any, Any]

_SCORES = ("nse", "kge", "pbias", "rsr", "s_test", "coverage")


def diff(old: Published | Location, new: Published | Location) -> pd.DataFrame:
    """List the changes from one release to another.

    Returns
    -------
    pandas.DataFrame
        One row for each change: the ``basin`` (empty for the whole release); ``what`` changed (period,
        metadata, input, basin, values, score, grade or trend) and which ``item``; the ``old`` and ``new``
        value; and as ``cause``, those of the basin's inputs that differ. For values, ``old`` and ``new``
        are means over the times that both releases have.
    """
    old, new = as_published(old), as_published(new)
    before, after = old.manifest["basins"], new.manifest["basins"]
    shared = [basin for basin in after if basin in before]
    causes = {
        basin: ", ".join(_differing(before[basin]["fingerprints"], after[basin]["fingerprints"]))
        for basin in shared
    }
    causes |= {basin: new.manifest["missing"].get(basin, "") for basin in before if basin not in after}
    changes = [
        *_description(old.manifest, new.manifest),
        *((basin, "basin", "added", None, None) for basin in after if basin not in before),
        *((basin, "basin", "removed", None, None) for basin in before if basin not in after),
        *_values(old, new, shared),
        *_cells("score", _scores(old), _scores(new), shared),
        *_cells("grade", _grades(old), _grades(new), shared),
        *_cells("trend", _trends(old), _trends(new), shared),
    ]
    table = pd.DataFrame(changes, columns=COLUMNS[:-1], dtype=object)
    table["cause"] = [
        # Significance is judged across all basins, so it can change in a basin that did not.
        causes.get(basin) or ("other basins" if what == "trend" else "")
        for basin, what, *_ in changes
    ]
    return table


def _differing(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [key for key in old | new if old.get(key) != new.get(key)]


def _description(old: dict[str, Any], new: dict[str, Any]) -> Iterator[_Change]:
    if old["period"] != new["period"]:
        yield "", "period", "period", " to ".join(old["period"]), " to ".join(new["period"])
    for key in _differing(old["metadata"], new["metadata"]):
        yield "", "metadata", key, old["metadata"].get(key), new["metadata"].get(key)
    for name in _differing(old["inputs"], new["inputs"]):
        was, now = old["inputs"].get(name), new["inputs"].get(name)
        # Without both checksums, there is no telling.
        if was and now and "withheld" in (was, now):
            continue
        # A file that only moved is no change.
        if (was and was not in new["inputs"].values()) or (now and now not in old["inputs"].values()):
            yield "", "input", name, was and was[:12], now and now[:12]


def _values(old: Published, new: Published, shared: list[str]) -> Iterator[_Change]:
    """Compare the series, reading only those whose checksums differ."""
    for step in old.manifest["stores"] | new.manifest["stores"]:
        if step in old.manifest["stores"] and step in new.manifest["stores"]:
            yield from _store_values(StoreReader(old, step), StoreReader(new, step), step, shared)
        else:
            yield "", "values", f"{step} series {_fate(step, new.manifest['stores'])}", None, None


def _fate(name: str, new: Container[str]) -> str:
    return "added" if name in new else "removed"


def _store_values(old: StoreReader, new: StoreReader, step: str, basins: list[str]) -> Iterator[_Change]:
    overlap = cache(lambda: _overlap(old.dataset, new.dataset))
    for basin in basins:
        after = new.checksums(basin)
        for name in _differing(old.checksums(basin), after):
            whole = [series for store in (old, new) if (series := store.series(name, basin)) is not None]
            if len(whole) < 2:
                yield basin, "values", f"{step} {name} {_fate(name, after)}", None, None
                continue
            was, now = (
                series.isel(at, missing_dims="ignore").data
                for series, at in zip(whole, overlap(), strict=True)
            )
            if moved := np.count_nonzero((was != now) & ~(np.isnan(was) & np.isnan(now))):
                means = (None, None) if name == "flag" else (_mean(was), _mean(now))
                yield basin, "values", f"{step} {name}: {moved} of {was.size} values", *means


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


def _scores(release: Published) -> dict[tuple[str, str], Any]:
    return {
        (row["basin"], f"{row['step']} {row['period']} {score}"): row[score]
        for row in published_scores(release.table("skill")).to_dict("records")
        for score in _SCORES
        if score in row
    }


def _grades(release: Published) -> dict[tuple[str, str], Any]:
    return {(row["basin"], "grade"): row.get("grade") for row in release.table("basins").to_dict("records")}


def _trends(release: Published) -> dict[tuple[str, str], Any]:
    return {
        (row["basin"], f"{row['variable']} {column}"): row[column]
        for row in release.table("trends").to_dict("records")
        for column in ("slope_per_year", "significant")
    }


def _cells(
    what: str, old: dict[tuple[str, str], Any], new: dict[tuple[str, str], Any], basins: list[str]
) -> Iterator[_Change]:
    shared = set(basins)
    for basin, item in old | new:
        was, now = (None if pd.isna(value := cells.get((basin, item))) else value for cells in (old, new))
        if basin in shared and was != now:
            yield basin, what, item, was, now
