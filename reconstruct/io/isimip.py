"""Download cut-outs of ISIMIP3a's daily forcing through ``isimip-client``."""

import hashlib
import json
import logging
import math
import re
import shutil
import time
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from reconstruct.core.errors import ReconstructError
from reconstruct.core.periods import Period

log = logging.getLogger(__name__)

DATA_URL = "https://data.isimip.org/api/v1"
FILES_URL = "https://files.isimip.org/api/v2"

CELL_DEG = 0.5
RECEIPT_FORMAT = 1
POLL_SECONDS = 10.0
_ATTEMPTS = 4
_WORK_FOLDER = ".fetch"

#: West, east, south and north, in the order of ISIMIP's own interface.
Box = tuple[float, float, float, float]


class Order(NamedTuple):
    """One variable of one forcing, the folder that is to hold it, and the period if not all is wanted."""

    forcing: str
    scenario: str
    variable: str
    folder: Path
    period: Period | None = None

    @property
    def prefix(self) -> str:
        return f"{self.forcing}_{self.scenario}_{self.variable}_"


@dataclass(frozen=True)
class _Decade:
    """One global file of the repository, and the place of its cut-out."""

    order: Order
    path: str
    checksum: str
    years: str

    @property
    def target(self) -> Path:
        return self.order.folder / f"{self.order.prefix}cutout_daily_{self.years}.nc"

    @property
    def receipt(self) -> Path:
        return self.order.folder / _WORK_FOLDER / f"{self.target.stem}.json"

    def is_here(self, box: Box) -> bool:
        """Tell whether an intact, current cut-out covers the box. Files that users put here are trusted."""
        if not self.receipt.exists():
            return any(self.order.folder.glob(f"{self.order.prefix}*_{self.years}.nc"))
        try:
            receipt = json.loads(self.receipt.read_bytes())
            west, east, south, north = receipt["box"]
            covers = west <= box[0] and east >= box[1] and south <= box[2] and north >= box[3]
            return (
                covers
                and receipt["source_checksum"] == self.checksum
                and receipt["sha512"] == _sha512(self.target)
            )
        except (OSError, ValueError, KeyError):
            return False


def box_around(bounds: Sequence[float]) -> Box:
    """Widen (west, south, east, north) to whole cells, and by one more.

    >>> box_around((74.3, 42.4, 74.7, 42.6))
    (73.5, 75.5, 41.5, 43.5)
    """
    west, south = ((math.floor(edge / CELL_DEG) - 1) * CELL_DEG for edge in bounds[:2])
    east, north = ((math.ceil(edge / CELL_DEG) + 1) * CELL_DEG for edge in bounds[2:])
    return max(west, -180.0), min(east, 180.0), max(south, -90.0), min(north, 90.0)


def download(
    orders: Sequence[Order], box: Box, data_url: str = DATA_URL, files_url: str = FILES_URL
) -> dict[Path, bool]:
    """Get the cut-outs that are missing, damaged, outdated or too small.

    An interrupted download resumes where it stopped. ISIMIP publishes no checksum for a cut-out, so
    the transfer is checked by its ZIP archive's CRC-32, and the file afterwards by the SHA-512 of a receipt.

    Returns
    -------
    dict
        Every file of the orders, and whether it was downloaded now.
    """
    from isimip_client.client import ISIMIPClient

    client = ISIMIPClient(data_url=data_url, files_api_url=files_url)
    fresh: dict[Path, bool] = {}
    jobs = []
    with _reaching("ISIMIP"):
        # Every job is queued before any is awaited, so that the server cuts while we download.
        for order in orders:
            decades = _decades(client, order)
            lacking = [decade for decade in decades if not decade.is_here(box)]
            fresh |= {decade.target: decade in lacking for decade in decades}
            if lacking:
                jobs.append((lacking, client.cutout_bbox([decade.path for decade in lacking], *box)))
        for number, (lacking, job) in enumerate(jobs, 1):
            log.info(
                "Fetching %s* (%d of %d): %d files", lacking[0].order.prefix, number, len(jobs), len(lacking)
            )
            _receive(client, _finished(client, job, lacking[0].order), lacking, box)
    return fresh


@contextmanager
def _reaching(name: str) -> Iterator[None]:
    import requests

    try:
        yield
    except requests.RequestException as fault:
        raise ReconstructError(
            f"cannot reach {name} ({type(fault).__name__}); check the connection, and fetch again to resume"
        ) from fault


