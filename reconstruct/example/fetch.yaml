# `reconstruct fetch` downloads the gauges, outlines, DEM, glaciers and weather into inputs/,
# and `reconstruct run` publishes the archive. The same two commands bring it up to date.
$head
  # provisional: true                  # also read flows that the agency has not yet approved

# period: [1901, 2025]                 # default: from `since` to the end of ERA5
# gauges:                              # records of your own, for outlets
#   file: inputs/own/{basin}.csv
#   units: m3/s

# metadata:
#   title: Daily streamflow of ...
#   authors: ["Family, Given"]
#   license: CC-BY-4.0
