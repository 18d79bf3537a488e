# An invented mountain region: no number in it is a measurement.
# `reconstruct init --example` generates inputs/, and `reconstruct run` publishes the archive.
name: example

basins:
  file: basins/basins.geojson
  id: id
  name: name
  group: system
  dem: inputs/dem.tif
  glaciers: {file: inputs/glaciers.geojson, year: 2000}
  land_cover: {file: inputs/land_cover.tif, legend: worldcover}

forcing:
  pr: {file: inputs/weather/invented_pr_*.nc, variable: pr}
  tas: {file: inputs/weather/invented_tas_*.nc, variable: tas}
  tasmin: {file: inputs/weather/invented_tasmin_*.nc, variable: tasmin}
  tasmax: {file: inputs/weather/invented_tasmax_*.nc, variable: tasmax}
  hurs: {file: inputs/weather/invented_hurs_*.nc, variable: hurs}
  ps: {file: inputs/weather/invented_ps_*.nc, variable: ps}
  rsds: {file: inputs/weather/invented_rsds_*.nc, variable: rsds}
  sfcwind: {file: inputs/weather/invented_sfcwind_*.nc, variable: sfcwind}

gauges:
  file: inputs/gauges/{basin}.csv
  variable: discharge
  units: m3/s
  license: CC0-1.0

# The default is hybrid. Others to try:
# model: hbv
# model: {kind: swat, soils: inputs/soils.csv}

# Invented climate models, for `reconstruct project`. One has a unit error, and is left out.
climate:
  scenarios: [ssp245, ssp585]
  forcing:
    pr: inputs/climate/pr_*_{model}_{scenario}_*.nc
    tas: inputs/climate/tas_*_{model}_{scenario}_*.nc

# For `reconstruct forecast`. S1 is left out, because its gauge is monthly.
forecast:
  basins: [N1, N2, N3, S2]

metadata:
  title: Streamflow of an invented mountain region, 1901-2019
  summary: An example. The region, its weather and its gauges are all invented.
  license: CC0-1.0
