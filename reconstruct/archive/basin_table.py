"""The table of basins, and its copies for spreadsheets and for GIS."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields

import pandas as pd

from reconstruct.archive.manifest import OUTLINES
from reconstruct.archive.record import BasinSummary
from reconstruct.core.errors import Findings
from reconstruct.core.wording import listed

#: Scores of the published series that the basin table repeats from ``skill.csv``.
_HEADLINE = ("nse", "kge", "pbias", "rsr")
#: The columns that the basin table may have of its own, and those that a GeoPackage keeps for itself.
_OWN_COLUMN = re.compile(
    "basin|name|river_system|downstream|source|file|(outlet_)?(lon|lat)|area_km2|elevation_m"
    "|(glacier|extrapolated)_fraction|observations(_license)?|(train|test)_(start|end)|has_(band|glue)"
    f"|(s_test|{'|'.join(_HEADLINE)})_.+_(train|test)|fid|geom|geometry"
    + "".join(f"|{field.name}" for field in fields(BasinSummary))
)


def published_scores(skill: pd.DataFrame, series: str = "corrected") -> pd.DataFrame:
    """Keep the rows that score ``discharge`` itself, or another series."""
    return skill[skill["series"] == series] if "series" in skill else skill


def finest_test_scores(skill: pd.DataFrame, series: str = "corrected") -> pd.DataFrame:
    """Return the test scores of each tested basin's series, at the finest step that its gauge has."""
    skill = published_scores(skill, series)
    if skill.empty:
        return skill.set_index("basin")
    tested = skill[skill["period"] == "test"]
    fineness = tested["step"].map({"daily": 0, "ten-day": 1, "monthly": 2})
    return tested.loc[fineness.sort_values(kind="stable").index].drop_duplicates("basin").set_index("basin")


def graded_test_scores(basins: pd.DataFrame, skill: pd.DataFrame) -> pd.DataFrame:
    """Return every basin's grade, beside the main ones of its `finest_test_scores`."""
    columns = ["step", "nse", "kge", "pbias", "climatology_skill", "coverage", "s_test"]
    finest = finest_test_scores(skill).reindex(columns=columns)
    return finest.join(basins.set_index("basin")["grade"], how="right")


def with_scores(basins: pd.DataFrame, skill: pd.DataFrame) -> pd.DataFrame:
    """Add the S-test of each step and period, and the main scores on test years."""
    basins = basins.copy()
    for (step, period), rows in published_scores(skill).groupby(["step", "period"]):
        for score in ("s_test", *(_HEADLINE if period == "test" else ())):
            if score in rows:
                basins[f"{score}_{step}_{period}"] = basins["basin"].map(rows.set_index("basin")[score])
    return basins


def named_apart(carried: pd.DataFrame, findings: Findings) -> pd.DataFrame:
    """Put ``given_`` before each carried column whose name is taken. A GIS ignores letter case."""
    names: dict[str, str] = {}
    for heading in carried.columns:
        name = heading
        while _OWN_COLUMN.fullmatch(name.lower()) or name.lower() in map(str.lower, names.values()):
            name = f"given_{name}"
        names[heading] = name
    if renamed := [f"{heading} as {name}" for heading, name in names.items() if name != heading]:
        findings.note(f"`basins.carry`: since their names are taken, the release has {listed(renamed, 30)}")
    return carried.rename(columns=names)


def carried_kinds(carried: pd.DataFrame | None) -> dict[str, str]:
    """Tell whether each carried column holds ``text`` or a ``number``."""
    types = {} if carried is None else carried.dtypes
    return {str(name): "number" if dtype.kind in "iuf" else "text" for name, dtype in types.items()}


def workbook(basins: pd.DataFrame, missing: Mapping[str, str]) -> bytes:
    """Return ``basins.xlsx``, in which text is never a formula."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font

    book = Workbook()
    book.remove(book.active)
    book.properties.creator = "streamflow-reconstruct"
    sheets = {"basins": basins, "missing": pd.DataFrame(missing.items(), columns=["basin", "reason"])}
    for title, table in sheets.items():
        if table.empty:
            continue
        sheet = book.create_sheet(title)
        rows = [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]
        for r, row in enumerate(rows, 1):
            for c, value in enumerate(row, 1):
                if isinstance(value, str):
                    cell = sheet.cell(r, c, ILLEGAL_CHARACTERS_RE.sub(" ", value))
                    # The format keeps it text even after someone edits the cell.
                    cell.data_type, cell.number_format = "s", "@"
                else:
                    sheet.cell(r, c, value)
        for cell in sheet[1]:
            cell.font = Font(bold=True)
            sheet.column_dimensions[cell.column_letter].width = max(14, len(cell.value) + 3)
        sheet.freeze_panes = "B2"
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def shape_files(basins: pd.DataFrame, outlines: Sequence[bytes | None]) -> dict[str, bytes]:
    """Return the whole table for GIS, and the outlines alone. A basin without an outline is a point.

    The catalog reads the second, since GDAL warns of a GeoPackage that comes as a stream.
    """
    import geopandas as gpd
    import shapely

    shapes = shapely.from_wkb(outlines)
    absent = shapely.is_missing(shapes)
    shapes[absent] = shapely.points(basins[["lon", "lat"]].to_numpy(float))[absent]
    # Columns of true and false with gaps are objects, which would be written as text.
    typed = basins.assign(**basins.select_dtypes(exclude="number").convert_dtypes())
    frame = gpd.GeoDataFrame(typed, geometry=shapes, crs="EPSG:4326")
    table, alone = io.BytesIO(), io.BytesIO()
    frame.to_file(table, driver="GPKG", layer="basins")
    # An index would reorder the basins.
    frame[["basin", "geometry"]].to_file(alone, driver="FlatGeobuf", layer="outlines", SPATIAL_INDEX="NO")
    return {"basins.gpkg": table.getvalue(), OUTLINES: alone.getvalue()}
