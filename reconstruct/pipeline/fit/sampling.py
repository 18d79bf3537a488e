"""Screening and sampling the parameters of a recipe's simulator, in one basin."""

import time
from dataclasses import dataclass, field
from typing import Any

from reconstruct.core import records
from reconstruct.core.basin import Case
from reconstruct.core.periods import Period, span
from reconstruct.core.seeds import generator
from reconstruct.core.simulator import Simulator
from reconstruct.execution.cache import Cache
from reconstruct.models.conceptual import Conceptual
from reconstruct.models.contract import fitting_view
from reconstruct.sensitivity.chains import Chains
from reconstruct.sensitivity.dream import DreamState, dream
from reconstruct.sensitivity.problem import Inference, Screening, screen
from reconstruct.sensitivity.settings import Errors, Sampler, SensitivitySettings

_CHECKPOINT_SECONDS = 15.0


@dataclass(frozen=True, eq=False)
class ScreenedModel:
    """A model's `description` and screening in one basin, and whether it is fitted to `monthly` means."""

    description: Any
    monthly: bool
    seed: int
    screening: Screening

    def inference(self, case: Case, model: Conceptual) -> Inference:
        def build(period: Period) -> Simulator:
            return model.build(case.basin, case.forcing, period, model.restored(self.description))

        observed = case.observed.monthly() if self.monthly else case.observed
        return Inference(build, observed, self.screening, self.seed)


@dataclass(frozen=True)
class Checkpoint:
    """Where in the cache a run keeps its progress."""

    cache: Cache = field(compare=False)
    key: str


def screen_model(case: Case, model: Conceptual, settings: SensitivitySettings, seed: int) -> ScreenedModel:
    """Rank the parameters on the training years, and choose those to sample."""
    monthly = settings.step == "monthly" or case.observed.mixed
    observed = case.observed.monthly() if monthly else case.observed
    description = model.describe(fitting_view(case))
    simulator = model.build(case.basin, case.forcing, span(observed), description)
    seed = int(generator(seed, case.basin.id, "sensitivity").integers(2**63))
    return ScreenedModel(description, monthly, seed, screen(simulator, observed, settings, seed))


def sample(inference: Inference, errors: Errors, sampler: Sampler, saved: Checkpoint | None = None) -> Chains:
    """Run DREAM from where the checkpoint left off, saving progress now and then and at the end."""
    due = time.monotonic() + _CHECKPOINT_SECONDS

    def save(state: DreamState) -> None:
        nonlocal due
        last = state.converged or state.generation >= sampler.max_generations
        if saved and (last or time.monotonic() > due):
            saved.cache.store("chains", saved.key, records.dumps(state))
            due = time.monotonic() + _CHECKPOINT_SECONDS

    entry, likelihood = saved and saved.cache.find("chains", saved.key), inference.likelihood(errors)
    resume = entry.load(DreamState) if entry else None
    return dream(likelihood, likelihood.space, inference.seed, sampler, resume=resume, checkpoint=save)
