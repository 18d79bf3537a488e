"""HBV on weather that branches, so that one run makes the forecasts of many days."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.models.branches import Branches
from reconstruct.models.hbv import kernel
from reconstruct.models.hbv.simulator import HBV, melt_season


class BranchingHBV(HBV):
    """Run each branch of the forcing from the storages of its start, with fixed ice and without routing.

    `settings` are those of `HBV`. Calendar-day means, which `Cet` and `mean_pet` ask for, are not used.
    """

    def __init__(self, basin: Basin, forcing: xr.Dataset, branches: Branches, **settings: Any) -> None:
        trunk = forcing.sizes["time"] - branches.size
        super().__init__(basin, forcing.isel(time=slice(trunk)), moving_ice=False, **settings)
        plan, inputs = self._plan, self._inputs
        ahead = np.zeros((branches.size, len(basin.bands)), kernel.WEATHER)
        for name in ("pr", "tas", "pet"):
            ahead[name] = forcing[name].transpose("time", "band").to_numpy()[trunk:]
        inserted = np.repeat(plan.shown.start + branches.starts + 1, branches.days)
        steps = np.insert(plan.steps, inserted, trunk + np.arange(branches.size))
        year_starts = plan.year_starts + np.searchsorted(np.sort(inserted), plan.year_starts, "right")
        shown = slice(plan.shown.start, len(steps))
        self._plan = replace(plan, steps=steps, shown=shown, year_starts=year_starts)
        self._inputs = inputs._replace(
            weather=np.concatenate([inputs.weather, ahead]),
            summer=melt_season(basin, forcing.indexes["time"]),
            steps=steps,
            trunk_days=trunk,
            branch_days=branches.days,
        )

    def traces(self, parameters: np.ndarray) -> dict[str, np.ndarray]:
        """Return ``runoff`` and all of `kernel.TRACE` as (set, day), for one block of parameter sets."""
        run, shown = self._run(self._blocks(parameters)[0], traced=True)[0], self._plan.shown
        rows, sets = shown.start + np.argsort(self._plan.steps[shown], kind="stable"), len(parameters)
        traced = run.trace[rows, :, :sets].transpose(1, 2, 0).copy()
        return dict(zip(kernel.TRACE.names, traced, strict=True)) | {"runoff": run.flow[rows, :sets].T.copy()}
