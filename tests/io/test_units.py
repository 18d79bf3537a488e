import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconstruct.core.errors import InputError
from reconstruct.core.units import convert, is_known


@pytest.mark.parametrize(
    ("value", "units", "to", "expected"),
    [
        (1, "ft3/s", "m3/s", 0.028316846592),
        (1, "cubic feet per second", "m³/s", 0.028316846592),
        (1000, "L/s", "m**3 s**-1", 1),
        (2, "m3s", "mm/day", 2),
        (1, "l/s/km2", "mm/day", 0.0864),
        (1, "kg m-2 s-1", "mm/day", 86400),
        (86400, "mm d-1", "kg m-2 s-1", 1),
        (0.002, "m/day", "mm/day", 2),
        (300, "K", "degC", 26.85),
        (50, "degrees Fahrenheit", "°C", 10),
        (101.3, "kPa", "hPa", 1013),
        (8.64, "MJ m-2 day-1", "W/m2", 100),
        (0.5, "1", "%", 50),
        (9806.65, "m**2 s**-2", "m", 1000),
        (1.5, "m w.e.", "mm", 1500),
        *((1, units, "mm/day", 8) for units in ("mm 3h-1", "mm/3h", "mm (3 h)^-1", "kg m-2 3hr-1")),
        (10, "mm per 10 days", "mm/day", 1),
        (10, "0.1 mm d-1", "mm/day", 1),
        (10, "mm/10", "mm", 1),
        (1, "10^3 m3/s", "m3/s", 1000),
        *((86.4, units, "m3/s", 1) for units in ("ML/day", "Ml/d", "megalitres per day", "MLd")),
        *((0.0864, units, "m3/s", 1) for units in ("GL/day", "Mm³/day", "hm3/d")),
        (1, "acre-ft/day", "m3/day", 1233.48183754752),
        (1, "kcfs", "cu ft/s", 1000),
        (1, "mm/3-hour", "mm/day", 8),
        (1, "mi2", "km2", 2.589988110336),
    ],
)
def test_known_values(value, units, to, expected):
    assert convert(value, units, to, area_km2=86.4) == pytest.approx(expected, rel=1e-12)


def test_totals_are_spread_over_the_days_of_their_own_periods():
    days = np.array([31, 28])
    for units in ("mm", "mm/month"):
        np.testing.assert_allclose(convert(np.array([62.0, 56.0]), units, "mm/day", days=days), 2)


@pytest.mark.parametrize(
    ("units", "to", "options", "reason"),
    [
        ("mm", "mm/day", {}, "period is unknown"),
        ("mm/month", "mm/day", {"days": 1}, "need monthly values"),
        ("m3/s", "mm/day", {}, "cannot be converted"),
        ("degC", "mm/day", {"days": 1}, "cannot be converted"),
        ("W/m2", "mm/day", {"days": 1, "area_km2": 1}, "cannot be converted"),
        ("buckets", "mm/day", {}, "unknown units"),
        ("mm*10", "mm", {}, "unknown units"),
        ("", "mm/day", {}, "unknown units"),
    ],
)
def test_nothing_is_guessed(units, to, options, reason):
    with pytest.raises(InputError, match=reason):
        convert(1.0, units, to, **options)


FLOWS = st.sampled_from(["m3/s", "l/s", "cfs", "mm/day", "in/day", "kg m-2 s-1"])


@given(FLOWS, FLOWS, st.floats(1e-3, 1e5), st.floats(0.1, 1e6))
def test_there_and_back(one, other, value, area):
    there = convert(value, one, other, area_km2=area)
    assert convert(there, other, one, area_km2=area) == pytest.approx(value, rel=1e-12)


@given(st.text("m3s/-^*. 0e9kgd%", max_size=10))
def test_any_text_is_known_or_not(text):
    if is_known(text):
        assert convert(2.0, text, text) == pytest.approx(2)
    else:
        with pytest.raises(InputError):
            convert(2.0, text, "m")
