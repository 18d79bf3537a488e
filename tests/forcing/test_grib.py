"""GRIB as the CDS lays ERA5 out. All values are invented."""

import zipfile

import eccodes
import numpy as np
import pandas as pd
import pytest

from reconstruct.core.errors import InputError

HOURS = pd.date_range("2000-02-28", "2000-03-02", freq="h")
HOUR = pd.Timedelta("1h")
TP, T2M, D2M, Z = 228, 167, 168, 129


def message(parameter, values, start, steps=None, edition=1, **keys):
    """One field on 59.75 to 61.25 E and 40.75 to 40.25 N, of which the basin has the southern middle two."""
    handle = eccodes.codes_grib_new_from_samples(f"regular_ll_sfc_grib{edition}")
    grid = {"Ni": 4, "Nj": 2, "iDirectionIncrementInDegrees": 0.5, "jDirectionIncrementInDegrees": 0.5}
    for end, lon, lat in (("First", 59.75, 40.75), ("Last", 61.25, 40.25)):
        grid |= {f"longitudeOf{end}GridPointInDegrees": lon, f"latitudeOf{end}GridPointInDegrees": lat}
    dated = {"paramId": parameter, "dataDate": int(f"{start:%Y%m%d}"), "dataTime": 100 * start.hour}
    stepped = {"stepType": "accum", "stepRange": steps} if steps else {}
    for key, value in (grid | dated | stepped | {"bitsPerValue": 24} | keys).items():
        eccodes.codes_set(handle, key, value)
    field = np.full((2, 4), 3.0 * np.max(values))
    field[1, 1:3] = values
    eccodes.codes_set_values(handle, field.ravel())
    data = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return data


def rain(time, land, **keys):
    """The day of the month, in mm a day. ERA5's forecasts start at 06:00 and 18:00, ERA5-Land's at 00:00."""
    start = (time - HOUR).floor("D") if land else (time - 7 * HOUR).floor("12h") + 6 * HOUR
    step, hourly_m = (time - start) // HOUR, (time - HOUR).day / 24000
    total_m = hourly_m * (step if land else 1)
    return message(TP, [0.5 * total_m, 1.5 * total_m], start, f"{0 if land else step - 1}-{step}", **keys)


@pytest.mark.parametrize(("land", "edition"), [(False, 1), (True, 1), (True, 2)])
def test_hourly_era5_gives_whole_days_from_one_mixed_file(build, tmp_path, land, edition):
    fields = [message(Z, 9.80665 * 2000, HOURS[0])]
    for time in HOURS:
        fields += [
            message(T2M, 273.15 + time.hour, time, edition=edition),
            message(D2M, 273.15 + time.hour, time),
        ]
        fields.append(rain(time, land, edition=edition))
    with zipfile.ZipFile(path := tmp_path / "download.zip", "w") as archive:
        archive.writestr("data.grib", b"".join(fields[::-1]))
    forcing, _ = build(**dict.fromkeys(["pr", "tas", "tasmax", "hurs"], str(path)))
    assert forcing.indexes["time"].strftime("%m-%d").tolist() == ["02-28", "02-29", "03-01"]
    np.testing.assert_allclose(forcing["pr"][:, 0], [28, 29, 1], rtol=1e-4)
    # The cells lie 1000 m above the basin.
    np.testing.assert_allclose([forcing["tas"][:, 0], forcing["tasmax"]], [[18] * 3, [29.5] * 3], atol=1e-3)
    np.testing.assert_allclose(forcing["hurs"], 100, atol=0.01)


@pytest.mark.parametrize(
    ("every", "steps"),
    [(24, [24]), (6, [6]), (6, [3, 6]), (12, [3, 6, 9, 12]), (72, [24, 48, 72])],
    ids=["daily", "six-hourly", "GFS", "ERA-Interim", "one forecast"],
)
def test_totals_count_for_the_hours_that_they_state(build, tmp_path, every, steps):
    hourly_m = pd.Series(HOURS.day / 24000, HOURS)
    fields = [
        message(TP, hourly_m[start:].iloc[:step].sum(), start, f"0-{step}")
        for start in HOURS[:-1:every]
        for step in steps
    ]
    (path := tmp_path / "download").write_bytes(b"".join(fields))
    rain = build(pr=str(path))[0]["pr"][:, 0].to_series()
    assert rain.index.tolist() == HOURS[:-1:24].tolist()
    np.testing.assert_allclose(rain, [28, 29, 1], rtol=1e-3)


def test_members_and_missing_cells(build, tmp_path):
    missing = {"bitmapPresent": 1, "missingValue": 9999}
    fields = [message(T2M, [280 + n, 9999], time, number=n, **missing) for time in HOURS for n in (0, 1)]
    (path := tmp_path / "members.grb").write_bytes(b"".join(fields))
    forcing, notes = build(tas={"file": str(path), "select": {"number": "1"}})
    np.testing.assert_allclose(forcing["tas"], 7.85, atol=0.01)
    assert "50%" in notes


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda fields: b"".join(fields)[:-20], "cannot read era5.grib .* download it again"),
        (lambda fields: b"".join(fields + fields[:1]), "two fields of tp for 2000-02-28T00:00"),
        (lambda fields: b"".join(fields[::3]), "3 hours|three|every hour"),
    ],
)
def test_a_faulty_download_is_refused(build, tmp_path, change, fault):
    (path := tmp_path / "era5.grib").write_bytes(change([rain(time, land=False) for time in HOURS]))
    with pytest.raises(InputError, match=fault):
        build(pr=str(path))
