"""Checking a release against its manifest."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from reconstruct.archive.manifest import CHECKSUMS, DATACITE, MANIFEST, ZENODO
from reconstruct.archive.published import DamagedFile, Location, Published, as_published
from reconstruct.core.display import displayed
from reconstruct.core.errors import InputError, ReconstructError

#: What file managers leave in any folder that they show.
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


@displayed("damaged_files", own_repr=True)
class Faults(list[str]):
    """A list of faults that says so in a notebook when it is empty."""


def verify(release: Published | Location) -> list[str]:
    """Check every file of a release against its checksum.

    A Zarr store reads a lost chunk as NaN without complaint, so run this after any copy or download.

    Parameters
    ----------
    release : Published, path or URL
        One version, packed or not. Foreign files are not looked for over HTTP, which cannot list a folder.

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
        return Faults([str(fault)])

    expected = _packed_checksums(release) | expected

    def fault_of(name: str) -> str | None:
        try:
            with release.opened(name) as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except DamagedFile as damage:
            return damage.fault
        except OSError as fault:
            return f"{name} cannot be read: {fault}"
        return None if digest == expected[name] else f"{name} has been altered"

    with ThreadPoolExecutor(8) as pool:
        faults = [fault for fault in pool.map(fault_of, expected) if fault]
    present = () if "http" in release.fs.protocol else _sizes(release)
    unlisted = sorted({*present} - expected.keys() - {MANIFEST, CHECKSUMS})
    foreign = [f"{name} is not part of the release" for name in unlisted if not name.endswith(_LITTER)]
    return Faults(faults + foreign)


def _packed_checksums(release: Published) -> dict[str, str]:
    """Give the checksums of the files that `pack` adds, which are there after unpacking too."""
    with suppress(DamagedFile, OSError), release.opened(CHECKSUMS) as file:
        lines = (line.partition("  ") for line in file.read().decode(errors="replace").splitlines())
        return {name: digest for digest, _, name in lines if name in (DATACITE, ZENODO)}
    return {}


def lost_files(release: Published) -> list[str]:
    """List the files that are missing or have another size, from one listing and without reading any."""
    sizes, expected = _sizes(release), release.description.sizes
    return [name for name, size in expected.items() if name not in sizes or size not in (None, sizes[name])]


def _sizes(release: Published) -> dict[str, int]:
    release.fs.invalidate_cache()
    listing = release.fs.find(release.root, detail=True)
    return {path.removeprefix(f"{release.root}/"): entry["size"] for path, entry in listing.items()}
