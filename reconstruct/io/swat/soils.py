"""A table of soils, one row to a layer, for projects that are built from a basin's terrain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion
from reconstruct.io.messages import file_name, naming
from reconstruct.io.tables import read_table
from reconstruct.io.tables.cells import numbers
from reconstruct.io.tables.names import Ids, find_column, folded

MOST_LAYERS = 10

#: Each of SWAT's names with its column, and the values that are possible in that column's unit.
PROPERTIES = {
    "SOL_Z": ("depth_mm", 20, 20_000),
    "SOL_BD": ("bulk_density_g_cm3", 0.1, 2.5),
    "SOL_AWC": ("available_water", 0.005, 0.8),
    "SOL_K": ("conductivity_mm_h", 0.001, 5000),
    "SOL_CLAY": ("clay_percent", 0, 100),
}


@dataclass(frozen=True, eq=False)
class Soil:
    """A soil profile with its hydrologic group. `layers` is (layer, property), ordered as `PROPERTIES`.

    It lies under one `land_use`, or if that is empty under any that has no soil of its own. Soils under
    the same land use divide it by their `share`.
    """

    group: str
    layers: np.ndarray
    land_use: str = ""
    share: float = 1.0


def read_soils(path: str, basin: str, land_uses: Sequence[str]) -> list[Soil]:
    """Read the soils of one basin: the rows that name it, or else those that name no basin."""
    table = read_table(path, expect=["soil"])
    with naming(file_name(path)):
        return _soils(table, basin, land_uses)


def _soils(table: pd.DataFrame, basin: str, land_uses: Sequence[str]) -> list[Soil]:
    headings = list(table.columns)

    def column(name: str, *others: str, needed: bool = True) -> pd.Series:
        position = find_column(headings, map(folded, (name, *others)))
        if position is None and needed:
            raise InputError(f"it has no column {name!r} among {', '.join(headings)}; add it")
        return pd.Series("", table.index) if position is None else table.iloc[:, position]

    rows = pd.DataFrame({"soil": column("soil"), "group": column("group", "hydgrp").str.upper()})
    rows["land_use"] = column("land_use", needed=False).str.lower()
    rows["share"] = np.nan_to_num(numbers(column("share", needed=False)), nan=1.0)
    for name, (heading, lowest, highest) in PROPERTIES.items():
        rows[name] = numbers(column(heading, name))
        _refuse(~rows[name].between(lowest, highest), f"{heading} must be from {lowest:g} to {highest:g}")
    _refuse(rows["soil"] == "", "every layer needs its soil's name")
    _refuse(~rows["group"].isin(list("ABCD")), "the hydrologic group must be A, B, C or D")
    _refuse(rows["share"] <= 0, "share must be above 0")
    for line, use in rows["land_use"][~rows["land_use"].isin(["", *land_uses])].items():
        raise InputError(f"line {line}: unknown land use: {suggestion(use, list(land_uses))}")
    basins, ids = column("basin", needed=False), Ids([basin])
    of_basin = basins.map(lambda label: bool(label) and ids.match(label) is not None)
    rows = rows[of_basin if of_basin.any() else basins == ""]
    if rows.empty:
        raise InputError(f"it has no soil for basin {basin}; add one, or leave `basin` empty in some rows")
    soils = []
    for (name, use), layers in rows.sort_values("SOL_Z").groupby(["soil", "land_use"]):
        _refuse(layers["SOL_Z"].duplicated(), f"{name} has two layers of one depth; give each layer's bottom")
        if len(layers) > MOST_LAYERS:
            raise InputError(f"{name} has more than {MOST_LAYERS} layers; merge some")
        top = layers.iloc[0]
        soils.append(Soil(top["group"], layers[list(PROPERTIES)].to_numpy(), use, top["share"]))
    return soils


def _refuse(wrong: pd.Series, rule: str) -> None:
    if wrong.any():
        raise InputError(f"line {wrong.idxmax()}: {rule}")
