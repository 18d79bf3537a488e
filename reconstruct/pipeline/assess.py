"""Scoring, grading and analysing one simulated basin, in a form that a release may hold."""

import calendar
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from reconstruct.analysis.settings import AnalysisSettings
from reconstruct.archive.basin_rows import Columns, as_columns
from reconstruct.archive.record import BasinResults, BasinSummary
from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.periods import DAY, Observations, axis_step, period_bounds
from reconstruct.core.records import Dataset
from reconstruct.evaluation.disclosure import coarse_scores, significant, whole_blocks
from reconstruct.pipeline.simulate import Fit, Simulation
from reconstruct.pipeline.study.inputs import Site


@dataclass(frozen=True, eq=False)
class BasinSkill:
    """A basin's rows of the skill table. A restricted record's are `released` only rounded, from blocks."""

    exact: pd.DataFrame
    released: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Assessment:
    """What is known of one basin beside its series. Only ``skill.exact`` may not be published.

    Attributes
    ----------
    yearly
        Glacier area, mass balance and weather, on ``year``.
    splices
        The first day of each later forcing product.
    analysis
        Its rows of the analysis tables, whose significance is yet to be judged across the basins.
    """

    skill: BasinSkill
    summary: BasinSummary
    yearly: Dataset
    splices: tuple[date, ...]
    analysis: dict[str, Columns]


def assess(
    scored: Fit,
    published: Fit,
    observed: Observations,
    licensed: Observations,
    license: str | None,
    settings: AnalysisSettings,
) -> Assessment:
    """Score one fit on a gauge's whole record, and analyse the series of another, if there is a final fit."""
    from reconstruct.analysis.baseflow import baseflow_index, recession_constant
    from reconstruct.forcing.homogeneity import drift_note
    from reconstruct.forcing.splice import splice_dates
    from reconstruct.models.hbv.history import ice_history_note

    site, forcing, simulation = scored.site, scored.site.forcing(), scored.result.load(Simulation)
    skill = score(site, simulation, observed, licensed, settings.first_month)
    final = simulation if published.result == scored.result else published.result.load(Simulation)
    series = final.series
    yearly = series.annual.merge(yearly_weather(site.basin, forcing), join="outer")
    summary = replace(
        _grades(site, skill.released),
        pet_method=forcing.attrs["pet_method"],
        unlike_training="; ".join(simulation.unlike_training) or None,
        ice_history=ice_history_note(site.basin, yearly),
        forcing_drift=drift_note(site.basin, forcing, final.model.postprocessor.main.years),
    )
    if series.daily is not None:
        flow = series.daily["discharge"].to_numpy()
        index = baseflow_index(series.daily["baseflow"].to_numpy(), flow)
        summary = replace(summary, baseflow_index=index, recession_constant=recession_constant(flow))
    if published.result != scored.result:
        skill = replace(skill, released=skill.released.assign(fit="held-out"))
        origin = "the held-out fit; the series are from a final fit on all observed years"
        summary = replace(summary, scores_from=origin)
    results = BasinResults(site.basin, series.monthly, series.daily, yearly)
    results = replace(results, observed=site.observed, licensed=licensed, license=license)
    splices = tuple(splice_dates(forcing))
    return Assessment(skill, summary, yearly, splices, analysis_rows(results, settings, splices))


def _grades(site: Site, skill: pd.DataFrame) -> BasinSummary:
    from reconstruct.evaluation.grade import grade, grade_use

    def graded(use: str | None = None) -> str:
        if site.ungauged:
            return "ungauged"
        return grade_use(skill, use, site.doubtful) if use else grade(skill, site.doubtful)

    return BasinSummary(
        graded(),
        grade_annual=graded("annual"),
        grade_floods=graded("floods"),
        grade_low_flows=graded("low_flows"),
    )


