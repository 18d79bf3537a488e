"""Fit several models to one recipe, and rank them on years that each member left out."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import ValidationError

from reconstruct.archive.names import file_stems
from reconstruct.commands.folders import result_folder
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.errors import InputError, ReconstructError
from reconstruct.core.wording import described
from reconstruct.evaluation.ranking import compromise_distance
from reconstruct.execution.cache import Entry
from reconstruct.models.conceptual import simulator_of
from reconstruct.models.contract import Model
from reconstruct.models.registry import Choice, model_from
from reconstruct.models.swat.couplings import COMPARED
from reconstruct.pipeline.simulate import Fit, simulate_gauged
from reconstruct.pipeline.study.recipe import Recipe, RecipeLike
from reconstruct.pipeline.study.study import open_study
from reconstruct.postprocess.skill import PairedFlow, paired_flows

#: The criteria of compromise programming.
RANKED_BY = ["r2", "nse", "pbias", "rsr"]
SCORES = ["nse", "kge", "r2", "pbias", "rsr"]
OBSERVED = "observed"

_USUAL = ("hbv", "lstm", "hybrid")
_EXCEEDED_PERCENT = np.r_[0.1, 0.2, 0.5, 1:100, 99.5, 99.8, 99.9]
#: A year's peak and low flow count if the gauge ran for this many of its days.
_WHOLE_YEAR = 300
#: What the tables call each of a prediction's series, in each period of the split.
_PERIODS = {("runoff", "train"): "train", ("held_out", "train"): "validation", ("runoff", "test"): "test"}

Models = Sequence[Choice | Model] | Mapping[str, Choice | Model]


@dataclass(frozen=True, eq=False)
class Comparison:
    """A comparison of models. Flows are in m3/s, before any correction, at each gauge's step.

    Attributes
    ----------
    ranking : DataFrame
        By model, the best first: ``rank``, its ``distance`` on validation years averaged over the basins
        that every model fitted, and median scores there on validation and test years.
    scores : DataFrame
        A row for each basin, model and period (train, validation, test). ``peak_flow`` and ``low_flow``
        are means of the yearly extremes, beside those observed on the same days.
    durations : DataFrame
        The ``discharge`` that each model, and the gauge, ``exceeded_percent`` of the time in each period.
    failed : dict
        Why a model has no result in a basin, by (model, basin).
    folder : Path
        Where these tables and a figure for each basin were written.
    """

    ranking: pd.DataFrame
    scores: pd.DataFrame
    durations: pd.DataFrame
    failed: dict[tuple[str, str], str]
    folder: Path


@dataclass(frozen=True, eq=False)
class _Tables:
    """Rows of a `Comparison`'s tables."""

    scores: pd.DataFrame
    durations: pd.DataFrame


