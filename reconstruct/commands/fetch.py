"""Download all that a recipe names and its folder lacks."""

import json
import logging
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from reconstruct.commands import fetch_orders
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period
from reconstruct.core.source import downloading_to
from reconstruct.core.wording import grouped
from reconstruct.downloads.dem import Tiles
from reconstruct.downloads.era5 import fetch_era5, require_client
from reconstruct.downloads.fetching import Fetching
from reconstruct.downloads.glaciers import fetch_glaciers
from reconstruct.downloads.isimip import Order, fetch_isimip
from reconstruct.downloads.outlines import Place, fetch_outlines, places_in_file
from reconstruct.downloads.records import fetch_records, note_unread
from reconstruct.downloads.settings import DEM, FINISHED, GLACIERS, FetchSettings
from reconstruct.downloads.web import Web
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
    orders, era5_days = fetch_orders.isimip_orders(recipe), fetch_orders.era5_days(recipe)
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
