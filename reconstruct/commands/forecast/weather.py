"""Reading weather forecasts, which may be ensembles, by the same means as any forcing."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.core.errors import InputError
from reconstruct.core.units import convert, is_amount
from reconstruct.execution.cache import Entry
from reconstruct.forcing.settings import ForcingSource
from reconstruct.forcing.variables import VARIABLES
from reconstruct.forecast.weather import recorded_weather
from reconstruct.io.grids import files
from reconstruct.io.kinds import is_table
from reconstruct.io.tables import read_table
from reconstruct.io.tables.cells import whole_number
from reconstruct.io.tables.headings import DATE_NAMES
from reconstruct.io.tables.names import folded
from reconstruct.pipeline.study.inputs import load_forcing
from reconstruct.pipeline.study.study import Study

#: The names of a dimension or column that counts an ensemble's members.
_MEMBER_NAMES = ("member", "number", "realization", "realisation", "ensemble")
_MOST_MEMBERS = 101


def read_coming(study: Study, basins: Sequence[str]) -> dict[str, tuple[Entry, ...]]:
    """Read the dated weather forecast, if the recipe has one: each basin's forcing under each member."""
    if not (weather := study.recipe.forecast.weather):
        return {}
    sources = [(name, source) for name, spliced in weather.items() for source in spliced]
    members = []
    for picked in _by_member([source for _, source in sources]):
        forcing = {
            name: tuple(x for (its, _), x in zip(sources, picked, strict=True) if its == name)
            for name in weather
        }
        members.append(study.forcing_from(forcing, basins=basins))
    return {name: tuple(member[name] for member in members) for name in basins}


def coming_weather(members: Sequence[Entry], basin: Basin, leads: int) -> xr.Dataset:
    """Lay one basin's result of `read_coming` out over (member, issue_time, lead)."""
    laid = [recorded_weather(basin, load_forcing(member), leads) for member in members]
    return xr.concat(laid, "member", join="outer")


def read_archive(study: Study, basins: Sequence[str]) -> dict[str, Entry]:
    """Read each member and lead of the archive as a covariate, which may have gaps, dated by issue time."""
    recipe, archive = study.recipe, study.recipe.forecast.weather_archive
    if not archive:
        return {}
    spelt, covariates = {name: _leads_in_table(source) for name, source in archive.items()}, {}
    for member, sources in enumerate(_by_member(list(archive.values()))):
        for name, source in zip(archive, sources, strict=True):
            stated = {"variable": source.variable or name, "step": "daily"}
            if name == "pr" and source.units and is_amount(source.units):
                stated["units"] = f"{source.units}/day"
            source = source.model_copy(update=stated)
            for lead in range(1, recipe.forecast.leads + 1):
                covariates[_label(name, lead, member)] = (
                    _picked(source, "lead", spelt[name].get(lead, str(lead))),
                )
    return study.forcing_from(recipe.forcing, recipe.period, covariates=covariates, basins=basins)


def archived_weather(entry: Entry | None, names: Sequence[str], leads: int) -> xr.Dataset | None:
    """Lay one basin's result of `read_archive` out over (issue_time, lead, member), in mm/day and degC."""
    if entry is None:
        return None
    read, days, laid = load_forcing(entry), list(range(1, leads + 1)), {}
    for name in names:
        members = [member for member in range(_MOST_MEMBERS) if _label(name, leads, member) in read]
        if not members:
            raise InputError(f"the model reads {leads} leads of {name}; add them to `weather_archive`")
        variable, units = VARIABLES[name], read[_label(name, 1, 0)].attrs.get("units")
        if not units:
            raise InputError(f"forecast.weather_archive.{name} does not state its units; set `units`")
        given = np.array(
            [[read.variables[_label(name, lead, member)].values for lead in days] for member in members]
        )
        values = convert(given.T, units, str(variable.units), days=1)
        if (values < variable.possible[0]).any() or (values > variable.possible[1]).any():
            raise InputError(
                f"forecast.weather_archive.{name} has values that are impossible in {units}; correct `units`"
            )
        laid[name] = ("issue_time", "lead", "member"), values
    return xr.Dataset(laid, {"issue_time": read["time"].to_numpy(), "lead": days})


def _label(name: str, lead: int, member: int) -> str:
    return f"forecast.weather_archive.{name}, lead {lead}" + f", member {member + 1}" * bool(member)


def _table(source: ForcingSource, expect: Sequence[str] = ()) -> pd.DataFrame | None:
    path = source.paths()[0]
    return read_table(path, source.sheet, expect=expect) if is_table(path) else None


def _picked(source: ForcingSource, along: str, label: str) -> ForcingSource:
    key = "where" if is_table(source.paths()[0]) else "select"
    return source.model_copy(update={key: getattr(source, key) | {along: label}})


def _members(source: ForcingSource) -> dict[str, ForcingSource]:
    """Split a source by the labels of its members. One that has none, or picks one itself, gives nothing."""
    labels: Mapping[str, Sequence[str]]
    if (table := _table(source)) is not None:
        labels = {str(name): table[name].unique() for name in table if folded(str(name)) in _MEMBER_NAMES}
    else:
        path = files.members(source.paths()[0])[0]
        with files.open_raw(path) as dataset, files.unreadable(path):
            dims = dataset[source.variable].dims if source.variable in dataset else dataset.dims
            labels = {
                str(dim): files.labels_in(dataset[dim].to_numpy()) for dim in dims if dim in _MEMBER_NAMES
            }
    picked = {folded(name) for name in source.where | source.select}
    along = next((name for name in labels if folded(name) not in picked), None)
    return {label: _picked(source, along, label) for label in labels[along] if label} if along else {}


def _by_member(sources: Sequence[ForcingSource]) -> list[list[ForcingSource]]:
    """Return all the sources once for each member. One that is no ensemble serves every member."""
    ensembles = [_members(source) for source in sources]
    labels = max(ensembles, key=len)
    if any(ensemble and ensemble.keys() != labels.keys() for ensemble in ensembles):
        raise InputError("the weather forecast's variables have different members; give each the same ones")
    if len(labels) > _MOST_MEMBERS:
        raise InputError(f"the weather forecast has {len(labels)} members, and the limit is {_MOST_MEMBERS}")
    pairs = list(zip(sources, ensembles, strict=True))
    return [[ensemble.get(label, source) for source, ensemble in pairs] for label in labels or [""]]


def _leads_in_table(source: ForcingSource) -> dict[int | None, str]:
    """Return the leads as a table spells them, and refuse one that would be dated by the day forecast."""
    if (table := _table(source, ["lead"])) is None:
        return {}
    columns = {folded(str(name)): name for name in table}
    dating = [name for name in columns if name in DATE_NAMES]
    if dating and ("validtime" in dating or any(name.startswith("issue") for name in columns)):
        raise InputError(
            f"{source.paths()[0]}: an archive of weather forecasts is dated by `issue_time` and `lead` "
            f"alone; remove the column {columns[dating[0]]!r}"
        )
    typed = table[columns["lead"]].unique() if "lead" in columns else []
    return {whole_number(text): text for text in typed}
