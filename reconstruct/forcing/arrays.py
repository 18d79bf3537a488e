"""Forcing from NetCDF and Zarr: scan the files, weigh the basins, then read each block once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reconstruct.basins.tasks import Map, in_tasks
from reconstruct.basins.terrain import mosaics
from reconstruct.core.basin import Basin
from reconstruct.core.errors import Finding, Findings, InputError
from reconstruct.core.periods import Period
from reconstruct.core.source import Files
from reconstruct.core.wording import listed
from reconstruct.forcing.blocks import BlockMeans, plan_blocks, read_grids
from reconstruct.forcing.joining import JoinedSource, Piece, join_files, scan_forcing
from reconstruct.forcing.overlap import LEAST_COVERAGE
from reconstruct.forcing.series import Slab, StoredSeries, Tally
from reconstruct.forcing.sources import NamedSource, SourceFiles, about
from reconstruct.forcing.weights import BasinWeigher, Weights, series_weights
from reconstruct.io.grids.files import open_raw
from reconstruct.io.grids.geometry import Grid, find_grid
from reconstruct.io.grids.variables import FileVariable
from reconstruct.io.tables.names import loose_id


class Weighing(NamedTuple):
    """A request for a basin's weights on the layout of `variable`, which has a `number` in the reader."""

    number: int
    named: NamedSource
    variable: FileVariable
    banded: bool


@dataclass
class _Layout:
    """The pieces of a source that share a grid and its chunks, and all that is read from them by basin."""

    number: int
    joined: JoinedSource
    pieces: list[Piece] = field(default_factory=list)
    weights: dict[str, Weights] = field(default_factory=dict)
    slabs: dict[str, list[Slab]] = field(default_factory=dict)
    tallies: dict[str, Tally] = field(default_factory=dict)
    seen: dict[str, np.ndarray] = field(default_factory=dict)


def weigh_basins(
    task: tuple[Sequence[tuple[Basin, list[Weighing]]], Files | None],
) -> tuple[dict[tuple[int, str], Weights], list[Finding]]:
    """Weigh some basins. Return the weights by the layout's number and the basin, and the findings."""
    work, dem = task
    tiles, findings, weights = mosaics(dem) if dem else None, Findings(), {}
    grids: dict[str, Grid | None] = {}
    rows_by_id = cache(_rows_by_id)
    for basin, weighings in work:
        weigher = BasinWeigher(basin, tiles, findings)
        for number, named, variable, banded in weighings:
            if variable.grid and variable.grid not in grids:
                with open_raw(variable.path) as dataset:
                    grids[variable.grid] = find_grid(dataset, variable.names[0], named.source.crs)
            with about(f"{named.name}: {variable.label}", findings, basin.id):
                if grid := grids.get(variable.grid or ""):
                    weights[number, basin.id] = weigher.weigh(grid, variable, named, banded)
                elif variable.ids is None or (len(variable.ids) == 1 and named.source.per_basin):
                    weights[number, basin.id] = series_weights(basin, named)
                else:
                    exact, loose = rows_by_id(variable.ids)
                    rows = exact[basin.id] or loose[loose_id(basin.id)]
                    if len(rows) != 1:
                        held = f"{listed(variable.ids)}, and {len(rows) or 'none'} for this basin"
                        raise InputError(f"it has series for {held}; make the ids agree")
                    weights[number, basin.id] = series_weights(basin, named, rows[0])
    return weights, findings.items


def _rows_by_id(labels: tuple[str, ...]) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
    """Index an array's rows by their exact ids, and by what a spreadsheet leaves of them."""
    exact, loose = defaultdict(list), defaultdict(list)
    for row, label in enumerate(labels):
        exact[label].append(row)
        loose[loose_id(label)].append(row)
    return exact, loose


