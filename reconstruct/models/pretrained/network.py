"""The two modules of a pretrained network, and the loss that trains them."""

from typing import Self

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from reconstruct.models.features import SPREAD_FLOOR
from reconstruct.models.networks.layers import read_out
from reconstruct.models.networks.training import load_weights, repeatable
from reconstruct.models.pretrained.records import Tensors

#: An untrained network takes about a ninth of each water, and none takes more than one and a half.
_FIRST_SHARE, _LARGEST_SHARE = 2.5, 1.5
#: The weight of errors in the square root of flow, without which low flows would hardly count.
_LOW_FLOW_WEIGHT = 0.3
#: Days run in pieces of one size, so that a day's value never depends on the series' length.
_PIECE_DAYS = 1024


class RunoffModule(nn.Module):
    """Give each day's runoff as shares of the water that is on its way, from that day's inputs alone.

    The inputs hold the past, so days can be drawn one by one in training. Shares are bounded: beyond any
    storm that trained it, runoff grows as the water does. An *adaptation* makes the module one basin's. It
    scales the first layer, shifts every layer, and scales the runoff.
    """

    def __init__(self, series: int, waters: int, cells: int, layers: int) -> None:
        super().__init__()
        self.first = nn.Linear(series, cells)
        self.hidden = nn.ModuleList(nn.Linear(cells, cells) for _ in range(layers))
        self.shares = read_out(cells, waters)
        self.adapted = [cells] * (layers + 2) + [waters, 1]

    @classmethod
    def of(cls, tensors: Tensors) -> Self:
        (cells, series), waters = tensors["first.weight"].shape, len(tensors["shares.bias"])
        with torch.random.fork_rng([]):
            module = cls(series, waters, cells, layers=len(tensors) // 2 - 2)
        load_weights(module, tensors)
        return module

    def parts(
        self, series: torch.Tensor, adaptation: torch.Tensor, first: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return the last layer's state, the logits of the shares, and each basin's factor on its runoff."""
        read = functional.linear(series, self.first.weight if first is None else first, self.first.bias)
        scale, shift, *shifts, share_shift, gain = adaptation.split(self.adapted, -1)
        state = functional.silu(torch.addcmul(shift, read, 1 + scale))
        for layer, layer_shift in zip(self.hidden, shifts, strict=True):
            state = state + functional.silu(layer(state) + layer_shift)
        logits = self.shares(state).float() + (share_shift - _FIRST_SHARE)
        return state, logits, _LARGEST_SHARE * gain[:, 0].float().exp()

    def forward(
        self,
        series: torch.Tensor,
        water: torch.Tensor,
        adaptation: torch.Tensor,
        first: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """Take (day, basin, input) twice and (basin, value), and return mm/day as (day, basin).

        `first` replaces the weights of the first layer, as when it has gained inputs.
        """
        _, logits, factor = self.parts(series, adaptation, first)
        return (torch.sigmoid(logits) * water).sum(-1) * factor


class Adapter(nn.Module):
    """Make a basin's adaptation from its static values, and from its own embedding or else its donors'."""

    def __init__(self, static: int, embedding: int, cells: int, adapted: int) -> None:
        super().__init__()
        self.static = nn.Linear(2 * static, cells)
        self.embedding = nn.Linear(2 * embedding + 1, cells)
        self.hidden = nn.Linear(cells, cells)
        self.adaptation = read_out(cells, adapted)

    @classmethod
    def of(cls, tensors: Tensors) -> Self:
        (cells, static), embedding = tensors["static.weight"].shape, tensors["embedding.weight"].shape[1]
        with torch.random.fork_rng([]):
            module = cls(static // 2, embedding // 2, cells, len(tensors["adaptation.bias"]))
        load_weights(module, tensors)
        return module

    def forward(self, static: torch.Tensor, embedding: torch.Tensor, donated: torch.Tensor) -> torch.Tensor:
        """All are (basin, value). An unknown static value is NaN; an unknown embedding is zero.

        `donated` is the donors' weighted embeddings, followed by the sum of their weights.
        """
        described = self.static(torch.cat([static.nan_to_num(), static.isnan()], -1))
        state = functional.silu(described + self.embedding(torch.cat([embedding, donated], -1)))
        return self.adaptation(state + functional.silu(self.hidden(state)))


def misfit(
    sim: torch.Tensor, obs: torch.Tensor, mean: torch.Tensor | float, spread: torch.Tensor | float
) -> torch.Tensor:
    """Square each error in standard deviations, turning linear beyond four, and add a low-flow term."""
    squared = 2 * functional.huber_loss(sim / spread, obs / spread, reduction="none", delta=4.0)
    return squared + _LOW_FLOW_WEIGHT * ((sim / mean + 0.02).sqrt() - (obs / mean + 0.02).sqrt()).abs()


def importance(flow: np.ndarray, water: np.ndarray) -> np.ndarray:
    """Say how often to draw each day in training, with a mean of one. Its loss is divided by that.

    Most of the loss comes from a few wet days, so drawing those more often steadies each update.
    """
    wetness = np.maximum(flow, 2 * water.mean(axis=1, dtype=np.float32)) / (flow.std() + SPREAD_FLOOR)
    often = 1 + np.minimum(1.5 * wetness, 8)
    return (often / often.mean()).astype(np.float32)


def adaptation_of(adapter: Tensors, static: np.ndarray, donated: np.ndarray) -> np.ndarray:
    """Adapt a network to a basin that has no embedding of its own."""
    unknown = np.zeros(len(donated) - 1, np.float32)
    with repeatable(), torch.no_grad():
        return Adapter.of(adapter)(*map(torch.from_numpy, (static, unknown, donated))).numpy()


def simulate(runoff: Tensors, adaptation: np.ndarray, series: np.ndarray, water: np.ndarray) -> np.ndarray:
    """Return one basin's runoff in mm/day, from standardised `series` and `water`, both (day, input)."""
    padding = (0, 0, 0, -len(series) % _PIECE_DAYS)
    pieces = (
        functional.pad(torch.from_numpy(x), padding)[:, None].split(_PIECE_DAYS) for x in (series, water)
    )
    with repeatable(), torch.no_grad():
        module, adapted = RunoffModule.of(runoff), torch.tensor(adaptation[None], dtype=torch.float32)
        flows = [module(*piece, adapted) for piece in zip(*pieces, strict=True)]
    return torch.cat(flows)[: len(series), 0].numpy()
