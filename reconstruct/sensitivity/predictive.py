"""What a posterior predicts, and whether its errors are what the likelihood assumes."""

import numpy as np
import pandas as pd
from scipy import stats

from reconstruct.calibration.sampling import in_batches
from reconstruct.core.periods import Observations
from reconstruct.core.simulator import Simulator
from reconstruct.evaluation.intervals import central_range, coverage, interval_score
from reconstruct.evaluation.metrics import correlation, nse, pbias
from reconstruct.sensitivity.chains import Chains
from reconstruct.sensitivity.likelihood import Likelihood

_DRAWS = 256
_INTERVALS = ("parameter", "total")


def prediction_intervals(
    likelihood: Likelihood, chains: Chains, simulator: Simulator, at: Observations, rng: np.random.Generator
) -> pd.DataFrame:
    """Return the posterior's median runoff and 90% intervals for the periods of `at`, in mm/day.

    The ``parameter`` interval is the spread of the simulations, and the ``total`` one adds Gaussian
    errors as large as each set's transformed ones on the training years. `simulator` has the
    likelihood's parameters, over any period; the values of `at` are unread.
    """
    sets = chains.sets(_DRAWS)
    parameters, errors = likelihood.split(sets)
    exponent = errors[:, :1]
    flows = in_batches(lambda batch: at.means_of(simulator(batch), simulator.time), parameters)
    noise = in_batches(likelihood.error_size, sets)[:, None] * rng.standard_normal(flows.shape)
    noisy = likelihood.restore(likelihood.transform(flows, exponent) + noise, exponent)
    table = pd.DataFrame({"median": np.median(flows, axis=0)}, at.to_series().index)
    for name, draws in zip(_INTERVALS, (flows, noisy), strict=True):
        table[f"{name}_lower"], table[f"{name}_upper"] = central_range(draws)
    return table


def interval_scores(intervals: pd.DataFrame, obs: pd.Series) -> dict[str, float]:
    """Score `prediction_intervals` on the dates of `obs`. Widths are in the data's unit."""
    table = intervals.loc[obs.index]
    scores = {"nse": nse(table["median"], obs), "pbias": pbias(table["median"], obs)}
    for name in _INTERVALS:
        lower, upper = table[f"{name}_lower"], table[f"{name}_upper"]
        scores |= {f"{name}_coverage": coverage(lower, upper, obs), f"{name}_width": (upper - lower).mean()}
    return scores | {"interval_score": interval_score(table["total_lower"], table["total_upper"], obs)}


def residuals(likelihood: Likelihood, chains: Chains) -> pd.DataFrame:
    """Return the likeliest set's flow, and its errors: raw, transformed, and then rid of their memory.

    The last are missing after a gap.
    """
    parameters, errors = likelihood.split(chains.best()[None])
    (exponent, phi), obs = errors[0], likelihood.observed
    sim = obs.means_of(likelihood.simulator(parameters)[0], likelihood.simulator.time)
    transformed = likelihood.transform(obs.value, exponent) - likelihood.transform(sim, exponent)
    innovation = np.where(likelihood.lag == 1, transformed - phi * np.roll(transformed, 1), np.nan)
    columns = {"sim": sim, "raw": obs.value - sim, "transformed": transformed, "innovation": innovation}
    return pd.DataFrame(columns, obs.to_series().index)


def residual_checks(errors: pd.DataFrame) -> pd.DataFrame:
    """Measure how far each kind of `residuals` is from constant-variance Gaussian white noise.

    All four columns are near zero for such noise. ``size_with_flow`` is the rank correlation of the
    error's size with the simulated flow.
    """
    rows = {}
    for name, error in errors.drop(columns="sim").items():
        rows[name] = {
            "size_with_flow": correlation(error.abs().rank(), errors["sim"].rank()),
            "lag_one": correlation(error, error.shift()),
            "skewness": stats.skew(error.dropna()),
            "excess_kurtosis": stats.kurtosis(error.dropna()),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("residual")
