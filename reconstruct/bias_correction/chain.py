"""Corrections in sequence, and the named chains that a recipe can ask for."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from pydantic import ValidationError

from reconstruct.bias_correction.contract import Correction
from reconstruct.bias_correction.kinds import Step
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.core.settings import suggestion
from reconstruct.core.wording import described
from reconstruct.io.text import decode

CHAINS: dict[str, dict[str, Any]] = {
    "default": {
        "steps": [
            {"kind": "zero_flow"},
            {"kind": "cross_validated", "step": {"kind": "gamma"}},
            {"kind": "cross_validated", "step": {"kind": "linear_scaling", "shrink": 4}},
        ]
    },
    "paper": {
        "steps": [
            {"kind": "gamma", "method": "likelihood"},
            {"kind": "linear_scaling", "smooth": False, "shrink": 0},
        ]
    },
    "none": {"steps": []},
}


class Chain(Correction):
    """Corrections that are each fitted to the output of the one before.

    Attributes
    ----------
    steps
        The corrections in order, each as a name or as a mapping with its ``kind`` and its settings.

    Examples
    --------
    >>> time = pd.date_range("2001-01-01", "2004-12-31")
    >>> sim = np.random.default_rng(0).gamma(2, size=len(time))
    >>> chain = chain_from("default")
    >>> state = chain.fit(sim, time, Observations.from_series(pd.Series(2 * sim, time)))
    >>> bool(np.allclose(chain.apply(state, sim, time), 2 * sim))
    True
    """

    steps: tuple[Step, ...]

    def fit(
        self,
        sim: np.ndarray,
        time: pd.DatetimeIndex,
        obs: Observations,
        *,
        paired: bool = True,
        held_out: np.ndarray | None = None,
    ) -> list[Any]:
        """Learn each step. `held_out` is the model's out-of-fold flow; where that is NaN, `sim` stands in."""
        fitted, held_out = [], sim if held_out is None else np.where(np.isnan(held_out), sim, held_out)
        for step in self.steps:
            fitted.append(step.fit_validated(sim, held_out, time, obs, paired))
            sim, held_out = step.apply(fitted[-1], np.stack([sim, held_out]), time)
        return fitted

    def apply(self, fitted: list[Any], sim: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
        sim = np.asarray(sim, np.float64)
        for step, learnt in zip(self.steps, fitted, strict=True):
            sim = step.apply(learnt, sim, time)
        return sim

    def restore(self, stored: Any) -> list[Any]:
        return [step.restore(learnt) for step, learnt in zip(self.steps, stored, strict=True)]


def chain_from(given: Any, folder: Path | None = None) -> Chain:
    """Build a chain from its steps, its name, or the path of its YAML file.

    Parameters
    ----------
    given : str, path, list or dict
        What a recipe's ``correction`` takes.
    folder : Path, optional
        A name or path is looked for in its ``bias_correction`` folder, then in itself, then among `CHAINS`.

    Returns
    -------
    Chain

    Raises
    ------
    InputError
        If there is no such chain, or a step is not valid.
    """
    if isinstance(given, Chain):
        return given
    origin = "correction"
    try:
        if isinstance(given, str | Path):
            name = str(given)
            places = (
                [folder / "bias_correction" / (name + end) for end in ("", ".yaml", ".yml")] if folder else []
            )
            if file := next((p for p in [*places, (folder or Path()) / name] if p.is_file()), None):
                origin = str(file)
                given = yaml.safe_load(decode(file.read_bytes()))
            elif name in CHAINS:
                given = CHAINS[name]
            else:
                raise InputError(
                    f"correction {name!r} is neither a named chain nor a file in bias_correction/: "
                    + suggestion(name, list(CHAINS))
                )
        return Chain.model_validate({"steps": given} if isinstance(given, list | tuple) else given)
    except yaml.YAMLError as fault:
        raise InputError(f"{origin} is not valid YAML: {fault}") from None
    except ValidationError as fault:
        faults = "; ".join(described(fault))
        raise InputError(f"{origin}: {faults}. Write, say, `steps: [gamma, linear_scaling]`") from None
