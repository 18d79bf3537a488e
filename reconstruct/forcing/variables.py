"""The weather variables that are known by name: their units, and the values that they can take."""

from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Variable:
    """One kind of forcing.

    Attributes
    ----------
    possible
        A daily value outside this range is a fault, and counts as missing.
    usual
        A mean over a year or more outside this range shows that the units are wrong.
    floor
        Possible values below this are rounding errors, and are raised to it.
    flux
        Whether one hour can hold all of a day's total.
    lapsed
        Whether it is a temperature, which is carried to each band's elevation.
    scatter
        A generous standard deviation of yearly means: in degrees for temperature, else of their logarithms.
    slight
        A yearly mean that is as good as nothing.
    """

    units: str | None = None
    possible: tuple[float, float] = (-inf, inf)
    usual: tuple[float, float] = (-inf, inf)
    floor: float = -inf
    flux: bool = False
    lapsed: bool = False
    scatter: float = 0.3
    slight: float = 0.0

    def possible_in(self, parts: int) -> tuple[float, float]:
        """The range of the mean over one of a day's equal parts."""
        widen = parts if self.flux else 1
        return self.possible[0] * widen, self.possible[1] * widen


_TEMPERATURE = Variable("degC", (-90, 65), (-62, 42), lapsed=True, scatter=2.5)

VARIABLES = {
    "pr": Variable("mm/day", (-5, 990), (0.02, 36), floor=0, flux=True, scatter=0.4, slight=0.1),
    "tas": Variable("degC", (-90, 65), (-60, 36), lapsed=True, scatter=2.5),
    "tasmin": _TEMPERATURE,
    "tasmax": _TEMPERATURE,
    "hurs": Variable("%", (0, 150), (5, 101)),
    "ps": Variable("Pa", (25_000, 115_000), (30_000, 110_000)),
    "rsds": Variable("W/m2", (-5, 1000), (30, 480), floor=0, flux=True),
    "sfcwind": Variable("m/s", (0, 90), (0.05, 25)),
    "pet": Variable("mm/day", (-5, 60), (0.05, 12), floor=0, flux=True, slight=0.02),
}


def variable_of(name: str) -> Variable:
    """Look a name up. Any other input is taken as it comes."""
    return VARIABLES.get(name, Variable(scatter=0.5))
