import pytest

from swarmfit.errors import InvalidInput
from swarmfit.learning.data.samples import DatasetMetadata, Feature
from swarmfit.learning.families.registry import JobOptions
from swarmfit.learning.presets import estimate_memory_bytes, resolve_settings
from tests.learning.helpers import (
    BINARY_TARGET,
    SINGLE_MODEL_KINDS,
    load_iris_samples,
    load_wine_samples,
    make_settings,
)

WIDE_METADATA = DatasetMetadata(tuple(Feature(name=f"f{index}") for index in range(7000)), BINARY_TARGET, row_count=80)


@pytest.mark.parametrize("preset", ["paper", "recommended"])
@pytest.mark.parametrize("kind", SINGLE_MODEL_KINDS)
def test_resolved_settings_round_trip_as_options(kind, preset):
    metadata = load_wine_samples().metadata
    settings = resolve_settings(JobOptions(kind=kind, preset=preset), metadata)
    options = JobOptions.model_validate_json(settings.model_dump_json())
    assert resolve_settings(options, metadata) == settings


def test_omitted_seed_is_generated_randomly():
    metadata = load_iris_samples().metadata
    seeds = {resolve_settings(JobOptions(kind="training"), metadata).seed for _ in range(3)}
    assert len(seeds) == 3


def test_explicit_optimizer_parameters_are_merged_over_the_preset():
    settings = make_settings(load_iris_samples(), "training", preset="paper", optimizer={"name": "pso", "c1": 2})
    optimizer = settings.optimizer
    assert (optimizer.population, optimizer.inertia, optimizer.c1, optimizer.c2) == (40, 0.3, 2, 1)


def test_explicit_budget_replaces_the_whole_preset_budget():
    budget = make_settings(load_iris_samples(), "feature_scaling", preset="paper", budget={"evaluations": 7}).budget
    assert budget.model_dump(exclude_none=True) == {"evaluations": 7}


def test_dependent_options_imply_the_objective_and_the_evaluation_method():
    samples = load_iris_samples()
    assert make_settings(samples, "feature_scaling", k=3).objective == "error"
    assert make_settings(samples, "training", evaluation={"test_fraction": 0.2}).evaluation.method == "holdout"
    assert make_settings(samples, "training", preset="paper", evaluation={"folds": 3}).evaluation.method == "auto"


@pytest.mark.parametrize("field", ["scaler", "screening", "seeding", "search_rows", "size_penalty"])
def test_explicit_default_value_changes_no_setting(field):
    samples = load_iris_samples()
    defaults = make_settings(samples, "feature_selection")
    assert defaults.model == "kernel"
    assert make_settings(samples, "feature_selection", **{field: getattr(defaults, field)}) == defaults


@pytest.mark.parametrize("options", [{"k": 3}, {"distance": "manhattan"}, {"scaler": "minmax"}, {"preset": "paper"}])
def test_knn_specific_option_selects_knn(options):
    assert make_settings(load_iris_samples(), "feature_selection", **options).model == "knn"


def test_default_network_memory_estimate_is_bounded_on_wide_data():
    settings = resolve_settings(JobOptions(kind="training"), WIDE_METADATA)
    assert estimate_memory_bytes(settings, WIDE_METADATA) < 2**29


@pytest.mark.parametrize(
    ("kind", "options", "expected_message"),
    [
        ("training", {"k": 3}, "no use for 'k'"),
        ("feature_scaling", {"max_features": 2}, "no use for 'max_features'"),
        ("feature_selection", {"hidden": [3]}, "no use for 'hidden'"),
        ("training", {"features": ["f0", "petal"]}, "names 'petal'"),
        ("training", {"features": ["f0", "f0"]}, "twice"),
        ("training", {"optimizer": "exhaustive"}, "feature_selection only"),
        ("training", {"weight_decay": "auto", "refine": False}, "refine"),
        ("training", {"evaluation": {"method": "none", "folds": 3}}, "folds does not apply"),
        ("training", {"evaluation": {"folds": 151}}, "at least 151 rows"),
        ("feature_scaling", {"objective": "soft", "k": 3}, "k does not apply"),
        ("feature_scaling", {"k": 150}, "only 150 rows"),
        ("feature_selection", {"keep": ["f3"], "features": ["f0", "f1"]}, "keep names 'f3'"),
        ("feature_selection", {"keep": ["f0", "f1", "f2", "f3"]}, "nothing to select"),
        ("feature_selection", {"min_features": 5}, "only 4 features"),
        ("feature_selection", {"min_features": 3, "max_features": 2}, "max_features is 2"),
        ("feature_selection", {"optimizer": "exhaustive", "objective": "soft"}, "objective to 'error'"),
    ],
)
def test_invalid_options_raise_a_specific_error(kind, options, expected_message):
    with pytest.raises(InvalidInput, match=expected_message):
        make_settings(load_iris_samples(), kind, **options)


def test_exhaustive_search_rejects_too_many_subsets():
    with pytest.raises(InvalidInput, match="too many subsets"):
        resolve_settings(JobOptions(kind="feature_selection", optimizer="exhaustive"), WIDE_METADATA)
