"""Three forcing products at once, beside the first alone, on 68 CAMELS-US basins with the default model."""

import tempfile
from pathlib import Path

from benchmarks.real_data import publish, read_recipe, scores_on_test_years
from benchmarks.tables import Tables
from benchmarks.whole_runs import compile_kernels


def measure() -> Tables:
    together, rows = read_recipe("camels_us_products"), []
    recipes = {"Maurer": together | {"products": None}, "Maurer, Daymet and ERA5-Land": together}
    with tempfile.TemporaryDirectory() as folder:
        compile_kernels(Path(folder))
        for place, (products, recipe) in enumerate(recipes.items()):
            release, seconds = publish(recipe, Path(folder) / str(place))
            scores = scores_on_test_years(release, "daily")
            rows.append(
                {
                    "Products": products,
                    "Median NSE": scores["nse"].median(),
                    "Median KGE": scores["kge"].median(),
                    "Mean coverage": scores["coverage"].mean(),
                    "CPU seconds a basin": f"{seconds / len(scores):.1f}",
                }
            )
    yield "camels_us", rows
