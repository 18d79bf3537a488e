"""A basin's forcing as plain rows that can be changed, and that forcing in a warmer world."""

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.climate.settings import Years
from reconstruct.climate.years import whole_years
from reconstruct.core.basin import Basin, basin_mean
from reconstruct.forcing.pet import add_pet
from reconstruct.models.products import OWN, join_products, product_forcing, product_of

#: The extremes are adjusted as their distances from the mean, which cannot turn negative.
_EXTREMES = {"tasmin": -1, "tasmax": 1}

Rows = dict[str, np.ndarray]


def as_rows(forcing: xr.Dataset, basin: Basin) -> Rows:
    """Return (row, time) values of each variable that is not computed from the others."""
    rows = {str(name): np.atleast_2d(forcing[name].to_numpy().T).astype(float) for name in forcing}
    if forcing.attrs.get("pet_method", "given") != "given":
        rows.pop("pet", None)
    mean = basin_mean(forcing["tas"], basin)
    extremes = {name: sign * (rows[name] - mean) for name, sign in _EXTREMES.items() if name in rows}
    return rows | {name: np.maximum(distance, 0) for name, distance in extremes.items()}


def as_forcing(rows: Rows, time: pd.DatetimeIndex, like: xr.Dataset, basin: Basin) -> xr.Dataset:
    """Invert `as_rows`."""
    mean = basin.bands.fraction @ rows["tas"]
    rows = rows | {name: mean + sign * rows[name] for name, sign in _EXTREMES.items() if name in rows}
    if "hurs" in rows:
        rows["hurs"] = np.clip(rows["hurs"], 0, max(100, like["hurs"].max().item()))
    variables = {}
    for name, values in rows.items():
        columns = np.ascontiguousarray(values.T if like[name].ndim == 2 else values[0], "f4")
        variables[name] = like[name].dims, columns, like[name].attrs
    forcing = xr.Dataset(variables, {"time": time}, {"pet_method": like.attrs.get("pet_method", "given")})
    return forcing if "pet" in rows else add_pet(forcing, basin)


def following_temperature(
    pet: np.ndarray, before: np.ndarray, after: np.ndarray, time: pd.DatetimeIndex, basin: Basin
) -> np.ndarray:
    """Move PET that was given as Oudin's moves between two temperatures, in proportion to their means."""
    was, now = (
        add_pet(xr.Dataset({"tas": (("band", "time"), tas)}, {"time": time}), basin)["pet"].to_numpy().T
        for tas in (before, after)
    )
    weights = basin.bands.fraction
    return np.maximum(pet + (now - was) * min((weights @ pet).sum() / ((weights @ was).sum() + 1e-9), 3), 0)


def products_in(forcing: xr.Dataset, years: Years) -> dict[str, xr.Dataset]:
    """Split a forcing into the recipe's own, first, and the further products that cover `years`."""
    products = {}
    for name in sorted(set(map(product_of, forcing.data_vars))):
        if (weather := product_forcing(forcing, name)) is not None:
            first, last = whole_years(weather.indexes["time"])
            if name == OWN or (first <= years[0] and years[1] <= last):
                products[name] = weather
    return products


def warmed(forcing: xr.Dataset, basin: Basin, degc: float) -> xr.Dataset:
    """Return a basin's forcing with every temperature raised, and PET to match."""
    products = {}
    for name, weather in products_in(forcing, whole_years(forcing.indexes["time"])).items():
        rows, time = as_rows(weather, basin), weather.indexes["time"]
        changed = {"tas": rows["tas"] + degc}
        if "pet" in rows:
            changed["pet"] = following_temperature(rows["pet"], rows["tas"], changed["tas"], time, basin)
        products[name] = as_forcing(rows | changed, time, weather, basin)
    return join_products(products.pop(OWN), products)
