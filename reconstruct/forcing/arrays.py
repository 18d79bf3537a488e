"""Forcing from NetCDF and Zarr: scan the files, weigh the basins, then read each block once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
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
from reconstruct.forcing.blocks import Layout, Reading, plan_blocks, read_grids
from reconstruct.forcing.feeds import Feed, Piece, Wanted, make_feed, scan_forcing
from reconstruct.forcing.overlap import LEAST_COVERAGE
from reconstruct.forcing.series import Slab, Stored, Tally, save_timeline
from reconstruct.forcing.variables import variable_of
from reconstruct.forcing.weights import Surveyor, Weights, series_weights
from reconstruct.io.grids.files import open_raw
from reconstruct.io.grids.geometry import Grid, find_grid
from reconstruct.io.grids.layers import Layer
from reconstruct.io.tables.names import loose_id


class Request(NamedTuple):
    """A source, the basins that share its files, and those files."""

    wanted: Wanted
    basins: tuple[str, ...]
    paths: list[str]


class Frame(NamedTuple):
    """What must be known to weigh basins on some of a source's files, which share one layout."""

    wanted: Wanted
    layer: Layer
    banded: bool


@dataclass
class _Stream:
    """The pieces of a feed that share a layout, and the basins' weights on it."""

    feed: Feed
    pieces: list[Piece] = field(default_factory=list)
    weights: dict[str, Weights] = field(default_factory=dict)


def weigh_basins(
    task: tuple[Sequence[tuple[Basin, Mapping[int, Frame]]], Files | None],
) -> tuple[dict[tuple[int, str], Weights], list[Finding]]:
    """Weigh some basins, each on its numbered frames."""
    work, files = task
    dem = mosaics(files) if files else None
    findings, weights = Findings(), {}
    grids: dict[str, Grid | None] = {}
    for basin, frames in work:
        surveyor = Surveyor(basin, dem, findings)
        for number, (wanted, layer, banded) in frames.items():
            lapsed = variable_of(wanted.name).lapsed
            if layer.grid and layer.grid not in grids:
                with open_raw(layer.path) as dataset:
                    grids[layer.grid] = find_grid(dataset, layer.names[0], wanted.source.crs)
            try:
                if grid := grids.get(layer.grid or ""):
                    weights[number, basin.id] = surveyor.weigh(
                        grid, layer, wanted.source, banded=banded, lapsed=lapsed
                    )
                else:
                    row = _row_of(basin.id, layer, wanted)
                    weights[number, basin.id] = series_weights(basin, wanted.source, row, lapsed=lapsed)
            except InputError as fault:
                findings.error(f"{wanted.name}: {layer.label}: {fault}", basin.id)
    return weights, findings.items


def _row_of(basin: str, layer: Layer, wanted: Wanted) -> int:
    if layer.ids is None or (len(layer.ids) == 1 and wanted.source.per_basin):
        return 0
    rows = _rows_by_id(layer.ids).get(basin) or _rows_by_id(layer.ids, loose_id).get(loose_id(basin), [])
    if len(rows) != 1:
        found = f"{listed(layer.ids)}, and {len(rows) or 'none'} for this basin"
        raise InputError(f"it has series for {found}; make the ids agree")
    return rows[0]


