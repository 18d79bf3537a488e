"""What other installed packages add through entry points, such as ``reconstruct.models``."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any, Literal, get_args

from reconstruct.core.errors import InputError, ReconstructError
from reconstruct.core.settings import Method, suggestion

Group = Literal["models", "networks", "corrections", "readers"]


@cache
def installed(group: Group) -> dict[str, EntryPoint]:
    """Return a group's entry points by name, without loading any."""
    points = entry_points(group=f"reconstruct.{group}")
    return {point.name.lower(): point for point in sorted(points, key=lambda point: point.name)}


def load(point: EntryPoint) -> Any:
    """Import what an entry point names."""
    try:
        return point.load()
    except Exception as fault:
        raise ReconstructError(
            f"cannot load {point.name!r} of {point.group} from {point.value} ({fault!r}); "
            "repair or uninstall the package that provides it"
        ) from fault


def plugins(group: Group) -> dict[str, Any]:
    """Load all of a group, by name."""
    return {name: load(point) for name, point in installed(group).items()}


def plugin_versions() -> dict[str, str]:
    """Name the version of each package that adds anything."""
    points = (point for group in get_args(Group) for point in installed(group).values())
    return {point.dist.name: point.dist.version for point in points if point.dist}


def method_from(group: Group, built_in: Mapping[str, str], choice: Any, context: Any = None) -> Any:
    """Make a model, a network or a correction from its name, or from a mapping with ``kind`` and settings.

    Parameters
    ----------
    built_in
        This package's own kinds, as ``module:Class``. The first is the default, and none can be replaced.
    context
        What the settings' validators are given.
    """
    if isinstance(choice, Method):
        return choice
    settings = dict(choice) if isinstance(choice, Mapping) else {"kind": choice}
    kind = str(settings.get("kind", next(iter(built_in)))).lower()
    if kind in built_in:
        method = resolve_name(built_in[kind])
    elif point := installed(group).get(kind):
        method = load(point)
        if not ("revision" in vars(method) and issubclass(method, Method) and "kind" in method.model_fields):
            raise ReconstructError(f"{point.value} must extend its contract, with a `kind` and a `revision`")
    else:
        advice = suggestion(kind, [*built_in, *installed(group)])
        raise InputError(f"unknown {group[:-1]} {kind!r}: {advice} (or install the package that provides it)")
    return method.model_validate(settings | {"kind": kind}, context=context)
