"""``report.html``: one page that needs no network."""

import base64
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd
from markupsafe import Markup

from reconstruct.archive import documents
from reconstruct.archive.methods import methods_of
from reconstruct.archive.published import Location, Published
from reconstruct.core.csv_tables import UNSAFE
from reconstruct.core.periods import Observations
from reconstruct.evaluation.grade import GRADE_MEANINGS
from reconstruct.report import backdrop, basin_details, glance
from reconstruct.report.basin_charts import basin_charts
from reconstruct.report.colours import TERRAIN, VERDICT_COLOURS
from reconstruct.report.contents import Contents, label
from reconstruct.report.hydrograph import ORIGINS
from reconstruct.report.maps import GRADE_COLOURS, GRADE_TITLES, MARKS, Colouring, colourings
from reconstruct.report.numbers import number
from reconstruct.report.outlines import LEAST_VIEW_DEGREES, shapes
from reconstruct.report.page_tables import basin_table, system_table
from reconstruct.report.payload import deflated, pack

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE = "report.html"
ASSETS = Path(__file__).with_name("assets")

#: With more basins times days the page shows monthly hydrographs only, to stay under 25 MB.
MOST_DAILY_VALUES = 4_000_000
#: The grades and verdicts from best to worst, with their colours.
_RATINGS = GRADE_COLOURS | VERDICT_COLOURS


@dataclass(frozen=True)
class Section:
    """A further part of the page. Blank lines in `text` separate paragraphs; `tables` go by caption."""

    title: str
    text: str = ""
    figures: Sequence["Figure"] = ()
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)


def write_page(release: Published, sections: Sequence[Section] = ()) -> None:
    """Write the public page into the draft of a release."""
    save_page(release, Path(release.root) / PAGE, sections=sections)


def save_page(
    release: Published | Location,
    path: Path,
    *,
    observed: Mapping[str, Observations] | None = None,
    sections: Sequence[Section] = (),
) -> None:
    """Write a release's page. With `observed`, runoff in mm/day by basin, it is the private page."""
    contents = Contents(release, observed)
    release, manifest = contents.release, contents.release.description
    basin_days = len(contents.days.get("daily", ())) * len(manifest.basins)
    steps = ["monthly"] if basin_days > MOST_DAILY_VALUES else release.steps
    # The spreads can double the size of a daily hydrograph.
    daily_spreads = basin_days <= MOST_DAILY_VALUES / 2
    labels = [label(contents.basin(basin)) for basin in manifest.basins]
    choices = colourings(contents)
    warning = "" if observed is None else "Private, do not publish. "
    shared = {
        "name": f"{'private ' * (observed is not None)}{manifest.name}",
        "source": f"{warning}{documents.title(manifest)}, version {manifest.version}",
        "ids": list(manifest.basins),
        "labels": labels,
        "carried": [" ".join(contents.carried(basin).values()) for basin in manifest.basins],
        "colourings": list(choices.items()),
        "ratings": _RATINGS,
        "origins": [(bit.value, source) for bit, source in ORIGINS.items()],
        "unsafe_text": UNSAFE.pattern,
        "map": _map(contents),
    }
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pieces = environment.get_template("page.html").generate(
        manifest=manifest,
        title=documents.title(manifest),
        summary=documents.summary(manifest),
        citation=documents.citation(manifest),
        terms=documents.observation_terms(contents.table("basins")),
        notes=documents.notes(manifest),
        verdict_counts=documents.verdict_counts(release),
        private=observed is not None,
        headlines=list(glance.headlines(contents)),
        limits=list(glance.limits(contents)),
        load_lines=release.load_lines("."),
        methods=methods_of(release),
        shares=_shares(choices),
        table=basin_table(contents),
        systems=system_table(contents),
        grades=GRADE_MEANINGS,
        ratings=_RATINGS,
        labels=labels,
        monthly_only=steps != release.steps,
        daily_spreads=daily_spreads,
        map_credit=backdrop.CREDIT,
        bokeh=_bokeh(),
        sections=[_rendered(section) for section in sections],
        asset=lambda name: Markup((ASSETS / name).read_text("utf-8")),
        shared=Markup(pack(shared, shorten=False)),
        payloads=_payloads(contents, steps, daily_spreads),
    )
    with path.open("w", encoding="utf-8") as file:
        file.writelines(pieces)


