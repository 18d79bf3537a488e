# An invented mountain region: no number in it is a measurement.
# `reconstruct init --example` generates inputs/, and `reconstruct run` publishes the archive.
name: example

basins:
  file: basins/basins.geojson
  id: id
  name: name
  group: system
  credit: invented data
  dem: {file: inputs/dem.tif, credit: invented data}
  glaciers: {file: inputs/glaciers.geojson, year: 2000, credit: invented data}
  land_cover: {file: inputs/land_cover.tif, legend: worldcover, credit: invented data}
  # N4 has no gauge, and is published too. Its outline shows that it is the upper part of N3.
  # `optional` lets a model that needs a gauge, such as hbv, skip it.
  ungauged: optional

forcing:
  pr: {file: inputs/weather/invented_pr_*.nc, variable: pr, credit: invented data}
  tas: {file: inputs/weather/invented_tas_*.nc, variable: tas, credit: invented data}
  tasmin: {file: inputs/weather/invented_tasmin_*.nc, variable: tasmin, credit: invented data}
  tasmax: {file: inputs/weather/invented_tasmax_*.nc, variable: tasmax, credit: invented data}
  hurs: {file: inputs/weather/invented_hurs_*.nc, variable: hurs, credit: invented data}
  ps: {file: inputs/weather/invented_ps_*.nc, variable: ps, credit: invented data}
  rsds: {file: inputs/weather/invented_rsds_*.nc, variable: rsds, credit: invented data}
  sfcwind: {file: inputs/weather/invented_sfcwind_*.nc, variable: sfcwind, credit: invented data}

# Each record has gaps. The release fills them in `discharge_filled`, since the records have a licence.
gauges:
  file: inputs/gauges/{basin}.csv
  variable: discharge
  units: m3/s
  license: CC0-1.0
  credit: invented data

# Publish the fit that is scored on test years, which halves the time. Without this line, each basin
# is then fitted once more, on all of its observed years.
final_fit: false

# The default model is hybrid. Others to try:
# model: hbv
# model: {kind: swat, soils: inputs/soils.csv}

# Invented climate models, for `reconstruct project`. One has a unit error, and is left out.
climate:
  scenarios: [ssp245, ssp585]
  forcing:
    pr: {file: "inputs/climate/pr_*_{model}_{scenario}_*.nc", credit: invented data}
    tas: {file: "inputs/climate/tas_*_{model}_{scenario}_*.nc", credit: invented data}

# For `reconstruct forecast`. It needs a daily gauge, which S1 and N4 lack.
forecast:
  basins: [N1, N2, N3, S2]

metadata:
  title: Streamflow of an invented mountain region, 1901-2019
  summary: An example. The region, its weather and its gauges are all invented.
  license: CC0-1.0
