"""Markov chains, their diagnostics, and their layout for ArviZ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats

from reconstruct.core.errors import ReconstructError


class NotConvergedError(ReconstructError):
    """Chains that have not mixed were asked for as a posterior."""


def r_hat(draws: np.ndarray, method: str = "rank") -> np.ndarray:
    """Return R-hat for each parameter of (chain, draw, parameter); infinite where chains never moved."""
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = array_stats.rhat(np.moveaxis(draws, -1, 0), method=method)
    return np.where(np.isnan(ratio), np.inf, ratio)


def effective_size(draws: np.ndarray) -> np.ndarray:
    """Return the bulk effective sample size for each parameter of (chain, draw, parameter)."""
    return array_stats.ess(np.moveaxis(draws, -1, 0), method="bulk")


@dataclass(frozen=True, eq=False)
class Chains:
    """Markov chains after burn-in.

    Attributes
    ----------
    names : list of str
        The parameters.
    draws : ndarray, (chain, draw, parameter)
    log_density : ndarray, (chain, draw)
    generations : int
        The length of the run, burn-in included.
    converged : bool
        Whether every R-hat fell below the limit. If not, `sets`, `best` and `summary` raise
        `NotConvergedError`.
    """

    names: list[str]
    draws: np.ndarray
    log_density: np.ndarray
    generations: int
    converged: bool

    @cached_property
    def diagnostics(self) -> pd.DataFrame:
        """Each parameter's rank-normalised split R-hat and effective sample size."""
        columns = {"r_hat": r_hat(self.draws), "ess": effective_size(self.draws)}
        return pd.DataFrame(columns, pd.Index(self.names, name="parameter"))

    def sets(self, count: int | None = None) -> np.ndarray:
        """Return the posterior as (set, parameter): all of it, or `count` sets spread over the chains."""
        if not self.converged:
            raise NotConvergedError(self.verdict())
        sets = self.draws.reshape(-1, len(self.names))
        return sets if count is None else sets[np.linspace(0, len(sets) - 1, count).astype(int)]

    def best(self) -> np.ndarray:
        """Return the likeliest set."""
        return self.sets()[self.log_density.argmax()]

    def verdict(self) -> str:
        """Say in a sentence whether the chains are a posterior."""
        name, ratio = self.diagnostics["r_hat"].agg(["idxmax", "max"])
        worst = f"after {self.generations} generations, the worst R-hat is {ratio:.3f} ({name})"
        if self.converged:
            return f"DREAM converged: {worst}"
        remedy = "Raise sensitivity.sampler.max_generations, or lower sensitivity.sampled"
        return f"DREAM has not converged, so there is no posterior: {worst}. {remedy}"

    def summary(self) -> pd.DataFrame:
        """Tabulate each parameter's posterior beside its diagnostics.

        Returns
        -------
        DataFrame
            By parameter: ``mean``, ``std``, ``p2.5``, ``median``, ``p97.5``, ``best``, ``r_hat`` and ``ess``.
        """
        sets = pd.DataFrame(self.sets(), columns=self.names)
        quantiles = sets.quantile([0.025, 0.5, 0.975]).set_axis(["p2.5", "median", "p97.5"]).T
        table = pd.concat([sets.agg(["mean", "std"]).T, quantiles], axis=1).assign(best=self.best())
        return table.join(self.diagnostics).rename_axis("parameter")

    def to_datatree(self) -> xr.DataTree:
        """Return ArviZ's groups ``posterior`` and ``sample_stats``, or their ``warmup_`` ones if unmixed."""
        dims = ("chain", "draw")
        coords = {dim: np.arange(size) for dim, size in zip(dims, self.log_density.shape, strict=True)}
        attrs = {
            "inference_library": "streamflow-reconstruct",
            "generations": self.generations,
            "converged": int(self.converged),
        }
        draws = {
            name: (dims, self.draws[..., k], self.diagnostics.loc[name].to_dict())
            for k, name in enumerate(self.names)
        }
        prefix, tree = "" if self.converged else "warmup_", xr.DataTree()
        tree[f"{prefix}posterior"] = xr.Dataset(draws, coords, attrs)
        tree[f"{prefix}sample_stats"] = xr.Dataset({"lp": (dims, self.log_density)}, coords, attrs)
        return tree
