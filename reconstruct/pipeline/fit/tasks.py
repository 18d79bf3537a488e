"""What a worker does in each stage of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from reconstruct.core.basin import Basin, Case
from reconstruct.core.periods import Period
from reconstruct.core.records import build, returned_by
from reconstruct.execution.cache import Entry
from reconstruct.models.contract import Model
from reconstruct.pipeline.study.inputs import Site


@dataclass(frozen=True)
class TrainingSet:
    """What one basin's fit sees. Only `digest`, which names the content of its `case`, counts in a key.

    Attributes
    ----------
    until : date
        The last day of forcing.
    observed : Period
        The first and last day of the training observations, or `NO_DAYS` if the basin is ungauged.
    """

    digest: str
    site: Site = field(compare=False)
    until: date = field(compare=False)
    observed: Period = field(compare=False)

    @property
    def band_days(self) -> int:
        """The size of one simulation of the training years."""
        return len(self.site.basin.bands) * (self.observed[1] - self.observed[0]).days

    def case(self) -> Case:
        return self.site.fitting_case(self.until)


@dataclass(frozen=True, eq=False)
class Prepared:
    """What a model's `prepare` gave for one basin, and its `sample` if the model has shared parts."""

    prepared: Any
    sample: Any


def prepare(model: Model, training: TrainingSet, seed: int, base: Entry | None) -> Prepared:
    case, inner = training.case(), model.calibrated()
    calibration = build(returned_by(inner.prepare), base.load(Prepared).prepared) if inner and base else None
    prepared = model.prepare(case, seed, calibration)
    return Prepared(prepared, model.sample(case, prepared) if model.shared_parts() else None)


def fit_shared(model: Model, part: int, prepared: Sequence[Entry], seed: int) -> object:
    samples = (build(returned_by(model.sample), entry.load(Prepared).sample) for entry in prepared)
    return model.fit_shared(part, samples, seed)


def fit(model: Model, training: TrainingSet, prepared: Entry, shared: Sequence[Entry], seed: int) -> object:
    parts = [part.load(returned_by(model.fit_shared)) for part in shared]
    return model.fit(
        training.case(), build(returned_by(model.prepare), prepared.load(Prepared).prepared), parts, seed
    )


def donate(model: Model, basins: Sequence[Basin], fits: Mapping[str, Entry]) -> list[object]:
    """Gather in one record all that the ungauged basins learn from the gauged ones."""
    return [model.donation(basin, fits[basin.id].load(returned_by(model.fit))) for basin in basins]


def fit_ungauged(model: Model, training: TrainingSet, donations: Entry, seed: int) -> object:
    kind = returned_by(model.donation)
    return model.fit_ungauged(training.case(), [build(kind, donation) for donation in donations.load()], seed)
