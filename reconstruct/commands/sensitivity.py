"""``reconstruct sensitivity``: screen, sample and analyse each basin, in three cached stages."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from reconstruct.archive.names import file_stems
from reconstruct.commands.folders import result_folder
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.display import displayed
from reconstruct.core.wording import listed
from reconstruct.execution.cache import Entry
from reconstruct.execution.stages import Outcome
from reconstruct.models.conceptual import Conceptual
from reconstruct.pipeline.fit.posterior import conceptual_part
from reconstruct.pipeline.fit.sampling import Checkpoint, ScreenedModel, sample, screen_model
from reconstruct.pipeline.study.inputs import Site
from reconstruct.pipeline.study.recipe import RecipeLike
from reconstruct.pipeline.study.study import Study, open_study
from reconstruct.postprocess.skill import at_step
from reconstruct.sensitivity.chains import Chains
from reconstruct.sensitivity.settings import (
    SAMPLING_REVISION,
    TRANSFORMED,
    Errors,
    Sampler,
    SensitivitySettings,
)


@displayed("sensitivity")
@dataclass(frozen=True)
class SensitivityResult:
    """The result of `sensitivity_analysis`.

    Attributes
    ----------
    summary : DataFrame
        By basin and error model: convergence, and the scores of the training and test years.
    folders : dict
        Each basin's folder of chains, tables and figures.
    problems : dict
        Why a basin lacks some of its results, such as chains that have not converged.
    notes : dict
        For each basin, the parameters that cannot be told apart, and those on which the error models
        disagree, in sentences.
    """

    summary: pd.DataFrame
    folders: dict[str, Path]
    problems: dict[str, str]
    notes: dict[str, list[str]]


@dataclass(frozen=True, eq=False)
class _BasinResult:
    """One basin's files as arrays of bytes, its rows of the summary, what was not done, and its notes."""

    files: dict[str, np.ndarray]
    summary: pd.DataFrame
    problem: str
    notes: list[str]


