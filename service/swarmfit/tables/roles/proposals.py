"""The result type of every role rule."""

from enum import Enum, auto
from typing import NamedTuple

from swarmfit.tables.roles.subjects import SubjectColumn

NO_COLUMN = -1
"""The `column` of a proposal that concerns the whole table."""


class Role(Enum):
    """A column's function in the dataset."""

    TARGET = auto()
    CLASS_TARGET = auto()
    NUMERIC_TARGET = auto()
    NUMERIC_FEATURE = auto()
    CATEGORICAL_FEATURE = auto()
    IDENTIFIER = auto()
    DATE = auto()
    NOTE = auto()
    IGNORED = auto()
    GROUP = auto()
    INDEPENDENT_ROWS = auto()
    """The user's statement that no rows are grouped, not even duplicates."""


class Confidence(Enum):
    """The strength of the evidence for a proposal, which determines the action of `resolve_role`."""

    HIGH = auto()
    """Apply the proposal."""
    AMBIGUOUS = auto()
    """Ask the user, because two plausible interpretations give different results."""
    LOW = auto()
    """Leave the column to the later rules."""


class Proposal(NamedTuple):
    """A role that a rule proposes for one column."""

    column: int
    role: Role
    reason: str
    """The explanation for the user. If `confidence` is AMBIGUOUS, it names the request field that resolves it."""
    confidence: Confidence = Confidence.HIGH
    subject_column: SubjectColumn | None = None
    """The grouping of the rows, if `role` is GROUP."""
