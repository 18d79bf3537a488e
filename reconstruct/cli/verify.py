"""``reconstruct verify``."""

from typing import Annotated

import typer

from reconstruct.cli.output import say


def command(
    release: Annotated[
        str, typer.Argument(metavar="RELEASE", help="The folder, packed file or URL of one version.")
    ],
) -> None:
    """Check every file of a release against its checksum."""
    import reconstruct

    faults = reconstruct.verify(release)
    for fault in faults:
        say(fault)
    say(f"{release} is damaged; restore it from a copy." if faults else f"{release} is intact.")
    if faults:
        raise typer.Exit(1)
