"""A source's array files, put in order on one timeline, with the units of every value."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reconstruct.core import units
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import Period
from reconstruct.forcing.ecmwf import find_timing
from reconstruct.forcing.series import DailyRule
from reconstruct.forcing.settings import ForcingSource
from reconstruct.forcing.timeline import DuplicateDate, Timeline
from reconstruct.forcing.variables import variable_of
from reconstruct.io.grids import products
from reconstruct.io.grids.files import members, open_raw, unreadable
from reconstruct.io.grids.layers import Layer, NoSuchVariable, find_layer, layer_stamps
from reconstruct.io.grids.time import MAX_STEPS, Stamps
from reconstruct.io.messages import file_name

MAX_FILES = 200_000


class Wanted(NamedTuple):
    """One source of one variable. `place` is its position in the variable's list of sources."""

    name: str
    place: int
    source: ForcingSource


#: What a file holds of a wanted variable.
Scanned = tuple[Layer, Stamps] | InputError


class Piece(NamedTuple):
    """Steps of a layer, their position among the source's values, and their (step,) scale and offset."""

    layer: Layer
    steps: range
    position: int
    scale: np.ndarray
    offset: float


@dataclass(frozen=True, eq=False)
class Feed:
    """All that one source gives to some basins. `rule` is that of `series.Stored`."""

    wanted: Wanted
    basins: tuple[str, ...]
    pieces: list[Piece]
    timeline: Timeline
    units: str
    rule: DailyRule
    label: str


def scan_forcing(task: tuple[str, Sequence[Wanted]]) -> list[list[Scanned]]:
    """Open a file once, and describe what it and its members hold of each wanted variable."""
    path, wanted = task
    found: list[list[Scanned]] = [[] for _ in wanted]
    try:
        with unreadable(path):
            inside = members(path)
        for member in inside:
            with open_raw(member) as dataset, unreadable(member):
                for (name, _, source), results in zip(wanted, found, strict=True):
                    try:
                        layer = find_layer(
                            dataset,
                            member,
                            name,
                            source.variable,
                            select=source.select,
                            crs=source.crs,
                            ids=source.id,
                        )
                        results.append((layer, layer_stamps(dataset, layer, use_bounds=source.stamp is None)))
                    except InputError as fault:
                        results.append(type(fault)(f"{file_name(member)}: {fault}"))
    except InputError as fault:
        return [[fault] for _ in wanted]
    return found


def make_feed(
    wanted: Wanted,
    basins: Sequence[str],
    scanned: Sequence[Scanned],
    period: Period | None,
    findings: Findings,
) -> Feed:
    """Join a source's layers. Only the steps around `period`, if it is given, will be read."""
    layers, stamps = _usable(wanted.name, scanned)
    label = layers[0].label + (f" and {len(layers) - 1} more" if len(layers) > 1 else "")
    ends = np.cumsum([len(part.seconds) for part in stamps])
    try:
        _refuse_mixtures(layers, stamps)
        about = layers[0].description(wanted.source.units)
        timeline, days, rule = find_timing(wanted.name, wanted.source, about, stamps)
        _refuse_means_as_extremes(wanted, layers[0], timeline)
    except DuplicateDate as fault:
        one, other = (file_name(layers[i].path) for i in np.searchsorted(ends, fault.positions, side="right"))
        place = f"in {one}; remove one of them" if one == other else f"in {one} and in {other}; narrow `file`"
        raise InputError(f"duplicate dates: {fault}, {place}") from None
    except InputError as fault:
        raise InputError(f"{label}: {fault}") from None
    _note_conventions(f"{wanted.name}: {label}", layers[0], stamps[0].calendar, timeline, findings)
    whole, timeline = timeline, timeline.around(period) if period else timeline
    used = timeline.columns[timeline.columns >= 0]
    if not len(used):
        last = whole.first + len(whole.columns) - 1
        raise InputError(f"{label} covers {whole.first} to {last}, outside `period`; change one of them")
    target = target_units(wanted, wanted.source.units or layers[0].units)
    low, high = int(used.min()), int(used.max()) + 1
    pieces = []
    for layer, start, stop in zip(layers, [0, *ends[:-1].tolist()], ends.tolist(), strict=True):
        first, after = max(start, low), min(stop, high)
        if first < after:
            scale, offset = scale_to(
                target, wanted.source.units or layer.units, days[first:after], layer.label
            )
            sign = -1 if about.short_name in products.UPWARD else 1
            pieces.append(
                Piece(layer, range(first - start, after - start), first - low, sign * scale, offset)
            )
    moved = Timeline(timeline.first, timeline.step, np.maximum(timeline.columns - low, -1), timeline.restart)
    return Feed(wanted, tuple(basins), pieces, moved, target, rule, label)


