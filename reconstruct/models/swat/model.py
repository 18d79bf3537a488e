"""``model: swat``."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, model_validator

from reconstruct.basins.settings import LandCoverSettings
from reconstruct.core.basin import Basin, Case, basin_mean
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period, covered
from reconstruct.core.records import Dataset
from reconstruct.core.simulator import SOURCES, Simulator
from reconstruct.core.source import Files
from reconstruct.io.swat.project import Project
from reconstruct.models.conceptual import Calibration, Conceptual
from reconstruct.models.swat.settings import FORCING_RANGES, GrowthCaps

#: The most by which the area above the project's reach may differ from the basin's.
AREA_TOLERANCE = 0.15

_SPIN_UP_YEARS = 3

#: More than any winter leaves. A century's pile on high bands would otherwise melt under later warming.
_MOST_SNOW_MM = 5000.0


@dataclass(frozen=True, eq=False)
class SwatSetup:
    """The whole project and its ranges, so that a saved model needs no file and no default.

    `first_year_pr` tells the forcing that it was set up on from any other. A model that was saved without
    `most_snow_mm` keeps all its snow.
    """

    project: Project
    reach: int | str
    ranges: dict[str, tuple[float, float]]
    first_year_pr: float
    most_snow_mm: float | None = None


class Swat(Conceptual):
    """SWAT's water balance, from a SWAT2012 project or from one that is built for the basin.

    Attributes
    ----------
    project
        A TxtInOut folder, whose path may hold ``{basin}``. Its area must be within 15% of the basin's. By
        default, a simple project is built.
    reach
        The project's reach or reservoir that ends at the gauge, such as ``3`` or ``reservoir_1``, or a
        mapping from basins to those. By default, the outlet.
    weather
        Run on the recipe's forcing, or on the project's own gauges. With ``project``, those gauges and the
        records of point sources and reservoirs are saved in the release, and the model runs on nothing else.
    parameters
        The ranges to calibrate, in SWAT-CUP's notation, such as ``{r__CN2.mgt: [-0.2, 0.2]}``. By default
        there are 15, and six more where it snows. The recipe's forcing adds ``v__RFINC().sub``, from -40 to
        80%.
    changes
        Amounts to apply first, in the same notation.
    growth_caps
        What stands in for nutrient stress.
    soils
        A table of soils for a simple project, with a row for each layer. Its columns are ``soil``,
        ``land_use``, ``group``, ``depth_mm`` (of the layer's bottom), ``bulk_density_g_cm3``,
        ``available_water`` (a fraction), ``conductivity_mm_h`` and ``clay_percent``. A soil without
        ``land_use`` lies under all other vegetation. A column ``share`` divides a land use among its soils,
        and ``basin`` keeps rows to one basin.
    classes
        The land cover's classes of each land use in a simple project, such as ``{forest: [3, 4], crops: [7],
        urban: [1]}``. Other vegetation is grass.
    dem
        The DEM of a simple project. By default, that of the recipe's basins.
    land_cover
        The land cover of a simple project. By default, that of the recipe's basins.

    Notes
    -----
    On the recipe's forcing:

    - Each subbasin gets the weather at its elevation. The project's monthly statistics fill missing
      variables.
    - Three years spin the model up, and the shallow aquifer starts at the larger of ``GWQMN`` and
      ``REVAPMN``.
    - Point sources take their mean of each calendar month. Measured reservoir outflow is refused: set
      ``changes: {v__IRESCO.res: 2}``.
    - SWAT lets snow pile up for ever on high bands. Here, what exceeds 5,000 mm is removed, so that warming
      cannot melt it later.

    Flow is split into rain, snow and ice by the shares of that day's yield, without the delay of channels or
    reservoirs. Ice is a pack that starts with over 3,000 mm (``SNO_SUB`` or ``SNOEB``).
    """

    revision = 2

    kind: Literal["swat"] = "swat"
    criteria: tuple[Literal["nse", "nse_sqrt", "kge", "rmse"], ...] = Field(("nse",), min_length=1)
    folds: int = Field(4, ge=2, le=32)
    runs: int = Field(2048, ge=64)
    project: Files | None = None
    reach: int | str | dict[str, int | str] | None = None
    weather: Literal["recipe", "project"] = "recipe"
    parameters: dict[str, tuple[float, float]] | None = Field(None, min_length=1)
    changes: dict[str, float] = Field(default_factory=dict)
    growth_caps: GrowthCaps = Field(default_factory=GrowthCaps)
    soils: Files | None = None
    classes: dict[Literal["forest", "crops", "urban"], tuple[str, ...]] = Field(default_factory=dict)
    dem: Files | None = None
    land_cover: LandCoverSettings | None = None

    @model_validator(mode="before")
    @classmethod
    def _build_on_the_recipes_maps(cls, given: Any, info: ValidationInfo) -> Any:
        basins = (info.context or {}).get("basins")
        if basins is None or not isinstance(given, dict) or given.get("project"):
            return given
        return {"dem": basins.dem, "land_cover": basins.land_cover} | given

    @model_validator(mode="after")
    def _refuse_settings_without_effect(self) -> Self:
        if self.project and (self.soils or self.classes or self.dem or self.land_cover):
            raise ValueError("a `project` has its own soils and land uses; remove it, or those settings")
        if not self.project and (self.reach or self.weather == "project"):
            raise ValueError("`reach` and `weather: project` need a `project`; add its TxtInOut folder")
        return self

    def network_inputs(self, details: Dataset, fitted: Calibration, scale: float) -> dict[str, np.ndarray]:
        """Leave out the sources, and the snowpack: it grows for years on high bands, as if by a trend."""
        unread = ["swe", *(f"runoff_{source}" for source in SOURCES)]
        return super().network_inputs(details.drop_vars(unread), fitted, scale)

    def describe(self, case: Case) -> SwatSetup:
        return self._described(case.basin, case.forcing)

    def _described(self, basin: Basin, forcing: Dataset) -> SwatSetup:
        from reconstruct.io.swat.reader import read_project
        from reconstruct.models.swat.forcing import weather_from
        from reconstruct.models.swat.simple import simple_project
        from reconstruct.models.swat.simulator import usual_ranges

        if self.project:
            folder, *others = self.project.paths(basin.id)
            if others:
                raise InputError(f"`project` matches {len(others) + 1} paths; name one TxtInOut folder")
            project = read_project(folder, weather=self.weather == "project")
        else:
            project = simple_project(basin, forcing, self.dem, self.land_cover, self.soils, self.classes)
        gauged = self.reach.get(basin.id) if isinstance(self.reach, dict) else self.reach
        reach, area_km2 = project.outlet(gauged)
        if abs(area_km2 / basin.area_km2 - 1) > AREA_TOLERANCE:
            raise InputError(
                f"the SWAT project drains {area_km2:.4g} km2 at {project.name(reach)}, but the basin has "
                f"{basin.area_km2:.4g} km2; set `reach` to the one that ends at the gauge"
            )
        weather = project.weather or weather_from(forcing, basin, project)
        more = {} if project.weather else FORCING_RANGES
        ranges = self.parameters or usual_ranges(project, weather, self.changes, more)
        # A saved model is published, so it names none of the user's files.
        unnamed, most_snow_mm = replace(project, files={}), None if project.weather else _MOST_SNOW_MM
        return SwatSetup(
            unnamed, project.name(reach), dict(ranges), _first_year_pr(basin, forcing), most_snow_mm
        )

    def build(
        self, basin: Basin, forcing: Dataset, period: Period | None, description: SwatSetup | None
    ) -> Simulator:
        from reconstruct.models.swat.forcing import weather_from
        from reconstruct.models.swat.simulator import SWAT

        description = description or self._described(basin, forcing)
        project = description.project
        if project.weather and not np.isclose(_first_year_pr(basin, forcing), description.first_year_pr):
            raise InputError("this model runs on its project's weather alone; fit it with `weather: recipe`")
        return SWAT(
            project,
            description.ranges,
            period=period or covered(forcing.indexes["time"]),
            weather=project.weather or weather_from(forcing, basin, project),
            reach=description.reach,
            fixed=self.changes,
            spin_up_years=None if project.weather else _SPIN_UP_YEARS,
            growth_caps=self.growth_caps,
            most_snow_mm=description.most_snow_mm,
        )


def _first_year_pr(basin: Basin, forcing: Dataset) -> float:
    """Tell one forcing from another, however far each has been extended."""
    return float(basin_mean(forcing["pr"][:365], basin).sum(dtype=float))
