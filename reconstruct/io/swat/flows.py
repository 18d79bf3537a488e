"""A project's records of flow: point sources, inlets and the measured outflow of reservoirs, in m3 a day."""

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.io.swat.layout import Columns
from reconstruct.io.swat.project import MEASURED_DAILY, MEASURED_MONTHLY
from reconstruct.io.swat.text import Folder, InputFile

#: The commands of fig.fig that read a point source or an inlet, and the dates that begin its lines.
POINT_SOURCES = {
    "reccnst": [],
    "recyear": ["year"],
    "recmon": ["month", "year"],
    "recday": ["day_of_year", "year"],
}

_HEADER_LINES = 6


def point_source(text: InputFile, command: str, days: pd.DatetimeIndex) -> np.ndarray:
    """Return each day's inflow. A record without flow, which ArcSWAT gives every subbasin, needs no dates."""
    if not any(map(str.strip, text.lines)):
        raise InputError(
            f"{text.path} is empty; write the point source again, with a flow of 0 if it has none"
        )
    parts = POINT_SOURCES[command]
    lines = [n for n, line in enumerate(text.lines, 1) if n > _HEADER_LINES and line.strip()]
    flows: dict[tuple[float, ...], float] = {}
    for n in lines if parts else [_HEADER_LINES + 1]:
        *when, flow = text.row(Columns((n,), len(parts) + 1), "a date or a flow").tolist()
        if flows.setdefault(tuple(when), flow) != flow:
            raise text.fault(n, "an earlier line gives this date another flow; keep one")
    if not any(flows.values()):
        return np.zeros(len(days))
    dates = list(zip(*(getattr(days, part) for part in parts), strict=True)) or [()] * len(days)
    inflow = np.array([flows.get(when, np.nan) for when in dates])
    if np.isnan(inflow).any():
        lacking = days[np.isnan(inflow).argmax()].date()
        raise InputError(f"{text.path} has no flow for {lacking}; add it, or shorten the period in file.cio")
    return inflow


def calendar_means(inflow: np.ndarray, days: pd.DatetimeIndex) -> np.ndarray:
    """Return the mean of each calendar month, or of all days for a month that has none."""
    return pd.Series(inflow).groupby(days.month).mean().reindex(range(1, 13)).fillna(inflow.mean()).to_numpy()


def measured_outflow(folder: Folder, res: InputFile, days: pd.DatetimeIndex) -> np.ndarray:
    """Return each day's measured outflow of a reservoir, which is 0 where a rule releases its water.

    The files have no dates. A monthly one starts in the first year of the simulation, and a daily one on
    the first simulated day on which the reservoir exists.
    """
    values, m3s = res.values("res"), np.zeros(len(days))
    if values["IRESCO.res"] == MEASURED_MONTHLY:
        years = days.year - days.year[0]
        text = _record(folder, res, 24, "RESMONO", years[-1] + 1, "years")
        m3s = text.row(Columns(tuple(range(2, years[-1] + 3)), 12), "an outflow")[12 * years + days.month - 1]
    elif values["IRESCO.res"] == MEASURED_DAILY:
        built = 12 * days.year + days.month >= 12 * values["IYRES.res"] + values["MORES.res"]
        text = _record(folder, res, 32, "RESDAYO", built.sum(), "days")
        m3s[built] = [_daily_outflow(text, n) for n in range(2, built.sum() + 2)]
    if (m3s < 0).any():
        raise InputError(
            f"{text.path}: the outflow of {days[(m3s < 0).argmax()].date()} is below 0; fill the gap"
        )
    return 86400 * m3s


def _record(folder: Folder, res: InputFile, line: int, name: str, count: int, steps: str) -> InputFile:
    if not res.field(line):
        raise res.fault(line, f"IRESCO asks for measured outflow, so {name} must name its file")
    text = folder.open(res.field(line))
    if len(text.lines) <= count:
        raise InputError(
            f"{text.path} has {len(text.lines) - 1} lines of outflow for {count} {steps}; add the rest, or "
            "shorten the period in file.cio"
        )
    return text


def _daily_outflow(text: InputFile, line: int) -> float:
    word = text.line(line)[:8]
    m3s = text.number(line, word, "the outflow")
    if text.line(line).split()[:1] != [word.strip()] or (m3s and "." not in word):
        raise text.fault(line, "SWAT reads the first 8 characters; write the outflow in them, with a point")
    return m3s
