"""Which versions of a dataset exist, and which comes next."""

import re
from collections.abc import Mapping
from datetime import date

import fsspec
from packaging.version import InvalidVersion, Version

from reconstruct.archive.manifest import MANIFEST, ListedBasin
from reconstruct.archive.names import file_stem
from reconstruct.archive.published import Location, Published, reaching
from reconstruct.core.errors import InputError


def dataset_url(outputs: Location, name: str) -> str:
    """Return the folder that holds a dataset's versions."""
    return f"{str(outputs).rstrip('/')}/{file_stem(name)}"


def _is_version(text: str) -> bool:
    try:
        Version(text)
    except InvalidVersion:
        return False
    return bool(re.fullmatch(r"[\w.-]+", text))


def list_versions(outputs: Location, name: str) -> list[str]:
    """List the finished versions, lowest first."""
    url = dataset_url(outputs, name)
    with reaching(url):
        fs, root = fsspec.url_to_fs(url)
        fs.invalidate_cache()
        try:
            folders = [path.rstrip("/").rpartition("/")[2] for path in fs.ls(root, detail=False)]
        except FileNotFoundError:
            return []
        finished = [v for v in folders if _is_version(v) and fs.isfile(f"{root}/{v}/{MANIFEST}")]
    return sorted(finished, key=Version)


def latest(outputs: Location, name: str, below: str | None = None) -> Published | None:
    """Return the highest version, or the highest `below` another."""
    versions = list_versions(outputs, name)
    versions = [v for v in versions if below is None or Version(v) < Version(below)]
    return Published(f"{dataset_url(outputs, name)}/{versions[-1]}") if versions else None


def check_version(outputs: Location, name: str, version: str) -> None:
    """Refuse a version that is malformed or already published."""
    if not _is_version(version):
        raise InputError(f"{version!r} is not a version; use numbers and dots, such as 1.2.0 or 2.0.0rc1")
    for existing in list_versions(outputs, name):
        if Version(existing) == Version(version):
            raise InputError(
                f"version {existing} of {name} already exists, and a release is never overwritten; "
                "choose another version, or leave it out to get the next one"
            )


def bumped(version: str, place: int) -> str:
    """Raise the major (0), minor (1) or patch (2) number.

    >>> bumped("1.9", 1)
    '1.10.0'
    """
    numbers = [*Version(version).release, 0, 0][:3]
    return ".".join(map(str, [*numbers[:place], numbers[place] + 1, 0, 0][:3]))


def next_version(
    previous: Published | None, basins: Mapping[str, ListedBasin], period: tuple[date, date]
) -> str:
    """Choose a version from what has changed.

    Major: a basin is gone, the period shrinks at either end, or the settings differ. Minor: any other
    input, the period or the list of basins differs. Patch: only the description does.
    """
    if previous is None:
        return "1.0.0"
    before = previous.description
    shrinks = period[0] > before.period[0] or period[1] < before.period[1]
    if shrinks or any(
        basin not in basins or old.fingerprints.settings != basins[basin].fingerprints.settings
        for basin, old in before.basins.items()
    ):
        return bumped(before.version, 0)
    return bumped(before.version, 2 if (before.basins, before.period) == (basins, period) else 1)
