"""HBV-light's 26 parameters, and seven more that leave the model unchanged at their defaults.

The 26 have HBV-light's names. `SP` is the melt factor at the winter solstice, as a share of that at the
summer solstice. The other seven are:

- `PCORR` and `ECORR`: factors on precipitation and on PET.
- `TCORR`: a shift of temperature, in degC.
- `TTI`: the interval over which snow turns to rain, in degC.
- `TSPREAD`: the standard deviation of temperature among the zones of a band, in degC.
- `FCbare`: the soil capacity of bare ground, as a share of `FC`.
- `LAG`: a delay before routing, in days.
"""

from reconstruct.core.simulator import Parameter

#: `Pelev` and `Telev` are relative to the basin's mean elevation.
PARAMETERS = {
    "TT": Parameter(-2.5, 2.5, 0.0),
    "CFMAX": Parameter(1.0, 10.0, 3.5, log=True),
    "SP": Parameter(0.0, 1.0, 1.0),
    "SFCF": Parameter(0.5, 1.6, 1.0),
    "CFR": Parameter(0.0, 0.1, 0.05),
    "CWH": Parameter(0.0, 0.2, 0.1),
    "FC": Parameter(30.0, 900.0, 200.0, log=True),
    "LP": Parameter(0.3, 1.0, 0.7),
    "BETA": Parameter(1.0, 8.0, 2.5, log=True),
    "Cet": Parameter(0.0, 0.3, 0.0),
    "PERC": Parameter(0.05, 10.0, 1.5, log=True),
    "UZL": Parameter(0.0, 100.0, 30.0),
    "K0": Parameter(0.05, 0.7, 0.2, log=True),
    "K1": Parameter(0.01, 0.4, 0.08, log=True),
    "K2": Parameter(0.001, 0.15, 0.02, log=True),
    "MAXBAS": Parameter(1.0, 7.0, 2.0, log=True),
    "PCALT": Parameter(0.0, 15.0, 0.0),
    "TCALT": Parameter(0.4, 0.8, 0.65),
    "Pelev": Parameter(-500.0, 500.0, 0.0),
    "Telev": Parameter(-500.0, 500.0, 0.0),
    "CFGlacier": Parameter(1.0, 2.5, 1.5),
    "CFSlope": Parameter(1.0, 2.0, 1.0),
    "KSI": Parameter(0.001, 0.005, 0.002, log=True),
    "KGmin": Parameter(0.01, 0.2, 0.05, log=True),
    "dKG": Parameter(0.01, 0.8, 0.3),
    "AG": Parameter(0.0001, 0.1, 0.003, log=True),
    "PCORR": Parameter(0.35, 2.5, 1.0, log=True),
    "TCORR": Parameter(-4.0, 4.0, 0.0),
    "ECORR": Parameter(0.5, 2.0, 1.0, log=True),
    "TTI": Parameter(0.0, 8.0, 0.0),
    "TSPREAD": Parameter(0.0, 5.0, 0.0),
    "FCbare": Parameter(0.1, 1.0, 1.0),
    "LAG": Parameter(0.0, 1.0, 0.0),
}

LIGHT = tuple(PARAMETERS)[:26]
GLACIER = ("CFGlacier", "KSI", "KGmin", "dKG", "AG")
RELIEF = ("PCALT", "TCALT")
#: Held at their defaults unless asked for: they repeat what other parameters do, or flow cannot tell them.
SELDOM = ("CFR", "Cet", "Pelev", "Telev", "KSI")
