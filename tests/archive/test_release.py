import io
import json
import shutil
import subprocess
import sys
import weakref
import zipfile
from dataclasses import replace
from datetime import date
from pathlib import Path

import geopandas as gpd
import intake
import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
import yaml
from hypothesis import given
from hypothesis import strategies as st

from reconstruct.archive.metadata import Metadata
from reconstruct.archive.names import file_stems
from reconstruct.archive.parts import BasinPart, pack_basin
from reconstruct.archive.record import BasinResults, NewRelease
from reconstruct.archive.redaction import public_data, public_text
from reconstruct.archive.verify import verify
from reconstruct.archive.writer import publish
from reconstruct.core.errors import Finding, ReconstructError
from reconstruct.core.flags import Flag
from reconstruct.core.records import dumps, loads
from reconstruct.report.page import write_page

ODD_IDS = [
    "007",
    "NA",
    "../../up",
    "a/b",
    "a_b",
    "..",
    "=1+1",
    "Ала-Арча",
    "Q",
    "q",
    "CON",
    "{env(HOME)}*",
    'x,"y"\rz',
]
METADATA = Metadata(
    title="Invented rivers",
    license="cc-by-4.0",
    authors=["Example Institute", {"name": "Family, Given", "orcid": "0000-0000-0000-0000"}],
    doi="https://doi.org/10.1234/demo",
    netcdf=True,
)


@pytest.fixture(scope="module")
def records(record):
    bare = record("007", yearly=None, license=None)
    return [record("A1"), replace(bare, daily=bare.daily.drop_vars("discharge_ice"))]


@pytest.fixture(scope="module")
def release(tmp_path_factory, release_in, records):
    about = {"metadata": METADATA, "missing": {"B2": "its record is too short"}}
    return release_in(
        tmp_path_factory.mktemp("w"), records, [("models/A1.safetensors", b"model")], about, page=write_page
    )


def test_the_release_has_the_promised_files(release):
    promised = (
        "catalog.yaml daily.zarr monthly.zarr daily/007.csv monthly/A1.csv basins.xlsx basins.gpkg skill.csv"
    )
    promised += " manifest.json models/A1.safetensors report.html README.md CITATION.cff analysis/trends.csv"
    assert all(Path(release.root, name).exists() for name in promised.split())
    assert Path(release.root).parts[-3:] == ("outputs", "demo", "1.0.0")
    assert json.loads(Path(release.root, "manifest.json").read_bytes())["format_version"] == 2
    assert verify(release) == []


def test_zarr_and_csv_hold_exactly_what_was_given(release, records):
    catalog = intake.open_catalog(f"{release.root}/catalog.yaml")
    for step in ("daily", "monthly"):
        store = catalog[step].read()
        for given_record in records:
            basin, series = given_record.basin, getattr(given_record, step)
            table = catalog(basin=basin.id)[f"{step}_csv"].read()
            assert list(table)[:4] == ["date", "discharge", "discharge_lower", "discharge_upper"]
            assert store["area_km2"].sel(basin=basin.id) == basin.area_km2
            np.testing.assert_array_equal(store["time"], series["time"])
            np.testing.assert_array_equal(table.pop("date"), series["time"])
            for name in series:
                np.testing.assert_array_equal(store[name].sel(basin=basin.id), series[name], strict=True)
            for name, column in table.items():
                np.testing.assert_array_equal(column.astype(series[name].dtype), series[name])


def test_what_a_basin_lacks_is_missing_not_zero(release, records):
    assert release.store("daily")["discharge_ice"].sel(basin="007").isnull().all()
    area = release.store("yearly")["glacier_area_km2"]
    np.testing.assert_allclose(area.sel(basin="A1"), records[0].yearly["glacier_area_km2"], rtol=1e-6)
    assert area.sel(basin="007").isnull().all()


def test_licensed_observations_stand_beside_the_simulation(release, records):
    observed = release.store("daily")["discharge_observed"]
    expected = records[0].observed.to_series() * records[0].basin.area_km2 / 86.4
    np.testing.assert_allclose(observed.sel(basin="A1").dropna("time"), expected, rtol=1e-6)
    assert observed.sel(basin="007").isnull().all()
    assert release.table("basins")["observations"].tolist() == ["published", "restricted"]


