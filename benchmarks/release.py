"""Time writing and reading a release of invented basins: ``python -m benchmarks.release [BASINS]``.

The peer is the usual way to write the same series: xarray's ``to_zarr`` and pandas' ``to_csv``.
"""

import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import intake
import psutil
import xarray as xr

from benchmarks.invented_records import invented_record
from reconstruct.archive.parts import pack_basin
from reconstruct.archive.record import Release
from reconstruct.archive.series_csv import COLUMNS
from reconstruct.archive.verify import verify
from reconstruct.archive.writer import publish
from reconstruct.core import state
from reconstruct.report.page import write_page

PEER_BASINS = 5
QUIET_CHROMIUM = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


class Clock:
    """Adds up CPU time and elapsed time by job."""

    def __init__(self) -> None:
        self.seconds: dict[str, tuple[float, float]] = {}

    @contextmanager
    def __call__(self, job: str, scale: float = 1.0) -> Iterator[None]:
        cpu, elapsed = time.process_time(), time.perf_counter()
        yield
        before = self.seconds.get(job, (0.0, 0.0))
        self.seconds[job] = (
            before[0] + scale * (time.process_time() - cpu),
            before[1] + scale * (time.perf_counter() - elapsed),
        )


def usual_way(records: list, folder: Path) -> None:
    for step in ("daily", "monthly"):
        series = [getattr(record, step) for record in records]
        xr.concat(series, "basin").chunk(basin=1).to_zarr(folder / f"{step}.zarr", zarr_format=2)
        for at, dataset in enumerate(series):
            dataset[[*COLUMNS, "flag"]].to_dataframe().to_csv(folder / f"{step}-{at}.csv")


def opening_seconds(page: Path) -> tuple[float, float] | None:
    """Return the CPU and elapsed time until the page shows its first basin, if Chromium is at hand."""
    if not (chromium := shutil.which("chromium")):
        return None
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM).new_page()
        browser = psutil.Process().children(recursive=True)

        def used() -> float:
            return sum(sum(process.cpu_times()[:2]) for process in browser if process.is_running())

        before = used()
        tab.goto(page.as_uri())
        tab.wait_for_selector("#basin[data-basin]")
        elapsed = tab.evaluate("performance.now()") / 1000
        return used() - before, elapsed


def main(count: int = 89) -> None:
    clock, names = Clock(), [f"B{at:03d}" for at in range(count)]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name in names:
            record = invented_record(name)
            with clock("Pack every basin: Zarr chunks, CSV text, analysis (one task each)"):
                (folder / name).write_bytes(state.dumps(pack_basin(record, splices=[date(1979, 1, 1)])))
        with clock("Publish from packed basins: stores, tables, checksums, report"):
            parts = (state.loads((folder / name).read_bytes()) for name in names)
            places = {"outputs": folder / "outputs", "catalogs": folder / "catalogs"}
            release = publish(Release("invented", names), parts, page=write_page, **places)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        records = [invented_record(name) for name in names[:PEER_BASINS]]
        with clock(
            f"xarray and pandas, series only (scaled from {len(records)} basins)", count / len(records)
        ):
            usual_way(records, folder)
        with clock("Verify"):
            faults = verify(release)
        month = {"time": "1985-07"}
        reads = {
            "one basin's century of discharge": ("discharge", {"basin": names[-1]}),
            "one month of every basin's discharge": ("discharge", month),
            "one basin's century, all variables": (None, {"basin": names[-1]}),
            "one month of every basin, all variables": (None, month),
        }
        for job, (variable, where) in reads.items():
            with clock(f"Open the catalog and read {job}"):
                flow = intake.open_catalog(str(folder / "catalogs/invented.yaml"))["daily"].read()
                (flow[variable] if variable else flow).sel(where).load()
        page = Path(release.root) / "report.html"
        megabytes = page.stat().st_size / 1e6
        if opened := opening_seconds(page):
            clock.seconds["Open report.html in Chromium"] = opened
    print(f"| {count} basins, 1901-2019 | CPU s | Elapsed s |\n|---|---|---|")
    for job, (cpu, elapsed) in clock.seconds.items():
        print(f"| {job} | {cpu:.2f} | {elapsed:.2f} |")
    print(f"\nPeak memory {peak:.0f} MiB; report.html {megabytes:.1f} MB; {len(faults)} faults.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
