"""ISIMIP3a's cut-outs from a local server that keeps and fails its jobs as ISIMIP's does."""

import shutil
from importlib.resources import files
from pathlib import Path

import geopandas as gpd
import intake
import numpy as np
import pandas as pd
import pytest
import shapely
import yaml
from typer.testing import CliRunner

from reconstruct import fetch, load_recipe, run
from reconstruct.basins.load import load_basins
from reconstruct.cli import app
from reconstruct.core.errors import InputError, ReconstructError
from reconstruct.forcing.build import basin_forcing
from tests.downloads.coast import cut_out, isimip_rain

CATALOG = files("reconstruct.io") / "catalogs" / "isimip3a.yaml"
RECIPE = """
name: invented
period: [1979, 1981]
basins: basins.csv
gauges: flow.csv
forcing:
  pr: {file: catalogs/isimip3a.yaml, entry: gswp3-w5e5}
  tas: inputs/warm/gswp3-w5e5_obsclim_tas_*.nc
"""


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "catalogs").mkdir()
    shutil.copy(CATALOG, tmp_path / "catalogs")
    (tmp_path / "basins.csv").write_text("id,area_km2,lat,lon,elevation_m\nA1,200,42.5,74.5,3000\n")
    (tmp_path / "reconstruct.yaml").write_text(RECIPE)
    return tmp_path / "reconstruct.yaml"


def forcing_of(path, basin="A1"):
    recipe = load_recipe(path)
    return basin_forcing(recipe.forcing, load_basins(recipe.basins), period=recipe.period)[basin]


def test_the_command_gets_what_the_recipe_and_the_catalog_then_read(server, recipe):
    urls = [f"--mirror={name}={server.mirrors[name]}" for name in ("isimip-data", "isimip-files")]
    result = CliRunner().invoke(app, ["fetch", str(recipe), *urls])
    assert result.exit_code == 0, result.output
    assert [len(order["paths"]) for order in server.orders] == [2, 2]
    assert server.orders[0]["operations"][0]["bbox"] == [73.5, 75.5, 41.5, 43.5]
    forcing = forcing_of(recipe)
    assert forcing.sizes["time"] == 1096 and forcing.pr.mean() == pytest.approx(3, 1e-4)
    catalog = intake.open_catalog(str(recipe.parent / "catalogs" / "isimip3a.yaml"))
    assert catalog(variable="pr")["gswp3-w5e5"].read().sizes["time"] == 4383


def test_only_what_is_damaged_outdated_or_too_small_is_fetched_again(server, recipe):
    def downloaded():
        return fetch(recipe, mirrors=server.mirrors)["downloaded"].tolist()

    assert [downloaded(), downloaded()] == [[2, 2], [0, 0]]
    next(recipe.parent.glob("inputs/warm/*.nc")).write_bytes(b"cut short")
    assert downloaded() == [0, 1]
    server.years.append("1981_1984")
    assert downloaded() == [1, 1] and forcing_of(recipe).sizes["time"] == 1096
    server.checksum = "revised"
    assert downloaded() == [2, 2]
    with (recipe.parent / "basins.csv").open("a") as table:
        table.write("A2,200,42.5,76.5,3000\n")
    assert downloaded() == [2, 2] and forcing_of(recipe).sizes["time"] == 1096


def test_a_users_own_download_is_neither_replaced_nor_doubled(server, recipe):
    users_file = recipe.parent / "inputs/warm/gswp3-w5e5_obsclim_tas_global_daily_1971_1980.nc"
    users_file.parent.mkdir(parents=True)
    users_file.write_bytes(cut_out(users_file, 70, 76, 41, 44))
    assert fetch(recipe, mirrors=server.mirrors)["downloaded"].tolist() == [2, 1]
    assert forcing_of(recipe).sizes["time"] == 1096


def test_a_broken_download_resumes_in_a_later_run(server, recipe):
    server.faults = {"output.zip": ["drop", *[503] * 7]}
    with pytest.raises(ReconstructError, match="fetch again to resume"):
        fetch(recipe, mirrors=server.mirrors)
    assert not list(recipe.parent.glob("inputs/*/*.nc"))
    server.requests.clear()
    fetch(recipe, mirrors=server.mirrors)
    assert max(start for *_, start in server.requests) > 60_000
    assert forcing_of(recipe).pr.mean() == pytest.approx(3, 1e-4)
    assert not list(recipe.parent.glob("inputs/*/.fetch/*.[zp]*"))


def test_a_flipped_byte_is_never_kept(server, recipe):
    server.faults = {"output.zip": ["flip"] * 8}
    with pytest.raises(ReconstructError, match="fails its checksum"):
        fetch(recipe, mirrors=server.mirrors)
    assert not list(recipe.parent.glob("inputs/*/*.nc"))
    assert fetch(recipe, mirrors=server.mirrors)["downloaded"].sum() == 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("entry: gswp3-w5e5", "entry: gswp3-w5e", "did you mean 'gswp3-w5e5'"),
        ("entry: gswp3-w5e5", "entry: gswp3-w5e5, parameters: {scenari: x}", "did you mean 'scenario'"),
        ("entry: gswp3-w5e5", "entry: gswp3-w5e5, variable: rain", "has no daily gswp3-w5e5_obsclim_rain_"),
        ("tas_*.nc", "tas_global_*.nc", "would not match the downloads"),
    ],
)
def test_faults_of_the_recipe_say_what_to_change(server, recipe, old, new, message):
    recipe.write_text(RECIPE.replace(old, new))
    with pytest.raises(ReconstructError, match=message):
        fetch(recipe, mirrors=server.mirrors)


