"""The weather that a recipe asks `fetch` for: ERA5's days, and ISIMIP's files."""

import re
from fnmatch import fnmatch
from pathlib import Path

from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period
from reconstruct.core.source import is_url
from reconstruct.downloads.isimip import Order
from reconstruct.downloads.settings import ERA5, OVERLAP
from reconstruct.forcing.settings import ForcingSource
from reconstruct.io.grids.products import isimip_product
from reconstruct.pipeline.study.recipe import Recipe


def _weather(recipe: Recipe) -> list[tuple[str, tuple[ForcingSource, ...]]]:
    """List every variable of a recipe with its sources, those of further products too."""
    products = recipe.products.candidates.values() if recipe.products else ()
    return [item for section in (recipe.forcing, recipe.covariates, *products) for item in section.items()]


def era5_days(recipe: Recipe) -> Period | None:
    """Give the days of ERA5 that a recipe needs, if it names the fetched files."""
    if not (
        recipe.fetch and any(source.file == ERA5 for _, sources in _weather(recipe) for source in sources)
    ):
        return None
    first, last = recipe.fetch.days(recipe.period)
    return first, max(last, OVERLAP[1]) if first < OVERLAP[0] else last


def isimip_orders(recipe: Recipe) -> list[Order]:
    """List the ISIMIP files that a recipe names, each for the years that it needs."""
    orders: dict[tuple[str, Path], Order] = {}
    for name, sources in _weather(recipe):
        # A splice needs its overlap, which may lie outside the period.
        period = recipe.period if len(sources) == 1 else None
        if recipe.fetch and sources[0].file == ERA5:
            period = min(recipe.fetch.days(recipe.period)[0], OVERLAP[0]), OVERLAP[1]
        for order in filter(None, (_order(name, source, recipe.folder, period) for source in sources)):
            agreed = orders.setdefault((order.prefix, order.folder), order) == order
            orders[order.prefix, order.folder] = order if agreed else order._replace(period=None)
    return list(orders.values())


def _order(name: str, source: ForcingSource, folder: Path, period: Period | None) -> Order | None:
    location = source.locations()[0] if source.entry else source.file
    path = (folder / Path(location).expanduser()).resolve()
    product = isimip_product(path.name, {})
    if not product or is_url(location):
        return None
    forcing, scenario = product.split()
    order = Order(forcing, scenario, (source.variable or name).lower(), path.parent, period)
    if re.search(r"[*?{]", str(path.parent)) or not fnmatch(
        f"{order.prefix}cutout_daily_1901_1910.nc", path.name
    ):
        raise InputError(
            f"{name}: {source.file!r} would not match the downloads; end it with /{order.prefix}*.nc"
        )
    return order
