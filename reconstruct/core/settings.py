"""The base of every section of a recipe."""

from difflib import get_close_matches
from typing import Any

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
