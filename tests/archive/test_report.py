import os
import re
import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr

from benchmarks.invented_records import analysed_release, invented_record
from benchmarks.release import QUIET_CHROMIUM
from reconstruct.archive.metadata import Metadata
from reconstruct.archive.parts import pack_basin
from reconstruct.archive.record import BasinResults, BasinSummary, NewRelease
from reconstruct.archive.writer import publish
from reconstruct.core.errors import Finding, InputError
from reconstruct.report import page as pages
from reconstruct.report.colours import DIVERGING, SEQUENTIAL
from reconstruct.report.contents import Contents
from reconstruct.report.figures.release import basin_figure, map_figure, save_figures
from reconstruct.report.figures.style import figure
from reconstruct.report.glance import limits
from reconstruct.report.maps import GRADE_COLOURS, shapes

SCRIPT = "<script>"
MARKUP = '</script><img src=x onerror="console.error(1)"> $a^$ {{ 7*7 }}'


@pytest.fixture(scope="module")
def records():
    plain, odd, coarse = (invented_record(name, 1960) for name in ("A1", SCRIPT, "M3"))
    monthly = coarse.observed.monthly()
    return [
        plain,
        replace(
            odd,
            basin=replace(odd.basin, name=MARKUP, group=MARKUP),
            license=None,
            summary=BasinSummary("poor"),
        ),
        replace(
            coarse,
            basin=replace(coarse.basin, geometry=None),
            observed=monthly,
            licensed=monthly,
            skill=coarse.skill.query("step == 'monthly'"),
        ),
    ]


@pytest.fixture(scope="module")
def release(tmp_path_factory, records):
    workspace = tmp_path_factory.mktemp("report")
    about = analysed_release(
        records,
        [date(1979, 1, 1)],
        metadata=Metadata(title=MARKUP),
        missing={"X9": MARKUP},
        notes=[Finding("note", MARKUP, SCRIPT)],
    )
    parts = map(pack_basin, records)
    return publish(
        about, parts, outputs=workspace / "outputs", catalogs=workspace / "catalogs", page=pages.write_page
    )


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)


@pytest.fixture
def visit(browser, release):
    """Open a page, and fail the test if it logs anything or asks for anything else."""
    faults = []
    with browser.new_context(offline=True) as context:

        def open_page(path=None, width=1200):
            address = Path(path or f"{release.root}/report.html").as_uri()
            page = context.new_page()
            page.set_viewport_size({"width": width, "height": 900})
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", faults.append)
            page.on("request", lambda request: request.url == address or faults.append(request.url))
            page.goto(address)
            page.wait_for_selector("#basin[data-basin]")
            return page

        yield open_page
    assert faults == []


def shown(page, basin):
    page.wait_for_function("id => document.getElementById('basin').dataset.basin === id", arg=basin)


def column(page, key):
    keys = page.eval_on_selector_all("#basins th", "cells => cells.map(cell => cell.dataset.key)")
    return page.locator(f"#basins tbody tr:visible td:nth-child({keys.index(key) + 1})").all_text_contents()


def days_shown(page):
    canvas = page.locator("#hydrograph canvas")
    return [pd.Timestamp(canvas.get_attribute(f"data-{end}")) for end in ("from", "to")]


def read_out(page, chart, share=0.6):
    canvas = page.locator(f"#{chart} canvas")
    canvas.hover(position={"x": canvas.bounding_box()["width"] * share, "y": 100})
    where, *lines = page.text_content("#tip").splitlines()
    return where, dict(line.replace(",", "").split(": ") for line in lines)


def test_the_map_the_table_and_the_charts_are_linked(visit, release):
    page = visit()
    page.click("#map [data-index='2']")
    shown(page, "M3")
    assert page.text_content("#basins [aria-current=true] td") == "M3"
    assert page.text_content("#hydrograph h3") == "Monthly discharge"

    for key in page.eval_on_selector_all("#colour option", "options => options.map(option => option.value)")[
        ::7
    ]:
        page.select_option("#colour", key)
    page.select_option("#colour", "grade")
    assert page.get_attribute("#map [data-index='1']", "fill") == GRADE_COLOURS["poor"]

    by_area = release.table("basins").sort_values("area_km2")["basin"].tolist()
    page.click("#basins th[data-key=area_km2]")
    assert column(page, "basin") == by_area
    page.click("#basins th[data-key=area_km2]")
    assert column(page, "basin") == by_area[::-1]
    page.fill("#search", "river a1")
    assert column(page, "basin") == ["A1"]
    assert page.locator("#map .shape.filtered").count() == 2
    page.click("#basins tbody tr:visible")
    shown(page, "A1")
    assert page.locator("#charts figure").count() == 6


