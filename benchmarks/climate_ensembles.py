"""25 CMIP6 models near Manaus: merged against separate ensembles on held-out years."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import numpy as np
import pandas as pd

from benchmarks.real_data import DATA
from benchmarks.tables import Tables
from reconstruct.climate.downscaling import scenario_forcing
from reconstruct.climate.merging import merge_runs
from reconstruct.climate.reading import Ensemble, read_ensemble
from reconstruct.climate.screening import basin_means
from reconstruct.climate.settings import HISTORICAL, Climate, Merger
from reconstruct.core.basin import Bands, Basin
from reconstruct.core.errors import Findings
from reconstruct.forcing.build import basin_forcing, read_forcing

TRAIN, HELD_OUT, FUTURE = (1980, 2002), (2003, 2014), (2071, 2100)
MEAN_MONTH_DAYS = 30.44
VARIABLES = ("pr", "tas", "tasmin", "tasmax")


def place(name: str, lat: float, lon: float) -> Basin:
    """Stand in for a basin where the data are regional means without an outline."""
    units = np.zeros((1, 3, 3))
    units[0, 0, 2] = 1
    return Basin(name, 1000.0, lat, lon, Bands(np.zeros(1), np.zeros((1, 2)), units))


MANAUS = place("manaus", -2.41, -59.833)


def read_models(
    basin: Basin, forcing: Mapping[str, Any], climate: Mapping[str, Any], **options: Any
) -> tuple[Any, Ensemble]:
    """Read a recipe's ``forcing`` and ``climate`` for a basin that has no gauge, as `project` would."""

    def read(sources: Any, found: Findings) -> dict[str, Any]:
        with TemporaryDirectory() as scratch:
            run, more = read_forcing(sources, [basin], Path(scratch), found)[basin.id]()
        found.add(*more)
        return {} if run is None else {basin.id: run.copy}

    reference = basin_forcing(forcing, [basin], findings=Findings(), **options)[basin.id]
    return reference, read_ensemble(Climate(**climate), [basin], {basin.id: reference.copy}, read, Findings())


def manaus(data: Path, **settings: Any) -> tuple[Any, Ensemble]:
    observed = {"file": data / "cmip6_manaus" / "xavier_aggregated.csv"}
    table = {
        "file": data / "cmip6_manaus" / "cmip6_monthly.csv.gz",
        "where": {"source_id": "{model}", "experiment_id": "{scenario}"},
    }
    return read_models(
        MANAUS,
        {name: observed | {"units": "mm/month" if name == "pr" else "degC"} for name in VARIABLES},
        {"forcing": {name: table | {"units": "kg m-2 s-1" if name == "pr" else "K"} for name in VARIABLES}}
        | settings,
    )


def years(table: Any, span: tuple[int, int]) -> Any:
    return table.loc[str(span[0]) : str(span[1])]


def describe(runs: Mapping[str, pd.DataFrame], observed: pd.DataFrame) -> dict[str, float]:
    held = years(runs["held out"], HELD_OUT)
    rain = MEAN_MONTH_DAYS * held["pr"]
    found = {
        "Wettest month (mm)": rain.max(),
        "RMSE": np.sqrt(((rain - MEAN_MONTH_DAYS * observed["pr"]) ** 2).mean()),
    }
    if "ssp585" in runs:
        before, after = years(runs[HISTORICAL], TRAIN).mean(), years(runs["ssp585"], FUTURE).mean()
        found["Change in rain (%)"] = 100 * (after["pr"] / before["pr"] - 1)
        found["Warming (°C)"] = after["tas"] - before["tas"]
    return found


def compare_ensembles(reference: Any, ensemble: Ensemble, models: list[str]) -> pd.DataFrame:
    """Describe held-out months and the change under SSP5-8.5; for separate models, by the models' mean."""
    observed, banded = basin_means(reference, MANAUS), {}
    for model in models:
        history, future = (ensemble.runs[model][name][MANAUS.id]() for name in (HISTORICAL, "ssp585"))
        parts = {HISTORICAL: TRAIN, "held out": HELD_OUT}
        banded[model] = {name: history.sel(time=slice(*map(str, span))) for name, span in parts.items()} | {
            "ssp585": future
        }
    raw = {
        model: {name: basin_means(run, MANAUS) for name, run in runs.items()}
        for model, runs in banded.items()
    }
    found: dict[str, list[Any]] = {"Observed": [{"held out": observed}], "Raw models": list(raw.values())}
    for method in ("linear_scaling", "change_factors", "quantile_delta"):
        for runs in banded.values():
            made = scenario_forcing(MANAUS, reference.sel(time=slice(str(TRAIN[1]))), runs, TRAIN, method)
            own = {name: basin_means(forcing, MANAUS) for name, forcing in made}
            found.setdefault(f"Separate, `{method}`", []).append(own | {HISTORICAL: own["ssp585"]})
    for kind in get_args(Merger):
        chosen = dict.fromkeys(("pr", "tas"), models)
        found[f"Merged, `{kind}`"] = [
            merge_runs(observed, raw, chosen, TRAIN, kind, np.random.default_rng(0))
        ]
    means = [
        pd.DataFrame([describe(one, observed) for one in runs]).mean().to_dict() for runs in found.values()
    ]
    return pd.DataFrame(means, list(found))


def measure() -> Tables:
    reference, ensemble = manaus(DATA, scenarios=["ssp245", "ssp585"], baseline=TRAIN, calibration=TRAIN)
    table = compare_ensembles(reference, ensemble, list(ensemble.runs))
    digits = {"Warming (°C)": 1}
    rows = [
        {"Held-out months": name}
        | {key: f"{one:.{digits.get(key, 0)}f}" for key, one in row.dropna().items()}
        for name, row in table.iterrows()
    ]
    yield "ensembles", rows
