"""The differences between two releases, in a few sentences."""

import pandas as pd

from reconstruct.archive.variables import FILLED
from reconstruct.core.wording import listed


def summarise(changes: pd.DataFrame) -> list[str]:
    """Put the result of `diff` into words."""
    if changes.empty:
        return ["No basin, value, score, grade or trend changed."]
    of = {
        what: changes[changes["what"] == what]
        for what in ("period", "metadata", "input", "basin", "values", "score", "grade", "trend")
    }
    lines = [f"The period was {row.old} and is now {row.new}." for row in of["period"].itertuples()]
    if len(of["input"]):
        lines.append(f"Input files changed: {listed(of['input']['item'])}.")
    lines += [f"Basins {fate}: {listed(rows['basin'])}." for fate, rows in of["basin"].groupby("item")]
    whole = of["values"]["basin"] == ""
    lines += [f"The {item.replace('series', 'series were')}." for item in of["values"].loc[whole, "item"]]
    values = of["values"][~whole]
    simulated = values[~values["variable"].isin(FILLED)]
    only_filled = values[~values["basin"].isin(simulated["basin"])]
    for subject, changed in (("Values", simulated), ("Only filled values", only_filled)):
        for cause, rows in changed.groupby("cause"):
            lines.append(
                f"{subject} changed in {listed(rows['basin'])}" + (f" (cause: {cause})." if cause else ".")
            )
    # A basin's daily row comes before its monthly one.
    measured = values.dropna(subset="worst_percent").drop_duplicates(["basin", "variable"])
    for variable, rows in measured.groupby("variable"):
        worst = rows.loc[rows["worst_percent"].astype(float).abs().idxmax()]
        lines.append(
            f"Where {variable} changed, it moved in the median by {rows['median_percent'].median():.2g}%, "
            f"and at most by {worst['worst_percent']:+.1f}% (basin {worst['basin']}, {worst['worst_time']})."
        )
    if len(of["score"]):
        nse = of["score"][of["score"]["item"].str.endswith("test nse")].dropna().drop_duplicates("basin")
        lines.append(f"Scores changed in {listed(of['score']['basin'])}.")
        if len(nse):
            most = nse.loc[(nse["new"] - nse["old"]).astype(float).abs().idxmax()]
            lines[-1] += (
                f" Test NSE moved most in {most['basin']}, from {most['old']:.3f} to {most['new']:.3f}."
            )
    if len(grades := of["grade"]):
        moves = pd.Series([f"{row.basin} from {row.old} to {row.new}" for row in grades.itertuples()])
        lines.append(f"Grades changed: {listed(moves)}.")
    if len(trends := of["trend"]):
        lines.append(f"Trends changed in {listed(trends['basin'])}.")
        if len(flipped := trends[trends["item"].str.endswith("significant")]):
            lines[-1] += f" Their significance changed in {listed(flipped['basin'])}."
    if len(of["metadata"]):
        lines.append(f"Metadata changed: {listed(of['metadata']['item'])}.")
    return lines
