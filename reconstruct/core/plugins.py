"""What other installed packages add through entry points, such as ``reconstruct.models``."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, Literal, get_args

from reconstruct.core.errors import ReconstructError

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
