"""``model: swat``, on a user's project and on one built from invented terrain."""

import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from reconstruct.basins.load import load_basins
from reconstruct.basins.settings import BasinSettings
from reconstruct.core import records
from reconstruct.core.basin import Case
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.core.source import Files
from reconstruct.evaluation.metrics import nse
from reconstruct.example import land
from reconstruct.example.files import outlines
from reconstruct.example.region import Region, Valley
from reconstruct.io.swat.soils import read_soils
from reconstruct.models.conceptual import Calibration
from reconstruct.models.features import best_lag
from reconstruct.models.registry import model_from
from reconstruct.models.swat.forcing import weather_from
from reconstruct.models.swat.simple import LAND_USES, simple_project
from reconstruct.models.swat.simulator import SWAT

QUICK = {"kind": "swat", "folds": 2, "runs": 320}


def forcing_for(basin, years=4):
    time = pd.date_range("2001", f"{2000 + years}-12-31", name="time")
    noise, storms, wet = (np.random.default_rng(seed) for seed in range(3))
    sea_level = (
        16 - 11 * np.cos(2 * np.pi * (time.day_of_year.to_numpy() - 15) / 365) + noise.normal(0, 3, len(time))
    )
    tas = sea_level[:, None] - 0.0065 * basin.bands.elevation_m
    pr = (storms.exponential(8, len(time)) * (wet.random(len(time)) < 0.4))[:, None] + 0 * tas
    values = {"pr": pr, "tas": tas, "pet": np.maximum(0.17 * (tas + 5), 0)}
    return xr.Dataset(
        {name: (("time", "band"), x.astype("f4")) for name, x in values.items()}, {"time": time}
    )


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    """An invented basin with fields, forest, rock and ice, its settings, and its soil table."""
    folder = tmp_path_factory.mktemp("terrain")
    region = Region(
        (77.0, 42.0, 78.0, 43.0), (Valley("A", "A", "", 77.5, 42.5, 15, 1, 700, 4700, (0, 0)),), 1
    )
    region.write_raster(folder / "dem.tif", region.terrain[0].astype(np.int16))
    land.write(region, folder)
    (folder / "basins.geojson").write_text(outlines(region))
    given = {"file": "basins.geojson", "id": "id", "dem": "dem.tif", "land_cover": "land_cover.tif"}
    settings = BasinSettings.model_validate(given, context={"folder": folder})
    return load_basins(settings)[0], settings, folder / "soils.csv"


@pytest.fixture(scope="module")
def tabled(tmp_path_factory):
    """The basin of the invented TxtInOut folder."""
    path = tmp_path_factory.mktemp("table") / "basins.csv"
    path.write_text("id,area_km2,lat,lon,elevation_m\nA,50,46,8,1060\n")
    return load_basins(BasinSettings(file=str(path), id="id"))[0]


def test_a_simple_project_has_the_basins_area_land_uses_and_soils(mapped):
    basin, settings, soils = mapped
    model = model_from({"kind": "swat", "soils": str(soils)}, {"basins": settings})
    project = model.describe(Case(basin, forcing_for(basin), None)).project
    values, uses = project.values, np.array(project.labels["land_use"])
    km2 = values["HRU_FR.hru"] * values["SUB_KM.sub"][project.subbasin]
    elevation = values["ELEV.sub"][project.subbasin]
    assert km2.sum() == pytest.approx(basin.area_km2)
    assert km2[uses == "ice"].sum() == pytest.approx(basin.area_km2 * basin.bands.glacier_fraction.sum())
    assert set(uses) == {"forest", "grass", "crops", "bare", "ice"}
    assert 1600 < np.average(elevation, weights=km2 * (uses == "forest")) < 2600
    assert set(values["CN2.mgt"][uses == "crops"]) == {85}
    assert set(values["SOL_Z.sol"][uses == "grass", 1]) == {700}
    assert 0.1 < km2 @ values["HRU_SLP.hru"] / km2.sum() < 0.4


