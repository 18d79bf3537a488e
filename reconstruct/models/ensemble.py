"""The stages of a coupled model: calibrate, train across basins, tune and weigh, then predict."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr
from scipy.optimize import nnls

from reconstruct.core.basin import Basin, Case
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, Step, axis_step
from reconstruct.core.seeds import generator
from reconstruct.core.state import State
from reconstruct.models.coupled import Coupled, Role
from reconstruct.models.ensemble_inputs import (
    Inputs,
    basin_inputs,
    only_for,
    pool_of,
    training_sample,
    trait_variants,
)
from reconstruct.models.features import profile
from reconstruct.models.folds import Folds
from reconstruct.models.prediction import prediction, water_sources

#: One network trains on at most this many basin-days, which bounds a worker's memory.
_POOL_DAYS = 1_000_000
#: Years of forcing before the first observation, in which stores and networks forget their start.
_LEAD_YEARS = 6
#: Networks learn how flow varies from day to day where at least this many basins have daily gauges.
_ENOUGH_DAILY_GAUGES = 5
#: Weights leave their prior only as far as this many years of evidence against it allow.
_PRIOR_YEARS = {"daily": 4.0, "ten-day": 20.0, "monthly": 20.0}


def prepare(model: Coupled, case: Case, seed: int, base: State | None) -> State:
    monthly = axis_step(case.forcing.indexes["time"]) == "monthly"
    prepared: State = {
        "monthly": monthly,
        "folds": Folds.of(case.observed, model.folds).to_state(),
        "profile": profile(case, [group for role in model.roles for group in role.groups]),
    }
    if (simulator := model.calibrated()) and not monthly:
        prepared["base"] = base or simulator.prepare(case, seed)
    return prepared


def _recent(model: Coupled, case: Case) -> Case:
    """Leave out decades that have no bearing on the training years. The ice needs its inventory's year."""
    if model.base and not model.base.starts_anywhere:
        return case
    first, glacier = int(case.observed.years[0]), case.basin.glacier
    start = min(first - _LEAD_YEARS, glacier.year - 1 if glacier and glacier.year else first)
    return replace(case, forcing=case.forcing.isel(time=case.forcing.indexes["time"].year >= start))


def sample(model: Coupled, case: Case, prepared: State) -> State:
    case = _recent(model, case)
    return training_sample(model, case, prepared, basin_inputs(model, case.basin, case.forcing, prepared))


