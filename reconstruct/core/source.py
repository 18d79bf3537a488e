"""Where input comes from: patterns of files, and what a recipe says about their content."""

import glob
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, PrivateAttr, field_validator, model_validator

from reconstruct.core.buckets import storage_options
from reconstruct.core.catalog import entry_locations
from reconstruct.core.credits import Credited
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Step

Content = TypeVar("Content")

_PLACEHOLDER = re.compile(r"\{(basin|scenario|model)\}")
_DOWNLOADS = ContextVar("downloads", default="TMP")
_SIDECARS = {".shp": (".shx", ".dbf", ".prj", ".cpg"), ".asc": (".prj",), ".tif": (".tfw", ".tif.aux.xml")}


class NoSuchFile(InputError):
    """A pattern matches nothing."""


class Files(Credited):
    """A path, glob or URL. Bare text is the `file`.

    Attributes
    ----------
    file : str
        A path, glob or URL, which may hold ``{basin}``, ``{scenario}`` and ``{model}``. A relative path
        starts at the recipe's folder. Only ``*`` and ``?`` are wildcards, because brackets are common in the
        names of downloads.

    Examples
    --------
    `file` stays as it was typed, so that settings can be published and hashed. The recipe's folder is the
    ``folder`` in pydantic's validation context, or else the working directory.

    >>> Files.model_validate("gauges/{basin}.csv").per_basin
    True
    """

    file: str = Field(min_length=1)
    _folder: str = PrivateAttr("")

    @model_validator(mode="before")
    @classmethod
    def _accept_a_bare_path(cls, given: Any) -> Any:
        if isinstance(given, str | Path):
            return {"file": str(given)}
        if isinstance(given, dict) and isinstance(given.get("file"), Path):
            return {**given, "file": str(given["file"])}
        return given

    @field_validator("file")
    @classmethod
    def _refuse_escapes(cls, file: str) -> str:
        if re.search(r"[\x00-\x1f]", file):
            raise ValueError(
                f"{file!r} holds a control character, as a backslash between double quotes makes; "
                "write the path with / or between single quotes"
            )
        return file

    def model_post_init(self, context: Any, /) -> None:
        self._folder = str(Path((context or {}).get("folder", ".")).absolute())

    @property
    def per_basin(self) -> bool:
        """Whether each basin has files of its own."""
        return "{basin}" in self.file

    def filled(self, **placeholders: str) -> Self:
        """Fix some placeholders, in nested sources too."""
        nested = {name: value.filled(**placeholders) for name, value in self if isinstance(value, Files)}
        return self.model_copy(update={**nested, "file": _fill(self.file, placeholders)})

    def paths(self, basin: str | None = None, **placeholders: str) -> list[str]:
        """List the matching local paths or URLs in order. A placeholder without a value matches anything.

        Raises
        ------
        NoSuchFile
            If nothing matches.
        """
        if basin is not None:
            placeholders["basin"] = basin
        matches = self._matches(placeholders)
        if not matches:
            start = "" if is_url(self.file) or Path(self.file).is_absolute() else f" in {self._folder}"
            raise NoSuchFile(
                f"no file matches {_fill(self.file, placeholders)!r}{start}; correct `file`, or add the file"
            )
        return matches

    def has(self, basin: str) -> bool:
        """Tell whether a basin has any file."""
        with suppress(NoSuchFile):
            return bool(self.paths(basin))
        return False

    def groups(self, basins: Sequence[str]) -> list[tuple[str | None, list[str]]]:
        """Part basins into those that share their files, each group with the basin to ask `paths` for.

        >>> Files(file="{basin}.csv").groups(["A", "B"]), Files(file="all.csv").groups(["A", "B"])
        ([('A', ['A']), ('B', ['B'])], [(None, ['A', 'B'])])
        """
        return [(basin, [basin]) for basin in basins] if self.per_basin else [(None, list(basins))]

    def by_basin(self, read: Callable[[list[str]], Content]) -> Callable[[str], Content]:
        """Make a function that reads a basin's files. Those that all basins share are found and read once."""
        shared = cache(lambda: read(self.paths()))
        return lambda basin: read(self.paths(basin)) if self.per_basin else shared()

    def values_of(self, placeholder: str, **placeholders: str) -> list[str]:
        """List the values that the names of the files show for one placeholder."""
        marker, pattern, named = f"{{{placeholder}}}", "", False
        typed = _fill(self.file, placeholders).replace("\\", "/")
        # The part before the last ".." is not in the paths that come back.
        tail = typed.rpartition("../")[2].removeprefix("./").removeprefix("~")
        for part in re.split(r"(\{\w+\}|\*\*/|[*?])", tail):
            if part == marker:
                pattern += "(?P=value)" if named else "(?P<value>[^/]+?)"
                named = True
            elif part == "*" or _PLACEHOLDER.fullmatch(part):
                pattern += "[^/]*"
            else:
                pattern += {"?": "[^/]", "**/": "(?:.*/)?"}.get(part, re.escape(part))
        if not named:
            return []
        # Windows and macOS find files whatever the case of the pattern.
        expression = re.compile(f"(?:^|(?<=/)|(?=/)){pattern}$", re.IGNORECASE)
        matches = (expression.search(path.replace("\\", "/")) for path in self.paths(**placeholders))
        return sorted({match["value"] for match in matches if match})

    def _matches(self, placeholders: Mapping[str, str]) -> list[str]:
        for name, value in placeholders.items():
            if f"{{{name}}}" in self.file and ".." in re.split(r"[/\\]", value):
                raise InputError(f"{name} {value!r} would lead out of the folder of {self.file!r}; rename it")
        if is_url(self.file):
            return _url_matches(self.file, placeholders)
        escaped = {name: glob.escape(value) for name, value in placeholders.items()}
        pattern = _fill(self.file.replace("[", "[[]"), escaped, otherwise="*")
        if self.file.startswith("~"):
            pattern = str(Path(pattern).expanduser())
        if not Path(self.file).expanduser().is_absolute():
            pattern = f"./{pattern}"
        names = glob.glob(pattern, root_dir=self._folder, recursive=True)  # noqa: PTH207
        matches = (Path(self._folder, name) for name in names)
        # Excel keeps a lock file beside every open workbook.
        return sorted(str(path) for path in matches if not path.name.startswith("~$"))