def test_the_hydrograph_zooms(visit):
    page = visit()
    assert days_shown(page) == [pd.Timestamp("2008-01-01"), pd.Timestamp("2019-12-31")]
    canvas = page.locator("#hydrograph canvas")
    before = canvas.screenshot()
    canvas.drag_to(canvas, source_position={"x": 400, "y": 100}, target_position={"x": 500, "y": 100})
    first, last = days_shown(page)
    assert first.year == 2011
    assert 350 < (last - first).days < 450
    assert canvas.screenshot() != before
    page.click("[aria-label='Zoom in']")
    assert days_shown(page)[0] > first
    page.click("#hydrograph button >> text=All")
    page.click("#hydrograph >> text=log")
    page.click("#hydrograph button >> text=monthly")
    assert days_shown(page)[0] == pd.Timestamp("1960-01-01")


def test_the_numbers_equal_the_releases(visit, release):
    page = visit()
    skill = (
        release.table("skill").query("period == 'test' and series == 'corrected'").drop_duplicates("basin")
    )
    assert column(page, "nse") == [f"{nse:.2f}" for nse in skill["nse"]]
    assert page.locator(".headlines strong").all_text_contents()[1] == f"{skill['nse'][:2].median():.2f}"
    for share in (0.2, 0.55, 0.9):
        day, values = read_out(page, "hydrograph", share)
        stored = release.store("daily").sel(basin="A1", time=day)
        printed = [
            values["Reconstructed"],
            values["Observed"],
            *values["90% prediction interval"].split(" to "),
        ]
        expected = [stored[f"discharge{name}"].item() for name in ("", "_observed", "_lower", "_upper")]
        assert list(map(float, printed)) == [float(f"{value:.3g}") for value in expected]
    year, values = read_out(page, "annual")
    annual = release.table("annual").query(f"basin == 'A1' and year == {year}")
    assert float(values["Reconstructed"]) == round(annual["runoff_mm"].item())


def test_markup_is_only_text_and_the_page_fits_a_phone(visit):
    page = visit(width=360)
    page.select_option("#choose", index=1)
    shown(page, SCRIPT)
    assert page.text_content("h1") == page.text_content("#basin-notes") == MARKUP
    assert page.text_content("#basin-title") == f"{MARKUP} ({SCRIPT})"
    assert column(page, "basin")[1] == SCRIPT
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_restricted_observations_are_on_the_private_page_alone(visit, release, records, tmp_path):
    pages.save_page(release, tmp_path / "private.html", observed={SCRIPT: records[1].observed})
    for path in (None, tmp_path / "private.html"):
        page = visit(path)
        page.select_option("#choose", index=1)
        shown(page, SCRIPT)
        day, values = read_out(page, "hydrograph")
        assert ("Observed" in page.text_content("#charts")) == page.locator(".private").count() == bool(path)
    measured = records[1].observed.to_series()[day] * records[1].basin.m3s_per_mm_day
    assert float(values["Observed"]) == float(f"{measured:.3g}")


def test_a_large_release_shows_monthly_values_and_further_sections(visit, release, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "MOST_DAILY_VALUES", 1000)
    section = pages.Section(
        "More", MARKUP, [figure()[0]], {"Peaks": pd.DataFrame({"basin": [SCRIPT], "x": [1.23456]})}
    )
    pages.save_page(release, tmp_path / "large.html", sections=[section])
    page = visit(tmp_path / "large.html")
    assert page.text_content("#hydrograph h3") == "Monthly discharge"
    assert page.locator("table[aria-label=Peaks] td").all_text_contents() == [SCRIPT, "1.23"]
    assert page.locator("img").evaluate("image => image.naturalWidth") > 500


def test_the_limits_name_the_basins_that_they_apply_to(release):
    text = "\n".join(limits(Contents(release)))
    for limit in (
        "Missing from this release: X9",
        f"with care: {SCRIPT}",
        "only longer means: M3.",
        "source on 1979-01-01",
    ):
        assert limit in text


def test_figures_draw_the_releases_values(release, records):
    ax = basin_figure(release, "A1", period=("2010-01-01", "2010-12-31")).axes[0]
    lines = {line.get_label(): line.get_ydata() for line in ax.lines}
    np.testing.assert_array_equal(lines["Reconstructed"], records[0].daily["discharge"])
    assert np.ptp(ax.get_xlim()) == 364
    regime = basin_figure(release.root, "A1", "regime").axes[0]
    assert [area.get_label() for area in regime.collections] == ["Rain", "Snowmelt", "Ice melt"]
    assert map_figure(release, "trend_runoff_mm")._repr_png_().startswith(b"\x89PNG")
    assert basin_figure(release, SCRIPT, "duration")._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="did you mean 'nse_daily_test'"):
        map_figure(release, "nse_dayly_test")
    with pytest.raises(InputError, match="no basin 'A2'"):
        basin_figure(release, "A2")


def test_a_period_takes_in_its_last_year_and_must_meet_the_series(release):
    assert np.ptp(basin_figure(release, "A1", period=("2010", "2011")).axes[0].get_xlim()) == 729
    with pytest.raises(InputError, match="covers 1960-01-01 to 2019-12-31"):
        basin_figure(release, "A1", period=("1901", "1930"))
    with pytest.raises(InputError, match="goes with a hydrograph"):
        basin_figure(release, "A1", "annual", period=("2010", "2011"))


