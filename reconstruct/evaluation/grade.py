"""One word for how far a basin's reconstruction can be trusted."""

import pandas as pd

#: The exact seasonal cycle alone has about this much skill over a day-of-year mean of ten years.
SEASONAL_SKILL = 0.1

GRADE_MEANINGS = {
    "very good": "good, with NSE of 0.75 or more, bias within 10% and a third less squared error than "
    "the day-of-year mean",
    "good": "passes the S-test, with a tenth less squared error than the day-of-year mean",
    "fair": "passes the S-test, or beats the day-of-year mean by a tenth at an NSE over 0.3, but not both; "
    "or does both, with a break in its gauge record",
    "poor": "does neither",
    "untested": "has too few test observations to tell, or they never vary",
    "ungauged": "was fitted to no record of its own; any scores only test it",
}
GRADES = tuple(GRADE_MEANINGS)
USABLE = GRADES[:2]

#: The fewest test observations that can earn a grade, finest step first: most of one year.
FEWEST = {"daily": 300, "ten-day": 30, "monthly": 10}


def grade(skill: pd.DataFrame, doubtful: bool = False) -> str:
    """Grade one basin's corrected series on its test years, at the finest step with enough of them.

    `skill` holds that basin's rows of the skill table. See `GRADE_MEANINGS`. A `doubtful` basin has a break
    in its gauge record, so that good scores on one side of it do not make the series right.
    """
    tested = skill[(skill["period"] == "test") & (skill["series"] == "corrected")].set_index("step")
    steps = [step for step, fewest in FEWEST.items() if tested["count"].get(step, 0) >= fewest]
    if not steps or pd.isna(tested.loc[steps[0], "nse"]):
        return "untested"
    row = tested.loc[steps[0]]
    passes = bool(row["s_test"])
    # Where the test years are unlike the training years, even a useless series beats their day-of-year mean.
    beats_seasons = row["climatology_skill"] >= SEASONAL_SKILL and row["nse"] > 0.3
    if doubtful or not (passes and beats_seasons):
        return "fair" if passes or beats_seasons else "poor"
    excels = row["nse"] >= 0.75 and abs(row["pbias"]) <= 10 and row["climatology_skill"] >= 1 / 3
    return "very good" if excels else "good"
