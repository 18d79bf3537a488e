"""Quantile delta mapping beside xsdba's, on a climate model and observations near Berlin."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.climate_ensembles import place
from benchmarks.real_data import DATA
from benchmarks.tables import Rows, Tables
from benchmarks.timing import best_time
from reconstruct.climate.downscaling import scenario_forcing
from reconstruct.climate.quantile_delta import QuantileDeltaMapping
from reconstruct.core.periods import Observations
from reconstruct.forcing.pet import add_pet

LEVELS = {"pr": (0.75, 0.95, 0.99), "tas": (0.01, 0.5, 0.99)}
WET_MM = 1.0
#: The statistics that the manual shows, and their headings.
SHOWN = {
    "pr": {
        "mean": "Precipitation, mean (mm/day)",
        "quantile 0.95": "95th percentile",
        "quantile 0.99": "99th percentile",
        "wet days (%)": "Days with 1 mm or more (%)",
    },
    "tas": {
        "mean": "Temperature, mean (°C)",
        "quantile 0.01": "1st percentile",
        "quantile 0.99": "99th percentile",
    },
}

Adjust = Callable[[xr.DataArray, xr.DataArray, list[xr.DataArray]], list[np.ndarray]]


def load(data: Path, name: str) -> list[xr.DataArray]:
    """Return the observations, the model's history and its future as (cell, time), in mm/day or degC."""
    arrays = []
    for run in ("obs-hist", "sim-hist", "sim-fut"):
        values = xr.load_dataset(next((data / "cmip_isimip_daily").glob(f"{name}_{run}_*.nc")))[name]
        cells = values.to_numpy().reshape(-1, values.sizes["time"]).astype(float)
        cells, units = (cells * 86400, "mm/d") if name == "pr" else (cells - 273.15, "degC")
        arrays.append(xr.DataArray(cells, {"time": values.time}, ("cell", "time"), name, {"units": units}))
    return arrays


def ours(obs: xr.DataArray, sim: xr.DataArray, runs: list[xr.DataArray]) -> list[np.ndarray]:
    # xsdba ranks each run as a whole, so the window is as long as the longest.
    mapping, days = QuantileDeltaMapping(additive=obs.name == "tas", window=36), obs.indexes["time"]
    states = [
        mapping.fit(model, days, Observations.from_series(pd.Series(seen, days)), paired=False)
        for seen, model in zip(obs.to_numpy(), sim.to_numpy(), strict=True)
    ]
    return [
        np.stack(
            [
                mapping.apply(state, row, run.indexes["time"])
                for state, row in zip(states, run.to_numpy(), strict=True)
            ]
        )
        for run in runs
    ]


def xsdbas(obs: xr.DataArray, sim: xr.DataArray, runs: list[xr.DataArray]) -> list[np.ndarray]:
    import xsdba

    if obs.name == "pr":
        # A ratio needs its zeros replaced by traces.
        obs, sim, *runs = (
            xsdba.processing.jitter_under_thresh(one, "0.01 mm/d") for one in (obs, sim, *runs)
        )
    kind = "*" if obs.name == "pr" else "+"
    fitted = xsdba.QuantileDeltaMapping.train(obs, sim, nquantiles=100, group="time.month", kind=kind)
    return [fitted.adjust(run).transpose("cell", "time").to_numpy() for run in runs]


def summary(values: np.ndarray, name: str) -> pd.Series:
    found = {"mean": values.mean()} | {f"quantile {p:g}": np.quantile(values, p) for p in LEVELS[name]}
    return pd.Series(found | ({"wet days (%)": 100 * np.mean(values >= WET_MM)} if name == "pr" else {}))


def held_out(data: Path, name: str, methods: dict[str, Adjust]) -> pd.DataFrame:
    """Fit on odd years and describe the adjusted even years, then the reverse."""
    obs, sim, _ = load(data, name)
    odd = obs["time"].dt.year.to_numpy() % 2 == 1
    found = {"observed": obs.to_numpy(), "model": sim.to_numpy()}
    for method, adjust in methods.items():
        found[method] = np.hstack(
            [adjust(obs[:, half], sim[:, half], [sim[:, ~half]])[0] for half in (odd, ~odd)]
        )
    return pd.DataFrame({label: summary(values, name) for label, values in found.items()})


