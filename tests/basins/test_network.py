"""The river network, from a column or from outlines, and the tables that rest on it."""

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

from reconstruct.basins.load import load_basins
from reconstruct.basins.settings import BasinSettings
from reconstruct.core.errors import InputError
from reconstruct.postprocess.regional.nesting import nested_balance


def links(path, **settings):
    return {basin.id: basin.downstream for basin in load_basins(BasinSettings(file=str(path), **settings))}


def table(folder, heading, *below):
    rows = [f"0{at},{100 * at},47,9,500,{name}" for at, name in enumerate(below, 1)]
    (folder / "basins.csv").write_text("\n".join([f"id,area_km2,lat,lon,elevation_m,{heading}", *rows]))
    return folder / "basins.csv"


@pytest.mark.parametrize("outlet", ["", "03", "-1", "sea"])
def test_a_column_leads_past_basins_that_are_left_out(tmp_path, outlet):
    path = table(tmp_path, "next", "02", "03", outlet)
    assert links(path, downstream="next") == {"01": "02", "02": "03", "03": ""}
    assert links(path, downstream="next", only=("01", "03")) == {"01": "03", "03": ""}


def test_a_river_that_runs_in_a_circle_is_refused(tmp_path):
    with pytest.raises(InputError, match="in a circle, from 02 to 03 to 02"):
        links(table(tmp_path, "Downstream", "02", "03", "02"))


def test_outlines_give_the_smallest_basin_that_holds_each(tmp_path):
    shapes = [shapely.box(9, 47, 9 + width, 47.1) for width in (0.1, 0.3, 0.2)] + [
        shapely.box(9.3, 47, 9.4, 47.1)
    ]
    gpd.GeoDataFrame({"id": list("ABCD")}, geometry=shapes, crs=4326).to_file(tmp_path / "basins.geojson")
    assert links(tmp_path / "basins.geojson") == {"A": "C", "B": "", "C": "B", "D": ""}


def test_water_that_is_lost_on_the_way_is_contradicted_only_where_the_gauges_lose_none():
    def flows(lower, months=24):
        return pd.DataFrame(np.tile([lower, 1.0, 2.0], (months, 1)))

    balance = nested_balance(flows(2.7), flows(3.3))
    assert (balance["verdict"], balance["observed_ratio"], balance["months_wrongly_short"]) == (
        "contradicted",
        1.1,
        1,
    )
    assert nested_balance(flows(2.7), flows(2.8))["verdict"] == "confirmed"
    assert nested_balance(flows(2.7), flows(3.3, months=5))["verdict"] == "unverified"
