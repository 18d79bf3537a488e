"""Ranking models, and drawing them beside a gauge. All values are invented."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from reconstruct.core.periods import Observations, Split
from reconstruct.evaluation.ranking import efficiency_distance
from reconstruct.postprocess.comparison import joined_tables, rank_table, score_model, series_table
from reconstruct.report.figures.comparison import colours_of, hydrograph_figure, scatter_figure

TIME = pd.date_range("2001-01-01", "2004-12-31", name="time")
FLOW = pd.Series(np.random.default_rng(0).gamma(0.5, 10, len(TIME)), TIME)
SPLIT = Split((date(2002, 1, 1), date(2004, 12, 31)), (date(2001, 1, 1), date(2001, 12, 31)))
NOISE = FLOW.std() * np.resize([1, -1], len(TIME))


def scored(label, flow, observed=None, basin="A"):
    prediction = xr.Dataset({"runoff": flow, "held_out": flow})
    return score_model(basin, label, prediction, observed or Observations.from_series(FLOW), SPLIT)


def ranked(flows, method="efficiency"):
    return rank_table(joined_tables(scored(*item).tables for item in flows.items()), method)


def test_a_trifling_bias_decides_only_the_compromise():
    flows = {
        "best": 1.01 * FLOW + 0.3 * NOISE,
        "next": 1.02 * FLOW + 0.4 * NOISE,
        "worst": FLOW + 0.41 * NOISE,
    }
    ranking = ranked(flows)
    assert ranking.index.tolist() == ["best", "next", "worst"]
    assert ranking["beats_next"].tolist()[:2] == [1, 1]
    assert ranked(flows, "compromise").index.tolist() == ["best", "worst", "next"]
    # No distance depends on the other models.
    assert ranked(flows | {"far": 3 * FLOW})["distance"][:3].equals(ranking["distance"])


def test_a_large_bias_outweighs_a_better_nse_and_equal_models_tie():
    ranking = ranked({"biased": 0.7 * FLOW, "noisy": FLOW + 0.45 * NOISE, "twin": FLOW + 0.45 * NOISE})
    assert ranking["validation_nse"].idxmax() == "biased"
    assert ranking["rank"].to_dict() == {"noisy": 1, "twin": 1, "biased": 3}
    assert ranking["beats_next"]["noisy"] == 0.5


def test_the_distance_is_vineys_loss_and_is_bounded():
    distance = efficiency_distance(pd.Series([0.8, -1e6, 0.1, np.nan]), pd.Series([-20, 0, 100, 0]))
    loss = 0.2 + 5 * np.log(1.2) ** 2.5
    np.testing.assert_allclose(distance, [loss / (1 + loss), 1, 1, 1], rtol=1e-5)


@pytest.mark.parametrize("step", ["daily", "monthly"])
def test_the_figures_show_the_scored_flows_and_bridge_no_gap(step):
    flow = FLOW.mask(TIME == "2001-06-15", 999)
    record = (flow if step == "daily" else flow.resample("MS").mean()).copy()
    record["2001-08"] = np.nan
    series = series_table([scored("$m$", 2 * flow, Observations.from_series(record, step))])
    np.testing.assert_allclose(series["$m$"], 2 * series["observed"])
    for ax in hydrograph_figure("A", series, colours_of(["$m$"])).axes:
        observed = pd.Series(ax.lines[0].get_ydata(), pd.DatetimeIndex(ax.lines[0].get_xdata()))
        assert observed["2001-08"].isna().tolist() == [True]
        np.testing.assert_allclose(ax.lines[1].get_ydata(), 2 * observed)
    assert observed.max() == record.max()
    points = scatter_figure("A", series).axes[0].lines[1]
    np.testing.assert_allclose(points.get_xdata(), record["2001"].dropna())
