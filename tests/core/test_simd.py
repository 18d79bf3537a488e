import numba
import numpy as np

from reconstruct.core.simd import LANES, exp, load, log, maximum, power, some, store, to_lanes, where


@numba.njit
def evaluate(x, out):
    for i in range(len(x)):
        value = load(x, i)
        store(out, (0, i), exp(-value))
        store(out, (1, i), log(value))
        store(out, (2, i), power(value, 2.5))
        total = 1 / value
        total += maximum(value, 3) * 2
        store(out, (3, i), where((value > 1) & ~(value >= 20), total, 0.0))
        store(out, (4, i), some(value < 0.5))


def test_lanes_agree_with_numpy():
    x = np.geomspace(1e-4, 40, 20 * LANES).astype(np.float32).reshape(-1, LANES)
    out = np.empty((5, *x.shape), np.float32)
    evaluate(x, out)
    x = x.astype(float)
    # Rounding the argument to float32 alone costs |x| * 6e-8.
    np.testing.assert_allclose(out[0], np.exp(-x), rtol=5e-6)
    np.testing.assert_allclose(out[1], np.log(x), rtol=1e-6)
    np.testing.assert_allclose(out[2], x**2.5, rtol=5e-6)
    np.testing.assert_allclose(
        out[3], np.where((x > 1) & (x < 20), 1 / x + 2 * np.maximum(x, 3), 0), rtol=1e-6
    )
    np.testing.assert_array_equal(out[4, :, 0], (x < 0.5).any(axis=1))


def test_a_partial_block_repeats_the_last_set():
    blocks = to_lanes(np.arange(2.0 * (LANES + 2)).reshape(-1, 2))
    assert blocks.shape == (2, 2, LANES)
    assert blocks[1, 0, :3].tolist() == [2 * LANES, 2 * LANES + 2, 2 * LANES + 2]