def test_drawing_changes_no_global_setting_and_embeds_truetype_fonts(release, tmp_path):
    before = dict(matplotlib.rcParams.copy())
    basin_figure(release, "A1", "hypsometry").savefig(tmp_path / "figure.pdf")
    assert dict(matplotlib.rcParams.copy()) == before
    assert b"/FontFile2" in (tmp_path / "figure.pdf").read_bytes()


def test_the_limits_tell_of_a_shared_step_and_of_a_trend_that_the_gauge_lacks(tmp_path):
    records = []
    for name in ("A1", "B2"):
        record = invented_record(name, 1960)
        monthly = record.monthly[["discharge"]] / (1 + (record.monthly["time"].dt.year < 1979))
        fading = 1 - 0.07 * (name == "B2") * (record.observed.years - 2008)
        observed = replace(record.observed, value=record.observed.value * fading)
        records.append(replace(record, daily=None, monthly=monthly, observed=observed))
    about = analysed_release(records, [date(1979, 1, 1)])
    release = publish(about, map(pack_basin, records), outputs=tmp_path, catalogs=tmp_path)
    text = "\n".join(limits(Contents(release)))
    assert "The gauge contradicts the trend of annual runoff, so do not rely on it: B2." in text
    assert "Over the basins together, runoff steps by +" in text


@pytest.mark.slow
def test_figures_are_saved_but_never_into_a_release(release, tmp_path):
    paths = save_figures(release, tmp_path, "pdf", basins=[SCRIPT])
    assert {"map_trend_runoff_mm", "daily", "annual", "regime", "duration", "hypsometry"} <= {
        path.stem for path in paths
    }
    assert all(path.is_relative_to(tmp_path) and path.read_bytes().startswith(b"%PDF") for path in paths)
    with pytest.raises(InputError, match="never changed"):
        save_figures(release, Path(release.root, "figures"))


def test_a_region_across_the_date_line_stays_together(tmp_path, record, release_in):
    records = [record(str(west)) for west in (178, -179)]
    records = [
        replace(r, basin=replace(r.basin, geometry=shapely.box(int(r.basin.id), 0, int(r.basin.id) + 1, 1)))
        for r in records
    ]
    assert [shape.centre[0] for shape in shapes(Contents(release_in(tmp_path, records)))] == [178.5, 181.5]


#: Linear RGB as seen without red or green cones (Viénot, Brettel and Mollon, 1999).
DICHROMATS = [
    [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]],
    [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]],
]


@pytest.mark.parametrize("scale", [SEQUENTIAL, DIVERGING, list(GRADE_COLOURS.values())])
def test_map_colours_stay_apart_for_colour_blind_readers(scale):
    def closest(colours):
        linear = (np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255) ** 2.2
        seen = 255 * np.clip(linear @ np.transpose(DICHROMATS, (0, 2, 1)), 0, 1) ** (1 / 2.2)
        first, second = np.triu_indices(len(colours), 1)
        return np.linalg.norm(seen[:, first] - seen[:, second], axis=-1).min()

    assert closest(["#d62728", "#2ca02c"]) < 45 < closest(scale)


@pytest.mark.parametrize("case", ["three years", "three months", "dry", "untested"])
def test_meagre_releases_still_have_a_page(tmp_path, record, release_in, visit, case):
    whole = record("A1")
    span = slice({"three years": "2017", "three months": "2019-10"}.get(case), None)
    series = {step: getattr(whole, step).sel(time=span) for step in ("daily", "monthly")}
    changes = {}
    if case == "dry":
        series = {step: dataset * 0 for step, dataset in series.items()}
        changes = {"licensed": whole.observed.scaled(0), "observed": whole.observed.scaled(0)}
        changes["skill"] = whole.skill.assign(nse=np.nan, kge=np.nan, s_test=None)
    if case == "untested":
        changes = {
            "skill": whole.skill[:0],
            "split": replace(whole.split, test=None),
            "summary": BasinSummary("untested"),
        }
    release_in(tmp_path, [whole])
    release = release_in(tmp_path, [replace(whole, **series, **changes)], page=pages.write_page)
    page = visit(f"{release.root}/report.html")
    assert not {"nan", "NaN", "None", "undefined"} & set(re.findall(r"\w+", page.inner_text("main")))
    assert page.locator("#annual").count() == (case != "three months")
    assert basin_figure(release, "A1", "duration")._repr_png_()


def test_projections_show_each_scenario(tmp_path, record, visit):
    factors = xr.DataArray(
        [[1, 1, 1], [2, 3, 7]], {"scenario": ["historical", "ssp585"], "climate_model": list("XYZ")}
    )
    flow = (xr.ones_like(record("A1").monthly[["discharge"]]) * factors).astype("f4")
    places = {"outputs": tmp_path / "outputs", "catalogs": tmp_path / "catalogs"}
    part = pack_basin(BasinResults(record("A1").basin, flow))
    release = publish(NewRelease("demo-projections", ["A1"]), [part], page=pages.write_page, **places)
    assert read_out(visit(f"{release.root}/report.html"), "scenarios")[1] == {
        "historical": "1",
        "ssp585": "3",
    }
