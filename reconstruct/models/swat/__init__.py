"""The water balance of SWAT2012, for many parameter sets at once."""
