"""Blocks: runs of time steps that are read once and averaged for every basin and band together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from reconstruct.core import records
from reconstruct.core.errors import InputError
from reconstruct.forcing.joining import Piece
from reconstruct.forcing.series import Slab, Tally
from reconstruct.forcing.weights import WeightMatrix, Weights
from reconstruct.io.grids.values import chunk_runs, distinct_cells, read_cells

#: A block holds at most this many cell values, and a slab this many means, unless one chunk is more.
BLOCK_VALUES = 2**23
#: Files that are chunked along their whole length can exceed a block by far. Past this, it waits on disk.
MEMORY_VALUES = 2**26
_FILES_IN_A_BLOCK = 400


@dataclass(frozen=True)
class Block:
    """Consecutive pieces of one source that share a grid, and the scratch file of their `WeightMatrix`."""

    pieces: tuple[Piece, ...]
    matrix: Path
    possible: tuple[float, float]


class BlockMeans(NamedTuple):
    """A block's slabs, each basin's tally, and whether each of the matrix' cells ever had a value."""

    slabs: list[Slab]
    tallies: list[Tally]
    seen: np.ndarray


class BlockPlan(NamedTuple):
    """The blocks of one grid, and for each basin its first row and the places of its cells."""

    blocks: list[Block]
    first_rows: np.ndarray
    places: list[np.ndarray]


def plan_blocks(
    pieces: Sequence[Piece],
    weights: Sequence[Weights],
    least: float,
    possible: tuple[float, float],
    stem: Path,
) -> BlockPlan:
    """Cut pieces that share a grid and its chunks into blocks, and save the matrix that they all use."""
    cells, place = distinct_cells(np.vstack([basin.cells for basin in weights]), pieces[0].variable.chunks)
    places = np.split(place, np.cumsum([len(basin.cells) for basin in weights])[:-1])
    matrix = WeightMatrix.stack(weights, cells, places, least)
    stem.write_bytes(records.dumps(matrix))
    runs = _runs(pieces, BLOCK_VALUES // max(len(cells), len(matrix.least)))
    return BlockPlan([Block(run, stem, possible) for run in runs], matrix.first_rows, places)


def _runs(pieces: Sequence[Piece], most: int) -> Iterator[tuple[Piece, ...]]:
    run: list[Piece] = []
    for piece in pieces:
        for steps in chunk_runs(piece.steps, piece.variable.chunks[0], most):
            skipped = steps.start - piece.steps.start
            position, scale = piece.position + skipped, piece.scale[skipped : skipped + len(steps)]
            follows = run and position == run[-1].position + len(run[-1].steps)
            # Long files go one to a block, which gives every worker a share of a small grid too.
            fits = follows and position + len(steps) - run[0].position <= min(most, 4000)
            if run and not (fits and len(run) < _FILES_IN_A_BLOCK):
                yield tuple(run)
                run = []
            scale = scale if np.ptp(scale) else scale[:1]
            run.append(piece._replace(steps=steps, position=position, scale=scale))
    yield tuple(run)


def read_grids(block: Block) -> BlockMeans | InputError:
    """Read a block's cells, and write the means of every basin and band beside its matrix."""
    matrix = records.loads(block.matrix.read_bytes(), WeightMatrix)
    try:
        values = _cell_values(block, matrix.cells)
    except InputError as fault:
        return fault
    (steps, cells), (lowest, highest) = values.shape, block.possible
    seen, slabs, tallies = np.zeros(cells, bool), [], [Tally()] * len(matrix.first_rows)
    for run in chunk_runs(range(steps), 1, BLOCK_VALUES // max(cells, len(matrix.least))):
        part, position = np.asarray(values[run.start : run.stop]), block.pieces[0].position + run.start
        low, high = np.fmin.reduce(part, axis=0), np.fmax.reduce(part, axis=0)
        seen |= ~np.isnan(low)
        faulty = (low < lowest) | (high > highest)
        usable = np.where((part < lowest) | (part > highest), np.nan, part) if faulty.any() else part
        means, partial, coverage = matrix.means(usable, np.arange(cells))
        for basin, row in enumerate(matrix.first_rows):
            used = matrix.columns[matrix.starts[row] : matrix.starts[row + 1]]
            tallies[basin] += Tally(len(used) * len(run), int(partial[row]), float(coverage[row]))
            if faulty[used].any():
                tallies[basin] += Tally.of_impossible(part[:, used], block.possible, position)
        slabs.append(Slab(f"{block.matrix}-{position}.f32", position, len(run)))
        Path(slabs[-1].path).write_bytes(means.data)
    return BlockMeans(slabs, tallies, seen)


def _cell_values(block: Block, cells: np.ndarray) -> np.ndarray:
    """Return (step, cell) values in the variable's own units."""
    shape = (sum(len(piece.steps) for piece in block.pieces), len(cells))
    values: np.ndarray
    if shape[0] * shape[1] > MEMORY_VALUES:
        with TemporaryFile(dir=block.matrix.parent) as spill:
            values = np.memmap(spill, np.float32, "w+", shape=shape)
    else:
        values = np.empty(shape, np.float32)
    for piece in block.pieces:
        target = values[piece.position - block.pieces[0].position :]
        scale = np.broadcast_to(piece.scale, len(piece.steps))[:, None]
        for steps, columns, read in read_cells(piece.variable, cells, piece.steps):
            # Converting in the file's own precision keeps the digits of packed and double values.
            read *= scale[steps].astype(read.dtype)
            np.add(read, piece.offset, out=target[steps, columns], casting="same_kind")
    return values
