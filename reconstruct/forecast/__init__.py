"""Forecasts of the next days' flow, from what is known on the day that they are issued."""
