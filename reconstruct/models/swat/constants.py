"""From the numbers in a project's files to the engine's constants, for a batch of parameter sets.

Arrays have the set first, or an axis of length 1 where no set differs.
"""

from typing import Any

import numpy as np

from reconstruct.io.swat.project import FERTILISE, LEAP_MONTH_DAYS, Project, Weather
from reconstruct.models.swat.settings import GrowthCaps

Values = dict[str, np.ndarray]

# fmt: off
#: What SWAT uses where a file holds 0 or less.
_DEFAULTS = {
    "SMFMX.bsn": 4.5, "SMFMN.bsn": 4.5, "TIMP.bsn": 1, "SNOCOVMX.bsn": 1, "SNO50COV.bsn": 0.5,
    "EPCO.bsn": 1, "SURLAG.bsn": 4, "MSK_X.bsn": 0.2, "EVRCH.bsn": 0.6, "CN_FROZ.bsn": 0.000862,
    "DEPIMP_BSN.bsn": 6000, "CO2.sub": 330, "SLSUBBSN.hru": 50, "SOL_BD.sol": 1.3, "CH_SIDE.rte": 2,
    "GW_DELAY.gw": 0.1, "ESCO.bsn": 0.95,
}
#: SWAT's limits, and those without which an equation would have no meaning.
_LIMITS: dict[str, tuple[float, float | None]] = {
    "CN2.mgt": (35, 98), "CH_N2.rte": (0.01, 0.7), "SOL_ALB.sol": (0.1, 1), "SOL_AWC.sol": (0.01, 0.8),
    "SOL_BD.sol": (0.1, 2), "SOL_CLAY.sol": (0, 100), "SNO50COV.bsn": (0.001, 0.94), "MSK_X.bsn": (0, 0.5),
    "CO2.sub": (1, 1100), "RFINC.sub": (-100, None),
    **dict.fromkeys(["TIMP.bsn", "ESCO.bsn", "EPCO.bsn", "ESCO.hru", "EPCO.hru", "RCHRG_DP.gw",
                     "TRNSRCH.bsn"], (0, 1)),
    **dict.fromkeys(["CH_K2.rte", "CANMX.hru", "GW_REVAP.gw", "ALPHA_BF.gw", "ALPHA_BF_D.gw", "GWQMN.gw",
                     "REVAPMN.gw", "SHALLST.gw", "SNO_SUB.sub", "SNOEB.sub", "MSK_CO1.bsn", "MSK_CO2.bsn",
                     "RSDIN.hru", "LAI_INIT.mgt", "BIO_INIT.mgt"], (0, None)),
    **dict.fromkeys(["HRU_SLP.hru", "OV_N.hru", "SOL_K.sol", "CH_S1.sub", "CH_L1.sub", "CH_N1.sub",
                     "CH_S2.rte", "CH_L2.rte", "CH_W2.rte", "CH_D.rte", "GSI.plant.dat"], (1e-4, None)),
}
# fmt: on

#: A pack that starts with more water than this is no winter's snow, and counts as ice.
_LEAST_ICE_MM = 3000

_NODES = (1 + np.polynomial.chebyshev.chebpts1(5)) / 2
_QUARTIC = np.linalg.inv(np.vander(_NODES, increasing=True)).T


def otherwise(value: np.ndarray, default: Any) -> np.ndarray:
    return np.where(value <= 0, default, value)


def with_defaults(values: Values) -> Values:
    """Replace zeros that stand for defaults, and hold values within their limits."""
    values = values | {key: otherwise(values[key], default) for key, default in _DEFAULTS.items()}
    return values | {key: np.clip(values[key], *limits) for key, limits in _LIMITS.items()}


def _s_curve(x: np.ndarray, a: float, b: float) -> np.ndarray:
    return x / (x + np.exp(a - b * x))


def _s_curve_through(x1: Any, y1: Any, x2: Any, y2: Any) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.log(x1 / y1 - x1), np.log(x2 / y2 - x2)
    b = (first - second) / (x2 - x1)
    return first + b * x1, b


def heat_units(given: np.ndarray) -> np.ndarray:
    """SWAT takes fewer than 700 heat units to maturity for a mistake."""
    return np.where(given < 700, 1700, given)


def paved_curve_number(number: np.ndarray, project: Project, hru: Any = slice(None)) -> np.ndarray:
    """Raise a curve number for an urban HRU's impervious area."""
    paved, connected, urban = (project.values[f"{name}.mgt"][hru] for name in ("FIMP", "FCIMP", "URBCN2"))
    return number + np.where(paved < 0.3, (paved + connected) / 2, paved) * (urban - number)


