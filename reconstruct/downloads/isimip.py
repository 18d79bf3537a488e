"""Cut-outs of ISIMIP3a's daily forcing: one file for each decade, however many boxes it holds."""

import hashlib
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import netCDF4
import numpy as np
import shapely
from pydantic import BaseModel

from reconstruct.core.atomic import replace_file, replacing
from reconstruct.core.credits import known
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period
from reconstruct.downloads.boxes import Box, gathered
from reconstruct.downloads.fetching import WORK_FOLDER, Fetching, understood
from reconstruct.downloads.isimip_jobs import Client, GlobalFile, Request, cut_outs
from reconstruct.execution.progress import tracked

CELL_DEG = 0.5
#: The server reads a whole global file for each box, so boxes are joined for up to this many square degrees.
_WASTE = 25.0
#: A decade of one cell, before compression.
_CELL_BYTES = 3653 * 4
#: The attributes of variables that pass to a file of several boxes.
_KEPT = ("units", "calendar", "standard_name", "long_name", "axis")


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


class _Receipt(BaseModel):
    """The record of a file: what it was cut from, its newest `box` and any `more`, and its checksum."""

    format: int = 1
    source: str
    source_checksum: str
    box: Box
    more: list[Box] = []
    sha512: str


class _Decade(NamedTuple):
    """One global file of the repository, and the place of its cut-outs."""

    order: Order
    source: GlobalFile
    years: str

    @property
    def target(self) -> Path:
        return self.order.folder / f"{self.order.prefix}cutout_daily_{self.years}.nc"

    @property
    def receipt(self) -> Path:
        return self.order.folder / WORK_FOLDER / f"{self.target.stem}.json"

    def intact_receipt(self) -> _Receipt | None:
        """Read the receipt, if the file is as that describes it."""
        with suppress(OSError, ValueError):
            receipt = _Receipt.model_validate_json(self.receipt.read_bytes())
            return receipt if receipt.sha512 == _sha512(self.target) else None
        return None

    def current_boxes(self, receipt: _Receipt | None) -> list[Box]:
        """List the boxes that a file holds of the version that ISIMIP has today."""
        return (
            [receipt.box, *receipt.more]
            if receipt and receipt.source_checksum == self.source.checksum
            else []
        )

    def lacking(self, boxes: Sequence[Box]) -> list[Box]:
        """List the boxes that are not here, intact and current. Files that users put here are trusted."""
        if not self.receipt.exists() and any(self.order.folder.glob(f"{self.order.prefix}*_{self.years}.nc")):
            return []
        held = self.current_boxes(self.intact_receipt())
        return [box for box in boxes if not any(other.covers(box) for other in held)]


def fetch_isimip(orders: Sequence[Order], outlines: Sequence[shapely.Geometry], fetching: Fetching) -> None:
    """Get the cut-outs that are missing, damaged or outdated, for boxes around some basins.

    ISIMIP publishes no checksum for a cut-out, so the transfer is checked by its ZIP archive's CRC-32, and
    the file afterwards by the SHA-512 of a receipt.
    """
    client, requests = Client(fetching.web), []
    boxes = [half for outline in outlines for half in Box.around(outline.bounds, CELL_DEG, margin=1).halves()]
    decades: dict[tuple[Path, GlobalFile], _Decade] = {}
    for order in orders:
        tally, files = (
            fetching.start(order.forcing, order.variable, order.folder, known("isimip3a")),
            defaultdict(list),
        )
        with fetching.findings.collecting(), understood("ISIMIP"):
            for decade in _decades(client, order):
                decades[order.folder, decade.source] = decade
                lacking = gathered(decade.lacking(boxes), _WASTE)
                tally.count(bool(lacking))
                for box in lacking:
                    files[box].append(decade.source)
                    tally.size += box.area / CELL_DEG**2 * _CELL_BYTES
        requests += [Request(tuple(files[box]), box, order.folder) for box in files]
    if fetching.dry_run:
        return
    total = sum(len(request.files) for request in requests)
    for request, source, cut_out in tracked(
        cut_outs(client, requests, fetching.findings), "ISIMIP3a cut-outs", total, brief=not total
    ):
        _keep(cut_out, request.box, decades[request.folder, source])


