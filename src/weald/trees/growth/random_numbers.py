"""Random numbers addressed by a seed and a position, so that no draw depends on the order of the work."""

import numpy as np

from weald.core.kernels import helper, int64

_GOLDEN, _FIRST_MIX, _SECOND_MIX = map(
    np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


@helper
def random_bits(seed: int, position: int) -> int:
    """The output of SplitMix64 at `position` in the stream of `seed`."""
    bits = np.uint64(int64(seed)) + np.uint64(int64(position)) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIX
    return int64(bits ^ (bits >> np.uint64(31)))


@helper
def random_below(seed: int, position: int, bound: int) -> int:
    """A draw from `range(bound)`, for a bound under 2**31."""
    return ((random_bits(seed, position) & 0xFFFFFFFF) * bound) >> 32


@helper
def random_share(seed: int, position: int) -> float:
    """A draw from [0, 1)."""
    return (random_bits(seed, position) & 0xFFFFFFFFFFFF) / 2.0**48
