"""Conversion of a described table (`swarmfit.tables`) into training samples (`swarmfit.learning`)."""

from swarmfit.compiled import IndexArray
from swarmfit.learning.data.samples import DatasetMetadata, Feature, Samples
from swarmfit.learning.targets.base import Target
from swarmfit.learning.targets.classification import ClassificationTarget
from swarmfit.learning.targets.regression import RegressionTarget
from swarmfit.tables import Cells, ParsedRows, RowReader, TableDescription, TableSchema
from swarmfit.tables.description import NumericTarget


def extract_features(description: TableDescription) -> tuple[Feature, ...]:
    return tuple(Feature(name=feature.name, categories=feature.categories) for feature in description.features)


def extract_target(description: TableDescription) -> Target:
    target = description.target
    if isinstance(target, NumericTarget):
        return RegressionTarget(center=target.mean, scale=target.std)
    return ClassificationTarget(classes=tuple(target_class.label for target_class in target.classes))


def extract_metadata(description: TableDescription) -> DatasetMetadata:
    return DatasetMetadata(
        features=extract_features(description),
        target=extract_target(description),
        row_count=description.rows,
        group_count=description.group.count if description.group else None,
    )


def read_labelled_rows(cells: Cells, schema: TableSchema, features: tuple[Feature, ...], target: Target) -> ParsedRows:
    """Parse the labelled rows of `cells` with the same `RowReader` that parses rows for prediction."""
    return RowReader(schema, features).parse_cells(cells, target.classes, drop_unknown_labels=True)


def build_samples(rows: ParsedRows, description: TableDescription, subjects: IndexArray | None) -> Samples:
    """Return the first `description.rows` of `rows`. A stored description may exclude further rows as summaries."""
    assert rows.labels is not None
    values = rows.values[: description.rows]
    labels = rows.labels[: description.rows]
    return Samples(extract_features(description), extract_target(description), values, labels, subjects)
