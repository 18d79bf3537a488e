"""The stages that lead to one basin's posterior, and its use as a release's members."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from reconstruct.core import records
from reconstruct.core.basin import Basin, Case
from reconstruct.core.errors import InputError
from reconstruct.core.periods import span
from reconstruct.core.seeds import generator
from reconstruct.core.state import State
from reconstruct.evaluation.metrics import nse
from reconstruct.execution.cache import Cache
from reconstruct.models.conceptual import Conceptual, simulator_of
from reconstruct.models.contract import Model, fitting_view
from reconstruct.sensitivity.settings import Errors, Sampler, SensitivitySettings

if TYPE_CHECKING:
    import xarray as xr

    from reconstruct.sensitivity.chains import Chains
    from reconstruct.sensitivity.dream import DreamState
    from reconstruct.sensitivity.inference import Inference

_MEMBERS = 32
_CHECKPOINT_SECONDS = 15.0


@dataclass(frozen=True, eq=False)
class PosteriorSets:
    """Draws from a posterior as (set, parameter), their simulator's `description` and their median NSE."""

    description: Any
    parameters: np.ndarray
    nse: float


def conceptual_part(model: Model) -> Conceptual:
    """Return the model whose parameters can be sampled: this one, or the one that feeds its networks."""
    if part := simulator_of(model):
        return part
    raise InputError(
        f"model {model.kind!r} has no simulator whose parameters could be sampled; use hbv or swat"
    )


@dataclass(frozen=True)
class Checkpoint:
    """Where in the cache a run keeps its progress."""

    cache: Cache = field(compare=False)
    key: str

    def load(self) -> "DreamState | None":
        from reconstruct.sensitivity.dream import DreamState

        entry = self.cache.find("chains", self.key)
        return None if entry is None else records.loads(entry.read(), DreamState)

    def save(self, progress: "DreamState") -> None:
        self.cache.store("chains", self.key, records.dumps(progress))


def screen(case: Case, model: Conceptual, settings: SensitivitySettings, seed: int) -> State:
    """Rank the parameters on the training years. Returns all that `inference_from` needs beside the case."""
    from reconstruct.sensitivity import problem

    monthly = settings.step == "monthly" or case.observed.mixed
    observed = case.observed.monthly() if monthly else case.observed
    description = model.describe(fitting_view(case))
    simulator = model.build(case.basin, case.forcing, span(observed), description)
    own_seed = int(generator(seed, case.basin.id, "sensitivity").integers(2**63))
    screened = vars(problem.screen(simulator, observed, settings, own_seed))
    screened = screened | {"ranks": screened["ranks"].to_dict("tight")}
    return {"description": description, "monthly": monthly, "seed": own_seed, "screened": screened}


def inference_from(case: Case, model: Conceptual, screening: State) -> "Inference":
    from reconstruct.sensitivity.inference import Inference
    from reconstruct.sensitivity.problem import Screening

    screened = screening["screened"]
    return Inference(
        lambda period: model.build(
            case.basin, case.forcing, period, model.restored(screening["description"])
        ),
        case.observed.monthly() if screening["monthly"] else case.observed,
        Screening(**screened | {"ranks": pd.DataFrame.from_dict(screened["ranks"], "tight")}),
        screening["seed"],
    )


def sample(
    inference: "Inference", errors: Errors, sampler: Sampler, checkpoint: Checkpoint | None = None
) -> "Chains":
    """Run DREAM from where the checkpoint left off, saving progress now and then and at the end."""
    from reconstruct.sensitivity.dream import dream

    due = time.monotonic() + _CHECKPOINT_SECONDS

    def keep(progress: "DreamState") -> None:
        nonlocal due
        last = progress.converged or progress.generation >= sampler.max_generations
        if checkpoint and (last or time.monotonic() > due):
            checkpoint.save(progress)
            due = time.monotonic() + _CHECKPOINT_SECONDS

    likelihood, resume = inference.likelihood(errors), checkpoint.load() if checkpoint else None
    return dream(likelihood, likelihood.space, inference.seed, sampler, resume=resume, checkpoint=keep)


def posterior_members(case: Case, model: Model, settings: SensitivitySettings, seed: int) -> PosteriorSets:
    """Draw parameter sets for a release's members. Chains that have not converged raise an error."""
    model = conceptual_part(model)
    screening = screen(case, model, settings, seed)
    inference = inference_from(case, model, screening)
    observed, simulator = inference.observed, inference.simulator(inference.observed)
    sets = sample(inference, settings.errors, settings.sampler).sets(_MEMBERS)[:, : len(simulator.space)]
    scores = nse(observed.means_of(simulator(sets), simulator.time), observed.value)
    return PosteriorSets(
        screening["description"], simulator.complete(sets), round(float(np.median(scores)), 3)
    )


def with_posterior(
    prediction: "xr.Dataset",
    posterior: PosteriorSets | None,
    model: Model,
    basin: Basin,
    forcing: "xr.Dataset",
) -> "xr.Dataset":
    """Replace a prediction's members by runs of `posterior_members`, if there are any.

    Draws from a posterior are equally likely, so all carry their median training NSE.
    """
    if posterior is None:
        return prediction
    model = conceptual_part(model)
    runs = model.build(basin, forcing, None, model.restored(posterior.description))(posterior.parameters)
    return prediction.drop_dims("member").assign(
        members=(("member", "time"), runs), member_nse=("member", np.full(len(runs), posterior.nse))
    )
