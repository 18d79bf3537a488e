"""Folders in the layouts of large-sample data sets. The names are the providers'; all values are invented."""

# ruff: noqa: E501

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import reconstruct
from reconstruct.core.basin import basin_mean
from reconstruct.core.errors import InputError

DAYS = pd.date_range("2001-01-01", "2004-12-31")
RAIN = np.random.default_rng(0).gamma(0.4, 8, len(DAYS)).round(2)
#: Of 86.4 km2, so that it is both m3/s and mm/day.
FLOW = (0.2 + 0.4 * pd.Series(RAIN).ewm(alpha=0.2).mean()).round(3).to_numpy()
MEAN = (8 - 9 * np.cos(np.arange(len(DAYS)) / 58.1)).round(1)
SERIES = {
    "pr": RAIN,
    "q": FLOW,
    "l": FLOW * 1000,
    "t": MEAN,
    "tn": MEAN - 4,
    "tx": MEAN + 4,
    "x": 0 * RAIN + 1,
}
SERIES |= {"date": DAYS.strftime("%Y-%m-%d"), "ymd": DAYS.strftime("%Y%m%d")}
SERIES |= {"y": DAYS.year, "m": DAYS.month, "d": DAYS.day}


def dated(columns, sep=",", above=""):
    """Write a table of ``heading=series`` pairs."""
    pairs = [column.split("=") for column in columns.split()]
    return above + pd.DataFrame({heading: SERIES[key] for heading, key in pairs}).to_csv(sep=sep, index=False)


def outline(crs, **columns):
    square = gpd.GeoSeries([shapely.Point(0, 0).buffer(86.4e6**0.5 / 2, cap_style="square")])
    return gpd.GeoDataFrame(columns, geometry=square.set_crs("+proj=laea +lat_0=47 +lon_0=8").to_crs(crs))


