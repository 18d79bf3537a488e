# The layouts of large-sample data sets. Each is a part of a recipe, in which a `file` is only the end of a
# path: it is looked for at any depth. Of a list of them, the first that is there counts.
#
# tables   The first lists the basins, and marks the data set. The others are joined if they are there.
# series   The `file` of each source that names none.
# basins   Further keys of the recipe's `basins`.
- name: Caravan
  credit: caravan
  tables:
    - attributes_other_*.csv
    - file: attributes_hydroatlas_*.csv
      headings: {elev_mean: ele_mt_sav, elev_min: ele_mt_smn, elev_max: ele_mt_smx, glacier_frac (%): gla_pc_sse}
    - attributes_caravan_*.csv
    - "*_basin_shapes.shp"
  series: ["netcdf/*/{basin}.nc", "csv/*/{basin}.csv"]
  pr: {variable: total_precipitation_sum}
  tas: {variable: temperature_2m_mean}
  tasmin: {variable: temperature_2m_min}
  tasmax: {variable: temperature_2m_max}
  gauges: {variable: streamflow, units: mm/day}

- name: CAMELS-US
  credit: [camels-us, camels-us-attributes]
  tables:
    - {file: camels_topo.txt, attributes: [slope_mean]}
    - camels_name.txt
    - file: camels_soil.txt
      attributes: [soil_depth_pelletier, soil_depth_statsgo, soil_porosity, soil_conductivity, max_water_content,
        sand_frac, clay_frac]
    - {file: camels_vege.txt, attributes: [frac_forest, lai_max, lai_diff]}
    - {file: camels_geol.txt, attributes: [carbonate_rocks_frac, geol_permeability]}
    - camels_clim.txt
    - camels_hydro.txt
  series:
    - "{basin}_lump_cida_forcing_leap.txt"
    - "maurer/**/{basin}_lump_maurer_forcing_leap.txt"
    - "{basin}_lump_maurer_forcing_leap.txt"
    - "{basin}_lump_nldas_forcing_leap.txt"
  pr: {}
  tasmin: {}
  tasmax: {}
  gauges: {file: "{basin}_streamflow_qc.txt"}

- name: CAMELS-GB
  credit: camels-gb
  tables:
    - CAMELS_GB_topographic_attributes.csv
    - CAMELS_GB_*_attributes.csv
    - {file: CAMELS_GB_catchment_boundaries.shp, id: ID_STRING}
  series: CAMELS_GB_hydromet_timeseries_{basin}_*.csv
  pr: {variable: precipitation}
  tas: {variable: temperature}
  gauges: {variable: discharge_vol, units: m3/s}

- name: CAMELS-GB v2
  credit: camels-gb
  tables:
    - camels_gb_v2_topographic_attributes.csv
    - camels_gb_v2_climatic_attributes.csv
    - camels_gb_v2_h*_attributes.csv
    - camels_gb_v2_landcover_attributes.csv
    - camels_gb_v2_soil_attributes.csv
    - {file: camels_gb_v2_catchment_boundaries.shp, id: ID_STRING}
  series: camels_gb_v2_hydromet_daily_timeseries_{basin}_*.csv
  pr: {variable: precipitation_haduk}
  tas: {variable: temperature_haduk}
  gauges: {variable: discharge_vol, units: m3/s}

- name: CAMELS-CH
  credit: camels-ch
  tables: [CAMELS_CH_topographic_attributes.csv, static_attributes/CAMELS_CH_*.csv, CAMELS_CH_catchments.shp]
  series: CAMELS_CH_obs_based_{basin}.csv
  pr: {variable: precipitation}
  tas: {variable: temperature_mean}
  tasmin: {variable: temperature_min}
  tasmax: {variable: temperature_max}
  gauges: {variable: discharge_vol, units: m3/s}

- name: CAMELS-DE
  credit: {name: CAMELS-DE, url: 10.5194/essd-16-5625-2024}
  tables: [CAMELS_DE_topographic_attributes.csv, CAMELS_DE_*_attributes.csv, CAMELS_DE_catchments.shp]
  series: CAMELS_DE_hydromet_timeseries_{basin}.csv
  pr: {variable: precipitation_mean}
  tas: {variable: temperature_mean}
  tasmin: {variable: temperature_min}
  tasmax: {variable: temperature_max}
  gauges: {variable: discharge_vol_obs, units: m3/s}

- name: CAMELS-FR
  credit: {name: CAMELS-FR, url: 10.5194/essd-17-1461-2025}
  basins: {id: sta_code_h3}
  tables:
    - file: CAMELS_FR_station_general_attributes.csv
      headings: {name: sta_label, lon: sta_x_w84, lat: sta_y_w84, area_km2: sta_area_snap}
    - {file: CAMELS_FR_topography_general_attributes.csv, headings: {elev_mean: top_altitude_mean}}
    - file: CAMELS_FR_topography_quantiles_attributes.csv
      headings: {"elevation_p{top_qnt_quant}": top_qnt_altitude}
    - CAMELS_FR_*geology_attributes.csv
    - CAMELS_FR_land_cover_attributes.csv
    - CAMELS_FR_human_influences_dams.csv
    - CAMELS_FR_catchment_boundaries.gpkg
  series: CAMELS_FR_tsd_{basin}.csv
  pr: {variable: tsd_prec}
  tas: {variable: tsd_temp}
  tasmin: {variable: tsd_temp_min}
  tasmax: {variable: tsd_temp_max}
  gauges: {variable: tsd_q_l, units: l/s}

