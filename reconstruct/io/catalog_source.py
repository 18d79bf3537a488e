"""Sources that are entries of an intake catalog."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion
from reconstruct.core.source import Files, Source, is_url


class CatalogSource(Source):
    """A source whose `file` may be an intake catalog.

    The catalog only says where the data lie. They are then read like any other files.

    Attributes
    ----------
    entry : str, optional
        The catalog's entry.
    parameters : dict
        Values for the catalog's parameters.
    """

    entry: str | None = None
    parameters: dict[str, str] = {}  # noqa: RUF012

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
        return _locations(catalogs[0], stamp, str(self.entry), tuple(self.parameters.items()), offered)

    def _matches(self, placeholders: Mapping[str, str]) -> list[str]:
        if self.entry is None:
            return super()._matches(placeholders)
        urls = self.locations(**placeholders)
        found = [path for url in urls for path in Files(file=url)._matches(placeholders)]
        if not found:
            raise InputError(
                f"entry {self.entry!r} of {self.file} names {urls[0]}, and there is no such file; "
                "add the files or, if they are ISIMIP3a's, run `reconstruct fetch`"
            )
        return found


_Pairs = tuple[tuple[str, str], ...]


@lru_cache(maxsize=256)
def _locations(path: str, modified: int | None, entry: str, given: _Pairs, offered: _Pairs) -> list[str]:
    """Ask intake where an entry's data lie. `modified` keeps an edited catalog out of the cache."""
    import intake
    import yaml

    name = Path(path).name
    try:
        catalog = intake.open_catalog(path)
        if not isinstance(catalog, intake.readers.entry.Catalog):
            raise InputError(f"{name} is in intake's version 1 format; rewrite it with `version: 2`")
        entries = [*catalog.aliases, *(key for key in catalog.entries if key not in catalog.aliases)]
        if entry not in entries:
            raise InputError(f"{name} has no entry {entry!r}; {suggestion(entry, entries)}")
        known = [key for key in catalog.user_parameters if not key.isupper()]
        for key, _ in given:
            if key not in known:
                raise InputError(f"{name} has no parameter {key!r}; {suggestion(key, known)}")
        values = {key: value for key, value in (*offered, *given) if key in known}
        reader = catalog(**values)[entry]
        urls = reader.data.url
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError, ImportError, yaml.YAMLError) as fault:
        raise InputError(
            f"cannot find the files of entry {entry!r} in {name} ({fault}); name an entry that reads files"
        ) from fault
    return [url.removeprefix("file://") for url in ([urls] if isinstance(urls, str) else urls)]
