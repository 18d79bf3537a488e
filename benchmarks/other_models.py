"""Skill and cost of the models that are not the default."""

import tempfile
from pathlib import Path

from benchmarks.real_data import first_basins, publish, read_recipe
from benchmarks.skill import skill_cells
from benchmarks.tables import Tables
from benchmarks.whole_runs import compile_kernels


def measure() -> Tables:
    runs = {
        (f"`{name}`", f"`{model}`"): read_recipe(name) | {"model": model}
        for name in ("camels_us", "camels_ch", "mopex")
        for model in ("lstm", "hbv")
    }
    tenth = first_basins(read_recipe("camels_us"), every=10)
    runs["Every tenth of `camels_us`", "`preset: paper`"] = tenth | {"preset": "paper"}
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        compile_kernels(Path(scratch))
        for number, ((name, model), recipe) in enumerate(runs.items()):
            cells = skill_cells(*publish(recipe, Path(scratch, str(number))))
            rows.append({"Recipe": name, "Model": model} | {k: cells[k] for k in ("NSE", "CPU s a basin")})
    yield "skill", rows
