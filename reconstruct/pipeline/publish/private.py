"""The filled series from every record, restricted ones too, in a folder that only its owner can read."""

import logging
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from reconstruct.archive.metadata import Metadata
from reconstruct.archive.published import Published
from reconstruct.archive.record import NewRelease
from reconstruct.archive.verify import lost_files
from reconstruct.core.atomic import replacing
from reconstruct.core.errors import ReconstructError
from reconstruct.execution.cache import Entry
from reconstruct.execution.progress import tracked
from reconstruct.pipeline.study.study import Study

log = logging.getLogger(__name__)

_WARNING = "These series hold restricted observations, and give them back: do not pass them on."


def filled_folder(study: Study) -> Path:
    return study.workspace.private / study.recipe.name / "filled"


def private_content(study: Study) -> str:
    """Name what the folder holds, or give empty text if it is absent or has lost a file."""
    with suppress(ReconstructError):
        private = Published(filled_folder(study))
        return "" if lost_files(private) else private.description.run["content"]
    return ""


def write_private(study: Study, parts: Mapping[str, Entry], version: str) -> None:
    """Make the folder hold these parts, as the complement of a release. Without parts, remove it."""
    from reconstruct.archive.parts import BasinPart
    from reconstruct.archive.writer import write_unlisted

    folder, content = filled_folder(study), study.runner.digests.of([parts, version])
    if not parts:
        shutil.rmtree(folder, ignore_errors=True)
        return
    if content != private_content(study):
        metadata = Metadata(title=study.recipe.metadata.title, summary=_WARNING)
        about = NewRelease(study.recipe.name, list(parts), metadata, run={"content": content})
        loaded = tracked((entry.load(BasinPart) for entry in parts.values()), "Private series", len(parts))
        marked = (replace(part, row=part.row | _terms(study, part.row["basin"])) for part in loaded)
        with replacing(study.workspace.private_folder() / folder.name, private=True) as draft:
            write_unlisted(about, marked, draft, version)
    log.info(
        "Note: the series that restricted gauges fill too are private; open %s.", folder / "catalog.yaml"
    )


def _terms(study: Study, basin: str) -> dict[str, str | None]:
    """Give the basin table's cells on the terms of a record, which every private part holds whole."""
    gauge = study.gauges[basin]
    return {"observations": "restricted", "observations_license": None} if gauge.restricted else {}
