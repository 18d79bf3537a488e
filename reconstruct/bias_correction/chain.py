"""Corrections in sequence, and the named chains that a recipe can ask for."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import yaml
from pydantic import Field, ValidationError, field_validator

from reconstruct.bias_correction.contract import Correction
from reconstruct.bias_correction.intensity import LocalIntensity, Power
from reconstruct.bias_correction.mapping import GammaMapping, QuantileMapping
from reconstruct.bias_correction.scaling import LinearScaling
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.core.settings import suggestion
from reconstruct.core.state import State
from reconstruct.core.wording import described
from reconstruct.io.text import decode

Step = Annotated[
    GammaMapping | LinearScaling | LocalIntensity | Power | QuantileMapping, Field(discriminator="kind")
]

CHAINS: dict[str, dict[str, Any]] = {
    "default": {"steps": [{"kind": "gamma", "strength": 0.3}, {"kind": "linear_scaling", "shrink": 4}]},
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

    @field_validator("steps", mode="before")
    @classmethod
    def _accept_bare_kinds(cls, steps: Any) -> Any:
        if not isinstance(steps, list | tuple):
            return steps
        return [{"kind": step} if isinstance(step, str) else step for step in steps]

    def fit(
        self, sim: np.ndarray, time: pd.DatetimeIndex, obs: Observations, *, paired: bool = True
    ) -> State:
        states = []
        for step in self.steps:
            states.append(step.fit(sim, time, obs, paired=paired))
            sim = step.apply(states[-1], sim, time)
        return {"steps": states}

    def apply(self, state: State, sim: np.ndarray, time: pd.DatetimeIndex) -> np.ndarray:
        sim = np.asarray(sim, np.float64)
        for step, fitted in zip(self.steps, state["steps"], strict=True):
            sim = step.apply(fitted, sim, time)
        return sim


def chain_from(given: Any, folder: Path | None = None) -> Chain:
    """Build a chain from its steps, its name, or the path of its YAML file.

    A name or path is looked for in the ``bias_correction`` folder inside `folder`, then in `folder`
    itself, and last among `CHAINS`.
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
        found = "; ".join(described(fault))
        raise InputError(
            f"{origin}: {found}. Write, for instance, `steps: [gamma, linear_scaling]`"
        ) from None
