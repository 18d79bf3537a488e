"""The words for the tests of change."""

from reconstruct.report.contents import TableRow

#: The variables that are tested. ``mean_m3s`` is left out: it is annual runoff in another unit.
TESTED_NAMES = {
    "runoff_mm": "Annual runoff",
    "djf_mm": "Dec-Feb runoff",
    "mam_mm": "Mar-May runoff",
    "jja_mm": "Jun-Aug runoff",
    "son_mm": "Sep-Nov runoff",
    "max_m3s": "Annual highest flow",
    "min_m3s": "Annual lowest flow",
}


def q_value(test: TableRow) -> str:
    return "< 0.001" if test["q"] < 0.001 else f"{test['q']:.3f}"


def judgement(test: TableRow) -> str:
    """Say whether a trend or a shift is significant, and what the gauge says of it."""
    if (verdict := test.get("verdict")) == "contradicted":
        return "contradicted by the gauge, so do not rely on it"
    q = q_value(test) if test["q"] < 0.001 else f"= {q_value(test)}"
    gauge = {"confirmed": ", and the gauge agrees", "unverified": ", and not verified by a gauge", None: ""}
    return f"{'significant' if test['significant'] else 'not significant'} (q {q}){gauge[verdict]}"
