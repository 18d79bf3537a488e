"""The report in Chromium. The tests share one tab, since starting a page costs more than using it."""

import io
import os
import re
import shutil
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qsl, urlencode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image

from benchmarks.invented_records import invented_record
from benchmarks.release import pack, publish_copies
from benchmarks.report import QUIET_CHROMIUM
from reconstruct.archive.parts import pack_basin
from reconstruct.archive.record import BasinResults, BasinSummary, NewRelease
from reconstruct.archive.writer import publish
from reconstruct.core.csv_tables import read_table
from reconstruct.report import page as pages
from reconstruct.report.contents import Contents
from reconstruct.report.figures.release import basin_figure
from reconstruct.report.figures.style import figure
from reconstruct.report.outlines import shapes

SCRIPT = "<script>"
FLOOD = "22 Aug 2012"
#: The Bokeh view that is drawn in a node.
VIEW = "Bokeh.index.roots.find(view => view.el.parentNode === node && view.frame)"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)


@contextmanager
def opened(browser, path, **device):
    """Open a page, and fail if it logs anything or asks for anything else."""
    faults, address = [], Path(path).as_uri()
    with browser.new_context(
        offline=True, **{"viewport": {"width": 1200, "height": 800}} | device
    ) as context:
        page = context.new_page()
        page.set_default_timeout(120_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on(
            "request",
            lambda asked: asked.url.startswith((address, "data:", "blob:")) or faults.append(asked.url),
        )
        page.goto(address)
        yield drawn(page)
    assert faults == []


@pytest.fixture(scope="module")
def release(varied_release):
    return varied_release


@pytest.fixture(scope="module")
def visit(browser, release):
    """Give a function that takes the shared tab to an address."""
    with opened(browser, f"{release.root}/report.html") as page:

        def go_to(**state):
            page.mouse.move(0, 0)
            page.evaluate("hash => { document.activeElement.blur(); location.hash = hash }", urlencode(state))
            return drawn(page)

        yield go_to


def drawn(page):
    page.wait_for_selector("body[aria-busy=false]")
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    drawn(page)


def column(page, key):
    keys = page.eval_on_selector_all("#basins th", "cells => cells.map(cell => cell.dataset.key)")
    return page.locator(f"#basins tbody tr:visible td:nth-child({keys.index(key) + 1})").all_text_contents()


def in_plot(page, holder, expression):
    return page.eval_on_selector(f"{holder}.plot", f"node => {{ const view = {VIEW}; return {expression} }}")


def days_shown(page):
    """Give the first and the last day on the hydrograph's axis."""
    first, after = in_plot(page, "#hydrograph ", "[view.model.x_range.start, view.model.x_range.end]")
    return [str(pd.Timestamp(ms, unit="ms").date()) for ms in (first, after - 1)]


def pixel(page, holder, x, y=None):
    """Find a point of a plot on the screen, once Bokeh has painted what it was asked to."""
    page.locator(f"{holder}.plot").scroll_into_view_if_needed()
    x = pd.Timestamp(x).timestamp() * 1000 if isinstance(x, str) else x
    down = 100 if y is None else f"view.frame.y_scale.compute({y})"
    left, top = in_plot(page, holder, f"view.ready.then(() => [view.frame.x_scale.compute({x}), {down}])")
    box = page.locator(f"{holder}.plot").bounding_box()
    return box["x"] + left, box["y"] + top


def readings(page, chart="hydrograph"):
    """Give the marked place, and the legend's values."""
    pairs = "keys => keys.map(key => [key.childNodes[1].data, key.lastChild.textContent])"
    values = dict(page.eval_on_selector_all(f"#{chart} .readings button", pairs))
    return page.text_content(f"#{chart} .place"), values


def point_at(page, x, chart="hydrograph"):
    page.mouse.move(*pixel(page, f"#{chart} ", x))
    return readings(page, chart)


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path().read_bytes()


def facts(page):
    return dict(
        zip(*(page.locator(f"#facts {tag}").all_text_contents() for tag in ("dt", "dd")), strict=True)
    )


def test_the_address_keeps_the_basin_and_the_view_through_back_and_reload(visit):
    def showing():
        picker = page.eval_on_selector("#choose", "select => select.value")
        assert picker == page.text_content("#basin-title")
        return picker, page.text_content("#hydrograph h3"), days_shown(page), page.input_value("#colour")

    page = visit(basin="M3")
    page.select_option("#colour", "grade_floods")
    press(page, "daily")
    press(page, "Test")
    before = showing()
    assert before == (
        "Kleine_Emme - Bürglen (M3)",
        "Daily discharge",
        ["2008-01-01", "2010-12-31"],
        "grade_floods",
    )
    page.select_option("#choose", index=0)
    press(drawn(page), "All years")
    page.go_back()
    drawn(page)
    assert showing() == before
    page.reload()
    drawn(page)
    assert showing() == before


def test_a_mangled_address_still_opens(visit):
    page = visit(
        basin="gone", step="hourly", to="1800-01-01", colour="x", sort="-y", map="1,z", **{"from": "soon"}
    )
    assert "no basin gone" in page.text_content("#unknown")
    assert days_shown(page) == ["2008-01-01", "2019-12-31"]


def test_a_few_days_become_several_months_each_over_its_own_days(visit, release):
    page = visit(basin="A1", to="2012-09-05", **{"from": "2012-08-10"})
    press(page, "monthly")
    assert days_shown(page) == ["2012-07-01", "2012-11-30"]
    line = "view.model.renderers.filter(r => r.glyph.type === 'Line').at(-1).data_source.data"
    x, y = map(np.array, in_plot(page, "#hydrograph ", f"[{line}.x, {line}.y]"))
    mean = float(f"{release.store('monthly')['discharge'].sel(basin='A1', time='2012-08').item():.3g}")
    days = pd.to_datetime(["2012-08-01 01:00", "2012-08-31 23:00"]).as_unit("ms").astype("int64")
    np.testing.assert_allclose(np.interp(days, x[:-1], y[:-1]), mean)
    for day in ("2012-08-02", "2012-08-22", "2012-08-31"):
        place, values = point_at(page, day)
        assert (place, values["Reconstructed"]) == ("Aug 2012", f"{mean:g} m³/s")
    page.click("[aria-label='Zoom in']", force=True)
    assert days_shown(drawn(page)) == ["2012-07-01", "2012-11-30"]
    press(page, "daily")
    assert days_shown(page) == ["2012-08-10", "2012-09-05"]


def test_pointing_near_a_flood_in_the_whole_view_reads_and_marks_its_peak(visit):
    page = visit(basin="A1", to="2019-12-31", **{"from": "1975-01-01"})
    for day in ("2012-07-01", "2012-10-15"):
        place, values = point_at(page, day)
        assert (place, values["Reconstructed"]) == (FLOOD, "894 m³/s")
    flag = "view.model.center.find(model => model.type === 'Label').text.text"
    assert in_plot(page, "#hydrograph ", flag) == f"{FLOOD}: Reconstructed 894 m³/s"
    tops = "view.model.renderers.flatMap(r => r.glyph.type === 'Line' ? r.data_source.data.y : [])"
    assert np.nanmax(in_plot(page, "#hydrograph ", tops)) == 894


def test_dragging_zooms_and_the_zoom_outlasts_the_basin(visit):
    page = visit(basin="A1")
    page.mouse.move(*pixel(page, "#hydrograph ", "2011-03-01"))
    page.mouse.down()
    # The reader hesitates.
    page.wait_for_timeout(400)
    page.mouse.move(*pixel(page, "#hydrograph ", "2012-03-15"), steps=2)
    page.mouse.up()
    zoomed = days_shown(drawn(page))
    assert abs(pd.to_datetime(zoomed) - pd.to_datetime(["2011-03-01", "2012-03-15"])).max().days < 9
    press(page, "Next basin")
    assert dict(parse_qsl(page.url.partition("#")[2]))["basin"] == SCRIPT
    assert days_shown(page) == zoomed


def test_the_keyboard_reads_values_and_the_rows_are_one_tab_stop(visit):
    page = visit(basin="A1")
    page.focus("#hydrograph .plot")
    for key in ("Escape", "ArrowRight", "ArrowRight", "Tab"):
        page.keyboard.press(key)
    assert readings(page)[0] == "23 Aug 2012"
    page.focus("#basins th:last-child button")
    for key in ("Tab", "ArrowDown", "ArrowDown", "Tab"):
        page.keyboard.press(key)
    assert page.evaluate("document.activeElement.id") == "previous"
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    assert drawn(page).text_content("#basin-title").endswith("(M3)")


def test_on_a_phone_a_tap_reads_a_value_and_markup_stays_text(browser, release):
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
    markup = release.description.metadata.title
    with opened(browser, f"{release.root}/report.html", **phone) as page:
        page.touchscreen.tap(*pixel(page, "#hydrograph ", "2012-08-01"))
        page.tap("#hydrograph h3")
        assert readings(page)[0] == FLOOD
        page.touchscreen.tap(*pixel(page, "#map", *shapes(Contents(release))[1].centre))
        assert drawn(page).text_content("#basin-title") == f"{markup} ({SCRIPT})"
        for node in ("h1", "#basin-notes", "#methods", "#tables details:last-child td:last-child"):
            assert page.text_content(node) == markup
        assert markup in page.text_content("#credits")
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_all_of_it_fits_on_a4(visit, release):
    page = visit(basin="A1")
    page.mouse.move(*pixel(page, "#map", *shapes(Contents(release))[0].centre))
    assert page.is_visible("#map-tip")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 718, "height": 1000})
    try:
        assert not page.is_visible("#map-tip")
        rights = "nodes => nodes.map(node => node.getBoundingClientRect().right)"
        assert max(page.eval_on_selector_all("table, .printed svg", rights)) <= 718.5
        assert page.locator(".printed svg:visible").count() == page.locator(".plot").count() > 8
        assert page.locator(".printed svg text", has_text="Discharge (m³/s)").count() >= 3
        headings = [set(page.locator(cells).all_text_contents()) for cells in ("th:visible", "#basins th")]
        assert headings[0] > headings[1]
        assert page.locator("#tables table:visible").count() == 5
        colours = "node => getComputedStyle(node).printColorAdjust"
        assert page.eval_on_selector("#map-legend .swatch", colours) == "exact"
    finally:
        page.set_viewport_size({"width": 1200, "height": 800})
        page.emulate_media(media="null")
        page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator(".printed").count() == 0