- name: CAMELS-AUS
  credit: camels-aus
  tables:
    - file: CAMELS_AUS_Attributes*MasterTable.csv
      headings: {lon: long_outlet, lat: lat_outlet, area_km2: catchment_area, downstream: next_station_ds}
  pr: {file: [precipitation_AGCD.csv, precipitation_AWAP.csv, precipitation_SILO.csv]}
  tasmin: {file: [tmin_AGCD.csv, tmin_AWAP.csv, tmin_SILO.csv]}
  tasmax: {file: [tmax_AGCD.csv, tmax_AWAP.csv, tmax_SILO.csv]}
  gauges: {file: streamflow_mmd.csv, units: mm/day}

- name: CAMELS-BR
  credit: camels-br
  tables: [{file: camels_br_topography.txt, headings: {area_km2: area}}, camels_br_*.txt]
  pr: {file: "{basin}_precipitation_mswep.txt", variable: precipitation_mswep}
  tasmin: {file: "{basin}_temperature_min.txt", variable: temperature_min}
  tasmax: {file: "{basin}_temperature_max.txt", variable: temperature_max}
  gauges: {file: "{basin}_streamflow_mm.txt", variable: streamflow_mm, units: mm/day}

- name: CAMELS-BR 1.2
  credit: camels-br
  tables: [{file: camels_br_topography.txt, headings: {area_km2: area}}, camels_br_*.txt]
  series: "{basin}_temperature.txt"
  pr: {file: "{basin}_precipitation.txt", variable: p_mswep}
  tas: {variable: tmean_era5land}
  tasmin: {variable: tmin_era5land}
  tasmax: {variable: tmax_era5land}
  gauges: {file: "*_selected_catchments/{basin}_streamflow.txt", variable: streamflow_m3s, units: m3/s}

- name: CAMELS-CL
  credit: camels-cl
  tables:
    - {file: [1_CAMELScl_attributes.txt, catchment_attributes.csv]}
    - {file: [catchments_camels_cl_v1.3.shp, camels_cl_boundaries.shp]}
  pr: {file: [4_CAMELScl_precip_cr2met.txt, precip_cr2met_mm_day.csv]}
  tasmin: {file: [8_CAMELScl_tmin_cr2met.txt, tmin_cr2met_C_day.csv]}
  tasmax: {file: [9_CAMELScl_tmax_cr2met.txt, tmax_cr2met_C_day.csv]}
  gauges: {file: [2_CAMELScl_streamflow_m3s.txt, q_m3s_day.csv], units: m3/s}

- name: CAMELS-DK
  credit: {name: CAMELS-DK, url: 10.5194/essd-17-1551-2025}
  basins: {id: catch_id, crs: "EPSG:25832"}
  tables:
    - file: CAMELS_DK_topography.csv
      headings: {easting: catch_outlet_lon, northing: catch_outlet_lat, area (m2): catch_area}
    - CAMELS_DK_climate.csv
    - CAMELS_DK_geology.csv
    - CAMELS_DK_landuse.csv
    - CAMELS_DK_soil.csv
  series: CAMELS_DK_obs_based_{basin}.csv
  pr: {variable: precipitation}
  tas: {variable: temperature}
  gauges: {variable: Qobs, units: m3/s}

- name: CAMELS-SE
  credit: {name: CAMELS-SE}
  tables:
    - file: catchments_physical_properties.csv
      headings: {lon: Longitude_WGS84, lat: Latitude_WGS84, elev_mean: Elevation_mabsl}
    - catchments_landcover.csv
    - catchments_soil_classes.csv
  series: catchment_id_{basin}_*.csv
  pr: {variable: Pobs_mm}
  tas: {variable: Tobs_C}
  gauges: {variable: Qobs_m3s, units: m3/s}

- name: LamaH-CE
  credit: {name: LamaH-CE}
  basins: {crs: "EPSG:3035"}
  tables:
    - file: A_basins_total_upstrm/1_attributes/Catchment_attributes.csv
      headings: {area_km2: area_calc, glacier_frac: glac_fra}
    - D_gauges/1_attributes/Gauge_attributes.csv
  series: A_basins_total_upstrm/2_timeseries/daily/ID_{basin}.csv
  pr: {variable: prec}
  tas: {variable: 2m_temp_mean}
  tasmin: {variable: 2m_temp_min}
  tasmax: {variable: 2m_temp_max}
  gauges: {file: "D_gauges/2_timeseries/daily/ID_{basin}.csv", variable: qobs, units: m3/s}
