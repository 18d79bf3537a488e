"""Kyzylsuu to 2100 under the SSP2-4.5 temperature of a multi-model mean, with precipitation unchanged."""

import tempfile
from pathlib import Path
from typing import Any

import yaml

from benchmarks.mountains import kyzylsuu
from benchmarks.real_data import DATA, print_table
from reconstruct.pipeline.project import project


def recipe(**settings: Any) -> dict[str, Any]:
    temperature = {"file": f"{DATA}/tianshan_kyzylsuu/bias_correction_t2m/scenario.csv.gz", "units": "K"}
    climate = {"scenarios": ["ssp245"], "models": ["CMIP6 mean"], "forcing": {"tas": temperature}}
    given = kyzylsuu()
    return given | {
        "name": "kyzylsuu",
        "basins": given["basins"] | {"id": "LABEL_1"},
        "climate": climate | settings,
    }


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for response in ("simulator", "model"):
            Path(folder, "recipe.yaml").write_text(yaml.safe_dump(recipe(response=response)))
            release = project(Path(folder, "recipe.yaml"), workers=1).release
            changes = release.table("flow_change_spread").query("period == '2071-2100'")
            ice = release.store("yearly")["glacier_area_km2"].sel(scenario="ssp245", year=[2000, 2100])
            peaks = release.table("peak_water").itertuples()
            rows.append(
                {
                    "Response": response,
                    **dict(zip(changes["statistic"], changes["median"], strict=True)),
                    "Ice (km2)": " to ".join(f"{km2:.1f}" for km2 in ice.to_numpy().ravel()),
                    **{f"Peak of {one.series}": f"{one.year} ({one.timing})" for one in peaks},
                    **release.table("warming_response").drop(columns="basin").add_prefix("+4 degC: ").iloc[0],
                }
            )
    print_table(rows)


if __name__ == "__main__":
    main()