class Source(Files):
    """Files that hold one variable through time, and whatever they do not say themselves.

    Attributes
    ----------
    variable : str, optional
        The name of the variable or column, which may hold ``{basin}``, or a position such as ``column 3``.
        It is not needed for a usual name, or if there is only one column of values.
    units : str, optional
        The units of the values. They override the file's, with a note.
    elevation : float or Source, optional
        The elevation, in metres, at which the values hold.
    date_format : str, optional
        A ``strptime`` format, such as ``%d/%m/%Y``.
    step : {"daily", "ten-day", "monthly"}, optional
        Inferred from the dates by default.
    stamp : {"start", "end"}, optional
        Whether dates begin or end their periods. In a table, a date belongs to the period that holds it or,
        with ``end``, to the period that holds the day before. So 1 February then ends January.
    sheet : str, optional
        The worksheet of a workbook, or the file in a ZIP archive of tables. By default every sheet with a
        dated table of the quantity is read, and a sheet that is named after a basin belongs to it.
    columns : list of str, optional
        Names a table's columns from the left, such as ``[id, day, month, year, flow]``, in place of any
        heading. The parts of a date are ``date``, ``year``, ``month``, ``day``, ``doy``, ``dekad`` and
        ``hour``. A last name of ``hours``, ``days`` or ``months`` stands for 24, 31 or 12 columns of values.
    id : str, optional
        The column of basin ids in a long table, or their variable in an array. By default it is the column
        that names the most basins. An id that lost its leading zeros still finds its basin, if only one fits.
    where : dict
        Keeps the rows of a table whose columns have these values, which may hold placeholders. ``"*"`` keeps
        every value.
    decimal : {".", ","}, optional
        The decimal mark, where numbers such as ``1,234`` leave it open.
    missing : list of float or str, optional
        The numbers and words that stand for a gap, besides the usual ones. By default numbers are detected.
        With ``[]``, only -999 and similar codes are gaps.
    entry : str, optional
        The entry that names the files, if `file` is an intake catalog.
    parameters : dict
        Values for the catalog's parameters. One that is called ``variable`` is filled in from `variable`.
    """

    variable: str | None = None
    units: str | None = None
    elevation: "float | Source | None" = Field(None, union_mode="left_to_right")
    date_format: str | None = None
    step: Step | None = None
    stamp: Literal["start", "end"] | None = None
    sheet: str | None = None
    columns: tuple[str, ...] = ()
    id: str | None = None
    where: dict[str, str] = Field(default_factory=dict)
    decimal: Literal[".", ","] | None = None
    missing: tuple[Annotated[float | str, Field(union_mode="left_to_right")], ...] | None = None
    entry: str | None = None
    parameters: dict[str, str] = Field(default_factory=dict)

    @property
    def codes(self) -> tuple[float, ...]:
        """The numbers among `missing`."""
        return tuple(code for code in self.missing or () if not isinstance(code, str))

    def filled(self, **placeholders: str) -> Self:
        where = {column: _fill(value, placeholders) for column, value in self.where.items()}
        return super().filled(**placeholders).model_copy(update={"where": where})

    def catalog_parameters(self) -> dict[str, str]:
        """Values that go to the catalog only if it has parameters of those names."""
        return {"variable": self.variable} if self.variable else {}

    def locations(self, **placeholders: str) -> list[str]:
        """List the paths, globs or URLs that the entry names."""
        catalogs = super()._matches(placeholders)
        if len(catalogs) != 1:
            raise InputError(f"`entry` needs one catalog, and {self.file!r} matches {len(catalogs)} files")
        stamp = None if is_url(catalogs[0]) else Path(catalogs[0]).stat().st_mtime_ns
        offered = tuple({**self.catalog_parameters(), **placeholders}.items())
        return entry_locations(catalogs[0], stamp, str(self.entry), tuple(self.parameters.items()), offered)

    def _matches(self, placeholders: Mapping[str, str]) -> list[str]:
        if self.entry is None:
            return super()._matches(placeholders)
        urls = self.locations(**placeholders)
        matches = [path for url in urls for path in Files(file=url)._matches(placeholders)]
        if not matches:
            raise NoSuchFile(
                f"entry {self.entry!r} of {self.file} names {urls[0]}, and there is no such file; "
                "add the files or, if they are ISIMIP3a's, run `reconstruct fetch`"
            )
        return matches


