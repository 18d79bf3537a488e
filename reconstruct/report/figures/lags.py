"""The cross-correlation of flow with each forcing variable, and the input and lag that it chooses."""

from itertools import groupby

from matplotlib.figure import Figure

from reconstruct.core.basin import Case
from reconstruct.core.periods import axis_step
from reconstruct.models.features import best_lag, lag_correlations
from reconstruct.report.colours import PALETTE
from reconstruct.report.figures.style import figure, legend_below, styled


@styled
def lag_figure(case: Case) -> Figure:
    """Draw the correlations of the training years, and mark what the networks' input ``lagged`` reads."""
    fig, ax = figure(height=3.6)
    ax.set_prop_cycle(color=PALETTE * 2, linestyle=["-"] * len(PALETTE) + [":"] * len(PALETTE))
    step = "days" if axis_step(case.forcing.indexes["time"]) == "daily" else "months"
    for (name, summed), same in groupby(lag_correlations(case), lambda lag: (lag.variable, lag.summed)):
        # A total over no days has no correlation.
        lags, correlations = zip(*((c.lag, c.correlation) for c in same if c.lag or not summed), strict=True)
        look = {"label": f"{name}, total", "linestyle": "--", "color": "0.3"} if summed else {"label": name}
        ax.plot(lags, correlations, **look)
    best = best_lag(case)
    when = f"{'total' if best.summed else 'lag'} of {best.lag} {step[:-1] if best.lag == 1 else step}"
    chosen = f"Chosen: {best.variable}, {when} (r = {best.correlation:.2f})"
    ax.plot(best.lag, best.correlation, "o", color="black", fillstyle="none", markersize=9, label=chosen)
    ax.axhline(0, color="0.3", linewidth=0.8)
    ax.set(xlabel=f"Lag ({step})", ylabel="Correlation with flow")
    ax.set_title(f"{case.basin.id} {case.basin.name}".strip() + ": cross-correlation in the training years")
    legend_below(fig, 4)
    return fig
