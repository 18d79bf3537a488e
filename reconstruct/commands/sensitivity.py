"""``reconstruct sensitivity``: screen, sample and analyse each basin, in three cached stages."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from reconstruct.archive.names import file_stems
from reconstruct.commands.folders import result_folder
from reconstruct.core.csv_tables import csv_bytes
from reconstruct.core.state import State
from reconstruct.execution.cache import Entry
from reconstruct.execution.codec import frame_from, frame_state
from reconstruct.execution.stages import Outcome
from reconstruct.models.conceptual import Conceptual
from reconstruct.pipeline.fit import posterior
from reconstruct.pipeline.study.inputs import Site
from reconstruct.pipeline.study.recipe import RecipeLike
from reconstruct.pipeline.study.study import Study, open_study
from reconstruct.sensitivity.settings import (
    SAMPLING_REVISION,
    TRANSFORMED,
    Errors,
    Sampler,
    SensitivitySettings,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from reconstruct.sensitivity.inference import BasinSensitivity


@dataclass(frozen=True)
class SensitivityResult:
    """What `sensitivity_analysis` wrote.

    Attributes
    ----------
    summary : DataFrame
        By basin and error model: convergence, and the scores of the training and test years.
    folders : dict
        Each basin's folder of chains, tables and figures.
    problems : dict
        Why a basin lacks some of its results, such as chains that have not converged.
    """

    summary: pd.DataFrame
    folders: dict[str, Path]
    problems: dict[str, str]


def sensitivity_analysis(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> SensitivityResult:
    """Run LH-OAT, DREAM and the factorial analysis on a recipe's simulator, for each basin.

    Results go to ``outputs/<name>/sensitivity/<basin>/``, or under ``private/`` for a restricted gauge.
    A run that was interrupted, or that reached ``max_generations``, goes on from where it stopped.
    The arguments are those of `open_study`.
    """
    with open_study(recipe, workspace, workers, scheduler) as study:
        settings, model = study.recipe.sensitivity, posterior.conceptual_part(study.recipe.model)
        wanted = study.chosen(settings.basins, "sensitivity.basins")
        sites = {name: site for name, site in study.sites.items() if name in wanted}
        analysed = _stages(study, sites, model)
        problems = {name: why for name, why in study.left_out.items() if name in wanted} | analysed.failed
        stems, folders, summaries = file_stems(list(study.basins)), {}, []
        for name, entry in analysed.done.items():
            found, folder = entry.load(), result_folder(study, f"sensitivity/{stems[name]}", [name])
            folder.replace({file: data.tobytes() for file, data in found["files"].items()})
            folders[name] = folder.path
            summaries.append(pd.DataFrame({"basin": name, **frame_from(found["summary"])}))
            if found["problem"]:
                problems[name] = found["problem"]
    summary = pd.concat(summaries, ignore_index=True) if summaries else pd.DataFrame()
    return SensitivityResult(summary, folders, problems)


def _stages(study: Study, sites: Mapping[str, Site], model: Conceptual) -> Outcome[Entry]:
    runner, settings, seed = study.runner, study.recipe.sensitivity, study.recipe.seed
    blind = {
        name: {"site": replace(site, observed=site.observed.within(site.split.train)), "model": model}
        for name, site in sites.items()
    }
    to_screen = {name: own | {"settings": settings, "seed": seed} for name, own in blind.items()}
    screened = runner.map("screening", _screen, to_screen, SAMPLING_REVISION)

    runs: dict[str, dict[str, Any]] = {}
    sampler = settings.sampler
    for name, screening in screened.done.items():
        found = screening.load()
        # Only what steers the chains names their progress, so that it outlives a change of the rest.
        steering = [blind[name], seed, found["monthly"], sampler.chains, sampler.r_hat]
        steering += [found["screened"]["sampled"], found["screened"]["base"]]
        for label, errors in settings.error_models.items():
            key = runner.key("chains", [steering, errors], SAMPLING_REVISION, name)
            checkpoint = posterior.Checkpoint(runner.cache, key)
            own = {"screening": screening, "errors": errors, "sampler": sampler, "checkpoint": checkpoint}
            runs[f"{label} {name}"] = blind[name] | own
    sampled = runner.map("sampling", _sample, runs, SAMPLING_REVISION)

    failed = screened.failed | {run.partition(" ")[2]: why for run, why in sampled.failed.items()}
    to_analyse = {
        name: {
            "site": sites[name],
            "model": model,
            "screening": screening,
            "chains": {label: sampled.done[f"{label} {name}"] for label in settings.error_models},
            "settings": settings,
            "licensed": not study.gauges[name].restricted,
        }
        for name, screening in screened.done.items()
        if name not in failed
    }
    analysed = runner.map("analysis", _analyse, to_analyse)
    return Outcome(analysed.done, failed | analysed.failed)


def _screen(site: Site, model: Conceptual, settings: SensitivitySettings, seed: int) -> State:
    return posterior.screen(site.case(), model, settings, seed)


def _sample(
    site: Site,
    model: Conceptual,
    screening: Entry,
    errors: Errors,
    sampler: Sampler,
    checkpoint: posterior.Checkpoint,
) -> State:
    inference = posterior.inference_from(site.case(), model, screening.load())
    return vars(posterior.sample(inference, errors, sampler, checkpoint))


def _analyse(
    site: Site,
    model: Conceptual,
    screening: Entry,
    chains: Mapping[str, Entry],
    settings: SensitivitySettings,
    licensed: bool,
) -> State:
    from reconstruct.sensitivity.chains import Chains
    from reconstruct.sensitivity.inference import analyse

    inference = posterior.inference_from(site.case(), model, screening.load())
    runs = {label: Chains(**entry.load()) for label, entry in chains.items()}
    test = (
        site.observed.within(site.split.test).within(site.covered) if site.split.test else site.observed[:0]
    )
    results = analyse(inference, runs, settings, test, site.basin.m3s_per_mm_day)
    return {
        "files": {name: np.frombuffer(content, np.uint8) for name, content in _files(results, licensed)},
        "summary": frame_state(results.summary()),
        "problem": ". ".join(f"{label}: {run.verdict()}" for label, run in runs.items() if not run.converged),
    }


def _files(results: "BasinSensitivity", licensed: bool) -> Iterator[tuple[str, bytes]]:
    from reconstruct.report.figures.style import png

    yield from ((f"{name}.csv", csv_bytes(table)) for name, table in results.tables().items())
    yield from ((f"{name}.png", png(figure, 200)) for name, figure in _figures(results, licensed))
    for label, run in results.chains.items():
        stem = ("posterior" if run.converged else "unconverged") + f"_{label}" * (label != TRANSFORMED)
        with tempfile.TemporaryDirectory() as scratch:
            run.to_datatree().to_netcdf(file := Path(scratch, f"{stem}.nc"), engine="h5netcdf")
            yield file.name, file.read_bytes()


def _figures(results: "BasinSensitivity", licensed: bool) -> Iterator[tuple[str, "Figure"]]:
    from reconstruct.report.figures import sensitivity as figures

    yield "ranks", figures.ranks(results.ranks)
    if posteriors := results.posteriors:
        first, period = next(iter(posteriors.values())), list(results.observed)[-1]
        yield "posteriors", figures.posteriors({label: found.draws for label, found in posteriors.items()})
        yield "correlations", figures.correlations(first.draws.corr())
        yield "residuals", figures.residuals(first.residuals)
        bands = {
            label: (found.intervals[period], found.scores[period]) for label, found in posteriors.items()
        }
        # Figures are passed on.
        shown = results.observed[period] * (1 if licensed else np.nan)
        yield "bands", figures.bands(bands, shown, period)
    if design := results.factorial:
        yield "effects", figures.main_effects(design)
        if design.runs.index.nlevels > 1:
            yield "interactions", figures.interactions(design)
