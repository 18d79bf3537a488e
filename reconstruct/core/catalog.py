"""Where the data of an intake catalog's entry lie. They are then read like any other files."""

from functools import lru_cache
from pathlib import Path

from reconstruct.core.buckets import storage_options
from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion

_Pairs = tuple[tuple[str, str], ...]


@lru_cache(maxsize=256)
def entry_locations(path: str, modified: int | None, entry: str, given: _Pairs, offered: _Pairs) -> list[str]:
    """Ask intake where an entry's data lie.

    The `given` parameters must be the catalog's, and the `offered` ones go to it only if they are.
    `modified` keeps an edited catalog out of the cache.
    """
    import fsspec
    import intake
    import yaml

    name = Path(path).name
    try:
        catalog = intake.open_catalog(path, storage_options=storage_options(path))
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
    urls = [urls] if isinstance(urls, str) else urls
    return [fsspec.core.strip_protocol(url) if url.startswith("file://") else url for url in urls]
