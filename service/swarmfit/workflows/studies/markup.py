"""Formatting of numbers, text and tables for Markdown and LaTeX."""

import re
from collections.abc import Iterable, Sequence

MARKDOWN_SYNTAX_PATTERN = re.compile(r"[!#$&*:<>@\[\\\]^_`{|}~]|(?<=www)\.", re.IGNORECASE)
UNPRINTABLE_PATTERN = re.compile(r"[\s\x00-\x1f\x7f]+")
LATEX_ESCAPES = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "±": r"$\pm$",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        **{character: f"\\{character}" for character in "#$%&_{}"},
    }
)


def format_number(value: float | None) -> str:
    """Return `value` with four significant digits, or as an integer from 1,000. None becomes an empty string."""
    if value is None:
        return ""
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.4g}"


def escape_markdown(text: str) -> str:
    """Return `text` on one line, with nothing that Markdown would parse as a cell, a tag, a link or emphasis."""
    single_line = UNPRINTABLE_PATTERN.sub(" ", text)
    return MARKDOWN_SYNTAX_PATTERN.sub(r"\\\g<0>", single_line)


def escape_latex(text: str) -> str:
    """Return `text` on one line, with LaTeX's special characters escaped."""
    single_line = UNPRINTABLE_PATTERN.sub(" ", text)
    return single_line.translate(LATEX_ESCAPES)


def render_markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table without a final newline. The cells are Markdown, so the caller must escape them."""
    separator = ["---"] * len(header)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, separator, *rows])
