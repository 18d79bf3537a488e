"""Filling in a recipe whose ``basins`` is the folder of a large-sample data set, such as Caravan."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from reconstruct.core.source import Files
from reconstruct.core.wording import listed

#: Past this, the folder is more likely a whole disk than a data set.
MAX_FILES = 500_000

_UNITS = {"pr": "mm/day", "tas": "degC", "tasmin": "degC", "tasmax": "degC"}

#: Part of a recipe, before it is validated.
Section = dict[str, Any]


def with_dataset(recipe: Section, folder: Path) -> Section:
    """Add the tables, forcing and gauges of the data set that ``basins`` names, if it names one.

    A source that the recipe gives with a ``file`` replaces the data set's, and one without amends it.
    """
    basins = recipe.get("basins")
    basins = basins if isinstance(basins, dict) else {"file": basins}
    typed, *joined = _as_list(basins.get("file")) or [None]
    if not isinstance(typed, str | Path) or not (root := folder / Path(typed).expanduser()).is_dir():
        return recipe
    if not (dataset := _recognise(root, str(typed))):
        return recipe
    first, *tables = dataset.tables
    attributes = [name for table in dataset.tables for name in table.pop("attributes", ())]
    rain = Files.model_validate(dataset.sources["pr"]["file"], context={"folder": folder})
    defaults = {"attributes": attributes, "faulty": "leave out", "available": rain.values_of("basin")}
    gauges, weather = dataset.sources.pop("gauges", None), recipe.get("forcing", {})
    if isinstance(weather, dict):
        # The mean of one product does not go with the extremes of another.
        replaced = any(name in _UNITS and name != "pr" and not _amends(weather[name]) for name in weather)
        kept = {name: source for name, source in dataset.sources.items() if name == "pr" or not replaced}
        weather = kept | {name: _amended(kept.get(name), source) for name, source in weather.items()}
    return recipe | {
        "basins": defaults | dataset.basins | basins | {"file": [first, *tables, *joined]},
        "forcing": weather,
        **({"gauges": _amended(gauges, recipe.get("gauges", {}))} if gauges else {}),
    }


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _amends(source: Any) -> bool:
    return isinstance(source, dict) and "file" not in source


def _amended(usual: Section | None, given: Any) -> Any:
    return usual | given if usual and _amends(given) else given


@dataclass(frozen=True)
class _Dataset:
    """What a folder holds of one layout: keys of ``basins``, its tables, and its forcing and ``gauges``."""

    name: str
    basins: Section
    tables: list[Section]
    sources: dict[str, Section]


def _recognise(root: Path, typed: str) -> _Dataset | None:
    """Tell which data set a folder holds. A folder of shapes or a Zarr store is none, and no fault."""
    if root.suffix.lower() in (".gdb", ".zarr"):
        return None
    contents = _Contents(root, typed)
    layouts = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())
    marked = [layout for layout in layouts if contents.find(layout["tables"][0])]
    datasets = [dataset for layout in marked if "pr" in (dataset := _located(layout, contents)).sources]
    if len(datasets) > 1:
        raise ValueError(f"basins: {typed} holds {listed(d.name for d in datasets)}; name the folder of one")
    if marked and not datasets:
        raise ValueError(
            f"basins: {typed} has a table of {marked[0]['name']}, and none of its time series; unpack them "
            "there, name the folder that holds both, or name the tables themselves in `basins.file`"
        )
    if not datasets:
        raise ValueError(
            f"basins: {typed} is a folder, and holds no unpacked data set of a known layout "
            f"({listed((layout['name'].split()[0] for layout in layouts), 20)}); "
            f"name its files, as in {typed.rstrip('/')}/*.csv"
        )
    return datasets[0]


def _located(layout: Section, contents: "_Contents") -> _Dataset:
    credit = {"credit": layout["credit"]}
    tables = [table | credit for entry in layout["tables"] if (table := contents.find(entry))]
    sources = {}
    for name in (name for name in (*_UNITS, "gauges") if name in layout):
        more = {"units": _UNITS[name]} if name in _UNITS else {"name": layout["name"]}
        if source := contents.find({"file": layout.get("series"), **more, **credit, **layout[name]}):
            sources[name] = source
    return _Dataset(layout["name"], layout.get("basins", {}), tables, sources)


class _Contents:
    """The files under a folder, as the recipe would name them. Downloads unpack to any depth."""

    def __init__(self, root: Path, typed: str) -> None:
        self._root, self._typed = root, Path(typed).as_posix()
        self._paths: list[str] = []
        for folder, below, names in os.walk(root, followlinks=True):
            below[:] = [name for name in below if not re.fullmatch(r"\..*|__MACOSX|.*\.zarr", name)]
            place = Path(folder).as_posix()
            self._paths += [f"{place}/{name}" for name in names if not name.startswith(".")]
            if len(self._paths) > MAX_FILES:
                raise ValueError(
                    f"basins: {typed} holds over {MAX_FILES:,} files; name the data set's own folder"
                )

    def find(self, entry: str | Section) -> Section | None:
        """Complete the `file` of a layout's entry to a pattern, or return None if it matches nothing."""
        entry = {"file": entry} if isinstance(entry, str) else entry
        for ending in _as_list(entry["file"]):
            pieces = re.split(r"(\*\*/|\*|\{basin\})", ending)
            wild = {"**/": "(?:.*/)?", "*": "[^/]*", "{basin}": "[^/]+"}
            pattern = re.compile(f"/{''.join(wild.get(piece, re.escape(piece)) for piece in pieces)}$")
            paths = (path for path in self._paths if path.endswith(pieces[-1]) and pattern.search(path))
            folders = {path.rpartition("/")[0] for path in paths}
            if folders:
                inside = [Path(folder).relative_to(self._root).parts for folder in folders]
                return entry | {"file": "/".join([self._typed, *_pattern(inside), ending.rpartition("/")[2]])}
        return None


def _pattern(folders: list[tuple[str, ...]]) -> list[str]:
    """Give the parts of a glob that matches some folders.

    >>> _pattern([("daymet", "01"), ("daymet", "02")]), _pattern([("csv",), ("csv", "more")])
    (['daymet', '*'], ['csv', '**'])
    """
    parts = [names[0] if len(set(names)) == 1 else "*" for names in zip(*folders, strict=False)]
    return parts + ["**"] * (len(set(map(len, folders))) > 1)
