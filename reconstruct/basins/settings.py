"""The ``basins`` section of a recipe."""

from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from reconstruct.core.source import Files, Source


class GeoFiles(Files):
    """Files of shapes, rasters or positions.

    Attributes
    ----------
    crs : str, optional
        The coordinate system, such as ``EPSG:32643``, of a file that states none or a wrong one. Eastings
        and northings of outlets are by default in that of the DEM.
    layer : str, optional
        The layer to read from a file that has several.
    """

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

    Outlines, such as those of RGI 6 or 7, are clipped to the basin, and overlaps count once. A table has the
    columns ``Elevation`` and ``Area`` (a fraction of the basin, unless it is headed ``Area (km2)``), and may
    have ``WE`` (mm of water) or ``thickness`` (m). With several basins, a table of ice or of balances needs
    a column ``basin``, or ``{basin}`` in its name.

    Ice is kept in slices of 10 m. Where there are no outlines, it is taken to lie in glaciers of at most
    5 km2.

    Attributes
    ----------
    year : int, optional
        The inventory's year. The default is the column ``glacier_year`` of the basin file, or else the
        area-weighted mean of the outlines' own dates.
    thickness : Files, optional
        Rasters of ice thickness in metres, taken at 900 kg/m3. They must cover half of the ice.
    other_years : dict
        The outlines of other inventories, by year.
    mass_balance : Source, optional
        Measured yearly balances: a table with the columns ``year`` and ``mass_balance``, or a GLAMOS table,
        whole or by elevation bins. ``where`` picks one glacier of many.
    """

    year: int | None = Field(default=None, ge=1700, le=2200)
    thickness: Files | None = None
    other_years: dict[int, GeoFiles] = Field(default_factory=dict)
    mass_balance: Source | None = None


class LandCoverSettings(GeoFiles):
    """A raster of classes, or polygons with a `column` of classes.

    Rock, sand, sparse growth and sealed ground are bare. The map's ice is the basin's ice only if nothing
    else gives it; otherwise it is bare. All other ground is vegetated.

    Attributes
    ----------
    legend : {"worldcover", "corine", "esa-cci", "copernicus", "igbp"}, optional
        The product whose classes the map has. WorldCover's are recognised without it.
    bare : tuple of str, optional
        The classes of bare ground, for a map that has another legend.
    glacier : tuple of str
        The classes of permanent ice, for a map that has another legend.
    column : str, optional
        The column that gives the class of each polygon, unless it has a usual heading such as ``class``.
    """

    legend: Literal["worldcover", "corine", "esa-cci", "copernicus", "igbp"] | None = None
    bare: tuple[str, ...] | None = None
    glacier: tuple[str, ...] = ()
    column: str | None = None


class BasinSource(GeoFiles):
    """Tables or shapes with a row for each basin.

    Attributes
    ----------
    id : str, optional
        The column of ids, unless it has a usual heading such as ``basin`` or ``grdc_no``. With ``{basin}``
        in `file`, the ids come from the names of the files.
    sheet : str, optional
        The worksheet of a workbook.
    decimal : {".", ","}, optional
        The decimal mark, where numbers such as ``1,234`` leave it open.
    headings : dict
        The column that stands for each of some usual headings, such as ``lat``. A heading such as
        ``elevation_p{level}`` spreads several rows of a basin over columns, by their column ``level``.
    """

    id: str | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    headings: dict[str, str] = Field(default_factory=dict)


class BasinSettings(BasinSource):
    """Polygons, a table, outlets to delineate on the `dem`, or the folder of a large-sample data set.

    Attributes
    ----------
    join : tuple of BasinSource
        Files that add columns or outlines to the basins of `file`. A list under `file` sets them.
    name : str, optional
        The column of names, unless it has a usual heading such as ``name``.
    group : str, optional
        The column of river systems, unless it has a usual heading such as ``river_system``.
    area : str, optional
        The column of reported areas, unless it has a usual heading such as ``area_km2``.
    downstream : str, optional
        The column that names the next basin down the river, unless it is headed ``downstream``.
    dem : Files, optional
        A raster of heights, or a glob of tiles, in any coordinate system. It may hold ``{basin}``.
    glaciers : GlacierSettings, optional
        Outlines of glaciers, or a table of ice by elevation. Without it, a column ``glacier_frac`` (0 to 1)
        puts that share of ice on the highest ground.
    land_cover : LandCoverSettings, optional
        A map that tells bare from vegetated ground. It needs a `dem`.
    only : tuple of str
        The ids to keep, in which ``*`` stands for any text. The default is all.
    where : dict
        Keeps the basins whose columns have these values.
    available : tuple of str
        The ids that a data set's folder has time series for. No others are kept, unless `only` names them.
    faulty : {"refuse", "leave out"}
        Whether a fault in the inputs of one basin stops a command, or only leaves that basin out.
    ungauged : "missing", "optional", "all" or tuple of str
        The basins that are published without a fit to their own record. ``missing`` is those with no record,
        or with one too short to fit. ``optional`` is the same, except that a model which needs a gauge
        skips those basins with a note, where ``missing`` refuses such a model.
    attributes : tuple of str
        The only further columns that models may use. A missing value is noted.
    carry : "all" or tuple of str
        The columns that are copied into the release's basin table. No model sees them.
    band_m : float
        The height of an elevation band, in metres.
    snap_m : float
        How far an outlet may move to reach its river, in metres.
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
    ungauged: Literal["missing", "optional", "all"] | tuple[str, ...] = ()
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
        if given in (None, "missing", "optional", "all") or isinstance(given, list | tuple):
            return given or ()
        raise ValueError(f"give `missing`, `all` or a list of ids such as [A1, A2], not {given!r}")