def is_url(path: str) -> bool:
    return "://" in path


def _fill(pattern: str, values: Mapping[str, str], otherwise: str | None = None) -> str:
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], otherwise or match[0]), pattern)


def _url_matches(pattern: str, placeholders: Mapping[str, str]) -> list[str]:
    from urllib.parse import quote

    import fsspec

    if pattern.startswith(("http://", "https://")):
        placeholders = {name: quote(value, safe="") for name, value in placeholders.items()}
    url = _fill(pattern, placeholders, otherwise="*")
    if "*" not in url:
        return [url]
    try:
        filesystem, path = fsspec.url_to_fs(url, **storage_options(url))
        filesystem.invalidate_cache()
        return sorted(filesystem.unstrip_protocol(name) for name in filesystem.glob(path))
    except (OSError, ImportError, ValueError) as fault:
        raise InputError(f"cannot list {url}: {fault}; check the address") from fault


@contextmanager
def downloading_to(folder: Path) -> Iterator[None]:
    """Copy URLs into a command's own folder: its workers then read the same, and no later command does."""
    token = _DOWNLOADS.set(str(folder / "downloads"))
    try:
        yield
    finally:
        _DOWNLOADS.reset(token)


def local_file(path: str) -> str:
    """Return a local path as it is, or that of a temporary copy of a URL. A shapefile comes whole."""
    if not is_url(path):
        return path
    try:
        if path.lower().endswith(".shp"):
            for ending in _SIDECARS[".shp"]:
                with suppress(FileNotFoundError):
                    _copy_of(path[:-4] + (ending.upper() if path.endswith("SHP") else ending))
        return _copy_of(path)
    except (OSError, ImportError, ValueError) as fault:
        raise InputError(f"cannot download {path}; check the address and the connection ({fault})") from fault


def _copy_of(url: str) -> str:
    import fsspec

    cache = {"cache_storage": _DOWNLOADS.get(), "cache_mapper": _name_of_copy}
    return str(fsspec.open_local(f"simplecache::{url}", simplecache=cache, s3=storage_options(url)))


def _name_of_copy(url: str) -> str:
    """Name a copy so that it lies beside those of its sidecars."""
    stem, ending = (url[:-4], url[-4:]) if url[-4:].lower() in (".shp", *_SIDECARS[".shp"]) else (url, "")
    return hashlib.sha256(stem.encode()).hexdigest() + ending.lower()


def sidecars(path: str) -> list[str]:
    """List the files beside a local shapefile or raster that change its meaning."""
    file = Path(path)
    endings = () if is_url(path) else _SIDECARS.get(file.suffix.lower(), ())
    beside = (file.with_suffix(end.upper() if file.suffix.isupper() else end) for end in endings)
    return [str(other) for other in beside if other.exists()]


def _files_in(settings: object) -> Iterator[Files]:
    if isinstance(settings, Files):
        yield settings
    if isinstance(settings, BaseModel):
        settings = dict(settings)
    if isinstance(settings, Mapping):
        settings = list(settings.values())
    if isinstance(settings, list | tuple):
        for part in settings:
            yield from _files_in(part)


def input_files(settings: object, basin: str | None = None, **placeholders: str) -> list[str]:
    """List every file that some settings read, at any depth, with the sidecars of shapefiles.

    The order follows the settings and then the names, so it stays the same when a folder moves.
    Patterns that match nothing are left for their readers to report.
    """
    matches: list[str] = []
    for files in _files_in(settings):
        with suppress(InputError):
            matches += [
                name for path in files.paths(basin, **placeholders) for name in (path, *sidecars(path))
            ]
    return list(dict.fromkeys(matches))
