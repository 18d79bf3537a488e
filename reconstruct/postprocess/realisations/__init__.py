"""Realisations: the best estimate with errors put back, so that it varies as the river does.

`errors` describes a basin's errors, `fitting` learns them out of fold, `noise` gives random numbers that
neighbours share, and `drawing` makes the series.
"""
