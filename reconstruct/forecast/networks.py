"""Three networks with one signature, each giving all leads in one pass.

They take `past` (day, token, input) with the oldest token first, `now` (day, input), and `ahead`
(day, lead, input), and return (day, lead, output). Their read-outs start near zero, so that training starts
from the linear autoregression.
"""

import torch
from torch import Size, Tensor, nn

from reconstruct.forecast.settings import ForecastNetwork
from reconstruct.models.networks.layers import read_out
from reconstruct.models.networks.lstm import LstmModule

Shapes = tuple[Size, int, Size]

#: A shift, and a pull towards the latest flow.
OUTPUTS = 2


class _Tokens(nn.Module):
    """Embed the past periods and the leads, each with its place and with the state of the issue day."""

    def __init__(self, shapes: Shapes, size: ForecastNetwork) -> None:
        super().__init__()
        (tokens, past), now, (leads, ahead) = shapes
        self.past = nn.Linear(past, size.width)
        self.now = nn.Linear(now + past, 2 * size.width)
        self.ahead = nn.Linear(ahead, size.width)
        self.past_place = nn.Parameter(0.5 * torch.randn(tokens, size.width))
        self.lead_place = nn.Parameter(0.5 * torch.randn(leads, size.width))

    def forward(self, past: Tensor, now: Tensor, ahead: Tensor) -> tuple[Tensor, Tensor]:
        for_past, for_leads = self.now(torch.cat([now, past[:, -1]], 1))[:, None].chunk(2, dim=2)
        return self.past(past) + for_past + self.past_place, self.ahead(ahead) + for_leads + self.lead_place


class Transformer(nn.Module):
    """An encoder reads the past. A masked decoder, with one query for each lead, attends to it."""

    def __init__(self, shapes: Shapes, size: ForecastNetwork) -> None:
        super().__init__()
        self.tokens = _Tokens(shapes, size)
        self.encoder, self.decoder = (
            nn.ModuleList(
                kind(size.width, size.heads, 2 * size.width, dropout=0, batch_first=True, norm_first=True)
                for _ in range(size.layers)
            )
            for kind in (nn.TransformerEncoderLayer, nn.TransformerDecoderLayer)
        )
        self.dropout = nn.Dropout(size.dropout)
        self.head = read_out(size.width, OUTPUTS)

    def forward(self, past: Tensor, now: Tensor, ahead: Tensor) -> Tensor:
        memory, leads = self.tokens(past, now, ahead)
        mask = nn.Transformer.generate_square_subsequent_mask(leads.shape[1], leads.device)
        for layer in self.encoder:
            memory = layer(memory)
        for layer in self.decoder:
            leads = layer(leads, memory, tgt_mask=mask, tgt_is_causal=True)
        return self.head(leads * self.dropout(torch.ones_like(leads[:, :1])))


class Recurrent(nn.Module):
    """An LSTM that reads the past periods and goes on through the leads."""

    def __init__(self, shapes: Shapes, size: ForecastNetwork) -> None:
        super().__init__()
        self.tokens = _Tokens(shapes, size)
        self.lstm = LstmModule(size.width, OUTPUTS, size.width, size.layers, size.dropout)

    def forward(self, past: Tensor, now: Tensor, ahead: Tensor) -> Tensor:
        sequence = torch.cat(self.tokens(past, now, ahead), 1).transpose(0, 1)
        return self.lstm(sequence)[past.shape[1] :].transpose(0, 1)


class Perceptron(nn.Module):
    """A multilayer perceptron on all inputs at once."""

    def __init__(self, shapes: Shapes, size: ForecastNetwork) -> None:
        super().__init__()
        (tokens, past), now, (leads, ahead) = shapes
        hidden = 2 * size.width
        layers: list[nn.Module] = []
        for inputs in (tokens * past + now + leads * ahead, *[hidden] * size.layers):
            layers += [nn.Linear(inputs, hidden), nn.GELU()]
        self.layers = nn.Sequential(*layers, nn.Dropout(size.dropout), read_out(hidden, leads * OUTPUTS))

    def forward(self, past: Tensor, now: Tensor, ahead: Tensor) -> Tensor:
        return self.layers(torch.cat([past.flatten(1), now, ahead.flatten(1)], 1)).unflatten(1, (-1, OUTPUTS))


#: By variant, without its prefix.
NETWORKS = {"transformer": Transformer, "former": Transformer, "lstm": Recurrent, "ann": Perceptron}
