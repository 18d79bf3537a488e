"""Looking before a run: the faults of the inputs, and the work that is due."""

import os
from pathlib import Path

import pandas as pd

from reconstruct.pipeline.inputs import forcing_keys
from reconstruct.pipeline.provenance import fingerprints, run_key
from reconstruct.pipeline.recipe import RecipeLike, load_recipe
from reconstruct.pipeline.run import fittings, is_current
from reconstruct.pipeline.study import Study, open_study


def check(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Read every input and report every fault, without fitting.

    The forcing that it builds stays in the cache for the run, if a workspace is named or the recipe's
    folder has ``outputs/``. Otherwise nothing is left behind.

    Returns
    -------
    pandas.DataFrame
        ``level``, ``basin`` and ``message``. An ``error`` would stop a run, a basin that is ``left
        out`` would be missing from its release, and a ``note`` would go into it.

    Raises
    ------
    InputError
        If the recipe itself is not valid.
    """
    recipe = load_recipe(recipe)
    read_only = not (workspace or scheduler or os.access(recipe.folder / "outputs", os.W_OK))
    with open_study(recipe, workspace, workers, scheduler, read_only=read_only) as study:
        found = study.check()
        faulty = {error.basin for error in found.errors}
        left_out = [(name, reason) for name, reason in study.left_out.items() if not faulty & {None, name}]
        rows = [
            *(("error", error.basin, error.message) for error in found.errors),
            *(("left out", name, reason) for name, reason in left_out),
            *(
                ("note", note.basin, note.message)
                for note in found.notes
                if (note.basin, note.message) not in left_out
            ),
        ]
    return pd.DataFrame(rows, columns=["level", "basin", "message"])


def plan(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    *,
    workers: int | None = None,
    refit: bool = False,
) -> pd.DataFrame:
    """Tell what `run` would do and why, leaving the workspace as it is.

    Changed inputs are read, since only their values tell whether a fit still holds.

    Returns
    -------
    pandas.DataFrame
        ``basin``, ``work`` and ``reason``, for each basin that has work to do. It is empty if nothing
        has changed.
    """
    with open_study(recipe, workspace, workers, refit=refit, read_only=True) as study:
        rows = [] if is_current(study, run_key(study)) else _due(study)
    return pd.DataFrame(rows, columns=["basin", "work", "reason"])


def _due(study: Study) -> list[tuple[str, str, str]]:
    keys = forcing_keys(study.recipe, study.basins.values(), study.runner)
    built = study.runner.find("forcing", keys)
    before = study.latest.manifest["basins"] if study.latest else {}
    rows, to_fit, anyway = [], set(), None
    for fitting in fittings(study):
        retrain, names = fitting.pending()
        to_fit.update(names)
        anyway = anyway or fitting.why_afresh or ("the shared networks are new" if retrain else None)
        if retrain:
            rows.append(
                ("(all)", f"train shared networks for the {fitting.role} fit", fitting.why_retrain or "")
            )
    for name, now in fingerprints(study).items():
        moved = [
            cause for cause in now if name in before and before[name]["fingerprints"].get(cause) != now[cause]
        ]
        if study.latest is None:
            reason = "there is no release yet"
        elif name not in before:
            reason = "the basin is new"
        else:
            reason = f"{' and '.join(moved)} changed" if moved else anyway if name in to_fit else None
        work = {
            "build forcing": name not in built,
            "fit": name in to_fit,
            "simulate": reason or name in to_fit,
        }
        if any(work.values()):
            steps = ", ".join(step for step, due in work.items() if due)
            rows.append((name, steps, reason or "it is not in the cache, though its values are as they were"))
    rows += [(name, "leave out", reason) for name, reason in study.left_out.items()]
    rows += [
        (name, "withdraw", "it is no longer in the recipe") for name in before if name not in study.basins
    ]
    return rows or [("(all)", "publish, if the release would differ", "no basin's inputs changed")]
