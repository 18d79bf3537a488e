"""Model spread by GLUE, and prediction bands from out-of-fold errors."""
