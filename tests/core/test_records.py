from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from pydantic import ValidationError

from reconstruct.core import records
from reconstruct.core.periods import Observations


@dataclass(frozen=True)
class Inner:
    by_year: dict[int, float]
    period: tuple[date, date]


@dataclass(frozen=True)
class Outer:
    inner: Inner | None
    observed: Observations
    table: pd.DataFrame
    forcing: records.Dataset
    outline: records.Geometry


def test_a_record_comes_back_with_its_values_and_types():
    days = pd.date_range("1901-01-01", periods=2)
    columns = {"nse": [0.5, np.nan], "count": [1, 2], "passes": [True, False], "day": days}
    given = Outer(
        Inner({1973: np.float32(0.5)}, (date(1901, 1, 1), date(2019, 12, 31))),
        Observations.from_series(pd.Series([1.0, 2.0], days), "daily"),
        pd.DataFrame({"basin": ["007", "=1"], "name": ["Aare", None], **columns}).set_index("basin"),
        xr.Dataset({"pr": ("time", np.ones(2, "f4"), {"units": "mm/day"})}, {"time": days, "id": "A"}),
        shapely.box(0, 0, 1, 2),
    )
    back = records.loads(records.dumps(given), Outer)
    assert (back.inner, back.outline) == (given.inner, given.outline)
    assert back.observed.start.dtype == given.observed.start.dtype
    np.testing.assert_array_equal(back.observed.end, given.observed.end)
    pd.testing.assert_frame_equal(back.table, given.table)
    xr.testing.assert_identical(back.forcing, given.forcing)
    assert records.dumps(back) == records.dumps(given)


def test_data_that_lack_a_field_are_no_record():
    with pytest.raises(ValidationError, match="period"):
        records.build(Inner, {"by_year": {}})


def test_code_is_never_stored():
    with pytest.raises(TypeError, match="cannot hold a function"):
        records.dumps({"model": lambda flow: flow})


def test_a_function_names_its_record_even_if_its_parameters_are_known_only_to_type_checkers():
    def fit(forcing: "Unknown") -> "Inner | None": ...  # noqa: F821

    assert records.returned_by(fit) == Inner | None
