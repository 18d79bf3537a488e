"""Folders of results that are no release, and that each run of a command replaces."""

import logging
import shutil
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

from reconstruct.archive.manifest import MANIFEST
from reconstruct.archive.names import file_stems
from reconstruct.core.atomic import Contents, make_private, replace_file, replace_folder, replacing
from reconstruct.core.errors import ReconstructError
from reconstruct.core.wording import listed
from reconstruct.pipeline.study.study import Study

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ResultFolder:
    """Where a command writes, and whether only the owner may read it."""

    path: Path
    private: bool

    def replacing(self, name: str) -> AbstractContextManager[Path]:
        return replacing(self.path / name, private=self.private)

    def write(self, name: str, content: bytes) -> None:
        replace_file(self.path / name, content, private=self.private)

    def replace(self, files: Contents) -> None:
        replace_folder(self.path, files, private=self.private)


def any_restricted(study: Study, basins: Iterable[str]) -> bool:
    return any(study.gauges[name].restricted for name in basins if name in study.gauges)


def result_folder(study: Study, name: str, basins: Iterable[str]) -> ResultFolder:
    """Choose the folder of results that give back the observations of `basins`.

    It is ``outputs/<dataset>/<name>``, or ``private/<dataset>/<name>`` if any of them is restricted.
    """
    shared = study.workspace.outputs / name
    if not any_restricted(study, basins):
        return ResultFolder(shared, private=False)
    private = study.workspace.private_folder() / name
    if shared.is_dir():
        _move(shared, private)
    return ResultFolder(private, private=True)


def _move(shared: Path, private: Path) -> None:
    log.info("Note: %s moves to %s, since it may show restricted observations.", shared, private)
    shutil.copytree(shared, private, dirs_exist_ok=True)
    make_private(private)
    shutil.rmtree(shared)


def withdraw_restricted(study: Study) -> None:
    """Move results of restricted gauges out of ``outputs/``, and warn if a release holds their records."""
    restricted = [name for name, gauge in study.gauges.items() if gauge.restricted]
    result_folder(study, "compare", restricted)
    result_folder(study, "forecast", study.recipe.forecast.basins or restricted)
    for name, stem in file_stems(list(study.basins)).items():
        result_folder(study, f"sensitivity/{stem}", [name])
    # Version 0.2.0 put its private pages here. A dataset of that name would have manifests.
    pages = study.workspace.outputs.with_name(f"{study.recipe.name}-private")
    if any(pages.glob("*/report.html")) and not any(pages.glob(f"*/{MANIFEST}")):
        _move(pages, study.workspace.private_folder() / "report")
    if restricted and study.latest:
        with suppress(ReconstructError):  # A damaged release is reported when the next is published.
            basins = study.latest.table("basins").query("observations == 'published'")["basin"]
            if exposed := [name for name in basins if name in restricted and not study.gauges[name].licensed]:
                log.warning(
                    "Version %s holds the restricted observations of %s, and earlier ones may too. "
                    "A release is never changed: remove those versions before you share outputs/.",
                    study.latest.version,
                    listed(exposed),
                )
