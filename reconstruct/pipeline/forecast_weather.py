"""Weather forecasts for ``reconstruct forecast``, read by the same means as the forcing."""

from collections.abc import Sequence

import xarray as xr

from reconstruct.core.errors import Findings, InputError
from reconstruct.core.settings import suggestion
from reconstruct.core.units import convert
from reconstruct.forcing.settings import ForcingSource
from reconstruct.forcing.variables import VARIABLES
from reconstruct.io.kinds import is_table
from reconstruct.io.tables import read_table
from reconstruct.io.tables.cells import whole_number
from reconstruct.io.tables.headings import DATE_NAMES
from reconstruct.io.tables.names import folded
from reconstruct.pipeline.cache import Entry
from reconstruct.pipeline.inputs import build_forcing, load_forcing
from reconstruct.pipeline.study import Study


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
    picks = {
        lead: getattr(source, key) | {"lead": typed.get(lead, str(lead))} for lead in range(1, leads + 1)
    }
    return {
        _label(name, lead): (source.model_copy(update=common | {key: pick}),) for lead, pick in picks.items()
    }


def read_archive(study: Study) -> dict[str, Entry]:
    """Read each lead of the recipe's archive as a covariate, which may have gaps, dated by issue time."""
    settings = study.recipe.forecast
    leads: dict[str, tuple[ForcingSource]] = {}
    for name, source in settings.weather_archive.items():
        leads |= _by_lead(source, name, settings.leads)
    return forcing_of(study, covariates=leads) if leads else {}


def chosen_basins(study: Study) -> list[str]:
    """Name the basins that are to be forecast."""
    known = list(study.basins)
    wanted = study.recipe.forecast.basins or known
    for name in wanted:
        if name not in known:
            raise InputError(f"forecast.basins: there is no basin {name!r}: {suggestion(name, known)}")
    return [name for name in known if name in wanted]


def forcing_of(study: Study, **changes: object) -> dict[str, Entry]:
    """Build the chosen basins' forcing, whatever their records, with some keys of the recipe replaced."""
    found, basins = Findings(), [study.basins[name] for name in chosen_basins(study)]
    recipe = study.recipe.model_copy(update=changes)
    entries = build_forcing(recipe, basins, study.runner, study.workspace.scratch, found)
    found.raise_errors()
    return entries


def archived_weather(entry: Entry | None, names: Sequence[str], leads: int) -> xr.Dataset | None:
    """Lay one basin's result of `read_archive` out over (issue_time, lead), in mm/day and degC."""
    if entry is None:
        return None
    read, laid = load_forcing(entry), {}
    days = list(range(1, leads + 1))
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
