"""Fine-tuning the pretrained networks on one basin's gauge."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from reconstruct.core.basin import Case
from reconstruct.core.device import training_device
from reconstruct.core.periods import slice_means
from reconstruct.core.seeds import generator
from reconstruct.models.features import SPREAD_FLOOR, precipitation_factor
from reconstruct.models.folds import Folds
from reconstruct.models.networks.settings import TrainingSettings
from reconstruct.models.networks.training import repeatable, train, weights_of
from reconstruct.models.pretrained import inputs
from reconstruct.models.pretrained.network import (
    Adapter,
    RunoffModule,
    adaptation_of,
    importance,
    misfit,
    simulate,
)
from reconstruct.models.pretrained.records import (
    Donation,
    Scaling,
    Tensors,
    TunedNetworks,
    halved,
)
from reconstruct.models.pretrained.refining import Periods, refined
from reconstruct.models.pretrained.running import further_inputs, standardised
from reconstruct.models.pretrained.training_set import LEAD_DAYS, USUAL_DAYS, place_of
from reconstruct.models.pretrained.ungauged import borrow, error_size
from reconstruct.models.pretrained.weights import Network, Weights
from reconstruct.models.profile import Profile

_UPDATES_PER_EPOCH = 4
#: About so many days make one update.
_BATCH_DAYS = 384
#: The embedding does most of the work. Weights that move further than these rates let them learn the record's
#: noise, so theirs is for each year of record, up to a limit.
_WEIGHT_RATE, _MOST_YEARS = 7e-6, 12
_FURTHER_RATE, _EMBEDDING_RATE = 0.006, 0.1
#: The loss, on one year of record, of an embedding one unit from the donors', and of a unit further weight.
_EMBEDDING_PRIOR, _FURTHER_PRIOR = 1.0, 1.0
_PRETRAINED_WEATHER = ("pr", "tas", "tasmin", "tasmax")


@dataclass(frozen=True, eq=False)
class _Record:
    """A basin's inputs, (day, input), and its observed periods as slices of those days."""

    series: np.ndarray
    water: np.ndarray
    first: np.ndarray
    days: np.ndarray
    flow: np.ndarray

    def periods(self, chosen: np.ndarray) -> Periods:
        days = self.days[chosen]
        rows = np.repeat(self.first[chosen] - np.cumsum(days) + days, days) + np.arange(days.sum())
        return Periods(self.series[rows], self.water[rows], days, self.flow[chosen])


class _Tunable(nn.Module):
    """A pretrained network with one basin's embedding, and with weights for its `further` inputs."""

    def __init__(
        self, network: Network, static: np.ndarray, start: np.ndarray, further: int, years: float
    ) -> None:
        super().__init__()
        self.years, self.rate = years, _WEIGHT_RATE * min(years, _MOST_YEARS)
        self.runoff = RunoffModule.of(network.runoff)
        self.adapter = Adapter.of(network.adapter).requires_grad_(False)
        self.static, self.start = (nn.Buffer(torch.from_numpy(values[None])) for values in (static, start))
        # These two are kept in small units, so that they move faster than the weights under one rate.
        self.moved = nn.Parameter(torch.zeros_like(self.start))
        self.further = nn.Parameter(torch.zeros(self.runoff.first.out_features, further))

    def embedding(self) -> torch.Tensor:
        return self.start + self.moved * (_EMBEDDING_RATE / self.rate)

    def adaptation(self) -> torch.Tensor:
        return self.adapter(self.static, self.embedding(), self.start.new_zeros(1, self.start.shape[1] + 1))

    def further_weights(self) -> torch.Tensor:
        return self.further * (_FURTHER_RATE / self.rate)

    def first_layer(self) -> torch.Tensor:
        return torch.cat([self.runoff.first.weight, self.further_weights()], 1)

    def prior(self) -> torch.Tensor:
        """Return the loss of having left the start, which a long record outweighs."""
        strayed = _EMBEDDING_PRIOR * (self.embedding() - self.start).square().mean()
        return (strayed + _FURTHER_PRIOR * self.further_weights().square().sum()) / self.years

    def forward(self, series: torch.Tensor, water: torch.Tensor) -> torch.Tensor:
        given = series[:, None], water[:, None], self.adaptation(), self.first_layer()
        return self.runoff(*given)[:, 0]


