"""Where the real data and its recipes lie, and running a recipe as a user would."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

DATA = Path(os.environ.get("RECONSTRUCT_DATA", Path(__file__).parents[2] / "shared" / "data")).absolute()


def read_recipe(name: str) -> dict[str, Any]:
    """Read one of the recipes that lie beside the data, with its paths made absolute."""
    return yaml.safe_load(
        (DATA.parent / "recipes" / f"{name}.yaml").read_text().replace("../data", str(DATA))
    )


def timed(*command: str | Path) -> float:
    """Run a Python module on one thread, and return its CPU seconds."""
    before = sum(os.times()[2:4])
    done = subprocess.run(
        [sys.executable, "-m", *command],
        capture_output=True,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )
    if done.returncode:
        sys.exit(done.stdout[-2000:] + done.stderr[-2000:])
    return sum(os.times()[2:4]) - before


def publish(recipe: dict[str, Any], folder: Path) -> tuple[Path, float]:
    """Run a recipe in a new workspace with one worker. Return the release and the CPU seconds."""
    folder.mkdir(parents=True)
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    seconds = timed("reconstruct", "run", folder / "recipe.yaml", "--workers", "1")
    return folder / "outputs" / recipe["name"] / "1.0.0", seconds


def scores_on_test_years(release: Path, step: str, series: str = "corrected") -> pd.DataFrame:
    """Read a release's scores, by basin."""
    skill = pd.read_csv(release / "skill.csv", dtype={"basin": str}).set_index("basin")
    return skill[(skill["period"] == "test") & (skill["series"] == series) & (skill["step"] == step)]


def print_table(rows: list[dict[str, Any]]) -> None:
    """Print rows as Markdown, with fractions to three decimals."""
    print("\n| " + " | ".join(rows[0]) + " |\n" + "|---" * len(rows[0]) + "|")
    for row in rows:
        print(
            "| "
            + " | ".join(f"{one:.3f}" if isinstance(one, float) else str(one) for one in row.values())
            + " |",
            flush=True,
        )
