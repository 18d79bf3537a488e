"""DREAM beside spotpy's on one HBV and one likelihood, and the time to a whole ten-year posterior.

python -m benchmarks.dream [DATA]
"""

import argparse
import contextlib
import io
import tempfile
import time
from pathlib import Path

import numpy as np
import spotpy
from threadpoolctl import threadpool_limits

from benchmarks.real_data import DATA
from reconstruct.core.basin import Case
from reconstruct.core.periods import span
from reconstruct.models.hbv.model import Hbv
from reconstruct.pipeline.study import open_study
from reconstruct.sensitivity.chains import effective_size, r_hat
from reconstruct.sensitivity.dream import dream
from reconstruct.sensitivity.likelihood import Likelihood

#: Few enough parameters for spotpy's chains to mix, without which they would have no effective size.
SHARED = ("FC", "BETA", "K1", "K2", "PERC", "CFMAX")
SPOTPY_RUNS = 28_000
BASINS = 3


def cases(data: Path) -> list[Case]:
    """Return the ten years from October 1998 of some CAMELS-US basins, evenly spaced in their list."""
    source = data.absolute() / "camels_us"
    file = str(source / "camels_us.nc")
    names = {"pr": "prcp", "tasmax": "tmax", "tasmin": "tmin"}
    header, *rows = (source / "basins.csv").read_text().splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch) / "basins.csv"
        table.write_text("\n".join([header, *rows[:: -(-len(rows) // BASINS)]]))
        recipe = {
            "name": "dream",
            "basins": {"file": str(table), "id": "basin"},
            "forcing": {name: {"file": file, "variable": variable} for name, variable in names.items()},
            "gauges": {"file": file, "variable": "q_obs"},
            "split": {"train": ["1998-10-01", "2008-09-30"]},
        }
        with open_study(recipe, scratch, workers=1) as study:
            return [site.case() for site in study.sites.values()]


def likelihood_of(case: Case, model: Hbv) -> Likelihood:
    likelihood = Likelihood(model.simulator(case.basin, case.forcing, span(case.observed)), case.observed)
    likelihood(likelihood.space.default[None])
    return likelihood


class Setup:
    """The same posterior, on the unit cube, as spotpy wants it."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, self.model_seconds = likelihood, 0.0
        self.priors = [spotpy.parameter.Uniform(f"p{k}", 0, 1) for k in range(len(likelihood.space))]

    def parameters(self) -> np.ndarray:
        return spotpy.parameter.generate(self.priors)

    def simulation(self, unit: list[float]) -> list[float]:
        start = time.process_time()
        density = self.likelihood(self.likelihood.space.from_unit(np.array([list(unit)])))
        self.model_seconds += time.process_time() - start
        return list(density)

    def evaluation(self) -> list[float]:
        return [0.0]

    def objectivefunction(self, simulation: list[float], evaluation: list[float]) -> float:
        return simulation[0]


def report(sampler: str, case: Case, draws: np.ndarray, seconds: float) -> None:
    size = effective_size(draws).min()
    print(
        f"| {sampler} | {case.basin.id} | {draws.shape[2]} | {seconds:.1f} | {r_hat(draws).max():.3f} "
        f"| {size:.0f} | {size / seconds:.1f} |",
        flush=True,
    )


def ours(case: Case, likelihood: Likelihood) -> None:
    start = time.process_time()
    chains = dream(likelihood, likelihood.space)
    report("reconstruct", case, chains.draws, time.process_time() - start)


def theirs(case: Case, likelihood: Likelihood) -> None:
    setup, start = Setup(likelihood), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
        sampler = spotpy.algorithms.dream(setup, dbformat="ram", save_sim=False, random_state=0)
        # Option 2 is the Metropolis rule for a log likelihood.
        sampler.sample(SPOTPY_RUNS, convergence_limit=0, acceptance_test_option=2)
    seconds, length = time.process_time() - start, min(sampler.nChainruns)
    draws = sampler.bestpar[:, length // 2 : length]
    report(f"spotpy {spotpy.__version__}", case, draws, seconds)
    report("spotpy, were the model free", case, draws, seconds - setup.model_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    basins = cases(parser.parse_args().data)
    small = likelihood_of(basins[0], Hbv(free=SHARED))
    dream(lambda sets: -sets[:, 0], Hbv(free=("K1",)).simulator(basins[0].basin, basins[0].forcing).space)
    print("| Sampler | Basin | Parameters | CPU seconds | Worst R-hat | Least ESS | ESS a second |")
    print("|---" * 7 + "|")
    with threadpool_limits(1):
        theirs(basins[0], small)
        ours(basins[0], small)
        for case in basins:
            ours(case, likelihood_of(case, Hbv()))


if __name__ == "__main__":
    main()
