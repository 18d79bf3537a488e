"""What a forecast reads beside the gauges, by the same means as any forcing, and the check of it."""

from collections.abc import Sequence
from datetime import timedelta

import xarray as xr

from reconstruct.core.errors import InputError
from reconstruct.core.periods import covered
from reconstruct.core.units import convert
from reconstruct.execution.cache import Entry
from reconstruct.forcing.settings import ForcingSource
from reconstruct.forcing.variables import VARIABLES
from reconstruct.forecast.checks import check_record, check_settings
from reconstruct.io.kinds import is_table
from reconstruct.io.tables import read_table
from reconstruct.io.tables.cells import whole_number
from reconstruct.io.tables.headings import DATE_NAMES
from reconstruct.io.tables.names import folded
from reconstruct.models.conceptual import Conceptual, simulator_of
from reconstruct.pipeline.study.inputs import load_forcing
from reconstruct.pipeline.study.recipe import Recipe
from reconstruct.pipeline.study.study import Study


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
        sites = {name: todays[name] for name in chosen_basins(study) if name in todays}
        archive, coming = read_archive(study), read_coming(study)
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
                first, last = covered(load_forcing(coming[name]).indexes["time"])
                start, end = (site.covered[1] + timedelta(lead) for lead in (1, settings.leads))
                if first > start or last < end:
                    lacking = f"not all of the days to forecast, {start} to {end}"
                    findings.note(f"forecast.weather covers {first} to {last}, and {lacking}", name)


def chosen_basins(study: Study) -> list[str]:
    """Name the basins that are to be forecast."""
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


def read_coming(study: Study) -> dict[str, Entry]:
    """Read the dated weather forecast, if the recipe has one."""
    weather = study.recipe.forecast.weather
    return study.forcing_from(weather, basins=chosen_basins(study)) if weather else {}


def read_archive(study: Study) -> dict[str, Entry]:
    """Read each lead of the recipe's archive as a covariate, which may have gaps, dated by issue time."""
    recipe = study.recipe
    leads: dict[str, tuple[ForcingSource]] = {}
    for name, source in recipe.forecast.weather_archive.items():
        leads |= _by_lead(source, name, recipe.forecast.leads)
    if not leads:
        return {}
    return study.forcing_from(recipe.forcing, recipe.period, covariates=leads, basins=chosen_basins(study))


def archived_weather(entry: Entry | None, names: Sequence[str], leads: int) -> xr.Dataset | None:
    """Lay one basin's result of `read_archive` out over (issue_time, lead), in mm/day and degC."""
    if entry is None:
        return None
    read, days, laid = load_forcing(entry), list(range(1, leads + 1)), {}
    for name in names:
        if _label(name, leads) not in read:
            raise InputError(f"the model reads {leads} leads of {name}; add them to `weather_archive`")
        given = [read[_label(name, lead)] for lead in days]
        variable, units = VARIABLES[name], given[0].attrs.get("units")
        if not units:
            raise InputError(f"forecast.weather_archive.{name} does not state its units; set `units`")
        values = convert(xr.concat(given, "lead").to_numpy().T, units, str(variable.units), days=1)
        if (values < variable.possible[0]).any() or (values > variable.possible[1]).any():
            raise InputError(
                f"forecast.weather_archive.{name} has values that are impossible in {units}; correct `units`"
            )
        laid[name] = ("issue_time", "lead"), values
    return xr.Dataset(laid, {"issue_time": read["time"].to_numpy(), "lead": days})


def _label(name: str, lead: int) -> str:
    return f"forecast.weather_archive.{name}, lead {lead}"


def _leads_in_table(path: str, sheet: str | None) -> dict[int | None, str]:
    """Return the leads as a table spells them, and refuse one that would be dated by the day forecast."""
    table = read_table(path, sheet, expect=["lead"])
    columns = {folded(str(name)): name for name in table}
    dating = [name for name in columns if name in DATE_NAMES]
    if dating and ("validtime" in dating or any(name.startswith("issue") for name in columns)):
        raise InputError(
            f"{path}: an archive of weather forecasts is dated by `issue_time` and `lead` alone; "
            f"remove the column {columns[dating[0]]!r}"
        )
    typed = table[columns["lead"]].unique() if "lead" in columns else []
    return {whole_number(text): text for text in typed}


def _by_lead(source: ForcingSource, name: str, leads: int) -> dict[str, tuple[ForcingSource]]:
    path = source.paths()[0]
    key, typed = ("where", _leads_in_table(path, source.sheet)) if is_table(path) else ("select", {})
    common = {"variable": source.variable or name, "step": "daily"}
    sources = {}
    for lead in range(1, leads + 1):
        pick = getattr(source, key) | {"lead": typed.get(lead, str(lead))}
        sources[_label(name, lead)] = (source.model_copy(update=common | {key: pick}),)
    return sources
