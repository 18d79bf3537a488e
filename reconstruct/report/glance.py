"""What a reader should know first: headline figures, and the limits that apply to this release."""

from collections.abc import Iterator

import pandas as pd

from reconstruct.archive.basin_table import finest_test_scores, published_scores
from reconstruct.archive.documents import NO_LICENCE
from reconstruct.core.wording import listed
from reconstruct.evaluation.grade import USABLE, USES
from reconstruct.report.contents import Contents

#: A 90% interval that holds less than this of the test observations is called too narrow.
NARROW_BAND = 0.8
#: Weather outside the training range on more than this share of the time is worth a warning.
OFTEN_EXTRAPOLATED = 0.05
SHORT_TRAINING_YEARS = 8

_STEPPED = {
    "runoff_mm": "runoff steps by {row.percent:+.0f}%",
    "precipitation_mm": "precipitation steps by {row.percent:+.0f}%",
    "temperature_degc": "temperature steps by {row.size:+.1f} °C",
}


def headlines(contents: Contents) -> Iterator[tuple[str, str]]:
    """Yield figures, each with what it means."""
    basins, skill = contents.table("basins"), published_scores(contents.table("skill"))
    asked = len(basins) + len(contents.release.description.missing)
    if "grade" not in basins:
        yield f"{len(basins)} of {asked}", "basins are published"
    elif asked == 1:
        yield basins["grade"].item(), "is the basin's grade"
    else:
        usable, ungauged = basins["grade"].isin(USABLE).sum(), (basins["grade"] == "ungauged").sum()
        if ungauged < asked:
            which = "gauged basins" if ungauged else "basins"
            yield f"{usable} of {asked - ungauged}", f"{which} are usable: graded {' or '.join(USABLE)}"
        if ungauged:
            yield f"{ungauged} of {asked}", "basins are ungauged: fitted to no record of their own"
    for step in ("daily", "monthly") if "nse" in skill else ():
        nse = skill.loc[(skill["period"] == "test") & (skill["step"] == step), "nse"].dropna()
        if len(nse) > 1:
            yield (
                f"{nse.median():.2f}",
                f"median {step} NSE on test years ({len(nse)} basins; lowest {nse.min():.2f})",
            )
        elif len(nse):
            yield f"{nse.item():.2f}", f"{step} NSE on test years{' (1 basin)' * (asked > 1)}"
    tested = finest_test_scores(skill)
    if "coverage" in tested and len(coverage := tested["coverage"].dropna()):
        where = ", in the median basin" * (len(coverage) > 1)
        yield f"{coverage.median():.0%}", f"of test observations lie in the 90% interval{where}"


def limits(contents: Contents) -> Iterator[str]:
    manifest, basins = contents.release.description, contents.table("basins").set_index("basin")
    yield (
        "The reconstruction is simulated in all years. Skill is known only for the test years; other years "
        "rest on the forcing, and on the basin behaving as it did in the training years."
    )
    if manifest.missing:
        yield f"Missing from this release: {listed(manifest.missing)}. The reasons are under Notes."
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
        "No gauge was fitted": column("grade") == "ungauged",
        "Daily values are unverified, as the gauge reports only longer means": (
            basins["gauge_step"].isin(["ten-day", "monthly"]) & ("daily" in manifest.stores)
        ),
        f"Trained on fewer than {SHORT_TRAINING_YEARS} years": training_days.dt.days
        < 365 * SHORT_TRAINING_YEARS,
        f"The 90% interval held under {NARROW_BAND:.0%} of the test observations": (
            column("coverage", finest_test_scores(contents.table("skill"))) < NARROW_BAND
        ),
        **{f"Graded poor for {use.title}": column(f"grade_{name}") == "poor" for name, use in USES.items()},
        "The gauge contradicts the trend of annual runoff, so do not rely on it": (
            basins.index.to_series().isin(contents.contradicted)
        ),
        "No prediction interval": column("has_band").eq(False),
        "No behavioural run, so no GLUE spread": column("has_glue").eq(False),
        f"Weather is outside the training range over {OFTEN_EXTRAPOLATED:.0%} of the time": (
            column("extrapolated_fraction") > OFTEN_EXTRAPOLATED
        ),
    }
    for limit, which in applies.items():
        if which.any():
            named = "every basin" if which.sum() == len(basins) else listed(which.index[which], 5)
            yield f"{limit}: {named}." if len(basins) > 1 else f"{limit}."
    yield from _splices(contents)
    if not manifest.metadata.license:
        yield NO_LICENCE


def _splices(contents: Contents) -> Iterator[str]:
    steps, regional = contents.table("steps"), contents.table("regional_steps")
    for splice, tests in steps.groupby("splice") if len(steps) else ():
        together = regional[regional["splice"] == splice] if len(regional) else tests[:0]
        findings = [
            f"Over the basins together, {_STEPPED[row.variable].format(row=row)}."
            for row in together[together["significant"]].itertuples()
        ]
        if findings:
            findings.append("The trends that this affects are marked †.")
        elif len(stepped := tests.loc[tests["significant"], "basin"]):
            findings.append(f"A step there affects trends in {listed(stepped)}.")
        if tests["p"].isna().all():
            findings = ["Too few years lie on one side of it to test for a step."]
        elif not findings:
            runoff = (together if len(together) else tests).query("variable == 'runoff_mm'")
            # A test finds a step of this many standard errors four times in five.
            hidden = (2.8 * runoff["standard_error"] * runoff["percent"] / runoff["size"]).median()
            size = f"one under {hidden:.0f}% in runoff" if hidden > 1 else "a small one"
            findings = [f"No step was found there, though {size} can hide in the year-to-year variation."]
        yield " ".join([f"The forcing changes source on {splice}.", *findings])
