"""A hash of each row's inputs. Bundles store these, so the way it is made is part of the format."""

from hashlib import blake2b

import numpy as np
from scipy.sparse import csr_array

from tagwright.rows.dataset import Rows

_BLOCK_ROWS = 2048


def row_keys(rows: Rows) -> np.ndarray:
    """Shape (rows,), uint64. Equal inputs have equal keys, dense or sparse, in any process."""
    keys = np.empty(len(rows), np.uint64)
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        numbers = csr_array(rows.numbers[block], dtype=np.float64)
        # NaN has many bit patterns, and a zero may be stored or not.
        bits = np.where(np.isnan(numbers.data), np.nan, numbers.data).view(np.uint64)
        entries = mix(bits ^ mix(numbers.indices.astype(np.uint64))) * (numbers.data != 0)
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(entries)])
        keys[block] = np.diff(sums[numbers.indptr])
    for name in sorted(rows.strings):
        digests = b"".join(_digest(cell or "") for cell in rows.strings[name])
        keys = mix(keys) ^ np.frombuffer(digests, "<u8")
    return keys


def _digest(cell: str) -> bytes:
    # Files have their cells trimmed, and requests do not.
    return blake2b(cell.strip().encode(errors="surrogatepass"), digest_size=8).digest()


def mix(values: np.ndarray) -> np.ndarray:
    """SplitMix64's step, which spreads every bit of its input over its output."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
