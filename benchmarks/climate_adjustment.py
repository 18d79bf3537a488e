"""Quantile delta mapping beside xsdba's, on a climate model and observations near Berlin."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.real_data import DATA, print_table
from benchmarks.timing import best_time
from reconstruct.climate.quantile_delta import QuantileDeltaMapping
from reconstruct.core.periods import Observations

LEVELS = {"pr": (0.75, 0.95, 0.99), "tas": (0.01, 0.5, 0.99)}
WET_MM = 1.0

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


def main() -> None:
    data, methods = DATA, {"ours": ours, "xsdba": xsdbas}
    for name in LEVELS:
        change, futures = change_signal(data, name, methods)
        for title, table in (("held-out years", held_out(data, name, methods)), ("change", change)):
            print_table(table.reset_index(names=f"{name}, {title}").to_dict("records"))
        obs, *runs = load(data, name)
        own, peer = (best_time(partial(one, obs, runs[0], runs))[0] for one in methods.values())
        mine, theirs = (futures[method].ravel() for method in methods)
        print(
            f"\nFuture days: correlation {np.corrcoef(mine, theirs)[0, 1]:.4f}, mean absolute difference "
            f"{np.abs(mine - theirs).mean():.3f}. CPU: {own:.3f} s against {peer:.3f} s, "
            f"{peer / own:.1f} times."
        )


if __name__ == "__main__":
    main()
