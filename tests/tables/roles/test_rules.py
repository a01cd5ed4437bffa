"""The contract of every rule in `RULES`. A new rule needs a case in `CASES` for which it returns a proposal."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from swarmfit.errors import InvalidInput
from swarmfit.tables import ReadingOptions, Roles, TableLimits, infer_schema, read_cells
from swarmfit.tables.cell_parsing import MissingValueMarkers
from swarmfit.tables.roles import rules
from swarmfit.tables.roles.column_evidence import ColumnEvidence, TableStatistics
from swarmfit.tables.roles.column_roles import ColumnRoleAssigner
from swarmfit.tables.roles.inference import locate_explicit_roles
from swarmfit.tables.roles.proposals import NO_COLUMN, Confidence, Proposal, Role
from swarmfit.tables.roles.rules import FEATURE_ROLES, RULES, resolve_role
from swarmfit.tables.roles.subject_evidence import SubjectEvidence
from swarmfit.tables.roles.table_rules import TableEvidence
from swarmfit.tables.roles.target_rules import TargetEvidence, TaskEvidence
from tests.tables.roles.misleading_tables import MISLEADING_TABLES

ROWS = np.arange(160)
SUBJECTS = ROWS // 4
LABELS = SUBJECTS % 2
RNG = np.random.default_rng(0)
FEATURES = {name: RNG.normal(size=len(ROWS)).round(3) for name in ("mass", "length")}
SUBJECT_CODES = RNG.choice(9000, 40, replace=False)[SUBJECTS] + 1000
MISSING_MARKERS = MissingValueMarkers([], None)


def make_cells(columns, **metadata):
    """Return `columns` as read-only cells, so that a rule that writes to an array raises."""
    data = pd.DataFrame(columns).to_csv(index=False).encode()
    cells = read_cells(data, ReadingOptions(header=True), TableLimits())
    cells = replace(cells, metadata=cells.metadata.model_copy(update=metadata))
    for array in (cells.numbers, cells.codes, cells.line_numbers):
        array.setflags(write=False)
    return cells


def make_transposed_cells():
    cells = make_cells({"array": 7 * ROWS + 3, **FEATURES, "class": LABELS})
    reading = cells.metadata.reading.model_copy(update={"transpose": True})
    return replace(cells, metadata=cells.metadata.model_copy(update={"reading": reading}))


CASES = {
    "identifiers": make_cells(
        {
            "": ROWS + 5,
            "m#comment": ["checked", "repeated"] * 80,
            "n": ROWS + 1,
            "row": 3 * ROWS + 2,
            "patient": SUBJECT_CODES,
            "barcode": [f"B{row}" for row in ROWS],
            "ID": ROWS + 0.25,
            "remark": [f"text {row}" for row in ROWS],
            **FEATURES,
            "class": LABELS,
        }
    ),
    "dates": make_cells(
        {**FEATURES, "date": 20_000 + ROWS % 5, "seen": 45_300 + ROWS % 7, "sent": ["2024-01-05"] * 160, "y": LABELS}
    ),
    "types": make_cells(
        {
            **FEATURES,
            "dose": ["<0.01", *(ROWS[1:] / 8)],
            "start date": [f"{row} kg" for row in ROWS],
            "constant": [3] * 160,
            "empty": [None] * 160,
            "site": ["bay", "lake"] * 80,
            "": ["note", *[None] * 159],
        },
        declared_categorical=["site"],
    ),
    "subject codes": make_cells({**FEATURES, "Tier": SUBJECT_CODES, "operator": ["Kim", "Lee"] * 80}),
    "similar rows": make_cells(
        {
            "Tier": SUBJECT_CODES,
            **{name: values[SUBJECTS] + ROWS / 1e3 for name, values in FEATURES.items()},
            "y": LABELS,
        }
    ),
    "subject heights": make_cells({**FEATURES, "height": SUBJECT_CODES / 7, "y": LABELS}),
    "replicate numbers": make_cells({"tube": SUBJECTS + 1 + (ROWS % 4 + 1) / 10, **FEATURES, "dose": ROWS % 4 * 25}),
    **{name: make_cells(table.frame) for name, table in MISLEADING_TABLES.items()},
    "series": make_cells({f"q{index}": RNG.integers(4, size=len(ROWS)) for index in range(4)}),
    "transposed": make_transposed_cells(),
    "two rows": make_cells({"x": [1.5, None], "class": ["a", "b"]}),
}
"""Tables for which each rule, in isolation, returns at least one proposal."""

for_every_rule = pytest.mark.parametrize(("evidence_type", "rule"), RULES, ids=[rule.__name__ for _, rule in RULES])


class Example(NamedTuple):
    cells: object
    evidence: object
    proposal: Proposal


def make_explicit_roles(cells, **fields):
    return locate_explicit_roles(Roles(**fields), cells.metadata)


def make_evidence(evidence_type, cells):
    """Return all evidence of `evidence_type` for `cells`, with the last column as the target."""
    columns = range(len(cells.metadata.names))
    if evidence_type is TargetEvidence:
        return [TargetEvidence(cells, MISSING_MARKERS, frozenset())]
    if evidence_type is TaskEvidence:
        return [
            TaskEvidence(cells, MISSING_MARKERS, column, is_inferred)
            for column in columns
            for is_inferred in (False, True)
        ]
    table = TableStatistics(cells, MISSING_MARKERS, columns[-1])
    if evidence_type is ColumnEvidence:
        return [ColumnEvidence(table, column) for column in columns]
    assigner = ColumnRoleAssigner(table, make_explicit_roles(cells), None)
    for column in columns[:-1]:
        assigner.assign_role(column)
    labels = np.unique(cells.factorize_column(columns[-1])[1], return_inverse=True)[1]
    if evidence_type is SubjectEvidence:
        return [assigner.collect_subject_evidence(labels)]
    return [assigner.collect_table_evidence(columns[-1], labels)]


def collect_examples(evidence_type, rule):
    examples = []
    for cells in CASES.values():
        for evidence in make_evidence(evidence_type, cells):
            if proposal := rule(evidence):
                examples.append(Example(cells, evidence, proposal))
    assert examples, f"No table in CASES makes {rule.__name__} return a proposal."
    return examples


def take_snapshot(value, template=None):
    """Return a deep, comparable copy of `value`.

    With a `template` snapshot, attributes that it lacks are omitted, because rules may fill cached properties.
    """
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, dict):
        return [(key, take_snapshot(item)) for key, item in value.items()]
    if not hasattr(value, "__dict__"):
        return repr(value)
    if template is None:
        return {name: take_snapshot(item) for name, item in vars(value).items()}
    return {name: take_snapshot(getattr(value, name), item) for name, item in template.items()}


def list_overrides(example):
    """Return the request fields that answer the question of `example`, with the expected column and roles."""
    names = example.cells.metadata.names
    name = names[example.proposal.column]
    match example.evidence:
        case TargetEvidence():
            return [({"target": names[0]}, 0, [Role.TARGET])]
        case TaskEvidence(column=column):
            return [
                ({"task": "regression"}, column, [Role.NUMERIC_TARGET]),
                ({"task": "classification"}, column, [Role.CLASS_TARGET]),
                ({"categorical": [name]}, column, [Role.CLASS_TARGET]),
                ({"include": [name]}, column, [Role.CLASS_TARGET]),
            ]
        case ColumnEvidence(index=column):
            return [
                ({"numeric": [name]}, column, [Role.NUMERIC_FEATURE]),
                ({"categorical": [name]}, column, [Role.CATEGORICAL_FEATURE]),
                ({"include": [name]}, column, FEATURE_ROLES),
                ({"ignore": [name]}, column, [Role.IGNORED, Role.IDENTIFIER]),
            ]
        case SubjectEvidence():
            column = example.proposal.column
            return [
                ({"group": "none"}, NO_COLUMN, [Role.INDEPENDENT_ROWS]),
                ({"group": "mass"}, names.index("mass"), [Role.GROUP]),
                ({"ignore": [name]}, column, [Role.GROUP]),
            ]


def make_constant_rule(proposal):
    return lambda evidence: proposal


@for_every_rule
def test_rule_is_deterministic_and_neither_raises_nor_mutates_its_evidence(evidence_type, rule):
    for cells in CASES.values():
        for evidence in make_evidence(evidence_type, cells):
            snapshot = take_snapshot(evidence)
            proposal = rule(evidence)
            assert take_snapshot(evidence, snapshot) == snapshot
            assert repr(rule(evidence)) == repr(proposal)


@for_every_rule
def test_proposal_has_a_reason_and_a_question_names_a_request_field(evidence_type, rule):
    for _, _, proposal in collect_examples(evidence_type, rule):
        assert proposal.reason.endswith(".")
        assert (proposal.subject_column is not None) == (proposal.role is Role.GROUP)
        if proposal.confidence is Confidence.AMBIGUOUS:
            assert set(re.findall(r"`(\w+)`", proposal.reason)) & set(Roles.model_fields)


@pytest.mark.parametrize(("evidence_type", "rule"), [item for item in RULES if item[0] is not TableEvidence])
def test_explicit_role_overrides_the_rule(evidence_type, rule, monkeypatch):
    examples = collect_examples(evidence_type, rule)
    monkeypatch.setattr(rules, "RULES", [(evidence_type, rule), *RULES])
    for example in examples:
        for fields, expected_column, expected_roles in list_overrides(example):
            questions = []
            result = resolve_role(example.evidence, make_explicit_roles(example.cells, **fields), questions.append)
            assert result.column == expected_column, fields
            assert result.role in expected_roles, fields
            # `include` requires a feature, but leaves its type open.
            assert not questions or (evidence_type is ColumnEvidence and "include" in fields)


@for_every_rule
def test_confidence_determines_the_action(evidence_type, rule, monkeypatch):
    cells, evidence, proposal = collect_examples(evidence_type, rule)[0]
    later_proposal = Proposal(proposal.column, Role.IGNORED, "A later rule applies.")

    def resolve_with_confidence(confidence):
        proposals = [proposal._replace(confidence=confidence), later_proposal]
        monkeypatch.setattr(rules, "RULES", [(evidence_type, make_constant_rule(item)) for item in proposals])
        return resolve_role(evidence, make_explicit_roles(cells))

    assert set(Confidence) == {Confidence.HIGH, Confidence.AMBIGUOUS, Confidence.LOW}
    assert resolve_with_confidence(Confidence.HIGH)[:3] == proposal[:3]
    assert resolve_with_confidence(Confidence.LOW) is later_proposal
    with pytest.raises(InvalidInput, match=re.escape(proposal.reason)):
        resolve_with_confidence(Confidence.AMBIGUOUS)


def test_added_column_rule_raises_its_question_until_a_field_answers_it(monkeypatch):
    def propose_ambiguous_date(column):
        if column.name != "length":
            return None
        return Proposal(column.index, Role.DATE, "Put 'length' in `ignore` or `include`.", Confidence.AMBIGUOUS)

    monkeypatch.setattr(rules, "RULES", [(ColumnEvidence, propose_ambiguous_date), *RULES])
    cells = make_cells({**FEATURES, "class": LABELS})
    with pytest.raises(InvalidInput, match="'length' in `ignore` or `include`"):
        infer_schema(cells, Roles(), TableLimits())
    assert infer_schema(cells, Roles(include=["length"]), TableLimits()).schema.features == ["mass", "length"]
    assert infer_schema(cells, Roles(ignore=["length"]), TableLimits()).schema.features == ["mass"]
