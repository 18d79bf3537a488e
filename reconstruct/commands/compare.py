"""Fit several models to one recipe, and rank them on years that each member left out."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
from pydantic import ValidationError

from reconstruct.archive.names import file_stems
from reconstruct.commands.folders import result_folder
from reconstruct.core.csv_tables import csv_bytes, read_table
from reconstruct.core.display import displayed
from reconstruct.core.errors import InputError, ReconstructError
from reconstruct.core.settings import suggestion
from reconstruct.core.wording import described
from reconstruct.execution.cache import Entry
from reconstruct.models.conceptual import simulator_of
from reconstruct.models.contract import Model
from reconstruct.models.ensemble.settings import CoupledSettings
from reconstruct.models.registry import Choice, model_from
from reconstruct.models.swat.couplings import COMPARED
from reconstruct.pipeline.simulate import Fit, simulate_gauged
from reconstruct.pipeline.study.inputs import Site
from reconstruct.pipeline.study.recipe import Recipe, RecipeLike
from reconstruct.pipeline.study.study import open_study
from reconstruct.postprocess.comparison import (
    SERIES_COLUMNS,
    Ranking,
    ScoredModel,
    joined_tables,
    rank_table,
    score_model,
    series_table,
)

_USUAL = ("hbv", "lstm", "hybrid")
_SERIES = "series/{}.csv"
_DPI = 200

Models = Sequence[Choice | Model] | Mapping[str, Choice | Model]


@displayed("comparison")
@dataclass(frozen=True, eq=False)
class Comparison:
    """A comparison of models. Flows are in m3/s, before any correction, at each gauge's step.

    Attributes
    ----------
    ranking : DataFrame
        By model, the best first: ``rank``, its ``distance`` on validation years averaged over the basins
        that every model fitted, the share of those years in which it ``beats_next``, and median scores.
    scores : DataFrame
        A row for each basin, model and period (train, validation, test). ``peak_flow`` and ``low_flow``
        are means of the yearly extremes, beside those observed on the same days.
    durations : DataFrame
        The ``discharge`` that each model, and the gauge, ``exceeded_percent`` of the time in each period.
    failed : dict
        Why a model has no result in a basin, by (model, basin).
    folder : Path
        Where these tables, and each basin's figures and series, were written.
    """

    ranking: pd.DataFrame
    scores: pd.DataFrame
    durations: pd.DataFrame
    failed: dict[tuple[str, str], str]
    folder: Path
    _stems: dict[str, str] = field(repr=False)

    @property
    def problems(self) -> dict[str, str]:
        """What `failed` holds, by basin."""
        reasons: dict[str, list[str]] = {}
        for (model, basin), why in self.failed.items():
            reasons.setdefault(basin, []).append(f"{model}: {why}")
        return {basin: "; ".join(whys) for basin, whys in reasons.items()}

    def series(self, basin: str) -> pd.DataFrame:
        """Read the flows that were scored in one basin, from the `folder`.

        Returns
        -------
        pandas.DataFrame
            By ``period`` and ``date``: the ``observed`` mean up to ``last_day``, and each model's.
        """
        if basin not in self._stems:
            raise InputError(f"basin {basin!r} has no series; {suggestion(str(basin), list(self._stems))}")
        table = read_table((self.folder / _SERIES.format(self._stems[basin])).read_bytes())
        return table.astype(dict.fromkeys(["date", "last_day"], "datetime64[ns]")).set_index(
            ["period", "date"]
        )


def compare(
    recipe: RecipeLike = "reconstruct.yaml",
    models: Models | None = None,
    workspace: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    *,
    ranking: Ranking = "efficiency",
) -> Comparison:
    """Compare models on a recipe's basins, and write the result to ``outputs/<name>/compare``.

    It holds the gauges' records, so if any is restricted it goes to ``private/<name>/compare``.

    Parameters
    ----------
    recipe : path, dict or Recipe
    models : sequence, or mapping from labels, optional
        Names or mappings, as under a recipe's ``model``. A bare name takes the recipe's settings for that
        model, or for the simulator inside it. By default: SWAT, the BiLSTM and their three couplings if the
        recipe uses SWAT, and otherwise the recipe's model, ``hbv``, ``lstm`` and ``hybrid``.
    workspace, workers, scheduler : optional
        As for `open_study`.
    ranking : {"efficiency", "compromise"}
        By NSE with a penalty for a large bias, or by compromise programming on R2, NSE, PBIAS and RSR.

    Returns
    -------
    Comparison
        A model that fails in a basin is listed in ``failed``, and the others are still compared.

    Raises
    ------
    InputError
        If the recipe or a model is faulty, or there are not two models with different labels.
    ReconstructError
        If no model can be fitted in any basin.

    Notes
    -----
    A model's ``distance`` in one basin is, under ``efficiency``, L / (1 + L), where L = 1 - NSE + 5 abs(ln(1
    + B))^2.5 and B is the relative error of volume (Viney et al. 2009). Under ``compromise`` it is the sum
    over R2, NSE, PBIAS and RSR, each scaled from 0 for the best model to 1 for the worst. Yearly peaks, low
    flows and errors count in years with 300 observed days.
    """
    if ranking not in get_args(Ranking):
        raise InputError(
            f"there is no ranking {ranking!r}; {suggestion(str(ranking), list(get_args(Ranking)))}"
        )
    with open_study(recipe, workspace, workers, scheduler) as study:
        candidates = _candidates(study.recipe, models)
        by_basin: dict[str, list[Entry]] = {name: [] for name in sorted(study.gauged)}
        failed: dict[tuple[str, str], str] = {}
        for label, model in candidates.items():
            logging.getLogger(__name__).info("Model %s", label)
            fits = simulate_gauged(study.variant(model=model))
            jobs = {name: {"fit": fit, "label": label} for name, fit in fits.done.items()}
            scored = study.map("scoring", _score, jobs)
            failed |= {(label, name): why for name, why in (fits.failed | scored.failed).items()}
            for name, entry in scored.done.items():
                by_basin[name].append(entry)
        if not (basins := [name for name in by_basin if by_basin[name]]):
            raise ReconstructError("\n".join(f"{m}, basin {b}: {why}" for (m, b), why in failed.items()))
        common = {"labels": list(candidates), "lagged": any(map(_reads_lagged_input, candidates.values()))}
        jobs = {name: {"site": study.sites[name], "entries": by_basin[name], **common} for name in basins}
        drawn = study.map("figures", _basin_files, jobs)
        failed |= {("figure", name): why for name, why in drawn.failed.items()}
        tables = joined_tables(entry.load(ScoredModel).tables for name in basins for entry in by_basin[name])
        ranks, folder = rank_table(tables, ranking), result_folder(study, "compare", basins)
        named = {"ranking": ranks, "scores": tables.scores, "flow_duration": tables.durations}
        folder.replace(_files(named, drawn.done))
    return Comparison(ranks, tables.scores, tables.durations, failed, folder.path, file_stems(drawn.done))


def _candidates(recipe: Recipe, models: Models | None) -> dict[str, Model]:
    simulator = simulator_of(recipe.model) or recipe.model
    context = {"folder": recipe.folder, "basins": recipe.basins}

    def made(choice: Choice | Model) -> Model:
        try:
            model = model_from(choice, context)
        except ValidationError as faults:
            raise InputError("\n".join(f"model {choice}: {line}" for line in described(faults))) from None
        if not isinstance(choice, str):
            return model
        if model.kind == recipe.model.kind:
            return recipe.model
        if model.kind == simulator.kind:
            return simulator
        inner = simulator_of(model)
        if inner is not None and inner.kind == simulator.kind and simulator.model_fields_set - {"kind"}:
            return model.model_copy(update={"base": simulator})
        return model

    if isinstance(models, str):
        models = models.split(",")
    if not models:
        models = list(dict.fromkeys([*(COMPARED if simulator.kind == "swat" else _USUAL), recipe.model.kind]))
    chosen = [made(choice) for choice in (models.values() if isinstance(models, Mapping) else models)]
    labels = list(models) if isinstance(models, Mapping) else [model.kind for model in chosen]
    if taken := [label for label in labels if label in SERIES_COLUMNS]:
        raise InputError(f"the label {taken[0]!r} names another column of the series; choose another")
    if len(set(labels)) < max(len(labels), 2):
        raise InputError(f"a comparison needs two or more models, each with a label of its own, not {labels}")
    return dict(zip(map(str, labels), chosen, strict=True))


def _reads_lagged_input(model: Model) -> bool:
    return isinstance(model, CoupledSettings) and any("lagged" in role.inputs for role in model.roles)


def _score(fit: Fit, label: str) -> ScoredModel:
    """Score one model in one basin."""
    site, to_m3s = fit.site, fit.site.basin.m3s_per_mm_day
    simulated = fit.load().simulate(site.forcing())[["runoff", "held_out"]] * to_m3s
    return score_model(site.basin.id, label, simulated, site.observed.scaled(to_m3s), site.split)


def _basin_files(
    site: Site, entries: Sequence[Entry], labels: Sequence[str], lagged: bool
) -> dict[str, np.ndarray]:
    """Make one basin's figures and series, as bytes by their paths, with ``{}`` for the basin."""
    from reconstruct.report.figures import comparison
    from reconstruct.report.figures.lags import lag_figure
    from reconstruct.report.figures.style import png

    models = [entry.load(ScoredModel) for entry in entries]
    tables, series = joined_tables(model.tables for model in models), series_table(models)
    basin, colours = site.basin.id, comparison.colours_of(labels)
    files = {
        "{}.png": png(comparison.comparison_figure(tables.scores, tables.durations, colours), _DPI),
        "hydrographs/{}.png": png(comparison.hydrograph_figure(basin, series, colours), _DPI),
        "scatter/{}.png": png(comparison.scatter_figure(basin, series), _DPI),
        _SERIES: csv_bytes(series),
    }
    if lagged:
        files["cross_correlation/{}.png"] = png(lag_figure(site.case()), _DPI)
    return {path: np.frombuffer(content, np.uint8) for path, content in files.items()}


def _files(tables: Mapping[str, pd.DataFrame], drawn: Mapping[str, Entry]) -> Iterator[tuple[str, bytes]]:
    yield from ((f"{name}.csv", csv_bytes(table)) for name, table in tables.items())
    for name, stem in file_stems(drawn).items():
        yield from ((path.format(stem), content.tobytes()) for path, content in drawn[name].load().items())
