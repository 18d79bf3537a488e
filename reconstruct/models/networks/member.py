"""One network of an ensemble: fitting it to many basins or to one, and running it on a century."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from reconstruct.core.device import training_device
from reconstruct.models.networks.settings import Member, Network
from reconstruct.models.networks.training import load_weights, penalty, repeatable, train, weights_of
from reconstruct.models.networks.windows import Batch, Pool, Window, WindowSampler

_EMBEDDING = 16
_VALIDATION_WINDOWS = 256
#: Simulations run in batches of one shape, so that a day's value never depends on the series' length.
_PIECES = 8
#: Standardised attributes are cut off here, so that a basin unlike all that trained stays in range.
_STATIC_LIMIT = 4.0
#: An untrained network takes about a twelfth of each water.
_FIRST_SHARE = 2.5
#: Water that is there on every day, in units of the flow scale.
_STEADY_WATER = 0.5


class FlowModule(nn.Module):
    """Standardise inputs, add an embedding of the basin's attributes, and turn a network's output into flow.

    The last `waters` inputs are not read. They are amounts of water, of which the network takes shares. It
    reads any weather as the nearest that it trained on, so beyond that its flow grows as the water does.
    """

    def __init__(self, network: Network, member: Member) -> None:
        super().__init__()
        shape, waters = Window.of(network, member.monthly), member.waters
        inputs, static = len(member.inputs) - waters, len(member.static)
        self.shape, self.corrects, self.waters = shape, member.corrects, waters
        self.input_norm = nn.Buffer(torch.ones(2, inputs))
        self.static_norm = nn.Buffer(torch.ones(2, static))
        self.embed = nn.Linear(static, _EMBEDDING) if static else None
        outputs = 1 + waters if waters else 2
        self.body = network.build(inputs * (shape.lags + 1) + _EMBEDDING * bool(static), outputs)
        if waters:
            self.input_range = nn.Buffer(torch.ones(2, inputs))

    def forward(self, inputs: torch.Tensor, base: torch.Tensor, static: torch.Tensor) -> torch.Tensor:
        """Return flow, (step, window), for the steps of `base`. Missing inputs count as their means."""
        read, water = inputs.split([self.input_norm.shape[1], self.waters], -1)
        if self.waters:
            read = read.clamp(self.input_range[0], self.input_range[1])
        x = (read - self.input_norm[0]).mul_(self.input_norm[1]).nan_to_num_()
        x = x.to(torch.get_autocast_dtype("cpu")) if torch.is_autocast_enabled("cpu") else x
        lags = self.shape.lags
        parts = [x[lags - lag : len(x) - lag] for lag in range(lags + 1)]
        if self.embed is not None:
            known = ((static - self.static_norm[0]) * self.static_norm[1]).nan_to_num_()
            embedded = self.embed(known.clamp(-_STATIC_LIMIT, _STATIC_LIMIT)).tanh()
            parts.append(embedded.expand(len(parts[0]), -1, -1))
        out = self.body(torch.cat(parts, -1))[self.shape.warm_up :][: len(base)].float()
        if self.corrects:
            return base + out[..., 0]
        if self.waters:
            shares = torch.sigmoid(out - _FIRST_SHARE)
            drawn = shares[..., 1:] * water[lags + self.shape.warm_up :][: len(base)]
            return base + _STEADY_WATER * shares[..., 0] + drawn.sum(-1)
        # A product of two outputs reaches floods that a bounded hidden state could not add up to.
        return base + nn.functional.softplus(out[..., 0] - 1) * torch.exp(0.5 * out[..., 1].clamp(max=10))


def _norm(tables: Sequence[np.ndarray]) -> torch.Tensor:
    """Return each column's mean and inverse spread. A constant gets no weight."""
    count = np.maximum(sum(np.isfinite(table).sum(axis=0) for table in tables), 1)
    mean = sum(np.nansum(table, axis=0, dtype=np.float64) for table in tables) / count
    spread = np.sqrt(
        sum(np.nansum((table - mean.astype(table.dtype)) ** 2, axis=0) for table in tables) / count
    )
    varies = spread > 1e-6 * (1e-6 + np.abs(mean))
    return torch.tensor(np.stack([mean, varies / np.where(varies, spread, 1)]), dtype=torch.float32)


def _errors(module: FlowModule, batch: Batch) -> torch.Tensor:
    """Return the error of each step's period mean, in standard deviations; zero where there is none."""
    on = module.input_norm.device
    inputs, base, static, target, first, after, weight = (torch.from_numpy(x).to(on) for x in batch)
    flow = module(inputs, base, static)
    if (batch.after - batch.first).max() > 1:
        total = nn.functional.pad(flow.cumsum(0), (0, 0, 1, 0))
        flow = (total.gather(0, after) - total.gather(0, first)) / (after - first)
    return (flow - target) * weight


def restore(network: Network, member: Member) -> FlowModule:
    """Rebuild a trained member. `network` gives the architecture; a search may have changed its settings."""
    with torch.random.fork_rng([]):
        module = FlowModule(network.model_copy(update=member.settings), member)
    load_weights(module, member.weights)
    return module.eval()


def _untrained(network: Network, member: Member, pool: Pool) -> FlowModule:
    module, read = FlowModule(network, member), len(member.inputs) - member.waters
    module.input_norm.copy_(_norm([table[:, :read] for table in pool.observed_inputs()]))
    module.static_norm.copy_(_norm([pool.static[:, 0]]))
    if member.waters:
        limits = [extreme.reduce(pool.inputs)[:read] for extreme in (np.fmin, np.fmax)]
        module.input_range.copy_(torch.from_numpy(np.stack(limits)))
    return module


def fit_member(
    network: Network, member: Member, pool: Pool, left_out: int, rng: np.random.Generator
) -> Member:
    """Train on all folds but one, which chooses when to stop. A member that has weights is fine-tuned."""
    shape = Window.of(network, member.monthly)
    windows = WindowSampler(pool, shape, left_out)
    held = windows.validation(_VALIDATION_WINDOWS, rng)
    steps = max(round(network.epochs * windows.size / (network.batch * shape.window)), network.min_steps)
    with repeatable(rng):
        module = restore(network, member) if member.weights else _untrained(network, member, pool)
        module.to(training_device())
        loss = train(
            module,
            lambda: penalty(_errors(module, windows.training(network.batch, rng)), network).mean(),
            steps,
            network,
            lambda: float(penalty(_errors(module, held), network).mean()),
        )
    return replace(member, settings=network.model_dump(), loss=loss, weights=weights_of(module))


def run_member(
    network: Network, member: Member, inputs: np.ndarray, base: np.ndarray, static: np.ndarray
) -> np.ndarray:
    """Simulate (time, input) from its first step to its last, in overlapping pieces run side by side."""
    with repeatable(), torch.no_grad():
        module = restore(network, member)
        shape = module.shape
        if not shape.look_ahead:
            window = max(4 * shape.year, 4 * shape.warm_up)
            shape = module.shape = replace(shape, warm_up=2 * shape.warm_up, window=window)
        flows = []
        for first in range(0, len(inputs), _PIECES * shape.window):
            rows = shape.rows(first + shape.window * np.arange(_PIECES), len(inputs))
            given = (inputs.take(rows, axis=0), base[rows[shape.targets]], np.tile(static, (_PIECES, 1)))
            flows.append(module(*map(torch.from_numpy, given)).T.numpy())
    return np.maximum(np.concatenate(flows, axis=None)[: len(inputs)], 0)
