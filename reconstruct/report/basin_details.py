"""What the page says of one basin in words: what it can be used for, its facts and its tables."""

from collections.abc import Iterator
from dataclasses import dataclass

from reconstruct.core.filled_from import FilledFrom
from reconstruct.evaluation.grade import FEWEST, GRADE_MEANINGS, USES
from reconstruct.report.contents import Contents, TableRow
from reconstruct.report.hydrograph import M3S, ORIGINS, PERIOD_NAMES
from reconstruct.report.numbers import number, shown
from reconstruct.report.page_tables import SCORES
from reconstruct.report.verdicts import TESTED_NAMES, judgement, q_value

_SERIES = {
    "corrected": "published",
    "raw": "before correction",
    "hbv": "HBV alone",
    "filled": "filled from neighbours",
    "move1": "MOVE.1",
}
_NOTES = {
    "ice_history": "Ice",
    "forcing_drift": "Forcing",
    "unlike_training": "Unlike the pretraining basins",
}
#: For each use, the scores on whole test years that its grade rests on.
_EVIDENCE = {
    "annual": {
        "annual_nse": "NSE {:z.2f}",
        "mean_bias": "mean {:+z.0f}%",
        "spread_bias_realisations": "spread of the years {:+z.0f}%",
        "spread_bias": "(hydrograph {:+z.0f}%)",
    },
    "floods": {
        "peak_correlation": "correlation {:z.2f}",
        "flood_bias_realisations": "10-year flood {:+z.0f}%",
        "peak_bias_realisations": "annual peaks {:+z.0f}%",
        "peak_bias": "(hydrograph {:+z.0f}%)",
    },
    "low_flows": {
        "minimum_correlation": "correlation {:z.2f}",
        "dry_bias_realisations": "share of dry days {:+z.0f} points",
        "minimum_bias_realisations": "annual lows {:+z.0f}%",
        "minimum_bias": "(hydrograph {:+z.0f}%)",
    },
}


@dataclass(frozen=True)
class BasinLink:
    """The name of another basin, which leads to it."""

    basin: str


Cell = str | BasinLink


@dataclass(frozen=True)
class Answer:
    """Whether a basin can be used for something: a grade or a verdict, and what that rests on."""

    use: str
    word: str
    evidence: str


@dataclass(frozen=True)
class Table:
    """A table of one basin. The first row holds the headings; a `folded` table opens on request."""

    title: str
    caption: str
    rows: list[list[Cell]]
    folded: bool = False


def _evidence(use: str, tested: list[TableRow]) -> str:
    """Give a use's scores, from the finest step that has any."""
    for scores in tested:
        # Most rivers never run dry, and then their dry days tell nothing.
        told = scores | {"dry_bias_realisations": scores.get("dry_bias_realisations") or None}
        known = [text.format(told[key]) for key, text in _EVIDENCE[use].items() if told.get(key) is not None]
        if known:
            return f"On {scores['whole_years']:.0f} test years: {', '.join(known)}.".replace(", (", " (")
    return "It takes three whole test years at a gauge to tell."


def answers(contents: Contents, row: TableRow) -> Iterator[Answer]:
    """Say how far the basin can be trusted overall, for each use, and for its trend."""
    tested = [
        scores
        for scores in contents.rows("skill", row["basin"])
        if (scores["period"], scores["series"]) == ("test", "corrected")
    ]
    tested.sort(key=lambda scores: list(FEWEST).index(scores["step"]))
    if grade := row.get("grade"):
        evidence = f"It {GRADE_MEANINGS[grade]}." if grade in ("untested", "ungauged") else ""
        if tested and (finest := tested[0])["nse"] is not None:
            evidence += f" On the test years: {finest['step']} NSE {finest['nse']:.2f}"
            evidence += "." if finest["pbias"] is None else f", mean {-finest['pbias']:+z.0f}%."
        yield Answer("Overall", grade, evidence.strip())
    for name, use in USES.items():
        if grade := row.get(f"grade_{name}"):
            title = "Low flows and droughts" if name == "low_flows" else use.title.capitalize()
            yield Answer(title, grade, _evidence(name, tested))
    for trend in contents.rows("trends", row["basin"], "runoff_mm"):
        if trend["verdict"] and trend["percent_per_decade"] is not None:
            evidence = f"The trend of {trend['percent_per_decade']:+z.1f}% a decade is {judgement(trend)}."
            evidence += " A step in the forcing affects it." * trend["step_affected"]
            yield Answer("Test of the trend", trend["verdict"], evidence)


