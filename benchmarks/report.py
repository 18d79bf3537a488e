"""Making and opening the report of a release of invented basins."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.invented_records import invented_record
from benchmarks.release import DISTINCT, SIZES, once, pack, publish_copies
from benchmarks.tables import Tables
from reconstruct.report import backdrop
from reconstruct.report.page import PAGE, save_page

QUIET_CHROMIUM = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


def opening_seconds(page: Path) -> float:
    """Return the processor time of the page's main thread, until the map and every chart are drawn."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET_CHROMIUM).new_page()
        tab.set_default_timeout(300_000)
        tools = tab.context.new_cdp_session(tab)
        tools.send("Performance.enable")
        tab.goto(page.as_uri())
        tab.wait_for_selector("body[aria-busy=false]")
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def one_size(count: int, first_year: int, folder: Path) -> dict[str, str]:
    packed = [folder / str(at) for at in range(min(count, DISTINCT))]
    for path in packed:
        pack(invented_record(path.name, first_year), path)
    release = publish_copies([packed[at % DISTINCT] for at in range(count)], folder)
    page = folder / PAGE
    # Publishing has just cut this map, and a run has to do so once.
    backdrop._sheets.cache_clear()
    making = once(partial(save_page, release.root, page))
    return {
        "Release": f"{count} basins, {2020 - first_year} years",
        "Size": f"{page.stat().st_size / 1e6:.1f} MB",
        "Made in": f"{making:.1f} s",
        "Opens in": f"{opening_seconds(page):.1f} s",
    }


def measure() -> Tables:
    rows = []
    for count, first_year in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(one_size(count, first_year, Path(folder)))
    yield "page", rows
