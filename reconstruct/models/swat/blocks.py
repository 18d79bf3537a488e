"""The constants and stores of the engine. Water is in mm, temperature in degC and biomass in kg/ha.

Capitals are SWAT's own parameters. In each layout, the stores come after the constants.
"""

import numpy as np

from reconstruct.models.swat.fields import Fields

HRU = Fields("""
    set share basin_share banded warming gamma_lambda canopy_resistance annual_tas annual_heat
    dormant_hours SFTMP SMTMP TIMP melt_mean melt_swing SNOCOVMX cover_a cover_b CANMX CN2 FCIMP CN_FROZ
    runoff_release lateral_release total_capacity total_saturation depth soil_albedo damping_max damping_log
    damping_scale EPCO recharge_keep RCHRG_DP shallow_keep deep_keep GWQMN GW_REVAP REVAPMN
    fertilised_cap

    retention_max retention_a retention_b canopy snow warm_snow soil_water runoff_store lateral_store
    recharge shallow baseflow deep_flow growing dormant heat_units heat base_heat leaf_curve lai peak_lai
    height biomass residue
""")

#: Storages exclude the water held at wilting point.
LAYER = Fields("""
    top bottom capacity per_capacity saturation lateral_rate percolation_rate passes_down evaporation_share
    water temperature
""")

BAND = Fields("fraction warming extra_pr   snow pack_temperature warm")

#: The climate-change adjustments of one calendar month.
MONTH = Fields("pr_factor TMPINC RADINC HUMINC")

PLANT = Fields("""
    tree perennial growth_cap BIO_E HVSTI BLAI leaf_a leaf_b DLAI CHTMX RDMX T_OPT T_BASE GSI vpd_slope WAVP
    ALAI_MIN BIO_LEAF EXT_COEF BM_DIEOFF
""")

#: The operation that each lane waits for. `next` is the row of the one after it.
PENDING = Fields("next code day heat_fraction plant heat_units lai biomass curve_number   fired")

REACH = Fields("""
    length conveyance bankfull_flow bottom side width bankfull_area bankfull_perimeter CH_K2 EVRCH TRNSRCH
    GW_REVAP bank_release steps inflow_weight last_inflow_weight last_outflow_weight
""")

#: Basin means that a run can record for each day.
TRACE = Fields("""
    pr snowfall snowmelt pet et soil_water swe percolation recharge revap surface_runoff lateral_flow
    baseflow lai overflow
""")

#: One subbasin's day. ``clear_sky`` is the most radiation possible, and ``melt_season`` runs from -1 to 1.
DAY = np.dtype(
    [(name, np.float32) for name in ("pr", "tasmax", "tasmin", "radiation", "humidity", "wind", "pet")]
    + [(name, np.float32) for name in ("clear_sky", "daylength", "melt_season")]
    + [("day_of_year", np.int16), ("month", np.int8), ("last_of_year", np.bool_)]
)

hru_at, layer_at, band_at, month_at = HRU.at, LAYER.at, BAND.at, MONTH.at
plant_at, pending_at, reach_at, trace_at = PLANT.at, PENDING.at, REACH.at, TRACE.at
