"""Codes for gaps that a file does not declare, in invented records."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from reconstruct.core.errors import Findings, InputError
from reconstruct.io.sentinels import gap_codes

GAPS = np.r_[100:160, 400:440, 900:918]


def record(peak, *codes):
    """Three years of flow that peak at `peak`, with 118 days of codes."""
    flow = np.exp(np.convolve(np.random.default_rng(1).normal(size=1104), np.ones(10) / 4, "valid"))
    flow[GAPS] = 0
    flow = pd.Series((flow * peak / flow.max()).round(1), pd.date_range("2001-01-01", periods=1095))
    flow.iloc[GAPS] = np.resize(codes, len(GAPS))
    return flow


@pytest.mark.parametrize("quantity", ["discharge", "pr"])
@pytest.mark.parametrize(
    ("peak", "codes"),
    [
        (620, [999]),
        (62, [99.9]),
        (620, [999.9]),
        (6200, [8888, 9999]),
        (62, [-888]),
        (20_000, [32767, 99999]),
    ],
)
def test_repeated_codes_beyond_the_record_are_gaps(read_text, quantity, peak, codes):
    findings = Findings()
    series = read_text(record(peak, *codes).to_csv(header=["value"]), quantity=quantity, findings=findings)
    assert series.to_series().tolist() == record(peak, np.nan).dropna().tolist()
    assert "118 values" in findings.notes[0].message


@pytest.mark.parametrize(("peak", "code"), [(950, 999), (2500, 999), (620, 5000)])
def test_a_doubtful_code_is_a_question_that_the_recipe_answers(read_text, peak, code):
    text = record(peak, code).to_csv(header=["Q"])
    with pytest.raises(InputError, match=rf"{code} comes 118 times.*`missing: \[{code}\]`"):
        read_text(text)
    assert read_text(text, missing=[code]).to_series().tolist() == record(peak, np.nan).dropna().tolist()
    assert len(read_text(text, missing=[]).observations) == 1095


@pytest.mark.parametrize("code", [99.99, 999.99, 8888, 32767, 65535])
def test_one_usual_code_far_above_the_record_is_a_gap(code):
    assert gap_codes(np.array([3, 20, code, 11])).tolist() == pytest.approx([code])


def test_ceilings_flat_lines_and_lone_peaks_are_measurements():
    humidity = np.minimum(np.random.default_rng(2).normal(88, 9, 2000).round(1), 99.9)
    under_ice = np.r_[np.linspace(400, 101, 99), [99] * 60, np.linspace(102, 900, 99)]
    assert not any(len(gap_codes(values)) for values in (humidity, under_ice, np.array([310, 999, 620.0])))


def test_monthly_means_that_are_repeated_daily_hold_no_code():
    means = np.random.default_rng(3).uniform(1, 50, 120)
    means[70] = 200
    assert not len(gap_codes(means.repeat(31)))


def test_real_records_hold_no_codes_in_any_unit(real_data):
    with xr.open_dataset(real_data / "corpus/world/world.nc") as corpus:
        flows = corpus["q_obs"].to_numpy()[::4].astype(float)
    assert not any(len(gap_codes((flow * 10**n).round(1))) for flow in flows for n in range(4))