def target_units(wanted: Wanted, given: str | None) -> str:
    """The units in which a variable is kept. A further input keeps its own, with totals made daily."""
    if known := variable_of(wanted.name).units:
        return known
    short_name = products.Description(wanted.source.variable or wanted.name, given).short_name
    total = wanted.source.accumulation or short_name in products.ACCUMULATED
    return f"{given} day-1" if given and total and units.is_amount(given) else given or "unknown"


def scale_to(target: str, given: str | None, days: np.ndarray, label: str) -> tuple[np.ndarray, float]:
    """Return each step's scale, and the offset, from a file's units to the target."""
    if (given or "unknown") == target:
        return np.ones(len(days)), 0.0
    if not given:
        raise InputError(f"{label} states no units; set `units`, such as {target}")
    try:
        scale, offset = units.conversion(given, target, days=days)
    except InputError as fault:
        raise InputError(f"{label}: {fault}") from None
    return np.broadcast_to(scale, len(days)), offset


def _usable(name: str, scanned: Sequence[Scanned]) -> tuple[list[Layer], list[Stamps]]:
    faults = [result for result in scanned if isinstance(result, InputError)]
    found = [result for result in scanned if not isinstance(result, InputError)]
    for fault in faults:
        if not found or not isinstance(fault, NoSuchVariable):
            raise InputError(str(fault))
    found = sorted((pair for pair in found if len(pair[1].seconds)), key=lambda pair: pair[1].seconds.min())
    if not found:
        raise InputError("its files hold no time step; correct `file`")
    # A glob such as tas* also matches files from which the variable could only be derived.
    best = [pair for pair in found if not products.is_stand_in(name, pair[0].names)] or found
    return [layer for layer, _ in best], [stamps for _, stamps in best]


def _refuse_mixtures(layers: Sequence[Layer], stamps: Sequence[Stamps]) -> None:
    kinds = {
        "products": [layer.product for layer in layers if layer.product],
        "variables": [layer.names[0].lower() for layer in layers],
        "calendars": [part.calendar for part in stamps],
        "layouts": ["grids" if layer.grid else "series" for layer in layers],
    }
    for kind, found in kinds.items():
        if len(set(found)) > 1:
            raise InputError(
                f"the files mix {kind} ({', '.join(sorted(set(found)))}); narrow `file`, "
                "or list them as separate sources to splice them"
            )
    if (steps := sum(len(part.seconds) for part in stamps)) > MAX_STEPS:
        raise InputError(
            f"they have {steps:,} time steps, and the limit is {MAX_STEPS:,}; average them to days"
        )


def _refuse_means_as_extremes(wanted: Wanted, layer: Layer, timeline: Timeline) -> None:
    guessed = not (wanted.source.variable or layer.formula) and products.is_stand_in(wanted.name, layer.names)
    if wanted.name in ("tasmin", "tasmax") and guessed and timeline.parts < 4:
        raise InputError(f"{wanted.name} cannot be had from daily means; name a file of it, or leave it out")


def _note_conventions(
    label: str, layer: Layer, calendar: str, timeline: Timeline, findings: Findings
) -> None:
    for dim in (dim for dim, rule in layer.merged.items() if rule == "ensemble"):
        if timeline.step == "daily":
            raise InputError(
                f"{layer.label} is an ensemble, whose mean would smooth its days; "
                f"set `select: {{{dim}: ...}}` to one member, or to mean"
            )
        findings.note(f"{label} is an ensemble along {dim!r}, and its mean is used")
    if calendar != "standard" and timeline.step == "daily":
        findings.note(f"{label} has the {calendar} calendar, which is stretched to the standard one")
