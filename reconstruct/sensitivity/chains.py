"""Markov chains, their diagnostics, and their layout for ArviZ."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reconstruct.core.errors import ReconstructError

if TYPE_CHECKING:
    import xarray as xr


class NotConvergedError(ReconstructError):
    """Chains that have not mixed were asked for as a posterior."""


def r_hat(draws: np.ndarray, method: str = "rank") -> np.ndarray:
    """Return R-hat for each parameter of (chain, draw, parameter); infinite where chains never moved."""
    from arviz_stats.base import array_stats

    with np.errstate(invalid="ignore", divide="ignore"):
        found = array_stats.rhat(np.moveaxis(draws, -1, 0), method=method)
    return np.where(np.isnan(found), np.inf, found)


def effective_size(draws: np.ndarray) -> np.ndarray:
    """Return the bulk effective sample size for each parameter of (chain, draw, parameter)."""
    from arviz_stats.base import array_stats

    return array_stats.ess(np.moveaxis(draws, -1, 0), method="bulk")


@dataclass(frozen=True, eq=False)
class Chains:
    """The draws after burn-in, (chain, draw, parameter), and their log densities, (chain, draw)."""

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
        worst = self.diagnostics["r_hat"]
        found = (
            f"after {self.generations} generations, the worst R-hat is {worst.max():.3f} ({worst.idxmax()})"
        )
        if self.converged:
            return f"DREAM converged: {found}"
        return (
            f"DREAM has not converged, so there is no posterior: {found}. "
            "Raise sensitivity.sampler.max_generations, or lower sensitivity.sampled"
        )

    def summary(self) -> pd.DataFrame:
        """Tabulate each parameter's posterior beside its diagnostics."""
        sets = pd.DataFrame(self.sets(), columns=self.names)
        quantiles = sets.quantile([0.025, 0.5, 0.975]).set_axis(["p2.5", "median", "p97.5"]).T
        table = pd.concat([sets.agg(["mean", "std"]).T, quantiles], axis=1).assign(best=self.best())
        return table.join(self.diagnostics).rename_axis("parameter")

    def to_datatree(self) -> "xr.DataTree":
        """Return ArviZ's groups ``posterior`` and ``sample_stats``, or their ``warmup_`` ones if unmixed."""
        import xarray as xr

        dims = ("chain", "draw")
        coords = {dim: np.arange(size) for dim, size in zip(dims, self.log_density.shape, strict=True)}
        attrs = {
            "inference_library": "streamflow-reconstruct",
            "generations": self.generations,
            "converged": int(self.converged),
        }
        groups: dict[str, dict[str, tuple]] = {
            "posterior": {
                name: (dims, self.draws[..., k], self.diagnostics.loc[name].to_dict())
                for k, name in enumerate(self.names)
            },
            "sample_stats": {"lp": (dims, self.log_density)},
        }
        prefix = "" if self.converged else "warmup_"
        return xr.DataTree.from_dict(
            {prefix + group: xr.Dataset(variables, coords, attrs) for group, variables in groups.items()}
        )
