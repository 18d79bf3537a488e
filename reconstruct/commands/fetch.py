"""Download the ISIMIP3a forcing that a recipe names, cut to its basins."""

import re
from fnmatch import fnmatch
from pathlib import Path

import pandas as pd
import shapely

from reconstruct.core.errors import InputError
from reconstruct.core.source import is_url
from reconstruct.forcing.settings import ForcingSource, Sources
from reconstruct.forcing.weights import outline_of
from reconstruct.io import isimip
from reconstruct.io.grids.products import isimip_product
from reconstruct.pipeline.study.recipe import Recipe, RecipeLike
from reconstruct.pipeline.study.study import open_study


def fetch(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    *,
    data_url: str = isimip.DATA_URL,
    files_url: str = isimip.FILES_URL,
) -> pd.DataFrame:
    """Download cut-outs for every source that names ISIMIP3a files, to where that source looks for them.

    What is already there and intact is kept, and an interrupted download resumes.

    Parameters
    ----------
    recipe, workspace
        As for `run`.
    data_url, files_url : str
        The addresses of ISIMIP's search and of its service that cuts files.

    Returns
    -------
    pandas.DataFrame
        For each forcing and variable, its folder and the numbers of files downloaded and kept.

    Raises
    ------
    ReconstructError
        If the recipe names no such source, or a download fails.
    """
    with open_study(recipe, workspace, workers=1) as study:
        orders = _orders(study.recipe)
        bounds = shapely.total_bounds([outline_of(basin) for basin in study.basins.values()])
        fresh = isimip.download(orders, isimip.box_around(bounds), data_url, files_url)
    rows = []
    for order in orders:
        new_files = [
            new
            for path, new in fresh.items()
            if path.parent == order.folder and path.name.startswith(order.prefix)
        ]
        rows.append(
            (
                order.forcing,
                order.variable,
                sum(new_files),
                len(new_files) - sum(new_files),
                str(order.folder),
            )
        )
    return pd.DataFrame(rows, columns=["forcing", "variable", "downloaded", "kept", "folder"])


def _orders(recipe: Recipe) -> list[isimip.Order]:
    sections: list[Sources] = [recipe.forcing, recipe.covariates]
    sections += recipe.products.candidates.values() if recipe.products else []
    orders: dict[tuple[str, Path], isimip.Order] = {}
    for name, sources in (item for section in sections for item in section.items()):
        for source in sources:
            if order := _order(name, source, recipe.folder):
                # A splice needs its overlap, which may lie outside the period.
                whole = len(sources) > 1 or orders.get((order.prefix, order.folder)) == order
                orders[order.prefix, order.folder] = order if whole else order._replace(period=recipe.period)
    if not orders:
        raise InputError(
            "the recipe names no ISIMIP3a forcing; give sources such as "
            "`pr: {file: catalogs/isimip3a.yaml, entry: gswp3-w5e5}`, and see docs/isimip-grdc.md"
        )
    return list(orders.values())


def _order(name: str, source: ForcingSource, folder: Path) -> isimip.Order | None:
    location = source.locations()[0] if source.entry else source.file
    path = (folder / Path(location).expanduser()).resolve()
    product = isimip_product(path.name, {})
    if not product or is_url(location):
        return None
    forcing, scenario = product.split()
    order = isimip.Order(forcing, scenario, (source.variable or name).lower(), path.parent)
    if re.search(r"[*?{]", str(path.parent)) or not fnmatch(
        f"{order.prefix}cutout_daily_1901_1910.nc", path.name
    ):
        raise InputError(
            f"{name}: {source.file!r} would not match the downloads; end it with /{order.prefix}*.nc"
        )
    return order
