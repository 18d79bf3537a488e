"""The words of a release: its README, its citation and its stores' attributes."""

import math
import re

import pandas as pd

from reconstruct.archive.manifest import Manifest, Methods
from reconstruct.archive.methods import methods_of
from reconstruct.archive.published import Published
from reconstruct.archive.variables import ATTRIBUTES, BITS
from reconstruct.core.errors import Finding
from reconstruct.core.wording import grouped

NO_LICENCE = "No licence is stated: ask the producers before you pass these data on."

_FILES = {
    "catalog.yaml": "Opens this folder with intake, wherever it is moved or served",
    "daily.zarr": "Daily series of every basin",
    "monthly.zarr": "Monthly means of every basin",
    "yearly.zarr": "Yearly values of every basin",
    "daily": "One CSV file for each basin, named by the `file` column of the basin table",
    "monthly": "Monthly means, one CSV file for each basin",
    "basins.xlsx": "The basins and their grades; also `basins.csv`, and `basins.gpkg` with outlines",
    "outlines.fgb": "The outlines alone, as the catalog reads them. A basin without one is a point",
    "skill.csv": "Scores by step and period, before and after correction",
    "neighbours.csv": "The other gauges that inform each basin's `discharge_filled`",
    "analysis": "Annual values, trends, change points, period comparisons, extremes and flow duration",
    "changes.csv": "What differs from the previous version, and why",
    "models": "The fitted models, as data",
}
_CAVEATS = {
    "ice_history": "what the ice is held to, and whether the forcing alone gives that history",
    "forcing_drift": "in which years the forcing is unlike that of the training years",
    "unlike_training": "how the basin differs from all that pretrained the model",
}
_TESTS = {"trends": "Trends", "change_points": "Change points", "periods": "Comparisons of periods"}
_GOOD_GRADES = ["very good", "good"]
_VERDICTS = ("confirmed", "contradicted", "unverified")


def title(manifest: Manifest) -> str:
    return manifest.metadata.title or manifest.name


def summary(manifest: Manifest) -> str:
    """Say what the dataset is."""
    basins, (first, last) = len(manifest.basins), manifest.period
    steps = "daily and monthly" if "daily" in manifest.stores else "monthly"
    facts = f"Simulated {steps} discharge of {basins} basin{'s' * (basins != 1)}, {first} to {last}."
    return f"{manifest.metadata.summary.strip()} {facts}".strip()


def citation(manifest: Manifest) -> str:
    """Return the recipe's citation, or compose one."""
    metadata = manifest.metadata
    authors = "; ".join(author.name for author in metadata.authors)
    link = f"https://doi.org/{metadata.doi}" if metadata.doi else metadata.url
    dated = f"{authors} ({manifest.created[:4]}). " if authors else ""
    return metadata.citation or f"{dated}{title(manifest)}, version {manifest.version}. {link}".strip()


def attributions(methods: Methods) -> str:
    """Join the words that the inputs' terms require."""
    return " ".join(dict.fromkeys(filter(None, (item.credit.attribution for item in methods.credits))))


def store_attributes(manifest: Manifest, step: str) -> dict[str, str]:
    metadata = manifest.metadata
    source = f"streamflow-reconstruct {manifest.software.get('streamflow-reconstruct', '')}".strip()
    attributes = {
        "Conventions": "CF-1.10",
        "featureType": "timeSeries" if step != "yearly" else "",
        "title": f"{title(manifest)}: {step} values",
        "summary": summary(manifest),
        "product_version": manifest.version,
        "source": source,
        "history": f"{manifest.created} written by {source}",
        "creator_name": "; ".join(author.name for author in metadata.authors),
        "references": citation(manifest),
        "license": metadata.license,
        "doi": metadata.doi,
        "keywords": ", ".join(metadata.keywords),
        "comment": manifest.methods.paragraph if manifest.methods else "",
        "acknowledgement": attributions(manifest.methods) if manifest.methods else "",
    }
    return {name: value for name, value in attributes.items() if value}


def observation_terms(basins: pd.DataFrame) -> list[str]:
    """Credit each source of published observations, and say how many records are withheld."""
    published = basins[basins["observations"] == "published"].fillna({"source": ""})
    terms = []
    for licence, sources in published.groupby("observations_license")["source"]:
        names = sorted(set(sources) - {""})
        origin = (
            f"from {', '.join(names)}" if 0 < len(names) <= 3 else "see the basin table for their sources"
        )
        terms.append(
            f"Observations of {len(sources)} of {len(basins)} basins are included under {licence} ({origin})."
        )
    if restricted := (basins["observations"] == "restricted").sum():
        terms.append(
            f"Observations of {restricted} of {len(basins)} basins are restricted, and are not included."
        )
    return terms


def verdict_counts(release: Published) -> list[str]:
    """Count what the gauges say of the tests in each table."""
    lines = []
    for name, tests in _TESTS.items():
        if "verdict" in (table := release.table(name)) and len(table := table.dropna(subset="p")):
            counts = ", ".join(f"{(table['verdict'] == verdict).sum()} {verdict}" for verdict in _VERDICTS)
            lines.append(f"{tests}: {counts}; {table['significant'].sum()} significant.")
    return lines


