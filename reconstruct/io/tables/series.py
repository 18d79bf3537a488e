"""The one reader of dated series, for gauges, forcing and stations alike."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from reconstruct.core import units
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.source import NoSuchFile, Source
from reconstruct.core.wording import listed
from reconstruct.io.kinds import is_table
from reconstruct.io.messages import file_name, naming, reporting
from reconstruct.io.steps import merge
from reconstruct.io.tables.columns import column_records
from reconstruct.io.tables.ghcn import ghcn_records
from reconstruct.io.tables.headings import find_heading
from reconstruct.io.tables.names import Ids
from reconstruct.io.tables.providers import camels_records, grdc_records, mopex_records, usgs_records
from reconstruct.io.tables.quantities import is_other_quantity, is_quantity
from reconstruct.io.tables.records import DatedSeries, NoTable, Record, Request, checked, same_units, with_id
from reconstruct.io.tables.sheets import Sheet, read_sheets
from reconstruct.io.tables.yearbooks import yearbook_records

_LAYOUTS = (grdc_records, usgs_records, ghcn_records, camels_records, mopex_records)


def read_series(
    source: Source,
    basin_ids: Iterable[str],
    *,
    quantity: str | None = None,
    findings: Findings | None = None,
    shared: bool = False,
    absent: dict[str, str] | None = None,
) -> dict[str, DatedSeries]:
    """Read each basin's series from dated tables in any known layout. Each file is parsed once.

    Parameters
    ----------
    quantity
        ``discharge`` or the name of a forcing variable. It picks the column if the source names none.
    findings
        Takes the notes, and the faults by basin. Without it, faults are raised and notes logged.
    shared
        Whether a series that names no basin serves all of them, as a weather station does.
    absent
        Takes the reason for each basin that the source lacks, which is otherwise a fault.

    Returns
    -------
    dict
        Series by basin id, in the file's units. A basin with a fault is absent.
    """
    request = Request(source, Ids(basin_ids), quantity)
    found: dict[str, DatedSeries] = {}
    lacking = absent if absent is not None else {}
    with reporting(findings) as report:
        for owner, basins in source.groups(list(request.ids.all)):
            with report.collecting(owner):
                try:
                    found |= _read_group(source.paths(owner), basins, request, report, shared, lacking)
                except NoSuchFile:
                    if owner is None:
                        raise
                    lacking[owner] = f"no file matches {file_name(source.filled(basin=owner).file)!r}; add it"
        for basin, reason in lacking.items() if absent is None else ():
            report.error(reason, basin)
    return found


def _read_group(
    paths: list[str],
    basins: list[str],
    request: Request,
    report: Findings,
    shared: bool,
    lacking: dict[str, str],
) -> dict[str, DatedSeries]:
    """Read the files that serve some basins together."""
    records = [(place, record) for path in paths for place, record in _records_in(path, request)]
    owners = request.ids.assign(record.label for _, record in records if record.label)
    labels = list(dict.fromkeys(record.label for _, record in records))
    files = file_name(paths[0]) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")

    def series_of(parts: list[tuple[str, Record]], basin: str | None) -> DatedSeries:
        _refuse_unlike(parts, request)
        read, advice = [], ", or narrow `file` or set `sheet` if it is not wanted" * (len(parts) > 1)
        for place, record in parts:
            with naming(place, advice):
                read.append((place, checked(record, request, partial(_note, report, place, basin))))
        return _joined(read)

    if len(labels) == 1 and not owners and (shared or len(basins) == 1 or labels[0] is None):
        if len(basins) > 1 and not shared:
            raise InputError(
                f"{files}: it holds one series, and names none of the basins; "
                "put {basin} in `file`, add a column of ids, or name a column after each basin"
            )
        for basin in basins if labels[0] else ():
            report.note(f"{files}: the series of {labels[0]} is used for this basin", basin)
        return dict.fromkeys(basins, series_of(records, basins[0] if len(basins) == 1 else None))
    by_basin: dict[str | None, list[tuple[str, Record]]] = {}
    for place, record in records:
        alone = basins[0] if len(basins) == 1 and record.label is None else None
        by_basin.setdefault(owners.get(record.label or "", alone), []).append((place, record))
    found = {}
    for basin in basins:
        if basin in by_basin:
            with report.collecting(basin):
                found[basin] = series_of(by_basin[basin], basin)
        else:
            known = listed(filter(None, labels))
            lacking[basin] = f"{files} has series for {known}, and none for this basin; make the ids agree"
    return found


def _note(report: Findings, place: str, basin: str | None, message: str) -> None:
    report.note(f"{place}: {message}", basin)


def _records_in(path: str, request: Request) -> Iterator[tuple[str, Record]]:
    place = file_name(path)
    if not is_table(path):
        from reconstruct.io.tables.arrays import array_records

        with naming(place):
            yield from ((place, record) for record in array_records(path, request))
        return
    with naming(place):
        sheets = read_sheets(path, request.source.sheet)
    missing, several = [], len(sheets) > 1
    sheets = [sheet for sheet in sheets if not _is_of_other_quantity(sheet, request)] or sheets
    for sheet in sheets:
        within = f"{place}, sheet {sheet.name!r}" if several else place
        try:
            records = _sheet_records(sheet, request)
        except NoTable as fault:
            missing.append(f"{within}: {fault}")
            continue
        except InputError as fault:
            raise InputError(f"{within}: {fault}") from None
        titled = sheet.name if request.ids.match(sheet.name) else None
        yield from ((within, replace(record, label=record.label or titled)) for record in records)
    if len(missing) == len(sheets):
        raise InputError(missing[0])


def _is_of_other_quantity(sheet: Sheet, request: Request) -> bool:
    return (
        is_other_quantity(sheet.name, request.quantity)
        and not request.ids.match(sheet.name)
        and not any(is_quantity(cell, request.quantity) for row in sheet.head[:10] for cell in row)
    )


def _sheet_records(sheet: Sheet, request: Request) -> list[Record]:
    if request.source.decimal:
        sheet.decimal = request.source.decimal
    for layout in _LAYOUTS:
        if records := layout(sheet, request):
            return with_id(records, request.source.where)
    if records := yearbook_records(sheet, request):
        return records
    heading = find_heading(sheet, request)
    records = column_records(sheet, heading, request) if heading else []
    if not records:
        raise NoTable(
            "no dated values were found; the table needs a column of dates such as 1982-01-31 (or set "
            "`date_format`), columns of year, month and day, or a row of 12 or 36 values for each year"
        )
    return records


def _refuse_unlike(parts: list[tuple[str, Record]], request: Request) -> None:
    """Refuse to join files or sheets that may hold different quantities, or whose units the recipe hides."""
    named = [place for place, record in parts if is_quantity(record.name, request.quantity)]
    stated = [(place, record.units) for place, record in parts if record.units]
    for place, record in parts:
        words = re.findall(r"[^\W\d_]+", record.name.casefold().replace("column", "").replace("value", ""))
        if (
            named
            and words
            and not (
                request.ids.match(record.name)
                or any(is_quantity(word, request.quantity) for word in [record.name, *words])
            )
        ):
            raise InputError(
                f"{named[0]} holds {request.quantity} and {place} {record.name!r}; "
                "head them alike, or narrow `file` or set `sheet` to read only one"
            )
        if request.source.units and record.units and not same_units(record.units, stated[0][1]):
            raise InputError(
                f"{stated[0][0]} is in {stated[0][1]} and {place} in {record.units}; "
                "remove `units`, or narrow `file` or set `sheet` to read only one"
            )


def _joined(parts: list[tuple[str, DatedSeries]]) -> DatedSeries:
    """Join the files or sheets of one source. They may overlap only where they agree."""
    (_, first), *others = parts
    if not others:
        return first
    records = [first.observations]
    for place, part in others:
        scale, offset = 1.0, 0.0
        if part.units and first.units and part.units != first.units:
            with naming(place):
                scale, offset = units.conversion(part.units, first.units, days=part.observations.days)
        records.append(replace(part.observations, value=part.observations.value * scale + offset))
    merged, origin = merge(records)
    for (place, _), record in zip(parts, records, strict=True):
        _, here, there = np.intersect1d(record.start, merged.start, assume_unique=True, return_indices=True)
        differ = (record.end[here] == merged.end[there]) & ~np.isclose(
            record.value[here], merged.value[there]
        )
        if differ.any():
            raise InputError(
                f"duplicate dates: {parts[origin[there[differ][0]]][0]} and {place} give different values "
                f"for {record.start[here[differ][0]]}; narrow `file` or set `sheet` to read only one"
            )
    stated = next((part.units for _, part in parts if part.units), None)
    hourly = [part.readings for _, part in parts if part.readings is not None and part.units == first.units]
    readings = pd.concat(hourly) if len(hourly) == len(parts) else None
    return DatedSeries(merged, stated, first.station, first.name, readings)
