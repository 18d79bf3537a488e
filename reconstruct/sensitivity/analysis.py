"""One basin's sensitivity indices, its posterior, and the residuals, intervals and design that follow."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reconstruct.calibration.objectives import Objective
from reconstruct.core.periods import Observations, span
from reconstruct.core.seeds import generator
from reconstruct.core.wording import listed
from reconstruct.sensitivity import predictive
from reconstruct.sensitivity.chains import Chains
from reconstruct.sensitivity.confounding import posterior_ranges
from reconstruct.sensitivity.factorial import Factorial, factorial
from reconstruct.sensitivity.indices import morris, sobol
from reconstruct.sensitivity.problem import Inference, Screening, by_priority
from reconstruct.sensitivity.responses import flow_responses, seasonal_responses, summaries
from reconstruct.sensitivity.settings import RMSE, TRANSFORMED, Response, SensitivitySettings


@dataclass(frozen=True, eq=False)
class Posterior:
    """The posterior under one error model.

    Attributes
    ----------
    draws
        One column for each parameter.
    residuals
        Those of the likeliest set, on the training years.
    intervals, scores
        By period, "train" or "test": the prediction intervals and their scores.
    """

    draws: pd.DataFrame
    residuals: pd.DataFrame
    intervals: dict[str, pd.DataFrame]
    scores: dict[str, dict[str, float]]


@dataclass(frozen=True, eq=False)
class BasinSensitivity:
    """One basin's sensitivity analysis. Flows are in m3/s.

    Attributes
    ----------
    indices
        The tables of `morris` and `sobol` under those names, if they were asked for.
    chains, posteriors
        By error model. Only chains that have converged have a posterior.
    observed
        The training record, and then the test record if there is one.
    factorial
        Over the ranges of the transformed posterior, if there is one.
    correlated
        The sampled parameters that this posterior ties to others, each with those others.
    """

    screening: Screening
    indices: dict[str, pd.DataFrame]
    chains: Mapping[str, Chains]
    posteriors: dict[str, Posterior]
    observed: dict[str, pd.Series]
    factorial: Factorial | None
    correlated: dict[str, list[str]]

    def disjoint(self) -> list[str]:
        """Name the simulator's parameters whose 95% ranges under the two error models do not overlap."""
        if len(self.posteriors) < 2:
            return []
        first, second = (run.summary().loc[self.screening.sampled] for run in self.chains.values())
        return list(first.index[(first["p2.5"] > second["p97.5"]) | (second["p2.5"] > first["p97.5"])])

    def notes(self) -> list[str]:
        """Say what a reader of the tables and figures must know."""
        notes = [
            f"{name} changes flow as {listed(others)} can, so it is held at its calibrated value"
            for name, others in self.screening.passed_over.items()
        ]
        notes += [
            f"the record cannot tell {name} from {listed(others)}, so it is not crossed"
            for name, others in self.correlated.items()
        ]
        if disjoint := self.disjoint():
            notes.append(
                f"the two error models give 95% ranges that do not overlap for {listed(disjoint)}, so at "
                "least one posterior is too narrow; do not quote either as the parameters' uncertainty"
            )
        return notes

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that docs/how-to/sensitivity.md lists, by name."""
        by_errors = {"diagnostics": {errors: run.diagnostics for errors, run in self.chains.items()}}
        for errors, posterior in self.posteriors.items():
            parts = {
                "parameters": self.chains[errors].summary(),
                "correlations": posterior.draws.corr().rename_axis("parameter"),
                "residual_checks": predictive.residual_checks(posterior.residuals),
                "bands": pd.concat(posterior.intervals, names=["period"]),
                "scores": pd.DataFrame(posterior.scores).T.rename_axis("period"),
            }
            for name, table in parts.items():
                by_errors.setdefault(name, {})[errors] = table
        tables = {name: pd.concat(parts, names=["errors"]) for name, parts in by_errors.items() if parts}
        if self.factorial:
            tables |= {"factorial": self.factorial.terms, "factorial_runs": self.factorial.runs}
        if self.posteriors:
            names = tables["parameters"].index.get_level_values("parameter")
            tables["parameters"]["disjoint"] = names.isin(self.disjoint())
        partners = self.screening.passed_over | self.correlated
        confounded_with = [" ".join(partners.get(name, [])) for name in self.screening.ranks.index]
        return {"ranks": self.screening.ranks.assign(confounded_with=confounded_with)} | self.indices | tables

    def summary(self) -> pd.DataFrame:
        """Give each error model's convergence, beside its scores in each period."""
        rows: list[dict[str, object]] = []
        for errors, run in self.chains.items():
            worst = {"r_hat": run.diagnostics["r_hat"].max(), "ess": run.diagnostics["ess"].min()}
            row = {"errors": errors, "generations": run.generations, **worst}
            scores = self.posteriors[errors].scores if run.converged else {}
            rows += [row | {"period": period, **scores[period]} for period in scores] or [row]
        return pd.DataFrame(rows)


