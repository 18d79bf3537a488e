"""The Taylor diagram, and the section on projections in a release's report."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reconstruct.archive.published import Published
from reconstruct.climate.changes import PEAK_YEARS
from reconstruct.climate.response import WARMING_DEGC
from reconstruct.climate.selection import OVERALL
from reconstruct.report.page import Section
from reconstruct.report.style import PALETTE, figure

_TITLES = {"pr": "Precipitation", "tas": "Temperature", "tasmin": "Daily minimum", "tasmax": "Daily maximum"}
_MARKERS = "os^Dv"
_FLOWS = {
    "mean": "Mean",
    "djf": "Dec-Feb",
    "mam": "Mar-May",
    "jja": "Jun-Aug",
    "son": "Sep-Nov",
    "high": "High",
    "low": "Low",
}
_ADJUSTMENTS = {
    "quantile_delta": "Daily models are adjusted by quantile delta mapping; monthly ones give change factors",
    "linear_scaling": "Daily models are adjusted by linear scaling; monthly ones give change factors",
    "change_factors": "The models give change factors for the observed weather",
}


def taylor_diagram(ranks: pd.DataFrame) -> Figure:
    """Draw `Ranking.ranks`: correlation as the angle, and spread over the observed as the radius."""
    rows = ranks[(ranks["method"] == "taylor") & (ranks["variable"] != OVERALL)].dropna(subset="score")
    variables, models = rows["variable"].unique(), sorted(rows["climate_model"].unique())
    lines, legend_rows = -(-len(variables) // 2), -(-(len(models) + 1) // 4)
    fig, plain = figure(height=3.8 * lines + 0.2 * legend_rows + 0.4)
    plain.remove()
    fig.set_layout_engine("constrained", h_pad=0.15)
    handles = {}
    for place, variable in enumerate(variables, 1):
        ax: Any = fig.add_subplot(lines, min(len(variables), 2), place, projection="polar")
        ax.tick_params(labelsize=8.5)
        ax.grid(color="0.9", linewidth=0.6)
        own = rows[rows["variable"] == variable]
        ticks = np.array([0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.99])
        ticks = np.r_[-1, -0.9, -0.6, -0.3, ticks] if (own["correlation"] < 0).any() else ticks
        reach = max(1.5, 1.1 * own["std_ratio"].max())
        angle, radius = np.meshgrid(np.linspace(0, np.arccos(ticks[0]), 90), np.linspace(0, reach, 60))
        error = np.abs(radius * np.exp(1j * angle) - 1)
        ax.clabel(
            ax.contour(angle, radius, error, 4, colors="0.65", linewidths=0.6, linestyles="dashed"),
            fontsize=7,
        )
        ax.plot(angle[0], np.ones(90), color="0.3", linewidth=0.8)
        (handles["observed"],) = ax.plot(0, 1, "k*", markersize=11, clip_on=False)
        for row in own.itertuples():
            at = models.index(row.climate_model)
            (handles[row.climate_model],) = ax.plot(
                np.arccos(np.clip(row.correlation, -1, 1)),
                row.std_ratio,
                _MARKERS[at // len(PALETTE) % len(_MARKERS)],
                color=PALETTE[at % len(PALETTE)],
                markersize=5,
            )
        ax.set_thetagrids(np.degrees(np.arccos(ticks)), [f"{tick:g}" for tick in ticks])
        ax.set(xlim=(0, np.arccos(ticks[0])), ylim=(0, reach), title=_TITLES[variable])
    names = ["observed", *models]
    fig.legend(
        [handles[name] for name in names],
        names,
        loc="outside lower center",
        ncols=4,
        frameon=False,
        fontsize=8,
    )
    fig.suptitle(
        "Taylor diagram: correlation (arc), spread over the observed (radius), centred error (dashed)",
        fontsize=10,
    )
    return fig


def change_figure(spread: pd.DataFrame) -> Figure:
    """Draw the last period's changes: the median of the climate models, and their range."""
    period = spread["period"].max()
    rows = spread[spread["period"] == period]
    several = rows["basin"].nunique() > 1
    fig, ax = figure(height=3.2)
    scenarios = rows["scenario"].unique()
    for at, scenario in enumerate(scenarios):
        own = (
            rows[rows["scenario"] == scenario].groupby("statistic")[["lowest", "median", "highest"]].median()
        )
        low, middle, high = own.reindex(list(_FLOWS)).to_numpy().T
        x = np.arange(len(_FLOWS)) + 0.6 * ((at + 0.5) / len(scenarios) - 0.5)
        ax.errorbar(x, middle, [middle - low, high - middle], fmt="o", capsize=3, label=scenario)
    ax.axhline(0, color="0.3", linewidth=0.8)
    ax.set_xticks(range(len(_FLOWS)), list(_FLOWS.values()))
    ax.set(ylabel="Change (%)", title=f"Flow in {period}{', in the median basin' * several}")
    ax.legend(frameon=False)
    return fig


