from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr

from reconstruct.core.errors import InputError
from reconstruct.forcing.build import basin_forcing
from reconstruct.forcing.settings import ForcingSource
from reconstruct.io.grids import geometry
from reconstruct.io.grids.files import open_dataset

YEAR = 1 + np.sin(np.arange(400.0)) / 2


@pytest.mark.parametrize(
    ("name", "typical", "units"),
    [
        ("tas", 10, "K"),
        ("tas", 200, "degC"),
        ("tas", 40, "degC"),
        ("pr", 3, "kg m-2 s-1"),
        ("pr", 3e-5, "mm/day"),
        ("pr", 0.003, "mm/day"),
        ("pr", 90, "mm/day"),
        ("hurs", 0.6, "%"),
        ("ps", 900, "Pa"),
        ("rsds", 150, "J m-2"),
    ],
)
def test_implausible_units_are_refused(build, grid, name, typical, units):
    with pytest.raises(InputError, match=f"{name}: .*implausible units.*set `units`"):
        build(**{name: grid(typical * YEAR, units)})


def test_a_climate_model_may_be_hotter_than_today(build, grid, save):
    source = ForcingSource(file=save(grid(37 + YEAR, "degC", name="tas")))
    with pytest.raises(InputError, match="implausible units"):
        build(tas=source)
    assert build(tas=source.as_climate_model())[0].tas.mean() > 37


def test_units_are_never_guessed(build, grid):
    with pytest.raises(InputError, match="states no units"):
        build(pr=grid(1, None))
    with pytest.raises(InputError, match="cannot be converted"):
        build(pr=grid(1, "K"))


def test_files_of_one_source_may_differ_in_units(build, grid, save, tmp_path):
    save(grid([5, 6], "degC", name="tas"), "t1.nc")
    save(grid([280.15, 281.15], "K", start="2000-01-03", name="tas"), "t2.nc")
    np.testing.assert_allclose(build(tas=tmp_path / "t?.nc")[0].tas[:, 0], [5, 6, 7, 8], atol=1e-4)


@pytest.mark.parametrize("sentinel", [-999, -9999, 1e20, 9.97e36, 9999])
def test_an_undeclared_sentinel_is_missing_and_never_averaged(build, grid, sentinel):
    rain = grid([4] * 40, "mm/day")
    rain[5, 0, 1] = sentinel
    forcing, notes = build(pr=rain)
    assert (forcing.pr == 4).all() and "coverage is 50%" in notes


def test_gaps_stop_the_run_unless_filling_is_asked_for(build, grid, save):
    warmth = grid([0, 1, np.nan, 3, 4, 5, 6], "degC", name="tas").drop_isel(time=3)
    with pytest.raises(
        InputError, match=r"2 days are missing, first from 2000-01-03 to 2000-01-04.*fill_gaps: 2"
    ):
        build(tas=warmth)
    with pytest.raises(InputError, match="has gaps"):
        build(tas={"file": save(warmth), "fill_gaps": 1})
    forcing, notes = build(tas={"file": save(warmth), "fill_gaps": 2})
    assert forcing.tas[:, 0].values.tolist() == list(range(7)) and "2 days in 1 gaps" in notes
    assert build(tas=warmth, options={"period": ("2000-01-05", "2000-01-07")})[0].sizes["time"] == 3


def test_a_missing_hour_is_a_gap(build, grid):
    with pytest.raises(InputError, match="first from 2000-01-02 to 2000-01-02"):
        build(tas=grid(np.arange(72) / 9, "degC", freq="h").drop_isel(time=30))


@pytest.mark.parametrize("period", [("1999-12-31", "2000-01-02"), ("1950-01-01", "1951-01-01")])
def test_a_period_beyond_the_files_is_refused(build, grid, period):
    with pytest.raises(InputError, match=r"(starts on|covers) 2000-01-01.*`period`"):
        build(pr=grid(1, "mm/day"), options={"period": period})


def test_isimip_decades_join_and_loose_patterns_cannot_mix_datasets(build, grid, save, tmp_path):
    def decade(product, name, first, value, days=365):
        data = grid(value + YEAR[:days], "K", start=f"{first}-01-01", name=name)
        save(data, f"{product}_obsclim_{name}_global_daily_{first}_{first}.nc")

    for year in (1978, 1979):
        decade("20crv3-era5", "tas", year, 280), decade("20crv3-era5", "tasmin", year, 270)
    (tmp_path / "20crv3-era5_obsclim_tas_global_daily_1978_1978.json").write_text("{}")
    loose = tmp_path / "20crv3*_tas*"
    forcing, _ = build(tas=loose, tasmin=loose)
    np.testing.assert_allclose(forcing.tas[:, 0] - forcing.tasmin, np.full(730, 10), atol=1e-4)
    assert '"variable": "tas", "date": "1979-01-01", "before": "20crv3", "after": "era5"' in forcing.splices
    decade("20crv3-era5", "tas", 1977, 280, days=366)
    with pytest.raises(InputError, match=r"duplicate dates.*1978-01-01.*1977_1977.nc and in .*1978_1978.nc"):
        build(tas=loose)
    decade("20crv3-w5e5", "tas", 1980, 280)
    with pytest.raises(InputError, match="mix products"):
        build(tas=loose)


