"""The ``basins`` section of a recipe."""

from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from reconstruct.core.source import Files, Source


class GeoFiles(Files):
    """Files of geodata. `crs` stands in for a missing or wrong one, and `layer` picks one of several."""

    crs: str | None = None
    layer: str | None = None

    @field_validator("crs")
    @classmethod
    def _is_a_crs(cls, given: str | None) -> str | None:
        if given is None:
            return None
        from pyproj import CRS
        from pyproj.exceptions import CRSError

        code = f"EPSG:{given}" if given.isdecimal() else given
        try:
            CRS(code)
        except CRSError:
            raise ValueError(f"{given!r} is not a coordinate system; give a code like EPSG:32643") from None
        return code


class GlacierSettings(GeoFiles):
    """Glacier outlines, or a table of ice by elevation.

    Attributes
    ----------
    year : int, optional
        The inventory's year. The default is the date that RGI gives its outlines.
    thickness : Files, optional
        A raster of ice thickness in metres.
    other_years : dict
        The outlines of other inventories, by year.
    mass_balance : Source, optional
        A table of measured yearly balances.
    """

    year: int | None = Field(default=None, ge=1700, le=2200)
    thickness: Files | None = None
    other_years: dict[int, GeoFiles] = Field(default_factory=dict)
    mass_balance: Source | None = None


class LandCoverSettings(GeoFiles):
    """A raster of classes, or polygons with a `column` of classes.

    `legend` names a known product. For any other, `bare` and `glacier` list the classes that are not
    vegetated.
    """

    legend: Literal["worldcover", "corine", "esa-cci", "copernicus", "igbp"] | None = None
    bare: tuple[str, ...] | None = None
    glacier: tuple[str, ...] = ()
    column: str | None = None


class BasinSource(GeoFiles):
    """Tables or shapes with a row for each basin.

    Attributes
    ----------
    id, sheet, decimal : str, optional
        As for a `Source`.
    headings : dict
        The column that stands for each of some usual headings, such as ``lat``. A heading such as
        ``elevation_p{level}`` spreads several rows of a basin over columns, by their column ``level``.
    """

    id: str | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    headings: dict[str, str] = Field(default_factory=dict)


class BasinSettings(BasinSource):
    """Polygons, a table, or outlets to delineate on the `dem`.

    Attributes
    ----------
    join : tuple of BasinSource
        Files that add columns or outlines to the basins of `file`. A list under `file` sets them.
    name, group, area, downstream : str, optional
        The columns of names, river systems, reported areas and the next basin down the river, where
        their headings do not show it.
    only : tuple of str
        The ids to keep, in which ``*`` stands for any text. The default is all.
    where : dict
        Keeps the basins whose columns have these values.
    available : tuple of str
        The ids that a data set's folder has time series for. No others are kept, unless `only` names them.
    faulty : {"refuse", "leave out"}
        Whether a fault in the inputs of one basin stops a command, or only leaves that basin out.
    ungauged : "missing", "all" or tuple of str
        The basins that are published without a fit to their own record. ``missing`` is those with no record,
        or with one too short to fit.
    attributes : tuple of str
        The only further columns that models may use.
    carry : "all" or tuple of str
        The columns that are copied into the release's basin table. No model sees them.
    band_m : float
        The height of an elevation band.
    snap_m : float
        How far an outlet may move to reach its river.
    """

    join: tuple[BasinSource, ...] = ()
    name: str | None = None
    group: str | None = None
    area: str | None = None
    downstream: str | None = None
    dem: Files | None = None
    glaciers: GlacierSettings | None = None
    land_cover: LandCoverSettings | None = None
    only: tuple[str, ...] = ()
    where: dict[str, str] = Field(default_factory=dict)
    available: tuple[str, ...] = Field(default=(), exclude=True)
    faulty: Literal["refuse", "leave out"] = "refuse"
    ungauged: Literal["missing", "all"] | tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()
    carry: Literal["all"] | tuple[str, ...] = ()
    band_m: float = Field(default=500.0, ge=50)
    snap_m: float = Field(default=1000.0, ge=0, le=50_000)

    @model_validator(mode="wrap")
    @classmethod
    def _join_a_list_of_files(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        given = {"file": given} if isinstance(given, list | tuple) else given
        if isinstance(given, dict) and isinstance(files := given.get("file"), list | tuple) and files:
            first = files[0] if isinstance(files[0], dict) else {"file": files[0]}
            given = given | {"join": [*files[1:], *given.get("join", ())]} | first
        return validate(given)

    @field_validator("only", "attributes", "carry", mode="before")
    @classmethod
    def _accept_one_name(cls, given: Any, info: ValidationInfo) -> Any:
        is_one = isinstance(given, str | int) and (info.field_name, given) != ("carry", "all")
        return [given] if is_one else given or ()

    @field_validator("ungauged", mode="before")
    @classmethod
    def _is_a_choice(cls, given: Any) -> Any:
        if given in (None, "missing", "all") or isinstance(given, list | tuple):
            return given or ()
        raise ValueError(f"give `missing`, `all` or a list of ids such as [A1, A2], not {given!r}")
