"""The figures of a calibration by SUFI-2."""

import pandas as pd
from matplotlib import colors, ticker
from matplotlib.figure import Figure

from reconstruct.calibration.sufi2 import Sufi2
from reconstruct.core.simulator import ParameterSpace
from reconstruct.report.colours import COLOURS, SEQUENTIAL
from reconstruct.report.figures.gaps import with_gaps
from reconstruct.report.figures.style import ROOT_SCALE, figure, legend_below, panels, styled

_OBJECTIVES = {"nse": "NSE", "nse_sqrt": "NSE of square roots", "kge": "KGE", "rmse": "RMSE (mm/day)"}


@styled
def ppu_figure(fit: Sufi2, show_observed: bool) -> Figure:
    """Draw the 95PPU and the best run of each period, at the gauge's step."""
    fig, axes = figure(len(fit.scores), squeeze=False)
    fig.suptitle(
        f"The 95PPU of ranges that {'bracket' if fit.brackets else 'do not bracket'} the observations"
    )
    for ax, (period, scores) in zip(axes.flat, fit.scores.iterrows(), strict=True):
        table = with_gaps(fit.compared.loc[period])
        band = table.index, table["lower"], table["upper"]
        ax.fill_between(*band, color=COLOURS["band"], linewidth=0.3, label="95PPU")
        ax.plot(table["best"], color=COLOURS["simulated"], linewidth=0.6, label="best run")
        if show_observed:
            dots = {"markersize": 1.2 if len(table) > 500 else 4, "clip_on": False, "zorder": 3}
            ax.plot(table["observed"], ".", color=COLOURS["observed"], label="observed", **dots)
        # On a linear scale, floods would hide whether the low flows lie in the band.
        ax.set_yscale("function", functions=ROOT_SCALE)
        ax.set_ylim(bottom=0)
        ax.margins(x=0.01)
        ax.set_ylabel("Discharge (m³/s)\non a square-root scale")
        ax.set_title(
            f"{str(period).title()}: NSE {scores['nse']:.2f}, P-factor {scores['p_factor']:.2f}, "
            f"R-factor {scores['r_factor']:.2f}"
        )
    legend_below(fig, 3, handles=axes.flat[0].get_legend_handles_labels()[0])
    return fig


@styled
def dotty_figure(fit: Sufi2, space: ParameterSpace, criterion: str) -> Figure:
    """Draw every run's objective against each parameter, with the best run and the ranges returned."""
    fig, axes = panels(len(space), 4, 1.45, sharey=True)
    costs, rounds = fit.runs["cost"], fit.runs.index.get_level_values("round")
    # The worst runs would squeeze the best into a line.
    shown = pd.Series([costs.quantile(0.9), costs.min()])
    objective, (worst, best) = (costs, shown) if criterion == "rmse" else (1 - costs, 1 - shown)
    shades = colors.LinearSegmentedColormap.from_list("rounds", SEQUENTIAL[1:])
    for ax, (name, row) in zip(axes, fit.parameters.iterrows(), strict=True):
        ax.axvspan(row["lower"], row["upper"], color=COLOURS["test"], linewidth=0, label="range returned")
        dots = ax.scatter(fit.runs[name], objective, 1.5, rounds, cmap=shades, linewidths=0)
        ax.plot(row["best"], best, "*", markersize=7, color=COLOURS["trend"], label="best run")
        ax.set_title(name, fontsize=8)
        if space.parameters[str(name)].log:
            ax.set_xscale("log")
            ax.xaxis.set(
                major_formatter=ticker.StrMethodFormatter("{x:g}"), minor_locator=ticker.NullLocator()
            )
        else:
            ax.locator_params("x", nbins=3)
    axes[0].set_ylim(worst - 1e-6, best + 0.08 * (best - worst) + 1e-6)
    fig.supylabel(_OBJECTIVES[criterion], fontsize=9)
    fig.suptitle("Dotty plots: the objective of the best 90% of the runs, in the calibration period")
    by_round, numbers = dots.legend_elements(num=None if rounds.max() < 7 else 4, fmt="round {x:.0f}")
    marks, labels = axes[0].get_legend_handles_labels()
    legend_below(fig, 8, handles=[*by_round, *marks], labels=[*numbers, *labels])
    return fig
