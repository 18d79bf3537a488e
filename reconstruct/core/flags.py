"""The bits of a release's ``flag`` variable. Their values are part of the release format."""

from enum import IntFlag

import numpy as np

FLAG_DTYPE = np.int16


class Flag(IntFlag):
    """What a reader should know about one published value.

    >>> flag = np.array([0, Flag.FITTED | Flag.EXTRAPOLATED], FLAG_DTYPE)
    >>> (flag & Flag.EXTRAPOLATED > 0).tolist()
    [False, True]
    """

    #: The model's storages may still remember how they were started.
    SPIN_UP = 1
    #: An observation of this time was used in fitting.
    FITTED = 2
    #: An observation of this time was kept for the test.
    HELD_OUT = 4
    #: The weather lies outside the range of the training years.
    EXTRAPOLATED = 8
    #: A daily value at a gauge that reports only ten-day or monthly means.
    UNVERIFIED_DAILY = 16
    #: No run was behavioural, so the GLUE variables are missing.
    NO_BEHAVIOURAL_RUNS = 32
    #: Some of the forcing comes from a product spliced on to the main one.
    SPLICED_FORCING = 64
    #: Too few out-of-fold errors to calibrate the prediction interval, which is missing.
    NO_BAND = 128
    #: No observation of this basin was fitted.
    UNGAUGED = 256


def flag_attributes() -> dict[str, object]:
    """Return the CF attributes that describe the bits."""
    return {
        "flag_masks": np.array(list(Flag), FLAG_DTYPE),
        "flag_meanings": " ".join(name.lower() for name in Flag.__members__),
    }
