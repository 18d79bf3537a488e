"""``reconstruct delineate``."""

from pathlib import Path
from typing import Annotated

import typer

from reconstruct.cli.output import say, show_table


def command(
    outlets: Annotated[
        str, typer.Argument(metavar="OUTLETS", help="Points, or a table of ids, positions and area_km2.")
    ],
    dem: Annotated[str, typer.Argument(metavar="DEM", help="A DEM, or a quoted glob of its tiles.")],
    out: Annotated[Path, typer.Option(help="The .gpkg or .geojson file to write.")] = Path("basins.gpkg"),
    id_column: Annotated[str | None, typer.Option("--id", help="The column of basin ids.")] = None,
    crs: Annotated[
        str | None, typer.Option(help="The CRS of easting and northing.  [default: the DEM's]")
    ] = None,
    snap_m: Annotated[float, typer.Option(min=0, max=50_000, help="How far an outlet may move.")] = 1000.0,
) -> None:
    """Delineate the basin above each outlet, and find which basins are nested."""
    from reconstruct.basins.delineation import delineate
    from reconstruct.core.errors import Findings, InputError
    from reconstruct.core.wording import grouped

    if out.suffix.lower() not in (".gpkg", ".geojson"):
        raise InputError(f"cannot write {out}; give --out a name that ends in .gpkg or .geojson")
    if out.exists():
        raise InputError(f"{out} exists already; remove it, or give --out another name")
    findings = Findings()
    basins = delineate(outlets, dem, findings=findings, id=id_column, crs=crs, snap_m=snap_m)
    for note in grouped(findings.notes):
        say(f"Note: {note}", err=True)
    if len(basins):
        out.parent.mkdir(parents=True, exist_ok=True)
        basins.to_file(out)
        show_table(basins[["basin", "area_km2", "reported_km2", "moved_m", "nested_in"]], "Basins")
        say(f"Wrote {out}")
    findings.raise_errors()
