"""The section on projections in a release's report."""

import pandas as pd

from reconstruct.archive.published import Published
from reconstruct.climate.changes import PEAK_YEARS
from reconstruct.climate.response import WARMING_DEGC
from reconstruct.climate.selection import OVERALL
from reconstruct.climate.settings import ProjectionRecord
from reconstruct.core.records import build
from reconstruct.report.figures.climate import FLOWS, change_figure, taylor_diagram
from reconstruct.report.page import Section

_ADJUSTMENTS = {
    "quantile_delta": "Daily models are adjusted by quantile delta mapping; monthly ones give change factors",
    "linear_scaling": "Daily models are adjusted by linear scaling; monthly ones give change factors",
    "change_factors": "The models give change factors for the observed weather",
}
_WEATHER = {"precipitation": "Precipitation", "temperature": "Warming (°C)"}
_HEADINGS = FLOWS | _WEATHER | {"extrapolated": "Time extrapolated"}


def _ranges(spread: pd.DataFrame) -> pd.DataFrame:
    """Spell out each basin's changes as "median (lowest to highest)"."""
    rows = spread[spread["statistic"].isin(_HEADINGS)].dropna(subset="median")

    def spelt(row: tuple) -> str:
        statistic, models, *values = row
        style = {"temperature": "{:+z.1f}", "extrapolated": "{:.0f}"}.get(statistic, "{:+z.0f}")
        return (style if models == 1 else f"{style} ({style} to {style})").format(*values)

    text = map(spelt, rows[["statistic", "models", "median", "lowest", "highest"]].itertuples(index=False))
    cells = rows.assign(text=list(text))
    table = cells.pivot(index=["basin", "scenario", "period"], columns="statistic", values="text")
    return table.reindex(columns=list(_HEADINGS)).fillna("").rename(columns=_HEADINGS).reset_index()


def _peaks(peaks: pd.DataFrame) -> pd.DataFrame:
    ice = peaks[peaks["series"] == "discharge_ice"]
    ends = {timing: ice["timing"] == timing for timing in ("passed", "not reached")}
    groups = ice.assign(**ends).groupby(["basin", "scenario"])
    table = groups["year"].agg(median="median", earliest="min", latest="max").join(groups[list(ends)].sum())
    return table.round().astype(int).reset_index()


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
    adjustment = _ADJUSTMENTS[about.adjustment]
    paragraphs = [
        f"Changes are from each run's own baseline, {first}-{last}. {adjustment}. {ensemble}",
        f"Flow comes from the model {about.model}, whose test scores are shown above. A climate "
        "model's days are not the observed days, so compare periods, never dates. The ranges leave out the "
        "error of the flow model, which is least certain where the weather is flagged as extrapolated.",
        *(f"Left out: {name}: {reason}." for name, reason in about.left_out.items()),
        *(
            f"Do not rely on basin {row.basin}: under {WARMING_DEGC:g} °C of warming, {row.fault}."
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
        overall = ranks[(ranks["variable"] == OVERALL) & ranks["score"].notna()]
        by_method = overall.pivot(index="climate_model", columns="method", values="rank").reset_index()
        tables["Ranks for precipitation and temperature together"] = by_method.sort_values("taylor")
    headed = {caption: table.rename(columns=_heading) for caption, table in tables.items()}
    return Section("Projections", "\n\n".join(paragraphs), figures, headed)


def _heading(column: str) -> str:
    return column[0].upper() + column[1:].replace("_", " ")
