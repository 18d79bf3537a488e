"""The bits of a release's ``filled_from`` variable. Their values are part of the release format."""

from enum import IntFlag


class FilledFrom(IntFlag):
    """What informed one value of ``discharge_filled``. With no bit set, it is that of ``discharge``."""

    #: The day's own observation.
    OBSERVED = 1
    #: The basin's observed mean of the ten days or the month.
    OBSERVED_MEAN = 2
    #: The basin's observations before or after it.
    OWN_GAUGE = 4
    #: A gauge inside the basin.
    UPSTREAM = 8
    #: A gauge further down the river.
    DOWNSTREAM = 16
    #: Any other gauge.
    NEARBY = 32
