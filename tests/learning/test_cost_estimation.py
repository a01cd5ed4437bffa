import math

import pytest

from swarmfit.learning.data.samples import DatasetMetadata, Feature
from swarmfit.learning.families.registry import JobOptions
from swarmfit.learning.presets import estimate_fit_seconds, resolve_settings
from tests.learning.helpers import BINARY_TARGET, SINGLE_MODEL_KINDS

WIDE_METADATA = DatasetMetadata(tuple(Feature(name=f"f{index}") for index in range(1100)), BINARY_TARGET, row_count=20)
CATEGORIES = tuple(map(str, range(1000)))
CATEGORICAL_METADATA = DatasetMetadata(
    tuple(Feature(name=name, categories=CATEGORIES) for name in "ab"), BINARY_TARGET, row_count=10**7
)


@pytest.mark.parametrize("metadata", [WIDE_METADATA, CATEGORICAL_METADATA], ids=["wide", "categorical"])
@pytest.mark.parametrize("preset", ["paper", "recommended"])
@pytest.mark.parametrize("kind", SINGLE_MODEL_KINDS)
def test_duration_estimate_is_finite_under_any_budget(kind, preset, metadata):
    for budget in [{"seconds": 1}, {"iterations": 10**7}, {"evaluations": 10**9}]:
        options = JobOptions.model_validate({"kind": kind, "preset": preset, "budget": budget})
        settings = resolve_settings(options, metadata)
        assert 0 < estimate_fit_seconds(settings, metadata) < math.inf