def test_one_pattern_serves_every_variable_but_never_joins_two(build, grid, save, tmp_path):
    save(grid(1, "mm/day", name="pr"), "all_1.nc"), save(grid(7, "cm", name="snow"), "all_2.nc")
    forcing, _ = build(pr=tmp_path / "all_*", snow=tmp_path / "all_*")
    assert (forcing.pr == 1).all() and (forcing.snow == 7).all()
    save(grid(0.001, "m", start="2000-01-04", name="tp"), "all_3.nc")
    with pytest.raises(InputError, match=r"mix variables \(pr, tp\)"):
        build(pr=tmp_path / "all_*")


def test_every_fault_is_reported_in_one_pass(grid, flat_basin, save, tmp_path):
    whole = Path(save(grid(YEAR, "%", name="hurs")))
    (tmp_path / "cut.nc").write_bytes(whole.read_bytes()[:900])
    sources = {
        "pr": grid([1, np.nan, 1], "mm/day"),
        "tas": grid(5, "K"),
        "hurs": tmp_path / "cut.nc",
        "ps": tmp_path / "absent.nc",
        "sfcwind": tmp_path,
        "rsds": {"file": whole, "variable": "hurz"},
    }
    with pytest.raises(InputError) as caught:
        basin_forcing(sources, [flat_basin(), flat_basin(shapely.box(0, 0, 1, 1), "far")])
    for part in (
        "has gaps",
        "is a folder",
        "implausible",
        "cannot read cut.nc",
        "no file matches",
        "mean 'hurs'",
        "basin far",
    ):
        assert part in str(caught.value)


def test_a_damaged_chunk_is_an_error_that_names_the_file(build, grid, save):
    rain = grid(np.random.default_rng(0).random((20_000, 1, 2)), "mm/day", name="pr")
    path = Path(save(rain, "rain.nc", encoding={"pr": {"zlib": True}, "time": {"zlib": True}}))
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0xFF
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"cannot read rain\.nc"):
        build(pr=path, days=("2000-01-01", "2000-02-01"))


def test_flat_lines_and_odd_extremes_are_notes_but_swapped_extremes_are_an_error(build, grid):
    low = np.r_[YEAR[:50], [1.0] * 35]
    high = np.r_[0, 0, YEAR[:83] + 3]
    _, notes = build(tasmin=grid(low, "degC"), tasmax=grid(high, "degC"), pr=grid([0] * 85, "mm/day"))
    assert "flat line at 1 for 35 days from 2000-02-20" in notes and notes.count("flat line") == 1
    assert "tasmin is above tasmax on 2 days" in notes
    with pytest.raises(InputError, match="swap"):
        build(tasmin=grid(high, "degC"), tasmax=grid(low, "degC"))


def test_daily_means_never_stand_in_for_extremes(build, grid, save):
    with pytest.raises(InputError, match="cannot be had from daily means"):
        build(tasmin=save(grid(5, "degC", name="tas")))


def test_further_dimensions_must_be_settled(build, grid, save):
    path = save(
        xr.concat(
            [grid(1, "mm/day", name="pr"), grid(3, "mm/day", name="pr")], pd.Index([0, 1], name="number")
        )
    )
    with pytest.raises(InputError, match="is an ensemble"):
        build(pr=path)
    for choice, expected in ((1, 3), ("mean", 2)):
        assert build(pr={"file": path, "select": {"number": choice}})[0].pr[0, 0] == expected
    with pytest.raises(InputError, match="one of 0, 1"):
        build(pr={"file": path, "select": {"number": 7}})


def test_series_are_found_by_basin_id(build, flat_basin):
    coords = {"gauge_id": [7, 1022500], "time": pd.date_range("2000-01-01", periods=2)}
    rain = xr.DataArray([[1, 2], [3, 4]], coords, attrs={"units": "mm"})
    assert build(flat_basin(id="01022500"), pr=rain)[0].pr[:, 0].values.tolist() == [3, 4]
    with pytest.raises(InputError, match=r"basin A1.*series for 7, 1022500"):
        build(pr=rain)


def test_limits_are_refused_at_once(build, grid, monkeypatch):
    early = xr.date_range("0850-01-01", periods=3, calendar="noleap", use_cftime=True)
    with pytest.raises(InputError, match="set `period` within 1678"):
        build(pr=grid(1, "mm/day", start=early), tas=grid(1, "degC", start=early))
    monkeypatch.setattr(geometry, "MAX_CELLS_IN_A_BASIN", 1)
    with pytest.raises(InputError, match="the limit is 1; coarsen"):
        build(pr=grid(1, "mm/day"))


def test_a_misnamed_variable_gets_a_suggestion(flat_basin):
    with pytest.raises(InputError, match="rename 'prc' to 'pr'"):
        basin_forcing({"prc": "a.nc", "tas": "b.nc"}, [flat_basin()])


def test_id_names_the_variable_that_holds_an_arrays_basins(build, save):
    coords = {"time": pd.date_range("2000-01-01", periods=3), "hru": [1, 2], "post": ("hru", ["B", "A1"])}
    rain = xr.DataArray([[1.0, 2.0]] * 3, coords, ("time", "hru"), "pr", {"units": "mm/day"})
    forcing, _ = build(pr={"file": save(rain), "id": "post"})
    assert forcing.pr.values.ravel().tolist() == [2, 2, 2]
    with pytest.raises(InputError, match="did you mean 'post'"):
        build(pr={"file": save(rain), "id": "posts"})


def test_a_file_with_text_ids_may_be_open_elsewhere(tmp_path):
    xr.Dataset({"pr": ("basin", [1.0, 2.0])}, {"basin": ["A", "B"]}).to_netcdf(path := tmp_path / "ids.nc")
    with xr.open_dataset(path) as held:
        for _ in range(3):
            with open_dataset(str(path)) as again:
                assert again.equals(held)
