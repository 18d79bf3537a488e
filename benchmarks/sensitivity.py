"""DREAM's speed beside spotpy's, and posteriors with and without the Box-Cox transform on test years."""

import contextlib
import io
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import spotpy

from benchmarks.compare import swat_recipe
from benchmarks.real_data import DATA
from benchmarks.tables import Rows, Tables
from reconstruct import open_study, sensitivity_analysis
from reconstruct.core.basin import Case
from reconstruct.core.periods import span
from reconstruct.models.hbv.model import Hbv
from reconstruct.sensitivity.chains import effective_size, r_hat
from reconstruct.sensitivity.dream import dream
from reconstruct.sensitivity.likelihood import Likelihood

#: Few enough parameters for spotpy's chains to mix, without which they would have no effective size.
SHARED = ("FC", "BETA", "K1", "K2", "PERC", "CFMAX")
SPOTPY_RUNS = 28_000
BASINS = 3

SWAT_RANGES = {
    "r__CN2.mgt": [-0.25, 0.25],
    "v__CH_K2.rte": [0, 50],
    "v__TIMP.bsn": [0.01, 1],
    "v__SMFMX.bsn": [1, 8],
    "v__ALPHA_BF.gw": [0.01, 1],
    "v__ALPHA_BNK.rte": [0.05, 1],
    "v__GW_DELAY.gw": [1, 200],
    "v__ESCO.hru": [0.1, 1],
    "r__SOL_AWC.sol": [-0.5, 0.5],
}


def cases() -> list[Case]:
    """Return the ten years from October 1998 of some CAMELS-US basins, evenly spaced in their list."""
    source = DATA / "camels_us"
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


def speed_row(sampler: str, case: Case, draws: np.ndarray, seconds: float) -> dict[str, Any]:
    size = effective_size(draws).min()
    return {
        "Sampler": sampler,
        "Basin": case.basin.id,
        "Parameters": draws.shape[2],
        "CPU s": f"{seconds:.1f}",
        "Worst R-hat": r_hat(draws).max(),
        "Least ESS": f"{size:.0f}",
        "ESS a second": f"{size / seconds:.1f}",
    }


def ours(case: Case, likelihood: Likelihood) -> dict[str, Any]:
    start = time.process_time()
    chains = dream(likelihood, likelihood.space)
    return speed_row("This package", case, chains.draws, time.process_time() - start)


def theirs(case: Case, likelihood: Likelihood) -> Rows:
    setup, start = Setup(likelihood), time.process_time()
    with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
        sampler = spotpy.algorithms.dream(setup, dbformat="ram", save_sim=False, random_state=0)
        # Option 2 is the Metropolis rule for a log likelihood.
        sampler.sample(SPOTPY_RUNS, convergence_limit=0, acceptance_test_option=2)
    seconds, length = time.process_time() - start, min(sampler.nChainruns)
    draws = sampler.bestpar[:, length // 2 : length]
    return [
        speed_row(f"spotpy {spotpy.__version__}", case, draws, seconds),
        speed_row("spotpy, were the model free", case, draws, seconds - setup.model_seconds),
    ]


def speed() -> Rows:
    basins = cases()
    small = likelihood_of(basins[0], Hbv(free=SHARED))
    # Imports are no part of either sampler's time.
    dream(lambda sets: -sets[:, 0], Hbv(free=("K1",)).simulator(basins[0].basin, basins[0].forcing).space)
    whole = [ours(case, likelihood_of(case, Hbv())) for case in basins]
    return [*theirs(basins[0], small), ours(basins[0], small), *whole]


def kyzylsuu(folder: Path) -> dict[str, Any]:
    source = DATA / "tianshan_kyzylsuu"
    era5 = {"file": str(source / "era5.csv"), "elevation": 3335.7}
    return {
        "name": "kyzylsuu",
        "basins": {
            "file": str(source / "catchment.geojson"),
            "id": "LABEL_1",
            "dem": str(source / "srtm_gee.tif"),
            "glaciers": {"file": str(source / "glacier_profile.csv"), "year": 2000},
        },
        "forcing": {
            "pr": era5 | {"variable": "RRR", "units": "mm/day"},
            "tas": era5 | {"variable": "T2", "units": "K"},
        },
        "gauges": {"file": str(source / "obs_runoff_example.csv"), "variable": "Qobs", "units": "m3/s"},
        "split": {"train": [2000, 2007], "test": [1982, 1999]},
        "model": "hbv",
        "sensitivity": {"sampled": 12},
    }


def huancane(folder: Path) -> dict[str, Any]:
    recipe = swat_recipe("Huancané", folder)
    recipe["model"]["parameters"] = SWAT_RANGES
    return recipe | {"sensitivity": {"factors": list(SWAT_RANGES)[:4]}}


def transform() -> Rows:
    rows = []
    for name, recipe in {"Kyzylsuu": kyzylsuu, "Huancané": huancane}.items():
        with tempfile.TemporaryDirectory() as scratch:
            found = sensitivity_analysis(recipe(Path(scratch)), scratch, workers=1)
        if found.problems:
            raise RuntimeError(found.problems)
        rows += [
            {
                "Basin": name,
                "Errors": row.errors,
                "Years": row.period,
                "NSE": f"{row.nse:.2f}",
                "PBIAS (%)": f"{row.pbias:.1f}",
                "Parameter interval holds": f"{row.parameter_coverage:.0%}",
                "Total interval holds": f"{row.total_coverage:.0%}",
                "Its width (m3/s)": f"{row.total_width:.1f}",
                "Interval score": f"{row.interval_score:.1f}",
            }
            for row in found.summary.sort_values("period", ascending=False, kind="stable").itertuples()
        ]
    return rows


def measure() -> Tables:
    yield "speed", speed()
    yield "transform", transform()
