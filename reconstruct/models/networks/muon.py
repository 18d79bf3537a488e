"""The Muon optimiser (Jordan et al. 2024), in a precision that suits the processor."""

from typing import Any

import torch

_MOMENTUM = 0.9
#: Five rounds of this odd polynomial bring every singular value of a normalised matrix close to one.
_ROUNDS, _LINEAR, _CUBIC, _QUINTIC = 5, 3.4445, -4.7750, 2.0315
#: The root mean square of an AdamW update, which ours are scaled to so that both take one learning rate.
_ADAMW_RMS = 0.2


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Keep a matrix's singular vectors and level its singular values, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ROUNDS):
        square = matrix @ matrix.T
        matrix = matrix.addmm(square.addmm(square, square, beta=_CUBIC, alpha=_QUINTIC), matrix, beta=_LINEAR)
    return matrix


class Muon(torch.optim.Optimizer):
    """Nesterov momentum with orthogonalised updates. PyTorch's own always computes in bfloat16."""

    def __init__(self, matrices: list[torch.Tensor], rate: float, decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": rate})
        self._decay, self._dtype = decay, dtype
        self._velocities = [torch.zeros_like(matrix) for matrix in matrices]

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        rate = self.param_groups[0]["lr"]
        for matrix, velocity in zip(self.param_groups[0]["params"], self._velocities, strict=True):
            ahead = matrix.grad.lerp(velocity.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)
            size = _ADAMW_RMS * max(matrix.shape) ** 0.5
            matrix.mul_(1 - rate * self._decay).add_(
                orthogonalised(ahead.to(self._dtype)), alpha=-rate * size
            )
