"""Adapting the networks to a basin without its gauge, by its static values and by donors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reconstruct.core.basin import Case
from reconstruct.models.pretrained.donors import choose_donors, donated, same_gauge
from reconstruct.models.pretrained.inputs import ATTRIBUTES, VERSION, daily_inputs, static_inputs
from reconstruct.models.pretrained.network import adaptation_of, simulate
from reconstruct.models.pretrained.records import Donation, ErrorsElsewhere, Place, Places, TunedNetworks
from reconstruct.models.pretrained.running import standardised
from reconstruct.models.pretrained.training_set import LEAD_DAYS, USUAL_DAYS, place_of
from reconstruct.models.pretrained.weights import Weights


@dataclass(frozen=True, eq=False)
class Borrowed:
    """What donors say of a basin: each network's `donated` embedding, and what foretells its errors."""

    donated: np.ndarray
    predictors: np.ndarray


def error_size(sim: np.ndarray, obs: np.ndarray) -> float:
    """Return the logarithm of the mean error in fourth roots, in units of the simulated mean."""
    roots = (np.sqrt(np.sqrt(flow / sim.mean() + 0.02)) for flow in (sim, obs))
    return round(float(np.log(np.abs(np.subtract(*roots)).mean() + 0.01)), 1)


def borrow(
    weights: Weights, place: Place, donations: Sequence[Donation] = (), alone: bool = False
) -> Borrowed:
    """Weigh the gauges that trained the networks and any `donations`, but never the basin's own gauge.

    With `alone`, the basin is taken to be far from them all.
    """
    places = Places.of([*weights.gauges, *(donation.place for donation in donations)])
    embeddings = np.stack([network.embeddings for network in weights.networks], axis=1)
    embeddings = np.concatenate([embeddings, *(donation.embeddings[None] for donation in donations)])
    errors = np.r_[weights.errors, [donation.error for donation in donations]] - weights.errors.mean()
    donors, closeness = choose_donors(places, place, same_gauge(places, place) | alone)
    theirs = embeddings[donors].transpose(1, 0, 2)
    error, support = donated(errors[donors, None], closeness)
    static = dict(zip(weights.static.names, place.static, strict=True))
    described = np.isfinite([static[name] for name in ATTRIBUTES]).mean()
    return Borrowed(
        donated(np.nan_to_num(theirs), closeness * np.isfinite(theirs[..., 0])),
        np.array([error, support, described, static["runoff"], static["area"]]),
    )


def regionalise(weights: Weights, case: Case, donations: Sequence[Donation], folds: int) -> TunedNetworks:
    """Adapt one network for each fold to a basin without a gauge."""
    forcing = case.forcing.isel(time=slice(-USUAL_DAYS - LEAD_DAYS, None))
    days, usual = daily_inputs(case.basin, forcing), slice(-USUAL_DAYS, None)
    place = place_of(weights, case.basin, static_inputs(case.basin, days, usual))
    borrowed, chosen = borrow(weights, place, donations), np.arange(folds) % len(weights.networks)
    runoffs = [weights.networks[i].runoff for i in chosen]
    adaptations = [
        adaptation_of(weights.networks[i].adapter, place.static, borrowed.donated[i]) for i in chosen
    ]
    series, water = (values[usual] for values in standardised(days, weights.series, np.empty(0), None))
    mean = np.mean([simulate(*network, series, water) for network in zip(runoffs, adaptations, strict=True)])
    return TunedNetworks(
        inputs=VERSION,
        series=weights.series,
        further=[],
        further_series=None,
        runoff=runoffs,
        adaptations=np.stack(adaptations),
        pr_factor=1.0,
        usual_degc=float(days.read["tas"][usual].mean()),
        errors=ErrorsElsewhere(weights.intervals, borrowed.predictors, float(mean)),
    )
