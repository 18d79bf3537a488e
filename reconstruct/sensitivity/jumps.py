"""DREAM's proposals, on a scale where the prior is the standard normal.

Differences between earlier states are DREAM's own jumps. They crawl where a posterior has twenty
dimensions and several modes, as a runoff model's has. So every other generation moves within and
between the components of a Gaussian mixture that is fitted to the earlier states.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

#: The shares of the parameters that a difference may change.
CROSSOVERS = np.array([0.1, 1 / 3, 2 / 3, 1.0])
#: The shares of a mixture move that may be fresh noise; 1 forgets the present state.
REFRESHMENTS = np.array([0.08, 0.16, 0.3, 0.55, 1.0])

_WHOLE_DIFFERENCES = 0.1
_SWITCHES = 0.5
_COMPONENTS = 12
_FITTED_STATES = 10_000


def differences(archive: np.ndarray, crossover: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one symmetric jump for each crossover rate, from one to three pairs of archived states."""
    count, dimensions = len(crossover), archive.shape[1]
    whole = rng.random(count) < _WHOLE_DIFFERENCES
    pairs = np.where(whole, 1, rng.integers(1, 4, count))
    picked = archive[rng.integers(len(archive), size=(2, 3, count))]
    difference = ((picked[0] - picked[1]) * (np.arange(3)[:, None] < pairs)[..., None]).sum(axis=0)
    changed = rng.random((count, dimensions)) < crossover[:, None]
    changed[np.arange(count), rng.integers(dimensions, size=count)] = True
    # The usual rate suits a Gaussian; shorter jumps are needed on curved ridges.
    rate = np.where(whole, 1.0, rng.uniform(0.1, 1, count) * 2.38 / np.sqrt(2 * pairs * changed.sum(axis=1)))
    return changed * (rate[:, None] * difference + rng.uniform(-1e-8, 1e-8, changed.shape))


@dataclass(frozen=True, eq=False)
class Mixture:
    """A Gaussian mixture: its components' weights, means, and the lower Cholesky factors of covariances."""

    weights: np.ndarray
    means: np.ndarray
    factors: np.ndarray

    @classmethod
    def fit(cls, archive: np.ndarray, rng: np.random.Generator) -> "Mixture":
        states = archive[rng.permutation(len(archive))[:_FITTED_STATES]]
        centre, scale = states.mean(axis=0), states.std(axis=0) + 1e-8
        count = int(np.clip(len(states) // (30 * len(centre)), 1, _COMPONENTS))
        seed = int(rng.integers(2**31))
        model = GaussianMixture(count, reg_covar=1e-3, max_iter=10, tol=0.02, random_state=seed)
        with warnings.catch_warnings():
            # A rough fit only costs efficiency: the Metropolis rule corrects for it.
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit((states - centre) / scale)
        factors = scale[:, None] * np.linalg.cholesky(model.covariances_)
        return cls(model.weights_, centre + scale * model.means_, factors)

    @cached_property
    def _whitening(self) -> tuple[np.ndarray, np.ndarray]:
        heights = np.log(self.weights) - np.log(np.diagonal(self.factors, axis1=1, axis2=2)).sum(axis=1)
        return np.linalg.inv(self.factors).swapaxes(1, 2), heights[:, None]

    def _whiten(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the points in each component's whitened coordinates, and its weighted log density there."""
        inverse, heights = self._whitening
        white = (points - self.means[:, None]) @ inverse
        return white, heights - 0.5 * (white * white).sum(axis=2)

    def propose(
        self, points: np.ndarray, refreshment: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Make a move that would leave the mixture itself unchanged.

        Returns the trial points and the log of the Hastings ratio.
        """
        count, fresh = len(points), refreshment[:, None]
        white, density = self._whiten(points)
        present = (density + rng.gumbel(size=density.shape)).argmax(axis=0)
        other = np.searchsorted(np.cumsum(self.weights)[:-1], rng.random(count))
        to = np.where(rng.random(count) < _SWITCHES, other, present)
        noise = rng.standard_normal(points.shape)
        moved = np.sqrt(1 - fresh**2) * white[present, np.arange(count)] + fresh * noise
        trial = self.means[to] + (self.factors[to] @ moved[..., None])[..., 0]
        return trial, np.logaddexp.reduce(density) - np.logaddexp.reduce(self._whiten(trial)[1])