def facts(contents: Contents, row: TableRow) -> Iterator[tuple[str, list[Cell]]]:
    """Yield each topic with what there is to say of it."""
    size = f"{number(row['area_km2'])} km², mean elevation {row['elevation_m']:.0f} m"
    if all(band["lowest_m"] == band["highest_m"] for band in contents.rows("bands", row["basin"])):
        size += " (no relief data)"
    if row["glacier_fraction"] >= 0.0005:
        size += f", {row['glacier_fraction']:.1%} ice"
    if row.get("baseflow_index") is not None:
        size += f", baseflow index {row['baseflow_index']:.2f}"
    yield "Basin", [size]
    if row["gauge_step"] and row["observations"] == "restricted":
        yield "Gauge", [f"{row['gauge_step']}; its observations are restricted, and are not in the release"]
    elif row["gauge_step"]:
        yield "Gauge", [", ".join(filter(None, (row["gauge_step"], row["observations_license"])))]
    for period, name in PERIOD_NAMES.items():
        if row[f"{period}_start"]:
            yield f"{name} years", [f"{row[f'{period}_start']} to {row[f'{period}_end']}"]
        elif row.get("grade"):
            yield f"{name} years", ["none"]
    yield from _river_network(contents, row)
    if filling := _filling(contents, row):
        yield "Filled series", [filling]
    if row.get("has_glue") is False:
        yield "GLUE", ["no run was behavioural, so there is no spread"]
    yield from ((topic, [row[key]]) for key, topic in _NOTES.items() if row.get(key))


def _river_network(contents: Contents, row: TableRow) -> Iterator[tuple[str, list[Cell]]]:
    if row.get("downstream"):
        yield "Flows to", [BasinLink(row["downstream"])]
    if upstream := contents.upstream.get(row["basin"]):
        yield "Upstream", list(map(BasinLink, upstream))
    for balance in contents.rows("nesting", row["basin"]):
        ratio = f"{shown(balance['simulated_ratio'], '.2f')} times the flow of the basins upstream"
        if balance["observed_ratio"] is not None:
            ratio += f", and {balance['observed_ratio']:.2f} at the gauges"
        yield "Balance", [f"{ratio}: {balance['verdict']}"]


def _filling(contents: Contents, row: TableRow) -> str:
    """Count the values of the filled series by what informed them."""
    step = contents.release.steps[0]
    origin = contents.series(step, "filled_from", row["basin"])
    if origin is None:
        return ""
    counts = {
        f"from {source}": ((origin & bit.value) > 0).sum()
        for bit, source in ORIGINS.items()
        if bit != FilledFrom.OBSERVED
    }
    counts = {"observed": (origin & FilledFrom.OBSERVED.value).sum(), **counts}
    counts["from weather alone"] = (origin == 0).sum()
    said = ", ".join(f"{count} {source}" for source, count in counts.items() if count)
    return f"{len(origin)} {'days' if step == 'daily' else 'months'}: {said}"


def tables(contents: Contents, row: TableRow) -> list[Table]:
    """Return the basin's tables that have any rows."""
    every = [make(contents, row["basin"]) for make in (_trends, _shifts, _scores, _neighbours, _carried)]
    return [table for table in every if len(table.rows) > 1]


