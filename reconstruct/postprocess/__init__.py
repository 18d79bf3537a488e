"""From a model's prediction to the published series: correction, intervals, realisations, GLUE and flags.

`postprocessor` learns them from the training years, `series` applies them, and `skill` scores the result.
"""
