"""Validation of a prediction request's columns."""

from collections.abc import Container

import numpy as np

from swarmfit.compiled import Float64Array
from swarmfit.errors import CategoryMismatch, InvalidInput, quote_names
from swarmfit.learning.data.encoding import Encoder
from swarmfit.tables.roles.categories import UNSEEN_CATEGORY

MIN_ROWS_FOR_EMPTY_COLUMN = 10
"""The number of rows from which an empty column is rejected. In fewer, it may be empty by chance."""
MIN_UNSEEN_VALUES = 5
"""The number of values in unseen categories from which a column can be rejected. Fewer may occur by chance."""
RARE_CATEGORY_FRACTION = 0.05
"""The training frequency below which a category is rare. A column of mostly rare categories may have unseen ones."""


class ColumnValidator:
    """A check that rejects a request in which a whole column is empty, or consists mostly of unseen categories.

    Such a column gives the model no information, yet its predictions would look normal. The columns named in
    `sparse_columns` were mostly missing in training too, and may be empty.
    """

    def __init__(self, encoder: Encoder, sparse_columns: Container[str] = ()) -> None:
        self._features = encoder.features
        self._is_dense = np.array([feature.name not in sparse_columns for feature in self._features])

        frequencies = encoder.fill_values  # a one-hot input is imputed with its category's training frequency
        common_frequencies = np.where(frequencies >= RARE_CATEGORY_FRACTION, frequencies, 0)
        is_mostly_common = encoder.sum_per_feature(common_frequencies) >= 0.5
        is_categorical = np.array([bool(feature.categories) for feature in self._features])
        self._closed_set_columns = np.flatnonzero(is_categorical & is_mostly_common)
        """The categorical columns in which unseen categories are not expected."""

    def validate(self, values: Float64Array) -> None:
        """Raise `InvalidInput` if a column of `values` is unusable."""
        if len(values) < MIN_UNSEEN_VALUES:
            return
        is_missing = np.isnan(values)
        present_counts = len(values) - is_missing.sum(axis=0)

        # Blank rows do not count, unless every row is blank.
        nonblank_row_count = len(values) - is_missing.all(axis=1).sum()
        row_count = nonblank_row_count or len(values)
        if row_count >= MIN_ROWS_FOR_EMPTY_COLUMN:
            empty_columns = np.flatnonzero(self._is_dense & (present_counts == 0))
            if len(empty_columns):
                names = quote_names(self._features[column].name for column in empty_columns)
                raise InvalidInput(
                    f"No row has a value in {names}, which the model needs. "
                    "Supply the values, or train a model without these columns."
                )

        columns = self._closed_set_columns
        unseen_counts = (values[:, columns] == UNSEEN_CATEGORY).sum(axis=0)
        is_mostly_unseen = (unseen_counts >= MIN_UNSEEN_VALUES) & (2 * unseen_counts > present_counts[columns])
        invalid_columns = columns[is_mostly_unseen]
        if len(invalid_columns):
            names = quote_names(self._features[column].name for column in invalid_columns)
            example = self._features[invalid_columns[0]]
            raise CategoryMismatch(
                f"Most values in {names} are categories that are absent from the training data. "
                "Spell them as in training.",
                hint=f"There, {example.name!r} had {quote_names(example.categories or ())}.",
            )