def _tests(contents: Contents, table: str, basin: str) -> Iterator[tuple[TableRow, str, str]]:
    """Yield each test that was made, with its variable's name and unit."""
    for test in contents.rows(table, basin):
        if test["q"] is not None and (name := TESTED_NAMES.get(test["variable"])):
            yield test, name, "mm" if test["variable"].endswith("_mm") else M3S


def _outcome(test: TableRow, years: int = 1) -> list[Cell]:
    """Give a test's result, and the changes of the gauge and the simulation over so many years."""
    changes = (test.get(key) for key in ("observed", "simulated"))
    return [
        q_value(test),
        "yes" if test["significant"] else "no",
        test.get("verdict") or "unverified",
        shown(test.get("gauged_years"), ".0f"),
        *("" if change is None else number(years * change, 2) for change in changes),
    ]


_OUTCOME: list[Cell] = ["q", "Significant", "Verdict", "Gauged years", "Gauge", "Simulated"]


def _trends(contents: Contents, basin: str) -> Table:
    rows: list[list[Cell]] = [["Quantity", "Mean", "Trend a decade", "Trend %", *_OUTCOME]]
    for test, name, unit in _tests(contents, "trends", basin):
        sizes = number(test["mean"]), number(10 * test["slope_per_year"], 2)
        percent = shown(test["percent_per_decade"], "z.1f")
        rows.append([f"{name} ({unit}){' †' * test['step_affected']}", *sizes, percent, *_outcome(test, 10)])
    caption = "The last two columns are least-squares trends a decade, on the gauged years alone."
    if any(test["step_affected"] for test in contents.rows("trends", basin)):
        caption += " † Affected by a step at a splice in the forcing."
    return Table("Trends", caption, rows)


def _shifts(contents: Contents, basin: str) -> Table:
    rows: list[list[Cell]] = [["Quantity", "Test", "Before", "After", *_OUTCOME]]
    for test, name, unit in _tests(contents, "change_points", basin):
        means = number(test["mean_before"]), number(test["mean_after"])
        rows.append([f"{name} ({unit})", f"change in {test['year']:.0f}", *means, *_outcome(test)])
    for test, name, unit in _tests(contents, "periods", basin):
        means = number(test["mean_earlier"]), number(test["mean_later"])
        rows.append([f"{name} ({unit})", f"{test['earlier']} and {test['later']}", *means, *_outcome(test)])
    caption = "The last two columns are the shifts on the gauged years alone."
    return Table("Change points and periods", caption, rows, folded=True)


def _scores(contents: Contents, basin: str) -> Table:
    rows: list[list[Cell]] = [["Years", "Step", "Series", *(heading for heading, _ in SCORES.values())]]
    for scores in sorted(contents.rows("skill", basin), key=lambda scores: scores["period"] != "test"):
        cells = ("" if scores.get(key) is None else show(scores[key]) for key, (_, show) in SCORES.items())
        series = _SERIES.get(scores["series"]) or scores["series"]
        rows.append([scores["period"].replace("train", "training"), scores["step"], series, *cells])
    return Table("Scores", "Positive PBIAS means too little water.", rows, folded=True)


def _neighbours(contents: Contents, basin: str) -> Table:
    rows: list[list[Cell]] = [["Gauge", "Lies", "Distance km", "First day", "Last day", "Days", "Weight"]]
    for gauge in sorted(contents.rows("neighbours", basin), key=lambda gauge: -abs(gauge["weight"] or 0)):
        when = gauge["first_day"], gauge["last_day"], str(gauge["days"])
        where = gauge["relation"], number(gauge["distance_km"], 2)
        rows.append([BasinLink(gauge["neighbour"]), *where, *when, shown(gauge["weight"], "z.2f")])
    caption = "A weight is the mean share of that gauge's error that is passed on."
    return Table("Gauges that inform the filled series", caption, rows, folded=True)


def _carried(contents: Contents, basin: str) -> Table:
    rows: list[list[Cell]] = [[column, cell] for column, cell in contents.carried(basin).items()]
    return Table("From the producers' basin table", "", [["Column", "Value"], *rows], folded=True)
