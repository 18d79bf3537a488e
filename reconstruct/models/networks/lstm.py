"""The LSTM."""

import torch
from torch import nn

from reconstruct.models.networks.layers import WindowDropout, read_out, remembering


class LstmModule(nn.Module):
    """Map (time, batch, inputs) to (time, batch, outputs), reading forward in time only."""

    def __init__(self, inputs: int, outputs: int, cells: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.lstm = remembering(inputs, cells, layers)
        self.dropout = WindowDropout(dropout)
        self.head = read_out(cells, outputs)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.head(self.dropout(self.lstm(inputs)[0]))
