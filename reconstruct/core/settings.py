"""The base of every section of a recipe."""

from difflib import get_close_matches
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, model_validator


def suggestion(word: str, known: list[str]) -> str:
    """Point from a misspelt name to the nearest known one, or list them all.

    >>> suggestion("gauge", ["gauges", "basins"])
    "did you mean 'gauges'?"
    """
    spelt = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), spelt, n=1)
    return f"did you mean {spelt[close[0]]!r}?" if close else f"choose from {', '.join(known)}"


class Settings(BaseModel):
    """Immutable, validated settings that refuse unknown keys with a suggestion."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [info.alias or name for name, info in cls.model_fields.items()]
            unknown = [str(key) for key in given if key not in known]
            if unknown:
                raise ValueError("; ".join(f"unknown key {k!r}: {suggestion(k, known)}" for k in unknown))
        return given


class Method(Settings):
    """The settings of a model, a network or a correction, which a recipe names by its `kind`.

    Attributes
    ----------
    revision
        Stands for the code in the keys of cached and released fits. A class raises its own whenever the same
        settings and inputs come to give other values, or another record.
    """

    revision: ClassVar[int]

    def revisions(self) -> list[int]:
        """List the revisions of this class, of those that it extends, and of the methods that it uses."""
        return [vars(kind)["revision"] for kind in type(self).__mro__ if "revision" in vars(kind)]
