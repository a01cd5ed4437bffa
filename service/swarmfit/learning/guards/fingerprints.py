"""Row hashes that detect a model's training rows in new data."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from swarmfit.compiled import BoolArray, Float64Array, IndexArray
from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.npz_format import require_valid

MAX_COLLISION_FRACTION = 0.05
"""If a larger fraction of the training rows equal another subject's row, a new row could match by chance."""


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """The set of hashes of a model's training rows."""

    hashes: NDArray[np.uint64]

    @classmethod
    def fit(cls, values: Float64Array, subjects: IndexArray) -> Self | None:
        """Return the fingerprints of the rows of `values`, or None if too many collide across `subjects`."""
        hashes, first_rows, hash_indices = np.unique(_hash_rows(values), return_index=True, return_inverse=True)
        first_subjects = subjects[first_rows][hash_indices]
        collision_fraction = np.mean(first_subjects != subjects)
        return cls(hashes) if collision_fraction <= MAX_COLLISION_FRACTION else None

    def match_rows(self, values: Float64Array) -> BoolArray:
        """Return whether each row of `values` has the hash of a training row."""
        return np.isin(_hash_rows(values), self.hashes)

    def validate(self, encoder: Encoder) -> Self:
        is_uint64_vector = self.hashes.ndim == 1 and self.hashes.dtype == np.uint64
        require_valid(is_uint64_vector, "a fingerprint's `hashes` is not a one-dimensional uint64 array")
        return self


def _hash_rows(values: Float64Array) -> NDArray[np.uint64]:
    """Return a hash of each row, rounded to float32 so that it still matches after a spreadsheet drops some digits."""
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32) + 0  # adding 0 turns -0.0 into 0.0
        canonical = np.nan_to_num(rounded, nan=np.inf)  # NaN has many bit patterns
    bits = canonical.view(np.uint32).astype(np.uint64)
    column_numbers = np.arange(1, values.shape[1] + 1, dtype=np.uint64)
    bits += column_numbers << 32
    # SplitMix64's finalizer, applied to each value together with its column number.
    for shift, multiplier in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits ^= bits >> shift
        bits *= np.uint64(multiplier)
    bits ^= bits >> 31
    return bits.sum(axis=1, dtype=np.uint64)
