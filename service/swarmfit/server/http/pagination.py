"""Keyset pagination, newest first. The cursor is the last id returned, so a deep page costs no more than the first."""

import json
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from typing import Annotated, Any

from fastapi import Depends, Query
from pydantic import AwareDatetime
from sqlalchemy import ColumnElement, Select, Text, true, type_coerce
from sqlalchemy.orm import Session

from swarmfit.schema import Schema
from swarmfit.server.storage.database import ID_PATTERN, ResourceRecord

# A timestamp within these bounds can be converted to any time zone without overflow.
MIN_TIMESTAMP = datetime(1970, 1, 1, tzinfo=UTC)
MAX_TIMESTAMP = datetime(9000, 1, 1, tzinfo=UTC)


class Page[Item](Schema):
    items: list[Item]
    next: str | None
    """The cursor of the next page, to pass as `?cursor=`. Null on the last page."""


class Paginator:
    """The pagination query parameters of a list route."""

    def __init__(
        self,
        cursor: Annotated[str | None, Query(pattern=ID_PATTERN, description="The previous page's `next`.")] = None,
        limit: Annotated[int, Query(ge=1, le=500, description="The maximum number of items per page.")] = 50,
        created_before: Annotated[
            AwareDatetime | date | None, Query(description="A timestamp with a time zone, or a date in UTC.")
        ] = None,
    ) -> None:
        self.cursor = cursor
        self.limit = limit
        self.created_before = created_before

    def fetch_page[R: ResourceRecord, Item](
        self,
        session: Session,
        query: Select[R],
        build_item: Callable[[R], Item],
        id_column: ColumnElement[str] | None = None,
    ) -> Page[Item]:
        """Return one page of the records of `query`, each converted by `build_item`.

        For a record that spans two tables, pass the `id_column` of the table whose index should provide the order.
        """
        record_type = query.column_descriptions[0]["entity"]
        if id_column is None:
            id_column = record_type.id
        if self.cursor:
            query = query.where(id_column < self.cursor)
        if self.created_before:
            query = query.where(record_type.created_at < _convert_to_utc(self.created_before))
        # One extra record shows whether there is a next page.
        records = session.scalars(query.order_by(id_column.desc()).limit(self.limit + 1)).all()
        page_records = records[: self.limit]
        next_cursor = page_records[-1].id if len(records) > self.limit else None
        return Page(items=[build_item(record) for record in page_records], next=next_cursor)


def _convert_to_utc(value: datetime | date) -> datetime:
    """Return `value` as a UTC timestamp, clamped to the supported range. A date stands for its midnight in UTC."""
    timestamp = value if isinstance(value, datetime) else datetime.combine(value, time(), UTC)
    clamped_timestamp = min(max(timestamp, MIN_TIMESTAMP), MAX_TIMESTAMP)
    return clamped_timestamp.astimezone(UTC)


def build_name_filter(record_type: Any, substring: str | None) -> ColumnElement[bool]:
    """Return the SQL condition that a record's name contains `substring`, ignoring case."""
    if not substring:
        return true()
    # Names are stored as JSON strings, so the substring needs the same escaping, without the enclosing quotes.
    escaped_substring = json.dumps(substring, ensure_ascii=False)[1:-1]
    return type_coerce(record_type.name, Text).icontains(escaped_substring, autoescape=True)


PaginatorDependency = Annotated[Paginator, Depends()]
NameQuery = Annotated[
    str | None, Query(max_length=500, description="A substring of the name. Case is ignored for the letters A to Z.")
]
