"""What differs between two releases, and which input made it differ."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from reconstruct.archive.basin_table import published_scores
from reconstruct.archive.published import Location, Published, as_published

if TYPE_CHECKING:
    import xarray as xr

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
        # A file that only moved is no change.
        if (was and was not in new["inputs"].values()) or (now and now not in old["inputs"].values()):
            yield "", "input", name, was and was[:12], now and now[:12]


class _Store:
    """One store of a release, read only through files that match their checksums."""

    def __init__(self, release: Published, step: str) -> None:
        self.release, self.basins = release, list(release.manifest["basins"])
        self.paths: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for path in release.manifest["files"]:
            store, _, key = path.partition("/")
            name, _, chunk = key.partition("/")
            if store != f"{step}.zarr" or chunk.startswith("."):
                continue
            if name in release.manifest["stores"][step]:
                self.paths[self.basins[int(chunk.partition(".")[0])]][name].append(path)
            else:
                release.read(path)
        self.dataset = release.store(step)

    def checksums(self, basin: str) -> dict[str, list[str]]:
        files = self.release.manifest["files"]
        return {name: [files[path] for path in paths] for name, paths in self.paths[basin].items()}

    def series(self, name: str, basin: str, positions: dict[Any, np.ndarray]) -> np.ndarray:
        for path in self.paths[basin][name]:
            self.release.read(path)
        series = self.dataset.variables[name][self.basins.index(basin)].load()
        return series.isel(positions, missing_dims="ignore").to_numpy()


def _values(old: Published, new: Published, shared: list[str]) -> Iterator[_Change]:
    """Compare the series, reading only those whose checksums differ."""
    for step in old.manifest["stores"] | new.manifest["stores"]:
        if (step in old.manifest["stores"]) != (step in new.manifest["stores"]):
            yield (
                "",
                "values",
                f"{step} series {'added' if step in new.manifest['stores'] else 'removed'}",
                None,
                None,
            )
            continue
        stores = _Store(old, step), _Store(new, step)
        overlap = _overlap(*(store.dataset for store in stores))
        for basin in shared:
            before, after = (store.checksums(basin) for store in stores)
            for name in _differing(before, after):
                if name not in before or name not in after:
                    fate = "added" if name in after else "removed"
                    yield basin, "values", f"{step} {name} {fate}", None, None
                    continue
                was, now = (store.series(name, basin, at) for store, at in zip(stores, overlap, strict=True))
                moved = (was != now) & ~(np.isnan(was) & np.isnan(now))
                if moved.any():
                    item = f"{step} {name}: {moved.sum()} of {moved.size} values"
                    yield (
                        basin,
                        "values",
                        item,
                        *((None, None) if name == "flag" else (_mean(was), _mean(now))),
                    )


def _overlap(old: "xr.Dataset", new: "xr.Dataset") -> list[dict[Any, np.ndarray]]:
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


def some(names: Iterable[str], most: int = 8) -> str:
    """List the first few names, each once, and count the rest."""
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most} more" if len(unique) > most else "")


def summarise(changes: pd.DataFrame) -> list[str]:
    """Put the result of `diff` into a few sentences."""
    if changes.empty:
        return ["No basin, value, score, grade or trend changed."]
    of = {
        what: changes[changes["what"] == what]
        for what in ("period", "metadata", "input", "basin", "values", "score", "grade", "trend")
    }
    lines = [f"The period was {row.old} and is now {row.new}." for row in of["period"].itertuples()]
    if len(of["input"]):
        lines.append(f"Input files changed: {some(of['input']['item'])}.")
    lines += [f"Basins {fate}: {some(rows['basin'])}." for fate, rows in of["basin"].groupby("item")]
    whole = of["values"]["basin"] == ""
    lines += [f"The {item.replace('series', 'series were')}." for item in of["values"].loc[whole, "item"]]
    for cause, rows in of["values"][~whole].groupby("cause"):
        lines.append(f"Values changed in {some(rows['basin'])}" + (f" (cause: {cause})." if cause else "."))
    if len(of["score"]):
        nse = of["score"][of["score"]["item"].str.endswith("test nse")].dropna().drop_duplicates("basin")
        lines.append(f"Scores changed in {some(of['score']['basin'])}.")
        if len(nse):
            most = nse.loc[(nse["new"] - nse["old"]).astype(float).abs().idxmax()]
            lines[-1] += (
                f" Test NSE moved most in {most['basin']}, from {most['old']:.3f} to {most['new']:.3f}."
            )
    if len(grades := of["grade"]):
        moves = pd.Series([f"{row.basin} from {row.old} to {row.new}" for row in grades.itertuples()])
        lines.append(f"Grades changed: {some(moves)}.")
    if len(trends := of["trend"]):
        lines.append(f"Trends changed in {some(trends['basin'])}.")
        if len(flipped := trends[trends["item"].str.endswith("significant")]):
            lines[-1] += f" Their significance changed in {some(flipped['basin'])}."
    if len(of["metadata"]):
        lines.append(f"Metadata changed: {some(of['metadata']['item'])}.")
    return lines
