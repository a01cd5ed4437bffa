"""Inference of an upload's schema and description from its cells and the user's explicit roles."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from swarmfit.errors import InvalidInput, format_numbered_items, quote_names
from swarmfit.tables.cell_parsing import MissingValueMarkers
from swarmfit.tables.cells import Cells, FileMetadata, IndexArray
from swarmfit.tables.column_names import locate_columns, mask_digits
from swarmfit.tables.description import ClassCount, ClassTarget, NumericTarget, TableDescription, TableSchema
from swarmfit.tables.durations import replace_durations
from swarmfit.tables.limits import TableLimits
from swarmfit.tables.options import NO_GROUP, Roles, Task
from swarmfit.tables.roles.column_evidence import TableStatistics
from swarmfit.tables.roles.column_roles import ColumnRoleAssigner
from swarmfit.tables.roles.column_types import replace_detection_limits
from swarmfit.tables.roles.numeric_target import assign_quartiles, read_numeric_target
from swarmfit.tables.roles.proposals import Confidence, Proposal, Role
from swarmfit.tables.roles.rules import ExplicitRoles, raise_question, resolve_role
from swarmfit.tables.roles.subjects import describe_group
from swarmfit.tables.roles.target import coerce_labels, read_labels
from swarmfit.tables.roles.target_rules import TargetEvidence, TaskEvidence, is_declared_target

ROLE_FIELDS = ("target", "group", "ignore", "include", "categorical", "numeric")
CONFLICTING_ROLES = [
    *(("target", other) for other in ("group", "ignore", "numeric")),
    *(("group", other) for other in ("ignore", "include", "numeric")),
    ("ignore", "include"),
    ("categorical", "numeric"),
]
"""Pairs of request fields that must not name the same column."""


@dataclass(frozen=True, eq=False)
class SchemaInference:
    """The result of `infer_schema`."""

    description: TableDescription
    schema: TableSchema
    subjects: IndexArray | None
    """The subject index of each labelled row, or None if all rows are independent."""


class _ParsedTarget(NamedTuple):
    column: int
    task: Task
    summary: ClassTarget | NumericTarget
    strata: IndexArray
    """Each row's class index, or its quartile for a numeric target. -1 if the row has no label."""
    non_sample_rows: IndexArray


