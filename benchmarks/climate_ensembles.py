"""25 CMIP6 models near Manaus: their ranks, and merged against separate ensembles on held-out years."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import numpy as np
import pandas as pd

from benchmarks.real_data import DATA, print_table
from reconstruct.climate.merging import merge_runs, scaled
from reconstruct.climate.reading import Ensemble, read_ensemble
from reconstruct.climate.screening import basin_means
from reconstruct.climate.selection import METHODS, rank_models
from reconstruct.climate.settings import HISTORICAL, Climate, Merger
from reconstruct.climate.weather import scenario_forcing
from reconstruct.core.basin import Bands, Basin
from reconstruct.core.errors import Findings
from reconstruct.forcing.build import basin_forcing, read_forcing

TRAIN, HELD_OUT, FUTURE = (1980, 2002), (2003, 2014), (2071, 2100)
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

    def read(sources: Any, period: Any, found: Findings) -> dict[str, Any]:
        with TemporaryDirectory() as scratch:
            run, more = read_forcing(sources, [basin], Path(scratch), found, period=period)[basin.id]()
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
    held, found = years(runs["held out"], HELD_OUT), {}
    for name, scale in (("pr", 30.44), ("tas", 1)):
        values = scale * held[name]
        found |= {
            f"{name} mean": values.mean(),
            f"{name} anomalies' SD": (values - values.groupby(values.index.month).transform("mean")).std(),
            f"{name} lowest": values.min(),
            f"{name} highest": values.max(),
            f"{name} RMSE": np.sqrt(((values - scale * observed[name]) ** 2).mean()),
        }
    if "ssp585" in runs:
        before, after = years(runs[HISTORICAL], TRAIN).mean(), years(runs["ssp585"], FUTURE).mean()
        found |= {
            "pr change (%)": 100 * (after["pr"] / before["pr"] - 1),
            "tas change": after["tas"] - before["tas"],
        }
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
    found: dict[str, list[Any]] = {"observed": [{"held out": observed}], "raw models": list(raw.values())}
    for model, runs in raw.items():
        pairs = [
            scaled(runs[HISTORICAL][name], years(observed, TRAIN)[name], [run[name] for run in runs.values()])
            for name in ("pr", "tas")
        ]
        own = {name: pd.DataFrame({"pr": pr, "tas": tas}) for name, pr, tas in zip(runs, *pairs, strict=True)}
        found.setdefault("separate, linear scaling", []).append(own)
        made = scenario_forcing(MANAUS, reference.sel(time=slice(str(TRAIN[1]))), banded[model], TRAIN)
        own = {name: basin_means(forcing, MANAUS) for name, forcing in made}
        found.setdefault("separate, change factors", []).append(own | {HISTORICAL: own["ssp585"]})
    for kind in get_args(Merger):
        chosen = dict.fromkeys(("pr", "tas"), models)
        found[f"merged, {kind}"] = [merge_runs(observed, raw, chosen, TRAIN, kind, np.random.default_rng(0))]
    return pd.DataFrame(
        {name: pd.DataFrame([describe(one, observed) for one in runs]).mean() for name, runs in found.items()}
    ).T


def main() -> None:
    reference, ensemble = manaus(DATA, scenarios=["ssp245", "ssp585"], baseline=TRAIN)
    print(f"{len(ensemble.found)} models. Left out: {ensemble.left_out}")
    ranking = rank_models(ensemble.observed, ensemble.modelled)
    ranks = ranking.table(ensemble.left_out).query("variable == 'all'")
    ranks = ranks.pivot(index="climate_model", columns="method", values="rank")[list(METHODS)]
    print_table(ranks.sort_values("taylor").reset_index().to_dict("records"))
    best = ranking.best("compromise", 3)
    for title, models in ((", ".join(best), best), ("all models", list(ensemble.runs))):
        print_table(
            compare_ensembles(reference, ensemble, models)
            .sort_index(axis=1)
            .reset_index(names=title)
            .to_dict("records")
        )


if __name__ == "__main__":
    main()
