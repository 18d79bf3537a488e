"""Fit several models to one recipe, and rank them on years that each member left out."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import ValidationError

from reconstruct.archive.names import file_stems
from reconstruct.commands.folders import ResultFolder, result_folder
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.errors import InputError, ReconstructError
from reconstruct.core.periods import Observations
from reconstruct.core.state import State
from reconstruct.core.wording import described
from reconstruct.evaluation.metrics import METRICS
from reconstruct.evaluation.ranking import compromise_distance
from reconstruct.execution.cache import Entry
from reconstruct.execution.codec import frame_from, frame_state
from reconstruct.models.contract import Model
from reconstruct.models.registry import Choice, model_from
from reconstruct.models.swat.couplings import COMPARED
from reconstruct.pipeline.simulate import Fit, simulate_study
from reconstruct.pipeline.study.recipe import Recipe, RecipeLike
from reconstruct.pipeline.study.study import open_study

#: The criteria of compromise programming.
RANKED_BY = ["r2", "nse", "pbias", "rsr"]
SCORES = ["nse", "kge", "r2", "pbias", "rsr"]
OBSERVED = "observed"

_USUAL = ("hbv", "lstm", "hybrid")
_EXCEEDED_PERCENT = np.r_[0.1, 0.2, 0.5, 1:100, 99.5, 99.8, 99.9]
#: A year's peak and low flow count if the gauge ran for this many of its days.
_WHOLE_YEAR = 300


@dataclass(frozen=True, eq=False)
class Comparison:
    """How several models did. Flows are in m3/s, before any correction, at each gauge's own step.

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