@dataclass(frozen=True)
class _Library:
    """A script from an installed package, ready for the page, and the notice that its licence asks for."""

    version: str
    script: Markup
    notice: str


@cache
def _bokeh() -> _Library:
    # Importing bokeh would take longer than writing a small page.
    package = distribution("bokeh")
    folder = Path(str(package.locate_file("bokeh/server/static/js")))
    script = b"\n".join((folder / name).read_bytes() for name in ("bokeh.min.js", "bokeh-api.min.js"))
    notice = script[script.index(b"/*!") + 3 : script.index(b"*/")].decode().replace("\n *", "\n")
    return _Library(package.version, Markup(deflated(script)), notice.strip())


def _map(contents: Contents) -> dict[str, Any]:
    outlines = shapes(contents)
    sheets = [
        vars(sheet)
        | {"bounds": list(sheet.bounds), "relief_jpeg": base64.b64encode(sheet.relief_jpeg).decode()}
        for sheet in backdrop.backdrop(outlines)
    ]
    return {
        "shapes": outlines,
        "names": [(contents.basin(shape.basin)["name"] or shape.basin)[:30] for shape in outlines],
        "sheets": sheets,
        "colours": TERRAIN,
        "relief_opacity": backdrop.RELIEF_OPACITY,
        "credit": backdrop.CREDIT,
        "least_degrees": LEAST_VIEW_DEGREES,
        "marks": {name: mark._asdict() for name, mark in MARKS.items()},
    }


def _shares(choices: dict[str, Colouring]) -> list[tuple[str, str, list[tuple[str, int]]]]:
    """Count the basins of each grade by use, and of each verdict on their trend, by the key of its map."""
    titles = GRADE_TITLES | {"grade": "Overall", "verdict_runoff_mm": "Test of the trend"}
    counts = {key: Counter(choices[key].values) for key in titles if key in choices}
    return [
        (key, titles[key], [(word, count[word]) for word in _RATINGS if count[word]])
        for key, count in counts.items()
    ]


def _payloads(contents: Contents, steps: list[str], daily_spreads: bool) -> Iterator[Markup]:
    manifest = contents.release.description
    notes: dict[str | None, list[str]] = {}
    for note in manifest.notes:
        notes.setdefault(note.basin, []).append(note.message)
    for basin in manifest.basins:
        row = contents.basin(basin)
        content = {
            "file": row["file"],
            "answers": list(basin_details.answers(contents, row)),
            "facts": list(basin_details.facts(contents, row)),
            "notes": notes.get(basin, []),
            "tables": basin_details.tables(contents, row),
            "charts": basin_charts(contents, basin, steps, daily_spreads),
            "first_step": "daily" if "daily" in steps and row["gauge_step"] in (None, "daily") else "monthly",
        }
        # Base64 needs no escaping, and there are megabytes of it.
        yield Markup(pack(content))


def _rendered(section: Section) -> dict[str, Any]:
    from reconstruct.report.figures.style import png

    images = []
    for figure in section.figures:
        described = figure.get_suptitle() or figure.axes[0].get_title("left") or section.title
        images.append((described, base64.b64encode(png(figure, dpi=170)).decode()))
    tables = {}
    for caption, table in section.tables.items():
        rows = table.itertuples(index=False)
        tables[caption] = [
            list(table),
            *([number(x) if isinstance(x, float) else x for x in row] for row in rows),
        ]
    return {
        "title": section.title,
        "paragraphs": section.text.split("\n\n"),
        "images": images,
        "tables": tables,
    }
