"""One word for how far a basin's reconstruction can be trusted: overall, and for each of three uses."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

#: The exact seasonal cycle alone has about this much skill over a day-of-year mean of ten years.
SEASONAL_SKILL = 0.1

GRADE_MEANINGS = {
    "very good": "good, with NSE of 0.75 or more, bias within 10% and a third less squared error than "
    "the day-of-year mean",
    "good": "passes the S-test, with a tenth less squared error than the day-of-year mean",
    "fair": "passes the S-test, or beats the day-of-year mean by a tenth at an NSE over 0.3, but not both; "
    "or does both, with a break in its gauge record or with yearly runoff that is worse than its mean",
    "poor": "does neither",
    "untested": "has too few test observations to tell, or they never vary",
    "ungauged": "was fitted to no record of its own; any scores only test it",
}
GRADES = tuple(GRADE_MEANINGS)
USABLE = GRADES[:2]

#: The fewest test observations that can earn a grade, finest step first: most of one year.
FEWEST = {"daily": 300, "ten-day": 30, "monthly": 10}


@dataclass(frozen=True)
class _Use:
    """The columns of the skill table that grade a use.

    `timing` says how well the years are told apart, and `bars` is what a very good and a good one reach.
    `biases` are percent errors, and `best_estimate` is one more: that of `discharge` itself.
    """

    title: str
    timing: str
    bars: tuple[float, float]
    biases: tuple[str, ...]
    best_estimate: str


USES = {
    "annual": _Use(
        "annual runoff",
        "annual_nse",
        (0.75, 0.5),
        ("mean_bias", "mean_bias_realisations", "spread_bias_realisations"),
        "spread_bias",
    ),
    "floods": _Use(
        "floods",
        "peak_correlation",
        (0.8, 0.5),
        ("peak_bias_realisations", "flood_bias_realisations"),
        "peak_bias",
    ),
    "low_flows": _Use(
        "low flows",
        "minimum_correlation",
        (0.8, 0.5),
        ("minimum_bias_realisations", "dry_bias_realisations"),
        "minimum_bias",
    ),
}
#: The largest percent error of a very good, a good and a fair use; and a good one's worst, however taken.
_BIAS_LIMITS, _WORST_LIMIT = (10, 20, 50), 25
#: A use is good only on the evidence of this many whole test years.
_YEARS_FOR_GOOD = 5


def _yearly(skill: pd.DataFrame, score: str) -> pd.Series | None:
    """Return the finest step's row that has a score of whole years."""
    rows = skill.dropna(subset=score) if score in skill else skill[:0]
    return rows.iloc[rows["step"].map(list(FEWEST).index).argmin()] if len(rows) else None


def grade_use(skill: pd.DataFrame, name: str, doubtful: bool = False) -> str:
    """Grade one basin for one of the `USES`, from its rows of the skill table."""
    use = USES[name]
    if (row := _yearly(skill, "annual_nse" if name == "annual" else "peak_bias")) is None:
        return "untested"
    bias = np.abs(row[list(use.biases)].to_numpy(float)).max()
    # Years that are all alike, such as the lows of a river that always falls dry, have no timing to miss.
    timing = row[use.timing] if pd.notna(row[use.timing]) else use.bars[1]
    if not bias <= _BIAS_LIMITS[2] or timing <= 0:
        return "poor"
    is_good = bias <= _BIAS_LIMITS[1] and timing >= use.bars[1] and row[f"worst_{name}_bias"] < _WORST_LIMIT
    if doubtful or not is_good:
        return "fair"
    if row["whole_years"] < _YEARS_FOR_GOOD:
        return "untested"
    return "very good" if bias <= _BIAS_LIMITS[0] and timing >= use.bars[0] else "good"


def grade(skill: pd.DataFrame, doubtful: bool = False) -> str:
    """Grade one basin's corrected series on its test years, at the finest step with enough of them.

    `skill` holds that basin's rows of the skill table. See `GRADE_MEANINGS`. A `doubtful` basin has a break
    in its gauge record, so that good scores on one side of it do not make the series right.
    """
    tested = skill[(skill["period"] == "test") & (skill["series"] == "corrected")].set_index("step")
    steps = [step for step, fewest in FEWEST.items() if tested["count"].get(step, 0) >= fewest]
    if not steps or pd.isna(tested.loc[steps[0], "nse"]):
        return "untested"
    row, years = tested.loc[steps[0]], _yearly(skill, "annual_nse")
    passes = bool(row["s_test"])
    # Where the test years are unlike the training years, even a useless series beats their day-of-year mean.
    beats_seasons = row["climatology_skill"] >= SEASONAL_SKILL and row["nse"] > 0.3
    if doubtful or not (passes and beats_seasons) or (years is not None and years["annual_nse"] <= 0):
        return "fair" if passes or beats_seasons else "poor"
    excels = row["nse"] >= 0.75 and abs(row["pbias"]) <= 10 and row["climatology_skill"] >= 1 / 3
    return "very good" if excels else "good"
