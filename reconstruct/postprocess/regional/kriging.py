"""Weights from distance and nesting, for neighbours that share no years with a basin's own gauge."""

from collections.abc import Sequence

import numpy as np

from reconstruct.postprocess.regional.errors import GaugeErrors, Update, from_root, reporting_sets, to_root

#: An update that is expected to take away less than this share of the squared error is not made.
_LEAST_EXPLAINED = 0.03
#: How far a neighbour's observed flow takes the place of its error: 0 passes the error on, and 1 the flow.
_OF_FLOW = 0.15
#: Before the neighbours' records are seen, the expected correlations count as this many pairs of gauges.
_PRIOR_PAIRS = 0.5


def kriged_updates(
    sim: np.ndarray, neighbours: Sequence[GaugeErrors], correlation: np.ndarray
) -> list[Update]:
    """Update a simulation by simple kriging of the errors of whichever neighbours report.

    `correlation` is the expected one, between the basin (first) and the neighbours. It is scaled to what the
    neighbours show among themselves, so that nothing is passed on in a region whose errors are unrelated.
    """
    errors = np.stack([other.error for other in neighbours]) + 0 * sim
    reporting = np.isfinite(errors)
    if not sim[reporting.any(axis=0)].any():
        return []
    mean = float(sim[reporting.any(axis=0)].mean())
    root = to_root(sim, mean)
    differences = np.stack([other.root for other in neighbours]) - root
    errors, differences = _anomalies(errors, reporting), _anomalies(differences, reporting)
    between = correlation[1:, 1:]
    to_basin = correlation[0, 1:] * _likeness(errors, reporting, between)
    passed_on, updates = errors + _OF_FLOW * differences, []
    is_daily = np.array([other.is_daily for other in neighbours])
    for gauges, days in reporting_sets(reporting):
        weights = np.linalg.solve(
            between[np.ix_(gauges, gauges)] + 0.05 * np.eye(len(gauges)), to_basin[gauges]
        )
        if (explained := weights @ to_basin[gauges]) >= _LEAST_EXPLAINED:
            flow = from_root(root[days] + weights @ passed_on[np.ix_(gauges, days)], mean)
            of_days = explained if is_daily[gauges].any() else explained / 2
            by_gauge = dict(zip(gauges.tolist(), weights.tolist(), strict=True))
            updates.append(
                Update(days, flow, by_gauge, 1 - of_days, np.sqrt(1 - of_days), np.sqrt(1 - explained))
            )
    return updates


def _anomalies(values: np.ndarray, reporting: np.ndarray) -> np.ndarray:
    """Take away each row's mean over the days on which it reports, and give zero on the others."""
    means = np.where(reporting, values, 0).sum(axis=1) / np.maximum(reporting.sum(axis=1), 1)
    return np.where(reporting, values - means[:, None], 0)


def _likeness(errors: np.ndarray, reporting: np.ndarray, expected: np.ndarray) -> float:
    """Regress the neighbours' correlations with each other on the expected ones, and give the slope."""
    present = reporting.astype(float)
    squares = np.square(errors) @ present.T
    measured = errors @ errors.T / np.sqrt(squares * squares.T + 1e-30)
    pairs = np.triu((present @ present.T >= 365) & (expected < 1), 1)
    prior = _PRIOR_PAIRS * np.mean(expected[pairs] ** 2) if pairs.any() else 1.0
    return float(
        np.clip(
            (measured[pairs] @ expected[pairs] + prior) / (expected[pairs] @ expected[pairs] + prior), 0, 1
        )
    )
