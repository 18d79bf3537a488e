import io
from dataclasses import replace
from datetime import date
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.path import Path as Outline
from PIL import Image

from benchmarks.invented_records import analysed_release, invented_record
from reconstruct.archive.parts import pack_basin
from reconstruct.archive.writer import publish
from reconstruct.core.errors import InputError
from reconstruct.report.backdrop import backdrop
from reconstruct.report.basin_details import facts
from reconstruct.report.colours import DIVERGING, SEQUENTIAL
from reconstruct.report.contents import Contents
from reconstruct.report.figures.release import basin_figure, map_figure, save_figures
from reconstruct.report.glance import limits
from reconstruct.report.maps import GRADE_COLOURS, colourings
from reconstruct.report.outlines import MapShape, shapes

SCRIPT = "<script>"


@pytest.fixture(scope="module")
def release(varied_release):
    return varied_release


def test_the_limits_name_the_basins_that_they_apply_to(release):
    text = "\n".join(limits(Contents(release)))
    for limit in (
        "Missing from this release: X9",
        f"with care: {SCRIPT}",
        "only longer means: M3.",
        "source on 1979-01-01",
    ):
        assert limit in text


def test_figures_draw_the_releases_values(release):
    ax = basin_figure(release, "A1", period=("2010-01-01", "2010-12-31")).axes[0]
    lines = {line.get_label(): line.get_ydata() for line in ax.lines}
    np.testing.assert_array_equal(lines["Reconstructed"], release.store("daily")["discharge"][0])
    assert np.ptp(ax.get_xlim()) == 364
    regime = basin_figure(release.root, "A1", "regime").axes[0]
    assert [area.get_label() for area in regime.collections] == ["Rain", "Snowmelt", "Ice melt"]
    floods = basin_figure(release, "A1", "floods").axes[0]
    table = release.table("extremes").query("basin == 'A1' and statistic == 'max_1day'")
    lines = {line.get_label(): line.get_ydata() for line in floods.lines}
    np.testing.assert_array_equal([lines["Reconstructed"], lines["Observed"]], table[["value", "observed"]].T)
    assert map_figure(release, "trend_runoff_mm")._repr_png_().startswith(b"\x89PNG")
    assert basin_figure(release, SCRIPT, "duration")._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="did you mean 'nse_daily_test'"):
        map_figure(release, "nse_dayly_test")
    with pytest.raises(InputError, match="no basin 'A2'"):
        basin_figure(release, "A2")


def test_every_map_of_a_bias_shows_too_little_water_in_brown(release):
    maps = colourings(Contents(release))
    assert dict(maps["pbias_daily_test"].legend)["25 or more"] == DIVERGING[0]
    for score in ("high_flow_bias", "low_flow_bias"):
        assert dict(maps[f"{score}_daily_test"].legend)["below -25"] == DIVERGING[0]


def test_frequencies_are_drawn_where_no_gauge_has_ten_years(tmp_path, record, release_in):
    full = record("A1")
    series = {
        step: dataset.assign(discharge_realisations=dataset["glue_members"].rename(member="realisation"))
        for step, dataset in (("daily", full.daily), ("monthly", full.monthly))
    }
    short = full.observed[full.observed.years > 2015]
    release = release_in(tmp_path, [replace(full, **series, observed=short, licensed=short)])
    assert "observed" not in release.table("extremes")
    assert [line.get_label() for line in basin_figure(release, "A1", "floods").axes[0].lines] == [
        "Reconstructed"
    ]


def test_a_balance_is_told_where_no_nested_basins_are_all_gauged(release):
    contents, balance = Contents(release), {"basin": SCRIPT, "simulated_ratio": 1.5, "verdict": "unverified"}
    contents.table = lambda name: pd.DataFrame([balance]) if name == "nesting" else release.table(name)
    said = dict(facts(contents, contents.basin(SCRIPT)))
    assert said["Balance"] == ["1.50 times the flow of the basins upstream: unverified"]


def test_a_period_takes_in_its_last_year_and_must_meet_the_series(release):
    assert np.ptp(basin_figure(release, "A1", period=("2010", "2011")).axes[0].get_xlim()) == 729
    with pytest.raises(InputError, match="covers 1975-01-01 to 2019-12-31"):
        basin_figure(release, "A1", period=("1901", "1930"))
    assert (
        np.ptp(basin_figure(release, "A1", "monthly", period=("2019-12", "2019-12")).axes[0].get_xlim()) == 30
    )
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
    assert {"map_trend_runoff_mm", "daily", "annual", "regime", "duration", "hypsometry", "baseflow"} <= {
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


@pytest.mark.parametrize(
    "places", [[(7, 46)], [(178, -18), (-179, -17)], [(7, 46), (-71, -33), (171, -43), (-150, 62)]]
)
def test_each_basin_lies_on_a_fine_sheet_and_no_shape_leaves_its_own(places):
    outlines = [MapShape("A", [], (x % 360, y), (x % 360, y) * 2, 1.0, None) for x, y in places]
    world, *sheets = backdrop(outlines)
    assert (world.bounds.east - world.bounds.west, len(sheets)) == (360, 4 if len(places) == 4 else 1)
    for shape in outlines:
        assert any(shapely.box(*sheet.bounds).contains(shapely.Point(shape.centre)) for sheet in sheets)
    for sheet in sheets:
        assert sheet.bounds.east - sheet.bounds.west < 30
        points = np.vstack([sheet.land, sheet.lakes, *sheet.lines.values()])
        assert (np.nanmin(points, axis=0) >= sheet.bounds[:2]).all()
        assert (np.nanmax(points, axis=0) <= sheet.bounds[2:]).all()


def test_the_backdrop_goes_on_across_the_180th_meridian():
    sheet = backdrop([MapShape("A", [], (180, 67), (179, 66.5, 181, 67.5), 1.0, None)])[1]
    parts = np.split(sheet.land, np.flatnonzero(np.isnan(sheet.land[:, 0])))
    land = Outline.make_compound_path(*(Outline(part[np.isfinite(part[:, 0])]) for part in parts))
    # Chukotka on both sides, and the Chukchi Sea.
    places = [(178, 67), (183, 67), (185, 69.2)]
    assert land.contains_points(places).tolist() == [True, True, False]
    relief, (west, _, _, north) = Image.open(io.BytesIO(sheet.relief_jpeg)), sheet.bounds
    greys = [relief.getpixel((30 * (lon - west), round(30 * (north - lat)))) for lon, lat in places]
    assert 100 < min(greys[:2]) <= max(greys[:2]) < greys[2]
