"""Labelled rows in numeric form, and the metadata that describes them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from swarmfit.compiled import Float64Array, IndexArray
from swarmfit.errors import InvalidInput, quote_names
from swarmfit.learning.data.study_design import StudyDesign
from swarmfit.learning.targets.base import Labels, Target
from swarmfit.schema import Schema

MIN_SUBJECTS_PER_PARAMETER = 20
"""With this many subjects per tuned parameter, tuning fits little noise."""


class Feature(Schema):
    """A numeric or categorical column that a model can use."""

    name: str
    categories: tuple[str, ...] | None = None
    """The category names. Null for a numeric feature."""

    @property
    def input_count(self) -> int:
        """The number of model inputs after one-hot encoding."""
        return len(self.categories) if self.categories else 1


def get_column_indices(features: Sequence[Feature], names: Iterable[str] | None) -> list[int]:
    """Return the ascending indices of the features in `names`, or of all features if `names` is None."""
    if names is None:
        return list(range(len(features)))
    name_set = set(names)
    return [column for column, feature in enumerate(features) if feature.name in name_set]


@dataclass(frozen=True)
class DatasetMetadata:
    """The features, target and size of a dataset: enough to validate and plan a job without loading its rows."""

    features: tuple[Feature, ...]
    target: Target
    row_count: int
    group_count: int | None = None
    """The number of subjects, if rows are grouped."""

    @property
    def input_count(self) -> int:
        return sum(feature.input_count for feature in self.features)

    @property
    def output_count(self) -> int:
        return self.target.output_count

    @property
    def subject_count(self) -> int:
        return self.group_count or self.row_count

    def select_features(self, names: Sequence[str] | None) -> DatasetMetadata:
        """Return the metadata of the features in `names`, or of all features if `names` is None."""
        columns = get_column_indices(self.features, names)
        return replace(self, features=tuple(self.features[column] for column in columns))

    def validate_feature_names(self, option: str, names: Sequence[str]) -> None:
        """Raise InvalidInput unless `names`, the value of the request field `option`, are distinct feature names."""
        known_names = {feature.name for feature in self.features}
        if unknown_names := [name for name in names if name not in known_names]:
            available = quote_names(feature.name for feature in self.features)
            raise InvalidInput(f"{option} names {quote_names(unknown_names)}, but this job's features are {available}.")
        if len(set(names)) < len(names):
            raise InvalidInput(f"{option} names a column twice. Name each once.")


@dataclass(frozen=True, eq=False)
class Samples:
    """A feature matrix with a label, and optionally a subject, for each row."""

    features: tuple[Feature, ...]
    target: Target
    values: Float64Array
    """Rows by features. A category is its index in `Feature.categories` (-1 if unknown); NaN is missing."""
    labels: Labels
    groups: IndexArray | None = None
    """A subject code for each row, or None if the rows are independent."""

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def design(self) -> StudyDesign:
        return StudyDesign(self.target, self.labels, self.groups)

    @property
    def metadata(self) -> DatasetMetadata:
        group_count = None if self.groups is None else self.design.subject_count
        return DatasetMetadata(self.features, self.target, len(self), group_count)

    @property
    def encoded_targets(self) -> Float64Array:
        return self.target.encode_labels(self.labels)

    def with_fitted_target(self) -> Samples:
        """Return these samples with the target's scale fitted to their labels, so that no other row affects it."""
        return replace(self, target=self.target.fit(self.labels))

    @property
    def has_enough_subjects_per_input(self) -> bool:
        """Whether there are enough subjects to tune one parameter per input and class with little overfitting."""
        metadata = self.metadata
        parameter_count = metadata.input_count * max(metadata.output_count - 1, 1)
        return metadata.subject_count >= MIN_SUBJECTS_PER_PARAMETER * parameter_count

    def select_rows(self, rows: IndexArray) -> Samples:
        design = self.design.select_rows(rows)
        return replace(self, values=self.values[rows], labels=design.labels, groups=design.groups)

    def subsample(self, max_rows: int, rng: np.random.Generator) -> Samples:
        """Return a stratified sample of at most `max_rows` rows."""
        return self.select_rows(self.design.subsample(max_rows, rng))

    def select_columns(self, columns: Sequence[int] | IndexArray) -> Samples:
        """Return the samples with only `columns`, which must be distinct and ascending."""
        if len(columns) == len(self.features):
            return self
        features = tuple(self.features[column] for column in columns)
        return replace(self, features=features, values=self.values[:, np.asarray(columns, dtype=np.intp)])

    def select_features(self, names: Iterable[str] | None) -> Samples:
        """Return the samples with the features in `names`, or with all features if `names` is None."""
        return self.select_columns(get_column_indices(self.features, names))
