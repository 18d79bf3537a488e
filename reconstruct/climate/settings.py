"""The ``climate`` section of a recipe."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from reconstruct.core.settings import Settings
from reconstruct.forcing.settings import Variables

HISTORICAL = "historical"
#: Projections stop here, though a few runs go on for two more centuries.
LAST_YEAR = 2100
#: The length of a climate: of the default baseline, and of the windows in which change is measured.
CLIMATE_YEARS = 30
SHORTEST_BASELINE = 5

Adjustment = Literal["quantile_delta", "linear_scaling", "change_factors"]
Matching = Literal["distributions", "dates"]
Merger = Literal["random_forest", "gradient_boosting", "adaboost", "tree"]


def _as_years(given: Any) -> Any:
    if not isinstance(given, list | tuple) or len(given) != 2:
        raise ValueError("give the first and the last year, such as [1985, 2014]")
    years = [re.sub(r"-(01-01|12-31)$", "", str(end)) for end in given]
    if any("-" in year for year in years):
        raise ValueError("give whole years, such as [1985, 2014]")
    return years


def _in_order(years: tuple[int, int]) -> tuple[int, int]:
    if years[0] > years[1]:
        raise ValueError(f"{years[0]} is after {years[1]}; put the first year first")
    return years


#: The first and the last year, both included.
Years = Annotated[tuple[int, int], BeforeValidator(_as_years), AfterValidator(_in_order)]
Names = Annotated[
    tuple[Annotated[str, Field(min_length=1)], ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    AfterValidator(lambda names: tuple(dict.fromkeys(names))),
]


class Climate(Settings):
    """The climate models and scenarios with which `project` carries an archive forward.

    Attributes
    ----------
    scenarios
        Their names in the files. ``historical`` is always read, as the baseline.
    forcing
        Sources as in the recipe's ``forcing``, with ``{scenario}`` and ``{model}``. They may be daily or
        monthly, in any calendar, and need ``tas``, or ``tasmin`` and ``tasmax``. A variable that is not given
        repeats the calibration years, in an order of each model's own. But ``tasmin`` and ``tasmax`` follow
        ``tas``, and PET is computed anew or, if the recipe gives it, changes as Oudin's does.
    models
        The climate models' names. By default, all that the files show.
    baseline
        The first and last year from which changes are counted. By default, the last 30 years that the
        recipe's forcing shares with the historical runs.
    calibration
        The first and last year over which the models are ranked and adjusted. It has the default of
        `baseline`, and does not move with it.
    periods
        The periods for which changes are tabulated. A run must have half of a period's years.
    adjustment
        How a model is matched to the recipe's forcing. ``quantile_delta`` gives each value the observed
        quantile of its rank, changed as the model's own quantile has, by calendar month in moving 30-year
        windows. ``linear_scaling`` matches each calendar month's mean, and keeps the model's variability and
        drizzle. ``change_factors`` lays each calendar month's change, from a line through the nearest 31
        years, on the observed years in an order of the model's own, so storms change only in size.
    select
        The ranking that picks the models, by their mean rank for precipitation and temperature. ``taylor`` is
        Taylor's skill, which ignores bias. ``random_forest`` and ``gradient_boosting`` take a model's
        importance in a regression of the observations on all models; similar models share it, so below the
        first few the order means little. ``compromise`` takes the one of those three sets that is nearest the
        best RMSE, MAE, correlation and spread on every third year, which the rankings never see.
    keep
        How many models a selection keeps.
    matching
        What the rankings compare. ``distributions`` takes 20 quantiles of each calendar month's means over
        all basins, so the order of a model's years does not matter. ``dates`` pairs equal dates after linear
        scaling, and ranks Taylor's statistics by correlation.
    ensemble
        ``separate`` runs each model alone. The others name a regressor from the best models' values to the
        observed value of the same date, and run its one series, ``merged``. That flattens extremes and loses
        most of the warming.
    response
        Project with the recipe's whole model or, in less time, with the simulator inside it.

    Notes
    -----
    Other layouts of `forcing`:

    - A long table of many runs: ``{file: cmip6.csv, units: K, where: {source_id: "{model}", experiment_id:
      "{scenario}"}}``.
    - History named unlike the scenarios: a list, such as ``["past_{model}.nc",
      "future_{model}_{scenario}.nc"]``. A run takes those that match, and one without ``{scenario}`` is the
      history.
    - Models as columns or along a dimension: ``variable: "{model}"`` or ``select: {model: "{model}"}``, with
      the names in `models`.
    - One file from history into the future: no placeholder, for one model and one scenario. It is divided at
      2015, and named after the file or by `models`.

    A model that lacks a scenario is empty there, and cannot be selected or merged. The years on each side
    bridge a gap before a scenario, so that snow, soil and ice go on; the release is empty in the gap.

    A model with impossible values is named and left out. Its history must be within 25 degC and a factor of
    10 in precipitation of the recipe's forcing, and each scenario's first 30 years within 12 degC and a
    factor of 4 of its history. A run that cannot be read, or a model that lacks some of the baseline, is left
    out too, and the command then exits with status 1.
    """

    scenarios: Names
    forcing: Variables
    models: Names = ()
    baseline: Years | None = None
    calibration: Years | None = None
    periods: tuple[Years, ...] = Field(((2021, 2050), (2041, 2070), (2071, 2100)), min_length=1)
    adjustment: Adjustment = "quantile_delta"
    select: Literal["all", "taylor", "random_forest", "gradient_boosting", "compromise"] = "all"
    keep: int = Field(3, ge=1)
    matching: Matching = "distributions"
    ensemble: Literal["separate"] | Merger = "separate"
    response: Literal["model", "simulator"] = "model"

    @field_validator("scenarios")
    @classmethod
    def _keep_the_futures(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not (futures := tuple(name for name in names if name != HISTORICAL)):
            raise ValueError("name at least one scenario beside historical, such as [ssp245, ssp585]")
        return futures

    @field_validator("forcing")
    @classmethod
    def _need_temperature(cls, sources: dict[str, Any]) -> dict[str, Any]:
        if not has_temperature(sources):
            raise ValueError("give tas, or both tasmin and tasmax")
        return sources

    @field_validator("baseline", "calibration")
    @classmethod
    def _long_enough(cls, years: tuple[int, int] | None) -> tuple[int, int] | None:
        if years and years[1] - years[0] + 1 < SHORTEST_BASELINE:
            raise ValueError(f"give {SHORTEST_BASELINE} years or more, and {CLIMATE_YEARS} if you can")
        return years


@dataclass(frozen=True)
class ProjectionRecord:
    """How a release of projections was made, as its manifest says under ``run``. `model` is the flow's."""

    baseline: Years
    model: str
    adjustment: Adjustment
    ensemble: str
    climate_models: list[str]
    left_out: dict[str, str]
    calibration: Years | None = None


def has_temperature(variables: Collection[str]) -> bool:
    return "tas" in variables or {"tasmin", "tasmax"} <= set(variables)
