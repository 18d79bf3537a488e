"""The scatter and the baseflow separation of a release. All values are invented."""

import numpy as np
import pytest

from reconstruct.core.errors import InputError
from reconstruct.report.figures.release import basin_figure


@pytest.fixture(scope="module")
def release(tmp_path_factory, release_in, record):
    return release_in(tmp_path_factory.mktemp("w"), [record("open"), record("closed", license=None)])


def test_a_restricted_gauge_is_drawn_only_from_the_producers_own_record(release, record):
    private = {"closed": record("closed").observed}
    with pytest.raises(InputError, match="has no figure 'scatter'"):
        basin_figure(release, "closed", "scatter")
    separations = (basin_figure(release, "closed", "baseflow", observed=given) for given in (None, private))
    assert [len(figure.axes) for figure in separations] == [1, 2]
    tested = record("closed").observed.within(record("closed").split.test)
    points = basin_figure(release, "closed", "scatter", observed=private).axes[0].lines[1]
    np.testing.assert_allclose(points.get_xdata(), tested.value * record("closed").basin.m3s_per_mm_day)


def test_the_separation_gives_the_index_of_the_days_that_it_shows(release):
    days = release.store("daily").sel(basin="open", time="2006")
    figure = basin_figure(release, "open", "baseflow", period=("2006", "2006"))
    np.testing.assert_array_equal(figure.axes[0].lines[0].get_ydata(), days["discharge"])
    assert f"index {float(days['baseflow'].sum() / days['discharge'].sum()):.2f}" in figure.axes[0].get_title(
        "left"
    )
    with pytest.raises(InputError, match="nothing from 1800"):
        basin_figure(release, "open", "baseflow", period=("1800", "1801"))
