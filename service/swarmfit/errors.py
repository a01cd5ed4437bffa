"""Exception classes and message formatting. Messages are user-facing: each states the cause and the remedy."""

from collections.abc import Iterable


class SwarmfitError(Exception):
    """The base class of errors that a user can correct."""


class InvalidInput(SwarmfitError):
    """An invalid value, request or file."""


class CategoryMismatch(InvalidInput):
    """A value that is spelled unlike the training data. The message ends with `hint`, which quotes that data."""

    def __init__(self, redacted_message: str, hint: str) -> None:
        super().__init__(redacted_message, hint)
        self.redacted_message = redacted_message
        """The message for a caller that may not see the training data."""

    def __str__(self) -> str:
        return " ".join(self.args)


class NotFound(SwarmfitError):
    """A reference to a resource that does not exist."""


class Conflict(SwarmfitError):
    """An operation that the resource's current state does not allow."""


class PreconditionFailed(SwarmfitError):
    """A conditional request for a resource that has changed since the caller read it."""


class LimitExceeded(SwarmfitError):
    """An input or request that exceeds a limit."""


class ServerBusy(SwarmfitError):
    """A temporary overload, after which the request can be retried."""


class DiskFull(SwarmfitError):
    """A write that failed because the server's disk is full."""

    def __init__(self) -> None:
        super().__init__("The server's disk is full, and nothing was stored. Free some space, then try again.")


def quote_names(names: Iterable[object], max_count: int = 10) -> str:
    """Format up to `max_count` user-supplied names for a message, as in `'a', 'b' and 3 more`."""
    names = list(names)
    quoted_names = ", ".join(repr(name) for name in names[:max_count])
    omitted_count = len(names) - max_count
    return f"{quoted_names} and {omitted_count} more" if omitted_count > 0 else quoted_names


def format_numbered_items(noun: str, numbers: Iterable[int]) -> str:
    """Format `noun` and `numbers` for a message, as in `row 3` or `rows 3, 4`."""
    numbers = list(numbers)
    plural_suffix = "s" if len(numbers) > 1 else ""
    return f"{noun}{plural_suffix} {quote_names(numbers)}"
