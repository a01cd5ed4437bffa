import pytest
from pydantic import TypeAdapter, ValidationError

from swarmfit.optimizers.budget import Budget
from swarmfit.optimizers.registry import OptimizerSettings, describe_optimizers
from tests.optimizers.helpers import parse_settings


@pytest.mark.parametrize("info", describe_optimizers(), ids=lambda info: info.name)
def test_described_defaults_and_ranges_match_validation(info):
    settings = parse_settings(info.name)
    described_defaults = {parameter.name: parameter.default for parameter in info.parameters}
    assert settings.model_dump() == {"name": info.name} | described_defaults
    assert parse_settings(settings.model_dump(mode="json")) == settings
    for parameter in info.parameters:
        invalid_values = ["other"] if parameter.enum else [parameter.minimum - 1, parameter.maximum + 1, float("nan")]
        for value in invalid_values:
            with pytest.raises(ValidationError, match=parameter.name):
                parse_settings({"name": info.name, parameter.name: value})


def test_settings_track_explicitly_set_fields():
    assert parse_settings("pso").model_fields_set == {"name"}
    assert parse_settings({"name": "pso", "c1": 1}).model_fields_set == {"name", "c1"}


@pytest.mark.parametrize(
    ("raw_settings", "message"),
    [("wolves", "'gwo', 'firefly'"), ({"name": "gwo", "inertia": 0.3}, "inertia"), ({}, "name")],
)
def test_validation_error_names_invalid_field_or_allowed_values(raw_settings, message):
    with pytest.raises(ValidationError, match=message):
        parse_settings(raw_settings)


def test_json_schema_allows_a_bare_name():
    name_schema, _object_schema = TypeAdapter(OptimizerSettings).json_schema()["anyOf"]
    assert name_schema["enum"] == [info.name for info in describe_optimizers()]


@pytest.mark.parametrize("limits", [{}, {"patience": 5, "target_fitness": 0}, {"iterations": 0}, {"seconds": 0}])
def test_budget_requires_a_positive_hard_limit(limits):
    with pytest.raises(ValidationError, match=r"iterations|seconds"):
        Budget(**limits)
