"""The one reader of dated series, for gauges, forcing and stations alike."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from reconstruct.core.errors import Findings, InputError
from reconstruct.core.plugins import plugins
from reconstruct.core.source import NoSuchFile, Source
from reconstruct.core.wording import listed
from reconstruct.io.kinds import is_array
from reconstruct.io.messages import file_name, naming, reporting
from reconstruct.io.tables.across import across_records
from reconstruct.io.tables.columns import column_records
from reconstruct.io.tables.contract import NoRows, NoTable, Record, SeriesQuery, Station
from reconstruct.io.tables.ghcn import ghcn_records
from reconstruct.io.tables.headings import find_heading, holds_only_header
from reconstruct.io.tables.names import Ids
from reconstruct.io.tables.providers import READERS, grdc_header, with_id
from reconstruct.io.tables.quantities import is_other_quantity, is_quantity
from reconstruct.io.tables.records import DatedSeries, Disagreement, checked, joined, same_units
from reconstruct.io.tables.sheets import Sheet, read_sheets

_READ_ONE = "narrow `file` or set `sheet`"


class _Part(NamedTuple):
    """A record, with its place for messages, and its sheet's name if the workbook has several."""

    place: str
    record: Record
    sheet: str = ""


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
    source : Source
        The files, and what they do not say themselves.
    basin_ids : iterable of str
    quantity : str, optional
        ``discharge`` or the name of a forcing variable. It picks the column if the source names none.
    findings : Findings, optional
        Takes the notes, and the faults by basin. Without it, faults are raised and notes logged.
    shared : bool
        Whether a series that names no basin serves all of them, as a weather station does.
    absent : dict, optional
        Takes the reason for each basin that the source lacks, which is otherwise a fault.

    Returns
    -------
    dict
        Series by basin id, in the file's units. A basin with a fault is absent.
    """
    query = SeriesQuery(source, Ids(basin_ids), quantity)
    series: dict[str, DatedSeries] = {}
    lacking = absent if absent is not None else {}
    with reporting(findings) as report:
        for owner, basins in source.groups(list(query.ids.all)):
            with report.collecting(owner):
                try:
                    series |= _read_group(source.paths(owner), basins, query, report, shared, lacking)
                except NoSuchFile:
                    if owner is None:
                        raise
                    lacking[owner] = f"no file matches {file_name(source.filled(basin=owner).file)!r}; add it"
        for basin, reason in lacking.items() if absent is None else ():
            report.error(reason, basin)
    return series


def _read_group(
    paths: list[str], basins: list[str], query: SeriesQuery, report: Findings, shared: bool, lacking: dict
) -> dict[str, DatedSeries]:
    """Read the files that serve some basins together."""
    parts, reasons = [], []
    for path in paths:
        try:
            parts += _parts_in(path, query)
        except NoRows as fault:
            reasons.append(str(fault))
    if not parts:
        lacking.update(dict.fromkeys(basins, reasons[0]))
        return {}
    labels = list(dict.fromkeys(part.record.label for part in parts))
    owners = {label: query.ids.match(label) for label in labels if label}
    files = file_name(paths[0]) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    alone = basins[0] if len(basins) == 1 else None
    if len(labels) == 1 and not any(owners.values()) and (shared or alone or labels[0] is None):
        if not (alone or shared):
            raise InputError(
                f"{files}: it holds one series, and names none of the basins; "
                "put {basin} in `file`, add a column of ids, or name a column after each basin"
            )
        for basin in basins if labels[0] else ():
            report.note(f"{files}: the series of {labels[0]} is used for this basin", basin)
        return dict.fromkeys(basins, _series(parts, query, report, alone))
    by_basin, series = defaultdict(list), {}
    for part in parts:
        by_basin[alone if part.record.label is None else owners[part.record.label]].append(part)
    for basin in basins:
        if basin in by_basin:
            with report.collecting(basin):
                series[basin] = _with_retyped_ids(by_basin[basin], query, report, basin)
        else:
            known = listed(filter(None, labels))
            lacking[basin] = f"{files} has series for {known}, and none for this basin; make the ids agree"
    return series


def _with_retyped_ids(parts: list[_Part], query: SeriesQuery, report: Findings, basin: str) -> DatedSeries:
    """Join the rows of 007 and of 7, as a spreadsheet writes it, unless their values show two stations."""
    labels = {part.record.label for part in parts if part.record.label}
    if len(labels) < 2 or basin not in labels:
        return _series(parts, query, report, basin)
    try:
        series, verdict = _series(parts, query, report, basin), "this basin's too"
    except Disagreement:
        exact = [part for part in parts if part.record.label in (None, basin)]
        series, verdict = _series(exact, query, report, basin), "another station's, since its values differ"
    report.note(
        f"{parts[0].place}: the id {listed(sorted(labels - {basin}))} is taken to be {verdict}", basin
    )
    return series


def _series(parts: list[_Part], query: SeriesQuery, report: Findings, basin: str | None) -> DatedSeries:
    def note(place: str, message: str) -> None:
        report.note(f"{place}: {message}", basin)

    _refuse_unlike(parts, query)
    series, advice = [], f", or {_READ_ONE} if it is not wanted" if len(parts) > 1 else ""
    for place, record, _ in parts:
        with naming(place, advice):
            series.append(checked(record, query, partial(note, place)))
    return joined(series, [part.place for part in parts])


def _refuse_unlike(parts: list[_Part], query: SeriesQuery) -> None:
    """Refuse to join files or sheets that may hold different quantities, or whose units the recipe hides."""
    named = [part.place for part in parts if is_quantity(part.record.name, query.quantity)]
    stated = {record.units: place for place, record, _ in parts if record.units}
    choice = f" to one of {listed(repr(part.sheet) for part in parts)}" if parts[0].sheet else ""
    labelled = any(part.record.label for part in parts)
    for place, record, sheet in parts if len(parts) > 1 and not query.source.variable else ():
        words = re.findall(r"[^\W\d_]+", f"{record.name} {sheet}")
        alike = place in named or any(is_quantity(word, query.quantity) for word in words)
        # A sheet goes with the others if it is named after years, or plainly holds the quantity.
        stray = (
            sheet
            and not record.label
            and not re.search(r"(?<!\d)(1[89]|20)\d\d", sheet)
            and (labelled or not alike)
        )
        neutral = re.fullmatch(r"(?i)(column|value|)[\W\d]*", record.name) or query.ids.match(record.name)
        if (stray and record.name) or (named and not alike and not neutral):
            raise InputError(
                f"{place}: {record.name!r} may be another quantity or station than the rest; "
                f"{_READ_ONE}{choice}, or set `variable` if all belong together"
            )
    if query.source.units and not all(same_units(units, min(stated)) for units in stated):
        each = listed(f"{place} is in {units}" for units, place in stated.items())
        raise InputError(f"{each}; remove `units`, or {_READ_ONE}")


def _parts_in(path: str, query: SeriesQuery) -> list[_Part]:
    file = file_name(path)
    with naming(file):
        if is_array(path):
            from reconstruct.io.tables.arrays import array_records

            return [_Part(file, record) for record in array_records(path, query)]
        sheets = read_sheets(path, query.source.sheet)
    parts, faults, several = [], [], len(sheets) > 1
    for sheet in [sheet for sheet in sheets if not _is_of_other_quantity(sheet, query)] or sheets:
        place = f"{file}, sheet {sheet.name!r}" if several else file
        with naming(place, ", or set `sheet` to another" if several else ""):
            try:
                for record in _records_in(sheet, query):
                    record.label = record.label or (sheet.name if query.ids.match(sheet.name) else None)
                    parts.append(_Part(place, record, sheet.name if several else ""))
            except NoTable as fault:
                faults.append(type(fault)(f"{place}: {fault}"))
    if not parts:
        raise min(faults, key=lambda fault: isinstance(fault, NoRows))
    return parts


def _is_of_other_quantity(sheet: Sheet, query: SeriesQuery) -> bool:
    return (
        is_other_quantity(sheet.name, query.quantity)
        and not query.ids.match(sheet.name)
        and not any(is_quantity(cell, query.quantity) for row in sheet.head[:10] for cell in row)
    )


def _records_in(sheet: Sheet, query: SeriesQuery) -> list[Record]:
    if query.source.decimal:
        sheet.decimal = query.source.decimal
    for reader in [*plugins("readers").values(), ghcn_records, *READERS]:
        if records := reader(sheet, query):
            return with_id(records, query.source.where)
    if re.match(r"\s*(<[?!hH]|\[?\s*\{)", sheet.text):
        raise NoTable("it is JSON, XML or a web page, and not a table; download it as CSV")
    records = across_records(sheet, query)
    if records is None and (heading := find_heading(sheet, query)):
        records = column_records(sheet, heading, query)
    if records and grdc_header(sheet):
        # Its table was rewritten, and its header shows that the terms are still GRDC's.
        return [replace(record, station=Station("GRDC")) for record in records]
    if records:
        return records
    if holds_only_header(sheet):
        raise NoRows("it holds only a header")
    raise NoTable(
        "no dated values were found; set `date_format` if a column holds dates, or name the columns "
        "from the left, as in `columns: [id, day, month, year, value]` or [year, doy, value]"
    )
