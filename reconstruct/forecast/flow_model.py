"""The archive's pretrained networks, run on the recorded weather, and from any day into other weather."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Basin, Case
from reconstruct.core.periods import DAY, span
from reconstruct.core.source import Files
from reconstruct.evaluation.climatology import calendar_day
from reconstruct.forecast.checks import YEAR_DAYS
from reconstruct.forecast.series import seasonal_cycle
from reconstruct.models.branches import UNBRANCHED, Branches
from reconstruct.models.coupled import Hybrid
from reconstruct.models.features import profile
from reconstruct.models.folds import Folds
from reconstruct.models.pretrained import inputs
from reconstruct.models.pretrained.network import simulate
from reconstruct.models.pretrained.records import TunedNetworks
from reconstruct.models.pretrained.running import further_inputs, standardised
from reconstruct.models.pretrained.tuning import fine_tune
from reconstruct.models.pretrained.weights import open_weights

#: The networks' inputs that a run gives after its runoff. The first is the root of precipitation.
STATES = (
    "pr, lag 0",
    "recharge 0",
    "recharge 1",
    "melt 1",
    "tas",
    "snow 1",
    "soil 0",
    "soil 1",
    "soil 2",
    "sun",
    "sun rising",
)
#: The share of a departure from the usual weather that is left a day later. Precipitation keeps none.
_PERSISTENCE = 0.65
#: One run holds at most so many days of branches, which bounds its memory.
_MOST_BRANCH_DAYS = 40_000


@dataclass(frozen=True, eq=False)
class FlowModel:
    """One basin's fine-tuned networks, and the `usual` value of each forcing variable by calendar day."""

    networks: TunedNetworks
    usual: dict[str, np.ndarray]

    def run(self, basin: Basin, weather: xr.Dataset, fold: np.ndarray) -> np.ndarray:
        """Simulate recorded weather, giving (time, column): runoff in mm/day, and then `STATES`.

        Each day is simulated by the network that left its `fold` out, or by all if that is -1.
        """
        return self._columns(basin, weather, UNBRANCHED, fold)

    def run_ahead(
        self,
        basin: Basin,
        weather: xr.Dataset,
        fold: np.ndarray,
        branches: Branches,
        forecast: dict[str, np.ndarray],
    ) -> np.ndarray:
        """Simulate the days after some days of `weather`, giving (branch, lead, column) as `run` does.

        `forecast` has basin means as (branch, lead). Where it has none, the weather returns to the usual.
        """
        results, step = [], max(_MOST_BRANCH_DAYS // branches.days, 1)
        for first in range(0, len(branches.starts), step):
            some = Branches(branches.starts[first : first + step], branches.days)
            given = {name: values[first : first + step] for name, values in forecast.items()}
            trunk = weather.isel(time=slice(some.starts.max() + 1))
            whole = self.extended(basin, trunk, some, given)
            columns = self._columns(basin, whole, some, fold[some.starts].repeat(some.days))
            results.append(columns.reshape(len(some.starts), some.days, -1))
        return np.concatenate(results)

    def extended(
        self, basin: Basin, weather: xr.Dataset, branches: Branches, forecast: dict[str, np.ndarray]
    ) -> xr.Dataset:
        """Add branches to the weather. A forecast is shared among the bands as the usual weather is."""
        time, lead = weather.indexes["time"], np.arange(branches.days + 1)
        dates = pd.DatetimeIndex((time.to_numpy()[branches.starts, None] + lead * DAY).ravel())
        day, variables = calendar_day(dates).reshape(-1, len(lead)), {}
        for name, cycle in self.usual.items():
            recorded = weather[name].to_numpy()
            usual, latest = (
                cycle.reshape(YEAR_DAYS, -1)[day],
                recorded.reshape(len(time), -1)[branches.starts],
            )
            kept = 0 if name == "pr" else _PERSISTENCE ** lead[1:, None]
            ahead = usual[:, 1:] + kept * (latest - usual[:, 0])[:, None]
            if name in forecast:
                given = forecast[name][..., None]
                mean = (ahead @ basin.bands.fraction)[..., None] if cycle.ndim == 2 else ahead
                shared = (
                    given.clip(0) * (ahead + 0.01) / (mean + 0.01) if name == "pr" else given + ahead - mean
                )
                ahead = np.where(np.isnan(given), ahead, shared)
            ahead = ahead.reshape(-1, *recorded.shape[1:])
            whole = np.concatenate([recorded, ahead], dtype=np.float32)
            variables[name] = weather[name].dims, whole, weather[name].attrs
        return xr.Dataset(variables, {"time": time.append(dates[np.arange(len(dates)) % len(lead) > 0])})

    def _columns(self, basin: Basin, weather: xr.Dataset, branches: Branches, fold: np.ndarray) -> np.ndarray:
        """Simulate the last days of the weather, one for each value of `fold`."""
        tuned, last = self.networks, slice(-len(fold), None)
        inputs.check_version(tuned.inputs)
        days = inputs.daily_inputs(basin, weather, tuned.pr_factor, branches)
        further = further_inputs(basin, weather, tuned.further)
        read = standardised(days, tuned.series, further, tuned.further_series, branches)
        (series, water), runoff = (values[last] for values in read), np.zeros(len(fold), np.float32)
        for k, network in enumerate(zip(tuned.runoff, tuned.adaptations, strict=True)):
            if (rows := (fold == k) | (fold < 0)).any():
                runoff[rows] += simulate(*network, series[rows], water[rows])
        runoff[fold < 0] /= len(tuned.runoff)
        return np.column_stack([runoff, *(days.read[name][last] for name in STATES)]).astype(np.float32)


def fit_flow_model(case: Case, folds: Folds, pretrained: Files | bool, seed: int) -> FlowModel:
    """Fine-tune the networks as the default ``hybrid`` does. The case's forcing has no covariates."""
    epochs = Hybrid.model_fields["tuning"].default
    networks, _ = fine_tune(open_weights(pretrained), case, folds, profile(case, []), epochs, seed)
    trained = case.forcing.sel(time=slice(*map(str, span(case.observed))))
    usual = {str(name): seasonal_cycle(x.to_numpy(), trained.indexes["time"]) for name, x in trained.items()}
    return FlowModel(replace(networks, donation=None), usual)
