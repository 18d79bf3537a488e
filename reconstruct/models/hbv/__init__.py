"""HBV-light (Seibert and Vis 2012) with glaciers that change, for many parameter sets at once.

It runs 32 parameter sets at a time. A calibration reads at most twenty observed years, and a longer record
is shared out among the calibrations.

Soil wetting takes second-order steps in place of HBV-light's portions of 1 mm. A test holds the two to an NSE
above 0.9995. A published series follows twelve years of spin-up on its first four years, during which the
lower zone is set to its equilibrium.

Rain, snowmelt and ice melt are followed through the storages. They mix with 10 mm of water in the snowpack
and the soil, so their shares tell which input caused the flow.
"""
