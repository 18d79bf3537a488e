import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from reconstruct.core.errors import InputError
from reconstruct.forcing.timeline import make_timeline

HOURS = pd.date_range("2000-01-01 01:00", periods=5 * 24, freq="h")
RAIN_M = np.random.default_rng(0).gamma(0.3, 0.001, len(HOURS))
RUNNING_M = RAIN_M.reshape(-1, 24).cumsum(axis=1).ravel()
GRIB = {"history": "2022-01-31 by grib_to_netcdf-2.23.0"}


def test_era5_land_running_totals_give_24_mm_on_the_first_day(build, grid):
    forcing, _ = build(pr=grid(np.arange(1, 25) / 1000, "m", start=HOURS[:24], name="tp"))
    assert forcing.time.values.astype("datetime64[D]").tolist() == [pd.Timestamp("2000-01-01").date()]
    assert forcing.pr.item() == pytest.approx(24)


def test_steady_hourly_totals_are_summed(build, grid):
    assert build(pr=grid([0.001] * 24, "m", start=HOURS[:24], name="tp"))[0].pr.item() == pytest.approx(24)


@pytest.mark.parametrize("totals", [RAIN_M, RUNNING_M], ids=["ERA5", "ERA5-Land"])
@pytest.mark.parametrize("offset", [0, 6, -7])
def test_hours_make_local_days_across_files(build, grid, save, tmp_path, totals, offset):
    rain = grid(totals, "m", start=HOURS, name="tp")
    save(rain[:47], "tp_a.nc"), save(rain[47:], "tp_b.nc")
    forcing, _ = build(pr={"file": tmp_path / "tp_*.nc", "utc_offset": offset})
    days = (
        pd.Series(RAIN_M * 1000, HOURS + pd.Timedelta(hours=offset - 1))
        .resample("D")
        .sum(min_count=24)
        .dropna()
    )
    assert forcing.indexes["time"].equals(days.index)
    np.testing.assert_allclose(forcing.pr[:, 0], days, rtol=1e-5)


def test_samples_of_hourly_totals_are_refused_but_those_of_running_totals_are_whole(build, grid, save):
    for totals in ([0.001] * 8, RAIN_M[2::3]):
        sampled = save(grid(totals, "m", start=HOURS[2::3][: len(totals)], name="tp"))
        with pytest.raises(InputError, match="8 of each day's 24 hourly totals"):
            build(pr=sampled)
    summed, _ = build(pr={"file": sampled, "accumulation": "interval"})
    assert summed.pr[0, 0] == pytest.approx(1000 * RAIN_M[2:24:3].sum())
    forcing, _ = build(pr=grid(RUNNING_M[2::3], "m", start=HOURS[2::3], name="tp"))
    np.testing.assert_allclose(forcing.pr[:, 0], 1000 * RUNNING_M[23::24], rtol=1e-5)


def test_one_era5_total_a_day_must_be_explained(build, grid, save):
    path = save(grid([0.001, 0.002], "m", start="2000-01-02", name="tp").to_dataset().assign_attrs(GRIB))
    with pytest.raises(InputError, match="can mean three things"):
        build(pr=path)
    forcing, _ = build(pr={"file": path, "accumulation": "running"})
    assert forcing.pr.sel(time="2000-01-01").item() == pytest.approx(1)
    assert build(pr={"file": path, "units": "m/h"})[0].pr[0, 0] == pytest.approx(24)


@pytest.mark.parametrize(("freq", "step"), [("D", "daily"), ("MS", "monthly")])
def test_noon_samples_of_era5_pass_for_no_mean_unless_the_step_is_stated(build, grid, save, freq, step):
    noon = grid([280, 281, 282], "K", start="2000-01-01 12:00", freq=freq, name="t2m")
    path = save(noon.to_dataset().assign_attrs(GRIB))
    with pytest.raises(InputError, match=f"looks {step}"):
        build(tas=path)
    assert build(tas={"file": path, "step": step})[0].sizes["time"] == 3


def test_time_bounds_date_a_total_that_is_stamped_at_its_end(build, grid, save):
    rain = grid([0.001, 0.002], "m", start="2000-01-02", name="tp").to_dataset()
    rain["time_bnds"] = ("time", "side"), rain.time.values[:, None] + np.array([-1, 0], "timedelta64[D]")
    rain.time.attrs["bounds"], rain.time.encoding["units"] = "time_bnds", "days since 2000-01-01"
    assert build(pr=save(rain))[0].pr.sel(time="2000-01-01").item() == pytest.approx(1)


