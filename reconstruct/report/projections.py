"""The section on projections in a release's report."""

from collections.abc import Mapping

import pandas as pd

from reconstruct.archive.published import Published
from reconstruct.climate.peak_water import PEAK_YEARS
from reconstruct.climate.response import WARMING_DEGC
from reconstruct.climate.selection import OVERALL
from reconstruct.climate.settings import ProjectionRecord
from reconstruct.core.records import build
from reconstruct.report.figures.climate import FLOWS, SOURCES, projection_figures
from reconstruct.report.page import Section

_ADJUSTMENTS = {
    "quantile_delta": "The climate models are adjusted by quantile delta mapping to the weather",
    "linear_scaling": "The climate models are adjusted by linear scaling to the weather",
    "change_factors": "The climate models give change factors for the observed weather",
}
_WEATHER = {
    "precipitation": "Precipitation",
    "temperature": "Warming (°C)",
    "extrapolated": "Time extrapolated",
}


def _ranges(spread: pd.DataFrame, headings: Mapping[str, str], low: str, high: str) -> pd.DataFrame:
    """Spell out each basin's changes as "median (low to high)"."""
    rows = spread[spread["statistic"].isin(headings)].dropna(subset="median")

    def spelt(row: tuple) -> str:
        statistic, *values = row
        style = {"temperature": "{:+z.1f}", "extrapolated": "{:.0f}"}.get(statistic, "{:+z.0f}")
        return (f"{style} ({style} to {style})" if values[1] < values[2] else style).format(*values)

    text = map(spelt, rows[["statistic", "median", low, high]].itertuples(index=False))
    cells = rows.assign(text=list(text))
    table = cells.pivot(index=["basin", "scenario", "period"], columns="statistic", values="text")
    return table.fillna("").filter(list(headings)).rename(columns=headings).reset_index()


def _shares(shares: pd.DataFrame) -> pd.DataFrame:
    mean = shares[shares["statistic"] == "mean"]
    table = mean.pivot_table("share_percent", ["basin", "period"], "source").map("{:.0f}".format, "ignore")
    return table.filter(list(SOURCES)).fillna("").rename(columns=SOURCES).reset_index()


def _peaks(peaks: pd.DataFrame) -> pd.DataFrame:
    ice = peaks[peaks["series"] == "discharge_ice"]
    ends = {timing: ice["timing"] == timing for timing in ("passed", "not reached")}
    groups = ice.assign(**ends).groupby(["basin", "scenario"])
    table = groups.agg(earliest=("earliest", "min"), median=("year", "median"), latest=("latest", "max"))
    return table.join(groups[list(ends)].sum()).round().astype(int).reset_index()


def projection_section(release: Published) -> Section:
    """Describe a release of projections from its own tables."""
    about = build(ProjectionRecord, release.description.run)
    first, last = about.baseline
    spread, response = release.table("flow_change_spread"), release.table("warming_response")
    ranks, models = release.table("climate_model_ranks"), ", ".join(about.climate_models)
    ensemble = f"Each climate model is run alone: {models}."
    if about.ensemble != "separate":
        ensemble = f"The weather of {models} is merged by {about.ensemble.replace('_', ' ')}, which flattens "
        ensemble += "extremes and understates change; the spread among models is lost."
    adjustment = "{} of {}-{}".format(_ADJUSTMENTS[about.adjustment], *(about.calibration or about.baseline))
    paragraphs = [
        f"Changes are from each run's own baseline, {first}-{last}. {adjustment}. {ensemble}",
        f"Flow comes from the model {about.model}, whose test scores are shown above. A climate "
        "model's days are not the observed days, so compare periods, never dates. The flow model's "
        "uncertainty is the spread among its members, and leaves out the faults that they share. Those "
        "matter most where the weather is flagged as extrapolated.",
        *(f"Left out: {name}: {reason}." for name, reason in about.left_out.items()),
        *(
            f"Do not rely on basin {row.basin}: under {WARMING_DEGC:g} °C of warming, {row.fault}."
            for row in response[~response["sensible"]].itertuples()
        ),
    ]
    tables = {
        "Change of flow in %: the median of the climate models, and the 90% range with the flow model and "
        "natural variability": _ranges(spread, FLOWS, "lower", "upper"),
        "Weather, in % unless said: the median of the climate models, and their range": _ranges(
            spread, _WEATHER, "lowest", "highest"
        ),
    }
    if len(shares := release.table("uncertainty_shares")):
        tables["Each source's share of the variance of the change in mean flow (%)"] = _shares(shares)
    if len(peaks := _peaks(release.table("peak_water"))):
        tables[
            f"Peak water: the years in which the {PEAK_YEARS}-year mean of ice melt may be highest, over all "
            "climate models, and in how many it is highest at the start or the end of the series"
        ] = peaks
    if len(ranks):
        overall = ranks[(ranks["variable"] == OVERALL) & ranks["score"].notna()]
        by_method = overall.pivot(index="climate_model", columns="method", values="rank").reset_index()
        tables["Ranks for precipitation and temperature together"] = by_method.sort_values("taylor")
    headed = {caption: table.rename(columns=_heading) for caption, table in tables.items()}
    return Section("Projections", "\n\n".join(paragraphs), list(projection_figures(release).values()), headed)


def _heading(column: str) -> str:
    return column[0].upper() + column[1:].replace("_", " ")