RELIEF = "elev_mean,elev_min,elev_5,elev_50,elev_95,elev_max\n"
US_WEATHER = "  47.00\n 900.00\n 86400000\n" + dated(
    "Year=y Mnth=m Day=d Hr=x dayl(s)=x prcp(mm/day)=pr srad(W/m2)=x swe(mm)=x tmax(C)=tx tmin(C)=tn vp(Pa)=x",
    " ",
)
US_FLOW = "".join(
    f"01000001 {day:%Y %m %d} {q / 0.028316846592:.4f} A\n" for day, q in zip(DAYS, FLOW, strict=True)
)
#: By data set: the basin's id, its number of bands, and the files.
LAYOUTS = {
    "Caravan": ("made_01", 2, {
        "attributes/made/attributes_other_made.csv":
            "gauge_id,area,country,gauge_lat,gauge_lon,gauge_name\nmade_01,86.4,X,47,8,Creek\n",
        "attributes/more/attributes_other_more.csv":
            "gauge_id,area,country,gauge_lat,gauge_lon,gauge_name\nmore_01,10,X,47,8,Not downloaded\n",
        "attributes/made/attributes_hydroatlas_made.csv":
            "gauge_id,ele_mt_sav,ele_mt_smn,ele_mt_smx,gla_pc_sse\nmade_01,900,600,1400,0\n",
        "shapefiles/made/made_basin_shapes.shp": outline(4326, gauge_id=["made_01"]),
        "timeseries/csv/made/made_01.csv": dated(
            "date=date temperature_2m_mean=t temperature_2m_min=tn temperature_2m_max=tx "
            "total_precipitation_sum=pr streamflow=q"),
    }),
    "US": ("01000001", 1, {
        "camels_attributes_v2.0/camels_topo.txt": "gauge_id;gauge_lat;gauge_lon;elev_mean;slope_mean;area_gages2\n"
            "01000001;47;8;900;20;86.4\n01000002;47;8;900;20;10\n",
        "camels_attributes_v2.0/camels_name.txt": "gauge_id;huc_02;gauge_name\n01000001;01;Creek\n",
        "v1p2/basin_mean_forcing/daymet/01/01000001_lump_cida_forcing_leap.txt": US_WEATHER,
        "v1p2/basin_mean_forcing/daymet/02/02000009_lump_cida_forcing_leap.txt": US_WEATHER,
        "v1p2/usgs_streamflow/01/01000001_streamflow_qc.txt": US_FLOW,
    }),
    "GB": ("1001", 2, {
        "data/CAMELS_GB_topographic_attributes.csv": "gauge_id,gauge_name,gauge_lat,gauge_lon,gauge_elev,area,"
            f"{RELIEF}1001,Creek,47,8,600,86.4,900,600,650,860,1200,1400\n",
        "data/CAMELS_GB_catchment_boundaries/CAMELS_GB_catchment_boundaries.shp":
            outline(3035, ID=[7.0], ID_STRING=["1001"]),
        "data/timeseries/CAMELS_GB_hydromet_timeseries_1001_19701001-20150930.csv":
            dated("date=date precipitation=pr pet=x temperature=t discharge_spec=q discharge_vol=q"),
    }),
    "GB v2": ("1001", 1, {
        "Catchment_Attributes/camels_gb_v2_topographic_attributes.csv":
            "gauge_id,gauge_name,gauge_lat,gauge_lon,area,elev_mean\n1001,Creek,47,8,86.4,900\n",
        "daily/camels_gb_v2_hydromet_daily_timeseries_1001_19701001-20220930.csv":
            dated("date=date precipitation_cehgear=x precipitation_haduk=pr temperature_haduk=t discharge_vol=q"),
    }),
    "CH": ("2001", 2, {
        "static_attributes/CAMELS_CH_topographic_attributes.csv": "# Topographic attributes (a, b, etc.)\n"
            "gauge_id,gauge_name,gauge_lon,gauge_lat,gauge_elevation,area,elev_mean,elev_min,elev_percentile50,"
            "elev_max\n2001,Creek,8,47,600,86.4,900,600,880,1400\n",
        "static_attributes/CAMELS_CH_glacier_attributes.csv":
            "# Glacier attributes\ngauge_id,glac_area,glac_area_neighbours\n2001,6.0,2.64\n",
        "timeseries/observation_based/CAMELS_CH_obs_based_2001.csv": dated(
            "date=date discharge_vol(m3/s)=q discharge_spec(mm/d)=q waterlevel(m)=x precipitation(mm/d)=pr "
            "temperature_min(degC)=tn temperature_mean(degC)=t temperature_max(degC)=tx"),
    }),
    "DE": ("DE110000", 2, {
        "CAMELS_DE_topographic_attributes.csv":
            f"gauge_id,gauge_name,gauge_lat,gauge_lon,area,{RELIEF}DE110000,Creek,47,8,86.4,900,600,650,860,1200,1400\n",
        "timeseries/CAMELS_DE_hydromet_timeseries_DE110000.csv": dated(
            "date=date discharge_vol_obs=q discharge_spec_obs=q water_level_obs=x precipitation_mean=pr "
            "precipitation_min=x temperature_mean=t temperature_min=tn temperature_max=tx"),
    }),
    "FR": ("A000000101", 2, {
        "a/CAMELS_FR_station_general_attributes.csv":
            "sta_code_h3;sta_label;sta_x_w84;sta_y_w84;sta_area_snap\nA000000101;Creek;8;47;86.4\n",
        "a/CAMELS_FR_topography_general_attributes.csv": "sta_code_h3;top_altitude_mean\nA000000101;900\n",
        "a/CAMELS_FR_topography_quantiles_attributes.csv": "sta_code_h3;top_qnt_quant;top_qnt_altitude\n"
            "A000000101;0;600\nA000000101;50;880\nA000000101;100;1400\n",
        "b/CAMELS_FR_catchment_boundaries.gpkg": outline(2154, sta_code_h3=["A000000101"]),
        "c/daily/CAMELS_FR_tsd_A000000101.csv": dated(
            "tsd_date=ymd tsd_q_l=l tsd_q_mm=q tsd_prec=pr tsd_temp=t tsd_temp_min=tn tsd_temp_max=tx", ";", "# Title\n" * 7),
    }),
    "AUS": ("900001A", 2, {
        "CAMELS_AUS_Attributes&Indices_MasterTable.csv": "station_id,station_name,lat_outlet,long_outlet,"
            "catchment_area,next_station_ds,elev_min,elev_max,elev_mean\n900001A,Creek,47,8,86.4,,600,1400,900\n",
        "03_streamflow/streamflow_mmd.csv": dated("year=y month=m day=d 900001A=q 900002A=x"),
        "05/01/precipitation_AGCD.csv": dated("year=y month=m day=d 900001A=pr 900002A=x"),
        "05/03/AGCD/tmin_AGCD.csv": dated("year=y month=m day=d 900001A=tn 900002A=x"),
        "05/03/AGCD/tmax_AGCD.csv": dated("year=y month=m day=d 900001A=tx 900002A=x"),
    }),
    "BR": ("10000001", 1, {
        "01/camels_br_topography.txt": "gauge_id elev_gauge elev_mean slope_mean area\n10000001 600 900 5 86.4\n",
        "01/camels_br_location.txt": "gauge_id gauge_name gauge_lat gauge_lon area_ana\n"
            "10000001 Creek 47 8 90\n10000002 Other 47 8 10\n",
        "03/10000001_streamflow_mm.txt": dated("year=y month=m day=d streamflow_mm=q qual_flag=x", " "),
        "06/10000001_precipitation_mswep.txt": dated("year=y month=m day=d precipitation_mswep=pr", " "),
        "11/10000001_temperature_min.txt": dated("year=y month=m day=d temperature_min=tn", " "),
        "13/10000001_temperature_max.txt": dated("year=y month=m day=d temperature_max=tx", " "),
    }),
    "BR 1.2": ("10000001", 1, {
        "01/camels_br_topography.txt": "gauge_id elev_gauge elev_mean slope_mean area\n10000001 600 900 5 86.4\n",
        "01/camels_br_location.txt": "gauge_id gauge_name gauge_lat gauge_lon\n10000001 Creek 47 8\n",
        "02_CAMELS_BR_streamflow_all_catchments/10000001_streamflow.txt": "",
        "03_CAMELS_BR_streamflow_selected_catchments/10000001_streamflow.txt":
            dated("year=y month=m day=d streamflow_m3s=q streamflow_mm=q", " "),
        "05/10000001_precipitation.txt": dated("year=y month=m day=d p_cpc=x p_mswep=pr", " "),
        "09/10000001_temperature.txt":
            dated("year=y month=m day=d tmin_era5land=tn tmean_era5land=t tmax_era5land=tx", " "),
    }),
    "CL 2018": ("1001001", 2, {
        "1_CAMELScl_attributes.txt": '"gauge_id"\t"1001001"\n"gauge_name"\t"Creek"\n"gauge_lat"\t" 47"\n'
            '"gauge_lon"\t"8"\n"area"\t"   86.4"\n"elev_mean"\t"900"\n"elev_med"\t"880"\n"elev_max"\t"1400"\n'
            '"elev_min"\t"600"\n',
        "2_CAMELScl_streamflow_m3s.txt": dated("gauge_id=date 1001001=q 1001002=x", "\t"),
        "4_CAMELScl_precip_cr2met.txt": dated("gauge_id=date 1001001=pr 1001002=x", "\t"),
        "8_CAMELScl_tmin_cr2met.txt": dated("gauge_id=date 1001001=tn 1001002=x", "\t"),
        "9_CAMELScl_tmax_cr2met.txt": dated("gauge_id=date 1001001=tx 1001002=x", "\t"),
    }),
    "CL 2022": ("1001001", 2, {
        "catchment_attributes.csv": "gauge_id,gauge_name,gauge_lat,gauge_lon,area_km2,mean_elev,min_elev,max_elev\n"
            "1001001,Creek,47,8,86.4,900,600,1400\n",
        "q_m3s_day.csv": dated("date=date year=y month=m day=d 1001001=q 1001002=x"),
        "precip_cr2met_mm_day.csv": dated("date=date year=y month=m day=d 1001001=pr 1001002=x"),
        "tmin_cr2met_C_day.csv": dated("date=date year=y month=m day=d 1001001=tn 1001002=x"),
        "tmax_cr2met_C_day.csv": dated("date=date year=y month=m day=d 1001001=tx 1001002=x"),
    }),
    "DK": ("11000001", 1, {
        "CAMELS_DK_topography.csv":
            "catch_id,catch_outlet_lon,catch_outlet_lat,catch_area,elev_mean\n11000001,423974.7,5205649.3,86400000,900\n",
        "Gauged_catchments/CAMELS_DK_obs_based_11000001.csv":
            dated("time=date precipitation=pr temperature=t Qdkm=x Qobs=q"),
    }),
    "SE": ("5", 1, {
        "catchments_physical_properties.csv":
            "ID,Name,Latitude_WGS84,Longitude_WGS84,Area_km2,Elevation_mabsl\n5,Creek,47,8,86.4,900\n",
        "catchment time series/catchment_id_5_CREEK.csv":
            dated("Year=y Month=m Day=d Qobs_m3s=q Qobs_mm=q Pobs_mm=pr Tobs_C=t"),
    }),
    "LamaH": ("1", 1, {
        "A_basins_total_upstrm/1_attributes/Catchment_attributes.csv": "ID;area_calc;elev_mean;elev_med;glac_fra\n1;86.4;900;880;0\n",
        "D_gauges/1_attributes/Gauge_attributes.csv": "ID;name;elev;lon;lat\n1;Creek;600;4168780;2656087\n",
        "A_basins_total_upstrm/2_timeseries/daily/ID_1.csv":
            dated("YYYY=y MM=m DD=d 2m_temp_max=tx 2m_temp_mean=t 2m_temp_min=tn prec=pr", ";"),
        "D_gauges/2_timeseries/daily/ID_1.csv": dated("YYYY=y MM=m DD=d qobs=q ckhs=x", ";"),
    }),
}  # fmt: skip