def test_the_search_takes_words_in_any_order_and_spelling(visit):
    page = visit(basin="A1")
    searches = {
        "Kleine Emme": "M3",
        "gletsch Rhone": "A1",
        "Buerglen": "M3",
        "valais": "A1",
        "ungauged": "=1+1",
    }
    for words, basin in searches.items():
        page.fill("#search", words)
        assert column(drawn(page), "basin") == [basin]
    page.fill("#search", "Rhone Emme")
    assert column(drawn(page), "basin") == []


def test_the_map_brings_the_charts_into_view_and_sorting_the_top_row(visit, release):
    page = visit(basin="A1")
    # A slow click is a click too.
    page.mouse.click(*pixel(page, "#map", *shapes(Contents(release))[2].centre), delay=400)
    assert drawn(page).text_content("#basins [aria-current] td") == "M3"
    assert page.text_content("#hydrograph h3") == "Monthly discharge"
    box = page.locator("#hydrograph .plot").bounding_box()
    assert 0 < box["y"] < 800 - box["height"]
    by_area = release.table("basins").sort_values("area_km2")["basin"].tolist()
    for expected in (by_area, by_area[::-1]):
        scroll = "list => { list.style.maxHeight = '90px'; list.scrollTop = 40; return list.scrollTop }"
        assert page.eval_on_selector("#basin-list", scroll) == 40
        press(page, "Area km²")
        assert column(page, "basin") == expected
        assert page.eval_on_selector("#basin-list", "list => list.scrollTop") == 0
    page.eval_on_selector("#basin-list", "list => list.style.maxHeight = ''")


