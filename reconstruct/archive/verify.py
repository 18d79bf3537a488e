"""Checking a release against its manifest."""

from concurrent.futures import ThreadPoolExecutor

from reconstruct.archive.manifest import MANIFEST, stream_checksum
from reconstruct.archive.published import Location, Published, as_published
from reconstruct.core.errors import InputError, ReconstructError

#: What file managers leave in any folder that they show.
_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")


def verify(release: Published | Location) -> list[str]:
    """Return one line for each file that is missing, altered or foreign. A sound release gives none.

    A Zarr store reads a lost chunk as NaN without complaint, so run this after any copy or download.
    Foreign files are not looked for over HTTP, which cannot list a folder.
    """
    release = as_published(release)
    try:
        expected = release.manifest["files"]
    except InputError:
        raise
    except ReconstructError as fault:
        return [str(fault)]

    def fault_of(name: str) -> str | None:
        try:
            with release.fs.open(f"{release.root}/{name}", block_size=0 if on_web else None) as file:
                return None if stream_checksum(file) == expected[name] else f"{name} has been altered"
        except FileNotFoundError:
            return f"{name} is missing"
        except OSError as fault:
            return f"{name} cannot be read: {fault}"

    on_web = release.url.startswith(("http:", "https:"))
    with ThreadPoolExecutor(8) as pool:
        faults = [fault for fault in pool.map(fault_of, expected) if fault]
    release.fs.invalidate_cache()
    found = (
        [] if on_web else [path.removeprefix(f"{release.root}/") for path in release.fs.find(release.root)]
    )
    foreign = [
        name for name in found if name not in expected and name != MANIFEST and not name.endswith(_LITTER)
    ]
    return faults + [f"{name} is not part of the release" for name in foreign]


def lost_files(release: Published) -> list[str]:
    """List the files that are missing or have another size, from one listing and without reading any."""
    release.fs.invalidate_cache()
    listing = release.fs.find(release.root, detail=True)
    sizes = {path.removeprefix(f"{release.root}/"): entry["size"] for path, entry in listing.items()}
    # Format 1 recorded no sizes.
    expected = release.manifest.get("sizes", sizes)
    return [name for name in release.manifest["files"] if name not in sizes or sizes[name] != expected[name]]
