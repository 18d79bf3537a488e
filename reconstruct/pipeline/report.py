"""The private page: a release's report with every observation that the recipe can read."""

from collections.abc import Sequence
from pathlib import Path

from reconstruct.archive.names import file_stem
from reconstruct.archive.published import Published, outside_releases
from reconstruct.archive.versions import dataset_url, list_versions
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.pipeline.recipe import RecipeLike
from reconstruct.pipeline.study import open_study


def private_report(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    *,
    version: str | None = None,
    out: str | Path | None = None,
    figures: str | None = None,
    basins: Sequence[str] | None = None,
) -> Path:
    """Write a page that also shows restricted observations, outside every release, and return its path.

    Parameters
    ----------
    version
        By default the newest.
    out
        The page's folder, by default ``outputs/<name>-private/<version>``.
    figures
        ``png``, ``pdf`` or ``svg``: also save the figures there.
    basins
        Those whose figures are saved, by default all.
    """
    from reconstruct.report.page import PAGE, save_page

    with open_study(recipe, workspace, workers=1, read_only=True) as study:
        name = study.recipe.name
        versions = list_versions(study.outputs, name)
        if not versions:
            raise InputError(f"{study.outputs} has no release of {name}; make one with `reconstruct run`")
        if version not in (None, *versions):
            raise InputError(f"{name} has no version {version}; choose from {', '.join(versions)}")
        release = Published(f"{dataset_url(study.outputs, name)}/{version or versions[-1]}")
        observed: dict[str, Observations] = {
            # Depths are put on the release's area, which gives back the gauge's own discharge.
            basin: study.gauges[basin].runoff.scaled(study.basins[basin].area_km2 / area)
            for basin, area in release.table("basins").set_index("basin")["area_km2"].items()
            if basin in study.gauges
        }
        default = study.workspace.outputs.with_name(f"{file_stem(name)}-private") / release.version
    folder = outside_releases(Path(out or default))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    page = folder / PAGE
    page.touch(0o600)
    save_page(release, page, observed=observed)
    if figures:
        from reconstruct.report.figures.release import save_figures

        save_figures(release, folder, figures, basins=basins, observed=observed)
    return page