def _damping(midpoint: np.ndarray, density: np.ndarray) -> Values:
    """Give the annual mean's weight in each layer's temperature, as a quartic in the soil's squared dryness.

    That is within 0.002 of SWAT's curves, which would cost an exponential for each layer and day.
    """
    deepest = 1000 + 2500 * density / (density + 686 * np.exp(-5.63 * density))
    relative_depth = (midpoint / deepest)[..., None] * (deepest[..., None] / 500) ** _NODES
    coefficients = np.moveaxis(_s_curve(relative_depth, -0.8669, 2.0775) @ _QUARTIC, -1, 0)
    return {f"damping_{power}": coefficient for power, coefficient in enumerate(coefficients)}


def soil_constants(v: Values, project: Project, month: int) -> tuple[Values, Values]:
    """Return the fields of layers, (set, hru, layer), and those of HRUs that follow from them.

    The top 10 mm become a separate layer. Shallower profiles end in layers without thickness, which
    pass on all that they get.
    """
    count = np.isfinite(project.values["SOL_Z.sol"]).sum(axis=1)[:, None]
    position = np.arange(count.max() + 1)
    source = np.clip(position - 1, 0, count - 1)
    rows = np.arange(len(count))[:, None]
    z, density, available, conductivity, clay = (
        v[f"SOL_{name}.sol"][:, rows, source] for name in ("Z", "BD", "AWC", "K", "CLAY")
    )
    bottom = np.maximum.accumulate(np.where(position == 0, 10, z), axis=-1)
    # A first layer of 10 mm or less is the top layer itself, and takes its place.
    thin = bottom[..., 1:2] <= 10.1
    later = np.minimum(position + (position > 0), position[-1])
    bottom, density, available, conductivity, clay = (
        np.where(thin, each[..., later], each) for each in (bottom, density, available, conductivity, clay)
    )
    thickness = np.diff(bottom, prepend=0, axis=-1)
    top, depth, real = bottom - thickness, bottom[..., -1:], thickness > 0
    last = real & (bottom == depth)

    porosity = 1 - density / 2.65
    wilting = 0.004 * clay * density
    wilting = np.where(wilting + available >= porosity, porosity - 0.05 - available, wilting)
    capacity, saturation = available * thickness, (porosity - wilting) * thickness
    drainable = porosity - wilting - available
    hillslope = otherwise(v["SLSOIL.hru"], v["SLSUBBSN.hru"])
    lateral = np.minimum(0.048 * conductivity * (v["HRU_SLP.hru"] / hillslope)[..., None] / drainable, 1)
    percolation = 1 - np.exp(-24 / np.maximum(2, drainable * thickness / conductivity))
    barrier = otherwise(v["DEP_IMP.hru"], v["DEPIMP_BSN.bsn"])[..., None]
    past_barrier = _s_curve(np.maximum(barrier - depth, 0) / 1000, 8.833, 2.598)
    percolation = percolation * np.where(last, past_barrier, 1)
    scale = real / np.maximum(lateral + percolation, 1)
    esco = otherwise(v["ESCO.hru"], v["ESCO.bsn"])[..., None]
    share = _s_curve(bottom, 2.374, 0.00713) - esco * _s_curve(top, 2.374, 0.00713)

    climate = {name: months[project.subbasin] for name, months in project.climate.items()}
    wetness = otherwise(v["FFCB.bsn"], _s_curve(climate["pr"].sum(axis=1), 9.043, 0.002135))
    water = np.minimum(capacity * wetness[..., None], saturation)
    mean_density = (density * thickness).sum(axis=-1) / depth[..., 0]
    layers = {
        "top": top,
        "bottom": bottom,
        "capacity": capacity,
        "per_capacity": real / np.maximum(capacity, 1e-9),
        "saturation": saturation,
        "lateral_rate": lateral * scale,
        "percolation_rate": percolation * scale,
        "passes_down": ~last,
        "evaporation_share": share * (real & (top < 500)),
        "water": water,
        "temperature": (climate["tasmax"] + climate["tasmin"])[:, month, None] / 2,
        **_damping((top + bottom) / 2, mean_density[..., None]),
    }
    travel_days = otherwise(v["LAT_TTIME.hru"], 10.4 * hillslope / conductivity.max(axis=-1))
    return layers, {
        "total_capacity": capacity.sum(axis=-1),
        "total_saturation": saturation.sum(axis=-1),
        "soil_water": water.sum(axis=-1),
        "depth": depth[..., 0],
        "soil_albedo": v["SOL_ALB.sol"][..., 0],
        "damping_scale": 1 / ((0.356 - 0.144 * mean_density) * depth[..., 0]),
        "lateral_release": 1 - np.exp(-1 / travel_days),
    }


