"""Writing and reading a release of invented basins.

The peer is the usual way to write the same series: xarray's ``to_zarr`` and pandas' ``to_csv``.
"""

import resource
import tempfile
from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import intake
import xarray as xr

from benchmarks.invented_records import invented_record
from benchmarks.tables import Tables
from benchmarks.timing import best_time
from reconstruct.analysis.settings import AnalysisSettings
from reconstruct.archive.diff import diff
from reconstruct.archive.manifest import AnalysisRecord
from reconstruct.archive.parts import BasinPart, pack_basin
from reconstruct.archive.published import Published
from reconstruct.archive.record import BasinResults, NewRelease
from reconstruct.archive.series_csv import COLUMNS
from reconstruct.archive.verify import verify
from reconstruct.archive.writer import publish
from reconstruct.core.records import dumps, loads, plain
from reconstruct.pipeline.assess import analysis_rows
from reconstruct.pipeline.regional import regional_tables
from reconstruct.report.page import write_page

#: The number of basins and the first year. The largest has fewer years, to spare the disk.
SIZES = [(5, 1901), (89, 1901), (890, 1990)]
#: So many basins are packed, and larger releases repeat them under other ids.
DISTINCT = 20
PEER_BASINS = 3
SETTINGS, SPLICE = AnalysisSettings(), date(2000, 1, 1)


def once(job: Callable[[], Any]) -> float:
    return best_time(job, 1)[0]


def pack(record: BasinResults, path: Path) -> None:
    path.with_suffix(".rows").write_bytes(dumps(analysis_rows(record, SETTINGS, [SPLICE])))
    path.write_bytes(dumps(pack_basin(record)))


def publish_copies(packed: list[Path], folder: Path) -> Published:
    def part(name: str, path: Path) -> BasinPart:
        loaded = loads(path.read_bytes(), BasinPart)
        loaded.row["basin"] = name
        return loaded

    paths = {f"B{at}": path for at, path in enumerate(packed)}
    rows = {name: plain(path.with_suffix(".rows").read_bytes()) for name, path in paths.items()}
    tables = regional_tables(rows, dict.fromkeys(rows, ""), SETTINGS.alpha)
    analysis = AnalysisRecord(SETTINGS.periods, SETTINGS.alpha, (SPLICE,))
    release = NewRelease("invented", list(paths), tables=tables, analysis=analysis)
    places = {"outputs": folder / "outputs", "catalogs": folder / "catalogs"}
    return publish(release, map(part, paths, packed), page=write_page, **places)


def usual_way(records: list[BasinResults], folder: Path) -> None:
    for step in ("daily", "monthly"):
        series = [getattr(record, step) for record in records]
        xr.concat(series, "basin").chunk(basin=1).to_zarr(folder / f"{step}.zarr", zarr_format=2, mode="w")
        for at, dataset in enumerate(series):
            dataset[[*COLUMNS, "flag"]].to_dataframe().to_csv(folder / f"{step}-{at}.csv")


def read(folder: Path, **where: str) -> None:
    intake.open_catalog(str(folder / "catalogs/invented.yaml"))["daily"].read()["discharge"].sel(where).load()


def one_size(count: int, first_year: int, folder: Path) -> dict[str, str]:
    packed = [folder / str(at) for at in range(DISTINCT)]
    packing = [once(partial(pack, invented_record(path.name, first_year), path)) for path in packed]
    records = [invented_record(path.name, first_year) for path in packed[:PEER_BASINS]]
    same, shifted = ([packed[(at + shift) % DISTINCT] for at in range(count)] for shift in (0, 1))
    seconds = {
        "Packing: Zarr chunks, CSV text and analysis": count * sum(packing[1:]) / len(packing[1:]),
        "Publishing: stores, tables, checksums and the report": once(partial(publish_copies, same, folder)),
        "The series alone, by xarray and pandas": (
            count * best_time(partial(usual_way, records, folder), 2)[0] / len(records)
        ),
    }
    first = Published(folder / "outputs/invented/1.0.0")
    again = partial(publish_copies, [shifted[0], *same[1:]], folder)
    seconds["Publishing after one basin changed, with the change list"] = once(again)
    seconds["`diff` after every basin changed"] = once(
        partial(diff, first, publish_copies(shifted, folder / "b"))
    )
    seconds["`verify`"] = once(partial(verify, first))
    seconds["Opening the catalog and reading one basin"] = best_time(partial(read, folder, basin="B0"), 2)[0]
    seconds["The same for one month of every basin"] = once(partial(read, folder, time="2005-07"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {job: f"{taken:.2f} s" for job, taken in seconds.items()} | {"Peak memory": f"{peak:.0f} MiB"}


def measure() -> Tables:
    releases = {}
    with tempfile.TemporaryDirectory() as warm_up:
        pack(invented_record("A", 2005), Path(warm_up, "A"))
        publish_copies([Path(warm_up, "A")], Path(warm_up))
    for count, first_year in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            size = f"{count} basins, {2020 - first_year} years"
            releases[size] = one_size(count, first_year, Path(folder))
    yield (
        "jobs",
        [{"Job": job} | {size: own[job] for size, own in releases.items()} for job in releases[size]],
    )
