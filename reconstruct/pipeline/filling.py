"""Filling each basin from its own gauge and its neighbours, and scoring that with its test years hidden.

A task reads only the errors of its own neighbours, so the work grows in step with the number of basins, and a
gauge that changes is felt only where it is a neighbour.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reconstruct.core.periods import DAY, Observations, Period
from reconstruct.core.records import Dataset
from reconstruct.execution.cache import Entry
from reconstruct.execution.stages import Outcome
from reconstruct.pipeline.assess import BasinSkill, disclosed_skill
from reconstruct.pipeline.simulate import Fit
from reconstruct.pipeline.study.study import Study
from reconstruct.postprocess.regional.errors import GaugeErrors, gauge_errors, reliable
from reconstruct.postprocess.regional.filling import Filled, from_neighbours, with_observations
from reconstruct.postprocess.regional.neighbours import Place, choose_neighbours, places_of
from reconstruct.postprocess.regional.series import filled_series, neighbour_table, on_days
from reconstruct.postprocess.regional.skill import filled_skill
from reconstruct.postprocess.series import Series


@dataclass(frozen=True, eq=False)
class FilledBasin:
    """A basin's filled variables by step, its rows of the table of neighbours, and its test scores."""

    series: dict[str, Dataset]
    neighbours: pd.DataFrame
    skill: BasinSkill | None


@dataclass(frozen=True)
class _Surroundings:
    """One fit of a basin, the `places` of it and its neighbours, and their `errors` in the cache."""

    fit: Fit
    places: list[Place]
    errors: list[Entry]

    def neighbours(self) -> list[GaugeErrors]:
        return [errors for entry in self.errors for errors in entry.load(list[GaugeErrors])]

    def fill(self, series: Series, observed: Observations, consistent: Period, days: np.ndarray) -> Filled:
        """Fill the fit's series. Of the basin's own record, only `observed` is read."""
        sim, obs = _paired(self.fit, series, observed, days)
        places = {place.id: place for place in self.places}
        learnt_from = reliable(obs, consistent, sim, days)
        filled = from_neighbours(self.places[0], sim, learnt_from, days, self.neighbours(), places)
        return with_observations(filled, obs, days)


def fill_basins(
    study: Study, scored: Mapping[str, Fit], published: Mapping[str, Fit], *, restricted: bool
) -> Outcome[Entry]:
    """Make each basin's `FilledBasin`, from licensed records alone or from `restricted` ones too.

    A restricted record teaches no weight either, since the weights can be worked out from the series.
    """
    gauges, period = {name: study.gauges[name] for name in scored}, study.period
    usable = {name: gauge.runoff if restricted else gauge.licensed for name, gauge in gauges.items()}
    usable = {name: record[:0] if scored[name].site.ungauged else record for name, record in usable.items()}
    years = {
        name: np.unique(record.within(scored[name].site.covered).years) for name, record in usable.items()
    }
    places = places_of(study.basins)
    reporting = [places[name] for name in scored if len(years[name])]
    neighbours = {name: choose_neighbours(places[name], reporting, years) for name in scored}
    wanted = sorted({place.id for chosen in neighbours.values() for place in chosen})

    surroundings = []
    for fits in (scored, published):
        jobs = {name: {"fit": fits[name], "observed": usable[name], "period": period} for name in wanted}
        errors = study.map("residuals", _errors, jobs)
        if errors.failed:
            return Outcome({}, errors.failed)
        surroundings.append(
            {
                name: _Surroundings(fits[name], [places[name], *chosen], [errors.done[p.id] for p in chosen])
                for name, chosen in neighbours.items()
            }
        )
    jobs = {
        name: {
            "scored": surroundings[0][name],
            "published": surroundings[1][name],
            "usable": usable[name],
            "licensed": gauge.runoff if restricted else gauge.licensed,
            "period": period,
        }
        for name, gauge in gauges.items()
    }
    return study.map("private filling" if restricted else "filling", _fill, jobs)


def _days(period: Period) -> np.ndarray:
    return np.arange(np.datetime64(period[0]), np.datetime64(period[1]) + DAY)


def _paired(
    fit: Fit, series: Series, observed: Observations, days: np.ndarray
) -> tuple[np.ndarray, Observations]:
    """Give the simulated flow on each day and the observations that it covers, both in m3/s."""
    finest = series.monthly if series.daily is None else series.daily
    obs = observed.on_axis(finest.indexes["time"]).scaled(fit.site.basin.m3s_per_mm_day)
    return on_days(finest, days), obs


def _errors(fit: Fit, observed: Observations, period: Period) -> list[GaugeErrors]:
    days = _days(period)
    sim, obs = _paired(fit, fit.series(), observed, days)
    return gauge_errors(fit.site.basin.id, sim, reliable(obs, fit.site.consistent, sim, days), days)


def _fill(
    scored: _Surroundings,
    published: _Surroundings,
    usable: Observations,
    licensed: Observations,
    period: Period,
) -> FilledBasin:
    days, site, series = _days(period), scored.fit.site, published.fit.series()
    filled, skill = published.fill(series, usable, site.consistent, days), None
    variables = filled_series(filled, series, days)
    if site.split.test and scored.errors and len(site.observed.within(site.split.test).within(site.covered)):
        series = series if scored.fit.result == published.fit.result else scored.fit.series()
        trained = usable.within(site.split.train)
        hidden = filled_series(scored.fill(series, trained, site.split.train, days), series, days)
        unit = site.basin.m3s_per_mm_day
        skill_on = filled_skill(hidden, trained.scaled(unit), scored.neighbours(), days, site.split)
        skill = disclosed_skill(lambda record: skill_on(record.scaled(unit)), site, site.observed, licensed)
    return FilledBasin(variables, neighbour_table(filled, published.places, days), skill)
