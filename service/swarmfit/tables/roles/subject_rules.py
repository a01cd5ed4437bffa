"""Rules for the column that groups the rows by subject.

Predicting the target is what a feature is for, so that alone never turns a feature into the group.
"""

from dataclasses import replace

from swarmfit.tables.roles.proposals import Confidence, Proposal, Role
from swarmfit.tables.roles.subject_evidence import MIN_SUBJECT_COUNT, RepeatedFeature, SubjectEvidence
from swarmfit.tables.roles.subjects import SubjectColumn

MIN_UNNAMED_SUBJECT_COUNT = 2 * MIN_SUBJECT_COUNT
"""The number of distinct codes from which a column without an id name is taken for subjects without a question."""


def propose_frequently_repeated_identifier(evidence: SubjectEvidence) -> Proposal | None:
    """Propose the best identifier as the group if its repeats are too frequent to be data entry errors."""
    grouping = evidence.best_id_column
    return _propose_group(grouping) if grouping and grouping.has_frequent_repeats else None


def propose_subject_codes(evidence: SubjectEvidence) -> Proposal | None:
    """Propose a feature as the group if it has many codes, and either an id name or rows that are alike."""
    features = list(filter(_has_subject_codes, evidence.repeated_features))
    if not features:
        return None
    best = max(features, key=lambda feature: feature.column.has_id_name)
    is_certain = best.column.has_id_name or len(features) == 1  # Otherwise any of them may be a measurement.
    return _propose_group(replace(best.grouping, is_identifier=is_certain))


def _has_subject_codes(feature: RepeatedFeature) -> bool:
    if not feature.has_small_groups:
        return False
    if feature.column.has_id_name:
        return feature.grouping.subject_count >= MIN_SUBJECT_COUNT
    return feature.has_similar_rows and feature.grouping.subject_count >= MIN_UNNAMED_SUBJECT_COUNT


def propose_subject_level_measurement(evidence: SubjectEvidence) -> Proposal | None:
    """Propose grouping by a number whose exact values determine the label, though its order does not.

    It remains a feature. Such a number, a height for example, is constant within each subject.
    """
    for feature in evidence.repeated_features:
        if feature.shares_labels and feature.column.is_numeric and not feature.has_code_shape:
            return _propose_group(replace(feature.grouping, is_identifier=False))
    return None


def propose_possible_subjects(evidence: SubjectEvidence) -> Proposal | None:
    """Ask about a feature that may equally be subjects, which would leak the label, or a predictive category."""
    for feature in filter(_is_ambiguous, evidence.repeated_features):
        grouping = feature.grouping
        question = (
            f"The column {feature.column.name!r} has {grouping.subject_count:,} values, and each {grouping.reason}. "
            "Name it in `group` if they are subjects, or in `include` if it is a predictor."
        )
        return Proposal(grouping.column, Role.GROUP, question, Confidence.AMBIGUOUS, grouping)
    return None


def _is_ambiguous(feature: RepeatedFeature) -> bool:
    if feature.is_subject_counter and feature.grouping.subject_count >= MIN_UNNAMED_SUBJECT_COUNT:
        return True
    if feature.shares_labels:
        return feature.has_code_shape or feature.has_small_groups
    return feature.has_similar_rows and feature.has_small_groups


def propose_repeated_identifier(evidence: SubjectEvidence) -> Proposal | None:
    """Propose the best identifier as the group, even if few of its values repeat."""
    grouping = evidence.best_id_column
    return _propose_group(grouping) if grouping else None


def _propose_group(grouping: SubjectColumn) -> Proposal:
    return Proposal(grouping.column, Role.GROUP, f"It {grouping.reason}.", subject_column=grouping)
