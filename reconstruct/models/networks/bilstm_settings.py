"""Settings of the bidirectional LSTM."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field, PositiveInt

from reconstruct.models.networks.settings import Loss, Network, Optimiser

if TYPE_CHECKING:
    from torch import nn


class BiLstm(Network):
    """An LSTM in each direction, then dense layers.

    Attributes
    ----------
    cells
        In each direction.
    look_back
        The backward LSTM starts `look_ahead` days after each day and ends this many days before it. Without
        `look_ahead`, no day's flow depends on later weather, so longer forcing changes no earlier value.
    dense
        The widths of the ReLU layers before the read-out.
    """

    revision = 1

    kind: Literal["bilstm", "bilstm-paper"] = "bilstm"
    cells: int = Field(32, ge=1)
    look_back: int = Field(3, ge=1, le=32)
    dense: tuple[PositiveInt, ...] = (32,)
    window: int = Field(96, ge=32)
    warm_up: int = Field(64, ge=0)
    batch: int = Field(16, ge=1)

    def build(self, inputs: int, outputs: int) -> "nn.Module":
        from reconstruct.models.networks.bilstm import BiLstmModule

        span = (self.look_back, self.look_ahead)
        return BiLstmModule(inputs, outputs, self.cells, span, self.dense, self.dropout)


class PaperBiLstm(BiLstm):
    """The layers, dropout, optimiser and loss that were published for the Astore basin."""

    kind: Literal["bilstm-paper"] = "bilstm-paper"
    cells: int = Field(512, ge=1)
    dense: tuple[PositiveInt, ...] = (256, 64, 32)
    dropout: float = Field(0.2, ge=0, lt=1)
    loss: Loss = "mae_mse"
    optimiser: Optimiser = "adam"
    learning_rate: float = Field(1e-3, gt=0)
    weight_decay: float = Field(0, ge=0)
