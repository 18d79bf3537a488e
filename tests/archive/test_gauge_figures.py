"""The scatter and the baseflow separation of a release. All values are invented."""

import numpy as np
import pytest

from reconstruct.core.errors import InputError
from reconstruct.report.contents import Contents
from reconstruct.report.figures.against_gauge import baseflow_figure, scatter_figure


@pytest.fixture(scope="module")
def release(tmp_path_factory, release_in, record):
    return release_in(tmp_path_factory.mktemp("w"), [record("open"), record("closed", license=None)])


def test_a_restricted_gauge_is_drawn_only_from_the_producers_own_record(release, record):
    public, private = Contents(release), Contents(release, {"closed": record("closed").observed})
    assert scatter_figure(public, "closed") is None
    assert [len(baseflow_figure(contents, "closed").axes) for contents in (public, private)] == [1, 2]
    tested = record("closed").observed.within(record("closed").split.test)
    points = scatter_figure(private, "closed").axes[0].lines[1]
    np.testing.assert_allclose(points.get_xdata(), tested.value * record("closed").basin.m3s_per_mm_day)


def test_the_separation_gives_the_index_of_the_days_that_it_shows(release):
    days = release.store("daily").sel(basin="open", time="2006")
    figure = baseflow_figure(Contents(release), "open", ("2006", "2006"))
    np.testing.assert_array_equal(figure.axes[0].lines[0].get_ydata(), days["discharge"])
    assert f"index {float(days['baseflow'].sum() / days['discharge'].sum()):.2f}" in figure.axes[0].get_title(
        "left"
    )
    with pytest.raises(InputError, match="nothing from 1800"):
        baseflow_figure(Contents(release), "open", ("1800", "1801"))
