"""The stages of a coupled model: calibrate, train across basins, fine-tune and weigh, then predict."""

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
from reconstruct.models.conceptual import Calibration
from reconstruct.models.ensemble.inputs import (
    Inputs,
    basin_inputs,
    only_for,
    pool_of,
    static_variants,
    training_sample,
)
from reconstruct.models.ensemble.records import EnsembleFit, Preparation, Sample
from reconstruct.models.ensemble.settings import CoupledSettings, Role
from reconstruct.models.ensemble.warming import warming_like_simulator
from reconstruct.models.features import profile
from reconstruct.models.folds import Folds
from reconstruct.models.networks.settings import Member
from reconstruct.models.prediction import prediction, water_sources
from reconstruct.models.pretrained.months import back_to_months, spread_over_days
from reconstruct.models.pretrained.weights import open_weights
from reconstruct.models.profile import Profile

#: One network trains on at most this many basin-days, which bounds a worker's memory.
_POOL_DAYS = 1_000_000
#: Years of forcing before the first observation, in which storages and networks forget their start.
_LEAD_YEARS = 6
#: Networks learn how flow varies from day to day where at least this many basins have daily gauges.
_ENOUGH_DAILY_GAUGES = 5
#: The prior weight of the pretrained networks, beside 1 for a role and 0.3 for the simulator.
_PRETRAINED_PRIOR = 1.7
#: Weights leave their prior only as far as this many years of evidence against it allow.
_PRIOR_YEARS = {"daily": 4.0, "ten-day": 20.0, "monthly": 20.0}


def on_days(model: CoupledSettings, case: Case) -> Case:
    """Pretrained networks know only days, so monthly forcing is spread over them."""
    monthly = axis_step(case.forcing.indexes["time"]) == "monthly"
    return replace(case, forcing=spread_over_days(case.forcing)) if monthly and model.pretrained else case


def prepare(model: CoupledSettings, case: Case, seed: int, base: Calibration | None) -> Preparation:
    given, case = case, on_days(model, case)
    monthly = axis_step(case.forcing.indexes["time"]) == "monthly"
    folds = Folds.of(case.observed, model.folds)
    summary = profile(case, [group for role in model.roles for group in role.groups])
    simulator = None if monthly else model.calibrated()
    calibration = (base or simulator.prepare(case, seed)) if simulator else None
    return Preparation(monthly, folds, summary, calibration, spread=case is not given)


def _recent(model: CoupledSettings, case: Case) -> Case:
    """Leave out decades that have no bearing on the training years. The ice needs its inventory's year."""
    if model.base and not model.base.starts_anywhere:
        return case
    first, glacier = int(case.observed.years[0]), case.basin.glacier
    start = min(first - _LEAD_YEARS, glacier.year - 1 if glacier and glacier.year else first)
    return replace(case, forcing=case.forcing.isel(time=case.forcing.indexes["time"].year >= start))


def sample(model: CoupledSettings, case: Case, prepared: Preparation) -> Sample:
    case = _recent(model, on_days(model, case))
    return training_sample(model, case, prepared, basin_inputs(model, case.basin, case.forcing, prepared))


