"""Resolution of a request's options into complete settings, validated against the dataset, and their cost estimates."""

import math
import secrets
from collections.abc import Sequence
from typing import Any, get_args

from pydantic import TypeAdapter

from swarmfit.errors import InvalidInput, quote_names
from swarmfit.learning.data.samples import DatasetMetadata
from swarmfit.learning.data.splits import MAX_SCORED_ROWS
from swarmfit.learning.families.base import Family, SettingValues
from swarmfit.learning.families.registry import FAMILIES, JobOptions, JobSettings
from swarmfit.learning.preprocessing.pipeline import validate_transform
from swarmfit.learning.settings import ColumnSelection, Evaluation, TransformStep, get_column_names
from swarmfit.learning.targets.positive_class import get_default_positive_class, infer_positive_class
from swarmfit.optimizers.registry import OPTIMIZERS
from swarmfit.schema import Label

MAX_FOLDS = 10_000
"""The maximum number of folds in one job, over all repeats and permutations."""
DEFAULT_FOLD_COUNT = 5
DEFAULT_TEST_FRACTION = 1 / 3
MIN_EVALUATION_SUBJECTS = 3
FIT_OVERHEAD_SECONDS = 0.003
MAX_QUOTED_LABEL_LENGTH = 100
SYMMETRIC_THRESHOLDS = (None, 0.5, "balanced")
"""The values of `threshold` that give the same decision boundary whichever class is positive."""
_SETTINGS_ADAPTER: TypeAdapter[JobSettings] = TypeAdapter(JobSettings)


def resolve_settings(options: JobOptions, metadata: DatasetMetadata) -> JobSettings:
    """Return `options` with every omitted field taken from the preset's defaults.

    Raise InvalidInput if the options conflict with each other or with the dataset.
    """
    all_values = {name: getattr(options, name) for name in JobOptions.model_fields}
    explicit_values = {name: value for name, value in all_values.items() if value is not None}
    family = select_family(options)
    family_name = family.decision_function_class.family_name
    settings_fields = family.settings_schemas[options.kind].model_fields
    if unsupported_names := [name for name in explicit_values if name not in settings_fields]:
        raise InvalidInput(
            f"A job of kind {options.kind!r} with the model {family_name!r} has no use for "
            f"{quote_names(unsupported_names)}. Leave that out, or change kind or model."
        )
    _validate_class_weight(options, metadata)
    metadata = _restrict_features(metadata, options.features)

    common_defaults: SettingValues = {"seed": secrets.randbelow(2**31), "features": None, "class_weight": "none"}
    family_defaults = family.get_defaults(options, metadata)
    values = common_defaults | family_defaults | explicit_values
    values["model"] = family_name
    values["transform"] = _list_transform_steps(options)
    validate_transform(values["transform"], metadata)
    values["positive_class"] = _resolve_positive_class(options, metadata)
    values["threshold"] = options.threshold
    values["optimizer"] = _resolve_optimizer(options, family_defaults["optimizer"])
    values["evaluation"] = _resolve_evaluation(options.evaluation, family_defaults["evaluation"], metadata)

    optimizer = OPTIMIZERS[values["optimizer"]["name"]]
    if optimizer.subsets_only and options.kind not in ("feature_selection", "auto"):
        raise InvalidInput(f"{optimizer.title} serves feature_selection only. Choose another optimizer.")
    if optimizer.is_exhaustive:
        values["budget"] = options.budget  # the preset's budget would truncate the enumeration
    if values["scaler"] not in get_args(settings_fields["scaler"].annotation):
        raise InvalidInput(f"The model {family_name!r} standardises its inputs. Leave out scaler.")

    settings = _SETTINGS_ADAPTER.validate_python({name: values[name] for name in settings_fields})
    family.validate_settings(settings, metadata)
    return settings


