"""The private page: a release's report with every observation that the recipe can read."""

from collections.abc import Sequence
from pathlib import Path

from reconstruct.archive.published import Published, outside_releases
from reconstruct.archive.versions import dataset_url, list_versions
from reconstruct.commands.folders import any_restricted
from reconstruct.core.atomic import make_private, replacing
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.pipeline.study.recipe import RecipeLike
from reconstruct.pipeline.study.study import open_study


def private_report(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    *,
    version: str | None = None,
    out: str | Path | None = None,
    figures: str | None = None,
    basins: Sequence[str] | None = None,
) -> Path:
    """Write a release's report with restricted observations too, outside every release.

    Parameters
    ----------
    recipe, workspace
        As for `open_study`.
    version : str, optional
        By default the newest.
    out : path, optional
        The page's folder, by default ``private/<name>/report/<version>``.
    figures : {"png", "pdf", "svg"}, optional
        Also save the figures there.
    basins : sequence of str, optional
        Those whose figures are saved, by default all.

    Returns
    -------
    pathlib.Path
        The page, which only its owner can read.

    Raises
    ------
    InputError
        If there is no such release, or `out` lies in one or would share restricted observations.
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
            if basin in study.gauges and len(study.gauges[basin].runoff)
        }
        place, restricted = study.workspace, any_restricted(study, observed)
        folder = outside_releases(Path(out or place.private_folder() / "report" / release.version))
        shared = (Path(study.outputs), place.outputs.parent)
        if restricted and any(folder.is_relative_to(root.resolve()) for root in shared):
            raise InputError(
                f"{folder} would be shared with the releases; choose another, or leave out --out"
            )
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with replacing(page := folder / PAGE, private=True) as draft:
        save_page(release, draft, observed=observed)
    if figures:
        from reconstruct.report.figures.release import save_figures

        for figure in save_figures(release, folder, figures, basins=basins, observed=observed):
            make_private(figure)
    return page
