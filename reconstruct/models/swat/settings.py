"""What users may choose about the engine. This module imports nothing heavy."""

from pydantic import Field

from reconstruct.core.settings import Settings


class GrowthCaps(Settings):
    """Upper limits to the daily growth factor, which stand in for the nutrient stress that is not modelled.

    They were chosen to match SWAT's evapotranspiration in single HRUs of the Little River project. A limit of
    1 means no stress.

    Attributes
    ----------
    trees
        The limit for trees.
    grass
        The limit for other perennials.
    crops
        The limit for annual plants.
    fertilised
        The limit for legumes, and in HRUs whose schedule applies fertiliser.
    """

    trees: float = Field(default=0.17, gt=0, le=1)
    grass: float = Field(default=0.05, gt=0, le=1)
    crops: float = Field(default=0.15, gt=0, le=1)
    fertilised: float = Field(default=0.6, gt=0, le=1)


#: Ranges to calibrate where none are given.
USUAL_RANGES = {
    "r__CN2.mgt": (-0.3, 0.2),
    "r__SOL_AWC().sol": (-0.5, 1.0),
    "r__SOL_K().sol": (-0.8, 2.0),
    "v__ESCO.hru": (0.1, 1.0),
    "v__CANMX.hru": (0.0, 8.0),
    "v__SURLAG.hru": (0.05, 8.0),
    "v__LAT_TTIME.hru": (0.5, 40.0),
    "v__GW_DELAY.gw": (0.5, 100.0),
    "v__ALPHA_BF.gw": (0.01, 1.0),
    "v__GWQMN.gw": (500.0, 1200.0),
    "v__GW_REVAP.gw": (0.0, 0.2),
    "v__RCHRG_DP.gw": (0.0, 0.6),
    "v__CH_N2.rte": (0.01, 0.3),
    "v__CH_K2.rte": (0.0, 60.0),
    "v__ALPHA_BNK.rte": (0.05, 1.0),
}

#: Added to the usual ones where it snows.
SNOW_RANGES = {
    "v__SFTMP.bsn": (-3.0, 3.0),
    "v__SMTMP.bsn": (-3.0, 5.0),
    "v__SMFMX.bsn": (1.0, 8.0),
    "v__SMFMN.bsn": (0.5, 6.0),
    "v__TIMP.bsn": (0.05, 1.0),
    "v__SNOCOVMX.bsn": (1.0, 400.0),
}

#: Added on a recipe's forcing, since a reanalysis may be far off in the mountains.
FORCING_RANGES = {"v__RFINC().sub": (-40.0, 80.0)}
