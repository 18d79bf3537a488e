"""Networks of dense layers."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn

from reconstruct.models.networks.layers import WindowDropout, read_out
from reconstruct.models.networks.lstm import LstmModule


class DenseModule(nn.Sequential):
    """Map (time, batch, inputs) to (time, batch, outputs), each step alone."""

    def __init__(self, inputs: int, outputs: int, cells: int, layers: int, dropout: float) -> None:
        sizes = pairwise([inputs, *[cells] * layers])
        hidden = [part for pair in sizes for part in (nn.Linear(*pair), nn.SiLU())]
        super().__init__(*hidden, WindowDropout(dropout), read_out(cells, outputs))


class TaperedModule(nn.Module):
    """Layers that narrow towards the output. If `recurrent`, an LSTM takes the place of the first."""

    def __init__(
        self, inputs: int, outputs: int, widths: Sequence[int], dropout: float, recurrent: bool
    ) -> None:
        super().__init__()
        sizes = [*widths, outputs]
        first: list[nn.Module] = (
            [LstmModule(inputs, sizes[1], sizes[0], 1, dropout)]
            if recurrent
            else [nn.Linear(inputs, sizes[0]), nn.ReLU(), nn.Dropout(dropout), nn.Linear(sizes[0], sizes[1])]
        )
        rest = (layer for pair in pairwise(sizes[1:]) for layer in (nn.ReLU(), nn.Linear(*pair)))
        self.layers = nn.Sequential(*first, *rest)
        # With torch's own start the signal fades through eight layers, and a layer of four often starts dead.
        for layer in [part for part in self.modules() if isinstance(part, nn.Linear)][:-1]:
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            nn.init.constant_(layer.bias, 0.1)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.layers(inputs)
