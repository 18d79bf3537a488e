"""The four networks of the CMIP6 projection method: ``ffann``, ``sann``, ``tlann`` and ``deep_lstm``."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field, PositiveInt, SerializeAsAny

from reconstruct.models.coupled import Coupled
from reconstruct.models.ensemble.settings import Role
from reconstruct.models.networks.settings import Loss, Network, Optimiser

if TYPE_CHECKING:
    from torch import nn

LAYERS = {"paper": (512, 256, 128, 64, 32, 16, 8, 4), "small": (64, 32, 16, 8)}


class Tapered(Network):
    """ReLU layers that narrow towards the output, with dropout after the first.

    Attributes
    ----------
    layers
        Their widths, or a name in `LAYERS`.
    recurrent
        Whether the first layer is an LSTM.
    """

    revision = 1

    kind: Literal["tapered"] = "tapered"
    layers: Literal["paper", "small"] | tuple[PositiveInt, ...] = Field("small", min_length=1)
    recurrent: bool = False
    dropout: float = Field(0.5, ge=0, lt=1)
    loss: Loss = "mse"
    optimiser: Optimiser = "adam"
    learning_rate: float = Field(3e-3, gt=0)
    weight_decay: float = Field(0, ge=0)
    epochs: float = Field(100, gt=0)
    batch: int = Field(16, ge=1)
    window: int = Field(64, ge=32)
    warm_up: int = Field(0, ge=0)

    def build(self, inputs: int, outputs: int) -> "nn.Module":
        from reconstruct.models.networks.feedforward import TaperedModule

        widths = LAYERS[self.layers] if isinstance(self.layers, str) else self.layers
        return TaperedModule(inputs, outputs, widths, self.dropout, self.recurrent)


class FeedForward(Coupled):
    """Each day's flow from that day's precipitation and temperature."""

    kind: str = "ffann"
    network: SerializeAsAny[Network] = Field(default_factory=Tapered)
    roles: tuple[Role, ...] = Field((Role(inputs=("station",)),), min_length=1)


class Seasonal(FeedForward):
    """The feed-forward network, told the time of year."""

    kind: str = "sann"
    roles: tuple[Role, ...] = Field((Role(inputs=("station", "season")),), min_length=1)


class TimeLagged(FeedForward):
    """The feed-forward network, with the weather of the three days before."""

    kind: str = "tlann"
    network: SerializeAsAny[Network] = Field(default_factory=lambda: Tapered(lags=3))


class DeepLstm(FeedForward):
    """An LSTM under the same dense layers, with windows long enough to hold a snowpack."""

    kind: str = "deep_lstm"
    network: SerializeAsAny[Network] = Field(
        default_factory=lambda: Tapered(recurrent=True, window=256, warm_up=224, batch=8, learning_rate=5e-3)
    )
