"""A score from a .bed file's two-bit calls, which are never unpacked.

A byte of the file holds one variant of four people. Four variants' bytes are transposed, so that a byte holds
four variants of one person. One look-up in those variants' table of 256 sums then adds all four.
"""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ccreport.arrays import Floats, Ints
from ccreport.genetics.calls import Progress, Sums, Terms

Words = NDArray[np.uint64]
HEADER = b"\x6c\x1b\x01"
_COPIES = np.array([2.0, 0.0, 1.0, 0.0])
"""Of the .bim's first allele, by code."""
_MISSING = 1
_CODES_IN_BYTE = (np.arange(256) >> 2 * np.arange(4)[:, None, None] & 3 == np.arange(4)[:, None]).reshape(
    16, 256
) * 1.0
"""Row 4v + c is 1 for the bytes in which variant v has code c."""
_LOW_BITS, _LOW_PAIRS, _LOW_HALVES = (np.uint64(0x0101010101010101 * byte) for byte in (0x55, 0x33, 0x0F))
_MAPPED_BYTES, _BLOCK_BYTES, _LOOKUPS = 2**25, 2**18, 2**15


def sum_packed(path: Path, people: int, terms: Terms, progress: Progress) -> Sums:
    sums, words = Sums(people, terms), -(-people // 32)
    totals, uncalled = np.zeros(32 * words), np.full(words, _LOW_BITS)
    for rows, block in _blocks(path, people, terms.record):
        size = rows.stop - rows.start
        low, high = block[:size] & _LOW_BITS, block[:size] >> 1
        high &= _LOW_BITS
        none = low & high
        low ^= none
        high ^= none
        uncalled &= np.bitwise_and.reduce(low, axis=0)
        counts = np.empty((size, 4), dtype=np.intp)
        for code, bits in enumerate((low, high, none), 1):
            counts[:, code] = np.bitwise_count(bits).sum(axis=1, dtype=np.uint32)
        counts[:, 0] = people - counts[:, 1:].sum(axis=1)
        called = people - counts[:, _MISSING]
        values = np.zeros((len(block), 4))
        values[:size] = _COPIES
        dosages = terms.recoded(values[:size], rows)
        dosages[:, _MISSING] = 0.0
        dosages[:, _MISSING] = sums.stand_ins(rows, (dosages * counts).sum(axis=1), called)
        dosages *= terms.weight[rows, None]
        _add(totals, _by_person(block), values.reshape(-1, 16))
        progress(size)
    sums.scores = totals.reshape(4, -1).T.ravel()[:people]
    sums.uncalled = np.unpackbits(uncalled.view(np.uint8), bitorder="little")[: 2 * people : 2] == 1
    return sums


def _blocks(path: Path, people: int, records: Ints) -> Iterator[tuple[slice, Words]]:
    """Variants x words, filled out with zeros to a multiple of four variants. Little is mapped at a time."""
    width, words = -(-people // 4), -(-people // 32)
    step = max(_BLOCK_BYTES // (32 * words), 1) * 4
    ends = np.flatnonzero(np.diff(records // max(_MAPPED_BYTES // width, 4))) + 1
    for first, last in pairwise([0, *ends.tolist(), len(records)]):
        base = int(records[first])
        shape = int(records[last - 1]) - base + 1, width
        mapped = np.asarray(np.memmap(path, np.uint8, "r", len(HEADER) + base * width, shape))
        for start in range(first, last, step):
            rows = slice(start, min(start + step, last))
            size = rows.stop - start
            block = np.zeros((size + -size % 4, 8 * words), np.uint8)
            block[:size, :width] = mapped[records[rows] - base]
            block[:, width - 1] &= 0xFF >> 2 * (-people % 4)
            yield rows, block.view(np.uint64)


def _by_person(block: Words) -> NDArray[np.uint8]:
    """Transpose each 4 x 4 of calls in place. Each row then has every fourth person, in four runs."""
    fours = block.reshape(-1, 2, 2, block.shape[1])
    for upper, lower, shift, mask in (
        (fours[:, :, 0], fours[:, :, 1], 2, _LOW_PAIRS),
        (fours[:, 0], fours[:, 1], 4, _LOW_HALVES),
    ):
        moved = upper >> shift
        moved ^= lower
        moved &= mask
        lower ^= moved
        moved <<= shift
        upper ^= moved
    return block.view(np.uint8).reshape(len(fours), -1)


def _add(totals: Floats, calls: NDArray[np.uint8], values: Floats) -> None:
    """`values` has, for each four variants, what each of their codes adds."""
    tables, step = values @ _CODES_IN_BYTE, min(_LOOKUPS // len(totals), 256)
    if step < 8:
        for table, row in zip(tables, calls, strict=True):
            totals += table.take(row, mode="wrap")
        return
    starts = 256 * np.arange(step, dtype=np.uint16)[:, None]  # Few people: several tables in one call.
    for at in range(0, len(calls), step):
        rows = calls[at : at + step]
        totals += tables[at : at + step].take(rows + starts[: len(rows)], mode="wrap").sum(axis=0)
