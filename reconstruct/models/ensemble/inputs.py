"""One basin's inputs for every role of a coupled model, and its training record."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from reconstruct.core.basin import Basin, Case
from reconstruct.core.errors import InputError
from reconstruct.models.ensemble.history import arrivals, history
from reconstruct.models.ensemble.records import Groups, Preparation, Sample
from reconstruct.models.ensemble.settings import SIMULATED, CoupledSettings, Role
from reconstruct.models.features import (
    DAILY_SIGNATURES,
    SPREAD_FLOOR,
    Columns,
    forcing_columns,
    storage_groups,
    warmed,
)
from reconstruct.models.networks.windows import Pool

#: Steps kept before the first observation, for windows to warm up on.
_MARGIN = 2 * 366


@dataclass(frozen=True)
class Inputs:
    """The groups of inputs, and the simulator's run that some of them come from."""

    groups: Groups
    details: xr.Dataset | None = None

    def columns(self, role: Role) -> Columns:
        """Return what a role reads, and after that the water that it takes shares of."""
        read = {name: values for group in role.inputs for name, values in self.groups.get(group, {}).items()}
        if "history" in role.inputs:
            read |= history(read)
        return read | self.water(role)

    def water(self, role: Role) -> Columns:
        return arrivals(self.groups["water"]) if role.predicts == "shares" else {}

    def corrects(self, role: Role) -> bool:
        """Tell whether a role predicts errors. Monthly forcing has no simulator, so no role does there."""
        return role.predicts == "error" and "flow" in self.groups

    def variants(self, role: Role) -> int:
        """Count the versions of a role's inputs: one for each fold's calibrations, if it reads those."""
        return len(self.groups["flow"]["simulated flow"]) if role.simulated and "flow" in self.groups else 1

    def arrays(self, role: Role, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the named inputs as (variant, time, input), and the flow to add to as (variant, time)."""
        columns = self.columns(role)
        if lacking := [name for name in names if name not in columns]:
            raise InputError(f"the networks were trained with {', '.join(lacking)}, which this forcing lacks")
        base = self.groups.get("drift", {}).get("drift", np.zeros((1, 1), np.float32))
        if self.corrects(role):
            base = self.groups["flow"]["simulated flow"]
        if "change" in self.groups:
            base = base - self.groups["change"]["change"]
        shape = self.variants(role), columns[names[0]].shape[-1]
        stacked = np.stack([np.broadcast_to(columns[name], shape) for name in names], dtype=np.float32)
        return np.ascontiguousarray(np.moveaxis(stacked, 0, -1)), np.broadcast_to(base, shape)


def basin_inputs(model: CoupledSettings, basin: Basin, forcing: xr.Dataset, prepared: Preparation) -> Inputs:
    """Compute every group that some role reads."""
    summary = prepared.profile
    wanted = {group for role in model.roles for group in role.groups} - {*SIMULATED, "history"}
    groups = storage_groups(basin, forcing, summary) if wanted & {"stores", "water"} else {}
    groups |= {group: forcing_columns(group, basin, forcing, summary) for group in sorted(wanted - {*groups})}
    if model.base is None or prepared.base is None:
        return Inputs(groups)
    details = model.base.details(basin, forcing, prepared.base)

    def by_fold(values: np.ndarray) -> np.ndarray:
        return values.reshape(model.folds, -1, values.shape[-1]).mean(axis=1, dtype=np.float32)

    groups["flow"] = {"simulated flow": by_fold(details["runoff"].to_numpy() / summary.scale)}
    drift = model.base.drift(basin, forcing, prepared.base, details["runoff"].to_numpy())
    groups["drift"] = {"drift": by_fold(drift / summary.scale).mean(axis=0, keepdims=True)}
    if any("states" in role.inputs for role in model.roles):
        states = model.base.network_inputs(details, prepared.base, summary.scale)
        groups["states"] = {f"simulated {name}": by_fold(values) for name, values in states.items()}
    return Inputs(groups, details)


def _other_climates(model: CoupledSettings, case: Case, prepared: Preparation, real: Inputs) -> list[Groups]:
    """Return the inputs of warmer and colder worlds, in which flow moves as the simulator's does.

    A few years of one climate let a network confuse warmth with season and drought, and get the response
    to warming wrong. The targets stay the observed ones: the simulator's change is taken off the base.
    """
    climates = []
    for degc in model.climates if "flow" in real.groups else ():
        groups = basin_inputs(model, case.basin, warmed(case.forcing, degc), prepared).groups
        groups = {
            group: {
                name: np.atleast_2d(values).mean(axis=0, keepdims=True) for name, values in columns.items()
            }
            for group, columns in groups.items()
        }
        change = groups["flow"]["simulated flow"] - real.groups["flow"]["simulated flow"].mean(axis=0)
        climates.append(groups | {"change": {"change": change}})
    return climates


def training_sample(model: CoupledSettings, case: Case, prepared: Preparation, inputs: Inputs) -> Sample:
    """Cut the inputs to the training years and the steps that warm up to them, and add the targets."""
    time, observed, scale = case.forcing.indexes["time"], case.observed, prepared.profile.scale
    first, after = observed.positions(time)
    kept = np.arange(max(first[0] - _MARGIN, 0), after[-1])
    period = np.searchsorted(after, kept, side="right")
    seen = first[period] <= kept
    spread = np.sqrt(np.cov(observed.value, fweights=observed.days))
    climates = [
        {
            group: {name: values[..., kept].astype(np.float32) for name, values in columns.items()}
            for group, columns in groups.items()
        }
        for groups in (inputs.groups, *_other_climates(model, case, prepared, inputs))
    ]
    return Sample(
        case.basin.id,
        prepared.monthly,
        climates,
        prepared.profile.static,
        target=(observed.value[period] / scale).astype(np.float32),
        first=(first[period] - kept[0]).astype(np.int32),
        after=(after[period] - kept[0]).astype(np.int32),
        fold=np.where(seen, prepared.folds.at(observed.start)[period], -1).astype(np.int8),
        weight=float(scale / (spread + SPREAD_FLOOR)),
    )


def static_variants(static: dict[str, float], names: list[str]) -> np.ndarray:
    """Return (2, attribute): as they are, and as if the gauge were monthly. One that is absent is NaN."""
    as_monthly = static | dict.fromkeys(DAILY_SIGNATURES, np.nan) | {"has_daily": 0.0}
    return np.array([[row.get(name, np.nan) for name in names] for row in (static, as_monthly)], np.float32)


def only_for(role: Role, sample: Sample) -> Sample:
    """Let go of the groups of a sample that one role does not need."""
    needed = {*role.groups, "flow", "drift", "change"}
    kept = [{name: groups[name] for name in groups if name in needed} for groups in sample.climates]
    return replace(sample, climates=kept)


def pool_of(samples: Sequence[Sample], role: Role, names: list[str], static: list[str]) -> Pool:
    """Arrange samples for one role's network."""
    variants = np.array([[Inputs(groups).variants(role) for groups in sample.climates] for sample in samples])
    length = np.array([len(sample.fold) for sample in samples])
    rows, row = length @ variants.sum(axis=1), 0
    # Filled piece by piece, because joining the pieces would hold everything twice.
    inputs, base = np.empty((rows, len(names)), np.float32), np.empty(rows, np.float32)
    for groups in (groups for sample in samples for groups in sample.climates):
        values, flow = Inputs(groups).arrays(role, names)
        inputs[row : row + flow.size] = values.reshape(flow.size, -1)
        base[row : row + flow.size] = flow.ravel()
        row += flow.size
    by_step = zip(
        *((sample.target, sample.first, sample.after, sample.fold) for sample in samples), strict=True
    )
    target, first, after, fold = map(np.concatenate, by_step)
    attributes = np.stack([static_variants(sample.static, static) for sample in samples])
    weight = np.array([sample.weight for sample in samples], np.float32)
    real = variants[:, 0]
    return Pool(
        length, variants.sum(axis=1), real, inputs, base, target, first, after, fold, attributes, weight
    )