def sensitivity_analysis(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> SensitivityResult:
    """Apply LH-OAT, Morris, Sobol, DREAM and a factorial design to a recipe's simulator, in each basin.

    Results go to ``outputs/<name>/sensitivity/<basin>/``, or under ``private/`` for a restricted gauge.
    A run that was interrupted, or that reached ``max_generations``, goes on from where it stopped.

    Parameters
    ----------
    recipe : path, dict or Recipe
    workspace, workers, scheduler : optional
        As for `open_study`.

    Returns
    -------
    SensitivityResult
        A basin that fails, or whose chains have not converged, is listed in ``problems``.

    Raises
    ------
    InputError
        If the recipe is faulty, or its model has no simulator.

    Notes
    -----
    Each run replaces a basin's folder. Flows are in m3/s. The figures of a restricted gauge show no
    observations. The files are:

    - ``ranks.csv`` and ``.png``: LH-OAT's effects on RMSE, their ranks, and ``confounded_with``.
    - ``morris.csv`` and ``.png``: ``mu_star``, ``mu`` and ``sigma`` for RMSE and each response.
    - ``sobol.csv`` and ``.png``: shares of their variance, alone (``first_order``) and with interactions
      (``total``).
    - ``posterior.nc`` and ``posterior_untransformed.nc``: the chains, in ArviZ's layout.
    - ``diagnostics.csv``: rank-normalised split R-hat and bulk effective sample size.
    - ``parameters.csv`` and ``posteriors.png``: mean, spread, 95% range, likeliest value and ``disjoint``.
    - ``correlations.csv`` and ``.png``: posterior correlations.
    - ``residual_checks.csv`` and ``residuals.png``: the errors' spread, normality and memory, as they are,
      transformed, and after AR(1).
    - ``bands.csv``, ``bands.png`` and ``scores.csv``: the median, the 90% parameter and total prediction
      intervals, and their scores. The total interval adds errors as large as each draw's on the training
      years.
    - ``factorial.csv``, ``factorial_runs.csv``, ``effects.png`` and ``interactions.png``: effects, curvature,
      interactions and shares of variance, at three levels of the 95% posterior ranges.
    """
    with open_study(recipe, workspace, workers, scheduler) as study:
        settings, model = study.recipe.sensitivity, conceptual_part(study.recipe.model)
        wanted = study.chosen(settings.basins, "sensitivity.basins")
        sites = {name: site for name, site in study.gauged.items() if name in wanted}
        analysed = _stages(study, sites, model)
        problems = {
            name: study.why_not_gauged(name) for name in wanted if name not in sites
        } | analysed.failed
        stems, folders, notes, summaries = file_stems(list(study.basins)), {}, {}, []
        for name, entry in analysed.done.items():
            result = entry.load(_BasinResult)
            folder = result_folder(study, f"sensitivity/{stems[name]}", [name])
            folder.replace({file: data.tobytes() for file, data in result.files.items()})
            folders[name], notes[name] = folder.path, result.notes
            summaries.append(result.summary.assign(basin=name)[["basin", *result.summary]])
            if result.problem:
                problems[name] = result.problem
    summary = pd.concat(summaries, ignore_index=True) if summaries else pd.DataFrame()
    return SensitivityResult(summary, folders, problems, notes)


def _stages(study: Study, sites: Mapping[str, Site], model: Conceptual) -> Outcome[Entry]:
    runner, settings, seed = study.runner, study.recipe.sensitivity, study.recipe.seed
    blind = {
        name: {"site": replace(site, observed=site.observed.within(site.split.train)), "model": model}
        for name, site in sites.items()
    }
    to_screen = {name: blind[name] | {"settings": settings, "seed": seed} for name in sites}
    screened = runner.map("screening", _screen, to_screen, SAMPLING_REVISION)

    runs, sampler = {}, settings.sampler
    for name, entry in screened.done.items():
        chosen = entry.load(ScreenedModel)
        # Only what steers the chains names their progress, so that it outlives a change of the rest.
        steering = [blind[name], seed, chosen.monthly, sampler.chains, sampler.r_hat]
        steering += [chosen.screening.sampled, chosen.screening.base]
        for label, errors in settings.error_models.items():
            key = runner.key("chains", [steering, errors], SAMPLING_REVISION, name)
            job = {"screened": entry, "errors": errors, "saved": Checkpoint(runner.cache, key)}
            runs[f"{label} {name}"] = blind[name] | job | {"sampler": sampler}
    sampled = runner.map("sampling", _sample, runs, SAMPLING_REVISION)

    failed = screened.failed | {run.partition(" ")[2]: why for run, why in sampled.failed.items()}
    to_analyse = {
        name: {
            "site": sites[name],
            "model": model,
            "screened": entry,
            "chains": {label: sampled.done[f"{label} {name}"] for label in settings.error_models},
            "settings": settings,
            "licensed": not study.gauges[name].restricted,
        }
        for name, entry in screened.done.items()
        if name not in failed
    }
    analysed = runner.map("analysis", _analyse, to_analyse)
    return Outcome(analysed.done, failed | analysed.failed)


def _screen(site: Site, model: Conceptual, settings: SensitivitySettings, seed: int) -> ScreenedModel:
    return screen_model(site.case(), model, settings, seed)


def _sample(
    site: Site, model: Conceptual, screened: Entry, errors: Errors, sampler: Sampler, saved: Checkpoint
) -> Chains:
    return sample(screened.load(ScreenedModel).inference(site.case(), model), errors, sampler, saved)


def _analyse(
    site: Site,
    model: Conceptual,
    screened: Entry,
    chains: Mapping[str, Entry],
    settings: SensitivitySettings,
    licensed: bool,
) -> _BasinResult:
    from reconstruct.report.figures.sensitivity import sensitivity_figures
    from reconstruct.report.figures.style import png
    from reconstruct.sensitivity.analysis import analyse

    inference = screened.load(ScreenedModel).inference(site.case(), model)
    runs = {label: entry.load(Chains) for label, entry in chains.items()}
    test = site.observed.within(site.split.test) if site.split.test else site.observed[:0]
    test = at_step(test.within(site.covered), inference.observed.step)
    results = analyse(inference, runs, settings, test, site.basin.m3s_per_mm_day)
    files = {f"{name}.csv": csv_bytes(table) for name, table in results.tables().items()}
    # Figures are passed on, so they show no restricted observation.
    files |= {f"{name}.png": png(figure, 200) for name, figure in sensitivity_figures(results, licensed)}
    for label, run in runs.items():
        stem = ("posterior" if run.converged else "unconverged") + f"_{label}" * (label != TRANSFORMED)
        with tempfile.TemporaryDirectory() as scratch:
            run.to_datatree().to_netcdf(file := Path(scratch, f"{stem}.nc"), engine="h5netcdf")
            files[file.name] = file.read_bytes()
    problems = [f"{label}: {run.verdict()}" for label, run in runs.items() if not run.converged]
    problems += [
        f"{name} was not crossed, since the record cannot tell it from {listed(others)}; remove one of them "
        "from sensitivity.factors"
        for name, others in results.correlated.items()
        if name in settings.named_factors
    ]
    arrays = {name: np.frombuffer(content, np.uint8) for name, content in files.items()}
    return _BasinResult(arrays, results.summary(), ". ".join(problems), results.notes())
