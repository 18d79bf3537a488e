"""Settings of networks and of their training. Nothing here imports torch until a network is built."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import Field

from reconstruct.core.settings import Method

if TYPE_CHECKING:
    from optuna import Trial
    from torch import nn

Loss = Literal["huber", "mse", "mae_mse"]
Optimiser = Literal["adamw", "muon", "adam", "rmsprop", "sgdm"]


class TrainingSettings(Method):
    """How weights are fitted.

    Attributes
    ----------
    epochs
        The number of passes over the training days.
    min_steps
        The fewest updates, however small the data.
    batch
        The number of windows in each update.
    loss
        ``huber`` is a squared error that turns linear beyond two standard deviations. ``mse`` is the plain
        squared error. ``mae_mse`` is 0.7 of the absolute error plus 0.3 of the squared error.
    optimiser
        ``muon`` is Muon for the hidden layers and AdamW for the rest. ``sgdm`` is SGD with momentum.
    learning_rate
        The optimiser's highest learning rate.
    weight_decay
        It is decoupled for ``adamw`` and ``muon``, and an L2 penalty for the others.
    clip
        The largest norm of a gradient.
    """

    revision = 1

    epochs: float = Field(30, gt=0)
    min_steps: int = Field(300, ge=1)
    batch: int = Field(32, ge=1)
    loss: Loss = "huber"
    optimiser: Optimiser = "adamw"
    learning_rate: float = Field(5e-3, gt=0)
    weight_decay: float = Field(0.05, ge=0)
    clip: float = Field(0.3, gt=0)


class Network(TrainingSettings):
    """An architecture with its training. Subclasses add their layers' settings and `build`.

    Attributes
    ----------
    dropout
        The share of units that are switched off at random in training.
    window
        The number of days with targets in a training window.
    warm_up
        The number of days before a window that are only read.
    look_ahead
        The number of days after a window that are only read.
    lags
        Each day also gets the inputs of this many days before it.
    """

    kind: str
    dropout: float = Field(0.1, ge=0, lt=1)
    window: int = Field(128, ge=32)
    warm_up: int = Field(72, ge=0)
    look_ahead: int = Field(0, ge=0)
    lags: int = Field(0, ge=0, le=366)

    def build(self, inputs: int, outputs: int) -> "nn.Module":
        """Make a module from (time, batch, inputs) to (time, batch, outputs)."""
        raise NotImplementedError

    def suggest(self, trial: "Trial") -> dict[str, Any]:
        """Draw settings for a Bayesian search. The ranges are those of the Tianshan method."""
        optimiser = trial.suggest_categorical("optimiser", ["adam", "rmsprop", "sgdm"])
        fastest = 1.0 if optimiser == "sgdm" else 0.03
        return {
            "optimiser": optimiser,
            "learning_rate": fastest * trial.suggest_float("relative_rate", 0.01, 1, log=True),
            "weight_decay": trial.suggest_float("weight_decay", 1e-7, 0.01, log=True),
            "clip": trial.suggest_float("clip", 0.1, 3),
            "dropout": trial.suggest_float("dropout", 0, 0.5),
            "lags": trial.suggest_int("lags", 0, 7),
        }


@dataclass(frozen=True, eq=False)
class Member:
    """One network of an ensemble. Before it has trained, it has no `weights`.

    Attributes
    ----------
    monthly, corrects
        Whether its steps are months, and whether it predicts a simulator's error.
    inputs, waters, static
        The series that it reads, how many of the last of them are water to take shares of, and the static
        attributes that it reads.
    daily_gauges
        How many of the basins that trained it have daily gauges.
    settings, loss
        Its `Network` settings as trained, which a search may have chosen, and its validation loss.
    """

    monthly: bool
    corrects: bool
    inputs: list[str]
    waters: int
    static: list[str]
    daily_gauges: int
    settings: dict[str, Any] = field(default_factory=dict)
    loss: float = np.nan
    weights: dict[str, np.ndarray] = field(default_factory=dict)


class Lstm(Network):
    """Stacked LSTM layers and a linear read-out.

    Attributes
    ----------
    cells
        The number of cells in each layer.
    layers
        The number of layers.
    """

    revision = 1

    kind: Literal["lstm"] = "lstm"
    cells: int = Field(64, ge=1)
    layers: int = Field(1, ge=1, le=8)

    def build(self, inputs: int, outputs: int) -> "nn.Module":
        from reconstruct.models.networks.lstm import LstmModule

        return LstmModule(inputs, outputs, self.cells, self.layers, self.dropout)

    def suggest(self, trial: "Trial") -> dict[str, Any]:
        size = {
            "layers": trial.suggest_int("layers", 1, 3),
            "cells": trial.suggest_int("cells", 16, 64, step=16),
        }
        return super().suggest(trial) | size


class Dense(Network):
    """Equal layers without memory, for inputs that hold the past themselves.

    Attributes
    ----------
    cells
        The number of units in each layer.
    layers
        The number of layers.
    """

    revision = 1

    kind: Literal["dense"] = "dense"
    cells: int = Field(64, ge=1)
    layers: int = Field(4, ge=1, le=8)
    window: int = Field(64, ge=32)
    warm_up: int = Field(0, ge=0)
    batch: int = Field(48, ge=1)
    optimiser: Optimiser = "muon"
    learning_rate: float = Field(0.015, gt=0)
    weight_decay: float = Field(0.1, ge=0)

    def build(self, inputs: int, outputs: int) -> "nn.Module":
        from reconstruct.models.networks.feedforward import DenseModule

        return DenseModule(inputs, outputs, self.cells, self.layers, self.dropout)