def _place(model: Coupled, part: int, monthly: bool) -> tuple[Role, int]:
    """Return a member's role and the fold that it leaves out."""
    role = model.roles[part // model.folds]
    return role.on_months() if monthly else role, part % model.folds


def _share(samples: Iterable[State], part: int, seed: int) -> list[State]:
    """Keep the basins that one member trains on: all, or its own random share of a very large recipe."""
    kept: dict[float, State] = {}
    first_dropped = 1.0
    for one in samples:
        if (rank := generator(seed, "pool", part, one["basin"]).random()) < first_dropped:
            kept[rank] = one
        while len(kept) > 1 and sum(len(own["targets"]["fold"]) for own in kept.values()) > _POOL_DAYS:
            first_dropped = max(kept)
            del kept[first_dropped]
    return sorted(kept.values(), key=lambda one: one["basin"])


def _usable_inputs(role: Role, samples: Sequence[State]) -> list[str]:
    """Name the inputs that every basin has. One that is always zero, as ice melt may be, only costs time."""
    varied = [
        {name: values.any() for name, values in Inputs(one["climates"][0]).columns(role).items()}
        for one in samples
    ]
    names = [
        name for name in varied[0] if all(name in own for own in varied) and any(own[name] for own in varied)
    ]
    if not set(names) - set(Inputs(samples[0]["climates"][0]).water(role)):
        raise InputError(
            f"the inputs {', '.join(role.inputs)} give a network nothing to read with this forcing"
        )
    return names


def fit_candidates(model: Coupled, part: int, samples: Iterable[State], seed: int) -> list[State]:
    """Train one member on these basins: once, or once for each trial of a search. The best comes first."""
    from reconstruct.models.networks.member import fit_member

    samples = _share((only_for(model.roles[part // model.folds], one) for one in samples), part, seed)
    role, left_out = _place(model, part, samples[0]["monthly"])
    names, first = _usable_inputs(role, samples), Inputs(samples[0]["climates"][0])
    traits = sorted({name for one in samples for name in one["traits"]}) if len(samples) > 1 else []
    rng = generator(seed, "network", part, *([] if model.pooled else [samples[0]["basin"]]))
    train = partial(
        fit_member,
        pool=pool_of(samples, role, names, traits),
        left_out=left_out,
        rng=rng,
        monthly=samples[0]["monthly"],
        corrects=first.corrects(role),
        waters=len(set(names) & set(first.water(role))),
    )
    network = role.adapted(model.network)
    if model.search:
        from reconstruct.models.networks.search import search

        found = search(network, model.search, train, rng)
    else:
        found = [train(network)]
    daily_gauges = int(sum(one["traits"]["has_daily"] for one in samples))
    return [member | {"inputs": names, "traits": traits, "daily_gauges": daily_gauges} for member in found]


def fit_part(model: Coupled, part: int, samples: Iterable[State], seed: int) -> State:
    return fit_candidates(model, part, samples, seed)[0]


def _tuned(model: Coupled, part: int, own: State, start: State, seed: int) -> State:
    from reconstruct.models.networks.member import fit_member

    role, left_out = _place(model, part, start["monthly"])
    network = role.adapted(model.network).model_copy(update=start["settings"])
    gentle = {
        "epochs": model.tuning,
        "min_steps": 1,
        "batch": max(network.batch // 3, 8),
        "learning_rate": network.learning_rate / 4,
    }
    pool = pool_of([own], role, start["inputs"], start["traits"])
    rng = generator(seed, "tuning", part, own["basin"])
    kind = {"monthly": start["monthly"], "corrects": start["corrects"], "waters": start["waters"]}
    return start | fit_member(network.model_copy(update=gentle), pool, left_out, rng, start=start, **kind)


def run_networks(
    model: Coupled, parts: Sequence[int], members: Sequence[State], inputs: Inputs, summary: State
) -> list[np.ndarray]:
    """Return each member's runoff, in mm/day. `parts` are their places in the ensemble."""
    from reconstruct.models.networks.member import run_member

    flows, built = [], None
    for part, member in zip(parts, members, strict=True):
        role, left_out = _place(model, part, member["monthly"])
        # A role's members follow each other, and nearly always read the same.
        if built != (role, member["inputs"]):
            built, arrays = (role, member["inputs"]), inputs.arrays(role, member["inputs"])
        values, base = (variants[left_out % len(variants)] for variants in arrays)
        traits = trait_variants(summary["traits"], member["traits"])[0]
        flows.append(summary["scale"] * run_member(role.adapted(model.network), member, values, base, traits))
    return flows


def _flows(model: Coupled, members: Sequence[State], inputs: Inputs, summary: State) -> np.ndarray:
    """Return (source, fold, time): each role's networks, then the simulator if it is blended in."""
    flows = run_networks(model, range(len(members)), members, inputs, summary)
    if model.blend and "flow" in inputs.groups:
        flows.extend(inputs.groups["flow"]["simulated flow"] * summary["scale"])
    return np.reshape(flows, (-1, model.folds, len(flows[0])))


def _prior(model: Coupled, step: Step, daily_gauges: int) -> np.ndarray:
    """Weigh each role, then the simulator, before a basin's own errors are seen.

    Period means cannot show which source has the days right. A network that learnt from no basin's days has
    looser timing than the simulator.
    """
    knows_days = step == "daily" or daily_gauges >= _ENOUGH_DAILY_GAUGES
    independent, simulator = (1.0, 0.3) if knows_days else (0.55, 0.65)
    own = [independent * (1.5 if role.predicts == "shares" else 1) for role in model.roles]
    return np.r_[np.where([role.simulated for role in model.roles], 1, own), simulator]


def _weigh(held_out: np.ndarray, observed: Observations, prior: np.ndarray) -> np.ndarray:
    """Find weights that are not negative and sum to one, from out-of-fold means (source, period)."""
    prior, days = prior / prior.sum(), observed.days
    errors = (held_out - observed.value) * np.sqrt(days / days.sum())
    errors /= np.linalg.norm(prior @ errors) + 1e-9
    pull = np.sqrt(_PRIOR_YEARS[observed.step] * 365 / days.sum())
    rows = np.vstack([errors.T, pull * np.eye(len(prior)), np.full(len(prior), 100)])
    weights = nnls(rows, np.r_[np.zeros(len(days)), pull * prior, 100])[0]
    return weights / weights.sum()


def _runs(
    model: Coupled, flows: np.ndarray, weights: np.ndarray, inputs: Inputs
) -> tuple[np.ndarray, np.ndarray]:
    """Pair each network with each parameter set of its fold. Return the runs and the folds they left out."""
    networks = flows[: len(model.roles), :, None]
    if len(weights) > len(model.roles) and inputs.details is not None:
        sets = inputs.details["runoff"].to_numpy().reshape(model.folds, -1, flows.shape[-1])
        networks = networks + np.float32(weights[-1]) * (sets - networks)
    left_out = np.broadcast_to(np.arange(model.folds)[:, None], networks.shape[:3])
    return networks.reshape(-1, flows.shape[-1]), left_out.ravel()


def fit(model: Coupled, case: Case, prepared: State, shared: Sequence[State], seed: int) -> State:
    case = _recent(model, case)
    inputs = basin_inputs(model, case.basin, case.forcing, prepared)
    fitted = dict(prepared)
    if not model.pooled or model.tuning:
        own = training_sample(model, case, prepared, inputs)
        fitted["networks"] = [
            _tuned(model, part, own, shared[part], seed)
            if model.pooled
            else fit_part(model, part, [own], seed)
            for part in range(model.folds * len(model.roles))
        ]
    members = fitted.get("networks", shared)
    flows = _flows(model, members, inputs, prepared["profile"])
    folds, time, observed = Folds(**prepared["folds"]), case.forcing.indexes["time"], case.observed
    held_out = np.stack([folds.held_out(source, np.arange(model.folds), time) for source in flows])
    prior = _prior(model, observed.step, members[0]["daily_gauges"])[: len(flows)]
    weights = _weigh(observed.means_of(held_out, time), observed, prior)
    member_nse = folds.validation_nse(*_runs(model, flows, weights, inputs), time, observed)
    return fitted | {"weights": weights, "member_nse": member_nse}


def predict(
    model: Coupled, basin: Basin, forcing: xr.Dataset, fitted: State, shared: Sequence[State]
) -> xr.Dataset:
    time = forcing.indexes["time"]
    if fitted["monthly"] != (axis_step(time) == "monthly"):
        step = "monthly" if fitted["monthly"] else "daily"
        raise InputError(f"basin {basin.id} was fitted to {step} forcing, and needs that step")
    inputs = basin_inputs(model, basin, forcing, fitted)
    flows = _flows(model, fitted.get("networks", shared), inputs, fitted["profile"])
    by_fold = (flows * fitted["weights"][:, None, None]).sum(axis=0)
    held_out = Folds(**fitted["folds"]).held_out(by_fold, np.arange(model.folds), time)
    runs, _ = _runs(model, flows, fitted["weights"], inputs)
    found = prediction(time, by_fold.mean(axis=0), held_out, runs, fitted["member_nse"])
    return found if inputs.details is None else found.merge(water_sources(inputs.details))