def change_signal(
    data: Path, name: str, methods: dict[str, Adjust]
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """Return the change to 2065-2100, in % or degC and averaged over the months, and the adjusted futures."""
    obs, *runs = load(data, name)
    pairs = {"model": [run.to_numpy() for run in runs]} | {
        key: one(obs, runs[0], runs) for key, one in methods.items()
    }

    def change(pair: list[np.ndarray]) -> pd.Series:
        before, after = (
            pd.DataFrame(
                [summary(values[:, run["time"].dt.month.to_numpy() == month], name) for month in range(1, 13)]
            )
            for values, run in zip(pair, runs, strict=True)
        )
        return (100 * (after / before - 1) if name == "pr" else after - before).mean().iloc[:4]

    return pd.DataFrame({key: change(pair) for key, pair in pairs.items()}), {
        key: pair[1] for key, pair in pairs.items()
    }


def storms(pr: pd.Series) -> pd.Series:
    statistics = {
        "Wettest day of a year (mm)": pr.resample("YS").max().mean(),
        "Wettest five days": pr.rolling(5).sum().resample("YS").max().mean(),
        "Days with 1 mm or more": (pr >= WET_MM).resample("YS").sum().mean(),
    }
    return pd.Series(statistics)


def from_months(data: Path) -> Rows:
    """Downscale the model from its days, and from its monthly means alone, and compare their storms."""
    basin, pr, tas, results = place("berlin", 52.5, 13.4), load(data, "pr"), load(data, "tas"), {}
    for cell in range(len(pr[0])):
        observed, *daily = (
            add_pet(xr.Dataset({"pr": rain[cell], "tas": warmth[cell]}).expand_dims(band=1, axis=1), basin)
            for rain, warmth in zip(pr, tas, strict=True)
        )
        monthly = [run.resample(time="MS").mean(keep_attrs=True) for run in daily]
        results["Observed", "past", cell] = storms(observed["pr"][:, 0].to_series())
        for name, (runs, method) in {
            "From its days": (daily, "quantile_delta"),
            "From its months": (monthly, "quantile_delta"),
            "`change_factors`": (monthly, "change_factors"),
        }.items():
            runs = dict(zip(("historical", "future"), runs, strict=True))
            [(_, forcing)] = scenario_forcing(basin, observed, runs, (1979, 2014), method)
            days = forcing["pr"][:, 0].to_series()
            results[name, "past", cell], results[name, "future", cell] = map(
                storms, (days[:"2014"], days["2065":])
            )
    means, rows = pd.DataFrame(results).T.groupby(level=[0, 1], sort=False).mean(), []
    for name, past in means.xs("past", level=1).iterrows():
        cells = past.map("{:.0f}".format)
        if (name, "future") in means.index:
            cells += (means.loc[name, "future"] / past - 1).map(" ({:+.0%})".format)
        rows.append({"1979-2014 (change to 2065-2100)": name, **cells})
    return rows


def measure() -> Tables:
    yield "monthly", from_months(DATA)
    methods, rows, speeds = {"ours": ours, "xsdba": xsdbas}, [], []
    for name, shown in SHOWN.items():
        held, (change, futures) = held_out(DATA, name, methods), change_signal(DATA, name, methods)
        held.columns = ["Observed", "Raw model", "Ours", "xsdba"]
        change.columns = ["Change in the model", "In ours", "In xsdba's"]
        table = held.map("{:.2f}".format).join(change.map(("{:+.1f}%" if name == "pr" else "{:+.2f}").format))
        rows += [{"Held-out years": heading, **table.loc[key]} for key, heading in shown.items()]
        obs, *runs = load(DATA, name)
        own, peer = (best_time(partial(one, obs, runs[0], runs))[0] for one in methods.values())
        agreement = np.corrcoef(*(futures[method].ravel() for method in methods))[0, 1]
        speeds.append(
            {
                "A fit and both adjustments": shown["mean"].partition(",")[0],
                "Ours (CPU s)": own,
                "xsdba (CPU s)": peer,
                "Times as fast": f"{peer / own:.1f}",
                "Correlation of their future days": f"{agreement:.4f}",
            }
        )
    yield "distribution", rows
    yield "speed", speeds
