"""The stages of a projection: fit the basins, merge the weather if asked, simulate, and pack."""

import logging
from collections.abc import Mapping
from typing import Any

from reconstruct.climate.changes import reached
from reconstruct.climate.reading import Ensemble
from reconstruct.climate.settings import HISTORICAL, Climate
from reconstruct.commands.project import tasks
from reconstruct.commands.project.models import climate_of
from reconstruct.commands.project.packing import ProjectionAxes, pack
from reconstruct.commands.run import plans
from reconstruct.core.errors import Finding, Findings, ReconstructError
from reconstruct.core.wording import grouped
from reconstruct.execution.cache import Entry
from reconstruct.execution.stages import Outcome
from reconstruct.models.coupled import Coupled
from reconstruct.pipeline.fit.due import FitPlan
from reconstruct.pipeline.fit.stages import fit_basins
from reconstruct.pipeline.simulate import Fit, simulate_basins, simulate_study
from reconstruct.pipeline.study.study import Study
from reconstruct.postprocess.regional.nesting import river_systems

log = logging.getLogger(__name__)

#: By basin, and then by climate model.
_Each = dict[str, dict[str, Any]]


def responding(study: Study, settings: Climate, notes: Findings) -> Study:
    """Return the study of the model that is projected."""
    model = study.recipe.model
    # Monthly forcing drives no simulator.
    daily = next(iter(study.sites.values())).step == "daily"
    if daily and settings.response == "simulator" and isinstance(model, Coupled) and model.base is not None:
        notes.note(f"flow is projected by the {model.base.kind} inside the {model.kind} model")
        # With the same seed and folds, these are the very calibrations inside the coupled model.
        model = model.base.model_copy(update={"folds": model.folds})
        if not model.serves_ungauged() and len(study.gauged) < len(study.sites):
            notes.note("ungauged basins are projected by the whole model")
    return study.variant(model=model)


def _fits(study: Study, whole: Study, final: bool) -> Outcome[Fit]:
    """Fit the projected model. Where that needs a gauge, ungauged basins take the recipe's `whole` model."""
    if study.recipe.model.serves_ungauged() or len(study.gauged) == len(study.sites):
        return simulate_study(study, final)
    fits = simulate_study(whole, final)
    gauged = simulate_basins(fit_basins(FitPlan(study, final, study.gauged.values())))
    ungauged = {name: fit for name, fit in fits.done.items() if fit.site.ungauged}
    done = gauged.done | ungauged
    failed = {name: reason for name, reason in (fits.failed | gauged.failed).items() if name not in done}
    return Outcome({name: done[name] for name in study.sites if name in done}, failed)


def project_basins(
    study: Study, whole: Study, ensemble: Ensemble, chosen: Mapping[str, list[str]]
) -> Outcome[Entry]:
    """Return each basin's part of the release, and why the other basins have none."""
    settings, models = climate_of(study), sorted({model for some in chosen.values() for model in some})
    baseline, calibration, recipe = ensemble.baseline, ensemble.calibration, study.recipe
    how = tasks.RunSettings(
        ensemble.start, calibration, settings.adjustment, recipe.analysis.first_month, recipe.seed
    )
    firsts, lasts = zip(*(ensemble.spans[model] for model in models), strict=True)
    periods = reached(settings.periods, (min(firsts).year, max(lasts).year))
    for first, last in (period for period in settings.periods if period not in periods):
        log.info("Note: there is no table of %d-%d, since the scenarios cover under half of it", first, last)
    outcomes = [_fits(study, whole, plan.final) for plan in plans(study)]
    missing = {name: reason for outcome in outcomes for name, reason in outcome.failed.items()}
    fits = {name: fit for name, fit in outcomes[-1].done.items() if name not in missing}
    weather: _Each = {name: {model: ensemble.runs_in(name, model) for model in models} for name in fits}
    if settings.ensemble != "separate":
        common = {"chosen": chosen, "kind": settings.ensemble, "settings": how}
        merges = {name: {"site": study.sites[name], "runs": runs, **common} for name, runs in weather.items()}
        merged = study.map("merging", tasks.merge, merges)
        weather = {name: {"merged": entry} for name, entry in merged.done.items()}
        missing |= merged.failed
    flows, scenarios = _simulate(study, fits, weather, how), [HISTORICAL, *settings.scenarios]
    own_weather = "pr" in settings.forcing and settings.adjustment != "change_factors"
    axes, jobs = ProjectionAxes(scenarios, baseline, max(lasts), periods, calibration, own_weather), {}
    systems = river_systems(study.basins)
    for name, results in flows.done.items():
        scoring = {"scored": outcomes[0].done[name], "licensed": study.gauges[name].licensed}
        jobs[name] = {"fit": fits[name], "results": results, "axes": axes, "system": systems[name], **scoring}
    parts = study.map("packing", pack, jobs)
    missing = dict(sorted((missing | flows.failed | parts.failed).items()))
    if not parts.done:
        reasons = grouped(Finding("error", reason, name) for name, reason in missing.items())
        raise ReconstructError("\n".join(["no basin could be projected, so nothing was published", *reasons]))
    return Outcome(parts.done, missing)


def _simulate(
    study: Study, fits: Mapping[str, Fit], weather: _Each, settings: tasks.RunSettings
) -> Outcome[dict[str, Entry]]:
    """Run each basin under each climate model, as a task of its own. A basin fails if any of them does."""
    pairs = {repr((name, model)): (name, model) for name in weather for model in weather[name]}
    jobs = {
        label: {"fit": fits[name], "model": model, "runs": weather[name][model], "settings": settings}
        for label, (name, model) in pairs.items()
    }
    outcome = study.map("projection", tasks.simulate, jobs)
    failed = {pairs[label][0]: f"{pairs[label][1]}: {reason}" for label, reason in outcome.failed.items()}
    done = {
        name: {model: outcome.done[repr((name, model))] for model in weather[name]}
        for name in weather
        if name not in failed
    }
    return Outcome(done, failed)