def unpack(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content) if isinstance(content, str) else content.to_file(folder / name)
    return str(folder)


def opened(tmp_path, **recipe):
    return reconstruct.open_study({"name": "sample", **recipe}, tmp_path, workers=1, read_only=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_data_set_needs_only_its_path(tmp_path, layout):
    name, bands, files = LAYOUTS[layout]
    with opened(tmp_path, basins=unpack(tmp_path / "download [1]", files)) as study:
        assert (list(study.sites), study.left_out) == ([name], {})
        site, restricted = study.sites[name], study.gauges[name].restricted
        basin, forcing = site.basin, site.forcing()
    assert (basin.area_km2, basin.lat, basin.lon) == pytest.approx((86.4, 47, 8), abs=0.01)
    assert (basin.elevation_m, len(basin.bands), restricted) == (pytest.approx(900, abs=1), bands, True)
    assert basin.bands.glacier_fraction.sum() == pytest.approx(0.1 if layout == "CH" else 0)
    np.testing.assert_allclose(site.observed.value, FLOW, rtol=1e-3)
    np.testing.assert_allclose(basin_mean(forcing["pr"], basin), RAIN, atol=1e-4)
    np.testing.assert_allclose(basin_mean(forcing["tas"], basin), MEAN, atol=1e-3)


def test_a_recipe_amends_a_data_set_and_a_faulty_basin_is_left_out(tmp_path):
    files = dict(LAYOUTS["DE"][2])
    series = files["timeseries/CAMELS_DE_hydromet_timeseries_DE110000.csv"]
    for name, text in {"DE2": series.replace("\n2002-03", "\n2009-03"), "DE3": series, "X": series}.items():
        files["CAMELS_DE_topographic_attributes.csv"] += f"{name},Brook,47,8,86.4,900,,,,,\n"
        files[f"timeseries/CAMELS_DE_hydromet_timeseries_{name}.csv"] = text
    files["CAMELS_DE_soil_attributes.csv"] = "gauge_id,soil\nDE110000,sand\nDE2,sand\nDE3,clay\nX,sand\n"
    basins = {"file": unpack(tmp_path, files), "only": "DE*", "where": {"soil": "Sand"}, "carry": "soil"}
    with opened(tmp_path, basins=basins, gauges={"license": "CC-BY-4.0"}) as study:
        assert (list(study.sites), list(study.left_out)) == (["DE110000"], ["DE2"])
        assert (study.gauges["DE110000"].restricted, study.carried["soil"]["DE2"]) == (False, "sand")
    with (
        pytest.raises(InputError, match="basin DE2"),
        opened(tmp_path, basins=basins | {"faulty": "refuse"}) as study,
    ):
        _ = study.sites
    weather = {"tas": "own.nc", "pr": {"variable": "precipitation_min"}}
    forcing = reconstruct.load_recipe({"name": "sample", "basins": basins, "forcing": weather}).forcing
    assert {name: source.variable for name, (source,) in forcing.items()} == {
        "pr": "precipitation_min",
        "tas": None,
    }


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"mine.csv": ""}, "no unpacked data set of a known layout"),
        ({"camels_topo.txt": ""}, "a table of CAMELS-US, and none of its time series"),
        (LAYOUTS["DE"][2] | LAYOUTS["SE"][2], "holds CAMELS-DE, CAMELS-SE; name the folder of one"),
    ],
)
def test_a_folder_that_is_not_one_data_set_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        reconstruct.load_recipe({"name": "sample", "basins": unpack(tmp_path, files)})
