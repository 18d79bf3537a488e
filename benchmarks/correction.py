"""What each correction does to a quick HBV's skill on test years, on the basins of `camels_us`."""

import tempfile

import numpy as np
import pandas as pd

from benchmarks.real_data import read_recipe
from benchmarks.tables import Tables
from reconstruct import open_study
from reconstruct.bias_correction.chain import chain_from
from reconstruct.evaluation.metrics import kge, nse
from reconstruct.models.contract import fitting_view
from reconstruct.models.hbv.model import Hbv
from reconstruct.pipeline.study.inputs import Site

MODEL = Hbv(folds=3, runs=1280)
CHAINS = {
    "`none`": "none",
    "`default`": "default",
    "`gamma` at strength 0.3, `linear_scaling` with `shrink: 4`": [
        {"kind": "gamma", "strength": 0.3},
        {"kind": "linear_scaling", "shrink": 4},
    ],
    "`paper`": "paper",
}
#: A river counts as intermittent if it is dry on more than this share of its test days.
INTERMITTENT = 0.05


def scores(site: Site) -> pd.DataFrame:
    case = site.case()
    prediction = MODEL.predict(case.basin, case.forcing, MODEL.prepare(fitting_view(case), seed=0), [])
    time, sim, held_out = (
        prediction.indexes["time"],
        *prediction[["runoff", "held_out"]].to_array().to_numpy(),
    )
    test, rows = site.observed.within(site.split.test).on_axis(time), {}
    for label, given in CHAINS.items():
        chain = chain_from(given)
        flow = test.means_of(
            chain.apply(chain.fit(sim, time, case.observed, held_out=held_out), sim, time), time
        )
        dry = np.mean(test.value == 0)
        missed = abs(np.mean(flow == 0) - dry) if dry > INTERMITTENT else np.nan
        rows[label] = {"nse": nse(flow, test.value), "kge": kge(flow, test.value), "dry": missed}
    table = pd.DataFrame(rows).T
    return table.assign(gain=table["nse"] - table["nse"].iloc[0])


def measure() -> Tables:
    with tempfile.TemporaryDirectory() as scratch, open_study(read_recipe("camels_us"), scratch, 1) as study:
        table = pd.concat(map(scores, study.sites.values()))
    yield (
        "skill",
        [
            {
                "Chain": label,
                "Median NSE": basins["nse"].median(),
                "Median KGE": basins["kge"].median(),
                "Basins that lose over 0.02 of NSE": int((basins["gain"] < -0.02).sum()),
                "That gain as much": int((basins["gain"] > 0.02).sum()),
                "Median error in the share of dry days": basins["dry"].median(),
                "Within 0.1": f"{(basins['dry'] <= 0.1).sum()} of {basins['dry'].count()}",
            }
            for label, basins in table.groupby(level=0, sort=False)
        ],
    )