def _decades(client: Any, order: Order) -> list[_Decade]:
    specifiers = {
        "climate_forcing": order.forcing,
        "climate_scenario": order.scenario,
        "climate_variable": order.variable,
    }
    page = client.datasets(
        simulation_round="ISIMIP3a", product="InputData", page_size=100, paginate=True, **specifiers
    )
    if page is None:
        raise ReconstructError("ISIMIP's search refused the request; fetch again later")
    found = {}
    for file in (file for dataset in page["results"] for file in dataset["files"]):
        named = re.fullmatch(
            rf"{re.escape(order.prefix)}global_daily_((\d{{4}})_(\d{{4}}))\.nc",
            PurePosixPath(file["path"]).name,
        )
        if named and (
            not order.period
            or (int(named[2]) <= order.period[1].year and int(named[3]) >= order.period[0].year)
        ):
            found[int(named[2]), -int(named[3])] = _Decade(order, file["path"], file["checksum"], named[1])
    if not found:
        raise ReconstructError(
            f"ISIMIP3a has no daily {order.prefix}* for the period; check the variable's name and `period`"
        )
    # Releases that were extended keep their old last file, such as 2011_2016 beside 2011_2019.
    decades, covered = [], 0
    for (first, last), decade in sorted(found.items()):
        if first > covered:
            decades.append(decade)
            covered = -last
    return decades


def _finished(client: Any, job: dict[str, Any] | None, order: Order) -> str:
    while job and job["status"] in ("queued", "started"):
        job = client.get_job(job["job_url"])
        time.sleep(POLL_SECONDS if job and job["status"] in ("queued", "started") else 0)
    if not job or job["status"] != "finished":
        raise ReconstructError(f"ISIMIP could not cut {order.prefix}* out; fetch again later to resume")
    return str(job["file_url"])


def _receive(client: Any, url: str, decades: Sequence[_Decade], box: Box) -> None:
    import requests

    # A folder for each request keeps half of one archive from being continued with another.
    request = hashlib.sha256(repr((url, box, [decade.checksum for decade in decades])).encode()).hexdigest()[
        :16
    ]
    order = decades[0].order
    partial = order.folder / _WORK_FOLDER / f"{order.prefix}{request}"
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            client.download(url, path=partial)
            (archive,) = (path for path in partial.iterdir() if path.suffix != ".part")
            _unpack(archive, decades, box)
            break
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            if attempt == _ATTEMPTS:
                raise
        except (zipfile.BadZipFile, zlib.error, EOFError) as fault:
            shutil.rmtree(partial)
            if attempt == _ATTEMPTS:
                raise ReconstructError(
                    f"{order.prefix}* failed its checksum {attempt} times; fetch again later"
                ) from fault
    for done in partial.parent.glob(f"{order.prefix}*/"):
        if done.is_dir():
            shutil.rmtree(done)


def _unpack(path: Path, decades: Sequence[_Decade], box: Box) -> None:
    with zipfile.ZipFile(path) as archive:
        for decade in decades:
            pattern = rf"(.*/)?{re.escape(decade.order.prefix)}.*{decade.years}.*\.nc"
            member = next((name for name in archive.namelist() if re.fullmatch(pattern, name)), None)
            if member is None:
                # Windows removes no file that is open.
                archive.close()
                path.unlink()
                raise ReconstructError(
                    f"ISIMIP sent no cut-out of {PurePosixPath(decade.path).name}; fetch again later"
                )
            part = path.with_suffix(".part")
            with archive.open(member) as packed, part.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            receipt = {"format": RECEIPT_FORMAT, "source": decade.path, "source_checksum": decade.checksum}
            # The receipt goes first: a file without one would count as the user's own.
            receipt_text = json.dumps({**receipt, "box": box, "sha512": _sha512(part)}, indent=1)
            decade.receipt.write_text(receipt_text, "utf-8")
            part.replace(decade.target)
            _drop_superseded(decade)


def _drop_superseded(decade: _Decade) -> None:
    """Remove an earlier cut-out of the same decade that ends in another year, which would duplicate dates."""
    for receipt in decade.receipt.parent.glob(f"{decade.target.stem[:-4]}????.json"):
        if receipt != decade.receipt:
            (decade.order.folder / f"{receipt.stem}.nc").unlink(missing_ok=True)
            receipt.unlink()


def _sha512(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha512").hexdigest()