def subbasin_constants(v: Values, project: Project, weather: Weather) -> tuple[Values, Values, Values]:
    """Return the fields of subbasins, (set, subbasin), and of their bands and packs, (set, subbasin, band).

    A subbasin without bands has one, with its gauges' weather as it is.
    """
    elevation, fraction = v["ELEVB.sub"], np.maximum(v["ELEVB_FR.sub"], 0)
    banded = (elevation[..., :1] > 0) & (fraction[..., :1] > 0)
    fraction = np.where(banded, fraction, np.arange(10) == 0)
    used = np.flatnonzero(fraction.any(axis=(0, 1)))[-1] + 1
    elevation, fraction = elevation[..., :used], fraction[..., :used]
    wet_days = np.maximum(project.climate["wet_days"].sum(axis=1), 1)
    above_pr = banded * (elevation - weather.pr_elevation_m[:, None]) / 1000
    above_tas = banded * (elevation - weather.tas_elevation_m[:, None]) / 1000
    bands = {
        "fraction": fraction,
        "warming": v["TLAPS.sub"][..., None] * above_tas,
        "extra_pr": (v["PLAPS.sub"] / wet_days)[..., None] * above_pr,
    }
    pack = np.where(banded, v["SNOEB.sub"][..., :used], v["SNO_SUB.sub"][..., None]) * (fraction > 0)
    packs = {"snow": pack * (pack <= _LEAST_ICE_MM), "ice": pack * (pack > _LEAST_ICE_MM)}

    monthly_tas = (project.climate["tasmax"] + project.climate["tasmin"]) / 2
    pressure = 101.3 - 0.01152 * v["ELEV.sub"] + 5.44e-7 * v["ELEV.sub"] ** 2
    shortest_day = 7.6394 * np.arccos(np.minimum(0.4348 * abs(np.tan(np.radians(v["LATITUDE.sub"]))), 1))
    cover_a, cover_b = _s_curve_through(v["SNO50COV.bsn"], 0.5, 0.95, 0.95)
    subbasins = {name: v[f"{name}.bsn"] for name in ("SFTMP", "SMTMP", "TIMP", "SNOCOVMX")} | {
        "banded": banded[..., 0],
        "warming": (fraction * bands["warming"]).sum(axis=-1),
        "gamma_lambda": 0.001013 * pressure / 0.622,
        "canopy_resistance": 1 / (1.4 - 0.4 * v["CO2.sub"] / 330),
        "annual_tas": monthly_tas.mean(axis=1),
        "annual_heat": np.maximum(np.maximum(monthly_tas, 0) @ LEAP_MONTH_DAYS, 0.01),
        "dormant_hours": shortest_day + v["DORM_HR.bsn"],
        "melt_mean": (v["SMFMX.bsn"] + v["SMFMN.bsn"]) / 2,
        "melt_swing": (v["SMFMX.bsn"] - v["SMFMN.bsn"]) / 2,
        "cover_a": cover_a,
        "cover_b": cover_b,
    }
    return subbasins, bands, packs


def month_constants(v: Values) -> Values:
    """Return the fields of calendar months, (set, subbasin, month)."""
    adjustments = {name: v[f"{name}.sub"] for name in ("TMPINC", "RADINC", "HUMINC")}
    return adjustments | {"pr_factor": 1 + v["RFINC.sub"] / 100}


def hru_constants(v: Values, project: Project, caps: GrowthCaps) -> Values:
    """Return the other fields of HRUs, (set, hru)."""
    sub = project.subbasin
    fraction = project.values["HRU_FR.hru"]
    subbasin_km2 = project.values["SUB_KM.sub"]
    km2 = np.maximum(fraction * subbasin_km2[sub], 1e-12)
    # Open water yields nothing, and SWAT spreads the land's yield over it.
    land = np.array(project.labels["land_use"]) != "WATR"
    land_fraction = np.maximum(1 - np.bincount(sub, fraction * ~land), 1e-6)[sub]
    overland = 0.0556 * (v["SLSUBBSN.hru"] * v["OV_N.hru"]) ** 0.6 / v["HRU_SLP.hru"] ** 0.3
    tributary = (0.62 * v["CH_L1.sub"] * v["CH_N1.sub"] ** 0.75 / v["CH_S1.sub"] ** 0.375)[:, sub]
    concentration_hours = overland + tributary * fraction / km2**0.125
    fertilised = project.operations[np.isin(project.operations[:, 1], FERTILISE), 0]
    growing = v["IGRO.mgt"] > 0
    direct = ("CN_FROZ.bsn", "CANMX.hru", "FCIMP.mgt", "RCHRG_DP.gw", "GWQMN.gw", "GW_REVAP.gw", "REVAPMN.gw")
    return {key.partition(".")[0]: v[key] for key in direct} | {
        "share": 1000 * km2 * land / land_fraction,
        "basin_share": km2 * land / max(km2 @ land, 1e-12),
        "fertilised_cap": caps.fertilised * np.isin(np.arange(len(sub)), fertilised),
        "CN2": paved_curve_number(v["CN2.mgt"], project),
        "runoff_release": 1 - np.exp(-otherwise(v["SURLAG.hru"], v["SURLAG.bsn"]) / concentration_hours),
        "EPCO": otherwise(v["EPCO.hru"], v["EPCO.bsn"]),
        "recharge_keep": np.exp(-1 / v["GW_DELAY.gw"]),
        "shallow_keep": np.exp(-v["ALPHA_BF.gw"]),
        "deep_keep": np.exp(-v["ALPHA_BF_D.gw"]),
        "shallow": v["SHALLST.gw"],
        "residue": v["RSDIN.hru"],
        "growing": growing,
        "heat": 0.1 * growing,
        "heat_units": heat_units(v["PHU_PLT.mgt"]),
        "lai": v["LAI_INIT.mgt"] * growing,
        "biomass": v["BIO_INIT.mgt"] * growing,
    }


