"""Scores of a simulation against observations.

Each takes `sim` and `obs` as NumPy arrays of shape (..., time), pandas Series, or DataArrays with
the dimension `dim`. A step that is missing in either is left out. A score that is undefined, such
as the NSE of constant observations, is NaN.
"""

from collections.abc import Callable

import numpy as np

from reconstruct.evaluation.paired import ROUNDING, Values, anomaly, mean, over_time, ratio, variance

#: The limits of the S-test (Moriasi et al. 2007).
S_TEST_NSE, S_TEST_PBIAS, S_TEST_RSR = 0.5, 25.0, 0.7


def mae(sim: Values, obs: Values, *, dim: str = "time") -> Values:
    """Mean absolute error, in the unit of the data."""
    return over_time(lambda s, o: mean(np.abs(s - o)), sim, obs, dim=dim)


def rmse(sim: Values, obs: Values, *, dim: str = "time") -> Values:
    """Root mean square error, in the unit of the data."""
    return over_time(lambda s, o: np.sqrt(mean((s - o) ** 2)), sim, obs, dim=dim)


def rsr(sim: Values, obs: Values, *, dim: str = "time") -> Values:
    """RMSE over the standard deviation of the observations; 0 is perfect."""
    return over_time(lambda s, o: np.sqrt(ratio(mean((s - o) ** 2), variance(o))), sim, obs, dim=dim)


def nse(sim: Values, obs: Values, *, dim: str = "time") -> Values:
    """Nash-Sutcliffe efficiency, 1 - MSE / var(obs); 1 is perfect.

    Parameters
    ----------
    sim, obs : array, pandas.Series or xarray.DataArray
        Simulated and observed values in one unit. Arrays have time last; labelled series are matched by
        label. A step that is missing in either is left out.
    dim : str
        The time dimension of a DataArray.

    Returns
    -------
    float, array or xarray.DataArray
        NaN where the observations never vary.

    Examples
    --------
    >>> nse([[1, 2, 4, 9], [2, 2, 2, 9]], [1, 2, 3, np.nan]).round(3)
    array([0.5, 0. ])
    """
    return 1 - rsr(sim, obs, dim=dim) ** 2


def pbias(sim: Values, obs: Values, *, dim: str = "time") -> Values:
    """Percent bias, 100 sum(obs - sim) / sum(obs): positive when the simulation is too low.

    >>> float(pbias([1, 2], [2, 2]))
    25.0
    """
    return over_time(lambda s, o: 100 * ratio(mean(o - s), mean(o)), sim, obs, dim=dim)


def _correlation(sim: np.ndarray, obs: np.ndarray) -> np.ndarray:
    sim, obs = anomaly(sim), anomaly(obs)
    return ratio(mean(sim * obs), np.sqrt(mean(sim**2) * mean(obs**2)))


def correlation(sim: Values, obs: Values, *, dim: str = "time") -> Values:
    """Pearson's correlation."""
    return over_time(_correlation, sim, obs, dim=dim)


def r2(sim: Values, obs: Values, *, dim: str = "time") -> Values:
    """The square of Pearson's correlation."""
    return correlation(sim, obs, dim=dim) ** 2


def _kge(sim: np.ndarray, obs: np.ndarray) -> np.ndarray:
    spread = np.sqrt(ratio(variance(sim), variance(obs)))
    timing = np.where(spread == 0, 0.0, _correlation(sim, obs))
    return 1 - np.sqrt((timing - 1) ** 2 + (spread - 1) ** 2 + (ratio(mean(sim), mean(obs)) - 1) ** 2)


def kge(sim: Values, obs: Values, *, dim: str = "time") -> Values:
    """Kling-Gupta efficiency (2009); 1 is perfect.

    It is one minus the distance from (1, 1, 1) of the correlation, the ratio of standard deviations
    and the ratio of means. A constant simulation counts as uncorrelated.
    """
    return over_time(_kge, sim, obs, dim=dim)


def _s_test(sim: np.ndarray, obs: np.ndarray) -> np.ndarray:
    error = rsr(sim, obs)
    return (1 - error**2 >= S_TEST_NSE) & (np.abs(pbias(sim, obs)) <= S_TEST_PBIAS) & (error <= S_TEST_RSR)


def s_test(sim: Values, obs: Values, *, dim: str = "time") -> Values:
    """Tell whether NSE >= 0.5, abs(PBIAS) <= 25% and RSR <= 0.7. An undefined score fails."""
    return over_time(_s_test, sim, obs, dim=dim)


def _tail_bias(sim: np.ndarray, obs: np.ndarray, share: float) -> np.ndarray:
    """Percent by which the lowest `share` of the simulated values exceed the lowest observed ones."""
    count = np.ceil(share * (~np.isnan(obs)).sum(axis=-1, keepdims=True))
    inside = np.arange(obs.shape[-1]) < count
    simulated, observed = (np.where(inside, np.sort(values), 0).sum(axis=-1) for values in (sim, obs))
    return 100 * (ratio(simulated, observed) - 1)


def high_flow_bias(sim: Values, obs: Values, *, dim: str = "time") -> Values:
    """Percent error in the volume of the top 2% of the flow-duration curve; negative is too low."""
    return over_time(lambda s, o: _tail_bias(-s, -o, 0.02), sim, obs, dim=dim)


def low_flow_bias(sim: Values, obs: Values, *, dim: str = "time") -> Values:
    """Percent error in the volume of the bottom 30% of the flow-duration curve; negative is too low."""
    return over_time(lambda s, o: _tail_bias(s, o, 0.3), sim, obs, dim=dim)


def _skill_score(sim: np.ndarray, obs: np.ndarray, reference: np.ndarray) -> np.ndarray:
    error = mean((reference - obs) ** 2)
    explainable = (error > (ROUNDING * mean(obs)) ** 2) & (variance(obs) > 0)
    return 1 - ratio(mean((sim - obs) ** 2), error * explainable)


def skill_score(sim: Values, obs: Values, reference: Values, *, dim: str = "time") -> Values:
    """Return 1 - MSE(sim) / MSE(reference): above 0, the simulation beats the reference."""
    return over_time(_skill_score, sim, obs, reference, dim=dim)


METRICS: dict[str, Callable[..., Values]] = {
    metric.__name__: metric
    for metric in (nse, kge, pbias, rsr, s_test, r2, rmse, mae, high_flow_bias, low_flow_bias)
}


def scores(sim: Values, obs: Values, *, dim: str = "time") -> dict[str, Values]:
    """Compute every score of a simulation.

    Parameters
    ----------
    sim, obs : array, pandas.Series or xarray.DataArray
        Simulated and observed values in one unit. Arrays have time last; labelled series are matched by
        label. A step that is missing in either is left out.
    dim : str
        The time dimension of a DataArray.

    Returns
    -------
    dict
        ``nse``, ``kge``, ``pbias``, ``rsr``, ``s_test``, ``r2``, ``rmse``, ``mae``, ``high_flow_bias`` and
        ``low_flow_bias``, each reduced over time. One that is undefined is NaN.
    """
    return {name: metric(sim, obs, dim=dim) for name, metric in METRICS.items()}
