"""Download all that a recipe names and its folder lacks."""

import json
import logging
import re
from collections.abc import Mapping
from contextlib import ExitStack
from fnmatch import fnmatch
from pathlib import Path

import pandas as pd

from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period
from reconstruct.core.source import downloading_to, is_url
from reconstruct.core.wording import grouped
from reconstruct.downloads.dem import Tiles
from reconstruct.downloads.era5 import fetch_era5, require_client
from reconstruct.downloads.fetching import Fetching
from reconstruct.downloads.glaciers import fetch_glaciers
from reconstruct.downloads.isimip import Order, fetch_isimip
from reconstruct.downloads.outlines import Place, fetch_outlines, places_in_file
from reconstruct.downloads.records import fetch_records, note_unread
from reconstruct.downloads.settings import DEM, ERA5, FINISHED, GLACIERS, OVERLAP, FetchSettings
from reconstruct.downloads.web import Web
from reconstruct.forcing.settings import ForcingSource
from reconstruct.io.grids.products import isimip_product
from reconstruct.pipeline.study.recipe import Recipe, RecipeLike, load_recipe
from reconstruct.pipeline.study.workspace import Workspace

log = logging.getLogger(__name__)


def fetch(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    *,
    dry_run: bool = False,
    mirrors: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Download what a recipe's ``fetch`` section asks for, and any ISIMIP3a forcing that it names.

    The files go where the recipe looks for them. Only what is new or revised is written, and an
    interrupted fetch resumes.

    Parameters
    ----------
    recipe, workspace
        As for `run`.
    dry_run : bool
        Ask the services for positions and sizes only, and write nothing.
    mirrors : dict, optional
        Addresses that stand in for those of services, by their names: ``usgs``, ``nldi``, ``eccc``,
        ``hubeau``, ``ea``, ``dem``, ``rgi``, ``era5``, ``isimip-data`` and ``isimip-files``.

    Returns
    -------
    pandas.DataFrame
        For each ``source`` and ``variable``, the numbers of files ``downloaded`` and ``kept``, and their
        ``folder``. A dry run counts what it would download, and adds an estimate in ``megabytes``.

    Raises
    ------
    ReconstructError
        If the recipe names nothing to fetch. Or with all that failed, once the rest has been fetched.
    """
    recipe = load_recipe(recipe)
    orders, era5_days = _isimip_orders(recipe), _era5_days(recipe)
    if not (orders or recipe.fetch):
        raise InputError(
            "the recipe names nothing to fetch; add a `fetch` section, or ISIMIP3a sources "
            "such as `pr: {file: catalogs/isimip3a.yaml, entry: gswp3-w5e5}`"
        )
    if era5_days:
        require_client()
    with ExitStack() as stack:
        fetching = Fetching(recipe.folder, stack.enter_context(Web(mirrors or {})), dry_run)
        if not dry_run:
            place = Workspace(Path(workspace or recipe.folder).expanduser().absolute(), recipe.name)
            stack.enter_context(place.held())
            stack.enter_context(downloading_to(place.scratch))
        asked = recipe.fetch and recipe.fetch.asked_for(recipe.folder)
        _fetch_all(recipe, orders, era5_days, fetching)
        if asked and not fetching.findings.errors:
            fetching.write(recipe.folder / FINISHED, json.dumps(asked, indent=1).encode())
    for note in grouped(fetching.findings.notes):
        log.warning("%s", note)
    if errors := grouped(fetching.findings.errors):
        resume = [] if dry_run else ["all that did arrive is kept; fetch again to resume"]
        raise InputError("\n".join([*errors, *resume]))
    rows = [
        (tally.source, tally.variable, tally.downloaded, tally.kept, tally.size / 1e6, str(tally.folder))
        for tally in fetching.tallies
    ]
    table = pd.DataFrame(rows, columns=["source", "variable", "downloaded", "kept", "megabytes", "folder"])
    return table if dry_run else table.drop(columns="megabytes")


def _fetch_all(recipe: Recipe, orders: list[Order], era5_days: Period | None, fetching: Fetching) -> None:
    basins, settings = recipe.basins, recipe.fetch or FetchSettings()
    stations = fetch_records(settings.gauge_ids, fetching)
    note_unread(settings, fetching)
    # Without any DEM in the recipe, outlets are still delineated on the fetched one.
    tiles = Tiles(fetching) if recipe.fetch and (basins.dem is None or basins.dem.file == DEM) else None
    places: list[Place] = []
    with fetching.service("basins"):
        if settings.lists_basins:
            places = fetch_outlines(settings, basins, stations, tiles, fetching)
        else:
            places = places_in_file(basins, settings.utc_offset, tiles, fetching)
    if not (outlines := [place.outline for place in places]):
        return
    if tiles and basins.dem:
        with fetching.service("Copernicus DEM"):
            tiles.fetch(outlines)
    if recipe.fetch and basins.glaciers and basins.glaciers.file == GLACIERS:
        with fetching.service("RGI"):
            fetch_glaciers(outlines, fetching)
    if era5_days:
        with fetching.service("ERA5"):
            fetch_era5(places, era5_days, fetching)
    with fetching.service("ISIMIP"):
        fetch_isimip(orders, outlines, fetching)


def _weather(recipe: Recipe) -> list[tuple[str, tuple[ForcingSource, ...]]]:
    """List every variable of a recipe with its sources, those of further products too."""
    products = recipe.products.candidates.values() if recipe.products else ()
    return [item for section in (recipe.forcing, recipe.covariates, *products) for item in section.items()]


def _era5_days(recipe: Recipe) -> Period | None:
    """Give the days of ERA5 that a recipe needs, if it names the fetched files."""
    if not (
        recipe.fetch and any(source.file == ERA5 for _, sources in _weather(recipe) for source in sources)
    ):
        return None
    first, last = recipe.fetch.days(recipe.period)
    return first, max(last, OVERLAP[1]) if first < OVERLAP[0] else last


def _isimip_orders(recipe: Recipe) -> list[Order]:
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
