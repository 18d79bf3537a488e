"""A source's array files, put in order on one timeline, with the units of every value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import DAY, Period
from reconstruct.forcing.ecmwf import find_timing
from reconstruct.forcing.series import DailyRule, Origin
from reconstruct.forcing.sources import NamedSource, SourceFiles, scale_to
from reconstruct.forcing.timeline import DuplicateDate, Timeline
from reconstruct.io.grids.files import members, open_raw, unreadable
from reconstruct.io.grids.products import UNNAMED, UPWARD, is_stand_in
from reconstruct.io.grids.time import MAX_STEPS, Dating, Stamps
from reconstruct.io.grids.variables import FileVariable, NoSuchVariable, find_variable
from reconstruct.io.messages import file_name

#: What a file holds of a source's variable.
Scanned = tuple[FileVariable, Stamps] | InputError


class Piece(NamedTuple):
    """Steps of one file, their position among the source's values, and their (step,) scale and offset."""

    variable: FileVariable
    steps: range
    position: int
    scale: np.ndarray
    offset: float


@dataclass(frozen=True, eq=False)
class JoinedSource:
    """The files of a source as one series of time steps, none of which is read yet."""

    files: SourceFiles
    pieces: list[Piece]
    timeline: Timeline
    rule: DailyRule
    origin: Origin


def scan_forcing(task: tuple[str, Sequence[NamedSource]]) -> list[list[Scanned]]:
    """Open a file once, and describe what it and its members hold of each source's variable."""
    path, sources = task
    scanned: list[list[Scanned]] = [[] for _ in sources]
    try:
        for member in members(path):
            with open_raw(member) as dataset, unreadable(member):
                for (name, _, source), results in zip(sources, scanned, strict=True):
                    try:
                        variable = find_variable(dataset, member, name, source, source.select, source.crs)
                        dating = Dating(source.start, source.step, source.date_format)
                        results.append(
                            (variable, variable.stamps(dataset, dating, use_bounds=not source.stamp))
                        )
                    except InputError as fault:
                        results.append(type(fault)(f"{file_name(member)}: {fault}"))
    except InputError as fault:
        return [[fault] for _ in sources]
    return scanned


def join_files(
    files: SourceFiles, scanned: Sequence[Scanned], period: Period | None, findings: Findings
) -> JoinedSource:
    """Join what a source's files hold. Only the steps around `period`, if it is given, will be read."""
    name, _, source = files.named
    variables, stamps = zip(*_usable(name, scanned), strict=True)
    first, ends = variables[0], np.cumsum([len(part.seconds) for part in stamps]).tolist()
    label = first.label + (f" and {len(variables) - 1} more" if len(variables) > 1 else "")
    described = first.description(source.units)
    if any(variable.window_hours != first.window_hours for variable in variables):
        described = described._replace(stated_hours=0)
    try:
        _refuse_mixtures(variables, stamps)
        whole, days, rule = find_timing(name, source, described, stamps)
        named = source.variable or first.formula or first.names == (UNNAMED,)
        guessed = not named and is_stand_in(name, first.names)
        if name in ("tasmin", "tasmax") and guessed and whole.parts < 4:
            raise InputError(f"{name} cannot be had from daily means; name a file of it, or leave it out")
    except DuplicateDate as fault:
        holders = np.searchsorted(ends, fault.positions, side="right")
        early, late = (file_name(variables[holder].path) for holder in holders)
        remedy = "; remove one of them" if early == late else f" and in {late}; narrow `file`"
        if source.start and early != late:
            remedy = f" and in {late}; `start` dates one file, so remove it and put the dates in the names"
        raise InputError(f"duplicate dates: {fault}, in {early}{remedy}") from None
    except InputError as fault:
        raise InputError(f"{label}: {fault}") from None
    for dim in (dim for dim, merging in first.merged.items() if merging == "ensemble"):
        if whole.step == "daily":
            raise InputError(
                f"{first.label} is an ensemble, whose mean would smooth its days; "
                f"set `select: {{{dim}: ...}}` to one member, or to mean"
            )
        findings.note(f"{name}: {label} is an ensemble along {dim!r}, and its mean is used")
    if (calendar := stamps[0].calendar) not in ("standard", "julian") and whole.step == "daily":
        findings.note(f"{name}: {label} has the {calendar} calendar, which is stretched to the standard one")
    timeline = whole.around(period) if period else whole
    used = timeline.columns[timeline.columns >= 0]
    if not len(used):
        last = whole.first + (len(whole.columns) - 1) * DAY
        raise InputError(f"{label} covers {whole.first} to {last}, outside `period`; change one of them")
    target, sign = files.named.target_units(described.units), -1 if described.short_name in UPWARD else 1
    low, high, pieces = int(used.min()), int(used.max()) + 1, []
    for variable, start, stop in zip(variables, [0, *ends], ends, strict=False):
        begin, end = max(start, low), min(stop, high)
        if begin < end:
            scale, offset = scale_to(target, source.units or variable.units, days[begin:end], variable.label)
            steps = range(begin - start, end - start)
            pieces.append(Piece(variable, steps, begin - low, sign * scale, offset))
    timeline = replace(timeline, columns=np.maximum(timeline.columns - low, -1))
    return JoinedSource(files, pieces, timeline, rule, Origin(label, target, pieces[0].variable.product))


def _usable(name: str, scanned: Sequence[Scanned]) -> list[tuple[FileVariable, Stamps]]:
    """Sort the files that hold the variable by their dates."""
    held = [result for result in scanned if not isinstance(result, InputError)]
    for fault in scanned:
        if isinstance(fault, InputError) and not (held and isinstance(fault, NoSuchVariable)):
            raise fault
    held = sorted((pair for pair in held if len(pair[1].seconds)), key=lambda pair: pair[1].seconds.min())
    if not held:
        raise InputError("its files hold no time step; correct `file`")
    # A glob such as tas* also matches files from which the variable could only be derived.
    return [pair for pair in held if not is_stand_in(name, pair[0].names)] or held


def _refuse_mixtures(variables: Sequence[FileVariable], stamps: Sequence[Stamps]) -> None:
    kinds = {
        "products": {variable.product for variable in variables} - {""},
        "variables": {variable.names[0].lower() for variable in variables},
        "calendars": {part.calendar for part in stamps},
        "layouts": {"grids" if variable.grid else "series" for variable in variables},
    }
    for kind, names in kinds.items():
        if len(names) > 1:
            raise InputError(
                f"the files mix {kind} ({', '.join(sorted(names))}); narrow `file`, "
                "or list them as separate sources to splice them"
            )
    if (steps := sum(len(part.seconds) for part in stamps)) > MAX_STEPS:
        raise InputError(f"they have {steps:,} time steps, over the limit of {MAX_STEPS:,}; average to days")