def estimate_memory_bytes(settings: JobSettings, metadata: DatasetMetadata) -> int:
    """Return an upper estimate of a job's peak memory use, so that a job that cannot run is rejected in advance."""
    allowed_metadata = metadata.select_features(settings.allowed_features)
    bytes_per_input = 72 if settings.transform else 24
    raw_row_bytes = 40 * len(metadata.features)
    encoded_row_bytes = bytes_per_input * allowed_metadata.input_count
    output_row_bytes = 32 * metadata.output_count
    row_overhead_bytes = 128
    data_bytes = metadata.row_count * (raw_row_bytes + encoded_row_bytes + output_row_bytes + row_overhead_bytes)
    fit_bytes = FAMILIES[settings.model].estimate_memory_bytes(settings, allowed_metadata)
    return data_bytes + max(fit_bytes, _estimate_aggregation_bytes(settings.evaluation, metadata))


def _estimate_aggregation_bytes(evaluation: Evaluation, metadata: DatasetMetadata) -> int:
    """Return an upper estimate of the memory in which the folds' outputs are loaded, pooled, scored and stored."""
    if evaluation.method == "none":
        return 0
    scored_row_count = math.ceil(metadata.row_count * (evaluation.test_fraction or 1))
    if evaluation.method == "auto":
        scored_row_count = min(scored_row_count, evaluation.split_count * MAX_SCORED_ROWS)
    prediction_bytes = scored_row_count * (56 * metadata.output_count + 768)
    report_bytes = evaluation.split_count * (256 * len(metadata.features) + 16_384)
    permutation_bytes = evaluation.split_count * (16 * metadata.output_count + 512)
    confusion_bytes = 64 * metadata.output_count**2
    return (
        evaluation.repeats * (prediction_bytes + report_bytes)
        + evaluation.permutations * permutation_bytes
        + confusion_bytes
    )


def estimate_fit_seconds(settings: JobSettings, metadata: DatasetMetadata) -> float:
    """Return the approximate duration of one fit, accurate enough to group short fits into batches."""
    allowed_metadata = metadata.select_features(settings.allowed_features)
    return FIT_OVERHEAD_SECONDS + FAMILIES[settings.model].estimate_seconds(settings, allowed_metadata)


def select_family(options: JobOptions) -> Family[Any, Any]:
    """Return the family that `options.model` names, else one that other options imply, else the job kind's default."""
    eligible = {name: family for name, family in FAMILIES.items() if options.kind in family.settings_schemas}
    if options.model:
        if options.model not in eligible:
            raise InvalidInput(
                f"The model of a job of kind {options.kind!r} can be {quote_names(eligible)}. Change model or kind."
            )
        return eligible[options.model]
    for family in eligible.values():
        if family.is_implied_by(options):
            return family
    return next(family for family in eligible.values() if family.default_for_kind == options.kind)


def _list_transform_steps(options: JobOptions) -> list[TransformStep]:
    transform = options.transform
    if transform is None or transform == "none":
        return []
    return transform if isinstance(transform, list) else [transform]


def _resolve_optimizer(options: JobOptions, default: SettingValues) -> SettingValues:
    """Return the optimizer's name and parameters. Those in `default` apply only to the optimizer that it names."""
    if options.optimizer is None:
        return dict(default)
    name = options.optimizer.name
    base_values = default if name == default["name"] else {"name": name}
    return base_values | options.optimizer.model_dump(exclude_unset=True)


def _validate_class_weight(options: JobOptions, metadata: DatasetMetadata) -> None:
    class_weight = options.class_weight
    classes = metadata.target.classes
    if class_weight not in (None, "none") and not classes:
        raise InvalidInput("The target is a number, so there are no classes to balance. Leave out class_weight.")
    if not isinstance(class_weight, dict):
        return
    weight_by_class = {_find_class("A key of class_weight", key, classes): class_weight[key] for key in class_weight}
    if not any(weight_by_class.get(label, 1) for label in classes):
        raise InvalidInput("class_weight is 0 for every class. At least one weight must be positive.")
    if options.threshold is not None:
        raise InvalidInput("threshold and a class_weight for each class both set the decision rule. Leave one out.")