def infer_schema(cells: Cells, roles: Roles, limits: TableLimits, *, strict: bool = True) -> SchemaInference:
    """Assign a role to every column of `cells`: the target first, then the other columns, then the group.

    Raise `InvalidInput`, naming the request field to set, if a role is ambiguous or `roles` does not match the table.
    Unless `strict`, a question about dates, subjects or misleading data is a warning instead.
    """
    metadata = cells.metadata
    names = metadata.names
    missing_markers = MissingValueMarkers(roles.missing_values, metadata.reading.decimal)
    explicit_roles = locate_explicit_roles(roles, metadata)
    cells = replace_durations(cells, explicit_roles.numeric)
    target = _parse_target(cells, roles, explicit_roles, missing_markers, limits)
    target_name = names[target.column]

    is_labelled = target.strata >= 0
    strata = target.strata[is_labelled]
    labelled_cells = cells.take_rows(is_labelled)
    row_count = len(labelled_cells)
    if roles.limits_as_numbers:
        convertible_columns = set(range(len(names))) - explicit_roles.categorical - {target.column}
        labelled_cells = replace_detection_limits(labelled_cells, convertible_columns, missing_markers)

    table = TableStatistics(labelled_cells, missing_markers, target.column)
    assigner = ColumnRoleAssigner(table, explicit_roles, roles.letter_case)
    for column in range(len(names)):
        if column != target.column and column not in explicit_roles.group:
            assigner.assign_role(column)

    unanswered_questions: list[Proposal] = []
    ask = raise_question if strict else unanswered_questions.append
    assigner.ask_questions(ask)
    subject_column = None
    group_proposal = resolve_role(assigner.collect_subject_evidence(strata), explicit_roles, ask)
    if group_proposal and group_proposal.confidence is Confidence.HIGH:
        subject_column = group_proposal.subject_column
    if subject_column and subject_column.is_identifier:
        assigner.assign_group_role(subject_column.column)
    assigner.validate_features(target_name, limits)
    classes = strata if target.task == "classification" else None
    resolve_role(assigner.collect_table_evidence(target.column, classes), explicit_roles, ask)

    subjects = subject_column.subjects if subject_column else np.arange(row_count)
    if not explicit_roles.are_rows_independent:
        subjects = assigner.merge_duplicates(strata, subjects)
    group = describe_group(labelled_cells, subject_column, subjects)
    group_name = group.name if group else None

    alternatives = [name for name in target.summary.alternatives if name != group_name]
    unlabelled_row_count = len(cells) - row_count - len(target.non_sample_rows)
    warnings = _collect_warnings(cells, target, alternatives, unlabelled_row_count, assigner.mixed_type_names)
    warnings += [question.reason for question in unanswered_questions]
    features = list(assigner.features.values())
    description = TableDescription(
        rows=row_count,
        unlabelled_rows=unlabelled_row_count,
        features=features,
        target=target.summary.model_copy(update={"alternatives": alternatives}),
        group=group,
        ignored=list(assigner.ignored.values()),
        reading=metadata.reading,
        warnings=warnings,
    )
    schema = TableSchema(
        columns=names[: labelled_cells.trimmed_column_count],
        features=[feature.name for feature in features],
        target=target_name,
        task=target.task,
        group=group_name,
        group_stem=subject_column.stem if subject_column else None,
        independent=explicit_roles.are_rows_independent,
        ids=[names[column] for column in sorted(assigner.id_columns)],
        sparse=[feature.name for feature in features if 2 * feature.missing >= row_count],
        reading=metadata.reading,
        missing_values=roles.missing_values,
        letter_case=roles.letter_case,
        limits_as_numbers=roles.limits_as_numbers,
        annotations=_find_annotation_names(cells, labelled_cells, assigner.id_columns),
    )
    return SchemaInference(description, schema, subjects if group else None)


def locate_explicit_roles(roles: Roles, metadata: FileMetadata) -> ExplicitRoles:
    """Resolve the column names in `roles`, raising `InvalidInput` for an unknown name or conflicting roles."""
    are_rows_independent = roles.group == NO_GROUP and NO_GROUP not in metadata.names
    if are_rows_independent:
        roles = roles.model_copy(update={"group": None})
    columns = {field: _locate_field_columns(roles, field, metadata) for field in ROLE_FIELDS}
    for first_field, second_field in CONFLICTING_ROLES:
        if conflicts := columns[first_field] & columns[second_field]:
            names = quote_names(metadata.names[column] for column in sorted(conflicts))
            raise InvalidInput(f"{names} cannot be in both `{first_field}` and `{second_field}`.")
    return ExplicitRoles(**columns, task=roles.task, are_rows_independent=are_rows_independent)


def _locate_field_columns(roles: Roles, field: str, metadata: FileMetadata) -> frozenset[int]:
    value = getattr(roles, field) or []
    requested_names = [value] if isinstance(value, str) else value
    columns_by_name = locate_columns(requested_names, metadata.names)
    if unknown_names := [name[:100] for name in requested_names if name not in columns_by_name]:
        raise InvalidInput(
            f"`{field}` names {quote_names(unknown_names)}, but the columns are {quote_names(metadata.names, 30)}."
            f"{metadata.layout_hint}"
        )
    return frozenset(columns_by_name.values())


