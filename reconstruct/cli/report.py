"""``reconstruct report``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from reconstruct.cli.options import RECIPE, WorkspaceOption
from reconstruct.cli.output import say


class Format(StrEnum):
    PNG = "png"
    PDF = "pdf"
    SVG = "svg"


def command(
    source: Annotated[
        Path, typer.Argument(metavar="RECIPE", help="The recipe; or a release, for its figures.")
    ] = RECIPE,
    workspace: WorkspaceOption = None,
    version: Annotated[str | None, typer.Option(metavar="V", help="The version, if not the newest.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write in.")] = None,
    figures: Annotated[Format | None, typer.Option(help="Also save the figures, in this format.")] = None,
    basin: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Save only this basin's figures. May be repeated.")
    ] = None,
) -> None:
    """Make a private page that shows restricted observations too, or save a release's figures."""
    if source.suffix.lower() == ".html":
        raise typer.BadParameter(f"{source} is a page to open in a browser; name a recipe or a release")
    # A dataset's folder of versions comes this way too, and is told to name one of them.
    is_release = source.suffix.lower() == ".zip" or (source / "manifest.json").is_file()
    if is_release or any(source.glob("[0-9]*/manifest.json")):
        from reconstruct.report.figures.release import save_figures

        if version or workspace:
            raise typer.BadParameter("--version and --workspace go with a recipe, not with a release")
        folder = out or Path("figures")
        saved = save_figures(source, folder, figures or Format.PNG, basins=basin)
        say(f"Saved {len(saved)} figures in {folder}")
        return
    from reconstruct.commands.report import private_report

    figures = figures or (Format.PNG if basin else None)
    page = private_report(source, workspace, version=version, out=out, figures=figures, basins=basin)
    say(f"Wrote {page}{' and the figures beside it' if figures else ''}")
    say("It shows observations that may be restricted: do not publish it.")
