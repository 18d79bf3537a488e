"""The default forecast method: the pretrained flow model's simulation, updated by the latest observations.

**Simulation.** The pretrained networks are fine-tuned for the basin, as for the archive. They run through the
recorded weather, and on from each issue day into the usual weather of the season and into each member of a
weather forecast. They warm up on a year of training weather that is saved with the model, with fixed ice.

**Updating.** One network serves every basin and lead. It reads the recent observations, the simulation's
errors and storages, and the simulation ahead. It gives the mean as shares of observed and simulated flows, so
that it can exceed the floods that trained it, and eleven quantiles of the logarithm of flow. A gap in the
record is bridged by the simulation and its last known error, which fades.

**Adjustment.** For each lead, a linear autoregression gets a quarter of the weight, and a ridge regression
corrects what error is left. That reads covariates, the gauge's weekly cycle, and how far each upstream gauge
runs above its recent proportion to the basin's. Each quantile is then moved until it holds its share of the
training days. All of this is fitted to simulations that left those days out.

**Ensembles.** A model that was trained on recorded weather adjusts each member, and mixes their
distributions. With an archive of weather forecasts, it first removes their mean bias by lead. It then weights
their mixture against the forecast without weather by regression, and adjusts the result.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Basin, basin_mean
from reconstruct.evaluation.intervals import LEVEL
from reconstruct.forecast.adjustment import Adjustment, Guess, fit_adjustment, spread_of
from reconstruct.forecast.distribution import mixture, quantiles_at
from reconstruct.forecast.drivers import FORECAST_VARIABLES
from reconstruct.forecast.flow_model import FlowModel
from reconstruct.forecast.issued import Forecast, Known, Lesson, following
from reconstruct.forecast.samples import Samples
from reconstruct.forecast.settings import PRETRAINED
from reconstruct.forecast.updater import Updater, shipped_updater
from reconstruct.forecast.updater_inputs import Signatures, Situation, bridged, lead_inputs, situation
from reconstruct.forecast.upstream import upstream_means, upstream_surplus
from reconstruct.models.branches import Branches

#: The simulation starts so many days before the first issue day, by when the network's inputs have settled.
_MEMORY_DAYS = 2000
#: Forecasts are made for about so many days, leads and members at a time, which bounds the memory.
_MOST_FORECASTS = 250_000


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
                flow, _, moved = self.adjustment.apply(guess, samples.of(member), np.full(len(there), -1))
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


def forecasts_of(weather: xr.Dataset, issued: pd.DatetimeIndex, leads: int) -> dict[str, np.ndarray]:
    """Return the weather forecasts of some issue times as (member, day, lead), with NaN for missing ones."""
    laid = weather.reindex(issue_time=issued.to_numpy(), lead=np.arange(leads) + 1)
    (laid,) = xr.broadcast(laid if "member" in laid.dims else laid.expand_dims("member"))
    laid = laid.transpose("member", "issue_time", "lead")
    return {name: laid[name].to_numpy() for name in FORECAST_VARIABLES if name in laid}


@dataclass(frozen=True, eq=False)
class Updating:
    """One basin's fitted method.

    Attributes
    ----------
    blind, informed
        The adjustments of forecasts without a weather forecast, and with one from an archive.
    trust : (lead,)
        The weight of the forecast that reads the weather forecast, beside the one that does not.
    """

    guesser: Guesser
    blind: Adjustment
    informed: Adjustment | None
    trust: np.ndarray

    @property
    def variant(self) -> str:
        return PRETRAINED

    def forecast(self, known: Known, days: np.ndarray, samples: Samples) -> Forecast:
        members = known.weather.sizes.get("member", 1) if known.weather else 1
        pieces = np.array_split(
            np.arange(len(days)), -(-len(days) * samples.leads * members // _MOST_FORECASTS)
        )
        every_network, parts = np.full(len(known.flow), -1), []
        for piece in pieces:
            guesses = self.guesser.guesses(known, days[piece], samples[piece], every_network)
            parts.append(vars(self.adjusted(guesses, samples[piece], every_network[: len(piece)])).values())
        return Forecast(*map(np.concatenate, zip(*parts, strict=True)))

    def adjusted(self, guesses: Guesses, samples: Samples, fold: np.ndarray) -> Forecast:
        """Finish the forecasts. A lead without any weather forecast is forecast without one."""
        mean, linear, distribution = blind = self.blind.apply(guesses.blind, samples.without_weather(), fold)
        if (guess := guesses.informed) and (adjustment := self.informed or self.guesser.adjustment):
            if self.informed:
                informed = adjustment.apply(_trusted(guesses, self.trust), samples, fold)
            else:
                informed = guess.mean, adjustment.linear(samples, fold), guess.distribution
            there = guesses.members > 0
            for values, better in zip(blind, informed, strict=True):
                values[there] = better[there]
        lower, upper = np.moveaxis(quantiles_at(distribution, np.array([1 - LEVEL, 1 + LEVEL]) / 2), 2, 0)
        # Where a flood is unlikely but large, the mean can lie beyond the 95% quantile.
        edges = np.minimum(lower, mean), np.maximum(upper, mean)
        return Forecast(mean, *edges, linear, guesses.members, distribution)


def _trusted(guesses: Guesses, trust: np.ndarray) -> Guess:
    blind, informed = guesses.blind, guesses.informed
    assert informed
    if (trust == 1).all():
        return informed
    both = np.stack([informed.distribution, blind.distribution], axis=2)
    return replace(
        informed,
        mean=blind.mean + trust * (informed.mean - blind.mean),
        spread=blind.spread + trust * (informed.spread - blind.spread),
        distribution=mixture(both, np.column_stack([trust, 1 - trust])),
    )


def _weather_bias(known: Known, days: np.ndarray, leads: int) -> dict[str, np.ndarray]:
    """Compare an archive's means with those of the forcing, which the flow model was fitted to."""
    bias = {}
    weather = forecasts_of(known.weather, known.daily.time[days], leads) if known.weather else {}
    for name in sorted({"pr", "tas"} & set(weather)):
        recorded = following(basin_mean(known.daily.forcing[name], known.basin), days, leads)
        both = np.stack(np.broadcast_arrays(recorded, weather[name]))
        true, forecast = both.mean(axis=(1, 2), where=~np.isnan(both).any(axis=0))
        bias[name] = ((true + 0.01) / (forecast + 0.01)).clip(0.25, 4) if name == "pr" else true - forecast
    return bias