@lru_cache(maxsize=16)
def _rows_by_id(labels: tuple[str, ...], key: Callable[[str], str] = str) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        rows.setdefault(key(label), []).append(row)
    return rows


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
        self, requests: Sequence[Request], periods: Mapping[str, Period | None]
    ) -> dict[tuple[Wanted, str], Stored]:
        """Return what is stored for each source and basin. Those with a fault are absent."""
        feeds = list(self._scan(requests, periods))
        twins = _same_temperatures(feeds)
        streams = self._weigh([feed for feed in feeds if feed not in twins])
        # Temperature goes first, because the cells that it masks count for no other variable either.
        warm = [
            number for number, stream in enumerate(streams) if variable_of(stream.feed.wanted.name).lapsed
        ]
        read = self._read({number: streams[number] for number in warm})
        masked = self._masked_cells(streams, read)
        others = {number: stream for number, stream in enumerate(streams) if number not in warm}
        for stream in others.values():
            for basin in masked.keys() & stream.weights.keys():
                stream.weights[basin] = stream.weights[basin].without(masked[basin])
        read |= self._read(others)
        by_feed: dict[Feed, list[int]] = {}
        for number, stream in enumerate(streams):
            by_feed.setdefault(stream.feed, []).append(number)
        stored: dict[tuple[Wanted, str], Stored] = {}
        for feed, numbers in by_feed.items():
            if all(number in read for number in numbers):
                timeline = save_timeline(feed.timeline, self.folder / f"{numbers[0]}.days")
                found = _collect(feed, timeline, [(streams[number], *read[number]) for number in numbers])
                stored |= {(feed.wanted, basin): one for basin, one in found}
        for twin, feed in twins.items():
            for basin in twin.basins:
                if one := stored.get((feed.wanted, basin)):
                    rows = one.rows if twin.wanted.name in self.banded else 1
                    stored[twin.wanted, basin] = replace(one, rule=twin.rule, rows=rows)
        return stored

    def _scan(self, requests: Sequence[Request], periods: Mapping[str, Period | None]) -> Iterator[Feed]:
        by_path: dict[str, dict[Wanted, None]] = {}
        for request in requests:
            for path in request.paths:
                by_path.setdefault(path, {})[request.wanted] = None
        tasks = [(path, list(wanted)) for path, wanted in by_path.items()]
        scanned = {
            (path, one): results
            for (path, wanted), found in zip(tasks, self.map(scan_forcing, tasks), strict=True)
            for one, results in zip(wanted, found, strict=True)
        }
        for wanted, basins, paths in requests:
            try:
                results = [result for path in paths for result in scanned[path, wanted]]
                yield make_feed(wanted, basins, results, periods[wanted.name], self.findings)
            except InputError as fault:
                self.findings.error(f"{wanted.name}: {fault}", basins[0] if wanted.source.per_basin else None)

    def _weigh(self, feeds: Sequence[Feed]) -> list[_Stream]:
        layouts: dict[object, _Stream] = {}
        for feed in feeds:
            for piece in feed.pieces:
                key = (feed, piece.layer.grid, piece.layer.ids, piece.layer.chunks[1:])
                layouts.setdefault(key, _Stream(feed)).pieces.append(piece)
        streams = list(layouts.values())
        frames: dict[str, dict[int, Frame]] = {}
        for number, stream in enumerate(streams):
            wanted = stream.feed.wanted
            for basin in stream.feed.basins:
                frames.setdefault(basin, {})[number] = Frame(
                    wanted, stream.pieces[0].layer, wanted.name in self.banded
                )
        work = [(self.basins[basin], own) for basin, own in frames.items()]
        tasks = [(part, self.dem) for part in in_tasks(work)]
        for weights, found in self.map(weigh_basins, tasks):
            self.findings.add(*found)
            for (number, basin), one in weights.items():
                streams[number].weights[basin] = one
        return streams

    def _read(self, streams: Mapping[int, _Stream]) -> dict[int, tuple[Layout, list[Reading]]]:
        layouts = {}
        for number, stream in streams.items():
            if stream.weights:
                least = 1e-12 if stream.feed.wanted.name in self.covariates else LEAST_COVERAGE
                weights = list(stream.weights.values())
                layouts[number] = plan_blocks(
                    stream.feed, stream.pieces, weights, least, self.folder / str(number)
                )
        results = iter(
            self.map(read_grids, [block for layout in layouts.values() for block in layout.blocks])
        )
        read = {}
        for number, layout in layouts.items():
            readings, feed = list(islice(results, len(layout.blocks))), streams[number].feed
            faults = [fault for fault in readings if isinstance(fault, InputError)]
            for fault in faults:
                self.findings.error(
                    f"{feed.wanted.name}: {fault}", feed.basins[0] if feed.wanted.source.per_basin else None
                )
            if not faults:
                read[number] = (layout, readings)
        return read

    def _masked_cells(
        self, streams: Sequence[_Stream], read: Mapping[int, tuple[Layout, list[Reading]]]
    ) -> dict[str, np.ndarray]:
        """Name each basin's cells that never have a temperature."""
        names: dict[str, tuple[list[np.ndarray], list[np.ndarray]]] = {}
        for number, (layout, readings) in read.items():
            seen = np.logical_or.reduce([reading.seen for reading in readings])
            for (basin, weights), place in zip(streams[number].weights.items(), layout.places, strict=True):
                empty, filled = names.setdefault(basin, ([], []))
                empty.append(weights.name[~seen[place]])
                filled.append(weights.name[seen[place]])
        masked = {
            basin: np.setdiff1d(np.concatenate(empty), np.concatenate(filled))
            for basin, (empty, filled) in names.items()
        }
        return {
            basin: cells for basin, cells in masked.items() if len(cells) and any(map(len, names[basin][1]))
        }


def _same_temperatures(feeds: Sequence[Feed]) -> dict[Feed, Feed]:
    """Pair each extreme of sub-daily temperature with a feed that reads the very same values."""
    first: dict[object, Feed] = {}
    twins = {}
    for feed in sorted(feeds, key=lambda feed: feed.wanted.name != "tas"):
        if variable_of(feed.wanted.name).lapsed and feed.timeline.parts > 1:
            read = tuple((piece.layer.path, piece.layer.names, piece.steps) for piece in feed.pieces)
            key = (feed.wanted.source.model_dump_json(), feed.basins, feed.timeline.first, read)
            if first.setdefault(key, feed) is not feed:
                twins[feed] = first[key]
    return twins


def _collect(
    feed: Feed, timeline: str, parts: Sequence[tuple[_Stream, Layout, list[Reading]]]
) -> Iterator[tuple[str, Stored]]:
    places = [{basin: place for place, basin in enumerate(stream.weights)} for stream, _, _ in parts]
    for basin in (basin for basin in feed.basins if all(basin in known for known in places)):
        slabs: list[tuple[Slab, int]] = []
        tally = Tally()
        for (_, layout, readings), known in zip(parts, places, strict=True):
            slabs += [
                (slab, layout.first_rows[known[basin]]) for reading in readings for slab in reading.slabs
            ]
            tally = sum((reading.tallies[known[basin]] for reading in readings), tally)
        slabs.sort(key=lambda pair: pair[0].position)
        share = parts[0][0].weights[basin].share
        product = feed.pieces[0].layer.product
        yield (
            basin,
            Stored(feed.label, feed.units, timeline, tuple(slabs), len(share), feed.rule, product, tally),
        )
