"""How readers name the place of a fault, and where their findings go."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from reconstruct.core.errors import Findings, InputError
from reconstruct.core.source import is_url
from reconstruct.core.wording import described, grouped

log = logging.getLogger(__name__)


def file_name(path: str) -> str:
    """Name a file without its folder: notes are published, and must hold no path of this machine.

    >>> file_name("/data/era5.zarr/"), file_name("zip://accum.nc::/data/era5.nc")
    ('era5.zarr', 'accum.nc')
    >>> file_name("https://example.org/era5.nc?token=secret/1")
    'era5.nc'
    """
    return Path(path.partition("::")[0].partition("?")[0] if is_url(path) else path).name


@contextmanager
def naming(place: str, advice: str = "") -> Iterator[None]:
    """Put the name of a file before the message of any `InputError`, and any `advice` after it."""
    try:
        yield
    except InputError as fault:
        raise InputError(f"{place}: {fault}{advice}", fault.topic) from None


@contextmanager
def in_words() -> Iterator[None]:
    """Turn faults in settings that a function was given into an `InputError`."""
    try:
        yield
    except ValidationError as faults:
        raise InputError("\n".join(described(faults))) from None


@contextmanager
def reporting(findings: Findings | None) -> Iterator[Findings]:
    """Gather findings for a caller that asked for them. For any other, raise the errors or log the notes."""
    report = Findings() if findings is None else findings
    yield report
    if findings is None:
        report.raise_errors()
        for note in grouped(report.notes):
            log.warning("%s", note)