def test_a_run_before_fetching_is_explained(recipe):
    with pytest.raises(InputError, match="run `reconstruct fetch`"):
        forcing_of(recipe)


def test_a_failed_file_costs_no_other_and_is_asked_for_in_a_new_job(server, recipe, windows_rules):
    server.broken_files = {"gswp3-w5e5_obsclim_pr_global_daily_1971_1980.nc"}
    with pytest.raises(
        ReconstructError, match=r"pr_global_daily_1971_1980.nc out.*invented fault of the disk"
    ):
        fetch(recipe, mirrors=server.mirrors)
    assert len(list(recipe.parent.glob("inputs/*/*.nc"))) == 3
    server.broken_files = set()
    assert fetch(recipe, mirrors=server.mirrors)["downloaded"].tolist() == [1, 0]
    assert forcing_of(recipe).pr.mean() == pytest.approx(3, 1e-4)


def test_a_job_that_is_too_long_is_split_and_polling_outlasts_a_bad_gateway(server, recipe):
    recipe.write_text(RECIPE.replace("1979", "1965"))
    server.longest_job, server.faults = 1, {"isimip-files/": [502, 502, None, 404]}
    assert fetch(recipe, mirrors=server.mirrors)["downloaded"].tolist() == [3, 3]
    assert forcing_of(recipe).sizes["time"] == 6209


def test_far_basins_get_separate_boxes_in_one_small_file_and_a_new_one_only_its_own(server, recipe):
    def boxes_fetched(*rows):
        with (recipe.parent / "basins.csv").open("a") as table:
            table.writelines(f"{row},3000\n" for row in rows)
        server.orders.clear()
        fetch(recipe, mirrors=server.mirrors)
        return {tuple(order["operations"][0]["bbox"]) for order in server.orders}

    recipe.write_text(RECIPE.replace("1979", "1981"))
    assert boxes_fetched("A2,200,-33,-70", "A3,200,42.5,76") == {(73.5, 77, 41.5, 43.5), (-71, -69, -34, -32)}
    assert boxes_fetched("A4,200,-17,179.6") == {(179, 180, -18, -16), (-180, -179.5, -18, -16)}
    assert boxes_fetched() == set()
    assert max(path.stat().st_size for path in recipe.parent.glob("inputs/*/*.nc")) < 200_000
    for basin, lon, lat in (("A1", 74.5, 42.5), ("A2", -70, -33), ("A4", 179.75, -17)):
        assert forcing_of(recipe, basin).pr.mean() == pytest.approx(isimip_rain(lon, lat), 1e-4)


def test_a_dry_run_orders_nothing(server, recipe):
    table = fetch(recipe, dry_run=True, mirrors=server.mirrors)
    assert table["megabytes"].tolist() == pytest.approx([2 * 16 * 3653 * 4e-6] * 2)
    assert server.orders == [] and not (recipe.parent / "inputs").exists()


@pytest.mark.slow
def test_the_how_to_leads_from_downloads_to_a_century(server, recipe):
    """The page's own recipe, on an invented basin with an invented record in GRDC's layout."""
    page = (Path(__file__).parents[2] / "docs" / "how-to" / "fetch.md").read_text("utf-8")
    given = yaml.safe_load(page.rpartition("```yaml")[2].partition("```")[0])
    recipe.write_text(yaml.safe_dump({**given, "model": "hbv"}))
    (grdc := recipe.parent / "inputs/grdc").mkdir(parents=True)
    columns = {"grdc_no": [2316200.0], "area": [399]}
    outline = shapely.box(-0.65, 49.5, -0.35, 49.666)
    gpd.GeoDataFrame(columns, geometry=[outline], crs=4326).to_file(grdc / "stationbasins.geojson")
    rows = [
        f"{day:%Y-%m-%d};--:--; {5 + np.sin(day.day_of_year / 58):.3f}"
        for day in pd.date_range("1970", "1981-12-31")
    ]
    header = ["# Title: GRDC STATION DATA FILE", "# GRDC-No.: 2316200", "# DATA", "YYYY-MM-DD;hh:mm; Value"]
    (grdc / "2316200_Q_Day.Cmd.txt").write_text("\n".join(header + rows))
    server.years = [f"{first}_{min(first + 9, 2019)}" for first in range(1901, 2020, 10)]
    assert fetch(recipe, mirrors=server.mirrors)["downloaded"].tolist() == [1, 0, *[12] * 8]
    run(recipe, workers=1)
    daily = intake.open_catalog(str(recipe.parent / "catalogs/my-range.yaml"))["daily"].read()
    flow = daily.discharge.sel(basin="2316200").to_series()
    assert flow.index.equals(pd.date_range("1901-01-01", "2019-12-31"))
    assert flow.mean() == pytest.approx(5, rel=0.1)


def test_the_repository_holds_the_catalog_that_the_package_ships():
    assert (Path(__file__).parents[2] / "catalogs" / "isimip3a.yaml").read_text() == CATALOG.read_text()