@pytest.mark.slow
def test_the_end_of_a_long_table_is_reached_by_scrolling(browser, tmp_path):
    pack(invented_record("A", 2005), tmp_path / "A")
    release = publish_copies([tmp_path / "A"] * 45, tmp_path)
    with opened(browser, f"{release.root}/report.html") as page:
        assert len(column(page, "basin")) == 40
        page.eval_on_selector("#basin-list", "list => list.scrollTop = 100")
        page.click("#basins tbody tr:last-child")
        assert drawn(page).text_content("#basin-title").endswith("(B44)")


def test_charts_and_tables_are_saved_as_images_and_as_csv(visit, release):
    page = visit(basin="=1+1")
    text = saved(page, "#hydrograph >> text=CSV")
    assert text.splitlines()[1].startswith(rb"\=1+1,1975-01-01,")
    table, stored = read_table(text), release.store("daily").sel(basin="=1+1")
    assert set(table["basin"]) == {"=1+1"}
    # Three significant digits.
    np.testing.assert_allclose(table["Reconstructed (m³/s)"], stored["discharge"], rtol=0.005)
    np.testing.assert_allclose(table["GLUE, 5 to 95%: upper (m³/s)"], stored["glue_p95"], rtol=0.005)
    page.click("#tables details:last-child summary")
    assert rb"canton,\@Uri" in saved(page, "#tables details:last-child button")
    page.click("#tables details:last-child summary")
    basins = pd.read_csv(io.BytesIO(saved(page, "#table-saving button")), escapechar="\\")
    assert basins["Name"].tolist() == release.table("basins")["name"].tolist()
    assert basins["Trend %/decade"].dtype == float
    image = np.asarray(Image.open(io.BytesIO(saved(page, "#hydrograph >> text=PNG"))).convert("RGB"))
    assert image.shape[1] > 1000
    assert (image == (0xA9, 0xD0, 0xEA)).all(axis=-1).sum() > 1000
    words = " ".join(ElementTree.fromstring(saved(page, "#map-saving >> text=SVG")).itertext())
    assert all(part in words for part in ("very good", "GSHHG", release.description.metadata.title))


