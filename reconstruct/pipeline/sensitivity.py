"""``reconstruct sensitivity``: screen, sample and cross each basin's parameters, and write the results."""

import shutil
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from reconstruct.archive.names import file_stems
from reconstruct.core.errors import InputError
from reconstruct.core.periods import span
from reconstruct.core.seeds import generator
from reconstruct.core.settings import suggestion
from reconstruct.core.state import State
from reconstruct.models.conceptual import Conceptual
from reconstruct.pipeline.codec import frame_from, frame_state
from reconstruct.pipeline.inputs import Site
from reconstruct.pipeline.posterior import Checkpoint, Inference, conceptual_part
from reconstruct.pipeline.recipe import RecipeLike
from reconstruct.pipeline.study import Study, open_study
from reconstruct.report.figures import sensitivity as figures
from reconstruct.report.figures.style import save
from reconstruct.sensitivity.chains import Chains
from reconstruct.sensitivity.factorial import factorial, flow_responses, seasonal_responses
from reconstruct.sensitivity.likelihood import Likelihood
from reconstruct.sensitivity.predictive import band_summary, predictive_bands, residual_checks, residuals
from reconstruct.sensitivity.settings import Errors, SensitivitySettings

_MAIN, _PLAIN = "box-cox", "untransformed"
_CODE = ("pipeline.posterior",)
_DPI = 200

Runs = dict[str, tuple[Likelihood, Chains]]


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


@dataclass(frozen=True)
class _Job:
    site: Site
    model: Conceptual
    settings: SensitivitySettings
    seed: int
    variants: dict[str, tuple[Errors, Checkpoint]]
    folder: Path
    draft: Path

    def inference(self) -> Inference:
        return Inference(self.site.case(), self.model, self.settings, self.seed)


def sensitivity_analysis(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> SensitivityResult:
    """Run LH-OAT, DREAM and the factorial analysis on a recipe's simulator, for each basin.

    Results go to ``outputs/<name>/sensitivity/<basin>/``. A run that was interrupted, or that
    reached ``max_generations``, goes on from where it stopped. The arguments are those of `open_study`.
    """
    with open_study(recipe, workspace, workers, scheduler) as study:
        jobs, problems = _jobs(study)
        runs = {
            f"{name}: {variant}": (name, variant) for name, job in jobs.items() for variant in job.variants
        }
        keys = {label: jobs[name].variants[variant][1].key for label, (name, variant) in runs.items()}
        tasks = {label: partial(_sample, jobs[name], variant) for label, (name, variant) in runs.items()}
        for label, reason in study.runner.compute("sampling", keys, tasks).failed.items():
            problems[runs[label][0]] = reason
        jobs = {name: job for name, job in jobs.items() if name not in problems}
        keys = {name: job.variants[_MAIN][1].key for name, job in jobs.items()}
        outcome = study.runner.compute(
            "sensitivity", keys, {name: partial(_write, jobs[name]) for name in jobs}
        )
        written = {name: outcome.done[name].load() for name in jobs if name in outcome.done}
    problems |= outcome.failed | {
        name: found["problem"] for name, found in written.items() if found["problem"]
    }
    tables = [frame_from(found["summary"]) for found in written.values()]
    summary = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
    return SensitivityResult(summary, {name: jobs[name].folder for name in written}, problems)


def _jobs(study: Study) -> tuple[dict[str, _Job], dict[str, str]]:
    """Plan the wanted basins' work, and tell why any has none."""
    settings, model, seed = study.recipe.sensitivity, conceptual_part(study.recipe.model), study.recipe.seed
    known = [*study.sites, *study.left_out]
    wanted = settings.basins or known
    for name in wanted:
        if name not in known:
            raise InputError(f"sensitivity.basins: there is no basin {name!r}: {suggestion(name, known)}")
    variants = {_MAIN: settings.errors}
    if settings.untransformed and settings.errors.box_cox != 1:
        variants[_PLAIN] = settings.errors.model_copy(update={"box_cox": 1.0})
    # Only what steers the chains names them, so that they outlive a change of responses or of their limit.
    steering: list[object] = [settings.step, settings.sampler.chains, settings.sampler.r_hat, model, seed]
    steering += [settings.sampled, settings.points, settings.factors] if settings.sampled else []
    jobs, stems, runner = {}, file_stems(known), study.runner
    for name, site in study.sites.items():
        if name in wanted:
            inputs = [replace(site, observed=site.observed.within(site.split.train)), steering]
            kept = {
                variant: (
                    errors,
                    Checkpoint(runner.cache, runner.key("chains", [inputs, errors], _CODE, name)),
                )
                for variant, errors in variants.items()
            }
            folder, draft = (
                root / "sensitivity" / stems[name]
                for root in (study.workspace.outputs, study.workspace.scratch)
            )
            jobs[name] = _Job(site, model, settings, seed, kept, folder, draft)
    return jobs, {name: reason for name, reason in study.left_out.items() if name in wanted}


def _run(job: _Job, inference: Inference, variant: str) -> tuple[Likelihood, Chains]:
    errors, checkpoint = job.variants[variant]
    likelihood = inference.likelihood(errors)
    return likelihood, inference.sample(likelihood, checkpoint)


def _sample(job: _Job, variant: str) -> State:
    _run(job, job.inference(), variant)
    return {}


def _write(job: _Job) -> State:
    """Write a basin's results in a draft folder, which then takes the place of any earlier ones."""
    inference, draft = job.inference(), job.draft
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    runs = {variant: _run(job, inference, variant) for variant in job.variants}
    mixed = {variant: run for variant, run in runs.items() if run[1].converged}
    ranks = inference.screened.ranks
    tables = {
        "ranks": ranks,
        "diagnostics": _stacked({v: chains.diagnostics for v, (_, chains) in runs.items()}),
    }
    save(figures.ranks(ranks), draft / "ranks.png", dpi=_DPI)
    for variant, (_, chains) in runs.items():
        stem = ("posterior" if chains.converged else "unconverged") + (
            "" if variant == _MAIN else f"_{variant}"
        )
        chains.to_datatree().to_netcdf(draft / f"{stem}.nc", engine="h5netcdf")
    summary = pd.DataFrame(
        {
            "basin": job.site.basin.id,
            "errors": variant,
            "generations": chains.generations,
            "r_hat": chains.diagnostics["r_hat"].max(),
            "ess": chains.diagnostics["ess"].min(),
        }
        for variant, (_, chains) in runs.items()
    )
    if mixed:
        tables |= _posterior_tables(mixed, draft) | _prediction_tables(job, inference, mixed)
        summary = summary.merge(tables["scores"].reset_index(), "left", "errors")
    if _MAIN in mixed:
        tables |= _factorial_tables(inference, *mixed[_MAIN], draft)
    for name, table in tables.items():
        table.to_csv(draft / f"{name}.csv", float_format="%.6g")
    job.folder.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(job.folder, ignore_errors=True)
    shutil.move(draft, job.folder)
    problem = "\n".join(f"{v}: {chains.verdict()}" for v, (_, chains) in runs.items() if not chains.converged)
    return {"summary": frame_state(summary), "problem": problem}


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["errors"])


