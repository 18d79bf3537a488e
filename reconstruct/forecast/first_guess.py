"""The default method's first guess: the updating network's forecasts, before a basin's own adjustment."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.forecast.adjustment import Adjustment, Guess, spread_of
from reconstruct.forecast.contract import Known
from reconstruct.forecast.distribution import mixture
from reconstruct.forecast.flow_model import FlowModel
from reconstruct.forecast.samples import Samples
from reconstruct.forecast.series import following
from reconstruct.forecast.updater import Updater
from reconstruct.forecast.updater_inputs import Signatures, Situation, bridged, lead_inputs, situation
from reconstruct.forecast.upstream import upstream_surplus
from reconstruct.forecast.weather import forecasts_of
from reconstruct.models.branches import Branches

#: The simulation starts so many days before the first issue day, by when the network's inputs have settled.
_MEMORY_DAYS = 2000


@dataclass(frozen=True, eq=False)
class Guesses:
    """The network's forecasts without the coming weather and with it, and how many `members` each read."""

    blind: Guess
    informed: Guess | None
    members: np.ndarray


@dataclass(frozen=True, eq=False)
class Guesser:
    """The steps up to the network's forecasts.

    Attributes
    ----------
    upstream
        The mean runoff of each gauge up the river that is read.
    bias : by variable, (lead,)
        The factor on an archive's precipitation, and what is added to its temperature.
    adjustment
        That of each member, before they are mixed. It is learnt on recorded weather.
    """

    flow_model: FlowModel
    signatures: Signatures
    updater: Updater
    upstream: dict[str, float]
    bias: dict[str, np.ndarray]
    adjustment: Adjustment | None = None

    def guesses(self, known: Known, days: np.ndarray, samples: Samples, fold: np.ndarray) -> Guesses:
        """Forecast from some days. `fold` says, for every day of `known`, which network simulates it."""
        basin, forcing, unit, leads = known.basin, known.daily.forcing, self.signatures.unit, samples.leads
        span = slice(max(days.min() - _MEMORY_DAYS, 0), days.max() + 1 + leads)
        run = self.flow_model.run(basin, forcing.isel(time=slice(span.stop)), fold[span])
        usual = self.flow_model.run_ahead(basin, forcing, fold, Branches(days, leads), {})[..., 0]
        flow, within = known.flow[span], days - span.start
        now = situation(self.signatures, known.daily.time[span], flow * unit, run, within, usual)
        upstream = {name: values[span] for name, values in known.upstream.items()}
        surplus = upstream_surplus(self.upstream, upstream, bridged(flow, run[:, 0] / unit))
        further = np.reshape([values[within] for values in surplus], (-1, len(days))).T
        blind = self._guess(now, None, samples, further)
        if not known.daily.ahead.size:
            return Guesses(blind, None, np.zeros(usual.shape, int))
        recorded = [following(run, within, leads)]
        runs = recorded if known.weather is None else self._runs(known, days, leads, fold)
        members = ((self._guess(now, np.nan_to_num(x), samples, further), ~np.isnan(x[..., 0])) for x in runs)
        return self._pooled(blind, members, samples)

    def _pooled(self, blind: Guess, members: Iterable[tuple[Guess, np.ndarray]], samples: Samples) -> Guesses:
        """Mix the members' distributions and average the rest, where each is given, or else keep `blind`."""
        totals, distributions, given = defaultdict[str, np.ndarray | float](float), [], []
        for member, (guess, there) in enumerate(members):
            fields = vars(guess)
            if self.adjustment:
                flow, _, moved = self.adjustment.apply(guess, samples.under(member), np.full(len(there), -1))
                fields = fields | {"mean": flow, "distribution": moved}
            for name, values in fields.items():
                totals[name] += values.T * there.T
            distributions.append(fields["distribution"])
            given.append(there)
        count = np.sum(given, axis=0).astype(np.float32)
        for name, values in vars(blind).items():
            totals[name] += values.T * (count == 0).T
        mean = Guess(**{name: (total / np.maximum(count, 1).T).T for name, total in totals.items()})
        weights = np.where(count[..., None], np.dstack(given), 1)
        mixed = distributions[0]
        if len(given) > 1:
            mixed = mixture(np.stack(distributions, axis=2), weights / weights.sum(axis=2, keepdims=True))
        return Guesses(blind, replace(mean, distribution=mixed), count)

    def continued(
        self, basin: Basin, forcing: xr.Dataset, days: int, weather: xr.Dataset | None
    ) -> xr.Dataset:
        """Add days to forcing that is late: each one's forecast from the day before, or the usual weather."""
        time = forcing.indexes["time"]
        forecasts = self._forecasts(weather, pd.date_range(time[-1], periods=days), 1) if weather else {}
        means = {
            name: xr.DataArray(x[..., 0]).mean("dim_0").to_numpy()[None] for name, x in forecasts.items()
        }
        longer = self.flow_model.extended(basin, forcing, Branches(np.array([len(time) - 1]), days), means)
        return forcing.reindex(time=longer["time"]).assign(longer)

    def _forecasts(self, weather: xr.Dataset, issued: pd.DatetimeIndex, leads: int) -> dict[str, np.ndarray]:
        """Return `forecasts_of` some days, without their bias."""
        forecasts = forecasts_of(weather, issued, leads)
        for name, bias in self.bias.items():
            forecasts[name] = (np.multiply if name == "pr" else np.add)(forecasts[name], bias[:leads])
        return forecasts

    def _runs(self, known: Known, days: np.ndarray, leads: int, fold: np.ndarray) -> Iterator[np.ndarray]:
        """Yield each member's run, which is NaN from the first lead that lacks ``pr`` or ``tas``."""
        assert known.weather is not None
        weather = self._forecasts(known.weather, known.daily.time[days], leads)
        lacking = np.isnan(sum(weather[name] for name in {"pr", "tas"} & set(weather))).cumsum(axis=2) > 0
        # One day's members share a run, since each run also passes through all of the recorded weather.
        together = max(len(lacking) // len(days), 1)
        for first in range(0, len(lacking), together):
            some = slice(first, first + together)
            branches = Branches(np.tile(days, len(lacking[some])), leads)
            forecast = {name: values[some].reshape(-1, leads) for name, values in weather.items()}
            ahead = self.flow_model.run_ahead(known.basin, known.daily.forcing, fold, branches, forecast)
            yield from np.where(lacking[some, ..., None], np.nan, ahead.reshape(*lacking[some].shape, -1))

    def _guess(
        self, now: Situation, ahead: np.ndarray | None, samples: Samples, further: np.ndarray
    ) -> Guess:
        """`further` holds flows of the issue day that may correct the forecast, as (day, input)."""
        by_lead, parts = lead_inputs(now, ahead)
        mean, distribution = self.updater(now.read, by_lead, parts)

        def for_each_lead(values: np.ndarray) -> np.ndarray:
            return values[:, None].repeat(samples.leads, axis=1)

        level, weekly = mean[..., None], samples.ahead[..., :1]
        flows = [level, level * weekly, parts[..., :4] - level, parts[..., 4:-1], for_each_lead(further)]
        states = [for_each_lead(now.read), for_each_lead(samples.now), by_lead]
        return Guess(mean, distribution, spread_of(distribution), np.dstack(flows), np.dstack(states))