def test_one_hourly_download_gives_every_input(build, grid, save):
    hours = pd.date_range("2000-06-01", periods=49, freq="h")
    values = {
        "t2m": (283.15 + hours.hour / 4, "K"),
        "d2m": (283.15 + hours.hour / 4, "K"),
        "u10": ([3.0] * 49, "m s**-1"),
        "v10": ([-4.0] * 49, "m s**-1"),
        "sp": ([9e4] * 49, "Pa"),
        "ssrd": (3600.0 * 400 * (hours.hour % 2), "J m**-2"),
    }
    path = save(xr.Dataset({name: grid(*value, start=hours) for name, value in values.items()}))
    expected = {
        "tas": 12.875,
        "tasmin": 10,
        "tasmax": 15.75,
        "hurs": 100,
        "sfcwind": 5,
        "ps": 9e4,
        "rsds": 200,
    }
    forcing, _ = build(**dict.fromkeys(expected, path))
    assert {name: forcing[name][1].item() for name in expected} == pytest.approx(expected, rel=1e-5)
    assert forcing.attrs["pet_method"] == "penman-monteith"


def test_old_new_and_zipped_layouts_give_the_same_forcing(build, grid, save, tmp_path):
    rain = grid(RAIN_M, "m", start=HOURS, name="tp").rename(lon="longitude", lat="latitude")
    warmth = (rain * 1000 + 280).rename("t2m").assign_attrs(units="K")
    final = xr.DataArray(np.arange(len(HOURS)) < 70, dims="time")
    both = xr.Dataset({"tp": rain, "t2m": warmth})
    old = xr.concat(
        [both.where(final), (both + final).assign(tp=rain + final)], pd.Index([1, 5], name="expver")
    )
    old.tp.attrs, old.t2m.attrs = rain.attrs, warmth.attrs
    old_path = save(old.transpose("time", ...), encoding={"time": {"units": "hours since 1900-01-01"}})
    new = both.rename(time="valid_time").assign_coords(number=0, expver=("valid_time", ["0001"] * len(HOURS)))
    with zipfile.ZipFile(tmp_path / "download.nc", "w") as archive:
        for name, kind in (("tp", "accum"), ("t2m", "instant")):
            part = save(new[[name]], encoding={"valid_time": {"units": "seconds since 1970-01-01"}})
            archive.write(part, f"data_stream-oper_stepType-{kind}.nc")
    expected, _ = build(pr=old_path, tas=old_path)
    assert expected.sizes["time"] == 4
    for path in (save(new), tmp_path / "download.nc"):
        xr.testing.assert_identical(build(pr=path, tas=path)[0], expected)


