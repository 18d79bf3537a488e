"""The bidirectional LSTM."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn

from reconstruct.models.networks.layers import WindowDropout, read_out, remembering


class BiLstmModule(nn.Module):
    """Map (time, batch, inputs) to (time, batch, outputs), reading forwards and backwards.

    The forward LSTM reads all that precedes a day. The backward one starts afresh for each day and reads
    `span` days before and after it, latest first. A single backward pass would be cheaper, but a day's flow
    would then depend on where its window ends.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        cells: int,
        span: tuple[int, int],
        dense: Sequence[int],
        dropout: float,
    ) -> None:
        super().__init__()
        self.span = span
        self.forwards, self.backwards = remembering(inputs, cells), nn.LSTM(inputs, cells)
        widths = [2 * cells, *dense]
        self.dense = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.dropout = WindowDropout(dropout)
        self.head = read_out(widths[-1], outputs)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        days, (before, after) = len(inputs), self.span
        rows = (torch.arange(after, -before - 1, -1)[:, None] + torch.arange(days)).clamp(0, days - 1)
        backward = self.backwards(inputs[rows].flatten(1, 2))[0][-1].unflatten(0, (days, -1))
        hidden = torch.cat([self.forwards(inputs)[0], backward], -1)
        for layer in self.dense:
            hidden = layer(self.dropout(hidden)).relu()
        return self.head(self.dropout(hidden))