def _parse_target(
    cells: Cells, roles: Roles, explicit_roles: ExplicitRoles, missing_markers: MissingValueMarkers, limits: TableLimits
) -> _ParsedTarget:
    """Resolve the target column and its task, and read its values."""
    evidence = TargetEvidence(cells, missing_markers, explicit_roles.non_targets)
    target_proposal = resolve_role(evidence, explicit_roles)
    assert target_proposal is not None  # The last rule is a fallback.
    column = target_proposal.column
    name = cells.metadata.names[column]
    is_inferred = not explicit_roles.target
    task_proposal = resolve_role(TaskEvidence(cells, missing_markers, column, is_inferred), explicit_roles)
    assert task_proposal is not None

    alternatives = []
    if is_inferred:
        alternatives = replace(evidence, excluded_columns=explicit_roles.non_targets | {column}).find_candidate_names()

    if task_proposal.role is Role.NUMERIC_TARGET:
        numbers, non_sample_rows = read_numeric_target(cells, column, missing_markers, roles.limits_as_numbers)
        non_missing = numbers[~np.isnan(numbers)]
        if not non_missing.std():
            raise InvalidInput(f"The target {name!r} has only one value. Add rows, or change `target`.")
        numeric_summary = NumericTarget(
            name=name,
            guessed=is_inferred,
            alternatives=alternatives,
            mean=non_missing.mean(),
            std=non_missing.std(),
            min=non_missing.min(),
            max=non_missing.max(),
        )
        return _ParsedTarget(column, "regression", numeric_summary, assign_quartiles(numbers), non_sample_rows)

    literal = (
        column in explicit_roles.include | explicit_roles.categorical or name in cells.metadata.declared_categorical
    )
    labels, non_sample_rows = read_labels(cells, column, missing_markers, roles.letter_case, limits, literal=literal)
    label_counts = zip(coerce_labels(labels.values), labels.counts.tolist(), strict=True)
    classes = [ClassCount(label=label, count=count) for label, count in label_counts]
    class_summary = ClassTarget(name=name, guessed=is_inferred, alternatives=alternatives, classes=classes)
    return _ParsedTarget(column, "classification", class_summary, labels.codes, non_sample_rows)


def _find_annotation_names(cells: Cells, labelled_cells: Cells, id_columns: set[int]) -> tuple[str, ...]:
    """Return the columns of a transposed file that have no label and are named unlike the samples, such as `Length`."""
    if not cells.metadata.reading.transpose or not id_columns:
        return ()
    name_column = min(id_columns)
    sample_names, _ = labelled_cells.factorize_column(name_column, verbatim=True)
    all_names, _ = cells.factorize_column(name_column, verbatim=True)
    sample_name_patterns = set(map(mask_digits, sample_names))
    return tuple(name for name in all_names if mask_digits(name) not in sample_name_patterns)


def _collect_warnings(
    cells: Cells, target: _ParsedTarget, alternatives: list[str], unlabelled_row_count: int, mixed_type_names: list[str]
) -> list[str]:
    warnings = list(cells.metadata.warnings)
    target_name = target.summary.name
    if alternatives and not is_declared_target(cells.metadata, target_name):
        warnings.append(
            f"The last column, {target_name!r}, was taken for the `target`. "
            f"It could also be {quote_names(alternatives)}."
        )
    if len(target.non_sample_rows):
        warnings.append(_format_non_sample_warning(cells, target))
    if unlabelled_row_count:
        warnings.append(f"Rows without a label were dropped: {unlabelled_row_count:,}.")
    if mixed_type_names:
        warnings.append(
            f"Columns with both numbers and words were read as categories: {quote_names(mixed_type_names)}. "
            "`numeric` overrides that."
        )
    return warnings


def _format_non_sample_warning(cells: Cells, target: _ParsedTarget) -> str:
    rows = format_numbered_items("row", cells.line_numbers[target.non_sample_rows].tolist())
    if target.task == "regression":
        return f"Skipped at the table's end, as summary statistics of the rows above: {rows}."
    labels, _ = cells.extract_column(target.column, target.non_sample_rows).factorize_column(0)
    return (
        f"Skipped at the table's edge, as headings, notes or summaries ({quote_names(labels)}): {rows}. "
        f"If they are samples, put {target.summary.name!r} in `include`."
    )
