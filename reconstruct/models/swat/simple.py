"""A project for users who have none: a subbasin for each elevation band, and one reach.

Each band has an HRU for each land use and soil. PET is the recipe's. Slopes come from the DEM or the relief,
and the channel's size from the area. Plants are perennial and fertilised. Ice has a fixed area and never runs
out.

| Land use | Curve numbers A-D (TR-55) | Largest LAI | Roots (m) | Overland n | Default soil |
|---|---|---|---|---|---|
| `forest` | 36, 60, 73, 79 | 5 | 3 | 0.4 | loam |
| `grass` | 49, 69, 79, 84 | 3 | 1 | 0.15 | loam |
| `crops` | 67, 78, 85, 89 | 3.5 | 1.5 | 0.14 | loam |
| `urban` | 77, 85, 90, 92 | 1 | 0.5 | 0.05 | loam |
| `bare`, `ice` | 77, 86, 91, 94 | 0 | 0 | 0.05 | gravel |

Loam is 1,000 mm of group B with 139 mm of available water; gravel is 300 mm with 18 mm.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from reconstruct.basins.settings import LandCoverSettings
from reconstruct.core.basin import Basin
from reconstruct.core.source import Files
from reconstruct.io.swat.layout import LINES, PLANT_WORDS, ROWS
from reconstruct.io.swat.project import FERTILISE, GIVEN_PET, LEAP_MONTH_DAYS, OPERATION, Project, Reach
from reconstruct.io.swat.soils import MOST_LAYERS, PROPERTIES, Soil, read_soils
from reconstruct.models.swat.days import sun
from reconstruct.models.swat.ground import survey


class LandUse(NamedTuple):
    """A land use's values. Curve numbers are those of TR-55 (USDA 1986) for hydrologic groups A to D."""

    curve_numbers: tuple[int, int, int, int]
    roughness: float
    lai: float = 0.0
    roots_m: float = 0.0
    base_degc: float = 0.0


LAND_USES = {
    "forest": LandUse((36, 60, 73, 79), 0.4, lai=5, roots_m=3),
    "grass": LandUse((49, 69, 79, 84), 0.15, lai=3, roots_m=1),
    "crops": LandUse((67, 78, 85, 89), 0.14, lai=3.5, roots_m=1.5, base_degc=8),
    "urban": LandUse((77, 85, 90, 92), 0.05, lai=1, roots_m=0.5),
    "bare": LandUse((77, 86, 91, 94), 0.05),
    "ice": LandUse((77, 86, 91, 94), 0.05),
}

LOAM = Soil("B", np.array([[300, 1.3, 0.16, 30, 20], [1000, 1.45, 0.13, 12, 22]]))
GRAVEL = Soil("B", np.array([[300, 1.6, 0.06, 60, 5]]))

#: Land uses that cover less of the basin in a band join the band's others.
SMALLEST_SHARE = 0.005

#: SWAT has no glaciers. Ice is a pack of this many mm, which never runs out.
ICE_MM = 1e7

# fmt: off
_DEFAULTS = {
    "IPET.bsn": GIVEN_PET, "SFTMP.bsn": 1, "SMTMP.bsn": 0.5, "SMFMX.bsn": 4.5, "SMFMN.bsn": 4.5,
    "TIMP.bsn": 1, "SNOCOVMX.bsn": 1, "SNO50COV.bsn": 0.5, "SURLAG.bsn": 4, "EVRCH.bsn": 1,
    "DORM_HR.bsn": 0.2,
    "CH_N1.sub": 0.05, "CH_S1.sub": 0.02, "CH_N2.rte": 0.05, "CH_S2.rte": 0.005, "ALPHA_BNK.rte": 0.5,
    "SLSUBBSN.hru": 50, "ESCO.hru": 0.95, "EPCO.hru": 1, "SURLAG.hru": 4, "SOL_ALB.sol": 0.15,
    "SHALLST.gw": 1000, "GWQMN.gw": 1000, "REVAPMN.gw": 750, "GW_DELAY.gw": 31, "ALPHA_BF.gw": 0.048,
    "GW_REVAP.gw": 0.02, "RCHRG_DP.gw": 0.05, "ALPHA_BF_D.gw": 0.01,
    **{f"{name}.plant.dat": value for name, value in {
        "BIO_E": 20, "FRGRW1": 0.05, "LAIMX1": 0.05, "FRGRW2": 0.4, "LAIMX2": 0.95, "DLAI": 0.99, "CHTMX": 1,
        "T_OPT": 22, "GSI": 0.005, "VPDFR": 4, "FRGMAX": 0.75, "WAVP": 8, "BIO_LEAF": 0.9, "BM_DIEOFF": 0.9,
    }.items()},
}
# fmt: on


