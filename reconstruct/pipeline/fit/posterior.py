"""Draws from one basin's posterior, as the members of a release."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reconstruct.core.basin import Basin, Case
from reconstruct.core.errors import InputError
from reconstruct.core.records import Dataset
from reconstruct.evaluation.metrics import nse
from reconstruct.models.conceptual import Conceptual, simulator_of
from reconstruct.models.contract import Model
from reconstruct.models.hbv.model import Hbv
from reconstruct.sensitivity.settings import SensitivitySettings

_MEMBERS = 32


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


def posterior_members(case: Case, model: Model, settings: SensitivitySettings, seed: int) -> PosteriorSets:
    """Draw parameter sets for a release's members. Chains that have not converged raise an error."""
    from reconstruct.pipeline.fit.sampling import sample, screen_model

    model = conceptual_part(model)
    screened = screen_model(case, model, settings, seed)
    inference = screened.inference(case, model)
    observed, simulator = inference.observed, inference.simulator(inference.observed)
    sets = sample(inference, settings.errors, settings.sampler).sets(_MEMBERS)[:, : len(simulator.space)]
    scores = nse(observed.means_of(simulator(sets), simulator.time), observed.value)
    sets, description = simulator.complete(sets), screened.description
    if isinstance(model, Hbv):
        description = model.hold_ice(case, model.restored(description), sets)
    return PosteriorSets(description, sets, round(float(np.median(scores)), 3))


def with_posterior(
    prediction: Dataset, posterior: PosteriorSets | None, model: Model, basin: Basin, forcing: Dataset
) -> Dataset:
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
