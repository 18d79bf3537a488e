"""Drawing a record that has gaps."""

from typing import TypeVar

import numpy as np
import pandas as pd

Dated = TypeVar("Dated", pd.Series, pd.DataFrame)


def with_gaps(values: Dated) -> Dated:
    """Put a missing value inside each gap of over a month, so that no line or band bridges it."""
    before_gap = values.index[:-1][np.diff(values.index) > np.timedelta64(32, "D")]
    return values.reindex(values.index.union(before_gap + pd.Timedelta(days=1)))
