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
    """What `project` carries an archive forward with. docs/projections.md explains each choice.

    Attributes
    ----------
    scenarios
        Their names in the files. ``historical`` is always read, as the baseline.
    forcing
        Sources as in the recipe's ``forcing``, with ``{scenario}`` and ``{model}``. A variable that is not
        given stays as it was in the calibration years.
    models
        By default, all that the files show.
    baseline, calibration
        The years from which changes are counted, and those over which the models are ranked and adjusted.
        By default, each is the last 30 years that the recipe's forcing shares with the historical runs.
    periods
        Those for which changes are tabulated, where the scenarios reach them.
    select, keep, matching
        Which ranking picks the models, how many, and what it compares.
    ensemble
        Run each model alone, or merge their weather into one series by a regressor.
    response
        Project with the recipe's whole model, or with the simulator inside it, where it has one.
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
