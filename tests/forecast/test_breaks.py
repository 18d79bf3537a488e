"""An invented gauge whose new rating doubles the flow from 2002 on."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

import reconstruct


@pytest.fixture
def hindcast(river, tmp_path):
    # The invented decade, twice over.
    days = pd.date_range(end="2009-12-31", periods=2 * len(river.discharge), name="date")
    table = river.forcing.isel(band=0).to_dataframe().assign(flow=river.discharge)
    table = pd.concat([table, table]).set_axis(days)
    (tmp_path / "basins.csv").write_text("id,area_km2,lat,lon,elevation_m\nA,172.8,42,75,2000\n")

    def source(name, units):
        return {"file": str(tmp_path / "A.csv"), "variable": name, "units": units}

    recipe = {
        "name": "creek",
        "basins": {"file": str(tmp_path / "basins.csv"), "id": "id"},
        "forcing": {"pr": source("pr", "mm/day"), "tas": source("tas", "degC")},
        "gauges": source("flow", "m3/s") | {"file": str(tmp_path / "{basin}.csv")},
        "forecast": river.quick | {"model": "ann"},
    }

    def run(until="2009", **keys):
        rerated = table.assign(flow=table["flow"] * np.where(days >= "2002-01-01", 1, 0.5))
        rerated.assign(flow=rerated["flow"][:until]).to_csv(tmp_path / "A.csv")
        result = reconstruct.hindcast(recipe | keys, tmp_path, workers=1)
        model = reconstruct.load_forecaster(result.folder / "models" / "A.safetensors")
        return model.trained, result.forecasts.indexes["issue_time"][0].date()

    return run


def test_a_forecast_is_trained_and_tested_after_the_break_unless_the_recipe_says_otherwise(hindcast):
    trained, tested_from = hindcast()
    assert date(2001, 10, 1) <= tested_from < trained[0] < date(2005, 1, 1)
    assert trained[1] == date(2009, 12, 31)
    assert hindcast(breaks={"fit": "before"})[0][1] < date(2002, 4, 1)


def test_a_model_from_before_a_break_is_replaced_once_the_record_shows_it(hindcast):
    split = {"test": [1990, 1993]}
    assert hindcast("2001", split=split)[0] == (date(1994, 1, 1), date(2001, 12, 31))
    trained, tested_from = hindcast(split=split)
    assert date(2001, 10, 1) <= trained[0] <= date(2002, 4, 1)
    assert tested_from == date(1990, 1, 1)
