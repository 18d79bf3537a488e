"""The differences between two releases, in a few sentences."""

from collections.abc import Iterable

import pandas as pd


def some(names: Iterable[str], most: int = 8) -> str:
    """List the first few names, each once, and count the rest."""
    unique = list(dict.fromkeys(names))
    return ", ".join(unique[:most]) + (f" and {len(unique) - most} more" if len(unique) > most else "")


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
        lines.append(f"Input files changed: {some(of['input']['item'])}.")
    lines += [f"Basins {fate}: {some(rows['basin'])}." for fate, rows in of["basin"].groupby("item")]
    whole = of["values"]["basin"] == ""
    lines += [f"The {item.replace('series', 'series were')}." for item in of["values"].loc[whole, "item"]]
    for cause, rows in of["values"][~whole].groupby("cause"):
        lines.append(f"Values changed in {some(rows['basin'])}" + (f" (cause: {cause})." if cause else "."))
    if len(of["score"]):
        nse = of["score"][of["score"]["item"].str.endswith("test nse")].dropna().drop_duplicates("basin")
        lines.append(f"Scores changed in {some(of['score']['basin'])}.")
        if len(nse):
            most = nse.loc[(nse["new"] - nse["old"]).astype(float).abs().idxmax()]
            lines[-1] += (
                f" Test NSE moved most in {most['basin']}, from {most['old']:.3f} to {most['new']:.3f}."
            )
    if len(grades := of["grade"]):
        moves = pd.Series([f"{row.basin} from {row.old} to {row.new}" for row in grades.itertuples()])
        lines.append(f"Grades changed: {some(moves)}.")
    if len(trends := of["trend"]):
        lines.append(f"Trends changed in {some(trends['basin'])}.")
        if len(flipped := trends[trends["item"].str.endswith("significant")]):
            lines[-1] += f" Their significance changed in {some(flipped['basin'])}."
    if len(of["metadata"]):
        lines.append(f"Metadata changed: {some(of['metadata']['item'])}.")
    return lines
