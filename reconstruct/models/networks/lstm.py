"""The LSTM."""

import torch
from torch import nn


class LstmModule(nn.Module):
    """Map (time, batch, inputs) to (time, batch, outputs), reading forward in time only."""

    def __init__(self, inputs: int, outputs: int, cells: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, cells, layers)
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(cells, outputs)
        with torch.no_grad():
            # Forget gates start open, or a snowpack is lost before a gradient can reach it.
            for layer in range(layers):
                getattr(self.lstm, f"bias_hh_l{layer}")[cells : 2 * cells] = 2
            self.head.weight *= 0.1
            self.head.bias.zero_()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        hidden = self.lstm(inputs)[0]
        # One mask for a whole window: drawing one for each day would take as long as the LSTM does.
        return self.head(hidden * self.dropout(torch.ones_like(hidden[:1])))
