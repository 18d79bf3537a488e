"""A recipe's forecast models: kept as files, and trained only where no saved one serves."""

import logging
import math
import shutil
from collections.abc import Callable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from safetensors import SafetensorError

from reconstruct.archive.names import file_stems
from reconstruct.core import state
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period
from reconstruct.core.state import State
from reconstruct.forecast.covariates import LEAST_DELAY_DAYS
from reconstruct.forecast.settings import ForecastSettings
from reconstruct.models.conceptual import Conceptual
from reconstruct.pipeline.cache import Entry
from reconstruct.pipeline.codec import basin_from, basin_state
from reconstruct.pipeline.fitting import MODEL_CODE
from reconstruct.pipeline.forecast_weather import archived_weather, chosen_basins
from reconstruct.pipeline.inputs import Site, unlabelled, values_of
from reconstruct.pipeline.stages import Outcome
from reconstruct.pipeline.study import Study

if TYPE_CHECKING:
    from reconstruct.forecast.forecaster import Forecaster

log = logging.getLogger(__name__)

FORMAT = 1
CODE = (
    *MODEL_CODE,
    *("forecast", "uncertainty", "analysis", "archive/parts.py", "archive/manifest.py", "pipeline/codec.py"),
    *(
        "pipeline/inputs.py",
        "pipeline/forecast.py",
        "pipeline/forecast_models.py",
        "pipeline/forecast_weather.py",
    ),
)

#: The newest flow and weather are provisional, and their revision is no reason to train again.
_PROVISIONAL = timedelta(days=120)


def forecast_folder(study: Study) -> Path:
    return study.workspace.outputs / "forecast"


def put(study: Study, target: Path, write: Callable[[Path], object]) -> None:
    """Write a file elsewhere and then move it into place, so that a reader never meets half of one."""
    draft = study.workspace.scratch / target.name
    for path in (draft, target):
        path.parent.mkdir(parents=True, exist_ok=True)
    write(draft)
    shutil.move(draft, target)


def _read(path: Path) -> State:
    try:
        saved = state.loads(path.read_bytes())
        version, _ = saved["format"], saved["forecaster"]
    except (SafetensorError, KeyError, ValueError):
        raise InputError(f"{path} is damaged, or is no forecast model; restore it, or use --refit") from None
    if version > FORMAT:
        raise InputError(f"{path} was made by a later version of this package; upgrade it")
    return saved


def forecaster_from(saved: State) -> "Forecaster":
    from reconstruct.forecast.forecaster import Forecaster

    return Forecaster(basin_from(saved["basin"]), saved["forecaster"])


def load_forecaster(path: str | Path) -> "Forecaster":
    """Open one basin's saved model, ``outputs/<name>/forecast/models/<basin>.safetensors``."""
    return forecaster_from(_read(Path(path).expanduser()))


def overlap(one: Period, other: Period) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


def _simulator(study: Study) -> Conceptual | None:
    from reconstruct.pipeline.posterior import conceptual_part

    model = study.recipe.model
    try:
        return conceptual_part(model) if study.recipe.forecast.state else None
    except InputError:
        raise InputError(
            f"`forecast.state` reads a simulator's stores, and model {model.kind} has none; use hybrid or hbv"
        ) from None


def _origin(study: Study, site: Site, archive: Entry | None, trained: Period) -> dict[str, str]:
    """Name what a model was made from, in parts that a message can point to. Later days do not count."""
    recipe, (first, last) = study.recipe, (trained[0], trained[1] - _PROVISIONAL)
    settings, days = recipe.forecast, slice(first.isoformat(), last.isoformat())
    weather = archived_weather(archive, settings.weather_ahead, settings.leads)
    parts = {
        "settings": [settings.method, _simulator(study), recipe.split.train, recipe.seed],
        "basin": unlabelled(site.basin),
        "discharge": site.observed.within((first, last)),
        "forcing": values_of(site.forcing().sel(time=days)),
        "weather forecasts": weather and weather.sel(issue_time=days).to_dataarray().to_numpy(),
    }
    return {name: study.runner.digests.of(part) for name, part in parts.items()}


