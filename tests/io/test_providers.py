"""Providers' formats: invented samples, and real files with values that were computed independently."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from reconstruct.core.errors import InputError
from reconstruct.core.source import Source
from reconstruct.core.units import convert
from reconstruct.io.tables import Record, Station, read_series


def grdc(content, columns, rows, old=False):
    latitude, longitude = ("(dec. °)", "(de. °)") if old else ("(DD)", "(DD)")
    header = [
        "Title: GRDC STATION DATA FILE",
        "GRDC-No.:   2316200",
        "River:  INVENTED RIVER",
        "Station:  PONT-À-MOUSSON",
        "Country:  NA",
        f"Latitude {latitude}:  42.5",
        f"Longitude {longitude}:  74.25",
        "Catchment area (km²):  233.0",
        "Altitude (m ASL):  -999.0",
        f"Data Set Content:  {content}",
        "Data lines: 9999",
    ]
    return "\r\n".join([*(f"# {line}" for line in header), f"YYYY-MM-DD;hh:mm;{columns}", *rows, ""])


NEW_DAILY = grdc(
    "MEAN DAILY DISCHARGE (Q)",
    " Value",
    ["1950-01-01;--:--;  1.500", "1950-01-02;--:--; -999.000", "1950-01-03;--:--;  0.000"],
)
MONTHLY = grdc(
    "MEAN MONTHLY DISCHARGE (MQ)",
    " Original; Calculated; Flag",
    [
        "1950-01-00;--:--;  3.000; -999.000;   0",
        "1950-02-01;--:--; -999.000;  4.000;  99",
        "1950-03-01;--:--; -999.000;  5.000;   3",
    ],
)


@pytest.mark.parametrize(
    "saved",
    [
        NEW_DAILY.encode("latin-1"),
        NEW_DAILY.encode(),
        NEW_DAILY.replace("²", "\N{REPLACEMENT CHARACTER}").replace("\r", ""),
        NEW_DAILY.replace("# River", '# Remarks: one more line;"unclosed\r\n# River'),
    ],
)
def test_grdc_daily_however_it_was_saved(read_text, periods, saved):
    found = read_text(saved, ["2316200"], name="x.txt")["2316200"]
    assert (periods(found), found.units) == ([("1950-01-01", 1, 1.5), ("1950-01-03", 1, 0.0)], "m3/s")
    station = found.station
    assert station.name == "INVENTED RIVER at PONT-À-MOUSSON"
    assert (station.outlet, station.area_km2, station.elevation_m) == ((74.25, 42.5), 233, None)


def test_grdc_flag_99_is_bad_for_a_day_and_good_for_a_month(read_text, periods):
    rows = [
        "1950-01-01;--:--; 1.0; -999.0; -999",
        "1950-01-02;--:--; 2.0; 2.5; 1",
        "1950-01-03;--:--; 3.0; 3.0; 99",
    ]
    old = read_text(grdc("MEAN DAILY DISCHARGE", " Original; Calculated; Flag", rows, old=True), "2316200")
    assert (old.to_series().tolist(), old.station.outlet) == ([1, 2.5], (74.25, 42.5))
    assert periods(read_text(MONTHLY, "2316200")) == [("1950-01-01", 31, 3), ("1950-02-01", 28, 4)]


@pytest.mark.parametrize("case", [str, str.upper])
def test_a_rewritten_table_under_grdc_s_header_stays_grdc_s(read_text, case):
    assert read_text(case(NEW_DAILY.replace("YYYY-MM-DD", "date")), "2316200").station.provider == "GRDC"


def test_a_grdc_download_needs_only_a_glob(tmp_path):
    (tmp_path / "2316200_Q_Day.Cmd.txt").write_text(grdc("MEAN DAILY DISCHARGE (Q)", " Value", []))
    (tmp_path / "2316200_Q_Month.txt").write_text(MONTHLY)
    (tmp_path / "2316201_Q_Day.Cmd.txt").write_text(NEW_DAILY.replace("2316200", "2316201"))
    found = read_series(Source(file=f"{tmp_path}/*.txt"), ["2316200", "2316201"], quantity="discharge")
    assert [series.to_series().tolist() for series in found.values()] == [[3, 4], [1.5, 0]]


@pytest.mark.parametrize("time_units", [{"units": "days since 1700-01-01"}, {}])
def test_grdc_netcdf(tmp_path, periods, time_units):
    days = (
        pd.date_range("1950-01-01", periods=3, freq="MS").to_numpy("M8[D]") - np.datetime64("1700")
    ).astype(int)
    xr.Dataset(
        {
            "runoff_mean": (("time", "id"), [[1.0, -999], [-999, -999], [3, -999]]),
            "flag": (("time", "id"), [[100, 0], [0, 0], [3, 0]]),
            "area": ("id", [-999.0, 50]),
            "geo_x": ("id", [74.25, 75]),
            "geo_y": ("id", [42.5, 43]),
            "station_name": ("id", ["UPPER", "LOWER"]),
        },
        {"time": ("time", days, time_units), "id": [2316200, 2316201]},
        {"title": "Mean daily discharge (Q)"},
    ).to_netcdf(tmp_path / "GRDC-Monthly.nc")
    found = read_series(
        Source(file=f"{tmp_path}/GRDC-Monthly.nc"), ["2316200", "2316201"], quantity="discharge"
    )
    upper = found["2316200"]
    assert (periods(upper), periods(found["2316201"])) == ([("1950-01-01", 31, 1)], [])
    assert (upper.units, upper.station.area_km2, upper.station.outlet) == ("m3/s", None, (74.25, 42.5))


def test_usgs_sites_words_and_stray_tabs(read_text):
    def site(number, prefix, *cells):
        heading = f"#\nagency_cd\tsite_no\tdatetime\t{prefix}_00065_00003\t{prefix}_00060_00003\tx_cd\n"
        rows = (f"USGS\t{number}\t2012-09-0{day}\t5\t{cell}\tA:e\t\n" for day, cell in enumerate(cells, 1))
        return heading + "5s\t15s\t20d\t14n\t14n\t10s\n" + "".join(rows)

    text = (
        "#    USGS 0100 INVENTED CREEK\n" + site("0100", 1, 10, "Ice", "***", "Dry") + site("0200", 77, 3, 4)
    )
    found = read_text(text, ["0100", "0200"])
    assert [series.to_series().tolist() for series in found.values()] == [[10, 0], [3, 4]]
    assert (found["0100"].units, found["0100"].station.name) == ("ft3/s", "INVENTED CREEK")


def test_camels_and_mopex_leave_out_their_sentinels(read_text, periods):
    camels = "01000000 2000 01 01   255.00 A:e\n01000000 2000 01 02  -999.00 M\n"
    assert periods(read_text(camels, "01000000")) == [("2000-01-01", 1, 255)]
    days = {"1948 1 1": 1, "1948 110": -99, "19481026": 3}
    mopex = "".join(day + "".join(f"{v:10.4f}" for v in (2, -99, q, 5, -7)) + "\n" for day, q in days.items())
    assert periods(read_text(mopex, name="A.dly")) == [("1948-01-01", 1, 1), ("1948-10-26", 1, 3)]
    assert read_text(mopex, name="A.dly", quantity="tasmin").to_series().tolist() == [-7] * 3
    with pytest.raises(InputError, match="MOPEX files have no tas"):
        read_text(mopex, name="A.dly", quantity="tas")


def test_caravan_csv_prefers_fao_evaporation(read_text):
    pet = "potential_evaporation_sum"
    text = f"date,total_precipitation_sum,{pet}_ERA5_LAND,{pet}_FAO_PENMAN_MONTEITH,streamflow\n"
    text += "1981-01-01,1,14,2,3\n1981-01-02,1,14,2,\n"
    found = [
        read_text(text, "camels_01", name="camels_01.csv", quantity=q) for q in ("pr", "pet", "discharge")
    ]
    assert [(s.to_series().tolist(), s.units) for s in found] == [
        ([1, 1], "mm/day"),
        ([2, 2], "mm/day"),
        ([3], "mm/day"),
    ]


#: Value, measurement flag and quality flag: measured, a trace, failed a check, assumed dry.
READINGS = [(125, " ", " "), (0, "T", " "), (900, " ", "X"), (0, "P", " ")]
GHCN = {
    "dly": "KG000000001199002PRCP" + "".join(f"{v:5}{m}{q}S" for v, m, q in READINGS) + "-9999   " * 27,
    "long": "\n".join(
        f"KG000000001,1990020{d},PRCP,{v},{m.strip()},{q.strip()},S,0700"
        for d, (v, m, q) in enumerate(READINGS, 1)
    ),
    "wide": '"STATION","DATE","ELEVATION","NAME","PRCP","PRCP_ATTRIBUTES"\n'
    + "\n".join(
        f'"KG000000001","1990-02-0{d}","760.0","INVENTED, KG","{v:5}","{m.strip()},{q.strip()},S"'
        for d, (v, m, q) in enumerate(READINGS, 1)
    ),
}


@pytest.mark.parametrize("form", GHCN)
def test_ghcn_is_in_tenths_and_flagged(read_text, periods, form):
    found = read_text(GHCN[form], quantity="pr")
    assert (periods(found), found.units) == ([("1990-02-01", 1, 12.5), ("1990-02-02", 1, 0)], "mm/day")
    assert found.elevation_m == (760 if form == "wide" else None)
    with pytest.raises(InputError, match="give `tasmin` and `tasmax`"):
        read_text(GHCN[form], quantity="tas")


def test_a_reader_from_another_package_is_asked_first_and_its_records_are_checked(read_text, monkeypatch):
    def read(sheet, query):
        if sheet.lines[0] != "AGENCY 0042":
            return None
        dates, flows = zip(*sheet.data[1:], strict=True)
        return [Record(dates, flows, "0042", "l/s", station=Station("Agency"))]

    monkeypatch.setattr("reconstruct.io.tables.series.plugins", {"readers": {"agency": read}}.get)
    text = "AGENCY 0042\n2001-01-03 4.5\n2001-01-01 7\n2001-01-02 -999\n"
    series = read_text(text, "42")
    assert (series.to_series().tolist(), series.units, series.station.provider) == ([7, 4.5], "l/s", "Agency")
    assert read_text(NEW_DAILY, "2316200").station.provider == "GRDC"
    with pytest.raises(InputError, match=r"flow\.csv: line 2: 'high' is not a number"):
        read_text(text.replace(" 7", " high"), "42")


def test_where_picks_one_station_of_many(read_text):
    both = GHCN["long"] + "\nKG000000002,19900201,PRCP,30,,,S,"
    assert read_text(both, quantity="pr", where={"station": "KG000000002"}).to_series().tolist() == [3]
    with pytest.raises(InputError, match="can only pick an id"):
        read_text(both, quantity="pr", where={"element": "PRCP"})


def test_a_climate_data_online_order_needs_units(read_text):
    order = "STATION,NAME,DATE,PRCP\nKG000000001,INVENTED,1990-02-01,0.5\nKG000000001,INVENTED,1990-02-02,1\n"
    with pytest.raises(InputError, match="metric or US"):
        read_text(order, quantity="pr")
    assert read_text(order, quantity="pr", units="in").to_series().tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("file", "basin", "quantity", "area_km2", "count", "first", "mean"),
    [
        ("grdc_made_up/*.Cmd.txt", "123456789", "discharge", None, 33, "1942-12-30", 17.0),
        ("usgs/RDB1Example.txt", "02177000", "discharge", None, 31, "2012-09-01", 10.8673),
        ("usgs/03298500_dv.txt", "03298500", "discharge", None, 211, "1955-01-01", 71.0557),
        ("camels_us/*_streamflow_qc.txt", "01022500", "discharge", None, 1096, "2000-01-01", 10.3356),
        ("camels_us/*_cida_*", "01022500", "pr", None, None, "2000-01-01", 3.2331),
        ("camels_us/*_nldas_*", "01022500", "pr", None, None, "2000-01-01", 2.5134),
        ("caravan/*.nc", "camels_01022500", "discharge", 619.103, 366, "1981-01-01", 16.8688),
        ("caravan/*.nc", "camels_03439000", "discharge", None, 366, "1981-01-01", 3.8641),
        ("mopex/01060000.dly.gz", "01060000", "discharge", 141 * 2.589988, 19358, "1949-10-01", 7.7812),
        ("ghcnd/USC00411885.dly", "A", "tasmax", None, 726, "1912-01-26", 24.2616),
        ("ghcnd/USC00411885.dly", "A", "tasmin", None, 720, "1912-01-26", 12.6978),
        ("ghcnd/USW*.dly", "A", "pr", None, 1095, "2009-01-01", 3.2840),
        ("ghcnd/USW*.dly", "A", "tasmax", None, 1095, "2009-01-01", 22.3457),
        ("ghcnd/USW*.dly", "A", "tasmin", None, 1095, "2009-01-01", 10.5236),
    ],
)
def test_real_files_need_only_their_name(real_data, file, basin, quantity, area_km2, count, first, mean):
    found = read_series(Source(file=f"{real_data}/formats/{file}"), [basin], quantity=quantity)[basin]
    to = {"discharge": "m3/s", "pr": "mm/day"}.get(quantity, "degC")
    values = convert(found.observations.value, found.units, to, area_km2=area_km2 or found.station.area_km2)
    assert values.mean() == pytest.approx(mean, abs=1e-4)
    assert str(found.observations.start[0]) == first
    assert count in (None, len(values))


def test_real_files_without_the_wanted_values(real_data):
    with pytest.raises(InputError, match="no daily mean flow"):
        read_series(
            Source(file=f"{real_data}/formats/usgs/waterservices_site.txt"), ["A"], quantity="discharge"
        )
    evaporation = read_series(Source(file=f"{real_data}/formats/mopex/*.gz"), ["01060000"], quantity="pet")
    assert not len(evaporation["01060000"].observations)


CHIRCHIK = {"file": "tianshan_chirchik/*.csv.gz", "variable": "data"}
MANAUS = {
    "file": "cmip6_manaus/cmip6_monthly.csv.gz",
    "where": {"source_id": "access_cm2", "experiment_id": "ssp245"},
}


@pytest.mark.parametrize(
    ("settings", "basin", "quantity", "step", "first", "value", "units"),
    [
        (CHIRCHIK, "16279", "discharge", "ten-day", "1932-01-01", 48.8, "m3s"),
        (CHIRCHIK | {"stamp": "end"}, "16279", "discharge", "ten-day", "1932-01-01", 48.8, "m3s"),
        ("tianshan_alaarcha_1930/Q.csv", "A", "discharge", "ten-day", "1930-01-01", 1.3, None),
        ("tianshan_alaarcha_1930/P.csv", "A", "pr", "ten-day", "1930-01-01", 0, None),
        ("tianshan_alaarcha_1930/T.csv", "A", "tas", "ten-day", "1930-01-01", -8.2, None),
        ("tianshan_kyzylsuu/obs_runoff_example.csv", "A", "discharge", "daily", "1982-01-01", 1.31, None),
        (
            {"file": "tianshan_kyzylsuu/era5.csv", "variable": "T2"},
            "A",
            "tas",
            "daily",
            "1979-01-01",
            257.393,
            None,
        ),
        ("tianshan_kyzylsuu/swe.csv", "A", "swe", "daily", "1999-10-01", 0.0003, None),
        ("tianshan_kyzylsuu/*/obs.csv.gz", "A", "tas", "daily", "2007-08-10", 289.2, None),
        ("tianshan_alamedin_alaarcha/15194*/mswep*", "A", "pr", "daily", "1981-01-01", 0.0083, "mm"),
        ("isimip3a_hesse/fulda_climate.csv", "A", "discharge", "daily", "1979-01-01", 143, "m³/s"),
        ("isimip3a_hesse/fulda_climate.csv", "A", "tas", "daily", "1979-01-01", -16.5, "°C"),
        ("swiss_alpine/ch_rhone_gletsch/meteo.csv", "A", "tas", "daily", "1981-01-01", -11.48, "C"),
        ("birse_century/basel*", "A", "pr", "daily", "1864-01-01", 5, None),
        ("cmip6_manaus/xavier_aggregated.csv", "A", "pr", "monthly", "1980-01-01", 211.3648, None),
        ("swat/observed_huancane.csv.xz", "A", "discharge", "daily", "2010-01-01", 13.77, "m3s"),
    ],
)
def test_real_tables(real_data, settings, basin, quantity, step, first, value, units):
    source = Source.model_validate(settings, context={"folder": real_data})
    found = read_series(source, [basin], quantity=quantity)[basin]
    assert (found.step, str(found.observations.start[0]), found.units) == (step, first, units)
    assert found.observations.value[0] == pytest.approx(value, abs=1e-3)


def test_real_long_tables_are_filtered(real_data):
    def read(settings, quantity):
        source = Source.model_validate(settings, context={"folder": real_data})
        return read_series(source, ["A"], quantity=quantity, shared=True)["A"].observations

    pskem = read(CHIRCHIK | {"where": {"code": 38462, "type": "P"}}, "pr")
    assert pskem.value.mean() * 36 == pytest.approx(842, abs=2)
    assert read(MANAUS, "tas").days.tolist()[:2] == [31, 28]
    assert len(read(MANAUS, "tas")) == 86 * 12
