"""``report.html``: one page that needs no network."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd
from markupsafe import Markup

from reconstruct.archive import documents
from reconstruct.archive.published import Location, Published
from reconstruct.core.periods import Observations
from reconstruct.evaluation.grade import GRADE_MEANINGS
from reconstruct.report import glance
from reconstruct.report.basin_charts import basin_charts
from reconstruct.report.contents import Contents, label
from reconstruct.report.maps import GRADE_COLOURS, colourings, shapes
from reconstruct.report.numbers import number
from reconstruct.report.page_tables import basin_facts, basin_table, skill_table, system_table
from reconstruct.report.payload import pack

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE = "report.html"
ASSETS = Path(__file__).with_name("assets")

#: With more basins times days the page shows monthly hydrographs only, to stay under 25 MB.
MOST_DAILY_VALUES = 4_000_000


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
    steps = release.steps
    if "daily" in steps and len(contents.days["daily"]) * len(manifest.basins) > MOST_DAILY_VALUES:
        steps = ["monthly"]
    labels = [label(contents.basin(basin)) for basin in manifest.basins]
    shared = {"ids": list(manifest.basins), "labels": labels, "shapes": shapes(contents)}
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
        private=observed is not None,
        headlines=list(glance.headlines(contents)),
        limits=list(glance.limits(contents)),
        load_lines=release.load_lines("."),
        table=basin_table(contents),
        systems=system_table(contents),
        grades={grade: (GRADE_COLOURS[grade], meaning) for grade, meaning in GRADE_MEANINGS.items()},
        labels=labels,
        monthly_only=steps != release.steps,
        sections=[_rendered(section) for section in sections],
        asset=lambda name: Markup((ASSETS / name).read_text("utf-8")),
        shared=pack(shared | {"colourings": list(colourings(contents).items())}, shorten=False),
        payloads=_payloads(contents, steps),
    )
    with path.open("w", encoding="utf-8") as file:
        file.writelines(pieces)


def _payloads(contents: Contents, steps: list[str]) -> Iterator[Markup]:
    manifest = contents.release.description
    notes: dict[str | None, list[str]] = {}
    for note in manifest.notes:
        notes.setdefault(note.basin, []).append(note.message)
    for basin in manifest.basins:
        row = contents.basin(basin)
        content = {
            "facts": basin_facts(row, contents.rows("bands", basin)),
            "notes": notes.get(basin, []),
            "skill": skill_table(contents, basin),
            "charts": basin_charts(contents, basin, steps),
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
