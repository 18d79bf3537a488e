"""Training one network on all records, in legs that can each be kept and resumed from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import nn

from reconstruct.commands.pretrain.corpus import Record
from reconstruct.core.device import training_device
from reconstruct.core.seeds import generator
from reconstruct.execution.cache import Entry
from reconstruct.models.features import SPREAD_FLOOR
from reconstruct.models.networks.settings import TrainingSettings
from reconstruct.models.networks.training import repeatable, train, weights_of
from reconstruct.models.pretrained import inputs
from reconstruct.models.pretrained.donors import donated
from reconstruct.models.pretrained.network import Adapter, RunoffModule, importance, misfit
from reconstruct.models.pretrained.records import Scaling
from reconstruct.models.pretrained.weights import Network

_CELLS, _LAYERS, _ADAPTER_CELLS, _EMBEDDING = 160, 3, 96, 32
#: Each update sees so many records, and so many days of each.
_RECORDS, _DAYS = 192, 16
_SETTINGS = TrainingSettings(optimiser="muon", learning_rate=0.006, weight_decay=0.07, clip=0.5)
#: The shares of records that are shown with their own embedding, and with their donors'. The rest have none.
_GAUGED, _WITH_DONORS = 0.5, 0.28
#: The length of an embedding's update, and the share that it shrinks by in a step of unit length.
_EMBEDDING_RATE, _EMBEDDING_DECAY = 0.05, 0.2
#: Noise, in standard deviations, keeps a network from knowing a basin by its static values or embedding.
_STATIC_NOISE, _EMBEDDING_NOISE = 0.25, 0.1
#: How often what a user may lack is hidden: all attributes together, each alone, and other static values.
_HIDDEN_ATTRIBUTES, _HIDDEN_ATTRIBUTE = 0.3, 0.08
_HIDDEN = {"elevation": 0.1, "relief": 0.4, "temperature range": 0.2}


@dataclass(frozen=True, eq=False)
class Lesson:
    """The training records, how their inputs are scaled, and each one's static values and donors."""

    records: tuple[Entry, ...]
    series: Scaling
    static_names: list[str]
    static: np.ndarray
    donors: np.ndarray
    closeness: np.ndarray


class _Days:
    """All records end to end, from which days are drawn by their `importance`."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        records = [entry.load(Record) for entry in entries]
        self.mean = np.array([record.flow.mean() + 0.05 for record in records], np.float32)
        self.spread = np.array([record.flow.std() + SPREAD_FLOOR for record in records], np.float32)
        self.importance = np.concatenate([importance(record.flow, record.water) for record in records])
        self.flow = np.concatenate([record.flow for record in records])
        self.series = np.concatenate([record.series for record in records])
        self.water = np.concatenate([record.water for record in records])
        lengths = np.array([len(record.flow) for record in records])
        self._chance = np.sqrt(lengths) / np.sqrt(lengths).sum()
        self._total = np.r_[0, np.cumsum(self.importance, dtype=float)]
        self._bounds = self._total[np.r_[0, np.cumsum(lengths)]]

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return some records, and rows (day, record) that are spread over each."""
        records = rng.choice(len(self._chance), _RECORDS, p=self._chance)
        shares = (np.arange(_DAYS)[:, None] + rng.uniform(1e-6, 1, (_DAYS, _RECORDS))) / _DAYS
        first, after = self._bounds[records], self._bounds[records + 1]
        return records, np.searchsorted(self._total, first + shares * (after - first)) - 1


#: A worker keeps the days from leg to leg.
days_of = lru_cache(maxsize=1)(_Days)


def _blurred_static(lesson: Lesson, records: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    static = lesson.static[records] + _STATIC_NOISE * rng.standard_normal(lesson.static[records].shape, "f4")
    attribute = np.isin(lesson.static_names, inputs.ATTRIBUTES)
    chance = np.where(attribute, _HIDDEN_ATTRIBUTE, [_HIDDEN.get(name, 0) for name in lesson.static_names])
    hidden = (rng.random(static.shape) < chance) | attribute & (
        rng.random((_RECORDS, 1)) < _HIDDEN_ATTRIBUTES
    )
    return np.where(hidden, np.float32("nan"), static)


def _untrained(lesson: Lesson, waters: int) -> Network:
    runoff = RunoffModule(len(lesson.series.names), waters, _CELLS, _LAYERS)
    adapter = Adapter(len(lesson.static_names), _EMBEDDING, _ADAPTER_CELLS, sum(runoff.adapted))
    return Network(weights_of(runoff), weights_of(adapter), np.zeros((len(lesson.records), _EMBEDDING), "f4"))


def train_leg(
    lesson: Lesson, start: Entry | None, leg: tuple[int, int], total: int, member: int, seed: int
) -> Network:
    """Take a network through some of its `total` updates, from where the leg before left it."""
    days, rng = days_of(lesson.records), generator(seed, "pretraining", member, leg[0])
    ranges = np.isin(lesson.series.names, inputs.OPTIONAL_SERIES)
    range_known = lesson.static_names.index("temperature range")
    pace = 0.0

    def set_pace(step: int) -> float:
        nonlocal pace
        pace = min(step / 40, 1, (1 - (leg[0] + step) / total) / 0.7 + 0.01)
        return pace

    def batch_loss() -> torch.Tensor:
        records, rows = days.draw(rng)
        static, mode = _blurred_static(lesson, records, rng), rng.random((_RECORDS, 1))
        series = lesson.series.standardised(torch.from_numpy(days.series[rows]).float().numpy())
        series[:, np.isnan(static[:, range_known, None]) & ranges] = 0
        # Some donors are dropped, since most of the world has fewer gauges than the corpus.
        present = rng.random(lesson.closeness[records].shape) < rng.uniform(0.1, 1.6, (_RECORDS, 1))
        from_donors = donated(embeddings[lesson.donors[records]], lesson.closeness[records] * present)
        noise = _EMBEDDING_NOISE * rng.standard_normal((_RECORDS, _EMBEDDING), "f4")
        from_donors[:, :-1] += 0.5 * noise
        gauged = mode[:, 0] < _GAUGED
        own = given((embeddings[records] + noise) * gauged[:, None]).requires_grad_()
        own.register_hook(lambda slope: move(records[gauged], slope.cpu().numpy()[gauged]))
        adaptation = adapter(given(static), own, given(from_donors * (mode > 1 - _WITH_DONORS)))
        sim = runoff(given(series), given(days.water[rows]), adaptation)
        losses = misfit(sim, given(days.flow[rows]), given(days.mean[records]), given(days.spread[records]))
        return (losses / given(days.importance[rows])).mean()

    def given(values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values).to(training_device(), torch.float32)

    def move(records: np.ndarray, slope: np.ndarray) -> None:
        """An embedding is seldom drawn, so it takes steps of a set length and has no optimiser."""
        direction = slope / (np.sqrt(np.square(slope).mean(axis=1, keepdims=True)) + 1e-9)
        embeddings[records] -= _EMBEDDING_RATE * pace * (direction + _EMBEDDING_DECAY * embeddings[records])

    with repeatable(rng):
        network = start.load(Network) if start else _untrained(lesson, days.water.shape[1])
        runoff, adapter = RunoffModule.of(network.runoff), Adapter.of(network.adapter)
        embeddings, both = network.embeddings.copy(), nn.ModuleList([runoff, adapter]).to(training_device())
        train(both, batch_loss, leg[1] - leg[0], _SETTINGS, pace=set_pace)
    return Network(weights_of(runoff), weights_of(adapter), embeddings)