def test_metadata_and_missing_basins_reach_the_documents(release):
    citation = yaml.safe_load(release.read("CITATION.cff"))
    assert (citation["doi"], citation["license"], citation["version"]) == (
        "10.1234/demo",
        "CC-BY-4.0",
        "1.0.0",
    )
    assert citation["authors"][1]["family-names"] == "Family"
    assert release.store("daily").attrs["doi"] == "10.1234/demo"
    for name in ("README.md", "report.html", "manifest.json"):
        assert b"its record is too short" in Path(release.root, name).read_bytes()


READER = """
import sys
sys.modules["reconstruct"] = None
import intake
for address in sys.argv[1:]:
    catalog = intake.open_catalog(address)
    print(catalog["daily"].read()["discharge"].sel(basin="007").values[-1],
          catalog(basin="007")["daily_csv"].read()["discharge"].iloc[-1],
          catalog["basins"].read()["basin"][1], len(catalog["skill"].read()))
"""


def test_catalogs_open_without_this_package_after_a_move_and_over_http(release, records, tmp_path, serve):
    moved = shutil.copytree(Path(release.root).parents[2], tmp_path / "moved here")
    shutil.copytree(release.root, tmp_path / "alone")
    web = serve(tmp_path)
    addresses = [
        "alone/catalog.yaml",
        str(moved / "catalogs/demo.yaml"),
        f"{web}/alone/catalog.yaml",
        f"{web}/moved%20here/catalogs/demo.yaml",
    ]
    hidden = Path(release.root).rename(tmp_path / "hidden")
    try:
        read = subprocess.run(
            [sys.executable, "-c", READER, *addresses], cwd=tmp_path, capture_output=True, text=True
        )
    finally:
        hidden.rename(release.root)
    last = str(records[1].daily["discharge"].to_numpy()[-1])
    assert read.stdout.splitlines() == [f"{last} {last} 007 16"] * 4, read.stderr
    assert verify(f"{web}/alone") == []


@pytest.mark.parametrize("step", ["daily", "monthly", "yearly"])
def test_the_netcdf_copy_equals_the_store_and_passes_a_cf_checker(release, step):
    cf = pytest.importorskip("compliance_checker.cf.cf_1_10")
    from compliance_checker.suite import CheckSuite

    with xr.open_dataset(f"{release.root}/{step}.nc") as copy:
        xr.testing.assert_identical(copy.load(), release.store(step).load())
    suite = CheckSuite()
    suite.checkers = {"cf:1.10": cf.CF1_10Check}
    with suite.load_dataset(f"{release.root}/{step}.nc") as dataset:
        results, errors = suite.run_all(dataset, ["cf:1.10"])["cf:1.10"]
    assert len(results) > 10
    assert not errors
    assert [
        message for result in results if result.value[0] < result.value[1] for message in result.msgs
    ] == []


def test_odd_ids_stay_text_and_stay_inside(tmp_path, record, release_in):
    base = record("A1")
    records = [
        replace(
            base,
            basin=replace(base.basin, id=name, name="=HYPERLINK(1)", area_km2=1.0 + at),
            daily=None,
            monthly=base.monthly + at,
        )
        for at, name in enumerate(ODD_IDS)
    ]
    release = release_in(tmp_path / "deep/down", records, page=write_page)
    root = Path(release.root)
    assert [path for path in tmp_path.rglob("*.csv") if not path.is_relative_to(root)] == []
    assert len({path.name.casefold() for path in (root / "monthly").iterdir()}) == len(ODD_IDS)
    catalog = intake.open_catalog(str(root / "catalog.yaml"))
    basins, store = catalog["basins"].read(), catalog["monthly"].read()
    assert basins["basin"].tolist() == store["basin"].to_numpy().tolist() == ODD_IDS
    assert gpd.read_file(root / "basins.gpkg")["basin"].tolist() == ODD_IDS
    for name, stem in zip(ODD_IDS, basins["file"], strict=True):
        table = catalog(basin=stem)["monthly_csv"].read()
        np.testing.assert_array_equal(table["discharge"].astype("f4"), store["discharge"].sel(basin=name))
    sheet = openpyxl.load_workbook(root / "basins.xlsx")["basins"]
    assert [cell.value for cell in sheet["A"][1:-1]] == ODD_IDS[:-1]
    assert {cell.data_type for cell in sheet["A"] + sheet["B"]} == {"s"}


