"""Assignment of the columns other than the target to features, identifiers and the group."""

from collections.abc import Callable

import numpy as np

from swarmfit.errors import InvalidInput, quote_names
from swarmfit.tables.cell_parsing import normalize_boolean_case
from swarmfit.tables.cells import Float64Array, IndexArray
from swarmfit.tables.column_names import is_id_name
from swarmfit.tables.description import CategoricalFeature, FeatureSummary, Ignored, NumericFeature
from swarmfit.tables.limits import TableLimits
from swarmfit.tables.options import LetterCase
from swarmfit.tables.roles.categories import FactorizedColumn
from swarmfit.tables.roles.column_evidence import ColumnEvidence, TableStatistics
from swarmfit.tables.roles.column_rules import NON_NUMERIC_HINT
from swarmfit.tables.roles.column_types import make_non_numeric_error
from swarmfit.tables.roles.duplicates import merge_duplicate_subjects
from swarmfit.tables.roles.proposals import Proposal, Role
from swarmfit.tables.roles.rules import ExplicitRoles, resolve_role
from swarmfit.tables.roles.subject_evidence import SubjectEvidence
from swarmfit.tables.roles.table_rules import TableEvidence

ID_ROLES = (Role.IDENTIFIER, Role.DATE, Role.NOTE)
"""The roles of the columns that are returned beside predictions, and searched for subjects."""


class ColumnRoleAssigner:
    """An accumulator of the features, identifiers and ignored columns that `resolve_role` determines."""

    def __init__(self, table: TableStatistics, explicit_roles: ExplicitRoles, letter_case: LetterCase | None) -> None:
        self.table = table
        self.cells = table.cells
        self.explicit_roles = explicit_roles
        self.letter_case = letter_case
        self.features: dict[int, FeatureSummary] = {}
        self.measurements: dict[int, Float64Array] = {}
        """The values of the features and of the other columns in `ignore`, with a category encoded as its index."""
        self.ignored: dict[int, Ignored] = {}
        self.id_columns: set[int] = set()
        self.mixed_type_names: list[str] = []
        """The names of the inferred categorical features that also hold numbers."""
        self.malformed_columns: list[int] = []
        """The numeric features that hold text."""
        self.questions: list[Proposal] = []
        """The ambiguous proposals, deferred until `ask_questions` so that one error can cover several columns."""

    def assign_role(self, index: int) -> None:
        """Resolve and record the role of the column at `index`. A column without values is never a feature."""
        column = ColumnEvidence(self.table, index)
        if column.is_unnamed and index not in self.explicit_roles.ignore and self.cells.is_blank(index):
            return  # Trailing delimiters produce such columns, so they are not reported.
        proposal = resolve_role(column, self.explicit_roles, self.questions.append)
        assert proposal is not None  # The last rule is a fallback.
        if proposal.role is Role.NUMERIC_FEATURE:
            self._add_numeric_feature(column)
        elif proposal.role is Role.CATEGORICAL_FEATURE:
            self._add_categorical_feature(column)
        else:
            self._exclude_column(column, proposal.reason)
            if proposal.role in ID_ROLES:
                self.id_columns.add(index)
            elif index in self.explicit_roles.ignore:
                self.measurements[index] = column.encode_values()

    def collect_subject_evidence(self, labels: IndexArray) -> SubjectEvidence:
        """Return the evidence for the subject rules, once every column has a role."""
        names = self.cells.metadata.names
        included_id_columns = {
            column
            for column in self.explicit_roles.include & self.features.keys()
            if is_id_name(names[column])
            or (self.table.has_text[column] and ColumnEvidence(self.table, column).is_mostly_distinct)
        }
        id_columns = sorted(self.id_columns | included_id_columns)
        return SubjectEvidence(self.table, labels, id_columns, self.measurements, self.explicit_roles.ignore)

    def collect_table_evidence(self, target_column: int, classes: IndexArray | None) -> TableEvidence:
        """Return the evidence for the table rules, once the group is known."""
        confirmed_columns = self.explicit_roles.include | self.explicit_roles.categorical
        features = list(self.features)
        return TableEvidence(self.table, target_column, classes, self.measurements, features, confirmed_columns)

    def merge_duplicates(self, labels: IndexArray, subjects: IndexArray) -> IndexArray:
        """Return `subjects` with duplicates merged, whether the features or all measurements reveal them."""
        if len(self.measurements) > len(self.features):
            subjects = merge_duplicate_subjects(list(self.measurements.values()), labels, subjects)
        return merge_duplicate_subjects([self.measurements[column] for column in self.features], labels, subjects)

    def assign_group_role(self, column: int) -> None:
        """Record `column` as an identifier that is neither a feature nor reported as ignored."""
        self.id_columns.add(column)
        self.features.pop(column, None)
        self.measurements.pop(column, None)
        self.ignored.pop(column, None)

    def ask_questions(self, ask: Callable[[Proposal], None]) -> None:
        """Raise `InvalidInput` for malformed numbers, and pass the other deferred questions to `ask`."""
        if self.malformed_columns:
            raise make_non_numeric_error(
                self.cells, self.malformed_columns, self.table.missing_markers, NON_NUMERIC_HINT
            )
        for question in self.questions:
            ask(question)

    def validate_features(self, target_name: str, limits: TableLimits) -> None:
        """Raise `InvalidInput` if there is no feature, or one with too many categories."""
        if not self.features:
            ignored_names = quote_names(column.name for column in self.ignored.values()) or "nothing"
            raise InvalidInput(
                f"No feature is left beside the target {target_name!r}. Left out: {ignored_names}. "
                f"Use `include`.{self.cells.metadata.layout_hint}"
            )
        for feature in self.features.values():
            category_count = len(feature.categories or ())
            if category_count > limits.categories:
                raise InvalidInput(
                    f"The column {feature.name!r} has {category_count:,} categories, and the limit is "
                    f"{limits.categories:,}. Put it in `ignore`, or in `group` if it names subjects."
                )

    def _exclude_column(self, column: ColumnEvidence, reason: str) -> None:
        self.ignored[column.index] = Ignored(name=column.name, reason=reason)

    def _add_numeric_feature(self, column: ColumnEvidence) -> None:
        number_count = self.table.number_counts[column.index]
        if column.has_text:
            self.malformed_columns.append(column.index)
        elif not number_count:
            self._exclude_column(column, "It has no values.")
            return
        self.measurements[column.index] = self.table.feature_numbers[column.index]
        self.features[column.index] = NumericFeature(
            name=column.name, missing=len(self.cells) - number_count, mean=self.table.means[column.index]
        )

    def _add_categorical_feature(self, column: ColumnEvidence) -> None:
        is_declared = column.name in self.table.declared_categorical
        is_inferred = not is_declared and column.index not in self.explicit_roles.features
        if is_inferred and self.table.number_counts[column.index]:
            self.mixed_type_names.append(column.name)

        markers = self.table.missing_markers
        is_na_a_category = is_declared or column.index in self.explicit_roles.include
        is_missing = markers.is_always_missing if is_na_a_category else markers.is_missing_category
        factorized = FactorizedColumn.from_cells(self.cells, column.index, is_missing)
        factorized = factorized.normalize_categories(column.name, self.letter_case)
        if not factorized.non_missing_count:
            self._exclude_column(column, "It has no values.")
            return
        self.measurements[column.index] = np.where(factorized.codes < 0, np.nan, factorized.codes)
        self.features[column.index] = CategoricalFeature(
            name=column.name,
            missing=len(self.cells) - factorized.non_missing_count,
            categories=tuple(map(normalize_boolean_case, factorized.values)),
        )
