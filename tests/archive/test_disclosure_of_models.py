"""Attempts to work out an invented restricted record from saved models and hashes."""

import hashlib

import numpy as np
import pytest


def test_an_appended_training_day_changes_no_model_series_or_hash(creek):
    old = creek.run(creek.flow[:"2008-06-30"]).release
    new = creek.run(creek.flow[:"2008-07-01"]).release
    for part in ("inputs", "basins"):
        assert old.manifest[part] == new.manifest[part]
    assert old.manifest["run"]["fits"] == new.manifest["run"]["fits"]
    for name in ("models/A1.safetensors", "daily/A1.csv", "skill.csv"):
        assert old.read(name) == new.read(name)
    checksum = hashlib.sha256((creek.folder / "gauge.csv").read_bytes()).hexdigest()
    assert checksum not in str(new.manifest)


def test_monthly_factors_do_not_give_back_an_added_year(creek):
    """Linear scaling makes each calendar month's simulated total equal the observed one."""
    months = creek.flow.resample("MS").mean()
    keys = {"correction": [{"kind": "linear_scaling", "shrink": 0, "smooth": False}]}
    totals = []
    for last in ("2007", "2008"):
        release = creek.run(months[:last], split={"test": ["2002-01-01", "2002-12-31"]}, **keys).release
        flow = release.store("monthly")["discharge"][0].to_series()["2003":last]
        totals.append(flow.groupby(flow.index.month).sum().to_numpy())
    error = np.abs((totals[1] - totals[0]) / months["2008"].to_numpy() - 1)
    assert np.median(error) > 0.02
    assert totals[1].sum() == pytest.approx(months["2003":].sum(), rel=0.02)