def fit_updating(
    flow_model: FlowModel, fold: np.ndarray, unit: float, known: Known, every: Lesson, with_weather: Lesson
) -> tuple[Updating, tuple[np.ndarray, np.ndarray]]:
    """Fit to `every` training day, and to those `with_weather`.

    Also returns the latter's cross-validated forecasts, and the autoregression's. `fold` tells which of
    the flow model's networks left out each day of `known`.
    """
    basin, daily, leads = known.basin, known.daily, every.samples.leads
    simulated = flow_model.run(basin, daily.forcing, fold)[:, 0]
    guesser = Guesser(
        flow_model,
        Signatures.of(basin, daily.time, known.flow * unit, simulated),
        shipped_updater(),
        upstream_means(known.upstream, known.flow),
        _weather_bias(known, with_weather.days, leads),
    )
    guesses = guesser.guesses(known, every.days, every.samples, fold)
    blind = fit_adjustment(guesses.blind, replace(every, samples=every.samples.without_weather()))
    method = Updating(guesser, blind, None, np.ones(leads))
    if guesses.informed:
        rows = np.isin(every.days, with_weather.days)
        guesses = Guesses(guesses.blind[rows], guesses.informed[rows], guesses.members[rows])
        trust = method.trust if known.weather is None else _trust(guesses, with_weather.targets.sum(axis=0))
        informed = fit_adjustment(_trusted(guesses, trust), with_weather)
        method = Updating(guesser, blind, informed, trust)
    validated = method.adjusted(guesses, with_weather.samples, with_weather.fold)
    if known.weather is None:
        method = replace(method, guesser=replace(guesser, adjustment=method.informed), informed=None)
    return method, (validated.mean, validated.linear)


def _trust(guesses: Guesses, obs: np.ndarray) -> np.ndarray:
    """Regress the error of the forecast without weather on what the weather forecast changes."""
    assert guesses.informed
    change, error = guesses.informed.mean - guesses.blind.mean, obs - guesses.blind.mean
    weighted = np.where(np.isnan(error), 0, change / (guesses.blind.spread + guesses.informed.spread))
    return (np.nansum(weighted * error, axis=0) / (np.sum(weighted * change, axis=0) + 1e-9)).clip(0, 1)
