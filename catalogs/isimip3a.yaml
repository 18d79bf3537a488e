# The three ISIMIP3a forcings that join a twentieth-century reanalysis to a recent product in 1979.
# They are daily, on a 0.5 degree grid, and published at https://data.isimip.org, with their terms of use.
#
#   forcing:
#     pr: {file: catalogs/isimip3a.yaml, entry: gswp3-w5e5}
#
# `reconstruct fetch` downloads what a recipe needs into inputs/isimip3a/. With intake alone:
#
#   intake.open_catalog("catalogs/isimip3a.yaml")(variable="tas")["gswp3-w5e5"].read()
version: 2
metadata: {}
user_parameters: {variable: pr, scenario: obsclim}
aliases: {20crv3-era5: 20crv3-era5, 20crv3-w5e5: 20crv3-w5e5, gswp3-w5e5: gswp3-w5e5}
data:
  20crv3-era5-files:
    datatype: intake.readers.datatypes:HDF5
    kwargs: {url: "{CATALOG_DIR}/../inputs/isimip3a/20crv3-era5_{scenario}_{variable}_*.nc"}
    metadata: {}
    user_parameters: {}
  20crv3-w5e5-files:
    datatype: intake.readers.datatypes:HDF5
    kwargs: {url: "{CATALOG_DIR}/../inputs/isimip3a/20crv3-w5e5_{scenario}_{variable}_*.nc"}
    metadata: {}
    user_parameters: {}
  gswp3-w5e5-files:
    datatype: intake.readers.datatypes:HDF5
    kwargs: {url: "{CATALOG_DIR}/../inputs/isimip3a/gswp3-w5e5_{scenario}_{variable}_*.nc"}
    metadata: {}
    user_parameters: {}
entries:
  20crv3-era5:
    reader: intake.readers.readers:XArrayDatasetReader
    output_instance: xarray:Dataset
    kwargs: {args: ["{data(20crv3-era5-files)}"], chunks: {}}
    metadata: {description: "20CRv3 from 1901, ERA5 from 1979"}
    user_parameters: {}
  20crv3-w5e5:
    reader: intake.readers.readers:XArrayDatasetReader
    output_instance: xarray:Dataset
    kwargs: {args: ["{data(20crv3-w5e5-files)}"], chunks: {}}
    metadata: {description: "20CRv3 from 1901, W5E5 from 1979 to 2019"}
    user_parameters: {}
  gswp3-w5e5:
    reader: intake.readers.readers:XArrayDatasetReader
    output_instance: xarray:Dataset
    kwargs: {args: ["{data(gswp3-w5e5-files)}"], chunks: {}}
    metadata: {description: "GSWP3 from 1901, W5E5 from 1979 to 2019"}
    user_parameters: {}
