"""Hashes that are the same in every process, for checksums, tables and samples."""

import numpy as np

from sparkmine.engine.compiling import Int64Array, WordArray, kernel


@kernel
def mix(value: int) -> np.uint64:
    """Scatter an integer over 64 bits. A set's hash is the sum over its members, so order does not matter."""
    word = (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    word = (word ^ (word >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return word ^ (word >> np.uint64(29))


@kernel
def hash_texts(offsets: Int64Array, text: np.ndarray) -> WordArray:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for value in range(len(hashes)):
        word = np.uint64(0xCBF29CE484222325)
        for at in range(offsets[value], offsets[value + 1]):
            word = (word ^ np.uint64(text[at])) * np.uint64(0x100000001B3)
        hashes[value] = mix(np.int64(word))
    return hashes


@kernel
def hash_matrix(integers: np.ndarray, seed: int) -> WordArray:
    """Hash each row of a matrix of integers."""
    hashes = np.empty(len(integers), np.uint64)
    factors = np.empty(integers.shape[1], np.uint64)
    for column in range(len(factors)):
        factors[column] = mix(np.int64(mix(seed)) + column) | np.uint64(1)
    for row in range(len(hashes)):
        word = np.uint64(seed)
        for column in range(len(factors)):
            # Floats differ mostly in their top bits, which a product alone would push out.
            value = np.uint64(integers[row, column]) * factors[column]
            word += (value ^ (value >> np.uint64(32))) * factors[column]
        hashes[row] = mix(np.int64(word))
    return hashes
