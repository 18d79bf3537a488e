"""The ``gauges`` section of a recipe."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from reconstruct.core.source import Source


class GaugeSource(Source):
    """A source of observed flow.

    Attributes
    ----------
    license : str, optional
        The terms under which the observations may be passed on. Without it they are never published.
    name : str, optional
        Who provides the record. The default is the provider that the format shows.
    basin : str, optional
        The one basin that the source is for, where its file names none.
    """

    license: str | None = None
    name: str | None = None
    basin: str | None = None


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


#: One source or several.
GaugeSources = Annotated[tuple[GaugeSource, ...], BeforeValidator(_as_list), Field(min_length=1)]
