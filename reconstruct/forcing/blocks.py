"""Blocks: runs of time steps that are read once and averaged for every basin and band together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from reconstruct.core import state
from reconstruct.core.errors import InputError
from reconstruct.forcing.feeds import Feed, Piece
from reconstruct.forcing.series import Slab, Tally
from reconstruct.forcing.variables import variable_of
from reconstruct.forcing.weights import Matrix, Weights, stack
from reconstruct.io.grids.values import Window, chunk_runs, plan_windows, read_cells

#: A block holds at most this many cell values, and a slab this many means, unless one chunk is more.
BLOCK_VALUES = 2**23
#: Files that are chunked along their whole length can exceed a block by far. Past this, it waits on disk.
MEMORY_VALUES = 2**26
_FILES_IN_A_BLOCK = 400


@dataclass(frozen=True)
class Block:
    """Consecutive pieces of one source that share a grid, and the scratch file of that grid's matrix."""

    pieces: tuple[Piece, ...]
    matrix: str
    stem: str
    possible: tuple[float, float]


class Reading(NamedTuple):
    """A block's slabs, each basin's tally, and whether each of the matrix' cells ever had a value."""

    slabs: list[Slab]
    tallies: list[Tally]
    seen: np.ndarray


class Layout(NamedTuple):
    """The blocks of one grid, and for each basin its first row and the places of its cells."""

    blocks: list[Block]
    first_rows: list[int]
    places: list[np.ndarray]


def plan_blocks(
    feed: Feed, pieces: Sequence[Piece], weights: Sequence[Weights], least: float, stem: Path
) -> Layout:
    """Cut pieces that share a grid and its chunks into blocks, and save the matrix that they all use."""
    chunks = pieces[0].layer.chunks
    row, column = (np.concatenate([getattr(one, axis) for one in weights]) for axis in ("row", "column"))
    windows, place = plan_windows(row, column, chunks)
    places = np.split(place, np.cumsum([len(one.row) for one in weights])[:-1])
    matrix = stack(weights, places, least)
    first_rows = np.cumsum([0, *(len(one.share) for one in weights[:-1])])
    bounds = [[w.rows.start, w.rows.stop, w.columns.start, w.columns.stop, len(w.row)] for w in windows]
    inside = np.concatenate([[w.row, w.column] for w in windows], axis=1)
    saved = {
        "matrix": matrix._asdict(),
        "first_rows": first_rows,
        "bounds": np.array(bounds),
        "inside": inside,
    }
    path = stem.with_suffix(".matrix")
    path.write_bytes(state.dumps(saved))
    possible = variable_of(feed.wanted.name).possible_in(feed.timeline.parts)
    runs = _runs(pieces, BLOCK_VALUES // max(inside.shape[1], len(matrix.least)))
    blocks = [Block(run, str(path), f"{stem}-{index}", possible) for index, run in enumerate(runs)]
    return Layout(blocks, first_rows.tolist(), places)


def _runs(pieces: Sequence[Piece], most: int) -> Iterator[tuple[Piece, ...]]:
    run: list[Piece] = []
    for piece in pieces:
        for steps in chunk_runs(piece.steps, piece.layer.chunks[0], most):
            skipped = steps.start - piece.steps.start
            scale = piece.scale[skipped : skipped + len(steps)]
            part = Piece(
                piece.layer,
                steps,
                piece.position + skipped,
                scale[:1] if np.ptp(scale) == 0 else scale,
                piece.offset,
            )
            follows = run and part.position == run[-1].position + len(run[-1].steps)
            # Long files go one to a block, which gives every worker a share of a small grid too.
            fits = follows and part.position + len(steps) - run[0].position <= min(most, 4000)
            if run and not (fits and len(run) < _FILES_IN_A_BLOCK):
                yield tuple(run)
                run = []
            run.append(part)
    yield tuple(run)


def read_grids(block: Block) -> Reading | InputError:
    """Read a block's cells, and write the means of every basin and band beside its matrix."""
    from reconstruct.forcing.kernel import weighted_means

    saved = state.loads(Path(block.matrix).read_bytes())
    matrix, first_rows = Matrix(**saved["matrix"]), saved["first_rows"]
    try:
        values = _cell_values(block, _windows(saved["bounds"], saved["inside"]))
    except InputError as fault:
        return fault
    steps, cells = values.shape
    basin_cells = [matrix.cells[matrix.starts[row] : matrix.starts[row + 1]] for row in first_rows]
    seen, slabs, tallies = np.zeros(cells, bool), [], [Tally()] * len(first_rows)
    for run in chunk_runs(range(steps), 1, BLOCK_VALUES // max(cells, len(matrix.least))):
        part, position = np.asarray(values[run.start : run.stop]), block.pieces[0].position + run.start
        low, high = np.fmin.reduce(part, axis=0), np.fmax.reduce(part, axis=0)
        seen |= ~np.isnan(low)
        faulty = (low < block.possible[0]) | (high > block.possible[1])
        counts = [
            Tally.of(part[:, used], block.possible, position)
            if faulty[used].any()
            else Tally(len(used) * len(run))
            for used in basin_cells
        ]
        if faulty.any():
            part[(part < block.possible[0]) | (part > block.possible[1])] = np.nan
        means, partial, lowest = weighted_means(part, np.arange(cells), *matrix)
        for basin, row in enumerate(first_rows):
            tallies[basin] += replace(counts[basin], partial=int(partial[row]), lowest=float(lowest[row]))
        slabs.append(Slab(f"{block.stem}-{run.start}.f32", position, len(run)))
        Path(slabs[-1].path).write_bytes(means.data)
    return Reading(slabs, tallies, seen)


def _windows(bounds: np.ndarray, inside: np.ndarray) -> list[Window]:
    cells = np.split(inside, np.cumsum(bounds[:-1, 4]), axis=1)
    return [
        Window(slice(*b[:2]), slice(*b[2:4]), *part) for b, part in zip(bounds.tolist(), cells, strict=True)
    ]


def _cell_values(block: Block, windows: list[Window]) -> np.ndarray:
    """Return (step, cell) values in the variable's own units."""
    shape = (sum(len(piece.steps) for piece in block.pieces), sum(len(window.row) for window in windows))
    values: np.ndarray
    if shape[0] * shape[1] > MEMORY_VALUES:
        with TemporaryFile(dir=Path(block.stem).parent) as spill:
            values = np.memmap(spill, np.float32, "w+", shape=shape)
    else:
        values = np.empty(shape, np.float32)
    for piece in block.pieces:
        start = piece.position - block.pieces[0].position
        own = values[start : start + len(piece.steps)]
        scale = np.broadcast_to(piece.scale, len(own))[:, None]
        for during, cells, read in read_cells(piece.layer, windows, piece.steps):
            steps = slice(during.start - piece.steps.start, during.stop - piece.steps.start)
            # Converting in the file's own precision keeps the digits of packed and double values.
            read *= scale[steps].astype(read.dtype)
            np.add(read, piece.offset, out=own[steps, cells], casting="same_kind")
    return values