def compare(
    recipe: RecipeLike = "reconstruct.yaml",
    models: Models | None = None,
    workspace: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Comparison:
    """Compare models on a recipe's basins, and write the result to ``outputs/<name>/compare``.

    It holds the gauges' flow-duration curves, so if any is restricted it goes to ``private/<name>/compare``.

    Parameters
    ----------
    recipe : path, dict or Recipe
    models : sequence, or mapping from labels, optional
        Names or mappings, as under a recipe's ``model``. A bare name takes the recipe's settings for that
        model, or for the simulator inside it. By default: SWAT, the BiLSTM and their three couplings if the
        recipe uses SWAT, and otherwise the recipe's model, ``hbv``, ``lstm`` and ``hybrid``.
    workspace, workers, scheduler : optional
        As for `open_study`.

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
    """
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
        drawn = study.map("figures", _figure, {name: {"entries": by_basin[name]} for name in basins})
        failed |= {("figure", name): why for name, why in drawn.failed.items()}
        tables = _joined(entry for name in basins for entry in by_basin[name])
        ranking, folder = _ranking(tables.scores), result_folder(study, "compare", basins)
        named = {"ranking": ranking, "scores": tables.scores, "flow_duration": tables.durations}
        files = {f"{name}.csv": csv_bytes(table) for name, table in named.items()}
        for name, stem in file_stems(list(drawn.done)).items():
            files[f"{stem}.png"] = drawn.done[name].load(np.ndarray).tobytes()
        folder.replace(files)
    return Comparison(ranking, tables.scores, tables.durations, failed, folder.path)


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

    if not models:
        models = list(dict.fromkeys([*(COMPARED if simulator.kind == "swat" else _USUAL), recipe.model.kind]))
    chosen = [made(choice) for choice in (models.values() if isinstance(models, Mapping) else models)]
    labels = list(models) if isinstance(models, Mapping) else [model.kind for model in chosen]
    if len(chosen) < 2 or len({*labels, OBSERVED}) <= len(labels):
        raise InputError(f"a comparison needs two or more models, each with a label of its own, not {labels}")
    return dict(zip(map(str, labels), chosen, strict=True))


def _score(fit: Fit, label: str) -> _Tables:
    """Score one model in one basin."""
    site, to_m3s = fit.site, fit.site.basin.m3s_per_mm_day
    simulated = fit.load().simulate(site.forcing())
    flows = {name: simulated[name] * to_m3s for name in ("runoff", "held_out")}
    scores, durations = [], []
    for pair in paired_flows(flows, site.observed.scaled(to_m3s), site.split):
        if period := _PERIODS.get((pair.series, pair.period)):
            row, skill = {"basin": site.basin.id, "model": label, "period": period}, pair.scores()
            scores.append(row | {name: skill[name] for name in SCORES} | _extremes(pair))
            sim, obs = np.nanpercentile([pair.sim, pair.obs.value], 100 - _EXCEEDED_PERCENT, axis=1).T
            curve = pd.DataFrame(row | {"exceeded_percent": _EXCEEDED_PERCENT, "discharge": sim})
            durations += [curve.assign(model=OBSERVED, discharge=obs), curve]
    return _Tables(pd.DataFrame(scores), pd.concat(durations))


def _extremes(pair: PairedFlow) -> dict[str, float]:
    """Average the yearly peak and low flows of the model and of the gauge."""
    flows = pd.DataFrame({"": pair.sim.astype(float), "observed_": pair.obs.value, "days": pair.obs.days})
    years = flows.groupby(pair.obs.years)
    whole = years["days"].sum() >= _WHOLE_YEAR
    return {
        f"{prefix}{name}_flow": years[prefix].agg(extreme)[whole].mean()
        for name, extreme in {"peak": "max", "low": "min"}.items()
        for prefix in ("", "observed_")
    }


def _joined(entries: Iterable[Entry]) -> _Tables:
    """Join the results of `_score`. The gauges' curves come first, and once each."""
    parts = [entry.load(_Tables) for entry in entries]
    curves = pd.concat(part.durations for part in parts)
    curves = curves.drop_duplicates(["basin", "model", "period", "exceeded_percent"])
    curves = curves.sort_values("model", key=lambda name: name != OBSERVED, kind="stable", ignore_index=True)
    return _Tables(pd.concat((part.scores for part in parts), ignore_index=True), curves)


def _ranking(scores: pd.DataFrame) -> pd.DataFrame:
    """Rank on validation years alone, so that the test years can still judge the winner."""
    scores = scores[scores.groupby("basin")["model"].transform("nunique") == scores["model"].nunique()]
    validation = scores[scores["period"] == "validation"].set_index("model")
    distances = {name: compromise_distance(rows[RANKED_BY]) for name, rows in validation.groupby("basin")}
    distance = pd.DataFrame(distances).mean(axis=1).sort_values(kind="stable")
    ranking = pd.DataFrame({"rank": distance.rank(method="min").astype(int), "distance": distance})
    for period, names in {"validation": ["nse"], "test": SCORES}.items():
        medians = scores[scores["period"] == period].groupby("model")[names].median()
        ranking = ranking.join(medians.add_prefix(f"{period}_"))
    return ranking.rename_axis("model")


def _figure(entries: Sequence[Entry]) -> np.ndarray:
    """Draw one basin's comparison, as the bytes of a PNG file."""
    from reconstruct.report.figures.comparison import comparison_figure
    from reconstruct.report.figures.style import png

    tables = _joined(entries)
    return np.frombuffer(png(comparison_figure(tables.scores, tables.durations), 200), np.uint8)