def test_the_numbers_equal_the_releases(visit, release):
    page = visit(basin="A1", to="2012-12-31", layers="GLUE, 5 to 95%", **{"from": "2012-01-01"})
    skill = (
        release.table("skill").query("period == 'test' and series == 'corrected'").drop_duplicates("basin")
    )
    assert column(page, "nse") == [*(f"{nse:.2f}" for nse in skill["nse"]), ""]
    runoff = release.table("annual").groupby("basin", sort=False)["runoff_mm"].mean()
    assert column(page, "runoff_mm") == [f"{depth:.0f}" for depth in runoff]
    place, values = point_at(page, "2012-06-15 12:00")
    stored = release.store("daily").sel(basin="A1", time=pd.Timestamp(place))
    assert values["Observed"] == f"{stored['discharge_observed']:.3g} m³/s"
    assert values["90% prediction interval"] == "{discharge_lower:.3g} to {discharge_upper:.3g} m³/s".format(
        **stored
    )
    assert values["GLUE, 5 to 95%"] == "{glue_p05:.3g} to {glue_p95:.3g} m³/s".format(**stored)
    place, values = point_at(page, 10, "floods")
    flood = release.table("extremes").query(
        "basin == 'A1' and statistic == 'max_1day' and return_period == 10"
    )
    assert place == "10 years"
    for label, key in (("Reconstructed", "value"), ("Observed", "observed")):
        assert float(values[label].split()[0]) == pytest.approx(flood[key].item(), rel=0.005)


def test_the_page_answers_what_a_basin_can_be_used_for(visit, release):
    page = visit(basin="A1", to="2005-12-31", colour="trend_runoff_mm", **{"from": "2005-01-01"})
    trends = release.table("trends").query("basin == 'A1' and variable != 'mean_m3s'")
    grades = ["good", "very good", "fair", "poor", trends["verdict"].iloc[0]]
    assert page.locator("#answers strong").all_text_contents() == grades
    verdicts = page.locator("table[aria-label=Trends] td:nth-child(7)").all_text_contents()
    assert verdicts == trends["verdict"].tolist()
    said = facts(page)
    assert (said["Training years"], said["Test years"]) == (
        "2011-01-01 to 2019-12-31",
        "2008-01-01 to 2010-12-31",
    )
    assert "365 from gauges downstream, 365 from gauges nearby" in said["Filled series"]
    assert point_at(page, "2005-06-01")[1]["Filled from gauges"].endswith(
        "from gauges downstream, gauges nearby"
    )
    assert page.text_content("table[aria-label^=Gauges] button") == "Kleine_Emme - Bürglen (M3)"
    assert "flows to" in page.text_content("#map-legend")
    page.click("#facts button")
    assert facts(drawn(page))["Upstream"] == "Rhône_(Rotten) - Gletsch (A1)"
    assert page.locator("#headlines strong").all_text_contents()[:2] == ["2 of 4", "1 of 5"]
    assert "Bokeh Contributors" in page.text_content("#licence")


