"""The one unit converter. It reads the spellings of CF, ERA5 and spreadsheets, and refuses to guess."""

import re
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from reconstruct.core.errors import InputError

Values = TypeVar("Values")

GRAVITY_M_S2 = 9.80665
WATER_KG_M3 = 1000.0
SECONDS_PER_DAY = 86400.0


class _Unit(NamedTuple):
    """A size in SI units, and the powers of length, mass, time, temperature and the calendar month."""

    size: float
    powers: tuple[int, ...]
    zero: float = 0.0


def _unit(size: float, m: int = 0, kg: int = 0, s: int = 0, kelvin: int = 0, month: int = 0) -> _Unit:
    return _Unit(size, (m, kg, s, kelvin, month))


_NAMED = {
    "m meter meters metre metres м": _unit(1, m=1),
    "mm millimeter millimeters millimetre millimetres мм": _unit(1e-3, m=1),
    "cm": _unit(1e-2, m=1),
    "km": _unit(1e3, m=1),
    "in inch inches": _unit(0.0254, m=1),
    "ft foot feet": _unit(0.3048, m=1),
    "mi mile miles": _unit(1609.344, m=1),
    "ha": _unit(1e4, m=2),
    "l liter liters litre litres л": _unit(1e-3, m=3),
    "ml megaliter megaliters megalitre megalitres": _unit(1e3, m=3),
    "gl gigalitres mcm": _unit(1e6, m=3),
    "mc": _unit(1, m=3),
    "dam": _unit(10, m=1),
    "acreft": _unit(43560 * 0.3048**3, m=3),
    "kcfs": _unit(1e3 * 0.3048**3, m=3, s=-1),
    "cfs cusec cusecs": _unit(0.3048**3, m=3, s=-1),
    "cms cumec cumecs": _unit(1, m=3, s=-1),
    "kg": _unit(1, kg=1),
    "g": _unit(1e-3, kg=1),
    "s sec seg sek second seconds с сек": _unit(1, s=1),  # noqa: RUF001
    "min minute minutes": _unit(60, s=1),
    "h hr hrs hour hours": _unit(3600, s=1),
    "d day days tag jour dia día сут": _unit(SECONDS_PER_DAY, s=1),
    "mon month months": _unit(1, month=1),
    "knot knots": _unit(1852 / 3600, m=1, s=-1),
    "pa": _unit(1, m=-1, kg=1, s=-2),
    "hpa mbar mb millibar": _unit(100, m=-1, kg=1, s=-2),
    "kpa": _unit(1e3, m=-1, kg=1, s=-2),
    "j": _unit(1, m=2, kg=1, s=-2),
    "kj": _unit(1e3, m=2, kg=1, s=-2),
    "mj": _unit(1e6, m=2, kg=1, s=-2),
    "w": _unit(1, m=2, kg=1, s=-3),
    "1 fraction": _unit(1),
    "% percent": _unit(0.01),
}
_SYMBOLS = {name: unit for names, unit in _NAMED.items() for name in names.split()}
_KELVIN = _unit(1, kelvin=1)
_TEMPERATURES = {
    **dict.fromkeys(["k", "kelvin"], _KELVIN),
    **dict.fromkeys(["c", "celsius", "celcius"], _KELVIN._replace(zero=273.15)),
    **dict.fromkeys(["f", "fahrenheit"], _KELVIN._replace(size=5 / 9, zero=459.67 * 5 / 9)),
}
_SUPERSCRIPTS = str.maketrans("¹²³⁻\N{MINUS SIGN}·_", "123--  ")
# A number that is not the first thing belongs to the unit after it, as in MSWEP's mm 3h-1.
_NUMBER = r"\d+(?:\.\d+)?(?:e-?\d+)?"
_FACTOR = re.compile(
    rf"[\s.*]*(?P<per>/?)\s*(?:(?P<number>{_NUMBER})\s*)?(?:(?P<symbol>[^\W\d]+|%)(?P<power>-?\d)?)?"
)


