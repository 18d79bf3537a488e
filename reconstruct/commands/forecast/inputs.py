"""What a forecast reads of a recipe, and the check of it."""

from datetime import timedelta
from typing import TYPE_CHECKING

from reconstruct.commands.forecast.weather import archived_weather, read_archive, read_coming
from reconstruct.core.basin import down_river, next_among
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, covered
from reconstruct.core.settings import suggestion
from reconstruct.core.source import Files
from reconstruct.execution.cache import Entry
from reconstruct.forecast.checks import check_record, check_settings
from reconstruct.forecast.settings import PRETRAINED, ForecastSettings
from reconstruct.models.conceptual import Conceptual, simulator_of
from reconstruct.pipeline.study.inputs import load_forcing
from reconstruct.pipeline.study.recipe import Recipe
from reconstruct.pipeline.study.study import Study

if TYPE_CHECKING:
    from reconstruct.forecast.forecaster import Forecaster

_MOST_UPSTREAM = 4


def of_todays_river(recipe: Recipe) -> Recipe:
    """Train and test after a record's last clear break, unless the recipe names a side."""
    if "fit" in recipe.breaks.model_fields_set:
        return recipe
    return recipe.model_copy(update={"breaks": recipe.breaks.model_copy(update={"fit": "latest"})})


def check_inputs(study: Study) -> None:
    """Add to the study's findings what would stop a forecast, as errors, or cost it a basin, as notes."""
    findings, settings = study.findings, study.recipe.forecast
    with findings.collecting():
        todays = study.variant(breaks=of_todays_river(study.recipe).breaks).gauged
        chosen = chosen_basins(study)
        sites = {name: todays[name] for name in chosen if name in todays}
        archive, coming = read_archive(study, chosen), read_coming(study, chosen)
        state_simulator(study.recipe)
        for name, site in sites.items():
            case = site.case()
            check_settings(settings, case.forcing)
            archived_weather(archive.get(name), settings.weather_ahead, settings.leads)
            try:
                check_record(case)
            except InputError as fault:
                findings.note(f"it cannot be forecast: {fault}", name)
            if name in coming:
                first, last = covered(load_forcing(coming[name][0]).indexes["time"])
                start, end = (site.covered[1] + timedelta(lead) for lead in (1, settings.leads))
                if first > start or last < end:
                    lacking = f"not all of the days to forecast, {start} to {end}"
                    findings.note(f"forecast.weather covers {first} to {last}, and {lacking}", name)


def chosen_basins(study: Study) -> list[str]:
    """Name the basins that are to be forecast, and refuse a threshold of one that does not exist."""
    for threshold, flows in study.recipe.forecast.thresholds.items():
        for name in flows if isinstance(flows, dict) else ():
            if name not in study.basins:
                remedy = suggestion(name, list(study.basins))
                raise InputError(f"forecast.thresholds.{threshold}: there is no basin {name!r}: {remedy}")
    return study.chosen(study.recipe.forecast.basins, "forecast.basins")


def state_simulator(recipe: Recipe) -> Conceptual | None:
    """Return the simulator whose storages the forecast reads, if it reads any."""
    simulator = simulator_of(recipe.model)
    if recipe.forecast.state and simulator is None:
        raise InputError(
            f"`forecast.state` reads a simulator's storages, and model {recipe.model.kind} has none; "
            "use hybrid or hbv"
        )
    return simulator if recipe.forecast.state else None


def read_past(study: Study) -> dict[str, Entry]:
    """Build the recipe's own forcing for the chosen basins, whatever their records."""
    recipe, basins = study.recipe, chosen_basins(study)
    return study.forcing_from(recipe.forcing, recipe.period, covariates=recipe.covariates, basins=basins)


def upstream_records(study: Study, basin: str) -> dict[str, Observations]:
    """Return the daily records of the nearest gauges up each branch of the river, the largest basins first.

    The forecasts of a basin whose gauge may be published read only observations that may be published too.
    """
    recipe, basins, gauges = study.recipe, study.basins, study.gauges
    if not recipe.forecast.upstream or basin not in gauges:
        return {}
    downstream = {name: other.downstream for name, other in basins.items()}
    above = [
        name for name in gauges if basin in down_river(name, downstream) and not recipe.names_ungauged(name)
    ]
    records = {
        name: gauges[name].runoff if gauges[basin].restricted else gauges[name].licensed for name in above
    }
    daily = {name: record[record.days == 1] for name, record in records.items() if (record.days == 1).any()}
    nearest = [name for name in daily if next_among(name, downstream, {*daily, basin}) == basin]
    largest = sorted(nearest, key=lambda name: (-basins[name].area_km2, name))[:_MOST_UPSTREAM]
    return {name: daily[name] for name in largest}


def pretrained_weights(recipe: Recipe) -> Files | bool:
    """Name the flow model's weights: those of the recipe's model, or else the package's."""
    return getattr(recipe.model, "pretrained", False) or True


def thresholds_for(model: "Forecaster", settings: ForecastSettings) -> dict[str, float]:
    """Name the discharges, in m3/s, whose chance a model is to give. Only the default one gives any."""
    if model.variant != PRETRAINED:
        return {}
    levels = {f"{years}y": model.return_levels.get(years) for years in sorted(settings.return_periods)}
    basin = model.basin.id
    named = {name: x.get(basin) if isinstance(x, dict) else x for name, x in settings.thresholds.items()}
    return {name: flow for name, flow in (levels | named).items() if flow is not None}
