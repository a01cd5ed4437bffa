"""The ordered list of role rules, and the one function that acts on their proposals.

To add a rule, write a function that returns a `Proposal` or None, and insert it in `RULES`. It must not raise, mutate
its evidence or check the user's explicit roles.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

from swarmfit.errors import InvalidInput
from swarmfit.tables.options import Task
from swarmfit.tables.roles import column_rules, subject_rules, table_rules, target_rules
from swarmfit.tables.roles.column_evidence import ColumnEvidence
from swarmfit.tables.roles.proposals import NO_COLUMN, Confidence, Proposal, Role
from swarmfit.tables.roles.subject_evidence import SubjectEvidence
from swarmfit.tables.roles.table_rules import TableEvidence
from swarmfit.tables.roles.target_rules import TargetEvidence, TaskEvidence

type Evidence = TargetEvidence | TaskEvidence | ColumnEvidence | SubjectEvidence | TableEvidence
type Rule = Callable[[Any], Proposal | None]

RULES: list[tuple[type[Evidence], Rule]] = [
    # Which column is the target?
    (TargetEvidence, target_rules.propose_declared_target),
    (TargetEvidence, target_rules.propose_metadata_like_target),
    (TargetEvidence, target_rules.propose_series_like_target),
    (TargetEvidence, target_rules.propose_last_column_target),
    (TargetEvidence, target_rules.propose_unknown_target),
    # Does the target hold classes or numbers?
    (TaskEvidence, target_rules.propose_declared_classes),
    (TaskEvidence, target_rules.propose_continuous_target),
    (TaskEvidence, target_rules.propose_possibly_continuous_target),
    (TaskEvidence, target_rules.propose_possible_quantity_target),
    (TaskEvidence, target_rules.propose_class_target),
    # What is each of the other columns?
    (ColumnEvidence, column_rules.propose_declared_note),
    (ColumnEvidence, column_rules.propose_unnamed_row_index),
    (ColumnEvidence, column_rules.propose_sample_names),
    (ColumnEvidence, column_rules.propose_row_counter),
    (ColumnEvidence, column_rules.propose_replicate_numbers),
    (ColumnEvidence, column_rules.propose_named_date),
    (ColumnEvidence, column_rules.propose_serial_date),
    (ColumnEvidence, column_rules.propose_text_date),
    (ColumnEvidence, column_rules.propose_named_row_index),
    (ColumnEvidence, column_rules.propose_named_subject_identifier),
    (ColumnEvidence, column_rules.propose_named_identifier),
    (ColumnEvidence, column_rules.propose_high_cardinality_identifier),
    (ColumnEvidence, column_rules.propose_margin),
    (ColumnEvidence, column_rules.propose_numeric_feature),
    (ColumnEvidence, column_rules.propose_malformed_numeric_feature),
    (ColumnEvidence, column_rules.propose_categorical_feature),
    # Which column groups the rows by subject?
    (SubjectEvidence, subject_rules.propose_frequently_repeated_identifier),
    (SubjectEvidence, subject_rules.propose_subject_codes),
    (SubjectEvidence, subject_rules.propose_subject_level_measurement),
    (SubjectEvidence, subject_rules.propose_possible_subjects),
    (SubjectEvidence, subject_rules.propose_repeated_identifier),
    # Would any feature or row make the scores misleading?
    (TableEvidence, table_rules.propose_target_indicators),
    (TableEvidence, table_rules.propose_follow_up_time),
    (TableEvidence, table_rules.propose_row_counts),
    (TableEvidence, table_rules.propose_missing_value_code),
    (TableEvidence, table_rules.propose_interpolated_rows),
]
"""Each rule with the type of evidence that it takes, in order of precedence.