def _resolve_positive_class(options: JobOptions, metadata: DatasetMetadata) -> Label | None:
    """Return the requested class, or else the default one. Only a binary target has a positive class.

    Raise InvalidInput if `threshold` depends on a positive class that neither the options nor the labels specify.
    """
    classes = metadata.target.classes
    if len(classes) != 2:
        if options.positive_class is not None or options.threshold is not None:
            raise InvalidInput("positive_class and threshold are for a target with two classes. Leave them out.")
        return None
    if options.positive_class is not None:
        return _find_class("positive_class", options.positive_class, classes)
    if options.threshold not in SYMMETRIC_THRESHOLDS and infer_positive_class(classes) is None:
        raise InvalidInput(
            f"`threshold` refers to the positive class, and the labels {quote_names(classes)} do not say which that "
            "is. Set `positive_class` to the class to detect."
        )
    return get_default_positive_class(classes)


def _find_class(field_description: str, requested: Label, classes: Sequence[Label]) -> Label:
    """Return the class that is spelled as `requested`. Raise InvalidInput if there is none."""
    for label in classes:
        if str(label) == str(requested):
            return label
    quoted_label = quote_names([requested])[:MAX_QUOTED_LABEL_LENGTH]
    raise InvalidInput(f"{field_description} is {quoted_label}, but the classes are {quote_names(classes)}.")


def _resolve_evaluation(requested: Evaluation | None, default_method: str, metadata: DatasetMetadata) -> SettingValues:
    """Return the fields of a complete `Evaluation`. An omitted `method` follows from the other fields, if it can."""
    evaluation = requested or Evaluation()
    method: str
    if "method" in evaluation.model_fields_set:
        method = evaluation.method
    elif evaluation.test_fraction:
        method = "holdout"
    elif evaluation.folds:
        method = "auto"
    else:
        method = default_method

    is_cross_validation = method in ("auto", "cross_validation")
    for field_name, is_applicable in {"folds": is_cross_validation, "test_fraction": method == "holdout"}.items():
        if getattr(evaluation, field_name) is not None and not is_applicable:
            raise InvalidInput(f"evaluation.{field_name} does not apply to the method {method!r}. Leave it out.")

    values: SettingValues = evaluation.model_dump() | {"method": method}
    if method == "holdout":
        values["test_fraction"] = evaluation.test_fraction or DEFAULT_TEST_FRACTION
    elif is_cross_validation:
        values["folds"] = evaluation.folds or max(2, min(DEFAULT_FOLD_COUNT, metadata.subject_count))

    round_count = evaluation.repeats + evaluation.permutations
    total_fold_count = round_count * (values["folds"] or 1)
    if round_count > 1 and (method == "none" or total_fold_count > MAX_FOLDS):
        raise InvalidInput(
            "evaluation.repeats and permutations need a method other than 'none', "
            f"and may total at most {MAX_FOLDS:,} folds."
        )
    min_subject_count = max(MIN_EVALUATION_SUBJECTS, values["folds"] or 0)
    if method != "none" and metadata.subject_count < min_subject_count:
        unit = "groups" if metadata.group_count else "rows"
        raise InvalidInput(
            f"This evaluation needs at least {min_subject_count} {unit}, and the dataset has "
            f"{metadata.subject_count}. Ask for fewer evaluation.folds, or for evaluation.method 'none'."
        )
    return values


def _restrict_features(metadata: DatasetMetadata, features: ColumnSelection | None) -> DatasetMetadata:
    """Validate the `features` option, and return `metadata` with only the columns that it names."""
    if features is None:
        return metadata
    names = get_column_names(features)
    if not names:
        raise InvalidInput("features names no column. Give a list of columns, or the job_id of a selection.")
    metadata.validate_feature_names("features", names)
    return metadata.select_features(names)
