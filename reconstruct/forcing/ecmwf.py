"""What ERA5's daily and monthly files mean, and those that cannot be trusted to mean anything."""

from collections.abc import Sequence

import numpy as np

from reconstruct.core import units
from reconstruct.core.errors import InputError
from reconstruct.forcing.settings import ForcingSource
from reconstruct.forcing.timeline import Timeline
from reconstruct.io.grids.layers import Layer
from reconstruct.io.grids.products import ACCUMULATED
from reconstruct.io.grids.time import DAY_S, Stamps

# Tools stamp the mean of 24 hours at midnight or in their middle.
_HOURS_OF_MEANS = (0, 11, 11.5)


def is_per_day(source: ForcingSource, layer: Layer, timeline: Timeline) -> bool:
    """Tell whether values are ECMWF's monthly means, which are labelled as totals but hold one day's."""
    given = source.units or layer.units or ""
    native = units.is_amount(given) and (given == "m" or given.startswith(("m ", "J")))
    return timeline.step != "daily" and layer.names[0] in ACCUMULATED and native


def refuse_samples(source: ForcingSource, layer: Layer, timeline: Timeline, stamps: Sequence[Stamps]) -> None:
    """Refuse single hours that would pass for a whole day or month, unless the source says what they are."""
    if timeline.parts > 1:
        return
    hours = np.concatenate(
        [part.seconds[:0] if part.centred else part.seconds % DAY_S / 3600 for part in stamps]
    )
    if source.accumulation == "running":
        if hours.any() or timeline.step != "daily":
            raise InputError(
                "only the running totals of 00:00 UTC cover a whole day; download that hour of every day"
            )
        return
    if layer.step_type is None:
        return
    total = layer.names[0] in ACCUMULATED and not (source.units or source.accumulation)
    hourly = layer.step_type in ("instant", "accum")
    odd_hours = not np.isin(hours, _HOURS_OF_MEANS).all()
    if timeline.step != "daily":
        if (hourly or (odd_hours and not layer.step_type)) and (total or source.step is None):
            also = f" and `units`, such as {layer.units}/day" if total else ""
            raise InputError(
                "it looks monthly, but holds single hours of ERA5 and not their means; download the monthly "
                f"means or every hour or, if you averaged it yourself, set `step: {timeline.step}`{also}"
            )
    elif total and units.is_amount(layer.units or ""):
        raise InputError(
            f"it has one value a day in {layer.units}, which can mean three things; set "
            f"`units: {layer.units}/day` for daily sums, `units: {layer.units}/h` for daily means of "
            "hourly totals, or `accumulation: running` for ERA5-Land's totals at 00:00"
        )
    elif odd_hours and source.step is None and layer.names[0] not in ACCUMULATED:
        raise InputError(
            "it looks daily, but holds one hour of each day of ERA5; download every hour or, if you "
            "averaged it yourself, set `step: daily`"
        )
