"""The files that describe basins, as columns that are joined by id."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from reconstruct.basins.settings import BasinSettings, BasinSource
from reconstruct.core import units
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.wording import listed
from reconstruct.io.kinds import is_vector
from reconstruct.io.messages import file_name, naming
from reconstruct.io.sentinels import sentinel_mask
from reconstruct.io.station_lists import read_station_list
from reconstruct.io.tables.cells import is_value, numbers
from reconstruct.io.tables.names import (
    ID_NAMES,
    Ids,
    columns_named,
    folded,
    locate_column,
    require_column,
    split_heading,
)
from reconstruct.io.vectors import read_features

if TYPE_CHECKING:
    import geopandas as gpd

MAX_BASINS = 100_000


@dataclass(frozen=True, eq=False)
class BasinFile:
    """One file. `cells` is indexed by line; each row has an id, which is empty if it is of no basin.

    The first `aliases` columns repeat others under usual headings. `shapes` are as the file has them.
    """

    name: str
    cells: pd.DataFrame
    ids: list[str]
    id_column: int | None
    aliases: int
    shapes: "gpd.GeoSeries | None"
    decimal: str | None

    @cached_property
    def headings(self) -> list[str]:
        return [str(heading) for heading in self.cells.columns]


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a file."""

    file: BasinFile
    position: int

    @property
    def heading(self) -> str:
        return self.file.headings[self.position]

    @property
    def cells(self) -> pd.Series:
        return self.file.cells.iloc[:, self.position]

    def texts(self) -> dict[str, str]:
        """Give the cells that are filled, by basin."""
        pairs = zip(self.file.ids, map(as_text, self.cells.tolist()), strict=True)
        return {basin: text for basin, text in pairs if basin and text}

    def figures(self, findings: Findings, unit: str | None, codes_below: float) -> dict[str, float]:
        """Give the numbers by basin, in a unit and without gaps. A faulty cell is an error, and gives NaN."""
        cells, place = self.cells, f"{self.file.name}, column {self.heading!r}"
        faulty, scale, stated = np.zeros(len(cells), bool), np.nan, split_heading(self.heading)[1]
        if not pd.api.types.is_numeric_dtype(cells):
            cells = cells.map(as_text)
            faulty = cells.isin([cell for cell in cells.unique() if not is_value(cell)]).to_numpy()
        for basin, (line, cell) in compress(zip(self.file.ids, cells.items(), strict=True), faulty):
            if basin:
                fault = f"line {line}: {cell!r} is not a number; correct it, or leave it empty"
                findings.error(f"{place}, {fault}", basin)
        with findings.collecting(), naming(place):
            scale = units.conversion(stated, unit)[0] if stated and unit else 1.0
        with findings.collecting(), naming(place):
            values = numbers(cells.mask(faulty), self.file.decimal)
            gap = (np.isnan(values) & ~faulty) | (sentinel_mask(values) & (values < codes_below))
            pairs = zip(self.file.ids, (values * scale).tolist(), strict=True)
            return {basin: value for basin, value in compress(pairs, ~gap) if basin}
        return dict.fromkeys(filter(None, self.file.ids), np.nan)


def as_text(value: Any) -> str:
    """Write an attribute as text, without the ``.0`` that a GIS gives to whole numbers."""
    if not isinstance(value, str) and pd.isna(value):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()


def find_columns(files: Sequence[BasinFile], given: str | None, usual: Sequence[str] = ()) -> list[Column]:
    """Apply `locate_column` to each file. A column that a user has named must be in one of them."""
    columns = []
    for file in files:
        if not given or columns_named(file.headings, given):
            with naming(file.name):
                position = locate_column(file.headings, given, usual)
            columns += [] if position is None else [Column(file, position)]
    if given and files and not columns:
        with naming(listed((file.name for file in files), 2)):
            headings = dict.fromkeys(heading for file in files for heading in file.headings)
            require_column(sorted(headings, key=lambda heading: heading[:1] != given[:1]), given)
    return columns


def joined_texts(columns: Sequence[Column]) -> dict[str, str]:
    """Give each basin the first filled cell of some columns."""
    return {basin: text for column in reversed(columns) for basin, text in column.texts().items()}


def joined_figures(
    columns: Sequence[Column], findings: Findings, unit: str | None = None, codes_below: float = 0
) -> dict[str, float]:
    """Give each basin the first of some columns' `Column.figures`."""
    by_column = [column.figures(findings, unit, codes_below) for column in columns]
    return {basin: value for figures in reversed(by_column) for basin, value in figures.items()}