def test_a_simple_project_grows_leaves_every_year_and_melts_its_ice(mapped):
    basin, settings, _ = mapped
    forcing = forcing_for(basin)
    forcing["tas"] += 6
    project = simple_project(basin, forcing, dem=settings.dem, land_cover=settings.land_cover)
    run = SWAT(project, {}, weather=weather_from(forcing, basin, project), spin_up_years=3).details(
        np.empty((1, 0))
    )
    assert run.pr.mean() == pytest.approx(float(forcing.pr.mean()), rel=1e-3)
    assert (run.lai.groupby("time.year").max() > 1.5).all()
    assert (run.lai.groupby("time.year").min() < 0.6).all()
    assert run.snowmelt.sum() > run.snowfall.sum()
    # Some of the ice's loss evaporates, and some of the snow sublimates.
    assert run.runoff_ice.sum() == pytest.approx(float(run.snowmelt.sum() - run.snowfall.sum()), rel=0.1)


def test_soils_of_one_land_use_divide_it(tabled, tmp_path):
    path = tmp_path / "soils.csv"
    heading = (
        "Basin;Soil;Share;Group;Depth (mm);Bulk density g/cm3;Available water;Conductivity mm/h;Clay percent"
    )
    rows = ["A;sand;3;a;500;1,5;0,08;90;4", "A;clay;1;D;800;1,3;0,2;2;50", "B;peat;1;D;900;0,3;0,4;9;9"]
    path.write_text("\n".join([heading, *rows]))
    project = simple_project(tabled, forcing_for(tabled), soils=Files(file=str(path)))
    assert dict(zip(project.values["CN2.mgt"], project.values["HRU_FR.hru"], strict=True)) == {
        49: 0.75,
        84: 0.25,
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.19", "19", "line 3: available_water must be from"),
        (",250,", ",0.25,", "line 3: depth_mm"),
        (",250,", ",1100,", "two layers of one depth"),
        ("bare", "bar", "did you mean 'bare'"),
        ("clay_percent", "sand", "no column 'clay_percent'"),
    ],
)
def test_a_faulty_soil_table_is_explained(tmp_path, old, new, message):
    (tmp_path / "soils.csv").write_text(land.SOILS.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_soils(str(tmp_path / "soils.csv"), "A", list(LAND_USES))


def invented_case(model, basin):
    forcing = forcing_for(basin)
    simulator = model.simulator(basin, forcing)
    flow = simulator(simulator.space.from_unit(np.full((1, len(simulator.space)), 0.35)))[0]
    return Case(basin, forcing, Observations.from_series(pd.Series(flow, simulator.time)["2002":]))


def test_a_saved_model_recovers_its_flow_and_extends_it_without_the_folder(txtinout, tabled, tmp_path):
    folder = shutil.copytree(txtinout, tmp_path / "TxtInOut")
    model = model_from(QUICK | {"project": "TxtInOut"}, {"folder": tmp_path})
    case = invented_case(model, tabled)
    fitted = records.loads(records.dumps(model.fit(case, model.prepare(case, 0), [], 0)), Calibration)
    shutil.rmtree(folder)
    model = model_from(model.model_dump(mode="json"))
    short, long = (model.predict(tabled, forcing_for(tabled, years), fitted, []) for years in (4, 6))
    assert nse(short["held_out"][365:].to_numpy(), case.observed.value) > 0.9
    np.testing.assert_array_equal(long["runoff"][: short.sizes["time"]], short["runoff"])


def test_calibration_and_the_published_series_agree_despite_their_different_starts(txtinout, tabled):
    model, forcing = model_from(QUICK | {"project": str(txtinout)}), forcing_for(tabled, 30)
    whole = model.simulator(tabled, forcing)
    late = model.simulator(tabled, forcing, tuple(day.date() for day in whole.time[[-730, -1]]))
    sets = whole.space.from_unit(np.random.default_rng(0).random((8, len(whole.space))))
    # Where revap takes nearly all the recharge, the aquifer remembers a little beyond the spin-up.
    np.testing.assert_allclose(late(sets).mean(axis=1), whole(sets)[:, -730:].mean(axis=1), atol=0.03)


def test_a_recipes_model_keeps_a_point_source_and_gauges_the_outflow_of_a_reservoir(
    txtinout, tabled, tmp_path
):
    folder = shutil.copytree(txtinout, tmp_path / "TxtInOut")
    fig = (folder / "fig.fig").read_text("latin-1").partition("finish")[0]
    fig += "reccnst       11     6     1\n          1p.dat\nadd            5     7     5     6\n"
    (folder / "fig.fig").write_text(
        fig + "routres        3     8     1     7\n          dam.res\n", "latin-1"
    )
    (folder / "1p.dat").write_text("Invented\n" * 6 + "5.0E+05", "latin-1")
    # It starts full, and may release 1 m3/s at most, which is 1.728 mm a day.
    lines = {2: "2", 8: "100", 9: "100", 16: "1 " * 6, 18: "1 " * 6, 23: "9"}
    (folder / "dam.res").write_text("\n".join(lines.get(n, "0 " * 6) for n in range(1, 37)), "latin-1")
    model = model_from(QUICK | {"project": str(folder)})
    case = invented_case(model, tabled)
    saved = model.restored(records.plain(records.dumps(model.describe(case))))
    shutil.rmtree(folder)
    simulator = model.build(tabled, case.forcing, None, saved)
    np.testing.assert_allclose(simulator(simulator.space.default[None]), 1.728, rtol=1e-5)


def test_snow_that_never_melts_is_bounded_unless_the_model_was_saved_without_a_bound(txtinout, tabled):
    model = model_from(QUICK | {"project": str(txtinout), "changes": {"v__TLAPS.sub": -50}})
    case, forcing = invented_case(model, tabled), forcing_for(tabled, 30)
    saved = records.plain(records.dumps(model.describe(case)))
    older = {name: value for name, value in saved.items() if name != "most_snow_mm"}
    simulators = (model.build(tabled, forcing, None, model.restored(setup)) for setup in (saved, older))
    bounded, piled = (simulator.details(simulator.space.default) for simulator in simulators)
    # The frozen band covers 30% of the basin.
    assert bounded["swe"].max() < 0.3 * 5000 + 500
    assert piled["swe"].max() > 3 * bounded["swe"].max()
    assert float(bounded["runoff"].mean()) == pytest.approx(float(piled["runoff"].mean()), rel=1e-3)


def test_a_model_on_its_own_weather_refuses_other_forcing(txtinout, tabled):
    model = model_from(QUICK | {"project": str(txtinout), "weather": "project", "runs": 64})
    case = invented_case(model, tabled)
    with pytest.raises(InputError, match="weather: recipe"):
        model.predict(tabled, case.forcing * 1.1, model.prepare(case, 0), [])


def test_a_project_of_another_area_is_refused(txtinout, tabled):
    with pytest.raises(InputError, match="drains 30 km2 at reach_1, but the basin has 50"):
        model_from({"kind": "swat", "project": str(txtinout), "reach": 1}).simulator(
            tabled, forcing_for(tabled)
        )


@pytest.mark.parametrize(("variable", "summed"), [("tas", False), ("pr", False), ("pr", True)])
def test_input_selection_finds_a_planted_lag(tabled, variable, summed):
    forcing = forcing_for(tabled).drop_vars("pet")
    series = forcing[variable][:, 0].to_series()
    flow = series.rolling(18).sum() if summed else series.shift(17)
    chosen = best_lag(Case(tabled, forcing, Observations.from_series(flow["2002":])))
    assert (chosen.variable, chosen.lag, chosen.summed) == (variable, 17, summed)


def test_a_calibration_follows_from_its_inputs_alone(tabled):
    model = model_from(QUICK | {"runs": 128, "search": "sufi2"})
    case = invented_case(model, tabled)
    others = [
        Case(tabled, case.forcing * 1.3, case.observed),
        Case(tabled, case.forcing, case.observed.scaled(2)),
    ]
    first, again, *different = (model.prepare(given, 0).parameters for given in [case, case, *others])
    np.testing.assert_array_equal(first, again)
    assert not any(np.array_equal(first, other) for other in different)