def _posterior_tables(runs: Runs, folder: Path) -> dict[str, pd.DataFrame]:
    draws = {
        variant: pd.DataFrame(chains.sets(), columns=chains.names) for variant, (_, chains) in runs.items()
    }
    correlations = {variant: sets.corr().rename_axis("parameter") for variant, sets in draws.items()}
    errors = {variant: residuals(*run) for variant, run in runs.items()}
    first = next(iter(runs))
    save(figures.posteriors(draws), folder / "posteriors.png", dpi=_DPI)
    save(figures.correlations(correlations[first]), folder / "correlations.png", dpi=_DPI)
    save(figures.residuals(errors[first]), folder / "residuals.png", dpi=_DPI)
    return {
        "parameters": _stacked({variant: chains.summary() for variant, (_, chains) in runs.items()}),
        "correlations": _stacked(correlations),
        "residual_checks": _stacked({variant: residual_checks(found) for variant, found in errors.items()}),
    }


def _prediction_tables(job: _Job, inference: Inference, runs: Runs) -> dict[str, pd.DataFrame]:
    site, train = job.site, inference.observed
    periods = {"train": train}
    if site.split.test:
        test = site.observed.within(site.split.test).within(site.covered)
        test = (
            test.monthly() if train.step == "monthly" else test[(test.days == 1) == (train.step == "daily")]
        )
        periods |= {"test": test} if len(test) else {}
    to_m3s = site.basin.m3s_per_mm_day
    obs = {period: observed.to_series() * to_m3s for period, observed in periods.items()}
    bands, scores = {}, {}
    for period, observed in periods.items():
        simulator = inference.simulator(span(observed))
        for variant, run in runs.items():
            rng = generator(inference.own_seed, "bands", period)
            bands[variant, period] = predictive_bands(*run, simulator, observed, rng) * to_m3s
            scores[variant, period] = band_summary(bands[variant, period], obs[period])
    shown = list(periods)[-1]
    drawn = figures.bands({v: (bands[v, shown], scores[v, shown]) for v in runs}, obs[shown], shown)
    save(drawn, job.draft / "bands.png", dpi=_DPI)
    return {
        "bands": pd.concat(bands, names=["errors", "period"]),
        "scores": pd.DataFrame.from_dict(scores, orient="index").rename_axis(["errors", "period"]),
    }


def _factorial_tables(
    inference: Inference, likelihood: Likelihood, chains: Chains, folder: Path
) -> dict[str, pd.DataFrame]:
    responses = inference.settings.responses or seasonal_responses(inference.observed)
    simulator, posterior = likelihood.simulator, chains.summary()
    ranges = {name: tuple(posterior.loc[name, ["p2.5", "p97.5"]]) for name in inference.screened.factors}
    runoff, to_m3s = flow_responses(simulator, responses), inference.case.basin.m3s_per_mm_day
    base = chains.best()[: len(simulator.space)]
    found = factorial(lambda sets: runoff(sets) * to_m3s, simulator.space, base, ranges, list(responses))
    save(figures.main_effects(found), folder / "effects.png", dpi=_DPI)
    if len(ranges) > 1:
        save(figures.interactions(found), folder / "interactions.png", dpi=_DPI)
    return {"factorial": found.terms, "factorial_runs": found.runs}
