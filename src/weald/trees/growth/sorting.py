"""Sorting inside kernels. A key is a code in its high half and a position in its low half."""

from typing import NamedTuple, Self

import numpy as np

from weald.core.arrays import Array
from weald.core.kernels import helper, int64, subroutine

_FEW = 40
_MAX_DIGIT_BITS = 11


class Keys(NamedTuple):
    items: Array
    spare: Array
    counts: Array

    @classmethod
    def empty(cls, capacity: int) -> Self:
        items, spare = np.empty((2, capacity + 1), np.int64)
        return cls(items, spare, np.empty(1 << _MAX_DIGIT_BITS, np.int32))


@helper
def key_of(code: int, position: int) -> int:
    return (int64(code) << 32) | position


@helper
def code_of(key: int) -> int:
    return key >> 32


@helper
def position_of(key: int) -> int:
    return key & 0xFFFFFFFF


@subroutine
def sort_keys(keys: Keys, count: int) -> Array:
    """Sort the first `count` items by code, stably; return whichever buffer holds the result."""
    items, spare, counts = keys
    if count <= _FEW:
        for i in range(1, count):
            key, place = items[i], i
            while place and code_of(items[place - 1]) > code_of(key):
                items[place] = items[place - 1]
                place -= 1
            items[place] = key
        return items

    lowest = highest = code_of(items[0])
    for i in range(count):
        lowest, highest = min(lowest, code_of(items[i])), max(highest, code_of(items[i]))
    n_bits = _bit_length(highest - lowest)
    widest = min(_bit_length(count) + 1, _MAX_DIGIT_BITS)
    n_passes = (n_bits + widest - 1) // widest
    digit_bits = (n_bits + n_passes - 1) // max(n_passes, 1)
    mask = (1 << digit_bits) - 1
    for radix_pass in range(n_passes):
        shift, start = radix_pass * digit_bits, 0
        for digit in range(mask + 1):
            counts[digit] = 0
        for i in range(count):
            counts[(code_of(items[i]) - lowest) >> shift & mask] += 1
        for digit in range(mask + 1):
            counts[digit], start = start, start + counts[digit]
        for i in range(count):
            digit = (code_of(items[i]) - lowest) >> shift & mask
            spare[counts[digit]] = items[i]
            counts[digit] += 1
        items, spare = spare, items
    return items


@helper
def _bit_length(value: int) -> int:
    length = 0
    while value >> length:
        length += 1
    return length
