"""Weather forecasts for ``reconstruct forecast``, read by the same means as the forcing."""

from collections.abc import Sequence

import xarray as xr

from reconstruct.core.errors import Findings, InputError
from reconstruct.core.units import convert
from reconstruct.forcing.settings import ForcingSource
from reconstruct.forcing.variables import VARIABLES
from reconstruct.io.tables import is_table
from reconstruct.pipeline.cache import Entry
from reconstruct.pipeline.inputs import build_forcing, load_forcing
from reconstruct.pipeline.study import Study


def _label(name: str, lead: int) -> str:
    return f"forecast.weather_archive.{name}, lead {lead}"


def _one_lead(source: ForcingSource, name: str, lead: int) -> ForcingSource:
    key = "where" if is_table(source.file) else "select"
    chosen = {key: getattr(source, key) | {"lead": str(lead)}}
    return source.model_copy(update=chosen | {"variable": source.variable or name, "step": "daily"})


def read_archive(study: Study) -> dict[str, Entry]:
    """Read each lead of the recipe's archive as a covariate, which may have gaps, dated by issue time."""
    settings = study.recipe.forecast
    leads = {
        _label(name, lead): (_one_lead(source, name, lead),)
        for name, source in settings.weather_archive.items()
        for lead in range(1, settings.leads + 1)
    }
    return forcing_of(study, covariates=leads) if leads else {}


def forcing_of(study: Study, **changes: object) -> dict[str, Entry]:
    """Build every basin's forcing, whatever its gauge's record, with some keys of the recipe replaced."""
    found, basins = Findings(), list(study.basins.values())
    recipe = study.recipe.model_copy(update=changes)
    entries = build_forcing(recipe, basins, study.runner, study.workspace.scratch, found)
    found.raise_errors()
    return entries


def archived_weather(entry: Entry | None, names: Sequence[str], leads: int) -> xr.Dataset | None:
    """Lay one basin's result of `read_archive` out over (issue_time, lead), in mm/day and degC."""
    if entry is None:
        return None
    read, laid = load_forcing(entry), {}
    numbers = list(range(1, leads + 1))
    for name in names:
        if _label(name, leads) not in read:
            raise InputError(f"the model reads {leads} leads of {name}; add them to `weather_archive`")
        given = [read[_label(name, lead)] for lead in numbers]
        variable, units = VARIABLES[name], given[0].attrs.get("units")
        if not units:
            raise InputError(f"forecast.weather_archive.{name} does not state its units; set `units`")
        values = convert(xr.concat(given, "lead").to_numpy().T, units, str(variable.units), days=1)
        if (values < variable.possible[0]).any() or (values > variable.possible[1]).any():
            raise InputError(
                f"forecast.weather_archive.{name} has values that are impossible in {units}; correct `units`"
            )
        laid[name] = ("issue_time", "lead"), values
    return xr.Dataset(laid, {"issue_time": read["time"].to_numpy(), "lead": numbers})
