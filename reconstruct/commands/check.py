"""Finding every fault of a recipe's inputs, without fitting."""

import os
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd

from reconstruct.core.errors import Finding, InputError
from reconstruct.core.message_table import MessageTable
from reconstruct.models.conceptual import Conceptual, simulator_of
from reconstruct.pipeline.study.inputs import simulated_basins
from reconstruct.pipeline.study.pretraining import note_pretraining
from reconstruct.pipeline.study.recipe import RecipeLike, load_recipe
from reconstruct.pipeline.study.study import Study, open_study

#: The sections of a recipe that name inputs of other commands, with each command and what checks them.
_SECTIONS = {
    "climate": ("project", "reconstruct.commands.project.models:check_inputs"),
    "forecast": ("forecast", "reconstruct.commands.forecast.inputs:check_inputs"),
}


def check(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Read every input and report every fault, without fitting.

    The inputs under ``climate`` and ``forecast`` are read once the others are sound.

    The forcing that it builds stays in the cache for the run, if a workspace is named or the recipe's
    folder has ``outputs/``. Otherwise nothing is left behind.

    Parameters
    ----------
    recipe, workspace, workers, scheduler
        As for `run`.

    Returns
    -------
    pandas.DataFrame
        ``level``, ``basin`` and ``message``. An ``error`` would stop a command, a basin that is ``left
        out`` would be missing from its release, and a ``note`` would go into it.

    Raises
    ------
    InputError
        If the recipe itself is not valid.
    """
    recipe = load_recipe(recipe)
    read_only = not (workspace or scheduler or os.access(recipe.folder / "outputs", os.W_OK))
    with open_study(recipe, workspace, workers, scheduler, read_only=read_only) as study:
        study.logs_notes = False
        findings = study.check()
        faulty = {error.basin for error in findings.errors}
        left_out = {name: reason for name, reason in study.left_out.items() if not faulty & {None, name}}
        if not faulty:
            left_out |= _undescribed(study)
            note_pretraining(study)
            findings.add(*_for_other_commands(study))
    rows = [
        *(("error", error.basin, error.message) for error in findings.errors),
        *(("left out", name, reason) for name, reason in left_out.items()),
        *(("note", n.basin, n.message) for n in findings.notes),
    ]
    table = pd.DataFrame(rows, columns=["level", "basin", "message"])
    return MessageTable.of(table, "Findings in the inputs", "The inputs have no fault and no note")


def _undescribed(study: Study) -> dict[str, str]:
    """Read the files that a simulator has of its own, as SWAT does, and tell which basins they fail."""
    simulator, failed = simulator_of(study.recipe.model), {}
    names = list(study.gauged) if simulator is study.recipe.model else simulated_basins(study.gauged.values())
    if simulator and type(simulator).describe is not Conceptual.describe:
        for name in names:
            site = study.sites[name]
            try:
                simulator.describe(site.fitting_case(site.covered[1]))
            except InputError as fault:
                failed[name] = str(fault)
    return failed


def _for_other_commands(study: Study) -> list[Finding]:
    known, findings = set(study.findings.items), []
    for section, (command, function) in _SECTIONS.items():
        if section in study.recipe.model_fields_set:
            # Each gets its own findings, so that one's error does not hide the other's.
            resolve_name(function)(variant := study.variant())
            new = (note for note in variant.findings.items if note not in known)
            findings += [replace(note, message=f"for `{command}`: {note.message}") for note in new]
    return findings
