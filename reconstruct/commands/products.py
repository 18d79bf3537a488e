"""Choose the forcing: rank products against stations, and by the streamflow that each gives."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from reconstruct.core.atomic import replace_folder
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.display import displayed
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import Split
from reconstruct.core.wording import listed
from reconstruct.evaluation.disclosure import coarse_scores
from reconstruct.forcing import stations
from reconstruct.forcing.settings import Products, Sources, with_product
from reconstruct.io.tables import read_series
from reconstruct.models.registry import model_from
from reconstruct.pipeline.simulate import Fit, simulate_gauged
from reconstruct.pipeline.study.inputs import build_forcing, load_forcing
from reconstruct.pipeline.study.recipe import RecipeLike
from reconstruct.pipeline.study.study import Study, open_study
from reconstruct.postprocess.skill import paired_flows

log = logging.getLogger(__name__)

_FLOW_SCORES = [*stations.SCORES, "kge"]


@displayed("product_ranking")
@dataclass(frozen=True)
class ProductRanking:
    """The rankings of forcing products, best first, and the scores behind them.

    Attributes
    ----------
    weather, streamflow : DataFrame
        Median scores over the stations and over the basins, with their rating index ``cri``.
    by_station, by_basin : DataFrame
        The scores of each. Streamflow errors are in mm/day.
    problems : dict
        Why a basin has no scores.
    folder : Path
        Where the tables were written.
    """

    weather: pd.DataFrame
    streamflow: pd.DataFrame
    by_station: pd.DataFrame
    by_basin: pd.DataFrame
    problems: dict[str, str]
    folder: Path


def rank_products(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> ProductRanking:
    """Rank the recipe's ``products``, and write the tables to ``outputs/<name>/products/``.

    All products are scored on the days that they share. Streamflow is scored on training years that
    the scoring members did not see, so the choice leaves the test years untouched.

    Parameters
    ----------
    recipe : path, dict or Recipe
    workspace, workers, scheduler : optional
        As for `open_study`.

    Returns
    -------
    ProductRanking

    Raises
    ------
    InputError
        If the recipe has no ``products``, or they share no days with each other or with the stations.
    """
    with open_study(recipe, workspace, workers, scheduler) as study:
        settings = study.recipe.products
        if settings is None or not (settings.observed or settings.model):
            raise InputError("add `products` to the recipe, with `candidates`, and `observed` or a `model`")
        forcing = study.recipe.forcing
        candidates = {name: with_product(forcing, product) for name, product in settings.candidates.items()}
        by_station = _station_scores(study, settings, candidates)
        by_basin, problems = _flow_scores(study, settings, candidates)
        tables = {
            "weather": stations.rank(by_station, ["variable", "step"]),
            "streamflow": stations.rank(by_basin, ["step"], _FLOW_SCORES),
            "by_station": by_station,
            "by_basin": by_basin,
        }
        files = {f"{name}.csv": csv_bytes(table, "%.5g") for name, table in tables.items() if len(table)}
        replace_folder(folder := study.workspace.outputs / "products", files)
    return ProductRanking(**tables, problems=problems, folder=folder)


def _station_scores(study: Study, settings: Products, candidates: Mapping[str, Sources]) -> pd.DataFrame:
    if not settings.observed:
        return pd.DataFrame()
    findings = Findings()
    if settings.stations:
        places = stations.load_stations(settings.stations, findings)
        for name, forcing in candidates.items():
            if any(source.per_basin for sources in forcing.values() for source in sources):
                raise InputError(f"{name} has files by basin, which no station can sample; remove `stations`")
    else:
        places = list(study.basins.values())
    entries = {}
    for name, forcing in candidates.items():
        variant = study.recipe.model_copy(update={"forcing": forcing, "covariates": {}})
        entries[name] = build_forcing(variant, places, study.runner, study.workspace.scratch, findings)
    covered = [place for place in places if all(place.id in built for built in entries.values())]
    rows = []
    for variable, source in settings.observed.items():
        ids = [place.id for place in covered]
        absent: dict[str, str] = {}
        records = read_series(
            source, ids, quantity=variable, findings=findings, shared=not settings.stations, absent=absent
        )
        if absent:
            log.warning("There is no observed %s for %s.", variable, listed(absent))
        for place in (place for place in covered if place.id in records):
            products = {name: load_forcing(built[place.id]) for name, built in entries.items()}
            with findings.collecting(place.id):
                rows += stations.score_station(variable, records[place.id], place, products)
    if not rows or any(error.basin is None for error in findings.errors):
        findings.raise_errors()
        raise InputError(
            "no station in `observed` shares a year with all the products; check its ids and dates"
        )
    for error in findings.errors:
        log.warning("Station %s is left out: %s", error.basin, error.message)
    return pd.DataFrame(rows)


def _flow_scores(
    study: Study, settings: Products, candidates: Mapping[str, Sources]
) -> tuple[pd.DataFrame, dict[str, str]]:
    if settings.model is None:
        return pd.DataFrame(), {}
    model = model_from(settings.model)
    periods = [study.variant(forcing=forcing).period for forcing in candidates.values()]
    first, last = max(period[0] for period in periods), min(period[1] for period in periods)
    if first > last:
        raise InputError("the products share no day; compare products that overlap")
    tables: list[pd.DataFrame] = []
    problems: dict[str, str] = {}
    for name, forcing in candidates.items():
        log.info("Fitting to %s", name)
        fits = simulate_gauged(
            study.variant(forcing=forcing, period=(first, last), model=model, products=None)
        )
        jobs = {
            basin: {"fit": fit, "product": name, "restricted": study.gauges[basin].restricted}
            for basin, fit in fits.done.items()
        }
        scored = study.map("validation", _validation_scores, jobs)
        problems |= {basin: f"with {name}: {why}" for basin, why in (fits.failed | scored.failed).items()}
        tables += [entry.load(pd.DataFrame) for entry in scored.done.values()]
    if not tables:
        return pd.DataFrame(), problems
    table = pd.concat(tables, ignore_index=True)
    # A basin counts at the steps at which every product has a score: by month, if any of them is monthly.
    products = table.groupby(["step", "basin"])["product"].transform("nunique")
    return table[products == len(candidates)], problems


def _validation_scores(fit: Fit, product: str, restricted: bool) -> pd.DataFrame:
    """Score the out-of-fold runoff of a basin's training years, at its gauge's step and by month."""
    case, basin, rows = fit.site.case(), fit.site.basin.id, []
    flows = {"held_out": fit.load().simulate(case.forcing)["held_out"]}
    for step in dict.fromkeys([case.observed.step, "monthly"]):
        for pair in paired_flows(flows, case.observed, Split(fit.site.split.train, None), step):
            if not (count := np.isfinite(pair.sim).sum()):
                raise InputError("its record is too short to leave out validation years")
            rows.append(pair.scores() | {"product": product, "basin": basin, "step": step, "count": count})
    table = pd.DataFrame(rows, columns=["product", "basin", "step", "count", *_FLOW_SCORES])
    return coarse_scores(table, len(case.observed)) if restricted else table