@given(st.lists(st.text(max_size=200) | st.text("aA./\\é\u0301e ", max_size=3), unique=True))
def test_any_ids_get_distinct_plain_file_names(names):
    stems = list(file_stems(names).values())
    assert len({stem.casefold() for stem in stems}) == len(names)
    for stem in stems:
        assert stem.strip(". ") == stem != ""
        assert not set(stem) & set('/\\:*?"<>|{}%#\0\n')
        assert len(stem.encode()) < 200


def test_monthly_forcing_gives_a_monthly_release(tmp_path, record, release_in):
    release = release_in(tmp_path, [record("A1", daily=None)], page=write_page)
    catalog = intake.open_catalog(str(tmp_path / "catalogs/demo.yaml"))
    assert "daily" not in list(catalog)
    assert release.manifest["period"] == ["2005-01-01", "2019-12-31"]
    days = record("A1").daily["discharge"].sel(time="2010").sum() * 86.4 / record("A1").basin.area_km2
    assert catalog["annual"].read().set_index("year").loc[2010, "runoff_mm"] == pytest.approx(
        days.item(), rel=1e-5
    )


def test_projections_join_their_parents_catalog(tmp_path, record, release_in):
    release_in(tmp_path, [record("A1")])
    factors = xr.DataArray(
        [[1, 2], [3, np.nan]], {"scenario": ["historical", "ssp585"], "climate_model": ["M,1", "M2"]}
    )
    base = record("A1").monthly
    monthly = (base[["discharge"]] * factors).astype("f4").assign(flag=base["flag"].broadcast_like(factors))
    part = pack_basin(
        BasinResults(record("A1").basin, monthly, tables={"peak_water": pd.DataFrame({"year": [2040]})})
    )
    places = {"outputs": tmp_path / "outputs", "catalogs": tmp_path / "catalogs"}
    publish(
        NewRelease("demo-projections", ["A1"], parent="demo"),
        [loads(dumps(part), BasinPart)],
        page=write_page,
        **places,
    )
    catalog = intake.open_catalog(str(tmp_path / "catalogs/demo.yaml"))
    flow = catalog["projections_monthly"].read()["discharge"]
    assert flow.dims == ("basin", "scenario", "climate_model", "time")
    np.testing.assert_array_equal(flow[0], monthly["discharge"].transpose(*flow.dims[1:]))
    runs = (
        catalog["projections_monthly_csv"].read().groupby(["scenario", "climate_model"])["discharge"].mean()
    )
    assert (runs / runs.iloc[0]).round(4).to_dict() == {
        ("historical", "M,1"): 1,
        ("historical", "M2"): 2,
        ("ssp585", "M,1"): 3,
    }
    assert catalog["projections_peak_water"].read().to_dict("records") == [{"basin": "A1", "year": 2040}]


def test_restricted_observations_move_no_table_or_series_but_their_trend(tmp_path, record, release_in):
    observed = record("A1").observed
    shifted = replace(observed, value=observed.value + 7.654321 * (np.arange(len(observed)) % 2 + 1))
    contents = []
    for at, values in enumerate([observed, shifted]):
        secret = record("A1", observed=values, licensed=values, license=None)
        release = release_in(tmp_path / str(at), [secret], about={"metadata": METADATA})
        contents.append(release)
    dated = (".zattrs", ".zmetadata", ".nc", ".xlsx", ".gpkg")
    differing = {
        name
        for name, digest in contents[0].manifest["files"].items()
        if contents[1].manifest["files"][name] != digest
    }
    assert {name for name in differing if not name.endswith(dated)} == {
        "analysis/observed_trends.csv",
        "analysis/trends.csv",
    }
    trends = contents[1].table("trends").set_index("variable")["observed"]
    assert trends.index[trends.isna()].tolist() == ["max_m3s", "min_m3s"]
    assert trends.dropna().tolist() == pytest.approx([float(f"{x:.2g}") for x in trends.dropna()], rel=1e-12)
    (slope,) = contents[1].table("observed_trends")["observed_slope_per_year"]
    assert slope == pytest.approx(float(f"{slope:.2g}"), rel=1e-12)
    with xr.open_dataset(f"{contents[1].root}/daily.nc") as copy:
        assert "discharge_observed" not in copy


