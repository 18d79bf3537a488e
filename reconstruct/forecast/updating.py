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

from dataclasses import dataclass, replace

import numpy as np

from reconstruct.evaluation.intervals import TAILS
from reconstruct.forecast.adjustment import Adjustment, Guess, fit_adjustment
from reconstruct.forecast.contract import Forecast, Known, TrainingDays
from reconstruct.forecast.distribution import mixture, quantiles_at
from reconstruct.forecast.first_guess import Guesser, Guesses
from reconstruct.forecast.flow_model import FlowModel
from reconstruct.forecast.samples import Samples
from reconstruct.forecast.settings import PRETRAINED
from reconstruct.forecast.updater import shipped_updater
from reconstruct.forecast.updater_inputs import Signatures
from reconstruct.forecast.upstream import upstream_means
from reconstruct.forecast.weather import weather_bias

#: Forecasts are made for about so many days, leads and members at a time, which bounds the memory.
_MOST_FORECASTS = 250_000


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
        lower, upper = np.moveaxis(quantiles_at(distribution, TAILS), 2, 0)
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


def fit_updating(
    flow_model: FlowModel,
    fold: np.ndarray,
    unit: float,
    known: Known,
    every: TrainingDays,
    with_weather: TrainingDays,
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
        weather_bias(known.weather, basin, daily.forcing, with_weather.days, leads) if known.weather else {},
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
