import numpy as np
import pytest
import torch

from reconstruct.models.networks import muon, training
from reconstruct.models.networks.adamw import AdamW
from reconstruct.models.networks.settings import Dense


def descended(optimiser_of):
    generator = torch.Generator().manual_seed(0)
    matrices = [torch.randn(shape, generator=generator, requires_grad=True) for shape in ((64, 40), (32, 64))]
    optimiser = optimiser_of(matrices)
    for _ in range(5):
        for matrix in matrices:
            matrix.grad = None
        sum(matrix.sin().sum() for matrix in matrices).backward()
        optimiser.step()
    return torch.cat([matrix.detach().ravel() for matrix in matrices])


def test_adamw_takes_the_steps_of_pytorch_s():
    theirs = descended(lambda weights: torch.optim.AdamW(weights, 0.02, (0.9, 0.98), 1e-8, 0.1, fused=True))
    assert descended(lambda weights: AdamW(weights, 0.02, 0.1)).equal(theirs)


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="this PyTorch has no Muon to compare with")
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.bfloat16, 1e-6), (torch.float32, 3e-3)])
def test_muon_takes_the_steps_of_pytorch_s(dtype, tolerance):
    settings = {"momentum": 0.9, "adjust_lr_fn": "match_rms_adamw"}
    theirs = descended(lambda matrices: torch.optim.Muon(matrices, 0.02, 0.1, **settings))
    ours = descended(lambda matrices: muon.Muon(matrices, 0.02, 0.1, dtype))
    np.testing.assert_allclose(ours, theirs, atol=tolerance)


@pytest.mark.parametrize(("fast", "dtype"), [(False, torch.float32), (True, torch.bfloat16)])
def test_muon_uses_bfloat16_only_where_the_processor_has_it(monkeypatch, fast, dtype):
    seen = set()
    monkeypatch.setattr(training, "_has_bfloat16", lambda: fast)
    monkeypatch.setattr(muon, "orthogonalised", lambda matrix: seen.add(matrix.dtype) or matrix)
    module = Dense().build(3, 1)
    training.train(module, lambda: module(torch.ones(4, 2, 3)).float().square().mean(), 2, Dense())
    assert seen == {dtype}


def test_training_looks_for_no_gpu_unasked(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: pytest.fail("the GPU was opened"))
    with training.repeatable(np.random.default_rng(0)):
        first = torch.rand(3)
    with training.repeatable(np.random.default_rng(0)):
        assert torch.rand(3).equal(first)


def test_a_full_gpu_is_a_fault_of_the_machine():
    with pytest.raises(MemoryError), training.repeatable():
        raise torch.OutOfMemoryError
