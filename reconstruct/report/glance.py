"""What a reader should know first: headline figures, and the limits that apply to this release."""

from collections.abc import Iterator

import pandas as pd

from reconstruct.archive.basin_table import published_scores
from reconstruct.archive.diff import some
from reconstruct.archive.documents import NO_LICENCE
from reconstruct.evaluation.grade import USABLE
from reconstruct.report.contents import Contents

#: A 90% band that holds less than this of the test observations is called too narrow.
NARROW_BAND = 0.8
#: Weather outside the training range on more than this share of the time is worth a warning.
OFTEN_EXTRAPOLATED = 0.05
SHORT_TRAINING_YEARS = 8


def finest_test_scores(contents: Contents) -> pd.DataFrame:
    """Return each tested basin's scores at the finest step that its gauge has."""
    skill = published_scores(contents.table("skill"))
    if skill.empty:
        return skill.set_index("basin")
    tested = skill[skill["period"] == "test"]
    fineness = tested["step"].map({"daily": 0, "ten-day": 1, "monthly": 2})
    return tested.loc[fineness.sort_values(kind="stable").index].drop_duplicates("basin").set_index("basin")


def _basins(count: int) -> str:
    return f"{count} basin{'s' * (count != 1)}"


def headlines(contents: Contents) -> Iterator[tuple[str, str]]:
    """Yield figures, each with what it means."""
    basins, skill = contents.table("basins"), published_scores(contents.table("skill"))
    asked = len(basins) + len(contents.release.manifest["missing"])
    if "grade" in basins:
        yield (
            f"{basins['grade'].isin(USABLE).sum()} of {asked}",
            f"basins are usable: graded {' or '.join(USABLE)}",
        )
    else:
        yield f"{len(basins)} of {asked}", "basins are published"
    for step in ("daily", "monthly") if "nse" in skill else ():
        nse = skill.loc[(skill["period"] == "test") & (skill["step"] == step), "nse"].dropna()
        if len(nse):
            lowest = f"; lowest {nse.min():.2f}" if len(nse) > 1 else ""
            yield f"{nse.median():.2f}", f"median {step} NSE on test years ({_basins(len(nse))}{lowest})"
    tested = finest_test_scores(contents)
    if "coverage" in tested and tested["coverage"].notna().any():
        yield (
            f"{tested['coverage'].median():.0%}",
            "of test observations lie in the 90% band, in the median basin",
        )


def limits(contents: Contents) -> Iterator[str]:
    manifest, basins = contents.release.manifest, contents.table("basins").set_index("basin")
    yield (
        "Every value is simulated. Skill is known only for the test years; other years rest on the forcing, "
        "and on the basin behaving as it did in the training years."
    )
    if manifest["missing"]:
        yield f"Missing from this release: {some(manifest['missing'])}. The reasons are under Notes."
    if "scores_from" in basins:
        yield (
            "The published series come from a final fit on all observed years. Scores are from a fit "
            "that left the test years out, so the hydrographs look better there than the scores say."
        )

    def column(name: str, table: pd.DataFrame = basins) -> pd.Series:
        return table[name] if name in table else pd.Series(dtype=float)

    training_days = pd.to_datetime(basins["train_end"]) - pd.to_datetime(basins["train_start"])
    applies = {
        "Graded fair or poor, so use with care": column("grade").isin(["fair", "poor"]),
        "Too few test observations for a grade": column("grade") == "untested",
        "Daily values are unverified, as the gauge reports only longer means": (
            basins["gauge_step"].isin(["ten-day", "monthly"]) & ("daily" in manifest["stores"])
        ),
        f"Trained on fewer than {SHORT_TRAINING_YEARS} years": training_days.dt.days
        < 365 * SHORT_TRAINING_YEARS,
        f"The 90% band held under {NARROW_BAND:.0%} of the test observations": (
            column("coverage", finest_test_scores(contents)) < NARROW_BAND
        ),
        "No prediction band": column("has_band").eq(False),
        "No behavioural run, so no GLUE spread": column("has_glue").eq(False),
        f"Weather is outside the training range over {OFTEN_EXTRAPOLATED:.0%} of the time": (
            column("extrapolated_fraction") > OFTEN_EXTRAPOLATED
        ),
    }
    for limit, which in applies.items():
        if which.any():
            everywhere = which.sum() == len(basins) > 1
            yield f"{limit}: {'every basin' if everywhere else some(which.index[which], 5)}."
    steps = contents.table("steps")
    for splice, tests in steps.groupby("splice") if len(steps) else ():
        stepped = tests.loc[tests["significant"], "basin"]
        if len(stepped):
            finding = f"A step there affects trends in {some(stepped)}."
        elif tests["p"].notna().any():
            finding = "No step was found there, though a small one can hide in the year-to-year variation."
        else:
            finding = "Too few years lie on one side of it to test for a step."
        yield f"The forcing changes source on {splice}. {finding}"
    if "license" not in manifest["metadata"]:
        yield NO_LICENCE
