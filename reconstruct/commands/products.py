"""Choose the forcing: rank products against stations, and by the streamflow that each gives."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from reconstruct.core.atomic import replace_folder
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.state import State
from reconstruct.core.wording import listed
from reconstruct.evaluation.disclosure import coarse_scores
from reconstruct.evaluation.metrics import METRICS
from reconstruct.forcing import stations
from reconstruct.forcing.settings import Products, Sources
from reconstruct.io.tables import read_series
from reconstruct.models.registry import model_from
from reconstruct.pipeline.simulate import Fit, simulate_study
from reconstruct.pipeline.study.inputs import build_forcing, load_forcing
from reconstruct.pipeline.study.recipe import RecipeLike
from reconstruct.pipeline.study.study import Study, open_study

log = logging.getLogger(__name__)

_FLOW_SCORES = [*stations.SCORES, "kge"]


@dataclass(frozen=True)
class ProductRanking:
    """The rankings, best first, and the scores behind them.

    Attributes
    ----------
    weather, streamflow
        Median scores over the stations and over the basins, with their rating index ``cri``.
    by_station, by_basin
        The scores of each. Streamflow errors are in mm/day.
    problems
        Why a basin has no scores.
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
    """
    with open_study(recipe, workspace, workers, scheduler) as study:
        settings = study.recipe.products
        if settings is None or not (settings.observed or settings.model):
            raise InputError("add `products` to the recipe, with `candidates`, and `observed` or a `model`")
        candidates = {name: _replaced(study.recipe.forcing, own) for name, own in settings.candidates.items()}
        by_station = _station_scores(study, settings, candidates)
        by_basin, problems = _flow_scores(study, settings, candidates)
        weather = stations.rank(by_station, ["variable", "step"])
        streamflow = stations.rank(by_basin, ["step"], _FLOW_SCORES)
        result = ProductRanking(
            weather, streamflow, by_station, by_basin, problems, study.workspace.outputs / "products"
        )
        _write(result)
    return result


def _replaced(forcing: Sources, own: Sources) -> Sources:
    """Put a product's variables in place of the recipe's. Its two extremes stand for a mean too."""
    dropped = {"tas"} if {"tasmin", "tasmax"} <= own.keys() else set()
    return {**{name: sources for name, sources in forcing.items() if name not in dropped}, **own}


def _station_scores(study: Study, settings: Products, candidates: Mapping[str, Sources]) -> pd.DataFrame:
    if not settings.observed:
        return pd.DataFrame()
    findings = Findings()
    if settings.stations:
        places = stations.load_stations(settings.stations, findings)
        for name, own in candidates.items():
            if any(one.per_basin for sources in own.values() for one in sources):
                raise InputError(f"{name} has files by basin, which no station can sample; remove `stations`")
    else:
        places = list(study.basins.values())
    entries = {}
    for name, forcing in candidates.items():
        variant = study.recipe.model_copy(update={"forcing": forcing, "covariates": {}})
        entries[name] = build_forcing(variant, places, study.runner, study.workspace.scratch, findings)
    covered = [place for place in places if all(place.id in own for own in entries.values())]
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
            products = {name: load_forcing(own[place.id]) for name, own in entries.items()}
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
    starts, ends = zip(
        *(study.variant(forcing=forcing).period for forcing in candidates.values()), strict=True
    )
    if max(starts) > min(ends):
        raise InputError("the products share no day; compare products that overlap")
    rows: list[dict] = []
    problems: dict[str, str] = {}
    for name, forcing in candidates.items():
        log.info("Fitting to %s", name)
        fits = simulate_study(study.variant(forcing=forcing, period=(max(starts), min(ends)), model=model))
        jobs = {
            basin: {"fit": fit, "restricted": study.gauges[basin].restricted}
            for basin, fit in fits.done.items()
        }
        scored = study.map("validation", validation_scores, jobs)
        problems |= {basin: f"with {name}: {why}" for basin, why in (fits.failed | scored.failed).items()}
        rows += [
            {"product": name, "basin": basin, **row}
            for basin, entry in scored.done.items()
            for row in entry.load()["rows"]
        ]
    table = pd.DataFrame([row for row in rows if row["basin"] not in problems])
    # A monthly product can only be ranked against daily ones by month.
    shared = (
        table.groupby(["step", "basin"])["product"].transform("nunique") == len(candidates)
        if len(table)
        else []
    )
    return table[shared], problems


def validation_scores(fit: Fit, restricted: bool = False) -> State:
    """Score the out-of-fold runoff of a basin's training years, at its gauge's step and by month."""
    case = fit.site.case()
    held_out = fit.load().simulate(case.forcing)["held_out"].to_numpy()
    rows = []
    for step, obs in {case.observed.step: case.observed, "monthly": case.observed.monthly()}.items():
        sim = obs.means_of(held_out, case.forcing["time"].to_numpy())
        if not np.isfinite(sim).any():
            raise InputError("its record is too short to leave out validation years")
        scores = {score: float(METRICS[score](sim, obs.value)) for score in _FLOW_SCORES}
        rows.append({"step": step, "count": int(np.isfinite(sim).sum()), **scores})
    if restricted:
        rows = coarse_scores(pd.DataFrame(rows), len(case.observed)).to_dict("records")
    return {"rows": rows}


def _write(result: ProductRanking) -> None:
    tables = {name: getattr(result, name) for name in ("weather", "streamflow", "by_station", "by_basin")}
    files = {f"{name}.csv": csv_bytes(table, "%.5g") for name, table in tables.items() if len(table)}
    replace_folder(result.folder, files)
