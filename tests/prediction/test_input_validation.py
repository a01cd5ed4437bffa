import numpy as np
import pytest

from swarmfit.errors import InvalidInput
from swarmfit.learning.data.encoding import Encoder
from swarmfit.prediction.input_validation import ColumnValidator
from tests.learning.helpers import make_samples

ROW_INDICES = np.arange(120)
CATEGORIES = {1: ("n", "y"), 2: tuple(f"lot {number}" for number in range(40))}
SAMPLES = make_samples(
    np.column_stack([ROW_INDICES / 7, ROW_INDICES % 2, ROW_INDICES % 40]), ROW_INDICES % 2, categories=CATEGORIES
)
VALIDATOR = ColumnValidator(Encoder.fit(SAMPLES, "standard"))

# Rows, named for their value in f1. A blank row has no value in any column.
KNOWN = [1, 0, 0]
UNSEEN = [1, -1, 0]
MISSING = [1, np.nan, 0]
BLANK = [np.nan] * 3


def get_validation_error(rows):
    try:
        VALIDATOR.validate(np.array(rows, float))
    except InvalidInput as error:
        return str(error)
    return None


@pytest.mark.parametrize(
    ("valid_rows", "invalid_rows", "message"),
    [
        ([UNSEEN] * 4, [UNSEEN] * 5, "'f1' had 'n', 'y'"),
        ([UNSEEN] * 6 + [KNOWN] * 6, [UNSEEN] * 6 + [KNOWN] * 5, "Most values in 'f1'"),
        ([UNSEEN] * 4 + [MISSING] * 50, [UNSEEN] * 5 + [MISSING] * 50, "Most values in 'f1'"),
        ([MISSING] * 9, [MISSING] * 10, "No row has a value in 'f1'"),
        ([MISSING] * 50 + [KNOWN], [MISSING] * 50 + [BLANK], "No row has a value in 'f1'"),
        ([MISSING] + [BLANK] * 20, [BLANK] * 20, "No row has a value in 'f0', 'f1', 'f2'"),
    ],
)
def test_columns_are_rejected_exactly_at_the_thresholds(valid_rows, invalid_rows, message):
    assert get_validation_error(valid_rows) is None
    assert message in get_validation_error(invalid_rows)


def test_column_of_rare_categories_accepts_all_unseen_values():
    assert get_validation_error([[1, 0, -1]] * 50) is None
