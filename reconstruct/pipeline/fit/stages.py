"""Carrying out a plan: calibrate, train the shared networks, fit the gauged basins and then the others."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from reconstruct.core import records
from reconstruct.execution.cache import Entry
from reconstruct.models.contract import Model
from reconstruct.pipeline.fit import tasks
from reconstruct.pipeline.fit.due import FitPlan
from reconstruct.pipeline.fit.saved import StoredModel, basin_file, shared_file
from reconstruct.pipeline.study.inputs import simulated_basins, unlabelled


@dataclass(frozen=True)
class Fitted:
    """What a plan gave: each basin's fit, the shared networks and the basins that `trained` them."""

    plan: FitPlan
    basins: dict[str, Entry]
    shared: list[Entry]
    trained: list[str]
    failed: dict[str, str]


def fit_basins(plan: FitPlan) -> Fitted:
    """Fit every basin whose fit is neither in the cache nor in the newest release."""
    study, runner, model, seed = plan.study, plan.study.runner, plan.model, plan.study.recipe.seed
    if model.trains_networks() and study.recipe.device == "cuda":
        # Without a GPU, stop now and not after the calibrations.
        study.choose_device()
    study.expect_fits()
    failed, names, trained = dict(study.left_out), plan.gauged, []
    if plan.why_retrain:
        prepared = _prepare(plan, model, names, failed)
        names = trained = list(prepared)
        shared = _train_shared(plan, prepared)
    else:
        shared = _released_shared(plan)
    keys = plan.fit_keys(names, shared)
    fits = _existing(plan, keys)
    prepared = _prepare(plan, model, [name for name in names if name not in fits], failed)
    jobs = {
        name: partial(tasks.fit, model, plan.trainings[name], prepared[name], shared, seed)
        for name in _longest_first(plan, prepared)
    }
    if jobs and model.trains_networks():
        study.choose_device()
    outcome = runner.compute("fit", keys, jobs)
    fits |= outcome.done
    failed |= outcome.failed
    fits |= _fit_ungauged(plan, fits, {name: keys[name] for name in fits}, failed)
    return Fitted(
        plan, {name: fits[name] for name in plan.trainings if name in fits}, shared, trained, failed
    )


def _fit_ungauged(
    plan: FitPlan, donors: Mapping[str, Entry], donor_keys: Mapping[str, str], failed: dict[str, str]
) -> dict[str, Entry]:
    keys, model, study = plan.ungauged_keys(donor_keys), plan.model, plan.study
    fits = _existing(plan, keys)
    if not (wanted := [name for name in keys if name not in fits]):
        return fits
    basins = [unlabelled(study.basins[name]) for name in sorted(donors)]
    donated = study.map("donors", tasks.donate, {"all": {"model": model, "basins": basins, "fits": donors}})
    if donated.failed:
        failed |= dict.fromkeys(wanted, donated.failed["all"])
        return fits
    jobs = {
        name: partial(tasks.fit_ungauged, model, plan.trainings[name], donated.done["all"], study.recipe.seed)
        for name in wanted
    }
    outcome = study.runner.compute("fit", keys, jobs)
    failed |= outcome.failed
    return fits | outcome.done


def pending(plan: FitPlan) -> tuple[bool, list[str]]:
    """Tell, without doing it, whether shared networks would be trained, and which basins fitted."""
    if plan.why_retrain:
        shared = list(plan.study.runner.find("shared networks", plan.shared_keys(plan.gauged)).values())
        if len(shared) < plan.model.shared_parts():
            return True, list(plan.trainings)
    else:
        shared = _released_shared(plan)
    keys = plan.fit_keys(plan.gauged, shared)
    fits = _existing(plan, keys | plan.ungauged_keys(keys))
    return False, [name for name in plan.trainings if name not in fits]


def _longest_first(plan: FitPlan, names: Iterable[str]) -> list[str]:
    """Order basins so that no worker is left with a long one at the end."""
    return sorted(names, key=lambda name: -plan.trainings[name].band_days)


def _prepare(plan: FitPlan, model: Model, names: list[str], failed: dict[str, str]) -> dict[str, Entry]:
    """A simulator's calibration is a stage of its own, so that all the models built on it share it."""
    stage, bases = "calibration", {}
    if inner := model.calibrated():
        simulated = simulated_basins(plan.trainings[name].site for name in names)
        stage, bases = "preparation", _prepare(plan, inner, simulated, failed)
        names = [name for name in names if name not in failed]
    keys = {name: plan.key(stage, model, plan.trainings[name]) for name in names}
    jobs = {
        name: partial(tasks.prepare, model, plan.trainings[name], plan.study.recipe.seed, bases.get(name))
        for name in _longest_first(plan, names)
    }
    outcome = plan.study.runner.obtain(stage, keys, jobs)
    failed.update(outcome.failed)
    return outcome.done


def _train_shared(plan: FitPlan, prepared: Mapping[str, Entry]) -> list[Entry]:
    if not prepared:
        return []
    keys, entries, seed = plan.shared_keys(prepared), list(prepared.values()), plan.study.recipe.seed
    jobs = {part: partial(tasks.fit_shared, plan.model, int(part), entries, seed) for part in keys}
    if plan.model.trains_networks():
        plan.study.choose_device()
    return list(plan.study.runner.obtain("shared networks", keys, jobs).all_done().values())


def _released_shared(plan: FitPlan) -> list[Entry]:
    runner, parts = plan.study.runner, range(plan.model.shared_parts() if plan.gauged else 0)
    contents = (plan.released(shared_file(plan.earlier.folder, part)) for part in parts if plan.earlier)
    return [runner.cache.store("shared networks", runner.digests.of(data), data) for data in contents]


def _existing(plan: FitPlan, keys: Mapping[str, str]) -> dict[str, Entry]:
    """Find fits in the cache, or else in the newest release, which outlives any cache."""
    runner, earlier, release = plan.study.runner, plan.earlier, plan.study.latest
    fits = runner.find("fit", keys)
    if earlier is None or release is None:
        return fits
    for name, record in earlier.basins.items():
        if name not in fits and record.key == keys.get(name):
            file = basin_file(earlier.folder, release.description.basins[name].file)
            fitted = records.loads(plan.released(file), StoredModel).fitted
            fits[name] = runner.cache.store("fit", record.key, records.dumps(fitted))
    return fits
