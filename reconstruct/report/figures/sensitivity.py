"""The figures of a sensitivity analysis."""

import textwrap
from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from reconstruct.report.colours import COLOURS, PALETTE
from reconstruct.report.figures.gaps import with_gaps
from reconstruct.report.figures.style import figure, legend_below, panels, styled
from reconstruct.sensitivity.analysis import BasinSensitivity, Posterior
from reconstruct.sensitivity.factorial import Factorial

#: The years that show, where observations are daily and where they are longer means.
_YEARS_OF_DAYS, _YEARS_OF_MEANS = 2, 6
_LEVELS = ("low", "middle", "high")


def sensitivity_figures(results: BasinSensitivity, show_observed: bool) -> Iterator[tuple[str, Figure]]:
    """Draw each figure that the results allow, with the name of its file."""
    yield "ranks", ranks(results.screening.ranks)
    if "morris" in results.indices:
        yield "morris", elementary_effects(results.indices["morris"])
    if "sobol" in results.indices:
        yield "sobol", sobol_indices(results.indices["sobol"])
    if results.posteriors:
        first, period = next(iter(results.posteriors.values())), list(results.observed)[-1]
        yield "posteriors", histograms(results.posteriors, results.disjoint())
        yield "correlations", correlations(first.draws.corr())
        yield "residuals", residuals(first.residuals)
        obs = results.observed[period] * (1 if show_observed else np.nan)
        yield "bands", intervals(results.posteriors, obs, period)
    if design := results.factorial:
        yield "effects", main_effects(design)
        if design.runs.index.nlevels > 1:
            yield "interactions", interactions(design)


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
def elementary_effects(table: pd.DataFrame) -> Figure:
    """Draw Morris's mean absolute effects, and the effects' spread."""
    labels = {"mu_star": "μ*: mean absolute effect, with 95% interval", "sigma": "σ: standard deviation"}  # noqa: RUF001
    return _bars(table, labels, "Morris's elementary effects (m³/s over a parameter's range)", sharex=False)


@styled
def sobol_indices(table: pd.DataFrame) -> Figure:
    """Draw Sobol's total and first-order indices."""
    labels = {"total": "total: with its interactions", "first_order": "first order: alone"}
    title = "Sobol's indices: each parameter's share of the variance, with 95% interval"
    return _bars(table, labels, title, sharex=True)


def _bars(table: pd.DataFrame, labels: Mapping[str, str], title: str, sharex: bool) -> Figure:
    """Draw two measures of each parameter, in a panel for each response."""
    responses = table.index.unique("response")
    order = table.loc[responses[0]].sort_values(next(iter(labels)), kind="stable").index
    fig, axes = panels(len(responses), 4, 0.8 + 0.22 * len(order), sharey=True, sharex=sharex)
    fig.suptitle(title)
    for ax, response in zip(axes, responses, strict=True):
        rows = table.loc[response].loc[order]
        for (name, label), shift, colour in zip(labels.items(), (0.2, -0.2), PALETTE, strict=False):
            places = np.arange(len(order)) + shift
            ax.barh(places, rows[name], 0.4, color=colour, label=label)
            if f"{name}_lower" in rows:
                ax.hlines(places, rows[f"{name}_lower"], rows[f"{name}_upper"], COLOURS["observed"], lw=0.7)
        ax.set_title(textwrap.fill(response, 18), fontsize=9)
        ax.set_yticks(range(len(order)), order)
        ax.set_ylim(-0.6, len(order) - 0.4)
    legend_below(fig, 2, handles=axes[0].containers)
    return fig


