"""TF-IDF, for the terms of a text and for columns of counts."""

import numpy as np
from scipy.sparse import csr_array

from tagwright.algorithms.jit import kernel
from tagwright.algorithms.matrices import CsrArrays
from tagwright.tagger.encoders.base import Encoded

# The name of the feature that a row with no known term gets.
NOTHING_KNOWN = "(nothing known)"


def inverse_frequencies(frequencies: np.ndarray, n_rows: int) -> np.ndarray:
    return np.log((1 + n_rows) / (1 + frequencies)) + 1


def tf_idf(
    counts: CsrArrays, idf: np.ndarray, spares: np.ndarray, rarest: float, length: float
) -> Encoded:
    """Damped counts times `idf`. A row's columns fall in stretches, each scaled to `length`.

    A stretch ends in one of the `spares`, a column with no term. A row with no known term has all
    the stretch's length there. As a zero row it would be nearer to every prototype than any real
    row is, and would get every label.

    Counts in a column whose `idf` is 0 are of unknown terms. They make no feature, and lower the
    row's known share as terms with the weight `rarest` would.
    """
    values, columns, starts, known = _weigh(*counts, idf, spares, rarest, length)
    return Encoded(csr_array((values, columns, starts), (len(known), spares[-1] + 1)), known)


@kernel
def _weigh(
    starts: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    idf: np.ndarray,
    spares: np.ndarray,
    rarest: float,
    length: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    size, n = len(counts) + len(spares) * len(starts), 0
    values, columns, ends = np.empty(size), np.empty(size, np.int32), np.zeros_like(starts)
    known = np.zeros(len(starts) - 1)
    for row in range(len(known)):
        j = starts[row]
        for spare in spares:
            first, squares, unknown = n, 0.0, 0.0
            while j < starts[row + 1] and indices[j] <= spare:
                damped = 1 + np.log(counts[j]) if counts[j] > 1 else counts[j]
                value = idf[indices[j]] * damped
                if value * value > 0:
                    values[n], columns[n] = value, indices[j]
                    squares, n = squares + value**2, n + 1
                else:
                    unknown += counts[j] * rarest**2
                j += 1
            if squares > 0:
                known[row] += np.sqrt(squares / (squares + unknown)) / len(spares)
            else:
                values[n], columns[n] = 1.0, spare
                squares, n = 1.0, n + 1
            for k in range(first, n):
                values[k] *= length / np.sqrt(squares)
        ends[row + 1] = n
    return values[:n], columns[:n], ends, known