Each type of evidence depends on the roles resolved before it. The last rule for the target, the task and a
column is a fallback that always returns a proposal.
"""

FEATURE_ROLES = (Role.NUMERIC_FEATURE, Role.CATEGORICAL_FEATURE)


@dataclass(frozen=True)
class ExplicitRoles:
    """The column indices that each field of `Roles` names. `target` and `group` hold at most one."""

    target: frozenset[int]
    group: frozenset[int]
    ignore: frozenset[int]
    include: frozenset[int]
    categorical: frozenset[int]
    numeric: frozenset[int]
    task: Task | None
    are_rows_independent: bool
    """Whether `group` is `none`, and no column has that name."""

    @cached_property
    def features(self) -> frozenset[int]:
        """The columns that the user requires as features."""
        return self.include | self.categorical | self.numeric

    @property
    def non_targets(self) -> frozenset[int]:
        """The columns whose role conflicts with `target`."""
        return self.group | self.ignore | self.numeric


def raise_question(proposal: Proposal) -> NoReturn:
    """Raise an ambiguous `proposal` as `InvalidInput`, which the server returns with status 422."""
    raise InvalidInput(proposal.reason)


def resolve_role(
    evidence: Evidence, explicit_roles: ExplicitRoles, ask: Callable[[Proposal], None] = raise_question
) -> Proposal | None:
    """Return the user's explicit role for `evidence`, or else the first applicable proposal of `RULES`, or None.

    A HIGH proposal is applied and a LOW one is skipped. An AMBIGUOUS one is passed to `ask`; if `ask` defers the
    question instead of raising it, the proposal is returned as a provisional role.
    """
    if explicit_proposal := _get_explicit_proposal(evidence, explicit_roles):
        return explicit_proposal
    evidence_type = type(evidence)
    for rule_evidence_type, rule in RULES:
        if rule_evidence_type is not evidence_type:
            continue
        proposal = rule(evidence)
        if proposal is None or proposal.confidence is Confidence.LOW:
            continue
        proposal = _apply_explicit_roles(proposal, evidence, explicit_roles)
        if proposal is None:
            continue
        if proposal.confidence is Confidence.AMBIGUOUS:
            ask(proposal)
        return proposal
    return None


def _apply_explicit_roles(proposal: Proposal, evidence: Evidence, explicit_roles: ExplicitRoles) -> Proposal | None:
    """Return `proposal` as far as the explicit roles allow it, or None if they exclude it."""
    column = proposal.column
    match evidence:
        case ColumnEvidence() if column in explicit_roles.include and proposal.role not in FEATURE_ROLES:
            return None
        case SubjectEvidence() if column in explicit_roles.ignore:
            return proposal._replace(confidence=Confidence.HIGH)  # Grouping by it costs no feature.
        case SubjectEvidence() if column in explicit_roles.features and proposal.subject_column:
            if proposal.confidence is Confidence.AMBIGUOUS:
                return None
            return proposal._replace(subject_column=replace(proposal.subject_column, is_identifier=False))
        case TableEvidence() if column == NO_COLUMN and explicit_roles.are_rows_independent:
            return None
    return proposal


def _get_explicit_proposal(evidence: Evidence, explicit_roles: ExplicitRoles) -> Proposal | None:
    """Return the user's answer to the question that `evidence` is for, or None if the rules must infer it."""
    match evidence:
        case ColumnEvidence():
            if evidence.index in explicit_roles.ignore:
                role = Role.IDENTIFIER if evidence.is_identifier_like else Role.IGNORED
                return Proposal(evidence.index, role, "It is listed in `ignore`.")
            if evidence.index in explicit_roles.numeric:
                return Proposal(evidence.index, Role.NUMERIC_FEATURE, "It is listed in `numeric`.")
            if evidence.index in explicit_roles.categorical:
                return Proposal(evidence.index, Role.CATEGORICAL_FEATURE, "It is listed in `categorical`.")
        case TargetEvidence():
            if explicit_roles.target:
                return Proposal(min(explicit_roles.target), Role.TARGET, "It is named in `target`.")
        case TaskEvidence():
            if explicit_roles.task:
                role = Role.NUMERIC_TARGET if explicit_roles.task == "regression" else Role.CLASS_TARGET
                return Proposal(evidence.column, role, f"`task` is {explicit_roles.task}.")
            if evidence.column in explicit_roles.include | explicit_roles.categorical:
                return Proposal(evidence.column, Role.CLASS_TARGET, "It is listed in `include` or `categorical`.")
        case SubjectEvidence():
            if explicit_roles.are_rows_independent:
                return Proposal(NO_COLUMN, Role.INDEPENDENT_ROWS, "`group` is none.")
            if explicit_roles.group:
                column = min(explicit_roles.group)
                subject_column = evidence.read_group_column(column)
                if column in explicit_roles.features:
                    subject_column = replace(subject_column, is_identifier=False)
                return Proposal(column, Role.GROUP, "It is named in `group`.", subject_column=subject_column)
    return None