def _decades(client: Client, order: Order) -> list[_Decade]:
    start, end = (order.period[0].year, order.period[1].year) if order.period else (0, 9999)
    name, offered = (
        re.compile(rf"(?:.*/)?{re.escape(order.prefix)}global_daily_((\d{{4}})_(\d{{4}}))\.nc"),
        {},
    )
    for file in client.global_files(order.forcing, order.scenario, order.variable):
        if (years := name.fullmatch(file.path)) and int(years[2]) <= end and int(years[3]) >= start:
            offered[int(years[2]), -int(years[3])] = _Decade(order, file, years[1])
    if not offered:
        raise InputError(
            f"ISIMIP3a has no daily {order.prefix}* for the period; check the variable's name and `period`"
        )
    # Releases that were extended keep their old last file, such as 2011_2016 beside 2011_2019.
    decades, covered = [], 0
    for (first, last), decade in sorted(offered.items()):
        if first > covered:
            decades.append(decade)
            covered = -last
    return decades


def _keep(cut_out: zipfile.Path, box: Box, decade: _Decade) -> None:
    """Make a cut-out the decade's file or, if that holds other boxes, add it there."""
    before = decade.intact_receipt()
    with replacing(decade.target) as draft:
        with cut_out.open("rb") as packed, draft.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        if before and not all(map(box.covers, [before.box, *before.more])):
            piece = draft.rename(draft.with_name("piece.nc"))
            _paste(piece, decade.target, draft, decade.order.variable)
        receipt = _Receipt(
            source=decade.source.path,
            source_checksum=decade.source.checksum,
            box=box,
            more=[other for other in decade.current_boxes(before) if not box.covers(other)],
            sha512=_sha512(draft),
        )
        # The receipt goes first: a file without one would count as the user's.
        replace_file(decade.receipt, receipt.model_dump_json(indent=1).encode())
    _drop_superseded(decade)


def _paste(piece: Path, earlier: Path, joined: Path, variable: str) -> None:
    """Put a cut-out and an earlier file on one global grid, whose empty chunks take no room."""
    lat, lon = np.arange(90 - CELL_DEG / 2, -90, -CELL_DEG), np.arange(-180 + CELL_DEG / 2, 180, CELL_DEG)
    with netCDF4.Dataset(earlier) as old:
        is_global = old[variable].shape[1:] == (len(lat), len(lon))
        if not is_global:
            with netCDF4.Dataset(joined, "w") as new:
                new.setncatts(old.__dict__)
                for name, values in {"time": old["time"][:], "lat": lat, "lon": lon}.items():
                    new.createDimension(name, len(values))
                    new.createVariable(name, "f8", name)[:] = values
                chunks = (len(old["time"]), 8, 8)
                new.createVariable(
                    variable, "f4", ("time", "lat", "lon"), "zlib", chunksizes=chunks, fill_value=np.nan
                )
                for name in new.variables:
                    new[name].setncatts(
                        {key: old[name].getncattr(key) for key in old[name].ncattrs() if key in _KEPT}
                    )
    if is_global:
        shutil.copyfile(earlier, joined)
    with netCDF4.Dataset(joined, "a") as new:
        for path in [piece] if is_global else [earlier, piece]:
            with netCDF4.Dataset(path) as part:
                rows = np.round((lat[0] - part["lat"][:]) / CELL_DEG).astype(int)
                columns = np.round((part["lon"][:] - lon[0]) / CELL_DEG).astype(int)
                new[variable][:, np.sort(rows), columns] = part[variable][:][:, np.argsort(rows)]


def _drop_superseded(decade: _Decade) -> None:
    """Remove an earlier cut-out of the same decade that ends in another year, which would duplicate dates."""
    for receipt in decade.receipt.parent.glob(f"{decade.target.stem[:-4]}????.json"):
        if receipt != decade.receipt:
            (decade.order.folder / f"{receipt.stem}.nc").unlink(missing_ok=True)
            receipt.unlink()


def _sha512(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha512").hexdigest()
