"""``reconstruct swat``."""

from pathlib import Path
from typing import Annotated

import typer

from reconstruct.cli.output import say, show_table

app = typer.Typer(help="Run, change and calibrate a SWAT2012 project.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="TXTINOUT", help="The project's TxtInOut folder.")]
ChangeOption = Annotated[
    list[str] | None,
    typer.Option(
        "--change", metavar="NAME=AMOUNT", help="Such as r__CN2.mgt=-0.1, for 10% less. May be repeated."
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
    """Write each reach's and reservoir's daily outflow in m3/s."""
    from reconstruct.core.csv_tables import csv_bytes
    from reconstruct.io.swat.changes import read_changes
    from reconstruct.models.swat.simulator import simulate_swat

    flows = simulate_swat(folder, read_changes(changes, change or []))
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(csv_bytes(flows))
    say(f"Wrote {out}: {flows.shape[1]} reaches, {flows.index[0].date()} to {flows.index[-1].date()}.")


@app.command()
def copy(
    folder: Folder,
    out: Annotated[Path, typer.Option(help="A new folder for the copy.")],
    change: ChangeOption = None,
    changes: ChangesOption = None,
) -> None:
    """Write a copy of the project with changes applied, for SWAT itself to run."""
    from reconstruct.io.swat.changes import read_changes
    from reconstruct.io.swat.writer import copy_swat

    say(f"Wrote {copy_swat(folder, out, read_changes(changes, change or []))}.")


@app.command()
def calibrate(
    folder: Folder,
    observed: Annotated[
        Path, typer.Argument(metavar="GAUGE", help="A dated table of discharge at the gauge.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder for the calibrated project and its tables.")],
    ranges: Annotated[
        Path | None,
        typer.Option(help="Lines of a change, its lowest and its highest amount, as in par_inf.txt."),
    ] = None,
    years: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="FIRST LAST", help="The years to fit.  [default: all after warm-up]"),
    ] = None,
    validation: Annotated[
        tuple[int, int] | None,
        typer.Option(
            metavar="FIRST LAST", help="The years that are only scored.  [default: those after --years]"
        ),
    ] = None,
    reach: Annotated[
        str | None,
        typer.Option(help="The reach at the gauge, such as 3 or reservoir_1.  [default: the outlet]"),
    ] = None,
    variable: Annotated[str | None, typer.Option(help="The table's column of discharge.")] = None,
    units: Annotated[str | None, typer.Option(help="Its units, where the table does not say.")] = None,
    date_format: Annotated[
        str | None, typer.Option(help="Such as %d/%m/%Y, where dates read both ways.")
    ] = None,
    rounds: Annotated[
        int,
        typer.Option(min=1, help="Rounds of sampling. One more may widen the ranges to hold the best set."),
    ] = 4,
    runs: Annotated[int, typer.Option(min=1, help="Simulations in each round.")] = 512,
    criterion: Annotated[str, typer.Option(help="nse, nse_sqrt, kge or rmse.")] = "nse",
    p_factor: Annotated[
        float, typer.Option(min=0, max=1, help="The share of the observations that the 95PPU must hold.")
    ] = 0.7,
    seed: Annotated[int, typer.Option(help="The seed of the random samples.")] = 0,
) -> None:
    """Calibrate by SUFI-2, and write the calibrated project, its scores, the 95PPU and dotty plots."""
    from reconstruct.commands.swat import calibrate_swat
    from reconstruct.io.swat.changes import read_ranges

    fit = calibrate_swat(
        folder,
        {"file": str(observed), "variable": variable, "units": units, "date_format": date_format},
        out,
        read_ranges(ranges) if ranges else None,
        period=years,
        validation=validation,
        reach=reach,
        rounds=rounds,
        runs=runs,
        criterion=criterion,
        p_factor=p_factor,
        seed=seed,
    )
    show_table(fit.parameters, "Parameters")
    show_table(fit.rounds, "Rounds")
    show_table(fit.scores, "Scores")
    if "validation" not in fit.scores.index:
        say("Every year was fitted. Give --years or --validation to score others.")
    say(f"\nWrote {out}. Its ranges {'bracket' if fit.brackets else 'do not bracket'} the observations.")
