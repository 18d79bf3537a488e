"""Download cut-outs of ISIMIP3a's daily forcing through ``isimip-client``."""

import hashlib
import logging
import math
import re
import shutil
import time
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import requests
from isimip_client.client import ISIMIPClient
from pydantic import BaseModel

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


class Box(NamedTuple):
    """A bounding box in degrees, in the order of ISIMIP's interface."""

    west: float
    east: float
    south: float
    north: float


class _Receipt(BaseModel):
    """The record of a downloaded cut-out: what it was cut from, and its checksum."""

    format: int = RECEIPT_FORMAT
    source: str
    source_checksum: str
    box: Box
    sha512: str


class Order(NamedTuple):
    """An order for one variable of one forcing: its folder, and its period if not all is wanted."""

    forcing: str
    scenario: str
    variable: str
    folder: Path
    period: Period | None = None

    @property
    def prefix(self) -> str:
        return f"{self.forcing}_{self.scenario}_{self.variable}_"


class _Decade(NamedTuple):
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
            receipt = _Receipt.model_validate_json(self.receipt.read_bytes())
            west, east, south, north = receipt.box
            covers = west <= box.west and east >= box.east and south <= box.south and north >= box.north
            return covers and (receipt.source_checksum, receipt.sha512) == (
                self.checksum,
                _sha512(self.target),
            )
        except (OSError, ValueError):
            return False


def box_around(bounds: Sequence[float]) -> Box:
    """Widen (west, south, east, north) to whole cells, and by one more.

    >>> box_around((74.3, 42.4, 74.7, 42.6))
    Box(west=73.5, east=75.5, south=41.5, north=43.5)
    """
    west, south = ((math.floor(edge / CELL_DEG) - 1) * CELL_DEG for edge in bounds[:2])
    east, north = ((math.ceil(edge / CELL_DEG) + 1) * CELL_DEG for edge in bounds[2:])
    return Box(max(west, -180.0), min(east, 180.0), max(south, -90.0), min(north, 90.0))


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
    client = ISIMIPClient(data_url=data_url, files_api_url=files_url)
    fresh: dict[Path, bool] = {}
    jobs = []
    try:
        # Every job is queued before any is awaited, so that the server cuts while we download.
        for order in orders:
            decades = _decades(client, order)
            lacking = [decade for decade in decades if not decade.is_here(box)]
            fresh |= {decade.target: decade in lacking for decade in decades}
            if lacking:
                jobs.append((lacking, client.cutout_bbox([decade.path for decade in lacking], *box)))
        for number, (lacking, job) in enumerate(jobs, 1):
            prefix = lacking[0].order.prefix
            log.info("Fetching %s* (%d of %d): %d files", prefix, number, len(jobs), len(lacking))
            _receive(client, _finished(client, job, prefix), lacking, box)
    except requests.RequestException as fault:
        raise ReconstructError(
            f"cannot reach ISIMIP ({type(fault).__name__}); check the connection, and fetch again to resume"
        ) from fault
    return fresh


def _decades(client: ISIMIPClient, order: Order) -> list[_Decade]:
    page = client.datasets(
        simulation_round="ISIMIP3a",
        product="InputData",
        climate_forcing=order.forcing,
        climate_scenario=order.scenario,
        climate_variable=order.variable,
        page_size=100,
        paginate=True,
    )
    if page is None:
        raise ReconstructError("ISIMIP's search refused the request; fetch again later")
    start, end = (order.period[0].year, order.period[1].year) if order.period else (0, 9999)
    name, offered = (
        re.compile(rf"(?:.*/)?{re.escape(order.prefix)}global_daily_((\d{{4}})_(\d{{4}}))\.nc"),
        {},
    )
    for file in (file for dataset in page["results"] for file in dataset["files"]):
        if (years := name.fullmatch(file["path"])) and int(years[2]) <= end and int(years[3]) >= start:
            offered[int(years[2]), -int(years[3])] = _Decade(order, file["path"], file["checksum"], years[1])
    if not offered:
        raise ReconstructError(
            f"ISIMIP3a has no daily {order.prefix}* for the period; check the variable's name and `period`"
        )
    # Releases that were extended keep their old last file, such as 2011_2016 beside 2011_2019.
    decades, covered = [], 0
    for (first, last), decade in sorted(offered.items()):
        if first > covered:
            decades.append(decade)
            covered = -last
    return decades


def _finished(client: ISIMIPClient, job: Mapping[str, str] | None, prefix: str) -> str:
    while job and job["status"] in ("queued", "started"):
        job = client.get_job(job["job_url"])
        time.sleep(POLL_SECONDS if job and job["status"] in ("queued", "started") else 0)
    if not job or job["status"] != "finished":
        raise ReconstructError(f"ISIMIP could not cut {prefix}* out; fetch again later to resume")
    return job["file_url"]


def _receive(client: ISIMIPClient, url: str, decades: Sequence[_Decade], box: Box) -> None:
    # A folder for each request keeps half of one archive from being continued with another.
    request, order = repr((url, box, [decade.checksum for decade in decades])), decades[0].order
    partial = order.folder / _WORK_FOLDER / (order.prefix + hashlib.sha256(request.encode()).hexdigest()[:16])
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
            receipt = _Receipt(
                source=decade.path, source_checksum=decade.checksum, box=box, sha512=_sha512(part)
            )
            # The receipt goes first: a file without one would count as the user's.
            decade.receipt.write_text(receipt.model_dump_json(indent=1), "utf-8")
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
