"""Persistent Gaussian noise that is correlated between basins, though each basin draws it alone.

Each step of time has a plane wave of random direction, length and phase, which all basins read at their own
position. The values are exactly normal, and their correlation falls exponentially with distance. They
depend on the seed, the basin and the date alone: not on the period, nor on the other basins of the recipe.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special
from scipy.signal import lfilter

from reconstruct.core.basin import Basin
from reconstruct.core.seeds import generator
from reconstruct.core.sphere import EARTH_RADIUS_KM

REALISATIONS = 30
#: Normal scores of evenly spaced probabilities, one for each realisation.
EVEN_SCORES = special.ndtri((np.arange(REALISATIONS) + 0.5) / REALISATIONS).astype(np.float32)

#: Two basins' errors have the correlation ``_SHARED * exp(-distance / _RANGE_KM)``.
_SHARED, _RANGE_KM = 0.5, 200.0
#: The noise repeats after this many days, which is 179 years, or this many months.
_CYCLE = 2**16
#: Slow noise is drawn this many times in each of its time scales, and interpolated.
_STEPS_PER_SCALE = 10


@lru_cache(maxsize=32)
def _waves(seed: int, name: str, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw each step's wave vector, in radians per km, and each realisation's two amplitudes."""
    rng = generator(seed, "realisations", name)
    # Cauchy's distribution is the spectrum of an exponential correlation.
    vectors = rng.standard_normal((steps, 3)) / np.abs(rng.standard_normal((steps, 1))) / _RANGE_KM
    return vectors, rng.standard_normal((2, REALISATIONS, steps), np.float32)


@dataclass(frozen=True)
class Noise:
    """The random numbers of one basin. Streams of different names are independent."""

    basin: Basin
    seed: int

    def _white(self, name: str, first: int, after: int, cycle: int) -> np.ndarray:
        """Return independent standard normal values, as (realisation, step)."""
        vectors, amplitudes = _waves(self.seed, name, cycle)
        lat, lon = np.radians([self.basin.lat, self.basin.lon])
        place = EARTH_RADIUS_KM * np.array(
            [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
        )
        chance, turn = generator(self.seed, self.basin.id, "realisations", name).random((2, cycle))
        phase = np.where(chance < np.sqrt(_SHARED), vectors @ place, 2 * np.pi * turn).astype(np.float32)
        turns = range(first - first % cycle, after, cycle)
        stretches = [slice(max(first - start, 0), after - start) for start in turns]
        return np.hstack(
            [
                amplitudes[0, :, at] * np.cos(phase[at]) + amplitudes[1, :, at] * np.sin(phase[at])
                for at in stretches
            ]
        )

    def persistent(self, name: str, scale: float, first: int, after: int) -> np.ndarray:
        """Return AR(1) noise of unit variance, as (realisation, time).

        Times run from `first` to before `after`. They and the time `scale` count days or months since 1970.
        """
        step = max(int(scale / _STEPS_PER_SCALE), 1)
        memory, start = np.exp(-step / scale), (first - int(8 * scale)) // step
        white = self._white(name, start, after // step + 2, _CYCLE // step)
        series = lfilter(np.array([np.sqrt(1 - memory**2)], "f4"), np.array([1, -memory], "f4"), white)
        if step > 1:
            ramp = np.tile(np.linspace(0, 1, step, endpoint=False, dtype=np.float32), series.shape[1] - 1)
            series = series[:, :-1].repeat(step, axis=1) + np.diff(series).repeat(step, axis=1) * ramp
        return series[:, first - start * step : after - start * step]

    def constant(self, name: str) -> np.ndarray:
        """Return the `EVEN_SCORES` in random order, as (realisation, 1)."""
        return EVEN_SCORES[self._white(name, 0, 1, 1).argsort(axis=0).argsort(axis=0)]
