"""The ``gauges`` section of a recipe."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from reconstruct.core.source import Source
from reconstruct.io.licences import is_open, names_grdc


def _as_text(given: Any) -> Any:
    """Undo YAML's reading of ``no`` and ``yes`` as booleans."""
    return str(given).lower() if isinstance(given, bool) else given


class GaugeSource(Source):
    """A source of observed flow.

    Attributes
    ----------
    license : str, optional
        The terms of the observations. They are published only under a licence that is known to let anyone
        publish and adapt them: CC0, CC BY, CC BY-SA, public domain, ODbL, ODC-By, PDDL, OGL, Etalab, DL-DE,
        NLOD or CDLA. Any other text, NC and ND too, keeps them private. So does GRDC as the `name`, or in the
        file's format, header or attributes.
    may_publish : bool, optional
        True states that the user holds the right to publish them, whatever the terms. False keeps them
        private under any licence.
    name : str, optional
        Who provides the record. The default is the provider that the format shows.
    basin : str, optional
        The one basin that the source is for, where its file names none.
    """

    license: Annotated[str | None, BeforeValidator(_as_text)] = None
    may_publish: bool | None = None
    name: str | None = None
    basin: str | None = None

    def reason_to_withhold(self, provider: str) -> str | None:
        """Say why the record may not be published, or None if it may. The file's format shows `provider`."""
        if self.may_publish is not None:
            return None if self.may_publish else "`may_publish` is false"
        if names_grdc(provider) or names_grdc(self.name or ""):
            return "GRDC's terms forbid passing its records on"
        if not is_open(self.license or ""):
            return f"the licence {self.license!r} is not known to let anyone publish and adapt them"
        return None


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


#: One source or several.
GaugeSources = Annotated[tuple[GaugeSource, ...], BeforeValidator(_as_list), Field(min_length=1)]
