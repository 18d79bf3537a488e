"""Giving back the disk that the cache no longer needs."""

from pathlib import Path

from reconstruct.pipeline.cache import Cache
from reconstruct.pipeline.workspace import Workspace


def prune(workspace: str | Path = ".", days: float = 30) -> tuple[int, int]:
    """Remove the cache entries that no command has used for some days; with 0, all of them.

    Releases are never touched, and a later run takes its fitted models from the newest one. Returns
    the number of entries removed, and of their bytes.
    """
    place = Workspace(Path(workspace).expanduser().absolute(), "any")
    with place.held_with_neighbours():
        return Cache(place.cache).prune(days)
