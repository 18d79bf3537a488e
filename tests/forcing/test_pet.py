import numpy as np
import pytest

from reconstruct.forcing import pet
from reconstruct.forcing.build import basin_forcing
from reconstruct.io.grids.products import saturation_kpa


def reference(tasmin, tasmax, vapour_kpa, solar_mj, wind_2m, elevation_m, lat, day):
    saturation = (saturation_kpa(tasmin) + saturation_kpa(tasmax)) / 2
    return pet.penman_monteith(
        tasmin=tasmin,
        tasmax=tasmax,
        hurs=100 * vapour_kpa / saturation,
        solar_mj=solar_mj,
        top_mj=pet.extraterrestrial_radiation(lat, day),
        wind_2m=wind_2m,
        pressure_kpa=pet.standard_pressure_kpa(elevation_m),
        elevation_m=elevation_m,
    )


def test_fao_56_example_18_brussels_on_6_july():
    assert pet.extraterrestrial_radiation(50.8, 187) == pytest.approx(41.09, abs=0.01)
    wind = 10 / 3.6 * pet.WIND_AT_2_M
    assert wind == pytest.approx(2.078, abs=0.001)
    assert reference(12.3, 21.5, 1.409, 22.07, wind, 100, 50.8, 187) == pytest.approx(3.88, abs=0.01)


def test_fao_56_example_17_bangkok_in_april():
    # The example's 5.72 takes a month's soil heat flux, 0.14 MJ/m2, from the net radiation.
    assert reference(25.6, 34.8, 2.85, 22.65, 2.0, 2, 13.73, 105) == pytest.approx(
        5.72 + 0.408 * 0.14 * 0.685, abs=0.01
    )


@pytest.mark.parametrize(("lat", "day", "expected"), [(75, 355, 0), (75, 172, 43.9), (-20, 246, 32.2)])
def test_top_of_atmosphere_radiation_and_finite_pet(lat, day, expected):
    assert pet.extraterrestrial_radiation(lat, day) == pytest.approx(expected, abs=0.1)
    assert 0 <= reference(-5, 3, 0.4, 0.4 * expected, 3, 100, lat, day) < 4


def test_every_band_follows_fao_56_at_its_own_temperature_and_elevation(mountains, weather):
    (basin, *_), dem = mountains
    given = weather(366)
    tas, rng = given["tas"], np.random.default_rng(1)
    spans = {"hurs": ("%", 30, 90), "rsds": ("W m-2", 90, 140), "sfcWind": ("m s-1", 1, 6)}
    given |= {
        name: tas.copy(data=rng.uniform(*span[1:], tas.shape)).assign_attrs(units=span[0])
        for name, span in spans.items()
    }
    given |= {"tasmin": (tas - 4).assign_attrs(units="K"), "tasmax": (tas + 5).assign_attrs(units="K")}
    forcing = basin_forcing(given, [basin], dem=dem)[basin.id]
    assert forcing.attrs["pet_method"] == "penman-monteith"
    shorter = basin_forcing({name: array[:101] for name, array in given.items()}, [basin], dem=dem)[basin.id]
    assert shorter.identical(forcing.isel(time=slice(101)))
    for band, elevation in enumerate(basin.bands.elevation_m):
        days = forcing.isel(band=band).to_dataframe().astype(float)
        tasmin, tasmax = days.tas - 4, days.tas + 5
        vapour_kpa = days.hurs / 100 * (saturation_kpa(tasmin) + saturation_kpa(tasmax)) / 2
        solar_mj, wind_2m, day = days.rsds * 0.0864, days.sfcwind * 0.748, days.index.day_of_year
        expected = reference(tasmin, tasmax, vapour_kpa, solar_mj, wind_2m, elevation, basin.lat, day)
        np.testing.assert_allclose(days.pet, expected, atol=0.002)
    np.testing.assert_allclose(pet.add_pet(forcing.drop_vars("pet"), basin).pet, forcing.pet, atol=1e-5)


def test_equal_extremes_still_evaporate_and_the_method_is_recorded(build, grid):
    same = grid([14, 15, 16], "degC", start="2000-07-01")
    forcing, notes = build(tas=None, tasmin=same, tasmax=same, hurs=grid(60, "%", start="2000-07-01"))
    # From pyet 1.5.0's oudin at 40.25 N, whose latent heat varies with temperature.
    np.testing.assert_allclose(forcing.pet[:, 0], [3.204, 3.373, 3.541], rtol=0.01)
    assert forcing.attrs["pet_method"] == "oudin"
    assert "also needs rsds, sfcwind" in notes and "tasmin equals tasmax" in notes


def test_given_pet_is_used_and_ecmwf_sign_is_turned(build, grid):
    forcing, _ = build(pet=grid([-0.001, -0.002, -0.003], "m", name="pev"))
    np.testing.assert_allclose(forcing.pet[:, 0], [1, 2, 3], rtol=1e-6)
    assert forcing.attrs["pet_method"] == "given"
