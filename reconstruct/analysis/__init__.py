"""Statistics of long series: annual values, trends, change points, steps and flow duration."""
