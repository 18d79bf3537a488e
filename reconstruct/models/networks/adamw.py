"""AdamW through PyTorch's function. Its class imports the compiler, which takes as long as a basin's fit."""

from typing import Any

import torch
from torch.optim.adamw import adamw

_FIXED = {"beta1": 0.9, "beta2": 0.98, "eps": 1e-8, "amsgrad": False, "maximize": False, "fused": True}


class AdamW:
    """As much of `torch.optim.AdamW` as `train` uses, with the same values."""

    def __init__(self, weights: list[torch.Tensor], rate: float, decay: float) -> None:
        self.param_groups, self._decay = [{"lr": rate}], decay
        self._states = [
            (weight, torch.zeros_like(weight), torch.zeros_like(weight), weight.new_zeros(()))
            for weight in weights
        ]

    @torch.no_grad()
    def step(self) -> None:
        moving = [(weight.grad, weight, *rest) for weight, *rest in self._states if weight.grad is not None]
        gradients, weights, means, squares, steps = map(list, zip(*moving, strict=True))
        settings: dict[str, Any] = _FIXED | {"lr": self.param_groups[0]["lr"], "weight_decay": self._decay}
        adamw(weights, gradients, means, squares, [], steps, **settings)
