"""Requests to public services, each with a timeout and retries, and downloads that resume."""

import hashlib
from collections.abc import Callable, Collection, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlparse

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from reconstruct.core.errors import InputError, ReconstructError
from reconstruct.core.settings import suggestion

Reply = TypeVar("Reply")

ADDRESSES = {
    "usgs": "https://api.waterdata.usgs.gov",
    "nldi": "https://api.water.usgs.gov/nldi/linked-data",
    "eccc": "https://api.weather.gc.ca",
    "hubeau": "https://hubeau.eaufrance.fr/api/v2/hydrometrie",
    "ea": "https://environment.data.gov.uk/hydrology",
    "dem": "https://copernicus-dem-90m.s3.amazonaws.com",
    "rgi": "https://cluster.klima.uni-bremen.de/~oggm/rgi/www.glims.org/RGI/rgi60_files",
    "era5": "https://openmeteo.s3.amazonaws.com/data/copernicus_era5",
    "isimip-data": "https://data.isimip.org/api/v1",
    "isimip-files": "https://files.isimip.org/api/v2",
}

#: Seconds to wait for a connection, and then for any byte.
TIMEOUT = (15.0, 120.0)
#: The waits between tries double from this, and make about a minute.
BACKOFF_SECONDS = 1.0
#: How many requests go to a bucket at once. Agencies get one at a time.
CONNECTIONS = 16

_LONGEST_WAIT_SECONDS = 120
_BUSY = (429, 500, 502, 503, 504)
_BROKEN_REPLIES = 4


class Unavailable(ReconstructError):
    """A service does not answer, or will not for now, so that it is of no use to ask it for more."""


class Damaged(InputError):
    """A reply is not what it should be, and may be so on another try."""


class _Retry(Retry):
    def parse_retry_after(self, retry_after: str) -> float:
        return min(super().parse_retry_after(retry_after), _LONGEST_WAIT_SECONDS)


class Web(requests.Session):
    """A session with the services, or with `mirrors` of them by their names in `ADDRESSES`."""

    def __init__(self, mirrors: Mapping[str, str]) -> None:
        super().__init__()
        for name, url in mirrors.items():
            if name not in ADDRESSES:
                raise InputError(
                    f"there is no service {name!r} to mirror: {suggestion(name, list(ADDRESSES))}"
                )
            if not url.startswith(("http://", "https://")):
                raise InputError(f"the mirror of {name} must start with http:// or https://, not {url!r}")
        self.addresses = {name: url.rstrip("/") for name, url in {**ADDRESSES, **mirrors}.items()}
        self.headers["User-Agent"] = f"streamflow-reconstruct/{version('streamflow-reconstruct')}"
        # Every request may be repeated: ISIMIP answers a second POST with the job of the first.
        retry = _Retry(
            total=6,
            connect=2,
            read=2,
            allowed_methods=None,
            status_forcelist=_BUSY,
            backoff_factor=BACKOFF_SECONDS,
            raise_on_status=False,
        )
        for scheme in ("http://", "https://"):
            self.mount(scheme, HTTPAdapter(pool_maxsize=CONNECTIONS, max_retries=retry))

    def ask(
        self, url: str, method: str = "GET", *, expected: Collection[int] = (), **options: Any
    ) -> requests.Response:
        """Make a request. A status of 400 or more is a fault, unless it is `expected`."""
        return self._persist(url, lambda: self._reply(url, method, expected, **options))

    def json(self, url: str, method: str = "GET", *, expected: Collection[int] = (), **options: Any) -> Any:
        """Make a request, and decode its reply. An `expected` refusal gives None."""

        def decoded() -> Any:
            reply = self._reply(url, method, expected, **options)
            return reply.json() if reply.ok else None

        return self._persist(url, decoded)

    def size(self, url: str) -> int:
        """Ask for a file's length in bytes."""
        return int(self.ask(url, "HEAD").headers.get("Content-Length", 0))

    def download(self, url: str, target: Path, verify: Callable[[Path], object]) -> None:
        """Get a file, continuing any part of it that is here. `verify` raises `Damaged` for a bad one."""
        part = target.with_name(f".{hashlib.sha256(f'{url} {target.name}'.encode()).hexdigest()[:16]}.part")
        part.parent.mkdir(parents=True, exist_ok=True)

        def transfer() -> None:
            start = part.stat().st_size if part.exists() else 0
            headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
            # 416 says that nothing is left, and 200 that the server starts again from the first byte.
            with self._reply(url, "GET", (416,), headers=headers, stream=True) as reply:
                if reply.ok:
                    with part.open("ab" if reply.status_code == 206 else "wb") as stream:
                        stream.writelines(reply.iter_content(2**16))
            try:
                verify(part)
            except Damaged:
                part.unlink()
                raise

        self._persist(url, transfer)
        part.replace(target)

    def _reply(self, url: str, method: str, expected: Collection[int], **options: Any) -> requests.Response:
        try:
            reply = self.request(method, url, timeout=TIMEOUT, **options)
        except (requests.ConnectionError, requests.Timeout) as fault:
            raise Unavailable(
                f"cannot reach {_host(url)} ({type(fault).__name__}); check the connection"
            ) from fault
        answer = f"{_host(url)} answers {reply.status_code} {reply.reason}"
        if reply.status_code in _BUSY:
            raise Unavailable(f"{answer}, again and again; wait a while")
        if not reply.ok and reply.status_code not in expected:
            raise InputError(f"{answer} for {urlparse(url).path}: {' '.join(reply.text.split())[:200]}")
        return reply

    def _persist(self, url: str, attempt: Callable[[], Reply]) -> Reply:
        """Repeat what fails after a reply has begun, which is where urllib3's retries end."""
        for _ in range(_BROKEN_REPLIES):
            try:
                return attempt()
            except (requests.RequestException, Damaged) as fault:
                last = fault
        if isinstance(last, Damaged):
            raise InputError(f"{urlparse(url).path} came damaged {_BROKEN_REPLIES} times ({last})") from last
        raise Unavailable(
            f"the replies of {_host(url)} break off, or are no data ({type(last).__name__})"
        ) from last


def _host(url: str) -> str:
    return str(urlparse(url).hostname)
