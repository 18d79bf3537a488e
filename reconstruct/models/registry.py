"""The models that a recipe can name."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion
from reconstruct.models.contract import Model

#: Each kind's settings class. Its module must import quickly: no numba or torch at the top.
KINDS = {
    "hbv": "reconstruct.models.hbv.model:Hbv",
    "swat": "reconstruct.models.swat.model:Swat",
}


def model_from(choice: str | Mapping[str, Any] | Model) -> Model:
    """Make a model from its name, or from a mapping with ``kind`` and settings.

    >>> model_from({"kind": "hbv", "runs": 1000}).runs
    1000
    """
    if isinstance(choice, Model):
        return choice
    settings = dict(choice) if isinstance(choice, Mapping) else {"kind": choice}
    kind = str(settings.pop("kind", "hybrid")).lower()
    if kind not in KINDS:
        raise InputError(f"unknown model {kind!r}: {suggestion(kind, list(KINDS))}")
    return resolve_name(KINDS[kind]).model_validate(settings)