def simple_project(
    basin: Basin,
    forcing: xr.Dataset,
    dem: Files | None = None,
    land_cover: LandCoverSettings | None = None,
    soils: Files | None = None,
    classes: Mapping[Any, Sequence[str]] | None = None,
) -> Project:
    """Build a project whose HRUs are the land uses and soils of each band.

    It has no weather of its own, and takes PET as given: run it on `weather_from`. `forcing` only gives
    the monthly statistics. `classes` lists the land cover's classes of ``forest``, ``crops`` and ``urban``.
    """
    slopes, shares = survey(basin, dem, land_cover, classes or {})
    listed = read_soils(soils.paths(basin.id)[0], basin.id, list(LAND_USES)) if soils else []
    bands: list[int] = []
    sizes, hrus = [], []
    for band in range(len(basin.bands)):
        for uses in (list(LAND_USES)[:-1], ["ice"]):
            cover = {use: shares[use][band] for use in uses}
            if (size := sum(cover.values())) < 1e-9:
                continue
            least = min(SMALLEST_SHARE, max(cover.values()))
            cover = {use: share for use, share in cover.items() if share >= least}
            for use, share in cover.items():
                under = _soils_under(use, listed)
                scale = share / sum(cover.values()) / sum(soil.share for soil in under)
                hrus += [(len(bands), use, soil, scale * soil.share) for soil in under]
            bands.append(band)
            sizes.append(size * basin.area_km2)
    subbasins, uses, profiles, fractions = map(list, zip(*hrus, strict=True))
    subbasin, plant = np.array(subbasins), np.array([list(LAND_USES).index(use) for use in uses])
    curve_numbers, roughness, lai, roots, base = map(np.array, zip(*LAND_USES.values(), strict=True))
    climate = _climate(basin, forcing, bands)
    monthly_tas = (climate["tasmax"] + climate["tasmin"])[subbasin] / 2
    layers = np.full((len(hrus), MOST_LAYERS, len(PROPERTIES)), np.nan)
    for profile, soil in zip(layers, profiles, strict=True):
        profile[: len(soil.layers)] = soil.layers
    icy = np.bincount(subbasin, np.array(uses) == "ice") > 0
    # Hack's law for length, and the regional curves that ArcSWAT uses for width and depth.
    given = _DEFAULTS | {
        "SUB_KM.sub": sizes,
        "LATITUDE.sub": basin.lat,
        "ELEV.sub": basin.bands.elevation_m[bands],
        "SNO_SUB.sub": ICE_MM * icy,
        "CH_L1.sub": 1.27 * basin.area_km2**0.6,
        "CH_L2.rte": 1.27 * basin.area_km2**0.6 / 2,
        "CH_W2.rte": 1.29 * basin.area_km2**0.6,
        "CH_D.rte": 0.13 * basin.area_km2**0.4,
        "HRU_FR.hru": fractions,
        "HRU_SLP.hru": slopes[bands][subbasin],
        "OV_N.hru": roughness[plant],
        "CN2.mgt": curve_numbers[plant, ["ABCD".index(soil.group) for soil in profiles]],
        "IGRO.mgt": lai[plant] > 0,
        "PLANT_ID.mgt": plant + 1,
        "PHU_PLT.mgt": np.maximum(np.maximum(monthly_tas - base[plant, None], 0) @ LEAP_MONTH_DAYS, 700),
        "ICNUM.plant.dat": np.arange(len(LAND_USES)) + 1,
        "IDC.plant.dat": [7 if use == "forest" else 6 for use in LAND_USES],
        "ALAI_MIN.plant.dat": 0.15 * lai,
        "BLAI.plant.dat": lai,
        "RDMX.plant.dat": roots,
        "T_BASE.plant.dat": base,
        **{f"{name}.sol": layers[..., column] for column, name in enumerate(PROPERTIES)},
    }
    values = {key: blank + given.get(key, 0) for key, blank in _blank(len(bands), len(hrus)).items()}
    values["SOL_ALB.sol"][np.isnan(layers[..., 0])] = np.nan
    # Nothing suggests that these plants lack nutrients, so they all count as fertilised.
    operations = np.zeros((len(hrus), len(OPERATION)))
    operations[:, 0], operations[:, 1] = np.arange(len(hrus)), FERTILISE[0]
    labels = {"group": [soil.group for soil in profiles], "land_use": uses}
    labels |= {name: [""] * len(hrus) for name in ("texture", "slope")}
    reach = Reach(0, list(range(len(bands))), [])
    return Project(values, subbasin, labels, operations, [reach], climate, first_year=0)


def _soils_under(use: str, soils: list[Soil]) -> list[Soil]:
    listed = [soil for soil in soils if soil.land_use == use]
    if not LAND_USES[use].lai:
        return listed or [GRAVEL]
    return listed or [soil for soil in soils if not soil.land_use] or [LOAM]


def _blank(subbasins: int, hrus: int) -> dict[str, np.ndarray]:
    """Return zeros for all the values of a project."""
    rows = {"bsn": 1, "sub": subbasins, "rte": subbasins, **dict.fromkeys(["hru", "gw", "mgt"], hrus)}
    blank = {f"{name}.{kind}": np.zeros(count) for kind, count in rows.items() for name in LINES[kind]}
    blank |= {f"{name}.mgt": np.zeros(hrus) for name in ("FIMP", "FCIMP", "URBCN2")}
    blank |= {f"{name}.plant.dat": np.zeros(len(LAND_USES)) for name in PLANT_WORDS}
    for kind, count in {"sub": subbasins, "sol": hrus}.items():
        for name, row in ROWS[kind].items():
            blank[f"{name}.{kind}"] = np.zeros((count, len(row.lines) * row.per_line))
    return blank


def _climate(basin: Basin, forcing: xr.Dataset, bands: list[int]) -> dict[str, np.ndarray]:
    """Take monthly means of temperature and precipitation, and assume a moderate climate for the rest."""
    month = forcing.indexes["time"].month.to_numpy() - 1

    def monthly(values: np.ndarray) -> np.ndarray:
        means = [values[month == m if m in month else ...].mean(axis=0) for m in range(12)]
        return np.stack(means, axis=1)[bands]

    tas, pr = (forcing[name].to_numpy().astype(float) for name in ("tas", "pr"))
    everywhere = np.ones((len(bands), 12))
    return {
        "tasmax": monthly(tas) + 5,
        "tasmin": monthly(tas) - 5,
        "pr": monthly(pr) * LEAP_MONTH_DAYS,
        "wet_days": monthly(pr > 0) * LEAP_MONTH_DAYS,
        "radiation": 0.65 * sun(np.array([basin.lat]), np.arange(15, 366, 30.5))[0] * everywhere,
        "humidity": 0.7 * everywhere,
        "wind": 2 * everywhere,
    }
