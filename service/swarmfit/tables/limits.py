"""Size limits for uploaded tables."""

from collections.abc import Callable
from contextvars import ContextVar

from pydantic import PositiveInt

from swarmfit.errors import LimitExceeded
from swarmfit.schema import Schema

cell_count_listener: ContextVar[Callable[[int], None] | None] = ContextVar("cell_count_listener", default=None)
"""A callback that gets the cell count of each table that is about to be built, and may block or raise to prevent it."""


class TableLimits(Schema):
    upload_bytes: PositiveInt = 200_000_000
    """The maximum size of a file, both as uploaded and after decompression."""
    rows: PositiveInt = 2_000_000
    columns: PositiveInt = 100_000
    cells: PositiveInt = 50_000_000
    categories: PositiveInt = 1_000
    """The maximum number of categories of one feature, and of classes of the target."""

    def check_bytes(self, size: int, hint: str = "Send a part of it.") -> None:
        """Raise `LimitExceeded`, with `hint` as the remedy, if `size` exceeds `upload_bytes`."""
        if size > self.upload_bytes:
            limit = f"{self.upload_bytes:,} bytes, the limit as sent or once unpacked"
            raise LimitExceeded(f"The file holds more than {limit}. {hint}")

    def check_shape(self, row_count: int, column_count: int) -> None:
        """Raise `LimitExceeded` if this shape has too many rows, columns or cells. Else call `cell_count_listener`."""
        for unit, count, limit in [
            ("rows", row_count, self.rows),
            ("columns", column_count, self.columns),
            ("cells", row_count * column_count, self.cells),
        ]:
            if count > limit:
                raise LimitExceeded(f"The table has {count:,} {unit}, and the limit is {limit:,}. Send a part of it.")
        if listener := cell_count_listener.get():
            listener(row_count * column_count)
