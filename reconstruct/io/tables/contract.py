"""What a reader of one format is asked for, and what it returns."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import Step
from reconstruct.core.source import Source
from reconstruct.io.tables.names import Ids
from reconstruct.io.tables.sheets import Sheet


class NoTable(InputError):
    """A sheet holds no dated table of the quantity. In a workbook, another sheet may."""


class NoRows(NoTable):
    """A table is sound, and holds no rows, or none that are wanted."""


@dataclass(frozen=True)
class SeriesQuery:
    """The series that are wanted from a file.

    Attributes
    ----------
    source : Source
        The recipe's settings. A reader follows `variable` if its format holds several series.
    ids : Ids
        The wanted basins: ``ids.all`` holds them, and ``ids.match(label)`` gives a label's basin or None.
        A reader may return other basins too.
    quantity : str or None
        ``discharge``, or a forcing variable such as ``pr`` or ``tas``.
    """

    source: Source
    ids: Ids
    quantity: str | None


@dataclass(frozen=True)
class Station:
    """A gauge or weather station, as its file describes it.

    Attributes
    ----------
    provider, name : str
        Who provides the record, and the station's name. Both go into the release's basin table.
    outlet : (float, float) or None
        Longitude and latitude, in degrees.
    area_km2 : float or None
        The catchment's area, which is checked against the basin's.
    elevation_m : float or None
        The elevation at which weather was measured.
    """

    provider: str = ""
    name: str = ""
    outlet: tuple[float, float] | None = None
    area_km2: float | None = None
    elevation_m: float | None = None


@dataclass(eq=False)
class Record:
    """One time series as it stands in a file, before any check.

    Attributes
    ----------
    time : array of datetime64
        In any order, with NaT where a row has no valid date. Dates and ISO 8601 text are converted.
    cells : pandas.Series
        A number, or its text, for each time. Messages quote the index as line numbers; a list is numbered
        from 1. NaN, blanks and the usual codes and words for gaps are missing values.
    label : str or None
        The id that the file gives to the series.
    units : str or None
        Such as ``m3/s``. Without them, the recipe must give `units`.
    step : {"daily", "ten-day", "monthly"} or None
        Given where the format itself fixes the periods. Otherwise the dates show it.
    station : Station
    date_text : pandas.Series or None
        What stands in place of each missing date, by line number.
    name : str
        The column's heading, without its units.
    """

    time: np.ndarray
    cells: pd.Series
    label: str | None = None
    units: str | None = None
    step: Step | None = None
    station: Station = Station()
    date_text: pd.Series | None = None
    name: str = ""

    def __post_init__(self) -> None:
        self.time = np.asarray(self.time, "datetime64[s]")
        if not isinstance(self.cells, pd.Series):
            self.cells = pd.Series(self.cells, range(1, len(self.time) + 1))


class Reader(Protocol):
    """A function that reads one format. Other packages name theirs in ``reconstruct.readers``."""

    def __call__(self, sheet: Sheet, query: SeriesQuery, /) -> list[Record] | None:
        """Read a text file or worksheet, if its content shows that it is in this format.

        Parameters
        ----------
        sheet : Sheet
            The text, unpacked and decoded. Every table is offered, so tell the format by its first lines.
        query : SeriesQuery

        Returns
        -------
        list of Record, or None
            A record of the quantity for each station, or None for any other format.

        Raises
        ------
        InputError
            If the file is in this format and is faulty. Its name is put before the message.
        """