def read_files(settings: BasinSettings, findings: Findings) -> list[BasinFile]:
    """Read the files that list the basins, and then those that are joined to them.

    If one cannot be read, that goes to `findings` and none is returned: its lack would cause further faults.
    """
    unread = Findings()
    listing, *joined = (
        list(_read_source(source, settings.id, unread)) for source in (settings, *settings.join)
    )
    findings.add(*unread.items)
    for file in listing:
        for line in (line for line, basin in zip(file.cells.index, file.ids, strict=True) if not basin):
            findings.error(f"{file.name}: row {line} has no id; give it one, or remove it")
    _refuse_repeats(listing, findings)
    files, known = list(listing), Ids(basin for file in listing for basin in file.ids if basin)
    for source, added in zip(settings.join, joined, strict=True):
        for file in added:
            basin_of = known.assign(file.ids)
            files.append(replace(file, ids=[basin_of.get(label, "") for label in file.ids]))
            _refuse_repeats(files[-1:], findings)
        if known.all and added and not any(any(file.ids) for file in files[-len(added) :]):
            findings.error(
                f"{file_name(source.file)}: its ids ({listed(added[0].ids, 3)}) are not those of the basins "
                f"({listed(known.all, 3)}); name its column of ids, as in {{file: ..., id: ...}}"
            )
    return [] if unread.errors else files


def _refuse_repeats(files: Sequence[BasinFile], findings: Findings) -> None:
    seen: set[str] = set()
    for file in files:
        for basin in filter(None, file.ids):
            if basin in seen:
                findings.error(
                    f"{file.name}: its id appears more than once; keep one row, or set `id`", basin
                )
            seen.add(basin)


def _read_source(source: BasinSource, usual_id: str | None, findings: Findings) -> Iterator[BasinFile]:
    """Read the files of one pattern. Their ids are under its `id`, or else `usual_id` or a usual heading."""
    id_names = (folded(usual_id), *ID_NAMES) if usual_id else ID_NAMES
    stations: set[tuple[Any, ...]] = set()
    with findings.collecting():
        for basin in source.values_of("basin") if source.per_basin else [""]:
            for path in source.paths(basin or None):
                with findings.collecting():
                    file = _read_file(path, source, id_names, basin)
                    # GRDC describes a station in its daily file, and again in its monthly one.
                    if len(file.ids) == 1 and file.shapes is None:
                        if (station := (*file.ids, *file.cells.iloc[0])) in stations:
                            continue
                        stations.add(station)
                    yield file


def _read_file(path: str, source: BasinSource, id_names: Sequence[str], basin: str) -> BasinFile:
    shapes = None
    if is_vector(path):
        frame = read_features(path, layer=source.layer, crs=source.crs)
        shapes, cells = frame.geometry, pd.DataFrame(frame.drop(columns=frame.geometry.name))
        cells.index += 1
    else:
        with naming(file_name(path)):
            cells = read_station_list(path, source.sheet, [folded(source.id)] if source.id else id_names)
    with naming(file_name(path)):
        aliases = {usual: given for usual, given in source.headings.items() if "{" not in usual}
        places = [require_column(list(map(str, cells)), given) for given in aliases.values()]
        if aliases:
            cells = cells.iloc[:, [*places, *range(cells.shape[1])]].set_axis([*aliases, *cells], axis=1)
        headings = [str(heading) for heading in cells.columns]
        if not len(cells):
            raise InputError("it holds no basins; add one row or polygon for each")
        if len(cells) > MAX_BASINS:
            raise InputError(f"it has more than the limit of {MAX_BASINS:,} basins; split it by region")
        column = locate_column(headings, source.id, () if basin else id_names)
        if column is None and not basin:
            columns = listed(headings, 40) or "its columns"
            raise InputError(f"no column is plainly the id; set `id` to one of {columns}")
        ids = [basin] * len(cells) if column is None else list(map(as_text, cells.iloc[:, column].tolist()))
        file = BasinFile(file_name(path), cells, ids, column, len(aliases), shapes, source.decimal)
    spread = [(usual, given) for usual, given in source.headings.items() if usual not in aliases]
    return _spread(file, *spread[0]) if spread else file


def _spread(file: BasinFile, heading: str, given: str) -> BasinFile:
    """Make one row of a basin's several, with a column for each value of the column in braces."""
    before, _, rest = heading.partition("{")
    key, _, after = rest.partition("}")
    levels, values = (find_columns([file], name)[0].cells for name in (key, given))
    long = pd.Series(values.to_numpy(), [file.ids, before + levels.map(as_text) + after])
    if long.index.has_duplicates:
        raise InputError(f"{file.name}: basin {long.index[long.index.duplicated()][0][0]} has a {key} twice")
    wide = long.unstack()
    cells = wide.set_axis(range(1, len(wide) + 1))
    cells.attrs = file.cells.attrs
    return BasinFile(file.name, cells, list(wide.index), None, len(wide.columns), None, file.decimal)