def compare(
    recipe: RecipeLike = "reconstruct.yaml",
    models: Sequence[Choice | Model] | Mapping[str, Choice | Model] | None = None,
    workspace: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Comparison:
    """Compare models on a recipe's basins, and write the result to ``outputs/<name>/compare``.

    It holds the gauges' flow-duration curves, so if any is restricted it goes to ``private/<name>/compare``.

    Parameters
    ----------
    models : sequence, or mapping from labels, optional
        Names or mappings, as under a recipe's ``model``. A bare name takes the recipe's settings for that
        model, or for the simulator inside it. By default: SWAT, the BiLSTM and their three couplings if the
        recipe uses SWAT, and otherwise the recipe's model, ``hbv``, ``lstm`` and ``hybrid``.
    """
    with open_study(recipe, workspace, workers, scheduler) as study:
        candidates = _candidates(study.recipe, models)
        judged: dict[str, list[tuple[str, Entry]]] = {name: [] for name in sorted(study.sites)}
        failed: dict[tuple[str, str], str] = {}
        for label, model in candidates.items():
            logging.getLogger(__name__).info("Model %s", label)
            fits = simulate_study(study.variant(model=model))
            scored = study.map("scoring", _judge, {name: {"fit": fit} for name, fit in fits.done.items()})
            failed |= {(label, name): why for name, why in (fits.failed | scored.failed).items()}
            for name, entry in scored.done.items():
                judged[name].append((label, entry))
        if not (judged := {name: own for name, own in judged.items() if own}):
            raise ReconstructError("\n".join(f"{m}, basin {b}: {why}" for (m, b), why in failed.items()))
        scores, durations = _tables(judged)
        to_draw = {name: {"basin": name, "judged": own} for name, own in judged.items()}
        drawn = study.map("figures", _figure, to_draw)
        failed |= {("figure", name): why for name, why in drawn.failed.items()}
        folder = result_folder(study, "compare", judged)
        found = Comparison(_ranking(scores), scores, durations, failed, folder.path)
        _write(folder, found, drawn.done)
    return found


def _candidates(
    recipe: Recipe, models: Sequence[Choice | Model] | Mapping[str, Choice | Model] | None
) -> dict[str, Model]:
    simulator = getattr(recipe.model, "base", None) or recipe.model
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
        inner = getattr(model, "base", None)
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


def _judge(fit: Fit) -> State:
    """Score one model in one basin."""
    site = fit.site
    simulated = fit.load().simulate(site.forcing()) * site.basin.m3s_per_mm_day
    time = simulated.indexes["time"]
    periods = {
        "train": (site.split.train, "runoff"),
        "validation": (site.split.train, "held_out"),
        "test": (site.split.test, "runoff"),
    }
    scores, durations = [], []
    for name, (period, series) in periods.items():
        observed = site.observed.within(period).on_axis(time) if period else site.observed[:0]
        if len(observed):
            # Scores need one step, so a record that mixes them is compared by months.
            observed = (observed.monthly() if observed.mixed else observed).scaled(site.basin.m3s_per_mm_day)
            sim = observed.means_of(simulated[series].to_numpy(), time).astype(float)
            found = {score: float(METRICS[score](sim, observed.value)) for score in SCORES}
            scores.append({"period": name, **found, **_extremes(sim, observed)})
            curves = np.nanpercentile([sim, observed.value], 100 - _EXCEEDED_PERCENT, axis=1)
            axis = {"period": name, "exceeded_percent": _EXCEEDED_PERCENT}
            durations.append(pd.DataFrame(axis | {"discharge": curves[:, 0], OBSERVED: curves[:, 1]}))
    return {
        "scores": frame_state(pd.DataFrame(scores)),
        "durations": frame_state(pd.concat(durations, ignore_index=True)),
    }


def _extremes(sim: np.ndarray, observed: Observations) -> dict[str, float]:
    years = pd.DataFrame({"": sim, "observed_": observed.value, "days": observed.days}).groupby(
        observed.years
    )
    whole = years["days"].sum() >= _WHOLE_YEAR
    return {
        f"{prefix}{name}_flow": years[prefix].agg(extreme)[whole].mean()
        for name, extreme in {"peak": "max", "low": "min"}.items()
        for prefix in ("", "observed_")
    }


def _tables(judged: Mapping[str, Sequence[tuple[str, Entry]]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Join what `_judge` found for each basin's models. The gauge's curve becomes one more model's."""
    states = {(basin, label): entry.load() for basin, own in judged.items() for label, entry in own}
    scores, durations = (
        pd.concat({key: frame_from(state[table]) for key, state in states.items()}, names=["basin", "model"])
        .reset_index(["basin", "model"])
        .reset_index(drop=True)
        for table in ("scores", "durations")
    )
    gauged = durations.drop_duplicates(["basin", "period", "exceeded_percent"])
    gauged = gauged.assign(model=OBSERVED, discharge=gauged[OBSERVED])
    return scores, pd.concat([gauged, durations], ignore_index=True).drop(columns=OBSERVED)


def _ranking(scores: pd.DataFrame) -> pd.DataFrame:
    """Rank on validation years alone, so that the test years can still judge the winner."""
    scores = scores[scores.groupby("basin")["model"].transform("nunique") == scores["model"].nunique()]
    validation = scores[scores["period"] == "validation"].set_index("model")
    distances = {name: compromise_distance(own[RANKED_BY]) for name, own in validation.groupby("basin")}
    distance = pd.DataFrame(distances).mean(axis=1).sort_values(kind="stable")
    ranking = pd.DataFrame({"rank": distance.rank(method="min").astype(int), "distance": distance})
    for period, names in {"validation": ["nse"], "test": SCORES}.items():
        medians = scores[scores["period"] == period].groupby("model")[names].median()
        ranking = ranking.join(medians.add_prefix(f"{period}_"))
    return ranking.rename_axis("model")


def _figure(basin: str, judged: Sequence[tuple[str, Entry]]) -> State:
    from reconstruct.report.figures.comparison import comparison_figure
    from reconstruct.report.figures.style import png

    return {"png": np.frombuffer(png(comparison_figure(basin, *_tables({basin: judged})), 200), np.uint8)}


def _write(folder: ResultFolder, found: Comparison, figures: Mapping[str, Entry]) -> None:
    tables = {"ranking": found.ranking, "scores": found.scores, "flow_duration": found.durations}
    files = {f"{name}.csv": csv_bytes(table) for name, table in tables.items()}
    for basin, stem in file_stems(list(figures)).items():
        files[f"{stem}.png"] = figures[basin].load()["png"].tobytes()
    folder.replace(files)