def score(
    site: Site, simulation: Simulation, observed: Observations, licensed: Observations, first_month: int = 1
) -> BasinSkill:
    """Score a simulation on a gauge's whole record, of which a part is `licensed`.

    The test rows of `discharge` gain the scores for each use, on years that start in `first_month`.
    """
    from reconstruct.analysis.use_scores import use_scores
    from reconstruct.postprocess.skill import at_step

    def skill_on(record: Observations) -> pd.DataFrame:
        skill, series, uses = simulation.skill(site, record), simulation.series, {}
        for at, step in skill.query("period == 'test' and series == 'corrected'")["step"].items():
            flows = series.monthly if step == "monthly" else series.daily
            if flows is not None and site.split.test:
                tested = at_step(record.within(site.split.test), step).on_axis(flows.indexes["time"])
                uses[at] = use_scores(flows, tested.scaled(site.basin.m3s_per_mm_day), first_month)
        return skill.join(pd.DataFrame.from_dict(uses, "index", float))

    return disclosed_skill(skill_on, site, observed, licensed)


def disclosed_skill(
    skill_on: Callable[[Observations], pd.DataFrame],
    site: Site,
    observed: Observations,
    licensed: Observations,
) -> BasinSkill:
    """Score a gauge's whole record, of which a part is `licensed`, exactly and as a release may tell it."""
    exact = skill_on(observed)
    if len(licensed) == len(observed):
        return BasinSkill(exact, exact)
    periods = {"train": site.split.train, "test": site.split.test}
    usable = {name: site.observed.within(days).within(site.covered) for name, days in periods.items() if days}
    blocks = {name: whole_blocks(part, licensed) for name, part in usable.items()}
    kept = observed[np.isin(observed.start, np.concatenate([part.start for part in blocks.values()]))]
    skill = exact if len(kept) == len(observed) else skill_on(kept)
    skill = skill if len(skill) else exact[:0]
    rounded = [coarse_scores(skill[skill["period"] == name], len(blocks[name])) for name in blocks]
    return BasinSkill(exact, pd.concat(rounded).sort_index())


def analysis_rows(
    results: BasinResults, settings: AnalysisSettings, splices: Sequence[date] = ()
) -> dict[str, Columns]:
    """Analyse one basin, keeping two digits of each figure that rests on a restricted record."""
    from reconstruct.analysis.tables import EXTREMES, analyse_basin

    basin, finest = results.basin, results.monthly if results.daily is None else results.daily
    observed = results.observed.scaled(basin.m3s_per_mm_day) if results.observed else None
    tables = analyse_basin(
        finest, basin.area_km2, settings, yearly=results.yearly, observed=observed, splices=splices
    )
    if observed and not (results.license and len(results.licensed or ()) >= len(observed)):
        if (trends := tables.get("observed_trends")) is not None:
            for name in ("observed_slope_per_year", "observed_p", "drift_per_year", "p"):
                trends[name] = significant(trends[name], 2)
        for table in tables.values():
            if "observed" in table:
                # Two releases' slopes would give back a year's peak or low, which is one observation.
                single = table["variable"].isin(EXTREMES) if "variable" in table else []
                table["observed"] = significant(table["observed"], 2)
                table.loc[single, "observed"] = np.nan
        if (steps := tables.get("steps")) is not None:
            for name in ("size", "percent", "standard_error", "p"):
                steps[name] = steps[name].mask(steps["reference"] == "gauge", significant(steps[name], 2))
    return {name: as_columns(table) for name, table in tables.items()}


def yearly_weather(basin: Basin, forcing: Dataset) -> Dataset:
    """Sum precipitation and average temperature over the basin and over each whole year."""
    time = forcing.indexes["time"]
    first, after = period_bounds(time, axis_step(time))
    days = pd.Series((after - first) // DAY, time.year.rename("year"))
    counted, rain, warmth = (
        (days * values).groupby("year").sum()
        for values in (1, basin_mean(forcing["pr"], basin), basin_mean(forcing["tas"], basin))
    )
    whole = counted == [365 + calendar.isleap(year) for year in counted.index]
    return pd.DataFrame({"precipitation_mm": rain, "temperature_degc": warmth / counted})[whole].to_xarray()
