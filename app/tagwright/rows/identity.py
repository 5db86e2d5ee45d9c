"""Hashes of a row's inputs. Bundles and pools store them, so how they are made must not change."""

import re
import unicodedata
from hashlib import blake2b

import numpy as np
from scipy.sparse import csr_array

from tagwright.rows.dataset import Columns, Rows

_BLOCK_ROWS = 2048
_DERIVED_ID = re.compile(r"row-([0-9a-f]{16})(-[0-9]+)?")


def row_digests(columns: Columns, rows: Rows) -> list[int]:
    """What a pool knows inputs by: their keys, whatever their Unicode form or order of columns."""
    numbers = rows.numbers[:, np.argsort(columns.numeric)] if columns.numeric else rows.numbers
    strings: dict[str, list[str | None]] = {
        name: [unicodedata.normalize("NFKC", cell or "") for cell in cells]
        for name, cells in rows.strings.items()
    }
    return row_keys(Rows(numbers, strings)).view(np.int64).tolist()


def derived_id(digest: int, repeat: int = 1) -> str:
    """The id of a row that came with none."""
    name = f"row-{digest.to_bytes(8, signed=True).hex()}"
    return name if repeat == 1 else f"{name}-{repeat}"


def digest_in(row_id: str) -> int | None:
    """The digest that an id was derived from, if it was."""
    found = _DERIVED_ID.fullmatch(row_id)
    return int.from_bytes(bytes.fromhex(found[1]), signed=True) if found else None


def row_keys(rows: Rows) -> np.ndarray:
    """Shape (rows,), uint64. Equal inputs have equal keys, dense or sparse, in any process."""
    keys = np.zeros(len(rows), np.uint64)
    for start in range(0, len(rows) if rows.numbers.shape[1] else 0, _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        keys[block] = _sums(rows.numbers[block])
    for name in sorted(rows.strings):
        digests = b"".join(_digest(cell or "") for cell in rows.strings[name])
        keys = mix(keys) ^ np.frombuffer(digests, "<u8")
    return keys


def _sums(numbers: np.ndarray | csr_array) -> np.ndarray:
    if isinstance(numbers, np.ndarray):
        return _entries(numbers, np.arange(numbers.shape[1])).sum(axis=1, dtype=np.uint64)
    sums = np.concatenate(
        [np.zeros(1, np.uint64), np.cumsum(_entries(numbers.data, numbers.indices))]
    )
    return np.diff(sums[numbers.indptr])


def _entries(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    # NaN has many bit patterns, and a zero may be stored or not.
    bits = np.where(np.isnan(values), np.nan, values.astype(np.float64)).view(np.uint64)
    return mix(bits ^ mix(columns.astype(np.uint64))) * (values != 0)


def _digest(cell: str) -> bytes:
    # Files have their cells trimmed, and requests do not.
    return blake2b(cell.strip().encode(errors="surrogatepass"), digest_size=8).digest()


def mix(values: np.ndarray) -> np.ndarray:
    """SplitMix64's step, which spreads every bit of its input over its output."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
