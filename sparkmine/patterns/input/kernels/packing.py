"""Clean the baskets of one block, and take their checksum."""

import numpy as np

from sparkmine.engine.compiling import Int32Array, WordArray, kernel
from sparkmine.engine.kernels.hashing import mix


@kernel
def drop_repeats(offsets: Int32Array, codes: Int32Array, n_codes: int) -> tuple[Int32Array, Int32Array]:
    """Drop each basket's repeated and null (negative) codes."""
    last_basket = np.zeros(n_codes, np.int32)
    kept_offsets = np.zeros(len(offsets), np.int32)
    kept = np.empty(len(codes), np.int32)
    end = 0
    for basket in range(1, len(offsets)):
        for at in range(offsets[basket - 1], offsets[basket]):
            code = codes[at]
            if code >= 0 and last_basket[code] != basket:
                last_basket[code] = basket
                kept[end] = code
                end += 1
        kept_offsets[basket] = end
    return kept_offsets, kept[:end]


@kernel
def checksum(offsets: Int32Array, codes: Int32Array, code_hashes: WordArray) -> np.uint64:
    """Sum the baskets' hashes. Neither the order of baskets nor of their items changes it."""
    total = np.uint64(0)
    for basket in range(len(offsets) - 1):
        word = np.uint64(0)
        for at in range(offsets[basket], offsets[basket + 1]):
            word += code_hashes[np.uint32(codes[np.uint32(at)])]
        total += mix(np.int64(word))
    return total
