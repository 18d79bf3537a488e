"""Holding the pretrained networks to the simulator's response to warming.

The fit measures how the mean flow of the networks and of HBV changes in each of the model's `climates`. A
factor on the networks' flow makes up the difference. It follows the mean temperature of the last ten
years, as far as twice those shifts. The networks' own change of season stays.

The networks see ice of the inventory's area. The flow that HBV owes to the ice's departure from that area is
added to theirs.
"""

from dataclasses import replace

import numpy as np

from reconstruct.core.basin import Case
from reconstruct.models.ensemble.records import Preparation
from reconstruct.models.ensemble.settings import CoupledSettings
from reconstruct.models.features import warmed
from reconstruct.models.pretrained.records import TunedNetworks

#: The response is measured on so many days.
_RESPONSE_DAYS = 2557


def warming_like_simulator(
    model: CoupledSettings, case: Case, prepared: Preparation, tuned: TunedNetworks
) -> TunedNetworks:
    """Measure by how much the networks' mean flow departs from the simulator's in the model's `climates`."""
    from reconstruct.models.pretrained.running import run_tuned

    if not (model.base and prepared.base and model.climates):
        return tuned
    shifts, ratios = sorted({0, *model.climates}), []
    last = int(case.observed.positions(case.forcing.indexes["time"])[1][-1])
    recent = case.forcing.isel(time=slice(max(last - _RESPONSE_DAYS, 0), last))
    two = replace(tuned, runoff=tuned.runoff[:2], adaptations=tuned.adaptations[:2])
    for degc in shifts:
        forcing = warmed(recent, degc)
        simulated = model.base.steady_runoff(case.basin, forcing, prepared.base)
        ratios.append((simulated.mean() + 0.02) / (run_tuned(two, case.basin, forcing).mean() + 0.02))
    factors = np.clip(np.divide(ratios, ratios[shifts.index(0)]), 0.6, 1.6)
    return replace(tuned, shifts_degc=np.array(shifts, float), factors=factors)
