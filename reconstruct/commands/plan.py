"""The work that a run would do, and why."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from reconstruct.archive.versions import check_version
from reconstruct.commands.run import plans
from reconstruct.core.message_table import MessageTable
from reconstruct.pipeline.fit.stages import pending
from reconstruct.pipeline.publish.provenance import fingerprints, run_key
from reconstruct.pipeline.publish.publishing import remembered
from reconstruct.pipeline.study.inputs import forcing_keys
from reconstruct.pipeline.study.recipe import RecipeLike
from reconstruct.pipeline.study.study import Study, open_study


def plan(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    *,
    version: str | None = None,
    workers: int | None = None,
    refit: bool = False,
) -> pd.DataFrame:
    """Tell what `run` would do and why, leaving the workspace as it is.

    Changed inputs are read, since only their values tell whether a fit still holds.

    Parameters
    ----------
    recipe, workspace, version, workers, refit
        As for `run`.

    Returns
    -------
    pandas.DataFrame
        ``basin``, ``work`` and ``reason``, for each basin that has work to do. It is empty if nothing
        has changed.

    Raises
    ------
    InputError
        With every fault of the inputs, or if `version` is taken.
    """
    with open_study(recipe, workspace, workers, refit=refit, read_only=True) as study:
        current = not refit and remembered(study, run_key(study), study.recipe.name)
        rows = [] if current else _due(study)
        if version is not None:
            check_version(study.outputs, study.recipe.name, version)
            rows.append(("(all)", f"publish {version}", "that version was asked for"))
        elif not current and not rows:
            rows.append(("(all)", "publish, if the release would differ", "no basin's inputs changed"))
    table = pd.DataFrame(rows, columns=["basin", "work", "reason"])
    return MessageTable.of(table, "What a run would do", "A run would write no new version")


def _due(study: Study) -> list[tuple[str, str, str]]:
    built = study.runner.find("forcing", forcing_keys(study.recipe, study.basins.values(), study.runner))
    before = study.latest.description.basins if study.latest else {}
    rows: list[tuple[str, str, str]] = []
    to_fit: dict[str, str] = {}
    for fit in plans(study):
        retrain, names = pending(fit)
        for name in names:
            learns_from = "the gauged basins' fits" if study.sites[name].ungauged else "the shared networks"
            to_fit[name] = fit.why_afresh or f"{learns_from} are new"
        if retrain:
            rows.append(("(all)", f"train the {fit.role} fit's shared networks", str(fit.why_retrain)))
    for name, now in fingerprints(study).items():
        if name in before:
            # The shared networks are not known before the fit, and have a row of their own.
            moved = " and ".join(now.differing(replace(before[name].fingerprints, shared_networks=None)))
            reason = f"{moved} changed" if moved else to_fit.get(name)
        else:
            reason = "the basin is new" if study.latest else "there is no release yet"
        work = {"build forcing": name not in built, "fit": name in to_fit, "simulate": reason}
        if steps := ", ".join(step for step, due in work.items() if due):
            rows.append((name, steps, reason or "it is not in the cache, though its values are as they were"))
    rows += [(name, "leave out", why) for name, why in study.left_out.items()]
    rows += [
        (name, "withdraw", "it is no longer in the recipe") for name in before if name not in study.basins
    ]
    return rows