def analyse(
    inference: Inference,
    chains: Mapping[str, Chains],
    settings: SensitivitySettings,
    test: Observations,
    m3s_per_mm_day: float,
) -> BasinSensitivity:
    """Compute the sensitivity indices, and work out what follows from each error model's chains.

    `test` is only scored. It has the step of the training record, and may be empty.
    """
    periods = {"train": inference.observed} | ({"test": test} if len(test) else {})
    observed = {name: record.to_series() * m3s_per_mm_day for name, record in periods.items()}
    responses = settings.responses or seasonal_responses(inference.observed)
    posteriors, design = {}, None
    correlated: dict[str, list[str]] = {}
    for name, errors in settings.error_models.items():
        if not (run := chains[name]).converged:
            continue
        likelihood, intervals, scores = inference.likelihood(errors), {}, {}
        for period, record in periods.items():
            simulator, rng = inference.simulator(record), generator(inference.seed, "bands", period)
            runoff = predictive.prediction_intervals(likelihood, run, simulator, record, rng)
            intervals[period] = runoff * m3s_per_mm_day
            scores[period] = predictive.interval_scores(intervals[period], observed[period])
        draws = pd.DataFrame(run.sets(), columns=run.names)
        posteriors[name] = Posterior(draws, predictive.residuals(likelihood, run), intervals, scores)
        if name == TRANSFORMED:
            design, correlated = _crossed(inference, run, settings, responses, m3s_per_mm_day)
    indices = _indices(inference, settings, responses, m3s_per_mm_day)
    return BasinSensitivity(inference.screening, indices, chains, posteriors, observed, design, correlated)


def _indices(
    inference: Inference, settings: SensitivitySettings, responses: Mapping[str, Response], to_m3s: float
) -> dict[str, pd.DataFrame]:
    """Apply Morris's and Sobol's methods to RMSE and the responses, over every parameter's whole range."""
    simulator = inference.build(span(inference.observed))
    rmse, summarise = Objective(simulator, inference.observed, "rmse"), summaries(simulator.time, responses)

    def output(sets: np.ndarray) -> np.ndarray:
        flows = simulator(sets)
        return np.column_stack([rmse.of_flow(flows), summarise(flows)]) * to_m3s

    methods = {"morris": (morris, settings.points), "sobol": (sobol, settings.sobol_samples)}
    return {
        name: method(output, simulator.space, generator(inference.seed, name), size, [RMSE, *responses])
        for name, (method, size) in methods.items()
        if name in settings.methods
    }


def _crossed(
    inference: Inference,
    chains: Chains,
    settings: SensitivitySettings,
    responses: Mapping[str, Response],
    to_m3s: float,
) -> tuple[Factorial, dict[str, list[str]]]:
    """Cross the factors over their 95% posterior ranges, with the other parameters at their likeliest.

    Also returns the parameters that are confounded in the posterior, and so are no factors.
    """
    simulator = inference.simulator(inference.observed)
    space, runoff = simulator.space, flow_responses(simulator, responses)
    order = [name for name in by_priority(inference.screening.ranks, settings) if name in space.names]
    draws, base = chains.sets()[:, : len(space)], chains.best()[: len(space)]
    ranges, partners = posterior_ranges(space, draws, base, order)
    candidates = list(ranges)[: settings.factors] if isinstance(settings.factors, int) else settings.factors
    factors = {name: ranges[name] for name in candidates if name in ranges}
    return factorial(lambda sets: runoff(sets) * to_m3s, space, base, factors, list(responses)), partners
