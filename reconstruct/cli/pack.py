"""``reconstruct pack``."""

from pathlib import Path
from typing import Annotated

import typer

from reconstruct.cli.output import say


def command(
    release: Annotated[str, typer.Argument(metavar="RELEASE", help="The folder or URL of one version.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.zip", help="The file, by default <name>-<version>.zip.")
    ] = None,
) -> None:
    """Put a release into one file to deposit, with metadata for DataCite and Zenodo."""
    from reconstruct.archive.pack import pack
    from reconstruct.archive.published import Published

    packed = pack(release, out)
    say(f"Wrote {packed} ({packed.stat().st_size / 1e6:.1f} MB)")
    say(f"\n{Published(packed).load_lines()}")
