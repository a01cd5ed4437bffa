"""Summaries of a model's training rows, which show when a prediction or an evaluation is unreliable."""

from dataclasses import dataclass, fields
from typing import Any, Self

from swarmfit.learning.data.encoding import Encoder
from swarmfit.learning.guards.bounds import FeatureBounds
from swarmfit.learning.guards.conformal import ConformalCalibrator
from swarmfit.learning.guards.fingerprints import Fingerprints
from swarmfit.learning.guards.outliers import MahalanobisDetector
from swarmfit.learning.npz_format import NamedArrays

STORED_GUARDS: dict[str, tuple[str, Any]] = {
    "bounds": ("bounds", FeatureBounds),
    "outlier_detector": ("cloud", MahalanobisDetector),
    "conformal_calibrator": ("spread", ConformalCalibrator),
    "required_fingerprints": ("needed_prints", Fingerprints),
    "extended_fingerprints": ("wider_prints", Fingerprints),
}
"""The storage prefix and the class of each field of `Guards`. An array's key is `<prefix>:<field of the guard>`."""


@dataclass(frozen=True, eq=False)
class Guards:
    """A model's guards. A guard is None if it could not be fitted; a model of format 1 has none."""

    bounds: FeatureBounds | None = None
    outlier_detector: MahalanobisDetector | None = None
    conformal_calibrator: ConformalCalibrator | None = None
    required_fingerprints: Fingerprints | None = None
    """Fingerprints of the columns that the model needs."""
    extended_fingerprints: Fingerprints | None = None
    """Fingerprints of the model's columns followed by `extra_fingerprint_columns`."""
    extra_fingerprint_columns: tuple[str, ...] = ()

    def to_arrays(self) -> NamedArrays:
        arrays = {}
        for guard_name, (prefix, _) in STORED_GUARDS.items():
            if guard := getattr(self, guard_name):
                for field_name, array in vars(guard).items():
                    arrays[f"{prefix}:{field_name}"] = array
        return arrays

    @classmethod
    def from_arrays(cls, arrays: NamedArrays, extra_fingerprint_columns: tuple[str, ...], encoder: Encoder) -> Self:
        """Return the guards stored in `arrays`, validated against the model's `encoder`."""
        guards = {}
        for guard_name, (prefix, guard_class) in STORED_GUARDS.items():
            keys = [f"{prefix}:{field.name}" for field in fields(guard_class)]
            if keys[0] in arrays:
                guard = guard_class(*(arrays[key] for key in keys))
                guards[guard_name] = guard.validate(encoder)
        return cls(**guards, extra_fingerprint_columns=extra_fingerprint_columns)
