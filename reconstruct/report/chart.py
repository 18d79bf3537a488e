"""Charts as data. The page and matplotlib draw the same description, so their figures cannot differ."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Trace:
    """One line, area or set of marks in a chart.

    ========  ==================================================
    line      `y` against `x`, broken at NaN
    points    `y` against `x`
    area      filled from `base` up to `y`
    span      the whole height, between the two values of `x`
    rule      a vertical line at each `x`
    ========  ==================================================

    `x` may be left out where it is that of the chart.
    """

    kind: Literal["line", "points", "area", "span", "rule"]
    label: str
    colour: str
    y: ArrayLike | None = None
    base: ArrayLike | None = None
    x: ArrayLike | None = None
    dash: Literal["solid", "dashed", "dotted"] = "solid"
    width: float = 1.3
    opacity: float = 1.0
    #: An area stacked on others, whose value is `y` less `base`.
    stacked: bool = False
    #: Left out of figures, and off the page's chart until the reader asks for it.
    optional: bool = False
    #: The bits of `FilledFrom` that say what informed each value.
    filled_from: np.ndarray | None = None


@dataclass(frozen=True)
class Chart:
    """One pair of axes.

    Dates are days since 1970. `views` are named ranges of x, the first shown first; a range of dates ends
    on the day after its last.
    """

    title: str
    x_kind: Literal["date", "year", "month", "number", "return_period"]
    x_label: str
    y_label: str
    x: np.ndarray
    layers: list[Trace]
    y_scale: Literal["from_zero", "free", "log"] = "from_zero"
    views: dict[str, tuple[float, float]] = field(default_factory=dict)
    caption: str = ""
    #: Whether it takes the page's whole width, or two columns of a paper.
    wide: bool = False
    unit: str = ""
    x_unit: str = ""
    #: Where each value holds from its `x` up to these ends, as a month's mean does, it is drawn as a step.
    ends: np.ndarray | None = None

    @property
    def first_view(self) -> tuple[float, float]:
        return next(iter(self.views.values()), (self.x[0], (self.x if self.ends is None else self.ends)[-1]))
