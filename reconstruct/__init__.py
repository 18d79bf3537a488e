"""Century-long streamflow archives from reanalysis grids and short gauge records."""
