"""Bringing the saved models of earlier formats up to the present one."""

from typing import Any

from reconstruct.core.records import shape_from
from reconstruct.models.coupled import Coupled
from reconstruct.models.paper import Paper
from reconstruct.models.profile import profile_from_format_1
from reconstruct.models.registry import model_from
from reconstruct.postprocess.intervals import interval_from_format_1

Stored = dict[str, Any]


def from_format_1(stored: Stored, shared: list[Stored]) -> tuple[Stored, list[Stored]]:
    """Take the plain data of a basin's model and of the shared networks to format 2."""
    model, fitted, series = model_from(stored["model"]), stored["fitted"], stored["series"]
    if isinstance(model, Coupled):
        stored = stored | {"model": stored["model"] | {"pretrained": False}}
        networks = list(map(_member, fitted.get("networks", [])))
        fitted = fitted | {"prepared": _preparation(fitted), "networks": networks}
    elif isinstance(model, Paper):
        fitted = fitted | {step: _search(fitted[step]) for step in ("main", "monthly") if step in fitted}
    chain, outline = series["settings"]["correction"], stored["basin"]["geometry"]
    errors = {runs: series.get(runs) and _errors(series[runs], chain) for runs in ("main", "monthly")}
    changes = {
        "basin": stored["basin"] | {"geometry": None if outline is None else shape_from(outline)},
        "fitted": fitted,
        "postprocessor": {"chain": chain, "weather": series["weather"], **errors},
    }
    return stored | changes, list(map(_member, shared))


def _preparation(fitted: Stored) -> Stored:
    return {"base": None} | fitted | {"profile": profile_from_format_1(fitted["profile"])}


def _search(search: Stored) -> Stored:
    return search | {"prepared": _preparation(search), "trials": list(map(_member, search["trials"]))}


def _member(member: Stored) -> Stored:
    weights = {name.replace("trait_norm", "static_norm"): x for name, x in member["weights"].items()}
    # The networks of version 0.1.0 took no shares of water.
    return {"waters": 0} | member | {"static": member["traits"], "weights": weights}


def _errors(errors: Stored, chain: Stored) -> Stored:
    correction = [
        fitted if step["kind"] == "linear_scaling" else [x or None for x in fitted.get("months", [fitted])]
        for step, fitted in zip(chain["steps"], errors["correction"]["steps"], strict=True)
    ]
    intervals = {step: interval_from_format_1(errors[f"{step}_band"]) for step in ("daily", "monthly")}
    return errors | intervals | {"correction": correction}
