"""Publishing a release only if it would differ from the newest, and knowing that without doing the work."""

import logging
from collections.abc import Callable, Iterable, Mapping

from reconstruct.archive.catalog import refresh_catalog
from reconstruct.archive.published import Published
from reconstruct.archive.record import NewRelease
from reconstruct.archive.verify import lost_files
from reconstruct.archive.versions import latest
from reconstruct.core import records
from reconstruct.core.wording import listed
from reconstruct.execution.cache import Entry
from reconstruct.execution.progress import tracked
from reconstruct.pipeline.study.study import Study, run_record

log = logging.getLogger(__name__)


def remember(study: Study, key: str, release: Published) -> None:
    """Record that the inputs and code named by `key` give all of a release."""
    study.runner.cache.store("runs", key, records.dumps(run_record(release).content))


def remembered(study: Study, key: str, name: str) -> Published | None:
    """Return a dataset's newest release, if `key` is known to give it."""
    entry = study.runner.cache.find("runs", key)
    # A run goes on to `publish_if_new`, which tells of any damage.
    warn = study.workspace.read_only
    return _newest_with(study, name, entry.load(str), warn) if entry else None


def publish_if_new(
    study: Study,
    release: NewRelease,
    parts: Mapping[str, Entry],
    version: str | None,
    page: Callable[[Published], None],
    files: Iterable[tuple[str, bytes]] = (),
) -> tuple[Published, bool]:
    """Return the release with this content, and whether it had to be written. A `version` always is."""
    study.runner.digests.confirm()
    if version is None and (newest := _newest_with(study, release.name, release.run["content"])):
        return newest, False
    from reconstruct.archive.parts import BasinPart
    from reconstruct.archive.writer import publish

    loaded = tracked((entry.load(BasinPart) for entry in parts.values()), "Publishing", len(parts))
    outputs, catalogs = study.outputs, study.workspace.catalogs
    written = publish(release, loaded, files, outputs=outputs, catalogs=catalogs, version=version, page=page)
    return written, True


def _newest_with(study: Study, name: str, content: str, warn: bool = True) -> Published | None:
    newest = latest(study.outputs, name)
    if newest is None or run_record(newest).content != content:
        return None
    if lost := lost_files(newest):
        if warn:
            message = "Version %s of %s is damaged (lost or cut: %s), so a whole new version follows it."
            log.warning(message, newest.version, name, listed(lost))
        return None
    # A command may have been killed between writing its release and listing it.
    for listing in () if study.workspace.read_only else dict.fromkeys([name, study.recipe.name]):
        refresh_catalog(study.outputs, listing, study.workspace.catalogs)
    return newest