def _place(model: CoupledSettings, part: int, monthly: bool) -> tuple[Role, int]:
    """Return a member's role and the fold that it leaves out."""
    role = model.roles[part // model.folds]
    return role.on_months() if monthly else role, part % model.folds


def _share(samples: Iterable[Sample], part: int, seed: int) -> list[Sample]:
    """Keep the basins that one member trains on: all, or its own random share of a very large recipe."""
    kept: dict[float, Sample] = {}
    first_dropped = 1.0
    for sample in samples:
        if (rank := generator(seed, "pool", part, sample.basin).random()) < first_dropped:
            kept[rank] = sample
        while len(kept) > 1 and sum(len(other.fold) for other in kept.values()) > _POOL_DAYS:
            first_dropped = max(kept)
            del kept[first_dropped]
    return sorted(kept.values(), key=lambda sample: sample.basin)


def _untrained(role: Role, samples: Sequence[Sample]) -> Member:
    """Choose the inputs that every basin has. One that is always zero, like ice melt, only costs time."""
    varied = [
        {name: values.any() for name, values in Inputs(sample.climates[0]).columns(role).items()}
        for sample in samples
    ]
    names = [name for name in varied[0] if all(name in v for v in varied) and any(v[name] for v in varied)]
    first = Inputs(samples[0].climates[0])
    waters = len(set(names) & set(first.water(role)))
    if waters == len(names):
        raise InputError(
            f"the inputs {', '.join(role.inputs)} give a network nothing to read in this forcing"
        )
    static = sorted({name for sample in samples for name in sample.static}) if len(samples) > 1 else []
    daily_gauges = int(sum(sample.static["has_daily"] for sample in samples))
    return Member(samples[0].monthly, first.corrects(role), names, waters, static, daily_gauges)


def fit_candidates(model: CoupledSettings, part: int, samples: Iterable[Sample], seed: int) -> list[Member]:
    """Train one member on these basins: once, or once for each trial of a search. The best comes first."""
    from reconstruct.models.networks.member import fit_member

    samples = _share((only_for(model.roles[part // model.folds], sample) for sample in samples), part, seed)
    role, left_out = _place(model, part, samples[0].monthly)
    member, network = _untrained(role, samples), role.adapted(model.network)
    rng = generator(seed, "network", part, *([] if model.pooled else [samples[0].basin]))
    pool = pool_of(samples, role, member.inputs, member.static)
    train = partial(fit_member, member=member, pool=pool, left_out=left_out, rng=rng)
    if not model.search:
        return [train(network)]
    from reconstruct.models.networks.search import search

    return search(network, model.search, train, rng)


def _fine_tuned(model: CoupledSettings, part: int, sample: Sample, start: Member, seed: int) -> Member:
    from reconstruct.models.networks.member import fit_member

    role, left_out = _place(model, part, start.monthly)
    network = role.adapted(model.network).model_copy(update=start.settings)
    gentle = {
        "epochs": model.tuning,
        "min_steps": 1,
        "batch": max(network.batch // 3, 8),
        "learning_rate": network.learning_rate / 4,
    }
    pool = pool_of([sample], role, start.inputs, start.static)
    rng = generator(seed, "tuning", part, sample.basin)
    return fit_member(network.model_copy(update=gentle), start, pool, left_out, rng)


def run_networks(
    model: CoupledSettings, parts: Sequence[int], members: Sequence[Member], inputs: Inputs, summary: Profile
) -> list[np.ndarray]:
    """Return each member's runoff, in mm/day. `parts` are their places in the ensemble."""
    from reconstruct.models.networks.member import run_member

    flows, built = [], None
    for part, member in zip(parts, members, strict=True):
        role, left_out = _place(model, part, member.monthly)
        # A role's members follow each other, and nearly always read the same.
        if built != (role, member.inputs):
            built, arrays = (role, member.inputs), inputs.arrays(role, member.inputs)
        values, base = (variants[left_out % len(variants)] for variants in arrays)
        static = static_variants(summary.static, member.static)[0]
        flows.append(summary.scale * run_member(role.adapted(model.network), member, values, base, static))
    return flows


def _flows(
    model: CoupledSettings,
    members: Sequence[Member],
    pretrained: np.ndarray | None,
    inputs: Inputs,
    summary: Profile,
) -> np.ndarray:
    """Return (source, fold, time): each role, the `pretrained` networks, and any blended simulator."""
    flows = run_networks(model, range(len(members)), members, inputs, summary)
    if pretrained is not None:
        drift = inputs.groups["drift"]["drift"] * summary.scale if "drift" in inputs.groups else 0
        flows.extend(np.maximum(pretrained + drift, 0))
    if _blends(model, inputs):
        flows.extend(inputs.groups["flow"]["simulated flow"] * summary.scale)
    return np.reshape(flows, (-1, model.folds, len(flows[0])))


def _blends(model: CoupledSettings, inputs: Inputs) -> bool:
    return model.blend and "flow" in inputs.groups


def _prior(model: CoupledSettings, step: Step, daily_gauges: int) -> np.ndarray:
    """Weigh each source of `_flows` before a basin's own errors are seen.

    Period means cannot show which source has the days right. A network that learnt from no basin's days has
    looser timing than the simulator.
    """
    knows_days = step == "daily" or daily_gauges >= _ENOUGH_DAILY_GAUGES
    independent, simulator = (1.0, 0.3) if knows_days else (0.55, 0.65)
    alone = [independent * (1.5 if role.predicts == "shares" else 1) for role in model.roles]
    roles = np.where([role.simulated for role in model.roles], 1, alone)
    return np.r_[roles, [_PRETRAINED_PRIOR] * bool(model.pretrained), simulator]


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
    model: CoupledSettings, flows: np.ndarray, weights: np.ndarray, inputs: Inputs
) -> tuple[np.ndarray, np.ndarray]:
    """Pair each network with each parameter set of its fold. Return the runs and the folds they left out."""
    networks = flows[: len(flows) - _blends(model, inputs), :, None]
    if _blends(model, inputs) and inputs.details is not None:
        sets = inputs.details["runoff"].to_numpy().reshape(model.folds, -1, flows.shape[-1])
        networks = networks + np.float32(weights[-1]) * (sets - networks)
    left_out = np.broadcast_to(np.arange(model.folds)[:, None], networks.shape[:3])
    return networks.reshape(-1, flows.shape[-1]), left_out.ravel()


def fit(
    model: CoupledSettings, case: Case, prepared: Preparation, shared: Sequence[Member], seed: int
) -> EnsembleFit:
    whole = on_days(model, case)
    case = _recent(model, whole)
    inputs, networks = basin_inputs(model, case.basin, case.forcing, prepared), []
    if model.roles and (not model.pooled or model.tuning):
        sample = training_sample(model, case, prepared, inputs)
        networks = [
            _fine_tuned(model, part, sample, shared[part], seed)
            if model.pooled
            else fit_candidates(model, part, [sample], seed)[0]
            for part in range(model.folds * len(model.roles))
        ]
    members, tuned, pretrained = networks or shared, None, None
    if model.pretrained:
        from reconstruct.models.pretrained.tuning import fine_tune

        tuned, pretrained = fine_tune(
            open_weights(model.pretrained), whole, prepared.folds, prepared.profile, model.tuning, seed
        )
        pretrained = pretrained[:, -case.forcing.sizes["time"] :]
        tuned = warming_like_simulator(model, case, prepared, tuned)
    flows = _flows(model, members, pretrained, inputs, prepared.profile)
    folds, time, observed = prepared.folds, case.forcing.indexes["time"], case.observed
    held_out = np.stack([folds.held_out(source, np.arange(model.folds), time) for source in flows])
    prior = _prior(model, observed.step, members[0].daily_gauges if members else _ENOUGH_DAILY_GAUGES)[
        : len(flows)
    ]
    weights = _weigh(observed.means_of(held_out, time), observed, prior)
    member_nse = folds.validation_nse(*_runs(model, flows, weights, inputs), time, observed)
    return EnsembleFit(prepared, networks, weights, member_nse, tuned)


def predict(
    model: CoupledSettings, basin: Basin, forcing: xr.Dataset, fitted: EnsembleFit, shared: Sequence[Member]
) -> xr.Dataset:
    prepared, tuned, pretrained = fitted.prepared, fitted.tuned, None
    monthly = prepared.monthly or prepared.spread
    if monthly != (axis_step(forcing.indexes["time"]) == "monthly"):
        step = "monthly" if monthly else "daily"
        raise InputError(f"basin {basin.id} was fitted to {step} forcing, and needs that step")
    forcing = spread_over_days(forcing) if prepared.spread else forcing
    if tuned:
        from reconstruct.models.pretrained.running import run_tuned

        pretrained = run_tuned(tuned, basin, forcing)
        if tuned.errors:
            model, shared = model.model_copy(update={"roles": ()}), []
    time, inputs = forcing.indexes["time"], basin_inputs(model, basin, forcing, prepared)
    flows = _flows(model, fitted.networks or shared, pretrained, inputs, prepared.profile)
    by_fold = (flows * fitted.weights[:, None, None]).sum(axis=0)
    held_out = prepared.folds.held_out(by_fold, np.arange(model.folds), time)
    runs, _ = _runs(model, flows, fitted.weights, inputs)
    runoff = prediction(time, by_fold.mean(axis=0), held_out, runs, fitted.member_nse)
    runoff = runoff if inputs.details is None else runoff.merge(water_sources(inputs.details))
    runoff = back_to_months(runoff) if prepared.spread else runoff
    if tuned and tuned.errors:
        runoff["held_out"] = xr.full_like(runoff["runoff"], np.nan).assign_attrs(elsewhere=tuned.errors)
    return runoff