def _train(
    site: Site, settings: ForecastSettings, archive: Entry | None, simulator: Conceptual | None, seed: int
) -> State:
    from reconstruct.forecast.fitting import fit_forecaster

    weather = archived_weather(archive, settings.weather_ahead, settings.leads)
    fitted = fit_forecaster(site.case(), settings, weather=weather, simulator=simulator, seed=seed)
    return {"format": FORMAT, "basin": basin_state(site.basin), "forecaster": fitted.state}


def _why_outdated(study: Study, site: Site, archive: Entry | None, saved: State) -> str | None:
    trained = forecaster_from(saved).trained
    if site.split.test and overlap(site.split.test, trained):
        return "it was trained on what are now test years"
    moved = [
        name for name, now in _origin(study, site, archive, trained).items() if saved["origin"][name] != now
    ]
    return f"its {' and '.join(moved)} changed" if moved else None


def _paths(study: Study, folder: Path) -> dict[str, Path]:
    """Name the model file of each basin that is to be forecast."""
    stems = file_stems(study.basins)
    return {name: folder / f"{stems[name]}.safetensors" for name in chosen_basins(study)}


def own_models(study: Study, archive: Mapping[str, Entry], refit: bool) -> Outcome[State]:
    """Open the workspace's saved models, and train and save those that are missing or out of date."""
    recipe, sites, paths = study.recipe, study.sites, _paths(study, forecast_folder(study) / "models")
    models, wanted = Outcome[State](), {}
    common = {"settings": recipe.forecast, "simulator": _simulator(study), "seed": recipe.seed}
    for name, path in paths.items():
        if (site := sites.get(name)) is None:
            models.failed[name] = study.left_out[name]
            continue
        if path.exists() and not refit:
            try:
                saved = _read(path)
            except InputError as fault:
                models.failed[name] = str(fault)
                continue
            if not (reason := _why_outdated(study, site, archive.get(name), saved)):
                models.done[name] = saved
                continue
            log.info("Note: basin %s: the forecast model is trained again, since %s.", name, reason)
        wanted[name] = {"site": site, "archive": archive.get(name), **common}
    outcome = study.runner.map("forecast training", _train, wanted, CODE)
    for name, entry in outcome.done.items():
        saved = entry.load()
        saved["origin"] = _origin(study, sites[name], archive.get(name), forecaster_from(saved).trained)
        put(study, paths[name], lambda draft: draft.write_bytes(state.dumps(saved)))  # noqa: B023
        models.done[name] = saved
        for covariate, fitted in saved["forecaster"]["drivers"]["covariates"].items():
            if fitted["delay"] > 2 * LEAST_DELAY_DAYS and covariate not in recipe.forecast.delay_days:
                message = "Note: basin %s: %s is drawn between surveys, so it is read %d days late."
                log.info(message, name, covariate, fitted["delay"])
    in_order = {name: models.done[name] for name in paths if name in models.done}
    return Outcome(in_order, models.failed | outcome.failed)


def given_models(study: Study, folder: Path) -> Outcome[State]:
    """Open the models in a folder, as they are."""
    models = Outcome[State]()
    for name, path in _paths(study, folder).items():
        try:
            saved = _read(path)
            then, now = saved["basin"]["area_km2"], study.basins[name].area_km2
            if not math.isclose(then, now, rel_tol=1e-3):
                raise InputError(f"{path} is of a basin of {then:g} km2, not {now:g}; train a new model")
            models.done[name] = saved
        except FileNotFoundError:
            models.failed[name] = f"there is no model {path}; name a forecast's `models` folder that has it"
        except InputError as fault:
            models.failed[name] = str(fault)
    return models