def _ranges(spread: pd.DataFrame) -> pd.DataFrame:
    """Spell out each basin's changes as "median (lowest to highest)"."""
    headings = _FLOWS | {
        "precipitation": "Precipitation",
        "temperature": "Warming (degC)",
        "extrapolated": "Time extrapolated",
    }
    rows = spread[spread["statistic"].isin(headings)].dropna(subset="median")

    def spelt(row: tuple) -> str:
        statistic, models, *values = row
        style = {"temperature": "{:+.1f}", "extrapolated": "{:.0f}"}.get(statistic, "{:+.0f}")
        return (style if models == 1 else f"{style} ({style} to {style})").format(*values)

    text = map(spelt, rows[["statistic", "models", "median", "lowest", "highest"]].itertuples(index=False))
    table = rows.assign(text=list(text)).pivot(
        index=["basin", "scenario", "period"], columns="statistic", values="text"
    )
    return table.reindex(columns=list(headings)).fillna("").rename(columns=headings).reset_index()


def _peaks(peaks: pd.DataFrame) -> pd.DataFrame:
    ice = peaks[peaks["series"] == "discharge_ice"]
    timings = {
        name: ("timing", lambda timing, name=name: int(timing.eq(name).sum()))
        for name in ("passed", "not reached")
    }
    table = ice.groupby(["basin", "scenario"]).agg(
        median=("year", "median"), earliest=("year", "min"), latest=("year", "max"), **timings
    )
    return table.round().astype(int).reset_index()


def projection_section(release: Published) -> Section:
    """Describe a release of projections from its own tables."""
    about = release.manifest["run"]
    first, last = about["baseline"]
    spread, response, ranks = (
        release.table(name) for name in ("flow_change_spread", "warming_response", "climate_model_ranks")
    )
    merged, models = about["ensemble"] != "separate", ", ".join(about["climate_models"])
    paragraphs = [
        f"Changes are from each run's own baseline, {first}-{last}. {_ADJUSTMENTS[about['adjustment']]}. "
        + (
            f"The weather of {models} is merged by {about['ensemble'].replace('_', ' ')}, "
            "which flattens extremes and understates change; the spread among models is lost."
            if merged
            else f"Each climate model is run alone: {models}."
        ),
        f"Flow comes from the model {about['model']}, whose test scores are shown above. A climate "
        "model's days are not the observed days, so compare periods, never dates. The ranges leave out the "
        "error of the flow model, which is least certain where the weather is flagged as extrapolated.",
        *(f"Left out: {name}: {reason}." for name, reason in about["left_out"].items()),
        *(
            f"Do not rely on basin {row.basin}: under {WARMING_DEGC:g} degC of warming, {row.fault}."
            for row in response[~response["sensible"]].itertuples()
        ),
    ]
    tables = {"Change in %: the median of the climate models, and their range": _ranges(spread)}
    if len(peaks := _peaks(release.table("peak_water"))):
        tables[
            f"Peak water: the year in which the {PEAK_YEARS}-year mean of ice melt is highest, and the "
            "number of models in which that lies at the start or the end of the series"
        ] = peaks
    figures = [change_figure(spread)]
    if len(ranks):
        figures.append(taylor_diagram(ranks))
        overall = ranks[ranks["variable"] == OVERALL].pivot(
            index="climate_model", columns="method", values="rank"
        )
        tables["Ranks for precipitation and temperature together"] = overall.sort_values(
            "taylor"
        ).reset_index()
    return Section("Projections", "\n\n".join(paragraphs), figures, tables)
