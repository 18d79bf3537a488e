"""The updating network, which turns a simulation and the latest observations into a distribution of flow.

One network serves every basin and lead. `scripts/train_updater.py` makes the shipped weights.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from reconstruct.core import records
from reconstruct.forecast.distribution import DEVIATES, FLOOR
from reconstruct.models.networks.layers import read_out
from reconstruct.models.networks.training import load_weights, repeatable
from reconstruct.models.pretrained.records import Scaling, Tensors

SHIPPED = Path(__file__).with_name("assets") / "updater.safetensors"
#: An untrained network takes about a seventh of each flow, and none takes more than twice that flow.
_FIRST_SHARE, _LARGEST_SHARE = 2.5, 2.0
_PIECE_DAYS = 256


class UpdaterModule(nn.Module):
    """Give the mean as shares of some flows, so that it can pass any flood that trained it, and quantiles."""

    def __init__(self, inputs: int, parts: int, cells: int, layers: int) -> None:
        super().__init__()
        self.first = nn.Linear(inputs, cells)
        self.hidden = nn.ModuleList(nn.Linear(cells, cells) for _ in range(layers))
        self.shares = read_out(cells, parts)
        self.spread = read_out(cells, len(DEVIATES) + 1)

    def forward(self, read: Tensor, parts: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mean, and the quantiles of `log_flow` on a last axis. One below that of zero is zero."""
        state = functional.silu(self.first(read))
        for layer in self.hidden:
            state = state + functional.silu(layer(state))
        shares = _LARGEST_SHARE * torch.sigmoid(self.shares(state).float() - _FIRST_SHARE)
        mean = (shares * parts).sum(-1)
        width, shift, steps = self.spread(state).float().split([1, 1, len(DEVIATES) - 1], -1)
        shape = functional.pad(functional.softplus(steps).cumsum(-1), (1, 0))
        shape = shape - shape[..., [len(DEVIATES) // 2]] + shift
        return mean, (mean.detach()[..., None] + FLOOR).log() + (width.clamp(max=4) - 2).exp() * shape


@dataclass(frozen=True, eq=False)
class Updater:
    """The network's weights, and the scaling of its inputs."""

    scaling: Scaling
    weights: Tensors

    def __call__(self, now: np.ndarray, by_lead: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, ...]:
        """Take `Situation.read` and `lead_inputs`. Return the mean as (day, lead), and its distribution."""
        read = np.dstack([now[:, None].repeat(by_lead.shape[1], axis=1), by_lead])
        given = (torch.from_numpy(x).split(_PIECE_DAYS) for x in (self.scaling.standardised(read), parts))
        cells, inputs = self.weights["first.weight"].shape
        # Building a network draws random numbers, which must not be taken from the caller's stream.
        with repeatable(np.random.default_rng(0)), torch.no_grad():
            module = UpdaterModule(inputs, parts.shape[2], cells, layers=len(self.weights) // 2 - 3)
            load_weights(module, self.weights)
            means, quantiles = zip(*map(module, *given), strict=True)
        return torch.cat(means).numpy(), torch.cat(quantiles).numpy()


@cache
def shipped_updater() -> Updater:
    return records.loads(SHIPPED.read_bytes(), Updater)
