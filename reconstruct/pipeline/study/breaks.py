"""What the breaks in a gauge record mean for its fit and its grade, and the notes that say so."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import pairwise

import numpy as np

from reconstruct.analysis.breaks import Break
from reconstruct.core.periods import Observations, Period, Split
from reconstruct.pipeline.study.recipe import Side

#: Breaks this close are taken for one, since a break is dated only to within a year or two.
_SAME_TIME = timedelta(730)
#: How many basins serve as references, how many of them are asked about a break, and how far: 300 km.
_NEIGHBOURS, _ASKED, _REACH_DEGREES = 10, 5, 2.7


@dataclass(frozen=True)
class Breaks:
    """The breaks of one record.

    The `deciding` ones may steer the fit: the recipe's dates, or what a search of the training years found.
    The search of the `whole` record reads the test years, so its breaks are only reported.
    """

    deciding: Sequence[Break] = ()
    whole: Sequence[Break] = ()

    @property
    def reported(self) -> list[Break]:
        others = (step for step in self.whole if not any(_together(step, s.day) for s in self.deciding))
        return sorted([*self.deciding, *others], key=lambda step: step.day)


def _together(step: Break, day: date) -> bool:
    return abs(step.day - day) <= _SAME_TIME


def nearest_basins(places: Mapping[str, tuple[float, float]]) -> dict[str, list[str]]:
    """Name the neighbours of each (lat, lon), the nearest first. Ties go by id, not by the given order."""
    names, neighbours = sorted(places), {}
    lats, lons = np.reshape([places[name] for name in names], (-1, 2)).T
    for name, (lat, lon) in places.items():
        degrees = np.hypot(((lons - lon + 180) % 360 - 180) * np.cos(np.radians(lat)), lats - lat)
        count = min(_NEIGHBOURS + 1, np.count_nonzero(degrees <= _REACH_DEGREES))
        nearest = np.argsort(degrees, kind="stable")[:count]
        neighbours[name] = [names[index] for index in nearest if names[index] != name]
    return neighbours


def blame_forcing(breaks: Breaks, splices: Sequence[date], neighbours: Sequence[Breaks]) -> Breaks:
    """Mark the breaks that lie at a splice of the forcing, or that half of the nearest basins share."""

    def marked(step: Break, around: list[Sequence[Break]]) -> Break:
        if step.signature in ("volume", "seasonality") and any(_together(step, day) for day in splices):
            return replace(step, forcing="the forcing is spliced then")
        alike = sum(any(_alike(step, other) for other in steps) for steps in around)
        shared = alike >= max(2, len(around) / 2)
        return replace(step, forcing=f"{alike} neighbouring basins break then too") if shared else step

    return Breaks(
        [marked(step, [other.deciding for other in neighbours[:_ASKED]]) for step in breaks.deciding],
        [marked(step, [other.reported for other in neighbours[:_ASKED]]) for step in breaks.whole],
    )


def _alike(step: Break, other: Break) -> bool:
    # Gauges below one dam break together too, but not in volume.
    volumes = other.signature == step.signature == "volume"
    return volumes and other.size * step.size > 0 and _together(step, other.day)


def _stretches(breaks: Sequence[Break], side: Side) -> list[Period]:
    """Cut all time at the breaks that count. For ``nearest`` and ``latest``, those are the clear ones."""
    clear = [step for step in breaks if step.clear and not step.forcing]
    counted = clear if side in ("nearest", "latest") else breaks
    days = [] if side == "all" else [step.day for step in counted]
    return [(first, after - timedelta(1)) for first, after in pairwise([date.min, *days, date.max])]


def fitted_stretch(breaks: Sequence[Break], side: Side, split: Split) -> Period:
    """Choose the days that may be fitted. By default, they hold the training years nearest to the test."""
    periods = _stretches(breaks, side)
    if side != "nearest":
        return periods[0 if side == "before" else -1]
    day = split.train[1] if split.test and split.test[0] > split.train[1] else split.train[0]
    return next(period for period in periods if day <= period[1])


def consistent_stretch(breaks: Sequence[Break], side: Side, trained: Observations) -> Period:
    """Choose the days of a fit on all years: those without a break around most of the training years."""
    return max(_stretches(breaks, side), key=lambda period: trained.within(period).days.sum())


def is_doubtful(breaks: Sequence[Break], side: Side, split: Split) -> bool:
    """Tell whether nobody has said which side is right, or the scores compare one side with another."""
    days = [*split.train, *(split.test or ())]
    return any(side == "nearest" or min(days) < step.day <= max(days) for step in breaks)


def break_note(breaks: Sequence[Break], side: Side, stretch: Period, train: Period, doubtful: bool) -> str:
    """Describe a record's breaks and what follows from them, with no observed value."""
    if side != "nearest":
        rule = f"`fit` is {side}"
    elif stretch == (date.min, date.max - timedelta(1)):
        rule = "all the training years, since by themselves they show no clear break of the gauge"
    else:
        rule = "by default, the side nearest to the test years"
    parts = [*map(_described, breaks), "the fit is on {} to {} ({})".format(*train, rule)]
    if doubtful:
        parts.append("the grade is fair at best: under `breaks`, choose the side to `fit` or set the `dates`")
    return "; ".join(parts)


def _described(step: Break) -> str:
    if step.signature is None:
        return f"the recipe gives a break in the gauge record on {step.day}"
    direction = "more" if step.size > 0 else "less"
    change = {
        "volume": f"about {abs(np.expm1(step.size)) * 10:.0f}0% {direction} flow",
        "seasonality": "its flow in other seasons",
        "flashiness": f"{direction} flashy flow",
    }[step.signature]
    cause = f" ({step.forcing}, which points to the forcing and not to the gauge)" if step.forcing else ""
    return (
        f"a {'clear' if step.clear else 'possible'} break in the gauge record about {step.day:%Y-%m}: "
        f"afterwards the river has {change} for the same weather{cause}"
    )
