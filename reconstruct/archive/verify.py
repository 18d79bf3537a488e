"""Checking a release against its manifest."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

from reconstruct.archive.manifest import MANIFEST
from reconstruct.archive.published import Location, Published, as_published
from reconstruct.core.errors import InputError, ReconstructError

#: What file managers leave in any folder that they show.
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def verify(release: Published | Location) -> list[str]:
    """Check every file of a release against its checksum.

    A Zarr store reads a lost chunk as NaN without complaint, so run this after any copy or download.

    Parameters
    ----------
    release : Published, path or URL
        One version. Foreign files are not looked for over HTTP, which cannot list a folder.

    Returns
    -------
    list of str
        One line for each file that is missing, altered or foreign. A sound release gives none.

    Raises
    ------
    InputError
        If the location cannot be reached, or holds no release.
    """
    release = as_published(release)
    try:
        expected = release.description.files
    except InputError:
        raise
    except ReconstructError as fault:
        return [str(fault)]

    def fault_of(name: str) -> str | None:
        try:
            with release.fs.open(f"{release.root}/{name}", block_size=0 if on_web else None) as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except FileNotFoundError:
            return f"{name} is missing"
        except OSError as fault:
            return f"{name} cannot be read: {fault}"
        return None if digest == expected[name] else f"{name} has been altered"

    on_web = release.url.startswith(("http:", "https:"))
    with ThreadPoolExecutor(8) as pool:
        faults = [fault for fault in pool.map(fault_of, expected) if fault]
    unlisted = [] if on_web else sorted(_sizes(release).keys() - expected.keys() - {MANIFEST})
    return faults + [f"{name} is not part of the release" for name in unlisted if not name.endswith(_LITTER)]


def lost_files(release: Published) -> list[str]:
    """List the files that are missing or have another size, from one listing and without reading any."""
    sizes, expected = _sizes(release), release.description.sizes
    return [name for name, size in expected.items() if name not in sizes or size not in (None, sizes[name])]


def _sizes(release: Published) -> dict[str, int]:
    release.fs.invalidate_cache()
    listing = release.fs.find(release.root, detail=True)
    return {path.removeprefix(f"{release.root}/"): entry["size"] for path, entry in listing.items()}
