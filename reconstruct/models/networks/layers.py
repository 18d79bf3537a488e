"""Pieces that several networks share."""

import torch
from torch import nn


class WindowDropout(nn.Dropout):
    """Drop the same units throughout a window: drawing for each day would take as long as an LSTM does."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return input * super().forward(torch.ones_like(input[:1])) if self.training else input


def read_out(inputs: int, outputs: int) -> nn.Linear:
    """Make a last layer that starts near zero, so that an untrained network leaves its base as it is."""
    layer = nn.Linear(inputs, outputs)
    with torch.no_grad():
        layer.weight *= 0.1
        layer.bias.zero_()
    return layer


def remembering(inputs: int, cells: int, layers: int = 1) -> nn.LSTM:
    """Make an LSTM whose forget gates start open, or a snowpack is lost before a gradient can reach it."""
    lstm = nn.LSTM(inputs, cells, layers)
    with torch.no_grad():
        for layer in range(layers):
            lstm.get_parameter(f"bias_hh_l{layer}")[cells : 2 * cells] = 2
    return lstm
