"""A release's figures that the page lacks: simulated against observed flow, and the baseflow separation."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reconstruct.analysis.baseflow import baseflow, baseflow_index
from reconstruct.core.errors import InputError
from reconstruct.report.colours import COLOURS
from reconstruct.report.contents import Contents, label
from reconstruct.report.figures.scatter import scatter
from reconstruct.report.figures.style import figure, legend_below, styled

#: Without a period, the separation shows this many days. More would hide the recessions.
_SHOWN_DAYS = 731


@styled
def scatter_figure(contents: Contents, basin: str, period: tuple[str, str] | None = None) -> Figure | None:
    """Plot ``discharge`` against the gauge in training and test years, or give None without observations."""
    row, step = contents.basin(basin), contents.release.steps[0]
    observed = None if contents.is_ensemble else contents.observed(basin)
    if not observed or (flow := contents.series(step, "discharge", basin)) is None:
        return None
    observed = observed.monthly() if observed.mixed else observed
    pairs = pd.DataFrame({"obs": observed.value}, pd.DatetimeIndex(observed.start))
    pairs["sim"] = observed.means_of(flow, contents.days[step])
    pairs = _during(pairs.dropna(), period)
    # A final fit has seen the test years.
    test = "test years, in the final fit" if row.get("scores_from") else "test years"
    names = {"train": "training years", "test": test}
    parts = {
        name: part
        for key, name in names.items()
        if row[f"{key}_start"] and len(part := pairs.loc[row[f"{key}_start"] : row[f"{key}_end"]])
    }
    if not parts:
        return None
    fig, ax = figure(width="single", height=4.3)
    scatter(ax, parts, pairs.max(axis=None))
    ax.set(
        title=f"{label(row)}: {observed.step} flow",
        xlabel="Observed (m³/s), on square-root axes",
        ylabel="Reconstructed (m³/s)",
    )
    return fig


@styled
def baseflow_figure(contents: Contents, basin: str, period: tuple[str, str] | None = None) -> Figure | None:
    """Part the reconstructed flow, and any daily record, into baseflow and quick flow."""
    if contents.is_ensemble or (base := contents.series("daily", "baseflow", basin)) is None:
        return None
    days = pd.DatetimeIndex(contents.days["daily"])
    flow = contents.series("daily", "discharge", basin)
    flows = {"Reconstructed": pd.DataFrame({"flow": flow, "base": base}, days)}
    observed = contents.observed(basin)
    if observed and (np.isfinite(gauged := observed.values_on(days)) & np.isfinite(base)).any():
        flows["Observed"] = pd.DataFrame({"flow": gauged, "base": baseflow(gauged)}, days)
    if period is None:
        first, last = pd.concat(flows, axis=1).dropna().index[[0, -1]]
        period = str(max(first, last - pd.Timedelta(days=_SHOWN_DAYS - 1)).date()), str(last.date())
    first, last = _during(flows["Reconstructed"].dropna(), period).index[[0, -1]]
    shown = {name: whole[first:last] for name, whole in flows.items() if whole["flow"][first:last].count()}
    fig, axes = figure(len(shown), squeeze=False, sharex=True, sharey=True)
    fig.suptitle(f"{label(contents.basin(basin))}: baseflow by Eckhardt's filter")
    for ax, (name, part) in zip(axes.flat, shown.items(), strict=True):
        _separation(ax, name, part)
    axes[0, 0].set_ylim(bottom=0)
    legend_below(fig, 2, handles=axes[0, 0].get_legend_handles_labels()[0])
    return fig


def _separation(ax: Axes, name: str, days: pd.DataFrame) -> None:
    ax.fill_between(days.index, days["base"], color=COLOURS["simulated"], linewidth=0, label="Baseflow")
    ax.fill_between(days.index, days["base"], days["flow"], color=COLOURS["band"], lw=0, label="Quick flow")
    ax.plot(days["flow"], color=COLOURS["observed"], linewidth=0.5)
    ax.margins(x=0)
    index = baseflow_index(days["base"], days["flow"])
    ax.set(title=f"{name}: baseflow index {index:.2f} on these days", ylabel="Discharge (m³/s)")


def _during(table: pd.DataFrame, period: tuple[str, str] | None) -> pd.DataFrame:
    part = table.loc[str(period[0]) : str(period[1])] if period else table
    if period and part.empty:
        raise InputError(f"the series has nothing from {period[0]} to {period[1]}; choose another `period`")
    return part


#: By their `kind` in `basin_figure`. Each gives None where a basin lacks what it shows.
FIGURES = {"scatter": scatter_figure, "baseflow": baseflow_figure}
