"""One basin's posterior: sampling it with checkpoints, and using it as a release's members."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from reconstruct.core import state
from reconstruct.core.basin import Basin, Case
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, Period, span
from reconstruct.core.seeds import generator
from reconstruct.core.state import State
from reconstruct.evaluation.metrics import nse
from reconstruct.models.conceptual import Conceptual
from reconstruct.models.contract import Model, fitting_view
from reconstruct.pipeline.cache import Cache
from reconstruct.sensitivity.chains import Chains
from reconstruct.sensitivity.dream import dream
from reconstruct.sensitivity.likelihood import Likelihood
from reconstruct.sensitivity.problem import Screened, Subset, at_one_step
from reconstruct.sensitivity.settings import Errors, SensitivitySettings

if TYPE_CHECKING:
    import xarray as xr

_MEMBERS = 32
_CHECKPOINT_SECONDS = 15.0


def conceptual_part(model: Model) -> Conceptual:
    """Return the model whose parameters can be sampled: this one, or the one that feeds its networks."""
    for part in (model, *(getattr(model, name) for name in type(model).model_fields)):
        if isinstance(part, Conceptual):
            return part
    raise InputError(
        f"model {model.kind!r} has no simulator whose parameters could be sampled; use hbv or swat"
    )


@dataclass(frozen=True)
class Checkpoint:
    """Where in the cache a run keeps its progress."""

    cache: Cache
    key: str

    def load(self) -> State | None:
        entry = self.cache.find("chains", self.key)
        return None if entry is None else entry.load()

    def save(self, progress: State) -> None:
        self.cache.store("chains", self.key, state.dumps(progress))


@dataclass(frozen=True, eq=False)
class Inference:
    """The sampling of one basin's parameters on its training years."""

    case: Case
    model: Conceptual
    settings: SensitivitySettings
    seed: int

    @cached_property
    def observed(self) -> Observations:
        return at_one_step(self.case.observed, self.settings.step == "monthly")

    @cached_property
    def description(self) -> State:
        return self.model.describe(fitting_view(self.case))

    @cached_property
    def screened(self) -> Screened:
        simulator = self.model.build(
            self.case.basin, self.case.forcing, span(self.observed), self.description
        )
        return Screened.of(simulator, self.observed, self.settings, self.own_seed)

    @property
    def own_seed(self) -> int:
        return int(generator(self.seed, self.case.basin.id, "sensitivity").integers(2**63))

    def simulator(self, period: Period) -> Subset:
        """Return the simulator of the sampled parameters for any period."""
        return self.screened.narrow(
            self.model.build(self.case.basin, self.case.forcing, period, self.description)
        )

    def likelihood(self, errors: Errors) -> Likelihood:
        return Likelihood(self.simulator(span(self.observed)), self.observed, errors)

    def sample(self, likelihood: Likelihood, checkpoint: Checkpoint | None = None) -> Chains:
        """Run DREAM from where the checkpoint left off, saving progress now and then and at the end."""
        sampler, due = self.settings.sampler, time.monotonic() + _CHECKPOINT_SECONDS

        def keep(progress: State) -> None:
            nonlocal due
            last = progress["converged"] or progress["generation"] >= sampler.max_generations
            if checkpoint and (last or time.monotonic() > due):
                checkpoint.save(progress)
                due = time.monotonic() + _CHECKPOINT_SECONDS

        resume = checkpoint.load() if checkpoint else None
        return dream(likelihood, likelihood.space, self.own_seed, sampler, resume=resume, checkpoint=keep)


def posterior_members(case: Case, model: Model, settings: SensitivitySettings, seed: int) -> State:
    """Draw parameter sets for a release's members. Chains that have not converged raise an error."""
    if not isinstance(model, Conceptual):
        raise InputError(f"`members: posterior` needs model hbv or swat, not {model.kind}")
    inference = Inference(case, model, settings, seed)
    likelihood = inference.likelihood(settings.errors)
    parameters, _ = likelihood.split(inference.sample(likelihood).sets(_MEMBERS))
    simulator, observed = inference.simulator(span(inference.observed)), likelihood.observed
    scores = nse(observed.means_of(simulator(parameters), simulator.time), observed.value)
    return {
        "description": inference.description,
        "parameters": simulator.complete(parameters),
        "nse": float(np.median(scores)),
    }


def with_posterior(
    prediction: "xr.Dataset", posterior: State, model: Model, basin: Basin, forcing: "xr.Dataset"
) -> "xr.Dataset":
    """Replace a prediction's members by runs of `posterior_members`.

    Draws from a posterior are equally likely, so all carry their median training NSE.
    """
    simulator = conceptual_part(model).build(basin, forcing, None, posterior["description"])
    runs = simulator(posterior["parameters"])
    return prediction.drop_dims("member").assign(
        members=(("member", "time"), runs), member_nse=("member", np.full(len(runs), posterior["nse"]))
    )
