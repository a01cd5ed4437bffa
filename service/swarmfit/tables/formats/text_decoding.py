"""Conversion of text files to the form that the text readers expect: UTF-8, LF line endings and no code fence."""

import codecs
import io
import re
from itertools import islice

import chardet

from swarmfit.errors import InvalidInput
from swarmfit.tables.options import Reading

SUPPORTED_FORMATS_HINT = "Send delimited text, xlsx, Parquet, Stata, SPSS, SAS, ARFF, KEEL or JSON, plain or gzipped."
UNICODE_ENCODINGS = ["utf_8", "utf_8_sig", "utf_16"]
CODE_PAGES = ["cp1252", "cp1251", "cp1253", "gb18030", "cp932"]
"""The detected code pages. With more candidates, chardet often misreads Windows-1252."""
HOST_NAME_CODECS = ("punycode", "idna")
"""Codecs that no file uses, and that take quadratic time."""
ENCODING_SAMPLE_LINES = 20
CELL_SEPARATOR_PATTERN = re.compile(rb"[\t\r\n,;]")
CODE_FENCE_PATTERN = re.compile(rb"(\s*)```\w*(\n.*\n)```\s*", re.DOTALL)


def convert_to_utf8(data: bytes, encoding: str | None, training_reading: Reading | None = None) -> tuple[bytes, str]:
    """Return `data` as UTF-8 without a BOM, and its original encoding, which is detected if `encoding` is None.

    If `training_reading` has one of the `CODE_PAGES`, no other is detected, so that names and categories still match.
    """
    if not encoding and data.isascii():  # skipping the conversion avoids two copies of a large file
        return data, "utf_8"
    code_pages = [name for name in CODE_PAGES if training_reading and name == training_reading.encoding] or CODE_PAGES
    encoding = encoding or _detect_encoding(data, UNICODE_ENCODINGS + code_pages)
    try:
        if codecs.lookup(encoding).name in HOST_NAME_CODECS:
            raise LookupError(encoding)
        return data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8), encoding
    except LookupError, ValueError:
        raise InvalidInput(
            f"The file cannot be read as {encoding[:50]!r} text. Name its `encoding`. {SUPPORTED_FORMATS_HINT}"
        ) from None


def _detect_encoding(data: bytes, candidates: list[str]) -> str:
    # Only non-ASCII cells are evidence. In a whole table, numbers and English labels outweigh them.
    lines = islice((line for line in io.BytesIO(data) if not line.isascii()), ENCODING_SAMPLE_LINES)
    cells = CELL_SEPARATOR_PATTERN.split(b"".join(lines))
    sample = b"".join(cell + b" " for cell in cells if not cell.isascii())
    result = chardet.detect(sample, include_encodings=candidates, compat_names=False)
    return (result["encoding"] or "utf_8").replace("-", "_")


def normalize_line_endings(data: bytes) -> bytes:
    if b"\r" not in data:
        return data
    # Python's csv module can write CR CR LF on Windows. That is one line ending, not a blank row.
    return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def strip_code_fence(data: bytes) -> bytes:
    """Remove a Markdown code fence that encloses all of `data`, preserving line numbers."""
    match = CODE_FENCE_PATTERN.fullmatch(data)
    if match is None:
        return data
    leading_whitespace, content = match.groups()
    return leading_whitespace + content