def plant_constants(v: Values, used: np.ndarray, caps: GrowthCaps) -> Values:
    """Return the fields of some of the plants, (set, plant)."""
    p = {key.partition(".")[0]: value[:, used] for key, value in v.items() if key.endswith(".plant.dat")}
    early, early_lai, late_lai = (np.clip(p[name], 0.001, 0.999) for name in ("FRGRW1", "LAIMX1", "LAIMX2"))
    leaf_a, leaf_b = _s_curve_through(early, early_lai, np.maximum(p["FRGRW2"], early + 0.001), late_lai)
    # Classes 1 to 3 are legumes, which fix nitrogen; 4 and 5 are other annuals, and 6 perennials.
    by_class = [caps.fertilised, caps.crops, caps.grass, caps.trees]
    direct = "BIO_E HVSTI BLAI DLAI CHTMX T_OPT T_BASE GSI WAVP ALAI_MIN BIO_LEAF BM_DIEOFF"
    return {name: p[name] for name in direct.split()} | {
        "tree": p["IDC"] == 7,
        "perennial": np.isin(p["IDC"], (3, 6, 7)),
        "growth_cap": np.array(by_class)[np.searchsorted([3, 5, 6], p["IDC"])],
        "leaf_a": leaf_a,
        "leaf_b": leaf_b,
        "RDMX": 1000 * p["RDMX"],
        "EXT_COEF": otherwise(p["EXT_COEF"], 0.65),
        "vpd_slope": (1 - p["FRGMAX"]) / np.maximum(p["VPDFR"] - 1, 0.001),
    }


def reach_constants(v: Values, project: Project) -> Values:
    """Return the fields of reaches, (set, subbasin)."""
    width, depth, length = v["CH_W2.rte"], v["CH_D.rte"], v["CH_L2.rte"]
    bottom = otherwise(width - 2 * v["CH_SIDE.rte"] * depth, width / 2)
    side = (width - bottom) / (2 * depth)
    conveyance = np.sqrt(v["CH_S2.rte"]) / v["CH_N2.rte"]

    def manning(level: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        area, perimeter = (bottom + side * level) * level, bottom + 2 * level * np.hypot(1, side)
        return area, perimeter, conveyance * (area / perimeter) ** 0.6666

    area, perimeter, velocity = manning(depth)
    weights = v["MSK_CO1.bsn"] + v["MSK_CO2.bsn"]
    full = np.where(weights > 0, v["MSK_CO1.bsn"] / np.maximum(weights, 1e-9), 0.75)
    lag = length / 6 * (full / velocity + (1 - full) / manning(depth / 10)[2])
    x = v["MSK_X.bsn"]
    longest = np.where(v["IRTE.bsn"] > 0, 2 * lag * (1 - x), 24)
    hours = np.select([longest >= 24, longest >= 12, longest >= 6], [24, 12, 6], 1)
    first_hru = np.searchsorted(project.subbasin, np.arange(width.shape[1]))
    return {
        "length": length,
        "conveyance": conveyance,
        "bankfull_flow": area * velocity,
        "bottom": bottom,
        "side": side,
        "width": width,
        "bankfull_area": area,
        "bankfull_perimeter": perimeter,
        "CH_K2": v["CH_K2.rte"],
        "EVRCH": v["EVRCH.bsn"],
        "TRNSRCH": v["TRNSRCH.bsn"],
        "GW_REVAP": v["GW_REVAP.gw"][:, np.r_[first_hru[1:], len(project.subbasin)] - 1],
        "bank_release": 1 - np.exp(-otherwise(v["ALPHA_BNK.rte"], v["ALPHA_BF.gw"][:, first_hru])),
        "steps": 24 / hours,
        "inflow_weight": (hours - 2 * lag * x) / (longest + hours),
        "last_inflow_weight": (hours + 2 * lag * x) / (longest + hours),
        "last_outflow_weight": (longest - hours) / (longest + hours),
    }
