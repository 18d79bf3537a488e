"""Where the real data and its recipes lie, and running a recipe as a user would."""

import os
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from benchmarks.whole_runs import measured

DATA = Path(os.environ.get("RECONSTRUCT_DATA", Path(__file__).parents[2] / "shared" / "data")).absolute()


def read_recipe(name: str) -> dict[str, Any]:
    """Read one of the recipes that lie beside the data, with its paths made absolute."""
    return yaml.safe_load(
        (DATA.parent / "recipes" / f"{name}.yaml").read_text().replace("../data", str(DATA))
    )


def first_basins(recipe: dict[str, Any], every: int) -> dict[str, Any]:
    """Keep the first of `every` so many basins of a recipe."""
    ids = pd.read_csv(recipe["basins"]["file"], dtype={"basin": str})["basin"]
    return recipe | {"basins": recipe["basins"] | {"only": ids[::every].tolist()}}


def publish(recipe: dict[str, Any], folder: Path) -> tuple[Path, float]:
    """Run a recipe in a new workspace with one worker. Return the release and the CPU seconds."""
    folder.mkdir(parents=True)
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    cost = measured("run", folder / "recipe.yaml", "--workers", 1)
    return folder / "outputs" / recipe["name"] / "1.0.0", cost.cpu_seconds


def scores_on_test_years(release: Path, step: str, series: str = "corrected") -> pd.DataFrame:
    """Read a release's scores, by basin."""
    skill = pd.read_csv(release / "skill.csv", dtype={"basin": str}).set_index("basin")
    return skill[(skill["period"] == "test") & (skill["series"] == series) & (skill["step"] == step)]
