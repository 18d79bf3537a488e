"""The constants and storages of the engine. Water is in mm, temperature in degC and biomass in kg/ha.

Capitals are SWAT's parameters. In each layout, the storages come after the constants.
"""

import numpy as np

from reconstruct.core.fields import Fields

SUBBASIN = Fields("""
    banded warming gamma_lambda canopy_resistance annual_tas annual_heat dormant_hours
    SFTMP SMTMP TIMP melt_mean melt_swing SNOCOVMX cover_a cover_b
""")

BAND = Fields("fraction warming extra_pr   pack_temperature")

#: The climate-change adjustments of one calendar month.
MONTH = Fields("pr_factor TMPINC RADINC HUMINC")

#: What a day brings to every HRU of a subbasin. The second line is for Penman-Monteith alone.
AIR = Fields("""
    tas radiation deficit heat pr snowfall pet
    pet_over_snow longwave radiative aerodynamic resistive
""")

#: The same for one band. `melt` is that of a full cover of snow, and `warm` is 1 above freezing.
BAND_AIR = Fields("snowfall melt warm")

HRU = Fields("""
    set share basin_share gauged_share CANMX CN2 FCIMP CN_FROZ runoff_release lateral_release total_capacity
    total_saturation depth soil_albedo damping_scale EPCO recharge_keep RCHRG_DP shallow_keep deep_keep GWQMN
    GW_REVAP REVAPMN fertilised_cap

    retention_max retention_a retention_b canopy snow warm_snow soil_water runoff_storage lateral_storage
    recharge shallow baseflow deep_flow growing dormant heat_units heat base_heat leaf_curve lai peak_lai
    height biomass residue roots rough_height roughness seepage
""")

#: Storages exclude the water held at wilting point. The dampings are a polynomial's coefficients.
LAYER = Fields("""
    top bottom capacity per_capacity saturation lateral_rate percolation_rate passes_down evaporation_share
    damping_0 damping_1 damping_2 damping_3 damping_4

    water temperature root_share
""")

#: What lies on one band of an HRU. SWAT knows only their sum.
PACK = Fields("snow ice")

PLANT = Fields("""
    tree perennial growth_cap BIO_E HVSTI BLAI leaf_a leaf_b DLAI CHTMX RDMX T_OPT T_BASE GSI vpd_slope WAVP
    ALAI_MIN BIO_LEAF EXT_COEF BM_DIEOFF
""")

#: The operation that each lane waits for. `next` is the row of the one after it.
PENDING = Fields("next code day heat_fraction plant heat_units lai biomass curve_number   fired")

#: The share that snowmelt, or ice melt, has in each of an HRU's storages.
MELT_SHARE = Fields("soil surface lateral ground")

REACH = Fields("""
    length conveyance bankfull_flow bottom side width bankfull_area bankfull_perimeter CH_K2 EVRCH TRNSRCH
    GW_REVAP bank_release steps inflow_weight last_inflow_weight last_outflow_weight
""")

#: A pond, wetland or reservoir. `area` is that at the `principal` volume. The months between `safe_after`
#: and `safe_before` have no floods. The second line is for ponds and wetlands, and the third for reservoirs.
WATER_BODY = Fields("""
    principal emergency area exponent evaporation seepage_rate release_days safe_after safe_before
    drained target
    release_rate returned first_month

    volume
""")

#: How a reservoir is run in one calendar month: its least and most outflow, target volume and water use.
DAM_MONTH = Fields("least most target withdrawal")

#: The land's means that a run can record for each day.
MEANS = (
    *("pr", "snowfall", "snowmelt", "pet", "et", "soil_water", "swe", "percolation", "recharge", "revap"),
    *("surface_runoff", "lateral_flow", "baseflow", "lai", "overflow"),
)
#: They are followed by the yield above the gauge, in m3, and the parts of it that were melt.
TRACE = Fields(" ".join(MEANS) + " gauged from_snow from_ice")

#: One subbasin's day. ``clear_sky`` is the most radiation possible, and ``melt_season`` runs from -1 to 1.
DAY = np.dtype(
    [(name, np.float32) for name in ("pr", "tasmax", "tasmin", "radiation", "humidity", "wind", "pet")]
    + [(name, np.float32) for name in ("clear_sky", "daylength", "melt_season")]
    + [("day_of_year", np.int16), ("month", np.int8), ("last_of_year", np.bool_)]
)