@dataclass
class ArrayReader:
    """Reads every array source of a recipe for some basins, leaving their means in `folder`."""

    basins: Mapping[str, Basin]
    banded: frozenset[str]
    covariates: frozenset[str]
    dem: Files | None
    folder: Path
    findings: Findings
    map: Map

    def read(
        self, sources: Sequence[SourceFiles], periods: Mapping[str, Period | None]
    ) -> dict[tuple[NamedSource, str], StoredSeries]:
        """Return what is stored for each source and basin. Those with a fault are absent."""
        joined = list(self._scan(sources, periods))
        twins = _same_temperatures(joined)
        layouts = self._weigh([source for source in joined if twins[source] is source])
        # Temperature goes first, because the cells that it masks count for no other variable either.
        temperatures = [layout for layout in layouts if layout.joined.files.named.variable.lapsed]
        others = [layout for layout in layouts if not layout.joined.files.named.variable.lapsed]
        self._read(temperatures)
        masked = _masked_cells(temperatures)
        for layout in others:
            for basin in masked.keys() & layout.weights.keys():
                layout.weights[basin] = layout.weights[basin].without(masked[basin])
        self._read(others)
        by_source = defaultdict(list)
        for layout in layouts:
            by_source[layout.joined].append(layout)
        return {
            (source.files.named, basin): stored
            for number, source in enumerate(joined)
            for basin, stored in self._stored(source, by_source[twins[source]], number)
        }

    def _scan(
        self, sources: Sequence[SourceFiles], periods: Mapping[str, Period | None]
    ) -> Iterator[JoinedSource]:
        by_path: dict[str, dict[NamedSource, None]] = defaultdict(dict)
        for files in sources:
            for path in files.paths:
                by_path[path][files.named] = None
        tasks = [(path, list(named)) for path, named in by_path.items()]
        scans = {
            path: dict(zip(named, results, strict=True))
            for (path, named), results in zip(tasks, self.map(scan_forcing, tasks), strict=True)
        }
        for files in sources:
            scanned = [result for path in files.paths for result in scans[path][files.named]]
            with about(files.named.name, self.findings, files.owner):
                yield join_files(files, scanned, periods[files.named.name], self.findings)

    def _weigh(self, sources: Sequence[JoinedSource]) -> list[_Layout]:
        layouts: dict[object, _Layout] = {}
        for source in sources:
            for piece in source.pieces:
                key = (source, piece.variable.grid, piece.variable.ids, piece.variable.chunks[1:])
                layouts.setdefault(key, _Layout(len(layouts), source)).pieces.append(piece)
        numbered, weighings = list(layouts.values()), defaultdict(list)
        for layout in numbered:
            named, variable = layout.joined.files.named, layout.pieces[0].variable
            for basin in layout.joined.files.basins:
                weighings[basin].append(Weighing(layout.number, named, variable, named.name in self.banded))
        tasks = [(part, self.dem) for part in in_tasks([(self.basins[b], w) for b, w in weighings.items()])]
        for weights, findings in self.map(weigh_basins, tasks):
            self.findings.add(*findings)
            for (number, basin), basin_weights in weights.items():
                numbered[number].weights[basin] = basin_weights
        return numbered

    def _read(self, layouts: Sequence[_Layout]) -> None:
        layouts, plans = [layout for layout in layouts if layout.weights], []
        for layout in layouts:
            named, stem = layout.joined.files.named, self.folder / str(layout.number)
            least = 1e-12 if named.name in self.covariates else LEAST_COVERAGE
            possible = named.variable.possible_in(layout.joined.timeline.parts)
            plans.append(plan_blocks(layout.pieces, list(layout.weights.values()), least, possible, stem))
        results = iter(self.map(read_grids, [block for plan in plans for block in plan.blocks]))
        for layout, plan in zip(layouts, plans, strict=True):
            means: list[BlockMeans] = list(islice(results, len(plan.blocks)))
            files, faults = layout.joined.files, [fault for fault in means if isinstance(fault, InputError)]
            for fault in faults:
                self.findings.error(f"{files.named.name}: {fault}", files.owner)
            if faults:
                continue
            seen = np.logical_or.reduce([block.seen for block in means])
            for index, basin in enumerate(layout.weights):
                row = int(plan.first_rows[index])
                layout.slabs[basin] = [slab._replace(row=row) for block in means for slab in block.slabs]
                layout.tallies[basin] = sum((block.tallies[index] for block in means), Tally())
                layout.seen[basin] = seen[plan.places[index]]

    def _stored(
        self, source: JoinedSource, layouts: Sequence[_Layout], number: int
    ) -> Iterator[tuple[str, StoredSeries]]:
        """Gather each basin's means from the layouts of a source, or from those of its twin."""
        timeline = source.timeline.save(self.folder / f"{number}.days")
        for basin in source.files.basins:
            if all(basin in layout.slabs for layout in layouts):
                slabs = [slab for layout in layouts for slab in layout.slabs[basin]]
                tally = sum((layout.tallies[basin] for layout in layouts), Tally())
                rows = len(layouts[0].weights[basin].share) if source.files.named.name in self.banded else 1
                yield basin, StoredSeries(source.origin, timeline, slabs, source.rule, tally, rows)


def _masked_cells(temperatures: Sequence[_Layout]) -> dict[str, np.ndarray]:
    """Name each basin's cells that never have a temperature, if others do."""
    empty: dict[str, set[int]] = defaultdict(set)
    filled: dict[str, set[int]] = defaultdict(set)
    for layout in temperatures:
        for basin, seen in layout.seen.items():
            empty[basin].update(layout.weights[basin].name[~seen].tolist())
            filled[basin].update(layout.weights[basin].name[seen].tolist())
    return {basin: np.array([*empty[basin] - filled[basin]]) for basin in empty if filled[basin]}


def _same_temperatures(sources: Sequence[JoinedSource]) -> dict[JoinedSource, JoinedSource]:
    """Map each extreme of sub-daily temperature to a source of the very same values, and others to itself."""
    first: dict[object, JoinedSource] = {}
    twins = {source: source for source in sources}
    for source in sorted(sources, key=lambda source: source.files.named.name != "tas"):
        named, basins = source.files.named, tuple(source.files.basins)
        if named.variable.lapsed and source.timeline.parts > 1:
            steps = tuple((piece.variable.path, piece.variable.names, piece.steps) for piece in source.pieces)
            key = (named.source.model_dump_json(), basins, source.timeline.first, steps)
            twins[source] = first.setdefault(key, source)
    return twins
