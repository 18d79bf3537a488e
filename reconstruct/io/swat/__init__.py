"""SWAT2012 files: projects, parameter changes, calibrated copies and reach output."""
