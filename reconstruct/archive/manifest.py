"""``manifest.json``: what a release is, what it was made from, and the checksum of every file."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from pydantic import ConfigDict, TypeAdapter, with_config

from reconstruct.archive.metadata import Metadata
from reconstruct.core.credits import Credit
from reconstruct.core.errors import ReconstructError

MANIFEST = "manifest.json"
OUTLINES = "outlines.fgb"
#: What `pack` adds: metadata, and the checksum of every other file as ``sha256sum`` writes them.
DATACITE, ZENODO, CHECKSUMS = "datacite.json", ".zenodo.json", "SHA256SUMS"
FORMAT_VERSION = 2
#: In place of the checksum of an input file that holds restricted observations.
WITHHELD = "withheld"

_BLANK = b"0" * 64
_STATED_CHECKSUM = re.compile(rb'(?<="checksum": ")[0-9a-f]{64}(?="\n}\n\Z)')


def _in_words(name: str) -> str:
    return name.replace("_", " ")


@with_config(ConfigDict(alias_generator=_in_words))
@dataclass(frozen=True)
class Fingerprints:
    """A hash of each thing that a basin's values depend on. They choose the version and explain changes."""

    gauge: str | None = None
    forcing: str | None = None
    basin: str | None = None
    test_period: str | None = None
    settings: str | None = None
    code: str | None = None
    shared_networks: str | None = None
    climate_models: str | None = None

    def differing(self, other: "Fingerprints") -> list[str]:
        """Name the things that differ, as a change list quotes them."""
        return [_in_words(name) for name, digest in vars(self).items() if digest != getattr(other, name)]


@dataclass(frozen=True)
class ListedBasin:
    """A published basin: the stem of its files' names, and what its values depend on."""

    file: str
    fingerprints: Fingerprints


@dataclass(frozen=True)
class InputNote:
    """A finding about the inputs of one basin or of all, without the producer's paths."""

    basin: str | None
    message: str


@dataclass(frozen=True)
class AnalysisRecord:
    """The periods that the analysis compared, its false-discovery rate, and where it tested for a step."""

    periods: tuple[tuple[int, int], ...]
    alpha: float
    splices: tuple[date, ...]


@dataclass(frozen=True)
class InputCredit:
    """A product, a method or a file of unstated origin, and its `use`, such as "precipitation"."""

    use: str
    credit: Credit
    kind: Literal["data", "method", "unstated"] = "data"

    def __str__(self) -> str:
        remark = " The origin is not stated." * (self.kind == "unstated")
        return f"{self.use[0].upper()}{self.use[1:]}: {self.credit}{remark}"


@dataclass(frozen=True)
class Methods:
    """How a release was made, in a paragraph of plain text, and whom it credits."""

    paragraph: str
    credits: list[InputCredit]

    @property
    def stated(self) -> list[InputCredit]:
        """The credits that say more than a file's path. Moving a file changes none of them."""
        return [item for item in self.credits if item.kind != "unstated"]


@dataclass(frozen=True)
class Manifest:
    """The description of one release. The file has these fields, in this order.

    Attributes
    ----------
    changes
        What differs from the `previous` version, in sentences.
    missing
        Why each basin that is left out is.
    inputs, files
        The SHA-256 of each input file, and of each file of the release, by path.
    run
        The record of the command that made the release, as plain data for `records.build`.
    stores, tables
        The variables of each Zarr store, and the path of each table, by their names in the catalog.
    basins
        In the order of the stores' ``basin`` axis.
    sizes
        Each file's length in bytes, if it is known.
    methods
        Format 1 has none: see `methods_of`.
    has_escapes
        Whether the CSV tables escape their text. Only a migration sets it.
    carried
        The basin table's columns that were copied from the user's, each as ``text`` or ``number``.
    """

    format_version: int
    name: str
    version: str
    previous: str | None
    created: str
    period: tuple[date, date]
    metadata: Metadata
    changes: list[str]
    missing: dict[str, str]
    notes: list[InputNote]
    recipe: dict[str, Any]
    analysis: AnalysisRecord | None
    software: dict[str, str]
    inputs: dict[str, str]
    run: dict[str, Any]
    stores: dict[str, list[str]]
    tables: dict[str, str]
    basins: dict[str, ListedBasin]
    files: dict[str, str]
    sizes: dict[str, int | None]
    methods: Methods | None = None
    has_escapes: bool = True
    carried: dict[str, str] = field(default_factory=dict)

    def text_columns(self, table: str) -> list[str]:
        """List the carried columns of a table that must be read as text, as the code ``01`` must."""
        return [name for name, kind in self.carried.items() if kind == "text" and table == "basins"]


_ADAPTER = TypeAdapter(Manifest)


def checksum(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def dump_manifest(manifest: Manifest) -> bytes:
    """Serialise a manifest, ending with the checksum that it has when that checksum is all zeros."""
    content = _ADAPTER.dump_python(manifest, by_alias=True, exclude_defaults=True)
    text = json.dumps(content | {"checksum": _BLANK.decode()}, indent=1, ensure_ascii=False, default=str)
    blank = f"{text}\n".encode()
    return _STATED_CHECKSUM.sub(checksum(blank).encode(), blank)


def parse_manifest(data: bytes, where: str) -> dict[str, Any]:
    """Return a manifest's JSON as it is stored, refusing one that is damaged or of a later format."""
    stated = _STATED_CHECKSUM.search(data)
    if not stated or stated[0].decode() != checksum(_STATED_CHECKSUM.sub(_BLANK, data)):
        raise ReconstructError(f"{where}/{MANIFEST} does not match its own checksum; restore it from a copy")
    stored = json.loads(data)
    if stored["format_version"] > FORMAT_VERSION:
        raise ReconstructError(
            f"{where} has release format {stored['format_version']}; upgrade this package to read it"
        )
    return stored


def manifest_of_any_format(stored: dict[str, Any]) -> Manifest:
    return _ADAPTER.validate_python(_from_format_1(stored) if stored["format_version"] == 1 else stored)


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 recorded no sizes, escaped no text, and allowed an author without a name."""
    named = [author for author in stored["metadata"].get("authors", ()) if re.search(r"\w", author["name"])]
    metadata = stored["metadata"] | {"authors": named}
    return stored | {"metadata": metadata, "sizes": dict.fromkeys(stored["files"]), "has_escapes": False}
