"""One basin's posterior, and all that follows from it: residuals, intervals and the factorial design."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from reconstruct.core.periods import Observations, Period, span
from reconstruct.core.seeds import generator
from reconstruct.core.simulator import Simulator
from reconstruct.sensitivity import predictive
from reconstruct.sensitivity.chains import Chains
from reconstruct.sensitivity.factorial import Factorial, factorial, flow_responses, seasonal_responses
from reconstruct.sensitivity.likelihood import Likelihood
from reconstruct.sensitivity.problem import Screening, Subset
from reconstruct.sensitivity.settings import TRANSFORMED, Errors, SensitivitySettings


@dataclass(frozen=True, eq=False)
class Inference:
    """The inference problem of one basin: a screened simulator and its training record.

    Attributes
    ----------
    build
        Sets up the simulator for a period.
    observed
        Runoff in mm/day, at one step.
    """

    build: Callable[[Period], Simulator]
    observed: Observations
    screening: Screening
    seed: int

    def simulator(self, at: Observations) -> Subset:
        """Return the simulator of the sampled parameters, for the days of any record."""
        return Subset(self.build(span(at)), self.screening.sampled, self.screening.base)

    def likelihood(self, errors: Errors) -> Likelihood:
        return Likelihood(self.simulator(self.observed), self.observed, errors)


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
    chains, posteriors
        By error model. Only chains that have converged have a posterior.
    observed
        The training record, and then the test record if there is one.
    factorial
        Over the ranges of the transformed posterior, if there is one.
    """

    ranks: pd.DataFrame
    chains: Mapping[str, Chains]
    posteriors: dict[str, Posterior]
    observed: dict[str, pd.Series]
    factorial: Factorial | None

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that docs/sensitivity.md lists, by name."""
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
        tables = {name: pd.concat(parts, names=["errors"]) for name, parts in by_errors.items()}
        if self.factorial:
            tables |= {"factorial": self.factorial.terms, "factorial_runs": self.factorial.runs}
        return {"ranks": self.ranks} | tables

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
    """Work out what follows from each error model's chains.

    `test` is only scored. It has the step of the training record, and may be empty.
    """
    periods = {"train": inference.observed} | ({"test": test} if len(test) else {})
    observed = {name: record.to_series() * m3s_per_mm_day for name, record in periods.items()}
    posteriors, design = {}, None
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
            design = _crossed(inference, likelihood.simulator, run, settings, m3s_per_mm_day)
    return BasinSensitivity(inference.screening.ranks, chains, posteriors, observed, design)


def _crossed(
    inference: Inference, simulator: Simulator, chains: Chains, settings: SensitivitySettings, to_m3s: float
) -> Factorial:
    """Cross the factors over their 95% posterior ranges, with the other parameters at their likeliest."""
    responses = settings.responses or seasonal_responses(inference.observed)
    runoff, posterior = flow_responses(simulator, responses), chains.summary()
    ranges = {name: tuple(posterior.loc[name, ["p2.5", "p97.5"]]) for name in inference.screening.factors}
    base = chains.best()[: len(simulator.space)]
    return factorial(lambda sets: runoff(sets) * to_m3s, simulator.space, base, ranges, list(responses))
