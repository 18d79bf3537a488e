"""From a recipe to a release."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from reconstruct.archive.basin_table import graded_test_scores
from reconstruct.archive.published import Published
from reconstruct.archive.versions import check_version
from reconstruct.commands.folders import withdraw_restricted
from reconstruct.core.display import displayed
from reconstruct.pipeline.fit.due import FitPlan
from reconstruct.pipeline.fit.stages import fit_basins
from reconstruct.pipeline.publish.private import write_private
from reconstruct.pipeline.publish.provenance import run_key
from reconstruct.pipeline.publish.publishing import publish_if_new, remember, remembered
from reconstruct.pipeline.simulate import simulate_basins
from reconstruct.pipeline.study.recipe import RecipeLike
from reconstruct.pipeline.study.study import Study, open_study


@displayed("run")
@dataclass(frozen=True)
class RunResult:
    """What `run` did.

    Attributes
    ----------
    release : Published
        The version that holds the result. ``release.store("daily")`` opens its series.
    written : bool
        False if nothing had changed, so that `release` is the one that was there.
    missing : dict
        Why each basin that is not in the release is not.
    """

    release: Published
    written: bool
    missing: Mapping[str, str]

    @property
    def skill(self) -> pd.DataFrame:
        """Each basin's grade and the scores of its corrected series on test years, at its finest step."""
        return graded_test_scores(self.release.table("basins"), self.release.table("skill"))


def run(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    *,
    version: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    refit: bool = False,
) -> RunResult:
    """Check a recipe's inputs, fit its basins and publish a release, redoing only what has changed.

    Parameters
    ----------
    recipe : path, dict or Recipe
        As `load_recipe` takes it.
    workspace : path, optional
        Where ``outputs/``, ``catalogs/`` and ``private/`` go. By default, the recipe's folder.
    version : str, optional
        Publish under this version, whether or not anything has changed.
    workers : int, optional
        Local worker processes: by default one for each core, or as many as the memory holds. No value
        depends on it.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the inputs and the workspace.
    refit : bool
        Take neither splits nor models from earlier releases: the result depends on inputs and seed alone.

    Returns
    -------
    RunResult
        The release, whether it is new, and why any basin is missing from it.

    Raises
    ------
    InputError
        With every fault of the inputs, before anything is fitted. A basin that merely cannot be
        fitted raises nothing: see `RunResult.missing`.
    """
    with open_study(recipe, workspace, workers, scheduler, refit=refit) as study:
        if version is not None:
            check_version(study.outputs, study.recipe.name, version)
        elif not refit and (current := remembered(study, run_key(study), study.recipe.name)):
            return RunResult(current, False, {})
        result = _build(study, version)
        if not result.missing:
            remember(study, run_key(study), result.release)
        return result


def plans(study: Study) -> list[FitPlan]:
    """Plan the fit that is scored and then, if it is another, the one that is published."""
    return [FitPlan(study), FitPlan(study, final=True)] if study.recipe.final_fit else [FitPlan(study)]


def _build(study: Study, version: str | None) -> RunResult:
    from reconstruct.pipeline.publish.contents import describe_run, model_files
    from reconstruct.pipeline.publish.packing import pack_all, pack_private
    from reconstruct.pipeline.regional import combine_basins
    from reconstruct.report.page import write_page

    fitted = [fit_basins(plan) for plan in plans(study)]
    withdraw_restricted(study)
    simulated = [simulate_basins(fit) for fit in fitted]
    left_out: dict[str, str] = {}
    while True:
        regional = combine_basins(study, simulated[0], simulated[-1], left_out)
        parts, private_parts = pack_all(study, regional), pack_private(study, regional)
        if not (failed := private_parts.failed | parts.failed):
            break
        # What holds across basins must rest on the published ones alone.
        left_out = regional.missing | failed
    study.runner.workers.close()
    release, models = describe_run(study, fitted, regional, parts.done), model_files(fitted, regional)
    published, written = publish_if_new(study, release, parts.done, version, write_page, models)
    write_private(study, private_parts.done, published.version)
    return RunResult(published, written, regional.missing)