def test_restricted_observations_are_on_the_private_page_alone(browser, visit, release, tmp_path):
    record = invented_record(SCRIPT, 1975)
    assert "Observed" not in visit(basin=SCRIPT).text_content("#charts")
    pages.save_page(release, tmp_path / "private.html", observed={SCRIPT: record.observed})
    with opened(browser, tmp_path / "private.html") as page:
        page.select_option("#choose", index=1)
        place, values = point_at(drawn(page), "2013-06-01")
        assert page.is_visible(".private")
    measured = record.observed.to_series()[pd.Timestamp(place)] * record.basin.m3s_per_mm_day
    assert values["Observed"] == f"{measured:.3g} m³/s"


def test_a_large_release_of_format_1_shows_monthly_values_and_further_sections(
    browser, tmp_path, monkeypatch
):
    shutil.unpack_archive(Path(__file__).parents[1] / "end_to_end/stored/format1.zip", tmp_path)
    monkeypatch.setattr(pages, "MOST_DAILY_VALUES", 1000)
    peaks = pd.DataFrame({"basin": [SCRIPT], "x": [1.23456]})
    section = pages.Section("More", SCRIPT, [figure()[0]], {"Peaks": peaks})
    pages.save_page(tmp_path / "outputs/small/1.0.0", tmp_path / "large.html", sections=[section])
    with opened(browser, tmp_path / "large.html") as page:
        assert page.text_content("#hydrograph h3") == "Monthly discharge"
        assert page.locator("table[aria-label=Peaks] td").all_text_contents() == [SCRIPT, "1.23"]
        assert page.locator("img").evaluate("image => image.naturalWidth") > 500


@pytest.mark.parametrize(
    "case",
    [
        "three months",
        "dry",
        *(pytest.param(case, marks=pytest.mark.slow) for case in ("three years", "untested")),
    ],
)
def test_meagre_releases_still_have_a_page(tmp_path, record, release_in, browser, case):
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
    release = release_in(tmp_path, [replace(whole, **series, **changes)], page=pages.write_page)
    with opened(browser, f"{release.root}/report.html") as page:
        press(page, "monthly")
        press(page, "Logarithmic scale")
        assert not {"nan", "NaN", "None", "undefined"} & set(re.findall(r"\w+", page.text_content("main")))
        assert page.locator("#annual").count() == (case != "three months")
    assert basin_figure(release, "A1", "duration")._repr_png_()


def test_projections_show_each_scenario(tmp_path, record, browser):
    factors = xr.DataArray(
        [[1, 1, 1], [2, 3, 7]], {"scenario": ["historical", "ssp585"], "climate_model": list("XYZ")}
    )
    flow = (xr.ones_like(record("A1").monthly[["discharge"]]) * factors).astype("f4")
    flow = flow.where((flow["scenario"] != "historical") | (flow["time"].dt.year <= 2010))
    places = {"outputs": tmp_path / "outputs", "catalogs": tmp_path / "catalogs"}
    part = pack_basin(BasinResults(record("A1").basin, flow))
    release = publish(NewRelease("demo-projections", ["A1"]), [part], page=pages.write_page, **places)
    with opened(browser, f"{release.root}/report.html") as page:
        assert point_at(page, 2008, "scenarios")[1]["ssp585"] == ""
        values = point_at(page, 2010, "scenarios")[1]
    assert [values[name] for name in ("historical", "ssp585", "ssp585: range")] == [
        "1 m³/s",
        "3 m³/s",
        "2 to 7 m³/s",
    ]
