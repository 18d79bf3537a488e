"""Posteriors with and without the Box-Cox transform, on the test years of Kyzylsuu and Huancane.

python -m benchmarks.boxcox [DATA] [--workspace DIR] [--only NAME]
"""

import argparse
import tempfile
from pathlib import Path

import yaml

from benchmarks.real_data import DATA
from benchmarks.swat_models import write_recipe
from reconstruct.pipeline.sensitivity import sensitivity_analysis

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


def kyzylsuu(data: Path, folder: Path) -> dict:
    source = data.absolute() / "tianshan_kyzylsuu"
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


def huancane(data: Path, folder: Path) -> dict:
    recipe = yaml.safe_load(write_recipe("huancane", data, folder).read_text())
    recipe["model"]["parameters"] = SWAT_RANGES
    return recipe | {"sensitivity": {"factors": list(SWAT_RANGES)[:4]}}


def main() -> None:
    cases = {"kyzylsuu": kyzylsuu, "huancane": huancane}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    parser.add_argument("--workspace", type=Path, help="Keep the recipes, chains and figures here.")
    parser.add_argument("--only", choices=cases)
    given = parser.parse_args()
    print("| Basin | Errors | R-hat | NSE | PBIAS | Parameter band | Total band | Width | Interval score |")
    print("|---" * 9 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name in [given.only] if given.only else cases:
            folder = (given.workspace or Path(scratch)) / name
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "reconstruct.yaml").write_text(
                yaml.safe_dump(cases[name](given.data, folder), sort_keys=False)
            )
            found = sensitivity_analysis(folder)
            if found.problems:
                raise SystemExit(str(found.problems))
            for row in found.summary.query("period == 'test'").itertuples():
                print(
                    f"| {name} | {row.errors} | {row.r_hat:.3f} | {row.nse:.2f} | {row.pbias:.1f} "
                    f"| {row.parameter_coverage:.0%} | {row.total_coverage:.0%} | {row.total_width:.1f} "
                    f"| {row.interval_score:.1f} |"
                )


if __name__ == "__main__":
    main()
