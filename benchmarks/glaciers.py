"""A quick HBV's glaciers beside inventories and balances that it was not given."""

import tempfile
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from benchmarks.real_data import DATA, read_recipe
from benchmarks.tables import Rows, Tables
from reconstruct import open_study
from reconstruct.climate.weather import warmed
from reconstruct.core.basin import Case
from reconstruct.models.conceptual import Calibration
from reconstruct.models.contract import fitting_view
from reconstruct.models.hbv.model import Hbv

MODEL = Hbv(folds=3, runs=1280)
SURVEYS = (1931, 1973, 2010)
#: The Swiss basins that count have at least this share of ice.
ICY = 0.02


def cases(recipe: dict[str, Any]) -> list[Case]:
    with tempfile.TemporaryDirectory() as scratch, open_study(recipe, scratch, 1) as study:
        return [site.case() for site in study.sites.values() if site.basin.bands.glacier_fraction.sum() > ICY]


def calibrated(case: Case) -> Calibration:
    return MODEL.prepare(fitting_view(case), seed=0)


def ice(case: Case, fitted: Calibration) -> xr.Dataset:
    return MODEL.details(case.basin, case.forcing, fitted).mean("set")


def rhone_row(label: str, areas_km2: list[float], balance_mm: Any, degc: str = "") -> dict[str, Any]:
    row = {"Ice": label} | {
        f"{year}, km2": f"{km2:.1f}" for year, km2 in zip(SURVEYS, areas_km2, strict=True)
    }
    for first, last in ((1982, 2000), (2007, 2020)):
        balances = [balance_mm.get(year, np.nan) for year in range(first, last + 1)]
        row[f"{first}-{last}, mm a year"] = None if np.isnan(balances).any() else f"{np.mean(balances):.0f}"
    return row | {"Shift over the ice, degC": degc}


def rhone() -> tuple[Rows, Rows]:
    recipe, folder = read_recipe("rhone_century"), DATA / "swiss_alpine" / "ch_rhone_gletsch" / "glaciers"
    recipe["basins"]["glaciers"] |= {
        "other_years": {year: f"{folder}/sgi_{year}.shp" for year in SURVEYS},
        "mass_balance": f"{folder}/massbalance_fixdate.csv",
    }
    [informed] = cases(recipe)
    glacier = informed.basin.glacier
    alone = replace(informed.basin, glacier=replace(glacier, other_areas_km2={}, mass_balance_mm={}))
    rows = [rhone_row("Measured", [glacier.other_areas_km2[y] for y in SURVEYS], glacier.mass_balance_mm)]
    given = {"Given all of these": informed, "Given the 2016 inventory alone": replace(informed, basin=alone)}
    for label, case in given.items():
        run = ice(case, fitted := calibrated(case))
        areas, shift = run["glacier_area_km2"].sel(year=np.add(SURVEYS, 1)), run["ice_warming_degc"]
        degc = f"{shift.min():+.1f} to {shift.max():+.1f}"
        rows.append(rhone_row(label, areas.to_numpy(), run["mass_balance_mm"].to_series(), degc))

    recent, warming = replace(case, forcing=case.forcing.sel(time=slice("1981", None))), []
    for degc in (0, 4):
        run = ice(replace(recent, forcing=warmed(recent.forcing, alone, degc)), fitted)
        mass = run["ice"].to_numpy() * alone.area_km2 / 1e6
        warming.append(
            {
                "Warming, degC": degc,
                "Ice in 1981, km3 of water": f"{mass[0]:.2f}",
                "In 2020": f"{mass[-1]:.2f}",
                "Runoff, mm a year": f"{365.25 * run['runoff'].mean():.0f}",
            }
        )
    return rows, warming


def swiss() -> Rows:
    mapped, rows = xr.load_dataset(DATA / "camels_ch" / "camels_ch.nc")["glacier_area"], []
    for case in cases(read_recipe("camels_ch")):
        area, known = ice(case, calibrated(case))["glacier_area_km2"], mapped.sel(basin=case.basin.id)
        known = known.to_series().rename(lambda date: getattr(date, "year", date)).groupby(level=0).mean()
        rows.append((float(area.sel(year=1982) / area.sel(year=2017)), known[1981] / known[2016]))
    simulated, measured = np.transpose(rows)
    miss = np.abs(simulated / measured - 1)
    return [
        {
            "Basins": len(rows),
            "Median area in 1981, times that in 2016": f"{np.median(simulated):.2f}",
            "In CAMELS-CH": f"{np.median(measured):.2f}",
            "Median error": f"{np.median(miss):.0%}",
            "Largest": f"{miss.max():.0%}",
        }
    ]


def measure() -> Tables:
    history, warming = rhone()
    yield "rhone", history
    yield "warming", warming
    yield "swiss", swiss()
