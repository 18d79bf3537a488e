"""The river network in a release's tables: sums by river system, and the balance of nested basins."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from reconstruct.core.basin import Basin, down_river

#: The gauges give a verdict only on this many months that all of them share.
_FEWEST_MONTHS = 12
#: The share of those months in which the simulation may fall short where the gauges do not.
_TOLERATED = 0.1


def river_systems(basins: Mapping[str, Basin]) -> dict[str, str]:
    """Give each basin's group or, if it has none and is nested, the name of the lowest basin on its river."""
    links = {name: basin.downstream for name, basin in basins.items()}
    outlets = {name: basins[[name, *down_river(name, links)][-1]] for name in basins}
    nested = {outlet.id for name, outlet in outlets.items() if outlet.id != name}
    return {
        name: basins[name].group or (outlet.group or outlet.name or outlet.id if outlet.id in nested else "")
        for name, outlet in outlets.items()
    }


def with_sums(summary: pd.DataFrame, trends: pd.DataFrame, basins: Mapping[str, Basin]) -> pd.DataFrame:
    """Add to the table of river systems their area and volumes, summed over their outermost basins."""
    links, systems = {name: basin.downstream for name, basin in basins.items()}, river_systems(basins)
    unnamed = "other" if any(systems.values()) else "all basins"
    areas = {
        name: basin.area_km2
        for name, basin in basins.items()
        if all(systems[below] != systems[name] for below in down_river(name, links))
    }
    rows = trends[trends["basin"].isin(areas)]
    area_km2 = rows["basin"].map(areas)
    parts = pd.DataFrame(
        {"outermost_basins": 1, "area_km2": area_km2, "volume_km3": rows["mean"] * area_km2 / 1e6}
    )
    parts["volume_km3"] = parts["volume_km3"].where(rows["variable"].str.endswith("_mm"))
    system = rows["basin"].map(systems).replace("", unnamed)
    return summary.join(
        parts.groupby([system, rows["variable"]]).sum(min_count=1), on=["river_system", "variable"]
    )


def nested_balance(sim: pd.DataFrame, obs: pd.DataFrame) -> dict[str, float | str]:
    """Set a basin's monthly flow, in the first column, against the sum of the basins directly inside it.

    The verdict is ``contradicted`` if the simulation loses water on the way and the gauges do not: in the
    mean, or in over a tenth of the months. Figures from the gauges, which may be restricted, are rounded.
    """

    def gain(flows: pd.DataFrame) -> pd.Series:
        return flows.iloc[:, 0] - flows.iloc[:, 1:].sum(axis=1)

    def ratio(flows: pd.DataFrame) -> float:
        return float(flows.iloc[:, 0].sum() / (flows.iloc[:, 1:].sum().sum() or np.nan))

    sim = sim.dropna()
    obs = obs.reindex(sim.index).dropna()
    row = {
        "simulated_ratio": ratio(sim),
        "months_short": float((gain(sim) < 0).mean()),
        "shared_months": len(obs),
    }
    if len(obs) < _FEWEST_MONTHS:
        return row | {"verdict": "unverified"}
    shared = sim.loc[obs.index]
    wrongly = float(((gain(shared) < 0) & (gain(obs) >= 0)).mean())
    is_contradicted = wrongly > _TOLERATED or ratio(shared) < 1 <= ratio(obs)
    return row | {
        "observed_ratio": round(ratio(obs), 2),
        "months_wrongly_short": round(wrongly, 2),
        "verdict": "contradicted" if is_contradicted else "confirmed",
    }
