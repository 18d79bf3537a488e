"""Kyzylsuu to 2100 under the SSP2-4.5 temperature of a multi-model mean, with precipitation unchanged."""

import tempfile
from pathlib import Path
from typing import Any

import yaml

from benchmarks.mountains import kyzylsuu
from benchmarks.real_data import DATA, print_table
from reconstruct.pipeline.project import project


def recipe() -> dict[str, Any]:
    temperature = {"file": f"{DATA}/tianshan_kyzylsuu/bias_correction_t2m/scenario.csv.gz", "units": "K"}
    climate = {"scenarios": ["ssp245"], "models": ["CMIP6 mean"], "forcing": {"tas": temperature}}
    return kyzylsuu() | {"name": "kyzylsuu", "climate": climate}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "recipe.yaml").write_text(yaml.safe_dump(recipe()))
        release = project(Path(folder, "recipe.yaml"), workers=1).release
        changes = release.table("flow_change_spread").pivot(
            index="period", columns="statistic", values="median"
        )
        ice = release.store("yearly")["glacier_area_km2"].sel(scenario="ssp245", year=[2000, 2050, 2100])
        for table in (changes.reset_index(), release.table("peak_water"), ice.to_dataframe().reset_index()):
            print_table(table.to_dict("records"))


if __name__ == "__main__":
    main()
