"""The ``forcing``, ``covariates`` and ``products`` sections of a recipe."""

from collections.abc import Mapping
from datetime import date
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, ValidationInfo, field_validator

from reconstruct.basins.settings import BasinSettings
from reconstruct.core.settings import Settings, suggestion
from reconstruct.core.source import Source
from reconstruct.forcing.variables import VARIABLES

LONGEST_FILL_DAYS = 366
KNOWN = tuple(VARIABLES)


class ForcingSource(Source):
    """Where one weather variable comes from.

    Attributes
    ----------
    elevation : float or Source, optional
        The height at which temperature holds: metres, or a file of orography, geopotential or terrain.
        ``tasmin`` and ``tasmax`` take that of ``tas`` if they share its file.
    start : date, optional
        The date of a grid's first band or time step, in place of any that its file gives. The steps are
        days, unless `step` is set or the file counts hours, minutes or seconds.
    utc_offset : float
        Hours by which the gauges' days are ahead of the stamps of a sub-daily source.
    accumulation : {"interval", "running"}, optional
        Whether each total covers its own step, or all the time since midnight UTC. By default this is
        read from the values of ECMWF's variables.
    select : dict
        A label, or ``mean``, for each further dimension of an array, such as ``{number: 0}``. A monthly
        ensemble is averaged by default.
    crs : str, optional
        The CRS of a projected grid that does not state it.
    fill_gaps : int
        The longest gap, in days, that may be filled: precipitation with the mean of 30 days on either side,
        and other variables linearly. Every filled gap is noted.
    adjust : bool
        In a list of sources, whether this one is adjusted to those before it on their overlap.
    allow_jumps : bool
        Whether years that look as if their units differ from the rest are only noted.
    """

    start: date | None = None
    utc_offset: float = Field(0.0, ge=-12, le=14)
    accumulation: Literal["interval", "running"] | None = None
    select: dict[str, str] = Field(default_factory=dict)
    crs: str | None = None
    fill_gaps: int = Field(0, ge=0, le=LONGEST_FILL_DAYS)
    adjust: bool = True
    allow_jumps: bool = False
    _quantity: str = PrivateAttr("")
    _modelled: bool = PrivateAttr(False)

    @property
    def is_climate_model(self) -> bool:
        return self._modelled

    def as_climate_model(self) -> Self:
        """Mark a copy as a climate model's, which may be hotter on average than any place is today."""
        marked = self.model_copy()
        marked._modelled = True
        return marked

    def catalog_parameters(self) -> dict[str, str]:
        return {"variable": self.variable or self._quantity}


Sources = Mapping[str, tuple[ForcingSource, ...]]


def _as_lists(given: Any) -> Any:
    if not isinstance(given, Mapping):
        return given
    lists: dict[Any, Any] = {}
    for name, sources in given.items():
        # CMIP6 writes sfcWind, which must not become an unknown input that PET never sees.
        key = name.lower() if isinstance(name, str) and name.lower() in KNOWN else name
        if key in lists:
            raise ValueError(f"{key} is given twice; keep one, or give a list to splice them")
        lists[key] = sources if isinstance(sources, list | tuple) else [sources]
    return lists


def _named(sources: dict[str, tuple[ForcingSource, ...]]) -> dict[str, tuple[ForcingSource, ...]]:
    named = {}
    for name, listed in sources.items():
        if not listed:
            raise ValueError(f"{name} has an empty list of sources")
        if name in ("time", "band") or "@" in name or name in (f"{other}_source" for other in sources):
            raise ValueError(f"the name {name!r} is taken; choose another")
        named[name] = tuple(source.model_copy() for source in listed)
        for source in named[name]:
            source._quantity = name
    # The extremes of one station or product hold at the same elevation as its mean.
    heights = {(source.file, source.entry): source.elevation for source in named.get("tas", ())}

    def at_height_of_mean(source: ForcingSource) -> ForcingSource:
        height = heights.get((source.file, source.entry))
        return source.model_copy(update={"elevation": height}) if source.elevation is None else source

    for name in named.keys() & {"tasmin", "tasmax"}:
        named[name] = tuple(map(at_height_of_mean, named[name]))
    return named


def _complete(sources: Sources) -> Sources:
    needs = {"pr": "pr" in sources, "tas": "tas" in sources or {"tasmin", "tasmax"} <= set(sources)}
    for name, present in needs.items():
        if not present:
            close = [key for key in sources if get_close_matches(key.lower(), KNOWN, 1) == [name]]
            hint = f"; rename {close[0]!r} to {name!r}" if close else ""
            raise ValueError(f"forcing needs pr, and tas or both tasmin and tasmax{hint}")
    return sources


def _only_further_inputs(sources: Sources) -> Sources:
    if taken := [name for name in sources if name in KNOWN]:
        raise ValueError(f"{taken[0]} may have no gaps; move it to `forcing`")
    return sources


#: Names and their sources, with none required. Several sources for one name are spliced.
Variables = Annotated[
    dict[str, tuple[ForcingSource, ...]], BeforeValidator(_as_lists), AfterValidator(_named)
]
Forcing = Annotated[Variables, AfterValidator(_complete)]
Covariates = Annotated[Variables, AfterValidator(_only_further_inputs)]


def _none_as_empty(given: Any) -> Any:
    return {} if given is None else given


class Products(Settings):
    """Forcing products to rank, or to use together.

    Attributes
    ----------
    candidates : dict
        For each name, the variables that replace those of the recipe's forcing. None need to.
    use : "all" or tuple of str
        The candidates that a release draws on, together with the recipe's own forcing.
    observed : dict
        Station records by variable.
    stations : BasinSettings, optional
        A table of the stations' ``id``, ``lat``, ``lon`` and ``elevation_m``. Without it, the records
        are compared with the basins' means.
    model : str or dict, optional
        The model that is fitted to each product. With None, the products are not ranked by streamflow.
    """

    candidates: dict[str, Annotated[Variables, BeforeValidator(_none_as_empty)]] = Field(min_length=2)
    use: Literal["all"] | tuple[str, ...] = ()
    observed: dict[str, Source] = Field(default_factory=dict)
    stations: BasinSettings | None = None
    model: str | dict[str, Any] | None = "hbv"

    @field_validator("use", mode="before")
    @classmethod
    def _names_candidates(cls, given: Any, info: ValidationInfo) -> Any:
        if not (given in (None, "all") or isinstance(given, list | tuple)):
            raise ValueError(f"give `all` or a list of candidates such as [{given}], not {given!r}")
        known = list(info.data.get("candidates", ()))
        for name in map(str, given) if known and isinstance(given, list | tuple) else ():
            if name not in known:
                raise ValueError(f"there is no candidate {name!r}: {suggestion(name, known)}")
        return given or ()


def with_product(forcing: Mapping[str, Any], product: Mapping[str, Any]) -> dict[str, Any]:
    """Put a product's variables in place of a recipe's. Its two extremes stand for a mean too."""
    dropped = {"tas"} if {"tasmin", "tasmax"} <= product.keys() else set()
    return {**{name: sources for name, sources in forcing.items() if name not in dropped}, **product}