def _tune(
    module: _Tunable, record: _Record, held: np.ndarray, updates: int, rng: np.random.Generator
) -> tuple[Tensors, np.ndarray, np.ndarray]:
    """Fit to the periods that are not `held`. Return the weights, the adaptation and the embedding."""
    device, trained, flow = training_device(), np.flatnonzero(~held), record.flow
    water = slice_means(record.water.T, record.first, record.first + record.days).T
    often = importance(flow[trained], water[trained])
    chance = np.cumsum(often * record.days[trained], dtype=float)
    mean, spread = float(flow[trained].mean()) + 0.05, float(flow[trained].std()) + SPREAD_FLOOR
    count = max(round(_BATCH_DAYS / record.days.mean()), 24)

    def losses(chosen: np.ndarray) -> torch.Tensor:
        periods = record.periods(chosen)
        given = periods.series, periods.water, periods.flow, periods.days
        series, water, obs, lengths = (torch.from_numpy(values).to(device) for values in given)
        return misfit(torch.segment_reduce(module(series, water), "mean", lengths=lengths), obs, mean, spread)

    def batch_loss() -> torch.Tensor:
        drawn = np.searchsorted(chance, (np.arange(count) + rng.random(count)) / count * chance[-1])
        return (losses(trained[drawn]) / torch.from_numpy(often[drawn]).to(device)).mean() + module.prior()

    settings = TrainingSettings(learning_rate=module.rate, weight_decay=0, clip=1e9)
    train(
        module.to(device),
        batch_loss,
        updates,
        settings,
        pace=lambda step: min(1, 1.45 - 1.4 * step / updates),
    )
    with torch.no_grad():
        parts = module.first_layer(), module.adaptation()[0], module.embedding()[0]
        first, adaptation, embedding = (part.cpu().numpy() for part in parts)
    runoff = weights_of(module.runoff) | {"first.weight": first}
    if updates:
        runoff = refined(runoff, adaptation, record.periods(trained))
    return halved(runoff), adaptation, embedding


def _further_names(case: Case) -> list[str]:
    """Name what the forcing has beyond the pretrained inputs. Those have Oudin's PET already."""
    known = [*_PRETRAINED_WEATHER, *["pet"] * (case.forcing.attrs.get("pet_method", "oudin") == "oudin")]
    return sorted(str(name) for name in case.forcing if name not in known)


def fine_tune(
    weights: Weights, case: Case, folds: Folds, summary: Profile, epochs: float, seed: int
) -> tuple[TunedNetworks, np.ndarray]:
    """Tune one network for each fold, on the other folds.

    Also returns their runoff, (fold, time), which is zero before the first observation.
    """
    basin, observed = case.basin, case.observed
    first, after = observed.positions(case.forcing.indexes["time"])
    skipped = max(min(first[0], after[-1] - USUAL_DAYS) - LEAD_DAYS, 0)
    case = replace(case, forcing=case.forcing.isel(time=slice(skipped, None)))
    forcing, first, after = case.forcing, first - skipped, after - skipped
    trained, usual = slice(first[0], after[-1]), slice(max(after[-1] - USUAL_DAYS, 0), after[-1])
    factor = float(precipitation_factor(case, trained, np.exp(summary.static["mean_flow"])))
    days, names = inputs.daily_inputs(basin, forcing, factor), _further_names(case)
    further = further_inputs(basin, forcing, names)
    scaling = Scaling.of(names, further[trained]) if names else None
    series, water = standardised(days, weights.series, further, scaling)
    record = _Record(series, water, first, after - first, observed.value.astype(np.float32))
    place = place_of(weights, basin, inputs.static_inputs(basin, days, usual))
    donated, fold_of = borrow(weights, place).donated, folds.at(observed.start)

    tuned, embeddings = [], np.full(donated[:, :-1].shape, np.nan, np.float32)
    for fold in range(folds.fold.max() + 1):
        which, rng = fold % len(weights.networks), generator(seed, "tuning", fold, basin.id)
        with repeatable(rng):
            start, years = donated[which, :-1], record.days[fold_of != fold].sum() / 365
            module = _Tunable(weights.networks[which], place.static, start, 2 * len(names), years)
            updates = round(_UPDATES_PER_EPOCH * epochs)
            runoff, adaptation, embeddings[which] = _tune(module, record, fold_of == fold, updates, rng)
        tuned.append((runoff, adaptation))
    error = _error_as_ungauged(weights, place.static, donated, record)
    networks = TunedNetworks(
        inputs=inputs.VERSION,
        series=weights.series,
        further=names,
        further_series=scaling,
        runoff=[runoff for runoff, _ in tuned],
        adaptations=np.stack([adaptation for _, adaptation in tuned]),
        pr_factor=factor,
        usual_degc=float(days.read["tas"][trained].mean()),
        donation=Donation(place, embeddings.round(2), error),
    )
    flows = [simulate(*network, series[first[0] :], water[first[0] :]) for network in tuned]
    return networks, np.pad(flows, ((0, 0), (skipped + first[0], 0)))


def _error_as_ungauged(weights: Weights, static: np.ndarray, donated: np.ndarray, record: _Record) -> float:
    """Measure the size of the errors that a basin would have without its gauge, where that is daily."""
    daily = np.flatnonzero(record.days == 1)
    if len(daily) < 365:
        return float(weights.errors.mean())
    periods, network = daily[:: len(daily) // 1024 + 1], weights.networks[0]
    rows, adaptation = record.first[periods], adaptation_of(network.adapter, static, donated[0])
    series = record.series[rows, : len(weights.series.names)]
    return error_size(simulate(network.runoff, adaptation, series, record.water[rows]), record.flow[periods])
