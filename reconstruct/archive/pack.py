"""A whole release as one ZIP file, to deposit."""

import hashlib
import logging
import zipfile
from datetime import datetime
from pathlib import Path

from reconstruct.archive.deposit import deposit_files
from reconstruct.archive.manifest import CHECKSUMS, MANIFEST, checksum
from reconstruct.archive.published import DamagedFile, Location, Published, as_published, outside_releases
from reconstruct.core.atomic import replacing
from reconstruct.core.errors import InputError
from reconstruct.core.wording import joined
from reconstruct.execution.progress import tracked

log = logging.getLogger(__name__)

#: Zarr chunks, models and the like are compressed already, or hardly shrink.
_COMPRESSIBLE = (".csv", ".json", ".html", ".md", ".cff", ".yaml", ".gpkg", ".fgb", CHECKSUMS)
_BLOCK_BYTES = 2**22


def pack(release: Published | Location, out: str | Path | None = None) -> Path:
    """Put a release into one ZIP file, with metadata for DataCite and Zenodo.

    Each file is checked against its checksum on the way, and stays as it is. The same release gives the
    same bytes. intake, `Published`, `verify` and `diff` open the file without unpacking it.

    Parameters
    ----------
    release : Published, path or URL
        One version, of any format.
    out : path, optional
        The file to write, by default ``<name>-<version>.zip``. Only a packed release is ever replaced.

    Returns
    -------
    pathlib.Path
        The file.

    Raises
    ------
    InputError
        If `release` is none or is private, or `out` is no ZIP file's name, is taken or lies in a release.
    ReconstructError
        If a file of the release is missing or has been altered. Nothing is written.
    """
    release = as_published(release)
    manifest = release.description
    if "CITATION.cff" not in manifest.files:
        raise InputError(f"{release.url} holds private series; pack a release, such as outputs/<name>/1.0.0")
    target = _free_path(Path(out or f"{manifest.name}-{manifest.version}.zip"))
    added = {MANIFEST: release.fs.cat_file(f"{release.root}/{MANIFEST}"), **deposit_files(release)}
    checksums = manifest.files | {name: checksum(content) for name, content in added.items()}
    added[CHECKSUMS] = "".join(f"{checksums[name]}  {name}\n" for name in sorted(checksums)).encode()
    # fsspec indexes a ZIP file in its order, while Zarr's other threads already look for a store's metadata.
    names = sorted([*manifest.files, *added], key=lambda name: (".zarr/." not in name, name))
    with replacing(target) as draft, zipfile.ZipFile(draft, "w") as packed:
        for name in tracked(names, "Packing", len(names)):
            member = _member(name, datetime.fromisoformat(manifest.created))
            if name in added:
                packed.writestr(member, added[name])
            else:
                _copy(release, member, packed)
    if lacking := [key for key in ("title", "authors", "license") if not getattr(manifest.metadata, key)]:
        log.info("Note: a repository asks for %s; set them under `metadata`, and run again.", joined(lacking))
    return target


def _free_path(out: Path) -> Path:
    if out.suffix.lower() != ".zip":
        raise InputError(f"{out} must end in .zip; name the file to write, such as deposit.zip")
    target = outside_releases(out.parent) / out.name
    if target.exists() and not (zipfile.is_zipfile(target) and _is_packed(target)):
        raise InputError(f"{out} exists and is no packed release; remove it, or choose another name")
    return target


def _is_packed(path: Path) -> bool:
    with zipfile.ZipFile(path) as packed:
        return {MANIFEST, CHECKSUMS} <= set(packed.namelist())


def _member(name: str, created: datetime) -> zipfile.ZipInfo:
    """Describe a file by nothing that depends on the day or the system of the packing."""
    member = zipfile.ZipInfo(name, created.timetuple()[:6])
    member.create_system, member.external_attr = 3, 0o100644 << 16
    member.compress_type = zipfile.ZIP_DEFLATED if name.endswith(_COMPRESSIBLE) else zipfile.ZIP_STORED
    return member


def _copy(release: Published, member: zipfile.ZipInfo, packed: zipfile.ZipFile) -> None:
    name, digest = member.filename, hashlib.sha256()
    # The size tells ZipFile whether the file needs ZIP64. Format 1 has none.
    size = release.description.sizes[name]
    member.file_size = size or 0
    with release.opened(name) as file, packed.open(member, "w", force_zip64=size is None) as copy:
        while block := file.read(_BLOCK_BYTES):
            digest.update(block)
            copy.write(block)
    if digest.hexdigest() != release.description.files[name]:
        raise DamagedFile(name, release.url)