@styled
def histograms(posteriors: Mapping[str, Posterior], disjoint: list[str]) -> Figure:
    """Draw each parameter's histogram under each error model, and mark those that do not overlap."""
    names = list(next(iter(posteriors.values())).draws)
    fig, axes = panels(len(names), 4, 1.2)
    for ax, name in zip(axes, names, strict=True):
        for (label, posterior), colour in zip(posteriors.items(), PALETTE, strict=False):
            if name in posterior.draws:
                counts, edges = np.histogram(posterior.draws[name], 30)
                ax.stairs(counts / counts.max(), edges, fill=True, alpha=0.6, color=colour, label=label)
        ax.set_title(name + ": disjoint" * (name in disjoint), fontsize=9)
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
    for ax, title in zip(axes[0], ("Spread", "Normality", "Autocorrelation"), strict=True):
        ax.set_title(title)
    labels = ("Simulated runoff (mm/day)", "Normal quantile", "Lag (steps)")
    for ax, label in zip(axes[-1], labels, strict=True):
        ax.set_xlabel(label)
    return fig


@styled
def intervals(posteriors: Mapping[str, Posterior], obs: pd.Series, period: str) -> Figure:
    """Draw the last years' prediction intervals, labelled with their coverage of the whole period."""
    fig, axes = figure(len(posteriors), squeeze=False, sharex=True, sharey=True)
    fig.suptitle("The 90% prediction intervals, and the share of the observations that each holds")
    daily = (np.diff(obs.index) == np.timedelta64(1, "D")).any()
    obs = with_gaps(obs[obs.index[-1] - pd.DateOffset(years=_YEARS_OF_DAYS if daily else _YEARS_OF_MEANS) :])
    for ax, (title, posterior) in zip(axes.flat, posteriors.items(), strict=True):
        table, scores = posterior.intervals[period].reindex(obs.index), posterior.scores[period]
        for name, colour in (("total", COLOURS["band"]), ("parameter", COLOURS["simulated"])):
            label = f"{name}: holds {scores[f'{name}_coverage']:.0%}"
            lower, upper = table[f"{name}_lower"], table[f"{name}_upper"]
            ax.fill_between(table.index, lower, upper, color=colour, linewidth=0, label=label)
        ax.plot(obs, ".", ms=1.5 if daily else 4, color=COLOURS["observed"], label="observed")
        ax.set_title(f"{title.title()} errors, {period.replace('train', 'training')} years")
        ax.set_ylabel("Discharge (m³/s)")
        ax.legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 0.98))
    return fig


@styled
def main_effects(design: Factorial) -> Figure:
    """Draw each response at each factor's three levels, with the factor's share of the variance."""
    runs, factors = design.runs, design.runs.index.names
    rows = len(runs.columns)
    fig, axes = figure(rows, len(factors), height=0.5 + 1.8 * rows, squeeze=False, sharey="row", sharex="col")
    fig.suptitle("The response at each factor's three levels, and the factor's share of its variance")
    for row, response in zip(axes, runs, strict=True):
        row[0].set_ylabel(f"{response}\n(m³/s)", fontsize=9)
        for ax, factor in zip(row, factors, strict=True):
            ax.plot(runs[response].groupby(factor).mean(), "o-")
            ax.set_title(f"{factor}: {design.terms.loc[(response, factor), 'share']:.0%}", fontsize=9)
            ax.locator_params("x", nbins=3)
    return fig


@styled
def interactions(design: Factorial) -> Figure:
    """Draw each response's strongest pair of factors. Parallel lines mean no interaction."""
    runs = design.runs
    fig, axes = panels(len(runs.columns), 3, 2.6)
    fig.suptitle(
        "The strongest pair of factors, and its share of the variance. Parallel lines mean no interaction"
    )
    for ax, response in zip(axes, runs, strict=True):
        pairs = design.terms.loc[response].filter(like=" x ", axis=0)
        pair = pairs["sum_of_squares"].idxmax()
        first, second = pair.split(" x ")
        means = runs[response].groupby([first, second]).mean().unstack()
        ax.plot(means, "o-", label=[f"{level} {second}" for level in _LEVELS])
        ax.set(xlabel=first, ylabel="Discharge (m³/s)")
        ax.locator_params("x", nbins=3)
        ax.set_title(f"{response}: {pairs.loc[pair, 'share']:.2%}", fontsize=9)
        ax.legend()
    return fig
