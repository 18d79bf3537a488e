"""Hourly ERA5 from Open-Meteo's bucket, whose files are chunked for long series of few cells."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np

from reconstruct.core.errors import InputError, ReconstructError
from reconstruct.downloads.boxes import Box
from reconstruct.downloads.fetching import concurrently
from reconstruct.downloads.web import Web

CELL_DEG = 0.25
_COLUMNS_OF_THE_GLOBE = 1440
#: The store's chunks are one row tall, and this many columns wide.
_CHUNK_COLUMNS = 6
#: The height that marks the sea.
_SEA = -999


def hour_of(day: date | np.datetime64) -> int:
    """Count the hours from 1970 to a day's midnight in UTC.

    >>> hour_of(date(1970, 1, 2))
    24
    """
    return int(np.array(day, "datetime64[h]").astype(int))


#: ERA5's totals start at 07:00 on its first day, so only the days from this hour on are whole.
_SECOND_DAY = hour_of(date(1940, 1, 2))


class _File(NamedTuple):
    """One file of a variable, and the hours that it holds."""

    variable: str
    name: str
    hours: range


@dataclass
class _Ranges:
    """What omfiles needs of a file system, for one version of one file. It would hide the `fault`."""

    web: Web
    length: int
    etag: str | None
    fault: BaseException | None = field(default=None, init=False)

    def size(self, path: str) -> int:
        return self.length

    def cat_file(self, path: str, start: int, end: int) -> bytes:
        try:
            headers = {
                "Range": f"bytes={start}-{end - 1}",
                "If-Match": self.etag,
                "Accept-Encoding": "identity",
            }
            reply = self.web.ask(path, headers=headers, expected=[412])
            if reply.status_code != 206:
                raise InputError(
                    f"{path.rpartition('/')[2]} changed while it was read, or is not served in parts"
                )
            return reply.content
        except ReconstructError as fault:
            self.fault = fault
            raise


class Store:
    """The bucket. A variable has a file for each year, and after those one for every three weeks.

    Attributes
    ----------
    last_day : numpy.datetime64
        The last day that is whole in every time zone.
    """

    def __init__(self, web: Web) -> None:
        self._web, self._url = web, web.addresses["era5"]
        self._sizes: dict[str, int] = {}
        about = web.json(f"{self._url}/static/meta.json")
        self._end, self._file_hours = about["data_end_time"] // 3600, about["chunk_time_length"]
        self.last_day = np.datetime64((self._end - 13) // 24 - 1, "D")
        corners = re.findall(r"BBOX\[(.*?)\]", about["crs_wkt"])[0]
        self._south, self._west, north, east = map(float, corners.split(","))
        self._shape = round((north - self._south) / CELL_DEG) + 1, round((east - self._west) / CELL_DEG) + 1

    def hourly(self, variables: Sequence[str], box: Box, hours: range) -> list[np.ndarray]:
        """Read (row, column, hour) values, from the south-west. They are NaN where the store has none."""
        rows, columns = self._cells(box)
        values = {
            name: np.full((len(rows), len(columns), len(hours)), np.nan, np.float32) for name in variables
        }

        def read(file: _File) -> None:
            start, stop = max(file.hours.start, hours.start), min(file.hours.stop, hours.stop)
            inside = slice(start - file.hours.start, stop - file.hours.start)
            part = self._read(f"{file.variable}/{file.name}", box, inside, hours_held=len(file.hours))
            if part is not None:
                place = values[file.variable][..., start - hours.start : stop - hours.start]
                np.copyto(place, part, where=~np.isnan(part))

        list(concurrently(read, [file for name in variables for file in _years(name, hours)]))
        lacking = {
            name: hours.start + np.flatnonzero(np.isnan(values[name]).any((0, 1))) for name in variables
        }
        list(concurrently(read, [file for name in variables for file in self._weeks(name, lacking[name])]))
        for name in variables:
            early = lacking[name][lacking[name] < _SECOND_DAY] - hours.start
            values[name][..., early] = values[name].take(early + 24, axis=-1, mode="clip")
        return list(values.values())

    def heights(self, box: Box) -> np.ndarray:
        """Read the (row, column) elevations of the cells, in metres."""
        if (heights := self._read("static/HSURF.om", box)) is None:
            raise InputError("the store has no static/HSURF.om")
        return np.where(heights > _SEA, heights, 0)

    def size(self, variables: Sequence[str], box: Box, hours: range) -> float:
        """Estimate the bytes that `hourly` would transfer, from the sizes of recent files."""
        rows, columns = self._cells(box)
        cells = len(rows) * len(np.unique(columns // _CHUNK_COLUMNS)) * _CHUNK_COLUMNS
        share = cells / np.prod(self._shape) * len(hours) / self._file_hours
        for name in set(variables) - self._sizes.keys():
            self._sizes[name] = self._web.size(
                f"{self._url}/{name}/chunk_{self._end // self._file_hours - 1}.om"
            )
        return share * sum(self._sizes[name] for name in variables)

    def _weeks(self, variable: str, hours: np.ndarray) -> Iterator[_File]:
        for number in np.unique(hours[hours >= _SECOND_DAY] // self._file_hours).tolist():
            start = number * self._file_hours
            yield _File(variable, f"chunk_{number}.om", range(start, start + self._file_hours))

    def _cells(self, box: Box) -> tuple[np.ndarray, np.ndarray]:
        lat, lon = centres(box)
        rows = np.round((lat - self._south) / CELL_DEG).astype(int)
        columns = np.round((lon - self._west) / CELL_DEG).astype(int) % _COLUMNS_OF_THE_GLOBE
        if rows[0] < 0 or rows[-1] >= self._shape[0] or columns.max() >= self._shape[1]:
            raise InputError("the store does not cover all the basins")
        return rows, columns

    def _read(self, name: str, box: Box, *hours: slice, hours_held: int | None = None) -> np.ndarray | None:
        """Read a box of one file, or give None if there is no such file."""
        from omfiles import OmFileReader

        url, (rows, columns) = f"{self._url}/{name}", self._cells(box)
        head = self._web.ask(url, "HEAD", expected=[404])
        if not head.ok:
            return None
        ranges = _Ranges(self._web, int(head.headers["Content-Length"]), head.headers.get("ETag"))
        try:
            with OmFileReader.from_fsspec(ranges, url) as file:
                if file.shape != (*self._shape, *[hours_held] * len(hours)):
                    raise ValueError(f"its shape is {file.shape}")
                sides = np.split(columns, np.flatnonzero(np.diff(columns) < 0) + 1)
                tall = slice(int(rows[0]), int(rows[-1]) + 1)
                parts = [
                    file.read_array((tall, slice(int(side[0]), int(side[-1]) + 1), *hours)) for side in sides
                ]
        except (OSError, ValueError, RuntimeError) as fault:
            raise ranges.fault or InputError(f"{name} cannot be read as ERA5 ({fault})") from fault
        return np.concatenate(parts, axis=1)


def centres(box: Box) -> tuple[np.ndarray, np.ndarray]:
    """Give the latitudes and longitudes of a box's cells."""
    half = CELL_DEG / 2
    return np.arange(box.south + half, box.north, CELL_DEG), np.arange(box.west + half, box.east, CELL_DEG)


def _years(variable: str, hours: range) -> Iterator[_File]:
    first, last = (np.datetime64(hour, "h").item().year for hour in (hours[0], hours[-1]))
    for year in range(max(first, 1940), last + 1):
        yield _File(
            variable, f"year_{year}.om", range(hour_of(date(year, 1, 1)), hour_of(date(year + 1, 1, 1)))
        )
