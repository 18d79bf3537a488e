# Paths start at this file's folder. They may be globs or URLs, and may hold {basin}.
# `reconstruct check` lists what is still wrong, and `reconstruct run` publishes the archive.
name: my-archive
# period: [1901-01-01, 2019-12-31]     # default: all that the forcing covers

basins:
  file: basins/basins.gpkg             # polygons, or a table with area_km2, lat, lon and elevation_m
  id: id                               # the column that names each basin
  # ungauged: missing                  # also publish the basins that have no gauge record
  # dem: inputs/dem.tif
  # glaciers: {file: inputs/glaciers.shp, year: 2000}

forcing:                               # grids, (basin, time) arrays or dated tables
  pr:
    file: inputs/weather/pr_*.nc
    variable: pr
    # units: mm/day                    # where the file does not state them, or is wrong
  tas:
    file: inputs/weather/tas_*.nc
    variable: tas
  # also tasmin, tasmax, hurs, ps, rsds, sfcwind and pet

gauges:
  file: inputs/gauges/{basin}.csv
  variable: discharge
  units: m3/s
  # license: CC-BY-4.0                 # without one, no observation is published

# split:                               # default: test on each record's first quarter, then fit all of it
#   train: [1991-01-01, 2019-12-31]
#   test: [1981-01-01, 1990-12-31]
# model: hybrid                        # or hbv, lstm, ...
# correction: default                  # or another file in bias_correction/

# metadata:
#   title: Daily streamflow of ...
#   authors: ["Family, Given"]
#   license: CC-BY-4.0