@cache
def _parse(units: str) -> _Unit:
    text = (
        re.sub(r"\b(Mm|[Hh]m)[3³]", "mcm", units.strip())
        .lower()
        .replace("10³", "1e3")
        .translate(_SUPERSCRIPTS)
    )
    if temperature := _TEMPERATURES.get(re.sub(r"^(°|º|degrees?|deg)\s*", "", text)):
        return temperature
    text = re.sub(r"\((\d+ ?[a-z]+)\)", r"\1", re.sub(r"^10(?:\*\*|\^)(?=-?\d)", "1e", text))
    text = re.sub(r"\*\*|\^|\bof water( equivalent)?|\bw\.?e\b\.?", "", text).replace(" per ", "/")
    text = re.sub(r"\bcu(?:bic|\.)? (\w+)", r"\g<1>3", text).strip()
    text = re.sub(r"(?<=\d)-(?=h)|(?<=hour)ly", "", re.sub(r"\bac(re)?[ -]f(ee|oo)?t", "acreft", text))
    text = re.sub(r"^(m3|ft3|mm|ml) ?(s|d|day)$", r"\1/\2", text)  # as in the column name discharge_m3s
    size, powers, position = 1.0, np.zeros(5, int), 0
    while position < len(text) or not position:
        factor = _FACTOR.match(text, position)
        number, symbol = (float(factor["number"] or 1), factor["symbol"]) if factor else (0, None)
        # Whether mm*10 counts tens or tenths is anyone's guess.
        placed = symbol or (factor and factor["number"] and (factor["per"] or not position))
        if not (factor and placed and 1e-30 < number < 1e30) or (symbol and symbol not in _SYMBOLS):
            raise InputError(
                f"unknown units {units!r}; set `units` to a spelling such as mm/day, m3/s, l/s, ft3/s, "
                "ML/day, kg m-2 s-1, degC, K, hPa, W/m2 or %"
            )
        unit, sign, power = _SYMBOLS[symbol or "1"], -1 if factor["per"] else 1, int(factor["power"] or 1)
        size *= number ** (-sign if position and power < 0 else sign) * unit.size ** (sign * power)
        powers, position = powers + sign * power * np.array(unit.powers), factor.end()
    return _Unit(size, tuple(powers.tolist()))


def is_known(units: str) -> bool:
    """Tell whether some text spells a unit.

    >>> is_known("m³/s"), is_known("observed")
    (True, False)
    """
    try:
        _parse(units)
    except InputError:
        return False
    return True


def is_amount(units: str) -> bool:
    """Tell whether units are those of a total over a period, such as mm or J m-2, and not of a rate."""
    totals = ("m", "m3", "kg m-2", "J m-2")
    return is_known(units) and any(_parse(units).powers == _parse(total).powers for total in totals)


def conversion(units: str, to: str, *, area_km2: float | None = None, days: Any = None) -> tuple[Any, float]:
    """Return the scale and offset that turn values in `units` into `to`.

    A mass of water for each square metre is a depth, and geopotential is a height.

    Parameters
    ----------
    area_km2
        Needed between volumes and depths.
    days : float or array
        The length of each value's period. Needed to turn a total (mm, J m-2, mm/month) into a rate.

    Raises
    ------
    InputError
        If the units are unknown, or measure something else.
    """
    given, wanted = _parse(units), _parse(to)
    scale: Any = given.size / wanted.size
    length, mass, time, temperature, month = np.subtract(given.powers, wanted.powers).tolist()
    if (length, mass, time) == (1, 0, -2) and wanted.powers == _SYMBOLS["m"].powers:
        scale, length, time = scale / GRAVITY_M_S2, 0, 0
    weighed = given if mass == 1 else wanted
    if abs(mass) == 1 and weighed.powers[0] in (-2, 0) and weighed.powers[2] >= -1:
        scale, length, mass = scale / WATER_KG_M3**mass, length + 3 * mass, 0
    if abs(length) == 2 and area_km2 is not None:
        scale, length = scale * (area_km2 * 1e6) ** (-length // 2), 0
    if time == 1 and month in (0, -1) and not (length or mass or temperature):
        if days is None:
            raise InputError(
                f"{units!r} is a total, and its period is unknown; set `units` to a rate such as {to}"
            )
        if month and np.min(days, initial=31) < 28:
            raise InputError(f"units of {units!r} need monthly values; correct `units` or `step`")
        scale, time, month = scale / (days * SECONDS_PER_DAY), 0, 0
    if length or mass or time or temperature or month:
        raise InputError(f"units of {units!r} cannot be converted to {to}; correct `units` or `variable`")
    return scale, (given.zero - wanted.zero) / wanted.size


def convert(
    values: Values, units: str, to: str, *, area_km2: float | None = None, days: Any = None
) -> Values:
    """Express numbers or arrays in other units. See `conversion` for the options.

    >>> round(convert(1.0, "m3/s", "mm/day", area_km2=86.4), 9), round(convert(212.0, "°F", "degC"), 9)
    (1.0, 100.0)
    """
    scale, offset = conversion(units, to, area_km2=area_km2, days=days)
    scaled = values * scale
    return scaled + offset if offset else scaled