def notes(manifest: Manifest) -> list[str]:
    """Put the notes on the inputs into lines, with those that many basins share folded together."""
    return grouped(Finding("note", note.message, note.basin) for note in manifest.notes)


def _caveats(basins: pd.DataFrame) -> list[str]:
    """Point to the columns of the basin table that have something to say in words."""
    return [
        f"For {count} of {len(basins)} basins, the column {column} of basins.csv says {what}."
        for column, what in _CAVEATS.items()
        if column in basins and (count := basins[column].count())
    ]


def _plain(text: str) -> str:
    """Keep users' text from being read as Markdown or HTML."""
    return re.sub(r"[\\`*\[\]<>|&#]|(?<!\w)_", r"\\\g<0>", " ".join(text.split()))


def _selection_lines(release: Published) -> list[str]:
    """Write the Python that selects basins, by conditions that at least the best-graded one meets."""
    basins = release.table("basins")
    is_good = basins.reindex(columns=["grade"])["grade"].isin(_GOOD_GRADES)
    example = basins.astype(object).loc[is_good.idxmax()].dropna()
    conditions = [
        f"basins[{axis!r}].between({math.floor(example[axis]) - 1}, {math.ceil(example[axis]) + 1})"
        for axis in ("lon", "lat")
    ]
    if "grade" in example:
        conditions.insert(0, f"basins['grade'].isin({_GOOD_GRADES if is_good.any() else [example['grade']]})")
    carried = release.description.carried
    for column in filter(example.__contains__, ["river_system"]):
        conditions.append(f"(basins[{column!r}] == {example[column]!r})")
    for column in [name for name in carried if name in example][:1]:
        relation = "==" if carried[column] == "text" else ">="
        conditions.append(f"(basins[{column!r}] {relation} {example[column]!r})")
    return [
        "basins = catalog['basins'].read()",
        "chosen = basins[",
        *(f"    {'& ' * bool(place)}{condition}" for place, condition in enumerate(conditions)),
        "]",
        "discharge = flow['discharge'].sel(basin=chosen['basin'].tolist())",
        "outlines = catalog['outlines'].read().merge(chosen, on='basin')",
    ]


def readme(release: Published) -> bytes:
    manifest, methods = release.description, methods_of(release)
    present = {path.partition("/")[0] for path in manifest.files}
    variables = dict.fromkeys(name for names in manifest.stores.values() for name in names)
    lines = [
        f"# {_plain(title(manifest))}, version {release.version}",
        "",
        f"{_plain(summary(manifest))} Read `report.html` before you use it.",
        "",
        "With intake, xarray, zarr and pandas installed, from this folder:",
        "",
        *(f"    {line}" for line in release.load_lines(".").splitlines()),
        "",
        "Select basins by any columns of their table, such as `grade`, `river_system`, `lon` and `lat`, and "
        "join them to their outlines, which needs geopandas:",
        "",
        *(f"    {line}" for line in _selection_lines(release)),
        "",
        "From the ZIP file of this folder, without unpacking it, the catalog is "
        "`intake.open_catalog('zip://catalog.yaml', storage_options={'fo': 'the-file.zip'})`.",
        "",
        "## Methods",
        "",
        _plain(methods.paragraph),
        "",
        "## Contents",
        "",
        "| File | Content |",
        "|---|---|",
        *(f"| `{name}` | {content} |" for name, content in _FILES.items() if name in present),
        "| `manifest.json` | The recipe, the software, and the SHA-256 checksum of every file |",
        "",
        "| Variable | Unit | Meaning |",
        "|---|---|---|",
        *(
            f"| `{name}` | {about.get('units', '')} | {about['long_name']} |"
            for name, about in ATTRIBUTES.items()
            if name in variables
        ),
        "",
    ]
    for variable in filter(variables.__contains__, BITS):
        bits = ", ".join(f"{bit.value} {name.lower()}" for name, bit in BITS[variable].__members__.items())
        lines.append(f"`{variable}` is a sum of: {bits}.")
    licence = manifest.metadata.license
    sections = {
        "What the gauges say of the trends": verdict_counts(release),
        "Missing basins": [f"{basin}: {reason}" for basin, reason in manifest.missing.items()],
        f"Changes since {manifest.previous}": manifest.changes,
        "Notes": [*_caveats(release.table("basins")), *notes(manifest)],
        "Terms": [
            f"Licence: {licence}." if licence else NO_LICENCE,
            *observation_terms(release.table("basins")),
            f"Cite as: {citation(manifest)}",
        ],
        "Credits": list(map(str, methods.credits)),
    }
    for heading, items in sections.items():
        if items:
            lines += ["", f"## {heading}", "", *(f"- {_plain(item)}" for item in items)]
    return "\n".join([*lines, ""]).encode()
