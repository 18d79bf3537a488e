"""``reconstruct swat``."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(help="Run, change and calibrate a SWAT2012 project.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="TXTINOUT", help="The project's TxtInOut folder.")]
ChangeOption = Annotated[
    list[str] | None,
    typer.Option(
        "--change", metavar="NAME=AMOUNT", help="A change such as r__CN2.mgt=-0.1. May be repeated."
    ),
]
ChangesOption = Annotated[
    Path | None, typer.Option("--changes", help="A file of changes, one a line, such as SWAT-CUP's model.in.")
]


@app.command()
def simulate(
    folder: Folder,
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    change: ChangeOption = None,
    changes: ChangesOption = None,
) -> None:
    """Write each reach's daily outflow in m3/s."""
    from reconstruct.cli.output import say
    from reconstruct.io.swat.changes import read_changes
    from reconstruct.models.swat.simulator import simulate_swat

    flows = simulate_swat(folder, read_changes(changes, change or []))
    out.parent.mkdir(parents=True, exist_ok=True)
    flows.to_csv(out, float_format="%.6g")
    say(f"Wrote {out}: {flows.shape[1]} reaches, {flows.index[0].date()} to {flows.index[-1].date()}.")


@app.command()
def copy(
    folder: Folder,
    out: Annotated[Path, typer.Option(help="A new folder for the copy.")],
    change: ChangeOption = None,
    changes: ChangesOption = None,
) -> None:
    """Write a copy of the project with changes applied, for SWAT itself to run."""
    from reconstruct.cli.output import say
    from reconstruct.io.swat.changes import read_changes
    from reconstruct.io.swat.writer import write_copy

    say(f"Wrote {write_copy(folder, out, read_changes(changes, change or []))}.")
