"""Train the forecasts' updating network: `python scripts/train_updater.py CORPUS WORKSPACE`.

It replaces the shipped weights, so raise `FORECAST_REVISION` afterwards. CORPUS is as for `reconstruct
pretrain`. Only gauges that pretrained the flow model are read: their embeddings stand in for fine-tuning,
and the others stay free to judge a design on.
"""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.special import ndtr
from torch.nn import functional

from reconstruct.commands.pretrain.corpus import recipes_of
from reconstruct.core import records
from reconstruct.core.basin import Case
from reconstruct.core.errors import Findings
from reconstruct.core.seeds import generator
from reconstruct.forecast.distribution import DEVIATES, FLOOR
from reconstruct.forecast.flow_model import FlowModel
from reconstruct.forecast.series import seasonal_cycle
from reconstruct.forecast.updater import SHIPPED, Updater, UpdaterModule
from reconstruct.forecast.updater_inputs import Signatures, lead_inputs, situation
from reconstruct.models.branches import Branches
from reconstruct.models.networks.settings import TrainingSettings
from reconstruct.models.networks.training import repeatable, train, weights_of
from reconstruct.models.pretrained import inputs
from reconstruct.models.pretrained.donors import same_gauge, unlikeness
from reconstruct.models.pretrained.network import Adapter
from reconstruct.models.pretrained.records import Scaling, TunedNetworks, halved
from reconstruct.models.pretrained.training_set import place_of
from reconstruct.models.pretrained.weights import open_weights
from reconstruct.pipeline.study.inputs import load_forcing
from reconstruct.pipeline.study.study import open_study

RECORDS_OF_A_SET, MOST_DAYS, WARM_UP_DAYS = 200, 5500, 365
#: About so many days of a record are issue days. One record in `LONG` has 30 leads, from fewer days.
ISSUE_DAYS, LONG = 1500, 8
#: On gauges that it had not seen, five times as much training did no better.
CELLS, LAYERS, STEPS, BATCH = 128, 3, 3000, 1024
SETTINGS = TrainingSettings(optimiser="muon", learning_rate=0.004, weight_decay=0.1, clip=1)
#: The weights of the Poisson deviance, without which low flows would hardly count, and of the quantiles.
LOW_FLOW_WEIGHT, QUANTILE_WEIGHT = 0.3, 1.0


@dataclass(frozen=True)
class Simulated:
    """A record beside its simulation. The issue `days` were drawn with some `chance`."""

    signatures: Signatures
    time: pd.DatetimeIndex
    runoff: np.ndarray
    run: np.ndarray
    days: np.ndarray
    chance: np.ndarray
    usual: np.ndarray


@dataclass(frozen=True)
class Examples:
    """Forecasts to learn from. `day` is each one's row of `now`, and `error` the usual size of its error."""

    now: np.ndarray
    day: np.ndarray
    by_lead: np.ndarray
    parts: np.ndarray
    target: np.ndarray
    error: np.ndarray
    weight: np.ndarray


def read_corpus(corpus: str, workspace: str) -> Iterator[Case]:
    for recipe in recipes_of(corpus):
        with open_study(recipe, workspace, refit=True) as study:
            forcings = study.forcing_from(recipe.forcing, findings=Findings(), basins=study.gauges)
            for name in chosen(list(forcings)):
                yield Case(study.basins[name], load_forcing(forcings[name]), study.gauges[name].runoff)


def chosen(names: list[str]) -> list[str]:
    return sorted(names, key=lambda name: generator(0, name).random())[:RECORDS_OF_A_SET]


def pretrained_model(case: Case, rng: np.random.Generator) -> FlowModel | None:
    """Adapt one of the shipped networks by the embedding that it learnt for this record, if it has one."""
    weights, time = open_weights(), case.forcing.indexes["time"]
    days = inputs.daily_inputs(case.basin, case.forcing)
    place = place_of(weights, case.basin, inputs.static_inputs(case.basin, days, slice(None)))
    if not (same := same_gauge(weights.gauges, place)).any():
        return None
    record = np.where(same, unlikeness(weights.gauges, place), np.inf).argmin()
    network = weights.networks[rng.integers(len(weights.networks))]
    embedding = network.embeddings[record]
    given = weights.gauges.static[record], embedding, np.zeros(len(embedding) + 1)
    adaptation = Adapter.of(network.adapter)(*(torch.tensor(x, dtype=torch.float32) for x in given))
    adapted = [network.runoff], adaptation.detach().numpy()[None]
    tuned = TunedNetworks(inputs.VERSION, weights.series, [], None, *adapted, pr_factor=1, usual_degc=0)
    return FlowModel(
        tuned, {str(name): seasonal_cycle(x.to_numpy(), time) for name, x in case.forcing.items()}
    )


