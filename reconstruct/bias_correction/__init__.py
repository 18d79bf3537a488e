"""Corrections of simulated flow and weather towards observations, alone or in chains.

At a ten-day or monthly gauge, a correction compares the means of those periods and is applied to the days.
`zero_flow` then sees only the periods that are dry throughout, and gives too few dry days.

A value beyond the fitted range keeps the last ratio, or the last difference if the step is `additive`. With
under five wet values in all, `gamma` and `power` change nothing. Linear scaling uses the year's factor for a
month that is observed in one year only.

The fitted values go into a release's ``models/``. They are moments, factors and means of five or more values,
rounded strengths, and a simulated flow at a rounded share. Those of a restricted record come from rounded
monthly means.
"""
