"""The one training loop, and the torch set-up that makes it repeatable."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
from torch import nn

from reconstruct.core.device import training_device
from reconstruct.models.networks.adamw import AdamW
from reconstruct.models.networks.muon import Muon
from reconstruct.models.networks.settings import TrainingSettings

_WARM_STEPS = 30
_CHECKS = 8
#: The averaged weights remember about this share of the updates.
_MEMORY = 0.2
#: Muon suits the matrices of hidden layers. Read-outs and embeddings have fewer units than this.
_HIDDEN_UNITS = 32


@cache
def _has_bfloat16() -> bool:
    """Tell whether this processor multiplies in bfloat16. Others emulate it, at half the speed of float32."""
    from llvmlite.binding import get_host_cpu_features

    return torch.backends.cpu.get_cpu_capability() == "AVX512" and get_host_cpu_features()["avx512bf16"]


@contextmanager
def repeatable(rng: np.random.Generator | None = None) -> Iterator[None]:
    """Run torch on one thread, seeded from `rng`, and leave the caller's settings as they were.

    Sums split over threads depend on the number of threads, and the workers are the parallelism.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with torch.random.fork_rng([0] if training_device() == "cuda" else [], enabled=rng is not None):
            if rng is not None:
                seed = int(rng.integers(2**62))
                torch.default_generator.manual_seed(seed)
                if training_device() == "cuda":
                    torch.cuda.manual_seed(seed)
            yield
    except torch.OutOfMemoryError as fault:
        # A fault of the machine, which must stop the command instead of leaving a basin out.
        raise MemoryError from fault
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def weights_of(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in module.state_dict().items()}


def load_weights(module: nn.Module, weights: dict[str, np.ndarray]) -> None:
    module.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})


def penalty(error: torch.Tensor, settings: TrainingSettings) -> torch.Tensor:
    """Apply the loss to each standardised error."""
    if settings.loss == "huber":
        return 2 * nn.functional.huber_loss(error, torch.zeros_like(error), reduction="none", delta=2.0)
    return error.square() if settings.loss == "mse" else 0.7 * error.abs() + 0.3 * error.square()


def _optimisers(
    weights: list[torch.Tensor], settings: TrainingSettings, bfloat16: bool
) -> list[torch.optim.Optimizer | AdamW]:
    rate, decay = settings.learning_rate, settings.weight_decay
    if settings.optimiser == "adam":
        return [torch.optim.Adam(weights, rate, weight_decay=decay, fused=True)]
    if settings.optimiser == "rmsprop":
        return [torch.optim.RMSprop(weights, rate, alpha=0.9, weight_decay=decay)]
    if settings.optimiser == "sgdm":
        return [torch.optim.SGD(weights, rate, momentum=0.9, weight_decay=decay)]
    hidden, rest = list[torch.Tensor](), list[torch.Tensor]()
    for weight in weights:
        suits = settings.optimiser == "muon" and weight.ndim == 2 and len(weight) >= _HIDDEN_UNITS
        (hidden if suits else rest).append(weight)
    adamw = AdamW(rest, rate, decay)
    if not hidden:
        return [adamw]
    return [adamw, Muon(hidden, rate, decay, torch.bfloat16 if bfloat16 else torch.float32)]


def train(
    module: nn.Module,
    batch_loss: Callable[[], torch.Tensor],
    steps: int,
    settings: TrainingSettings,
    validate: Callable[[], float] | None = None,
    pace: Callable[[int], float] | None = None,
) -> float:
    """Fit a module in place, and leave it in evaluation mode.

    `batch_loss` draws a batch and returns its loss. A running average of the weights is kept, which
    generalises better than the last ones. With `validate`, the average is scored at intervals and the
    best is kept, the starting weights included. Returns that score, or NaN without `validate`. `pace`
    gives each step's share of the learning rate, which otherwise rises briefly and falls over the last third.
    """
    weights: list[torch.Tensor] = [weight for weight in module.parameters() if weight.requires_grad]
    bfloat16 = weights[0].is_cpu and _has_bfloat16()
    optimisers = _optimisers(weights, settings, bfloat16)
    averaged = [weight.detach().clone() for weight in weights]

    def put(values: list[torch.Tensor]) -> None:
        with torch.no_grad():
            torch._foreach_copy_(weights, values)

    def score() -> float:
        current = [weight.detach().clone() for weight in weights]
        put(averaged)
        module.eval()
        with torch.no_grad():
            loss = validate() if validate else math.nan
        put(current)
        return loss

    lowest, best = score(), [weight.clone() for weight in averaged]
    for step in range(1, steps + 1):
        if not module.training:
            module.train()
        rate = pace(step) if pace else min(step / _WARM_STEPS, 1, 3 * (1 - step / steps) + 0.01)
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            loss = batch_loss()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = settings.learning_rate * rate
        for weight in weights:
            weight.grad = None
        loss.backward()
        if not nn.utils.clip_grad_norm_(weights, settings.clip, foreach=True).isfinite():
            break
        for optimiser in optimisers:
            optimiser.step()
        with torch.no_grad():
            torch._foreach_lerp_(averaged, weights, min(1 / (_MEMORY * step), 1))
        if validate and step * _CHECKS % steps < _CHECKS and (checked := score()) < lowest:
            lowest, best = checked, [weight.clone() for weight in averaged]
    put(best if validate else averaged)
    module.eval()
    return lowest
