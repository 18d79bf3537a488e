"""The figures of a sensitivity analysis. Each takes its tables and returns a matplotlib figure."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from reconstruct.report.colours import COLOURS, PALETTE
from reconstruct.report.figures.style import figure, legend_below, panels, styled
from reconstruct.sensitivity.factorial import Factorial

#: The years that show, where observations are daily and where they are longer means.
_YEARS_OF_DAYS, _YEARS_OF_MEANS = 2, 6
_LEVELS = ("low", "middle", "high")


@styled
def ranks(table: pd.DataFrame) -> Figure:
    """Draw LH-OAT's effects and ranks with their intervals."""
    fig, axes = figure(1, 2, height=1 + 0.2 * len(table), sharey=True)
    for ax, name, label in zip(axes, ("effect", "rank"), ("Mean effect on RMSE (%)", "Rank"), strict=True):
        ax.hlines(table.index, table[f"{name}_lower"], table[f"{name}_upper"], color=COLOURS["band"], lw=4)
        ax.plot(table[name], table.index, "o")
        ax.set_xlabel(f"{label}, with 95% interval")
    axes[0].invert_yaxis()
    axes[1].locator_params("x", integer=True)
    return fig


@styled
def posteriors(draws: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw each parameter's histogram under each error model."""
    names = list(next(iter(draws.values())))
    fig, axes = panels(len(names), 4, 1.2)
    for ax, name in zip(axes, names, strict=True):
        for (label, sets), colour in zip(draws.items(), PALETTE, strict=False):
            if name in sets:
                counts, edges = np.histogram(sets[name], 30)
                ax.stairs(counts / counts.max(), edges, fill=True, alpha=0.6, color=colour, label=label)
        ax.set_title(name, fontsize=9)
        ax.set_yticks([])
        ax.locator_params("x", nbins=3)
    legend_below(fig, 2, handles=axes[0].get_legend_handles_labels()[0])
    return fig


@styled
def correlations(table: pd.DataFrame) -> Figure:
    """Draw the posterior correlations as a matrix."""
    fig, ax = figure(height=6.3)
    fig.colorbar(ax.imshow(table, cmap="PuOr_r", vmin=-1, vmax=1), label="Posterior correlation", shrink=0.7)
    ax.set_xticks(range(len(table)), table.columns, rotation=90)
    ax.set_yticks(range(len(table)), table.index)
    ax.grid(False)
    return fig


@styled
def residuals(errors: pd.DataFrame) -> Figure:
    """Check the errors' spread, normality and memory before and after the transform."""
    titles = {"raw": "Raw errors", "transformed": "Transformed", "innovation": "Without memory"}
    fig, axes = figure(3, 3, height=6.5)
    for (spread, normal, memory), (name, title) in zip(axes, titles.items(), strict=True):
        error = errors[name] / errors[name].std()
        spread.plot(errors["sim"], error, ".", ms=2, alpha=0.4)
        spread.set_ylabel(f"{title} (SD)")
        normal.plot(*stats.probplot(error.dropna(), fit=False), ".", ms=2)
        normal.axline((0, 0), slope=1, color=COLOURS["observed"], lw=0.6)
        lags = range(1, min(30, len(error) // 4) + 1)
        memory.bar(lags, [error.autocorr(lag) for lag in lags])
        memory.set_ylim(-0.5, 1)
    labels = ("Simulated runoff (mm/day)", "Normal quantile", "Lag (steps)")
    for top, bottom, title, label in zip(
        axes[0], axes[-1], ("Spread", "Normality", "Autocorrelation"), labels, strict=True
    ):
        top.set_title(title)
        bottom.set_xlabel(label)
    return fig


@styled
def bands(
    runs: Mapping[str, tuple[pd.DataFrame, Mapping[str, float]]], obs: pd.Series, period: str
) -> Figure:
    """Draw the last years' parameter and total bands, labelled with their coverage of the whole period."""
    fig, axes = figure(len(runs), squeeze=False, sharex=True, sharey=True)
    daily = (np.diff(obs.index) == np.timedelta64(1, "D")).any()
    obs = obs[obs.index[-1] - pd.DateOffset(years=_YEARS_OF_DAYS if daily else _YEARS_OF_MEANS) :]
    # A missing value inside each gap keeps the band from bridging it.
    before_gap = obs.index[:-1][np.diff(obs.index) > np.timedelta64(32, "D")]
    obs = obs.reindex(obs.index.union(before_gap + pd.Timedelta(days=1)))
    for ax, (title, (table, scores)) in zip(axes.flat, runs.items(), strict=True):
        table = table.reindex(obs.index)
        for name, colour in (("total", COLOURS["band"]), ("parameter", COLOURS["simulated"])):
            label = f"{name} band: holds {scores[f'{name}_coverage']:.0%}"
            lower, upper = table[f"{name}_lower"], table[f"{name}_upper"]
            ax.fill_between(table.index, lower, upper, color=colour, linewidth=0, label=label)
        ax.plot(obs, ".", ms=1.5 if daily else 4, color=COLOURS["observed"], label="observed")
        ax.set_title(f"{title.title()} errors, {period.replace('train', 'training')} years")
        ax.set_ylabel("Discharge (m³/s)")
        ax.legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 0.98))
    return fig


@styled
def main_effects(found: Factorial) -> Figure:
    """Draw each response at each factor's three levels, with the factor's share of the variance."""
    runs, factors = found.runs, found.runs.index.names
    rows = len(runs.columns)
    fig, axes = figure(rows, len(factors), height=0.5 + 1.8 * rows, squeeze=False, sharey="row", sharex="col")
    fig.suptitle("Mean flow at each factor's three levels, and the factor's share of its variance")
    for row, response in zip(axes, runs, strict=True):
        row[0].set_ylabel(f"{response}\n(m³/s)", fontsize=9)
        for ax, factor in zip(row, factors, strict=True):
            ax.plot(runs[response].groupby(factor).mean(), "o-")
            ax.set_title(f"{factor}: {found.terms.loc[(response, factor), 'share']:.0%}", fontsize=9)
            ax.locator_params("x", nbins=3)
    return fig


@styled
def interactions(found: Factorial) -> Figure:
    """Draw each response's strongest pair of factors. Parallel lines mean no interaction."""
    runs = found.runs
    fig, axes = panels(len(runs.columns), 3, 2.6)
    fig.suptitle(
        "The strongest pair of factors, and its share of the variance. Parallel lines mean no interaction"
    )
    for ax, response in zip(axes, runs, strict=True):
        pairs = found.terms.loc[response].filter(like=" x ", axis=0)
        pair = pairs["sum_of_squares"].idxmax()
        first, second = pair.split(" x ")
        means = runs[response].groupby([first, second]).mean().unstack()
        ax.plot(means, "o-", label=[f"{level} {second}" for level in _LEVELS])
        ax.set(xlabel=first, ylabel="Mean flow (m³/s)")
        ax.locator_params("x", nbins=3)
        ax.set_title(f"{response}: {pairs.loc[pair, 'share']:.2%}", fontsize=9)
        ax.legend()
    return fig
