"""Where networks train. No GPU is opened unless a caller has asked for one."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal

Device = Literal["cpu", "cuda"]

_DEVICE = ContextVar[Device]("device", default="cpu")


@dataclass(frozen=True)
class Gpu:
    """A GPU, and the memory that other processes leave free on it."""

    name: str
    free_gib: float


def first_gpu() -> Gpu | None:
    """Describe the first GPU that this process may use. ``CUDA_VISIBLE_DEVICES`` says which that is."""
    import torch

    if not torch.cuda.is_available():
        return None
    return Gpu(torch.cuda.get_device_name(0), torch.cuda.mem_get_info(0)[0] / 2**30)


def training_device() -> Device:
    """Tell where networks are to train."""
    return _DEVICE.get()


@contextmanager
def training_on(device: Device) -> Iterator[None]:
    """Train on a device within the block, and then give the GPU's memory back to others."""
    token = _DEVICE.set(device)
    try:
        yield
    finally:
        _DEVICE.reset(token)
        if device == "cuda" and (torch := sys.modules.get("torch")):
            torch.cuda.empty_cache()