def test_only_the_licensed_part_of_a_record_is_published(tmp_path, record, release_in):
    licensed = record("A1").observed.within((date(2015, 1, 1), date(2019, 12, 31)))
    release = release_in(tmp_path, [record("A1", licensed=licensed)])
    for step in release.steps:
        assert release.store(step)["discharge_observed"].dropna("time")["time"].dt.year.min() == 2015


def test_no_path_of_the_producer_is_in_the_release(tmp_path, record, release_in):
    home = tmp_path / "Secret Home"
    about = {
        "recipe": {
            "gauges": [{"file": f"{home}/q_*.csv"}],
            "outputs": str(home / "out"),
            "dem": "https://me:Secret@host/d.tif?key=Secret",
        },
        "inputs": {f"{home}/a/q.csv": "1" * 64, f"{home}/b/q.csv": "2" * 64},
        "missing": {"B2": f"{home}/B2.csv is empty"},
        "notes": [Finding("note", f"the file '{home}/q.csv' has gaps", "A1")],
        "metadata": METADATA,
    }
    release = release_in(home, [record("A1", source=f"{home}/q.csv")], about=about, page=write_page)
    assert len(release.manifest["inputs"]) == 2
    for path in filter(Path.is_file, Path(release.root).rglob("*")):
        data = path.read_bytes()
        if path.suffix == ".xlsx":
            book = zipfile.ZipFile(io.BytesIO(data))
            data = b"".join(map(book.read, book.namelist()))
        assert b"Secret" not in data, path
        assert tmp_path.name.encode() not in data, path


@pytest.mark.parametrize(
    ("text", "public"),
    [
        (r"C:\Users\Jo Doe\q.csv: 3 gaps", "q.csv: 3 gaps"),
        ("/a/v1.2/x.nc and ~/b/y.nc, in m3/s", "x.nc and y.nc, in m3/s"),
        ("cannot read ../../home/jo/q.csv", "cannot read q.csv"),
        ("01/02/1982 reads both ways; use %d/%m/%Y or 3 mm / day", None),
        ("gauges/A1.csv is at https://example.org/a/b", None),
    ],
)
def test_paths_leave_sentences_and_the_rest_stays(text, public):
    assert public_text(text) == (public or text)


def test_recipes_keep_their_relative_paths():
    recipe = {
        "file": "data/q.csv",
        "units": "m3/s",
        "grid": "/mnt/era5.zarr/",
        "storage_options": {"key": "k"},
    }
    assert public_data(recipe) == {"file": "data/q.csv", "units": "m3/s", "grid": "era5.zarr"}


def test_basins_on_different_axes_are_refused(tmp_path, record, release_in):
    with pytest.raises(ReconstructError, match="basin B2: its time axis differs"):
        release_in(tmp_path, [record("A1"), record("B2", last=2020)])


def test_flags_are_described_and_counted(tmp_path, record, release_in):
    daily = record("A1").daily.copy(deep=True)
    daily["flag"][: len(daily["time"]) // 2] |= np.int16(Flag.EXTRAPOLATED)
    release = release_in(tmp_path, [record("A1", daily=daily)])
    attributes = release.store("daily")["flag"].attrs
    assert (
        dict(zip(attributes["flag_meanings"].split(), attributes["flag_masks"], strict=True))["extrapolated"]
        == 8
    )
    assert release.table("basins")["extrapolated_fraction"].item() == pytest.approx(0.5, abs=1e-3)


def test_the_writer_lets_go_of_each_basin(tmp_path, record):
    packed, alive = dumps(pack_basin(record("A1"))), []

    def parts():
        for at in range(10):
            part = loads(packed, BasinPart)
            part.row["basin"] = str(at)
            alive.append(weakref.ref(part.stores["daily"].chunks["discharge/{}.0"]))
            # The last two may still be in hand.
            assert sum(reference() is not None for reference in alive) <= 3
            yield part

    publish(
        NewRelease("demo", list("0123456789")),
        parts(),
        outputs=tmp_path / "outputs",
        catalogs=tmp_path / "catalogs",
    )
    assert len(alive) == 10
