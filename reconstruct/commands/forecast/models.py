"""A recipe's forecast models: kept as files, and trained only where no saved one serves."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from reconstruct.archive.names import file_stems
from reconstruct.commands.folders import ResultFolder, result_folder
from reconstruct.commands.forecast.inputs import (
    chosen_basins,
    pretrained_weights,
    state_simulator,
    upstream_records,
)
from reconstruct.commands.forecast.weather import archived_weather
from reconstruct.core import records
from reconstruct.core.device import training_device
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, Period
from reconstruct.core.source import Files
from reconstruct.execution.cache import Entry
from reconstruct.execution.stages import Outcome
from reconstruct.forecast.covariates import LEAST_DELAY_DAYS
from reconstruct.forecast.fitting import fit_forecaster
from reconstruct.forecast.forecaster import Forecaster
from reconstruct.forecast.saved import SavedForecaster, load_forecaster, read_saved
from reconstruct.forecast.settings import FORECAST_REVISION, PRETRAINED, ForecastSettings
from reconstruct.models.conceptual import Conceptual
from reconstruct.pipeline.study.inputs import Site, unlabelled, values_of
from reconstruct.pipeline.study.study import Study

log = logging.getLogger(__name__)

_STAGE = "forecast training"
#: The newest flow and weather are provisional, and their revision is no reason to train again.
_PROVISIONAL = timedelta(days=120)


@dataclass(frozen=True)
class ModelFile:
    """A saved model, small enough to hand to a worker, and equal to any with the same content."""

    digest: str
    path: Path = field(compare=False)


def forecast_folder(study: Study) -> ResultFolder:
    """Choose the folder. A forecast follows the last observations, which its saved model can give back."""
    return result_folder(study, "forecast", chosen_basins(study))


def ready_models(
    study: Study, archive: Mapping[str, Entry], folder: str | Path | None, refit: bool
) -> Outcome[ModelFile]:
    """Return the models in a folder as they are or, without one, the workspace's, trained if need be."""
    if folder is not None and refit:
        raise InputError("--models uses saved models as they are, and --refit trains new ones; choose one")
    place = forecast_folder(study).path / "models" if folder is None else Path(folder).expanduser().absolute()
    if folder is not None and not place.is_dir():
        raise InputError(f"{place} is no folder; name a forecast's `models` folder")
    stems = file_stems(study.basins)
    paths = {name: place / f"{stems[name]}.safetensors" for name in chosen_basins(study)}
    failed = _update(study, paths, archive, refit) if folder is None else _unsuitable(study, paths)
    digest = study.runner.digests.file
    done = {name: ModelFile(digest(str(path)), path) for name, path in paths.items() if name not in failed}
    return Outcome(done, failed)


def _unsuitable(study: Study, paths: Mapping[str, Path]) -> dict[str, str]:
    """Tell why some given models cannot be used."""
    failed = {}
    for name, path in paths.items():
        try:
            then, now = load_forecaster(path).basin.area_km2, study.basins[name].area_km2
            if not math.isclose(then, now, rel_tol=1e-3):
                raise InputError(f"{path} is of a basin of {then:g} km2, not {now:g}; train a new model")
        except InputError as fault:
            failed[name] = str(fault)
    return failed


def _update(
    study: Study, paths: Mapping[str, Path], archive: Mapping[str, Entry], refit: bool
) -> dict[str, str]:
    """Train and save the models that are missing or out of date. Tell why a basin is left without."""
    recipe, sites, failed, wanted = study.recipe, study.gauged, {}, {}
    common: dict[str, Any] = {
        "settings": recipe.forecast,
        "simulator": state_simulator(recipe),
        "seed": recipe.seed,
    }
    common["pretrained"] = pretrained_weights(recipe)
    for name, path in paths.items():
        try:
            if name not in sites:
                raise InputError(study.why_not_gauged(name))
            if refit or not path.exists() or _is_outdated(study, sites[name], archive.get(name), path):
                inputs = {"archive": archive.get(name), "upstream": upstream_records(study, name)}
                wanted[name] = {"site": sites[name], **inputs, **common}
        except InputError as fault:
            failed[name] = str(fault)
    if wanted:
        study.choose_device()
    trained, folder = study.runner.map(_STAGE, _train, wanted, FORECAST_REVISION), forecast_folder(study)
    for name, entry in trained.done.items():
        model = entry.load(Forecaster)
        saved = SavedForecaster(model, _origin(study, sites[name], archive.get(name), model.trained))
        folder.write(f"models/{paths[name].name}", records.dumps(saved))
        for covariate, fitted in model.drivers.covariates.items():
            if fitted.delay > 2 * LEAST_DELAY_DAYS and covariate not in recipe.forecast.delay_days:
                message = "Note: basin %s: %s is drawn between surveys, so it is read %d days late."
                log.info(message, name, covariate, fitted.delay)
    return failed | trained.failed


def _train(
    site: Site,
    settings: ForecastSettings,
    archive: Entry | None,
    upstream: dict[str, Observations],
    pretrained: Files | bool,
    simulator: Conceptual | None,
    seed: int,
) -> Forecaster:
    weather = archived_weather(archive, settings.weather_ahead, settings.leads)
    case, device = site.case(), training_device()
    return fit_forecaster(
        case,
        settings,
        weather=weather,
        upstream=upstream,
        pretrained=pretrained,
        simulator=simulator,
        seed=seed,
        device=device,
    )


def _is_outdated(study: Study, site: Site, archive: Entry | None, path: Path) -> bool:
    saved = read_saved(path)
    now = _origin(study, site, archive, saved.forecaster.trained)
    changed = [part for part in now if saved.origin.get(part) != now[part]]
    if site.split.test and saved.forecaster.was_trained_on(site.split.test):
        reason = "it was trained on what are now test years"
    elif saved.forecaster.trained[0] < site.split.train[0]:
        reason = f"its training period starts later, on {site.split.train[0]}"
    elif "revision" in changed:
        reason = "another version of this package made it"
    elif changed:
        reason = f"its {' and '.join(changed)} changed"
    else:
        return False
    log.info("Note: basin %s: the forecast model is trained again, since %s.", site.basin.id, reason)
    return True


def _origin(study: Study, site: Site, archive: Entry | None, trained: Period) -> dict[str, str]:
    """Key what a model was made from, in parts that a message can point to. Later days do not count."""
    recipe, (first, last) = study.recipe, (trained[0], trained[1] - _PROVISIONAL)
    settings, days = recipe.forecast, slice(first.isoformat(), last.isoformat())
    weather = archived_weather(archive, settings.weather_ahead, settings.leads)
    side = recipe.breaks.side_of(site.basin.id)
    parts: dict[str, Any] = {
        "revision": None,
        "settings": [settings.method, state_simulator(recipe), recipe.split.train, side, recipe.seed],
        "basin": unlabelled(site.basin),
        "discharge": site.observed.within((first, last)),
        "forcing": values_of(site.forcing().sel(time=days)),
        "weather forecasts": weather and weather.sel(issue_time=days).to_dataarray().to_numpy(),
    }
    if PRETRAINED in settings.model:
        upstream = {
            name: record.within((first, last))
            for name, record in upstream_records(study, site.basin.id).items()
        }
        parts |= {
            "pretrained weights": pretrained_weights(recipe),
            "upstream gauges": {name: record for name, record in upstream.items() if len(record)},
        }
    return {name: study.runner.key(_STAGE, part, FORECAST_REVISION) for name, part in parts.items()}