def simulated(case: Case, rng: np.random.Generator) -> Simulated | None:
    forcing = case.forcing.isel(time=slice(-MOST_DAYS, None))
    time, runoff = forcing.indexes["time"], case.observed.values_on(forcing.indexes["time"]).astype(float)
    runoff[:WARM_UP_DAYS] = np.nan
    if np.isfinite(runoff).sum() < 1000 or not (model := pretrained_model(case, rng)):
        return None
    leads, count = (30, ISSUE_DAYS // 3) if rng.integers(LONG) == 0 else (7, ISSUE_DAYS)
    every_network = np.full(len(time), -1)
    run = model.run(case.basin, forcing, every_network)
    days = np.flatnonzero(np.isfinite(runoff[:-leads]))
    # Most of the loss comes from a few days before a change, so those are drawn more often and count less.
    change = np.nan_to_num(np.abs(np.diff(runoff))) + np.abs(np.diff(run[:, 0]))
    coming = change[days] + 0.2 * sum(change[days + lead] for lead in range(1, 7))
    often = 0.5 + coming / coming.mean()
    chance = np.minimum(count * often / often.sum(), 1)
    drawn = rng.random(len(days)) < chance
    usual = model.run_ahead(case.basin, forcing, every_network, Branches(days[drawn], leads), {})[..., 0]
    signatures = Signatures.of(case.basin, time, runoff, run[:, 0])
    return Simulated(signatures, time, runoff, run, days[drawn], chance[drawn], usual.copy())


def with_gaps(runoff: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Cut gaps of up to a month into about a tenth of a record."""
    cut = runoff.copy()
    for start in rng.choice(len(cut), len(cut) // 80):
        cut[start : start + int(31 ** rng.random())] = np.nan
    return cut


def examples_of(record: Simulated, rng: np.random.Generator) -> Examples:
    """Take each day's first lead and one other, with the recorded weather ahead and without."""
    days, leads, unit = record.days, record.usual.shape[1], record.signatures.unit
    now = situation(
        record.signatures, record.time, with_gaps(record.runoff, rng), record.run, days, record.usual
    )
    valid, weight = days[:, None] + np.arange(1, leads + 1), 1 / record.chance
    target, columns = record.runoff[valid] / unit, []
    for ahead in (None, record.run[valid]):
        by_lead, parts = lead_inputs(now, ahead)
        carried = parts[..., 1] + (now.flow - record.run[days, 0] / unit)[:, None] * 0.5 ** np.arange(
            1, leads + 1
        )
        error = np.sqrt(np.nansum(weight[:, None] * (carried - target) ** 2, axis=0) / weight.sum()) + 0.03
        for lead in (np.zeros(len(days), int), rng.integers(1, leads, len(days))):
            day = np.flatnonzero(np.isfinite(target[np.arange(len(days)), lead]))
            rows = day, lead[day]
            read = by_lead[rows].astype(np.float16)
            columns.append(
                (day, read, parts[rows], target[rows], error[lead[day]], weight[day] / weight.mean())
            )
    return Examples(now.read.astype(np.float16), *map(np.concatenate, zip(*columns, strict=True)))


def joined(examples: list[Examples]) -> Examples:
    first_rows = np.cumsum([0, *(len(some.now) for some in examples)])
    fields = {name: np.concatenate([getattr(some, name) for some in examples]) for name in vars(examples[0])}
    fields["day"] += np.repeat(first_rows[:-1], [len(some.day) for some in examples])
    return Examples(**fields)


def trained(examples: Examples, rng: np.random.Generator) -> Updater:
    def read(rows: np.ndarray) -> np.ndarray:
        return np.hstack([examples.now[examples.day[rows]], examples.by_lead[rows]], dtype=np.float32)

    sample = read(rng.integers(len(examples.day), size=200_000))
    scaling = Scaling.of([str(i) for i in range(sample.shape[1])], sample)
    levels = torch.tensor(ndtr(DEVIATES), dtype=torch.float32)
    # Without this the tails, whose losses are small, would hardly be learnt.
    emphasis = (levels * (1 - levels)) ** -0.5

    def batch_loss() -> torch.Tensor:
        rows = rng.integers(len(examples.day), size=BATCH)
        drawn = (x[rows] for x in (examples.parts, examples.target, examples.error, examples.weight))
        parts, obs, error, weight = (torch.from_numpy(x).float() for x in drawn)
        mean, quantiles = module(torch.from_numpy(scaling.standardised(read(rows))), parts)
        squared = 2 * functional.huber_loss(mean / error, obs / error, reduction="none", delta=10.0)
        deviance = 2 * (mean - obs - (obs + FLOOR) * ((mean + FLOOR) / (obs + FLOOR)).log()) / error
        miss = (obs[:, None] + FLOOR).log() - quantiles
        # A dry river may lie anywhere below zero.
        miss = torch.where(obs[:, None] > 0, miss, miss.clamp(max=0))
        pinball = (emphasis * torch.maximum(levels * miss, (levels - 1) * miss)).mean(1) / error.clamp(max=1)
        return (weight * (squared + LOW_FLOW_WEIGHT * deviance + QUANTILE_WEIGHT * pinball)).mean()

    with repeatable(rng):
        module = UpdaterModule(sample.shape[1], examples.parts.shape[1], CELLS, LAYERS)
        train(module, batch_loss, STEPS, SETTINGS)
    return Updater(scaling, halved(weights_of(module)))


def simulate_all(cases: Iterable[Case]) -> list[Simulated]:
    rng = generator(0, "simulation")
    return [record for case in cases if (record := simulated(case, rng))]


def train_on(simulations: list[Simulated]) -> Updater:
    rng = generator(0, "updater")
    return trained(joined([examples_of(record, rng) for record in simulations]), rng)


if __name__ == "__main__":
    SHIPPED.write_bytes(records.dumps(train_on(simulate_all(read_corpus(*sys.argv[1:])))))
