"""NetCDF and Zarr: finding a variable, its cells and its dates, and reading only the wanted values."""