def test_archives_whose_members_share_a_name_stay_apart(build, grid, save, tmp_path):
    for day in range(1, 6):
        with zipfile.ZipFile(tmp_path / f"cds{day}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(save(grid([day], "mm/day", start=f"2000-01-0{day}", name="pr")), "data_0.nc")
    assert build(pr=tmp_path / "cds*.zip")[0].pr[:, 0].values.tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("compressed", [False, True])
def test_each_packed_file_keeps_its_own_scale(build, grid, save, tmp_path, compressed):
    for start, largest in (("2000-01-01", 0.01), ("2000-01-03", 0.1)):
        packing = {
            "dtype": "int16",
            "scale_factor": largest / 65532,
            "add_offset": largest / 2,
            "_FillValue": -32767,
        }
        rain = grid([0, largest], "m", start=start, name="tp")
        save(rain, f"tp_{start}.nc", encoding={"tp": {**packing, "zlib": compressed}})
    np.testing.assert_allclose(build(pr=tmp_path / "tp_*.nc")[0].pr[:, 0], [0, 10, 0, 100], atol=2e-3)


@pytest.mark.parametrize(("calendar", "length"), [("noleap", 365), ("360_day", 360), ("all_leap", 366)])
def test_model_calendars_are_stretched_without_losing_a_day(build, grid, calendar, length):
    time = xr.date_range("2004-01-01 12:00", periods=length, calendar=calendar, use_cftime=True)
    forcing, notes = build(pr=grid(np.arange(length) / 100, "mm/day", start=time))
    assert forcing.indexes["time"].equals(pd.date_range("2004-01-01", "2004-12-31"))
    days = np.round(forcing.pr[:, 0].values * 100)
    assert set(days) == set(range(length)) and (np.diff(days) >= 0).all()
    assert calendar in notes


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_monthly_totals_give_a_monthly_axis(build, grid, calendar):
    time = xr.date_range("2001-01-01", periods=3, freq="MS", calendar=calendar, use_cftime=True).shift(
        15, "D"
    )
    forcing, notes = build(pr=grid([31, 56, 93], "mm", start=time))
    assert forcing.indexes["time"].equals(pd.date_range("2001-01-01", periods=3, freq="MS"))
    np.testing.assert_allclose(forcing.pr[:, 0], [1, 2, 3], rtol=1e-6)
    assert forcing.tas[1, 0] == 2.5 and "monthly" in notes


def test_ecmwf_monthly_means_are_totals_for_each_day(build, grid):
    forcing, _ = build(pr=grid([0.001, 0.002, 0.003], "m", freq="MS", name="tp"))
    np.testing.assert_allclose(forcing.pr[:, 0], [1, 2, 3], rtol=1e-6)


def test_ten_day_totals_are_weighted_by_their_days(build, tmp_path):
    rows = [
        "2001-01-10,10",
        "2001-01-20,10",
        "2001-01-31,42",
        "2001-02-10,0",
        "2001-02-20,0",
        "2001-02-28,28",
    ]
    (tmp_path / "p.csv").write_text("\n".join(["date,p", *rows]))
    np.testing.assert_allclose(build(pr={"file": tmp_path / "p.csv", "units": "mm"})[0].pr[:, 0], [2, 1])


def test_days_stamped_at_their_ends_move_back(build, grid, save):
    forcing, _ = build(pr={"file": save(grid([1, 2], "mm/day", name="pr")), "stamp": "end"})
    assert forcing.pr.sel(time="1999-12-31").item() == 1


def test_monthly_pet_and_sparse_covariates_leave_the_axis_daily(build, grid):
    leaves = grid([1, 2, 3], "m2/m2", start="2000-01-09", freq="8D")
    forcing, notes = build(pet=grid([31, 58], "mm", freq="MS"), options={"covariates": {"lai": leaves}})
    assert forcing.sizes["time"] == 60 and forcing.pet[-1, 0] == pytest.approx(2) and "held over" in notes
    assert forcing.lai.dropna("time").time.dt.day.values.tolist() == [9, 17, 25]
    assert forcing.pet.attrs["step"] == "monthly"
    assert forcing.lai.attrs["covariate"] and forcing.lai.attrs["units"] == "m2/m2"


@given(st.sampled_from([1, 3, 6]), st.integers(-12, 14), st.integers(-40_000, 40_000), st.randoms())
def test_any_sub_daily_stamps_fall_on_the_days_that_pandas_gives(step, offset, start_day, random):
    seconds = start_day * 86400 + np.arange(96 // step) * step * 3600
    random.shuffle(order := list(range(len(seconds))))
    timeline, _ = make_timeline(seconds[order], utc_offset=offset)
    expected = pd.to_datetime(seconds[order] + offset * 3600, unit="s").floor("D")
    day, _ = np.nonzero(timeline.columns >= 0)
    assert len(day) == len(seconds)
    np.testing.assert_array_equal(timeline.first + day, expected[timeline.columns[timeline.columns >= 0]])


MONTH = pd.date_range("2000-01-01 01:00", periods=30 * 24, freq="h", name="time")
HOURLY_M = np.random.default_rng(1).gamma(0.3, 0.002 / 24 / 0.3, (30, 24))


@pytest.fixture(params=["grid", "table"])
def source(request, grid, save, tmp_path):
    def write(values, name, units="m", time=MONTH, **keys):
        values = np.ravel(values)
        if request.param == "grid":
            return {"file": save(grid(values, units, start=time, name=name)), "variable": name, **keys}
        pd.Series(values, time.rename("time"), name=f"{name} [{units}]").to_csv(tmp_path / "era5.csv")
        return {"file": tmp_path / "era5.csv", "variable": name, **keys}

    return write


@pytest.mark.parametrize(
    ("name", "running"),
    [
        *((name, True) for name in ("tp", "total_precipitation", "Total precipitation", "rain")),
        *((name, False) for name in ("tp", "total_precipitation", "total_precipitation_hourly")),
    ],
)
def test_ecmwf_totals_give_the_same_days_under_any_name(build, source, name, running):
    forcing, _ = build(pr=source(HOURLY_M.cumsum(axis=1) if running else HOURLY_M, name))
    assert forcing.indexes["time"].equals(pd.date_range("2000-01-01", periods=30))
    np.testing.assert_allclose(forcing.pr[:, 0], 1000 * HOURLY_M.sum(axis=1), rtol=1e-5)


def test_hourly_rain_of_a_station_keeps_its_stamps(build, source):
    forcing, _ = build(pr=source(HOURLY_M, "rain", time=MONTH - pd.Timedelta("1h")))
    np.testing.assert_allclose(forcing.pr[:, 0], 1000 * HOURLY_M.sum(axis=1), rtol=1e-5)


@pytest.mark.parametrize(
    ("key", "name", "units", "daily_total", "expected"),
    [
        ("rsds", "surface_solar_radiation_downwards", "J m-2", 200 * 86400, 200),
        ("pet", "potential_evaporation", "m", -0.003, 3),
        ("melt", "snowmelt", "m", 0.004, 0.004),
    ],
)
def test_other_running_totals_follow_their_long_names(build, source, key, name, units, daily_total, expected):
    running = np.tile(np.arange(1, 25) / 24 * daily_total, 30)
    np.testing.assert_allclose(build(**{key: source(running, name, units)})[0][key], expected, rtol=1e-5)


@pytest.mark.parametrize(("hours", "every"), [(6, 6), (24, 6), (6, 1), (24, 24)])
def test_weatherbench_totals_cover_the_hours_before_their_stamps(build, source, hours, every):
    totals = pd.Series(HOURLY_M.ravel(), MONTH).rolling(hours).sum()[every - 1 :: every].dropna()
    forcing, _ = build(pr=source(totals, f"total_precipitation_{hours}hr", time=totals.index))
    assert forcing.indexes["time"][0] == pd.Timestamp("2000-01-01")
    np.testing.assert_allclose(forcing.pr[:, 0], 1000 * HOURLY_M.sum(axis=1), rtol=1e-5)


def test_samples_of_hourly_totals_are_refused_under_long_names(build, source):
    with pytest.raises(InputError, match="4 of each day's 24 hourly totals"):
        build(pr=source(HOURLY_M.ravel()[5::6], "total_precipitation", time=MONTH[5::6]))


def test_daily_sums_stay_as_they_are_and_midnight_totals_move_back(build, source):
    days = pd.date_range("2000-01-02", periods=3)
    for name, units in (("total_precipitation_sum", "m"), ("total_precipitation", "m/day")):
        given = source([0.001, 0.002, 0.003], name, time=days, units="m")
        assert build(pr={**given, "units": units})[0].pr.sel(time="2000-01-02").item() == pytest.approx(1)
    assert build(pr={**given, "accumulation": "running"})[0].pr.sel(time="2000-01-01") == pytest.approx(1)


@pytest.mark.parametrize(("heading", "keys"), [("tp [m]", {}), ("tp", {"units": "m"})])
def test_a_table_of_midnight_totals_is_never_read_a_day_late(build, tmp_path, heading, keys):
    rows = [f"2000-01-0{day} 00:00:00,0.00{day - 1}" for day in (2, 3, 4)]
    (tmp_path / "land.csv").write_text("\n".join([f"valid_time,{heading}", *rows]))
    given = {"file": tmp_path / "land.csv", **keys}
    with pytest.raises(InputError, match="`accumulation: running`"):
        build(pr=given)
    rain = build(pr={**given, "accumulation": "running"})[0].pr.sel(time=slice("2000-01-01", "2000-01-03"))
    np.testing.assert_allclose(rain[:, 0], [1, 2, 3], rtol=1e-6)


def test_monthly_metres_under_a_long_name_are_never_guessed(build, source):
    months = pd.date_range("2001-01-01", periods=3, freq="MS")
    sums, _ = build(pr=source([0.062, 0.056, 0.062], "total_precipitation", time=months))
    np.testing.assert_allclose(sums.pr, 2, rtol=1e-6)
    with pytest.raises(InputError, match="m/month or m/day"):
        build(pr=source([0.002] * 3, "total_precipitation", time=months))


def test_an_arco_cut_out_needs_only_its_file(build, grid, save):
    fields = {
        "total_precipitation": (HOURLY_M.ravel(), "m"),
        "2m_temperature": ([283.15] * len(MONTH), "K"),
        "2m_dewpoint_temperature": ([283.15] * len(MONTH), "K"),
    }
    cut_out = xr.Dataset({name: grid(*field, start=MONTH) for name, field in fields.items()})
    cut_out.total_precipitation.attrs["short_name"] = "tp"
    forcing, _ = build(**dict.fromkeys(["pr", "tas", "hurs"], save(cut_out)))
    np.testing.assert_allclose(forcing.pr[:, 0], 1000 * HOURLY_M.sum(axis=1)[1:], rtol=1e-5)
    assert (forcing.tas[0].item(), forcing.hurs[0].item()) == pytest.approx((10, 100), abs=1e-3)
    with pytest.raises(InputError, match="can mean three things"):
        build(pr=save(cut_out.isel(time=slice(11, None, 24))))


def test_imerg_s_julian_days_are_read(build, grid):
    time = xr.date_range("2004-02-28", periods=3, calendar="julian", use_cftime=True)
    assert build(pr=grid([1, 2, 3], "mm/day", start=time))[0].pr.sel(time="2004-02-29") == 2


@pytest.mark.parametrize(
    ("values", "attributes", "first"),
    [
        ([20000228.5, 20000229.5, 20000301.5], {"units": "day as %Y%m%d.%f"}, "2000-02-28"),
        ([20000228, 20000229, 20000301], {}, "2000-02-28"),
        (["2000-02-28T09:00", "2000-02-29T09:00", "2000-03-01T09:00"], {}, "2000-02-28"),
        ([58, 59, 60], {"Units": "Days Since 2000", "calendar": "Proleptic Gregorian"}, "2000-02-28"),
        ([0, 1, 2], {"units": "days since 2000/02/28 00:00", "calendar": "utc"}, "2000-02-28"),
        ([0, 1, 2], {"units": "days since 20000228"}, "2000-02-28"),
        (
            [2451603, 2451604, 2451605],
            {"units": "days since -4713-01-01 12:00", "calendar": "julian"},
            "2000-02-28",
        ),
        ([0, 1, 2], {"units": "days since 1895-01-01", "calendar": "julian"}, "1895-01-01"),
        ([0, 31, 59], {"units": "days since 1895-01-01", "calendar": "julian"}, "1895-01"),
        ([200002.5, 200003.5, 200004.5], {"units": "month as %Y%m.%f"}, "2000-02"),
        ([20000201, 20000301, 20000401], {"units": "1"}, "2000-02"),
        ([2000.083, 2000.167, 2000.25], {"units": "year A.D."}, "2000-02"),
        ([2000.125, 2000.208, 2000.292], {}, "2000-02"),
        ([481.5, 482.5, 483.5], {"units": "months since 1960-01-01", "calendar": "360"}, "2000-02"),
    ],
)
def test_unusual_time_axes(build, grid, save, values, attributes, first):
    rain = grid([1, 2, 3], "mm/day", name="pr").assign_coords(time=("time", values, attributes))
    forcing, _ = build(pr=save(rain))
    assert (
        forcing.indexes["time"].tolist()
        == pd.period_range(first, periods=3, freq=pd.Period(first).freq).to_timestamp().tolist()
    )
    assert forcing["pr"][:, 0].values.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("units", "step", "days"),
    [
        ("hours since 01-02-2000", 12, [3, 7]),
        ("hours", 12, [3, 7]),
        ("years since 2000", 1 / 366, [1, 2, 3, 4]),
    ],
)
def test_start_dates_an_axis_that_cannot_be_read(build, grid, save, units, step, days):
    time = ("time", step * np.arange(4.0), {"units": units})
    path = save(grid([1, 2, 3, 4], "mm", name="pr").assign_coords(time=time))
    with pytest.raises(InputError, match="set `start`"):
        build(pr=path)
    rain = build(pr={"file": path, "start": "2000-02-01"})[0]["pr"][:, 0]
    assert (rain.values.tolist(), str(rain.time.values[0])[:10]) == (days, "2000-02-01")


def test_steps_without_dates_are_dated_by_their_file_or_by_start(build, grid, save):
    rain = grid([1, 2, 3], "mm/day", name="pr").drop_vars("time").rename(time="z")
    with pytest.raises(InputError, match="set `start`"):
        build(pr=save(rain))
    paths = [save(rain[day], f"rain_2000010{day + 1}.nc") for day in range(3)]
    for source in ({"file": save(rain), "start": "2000-01-01"}, paths[0].replace("0101.nc", "*.nc")):
        forcing, _ = build(pr=source)
        assert (forcing["pr"][:, 0].values.tolist(), str(forcing.time.values[0])[:10]) == (
            [1, 2, 3],
            "2000-01-01",
        )
