from urllib.parse import unquote

import pytest

from swarmfit.server.http.downloads import build_download_headers


@pytest.mark.parametrize(
    ("name", "expected_ascii_stem", "expected_utf8_stem"),
    [
        ("iris 2", "iris 2", "iris 2"),
        ("Größe; 100%", "Gr__e_ 100_", "Größe; 100%"),
        ('a"\r\nSet-Cookie: x', "a___Set-Cookie_ x", "a___Set-Cookie_ x"),
        ("../..\\up", "_.._up", "_.._up"),
        ("\0\ud800\u202eexe", "___exe", "___exe"),
        ("..", "download", "download"),
        ("é" * 500, "_" * 100, "é" * 100),
    ],
    ids=["unchanged", "non-ASCII", "header injection", "path traversal", "unprintable", "only dots", "too long"],
)
def test_filename_is_sanitized(name, expected_ascii_stem, expected_utf8_stem):
    header = build_download_headers(name, "csv")["Content-Disposition"]
    ascii_part, encoded_filename = header.split("; filename*=UTF-8''")
    assert ascii_part == f'attachment; filename="{expected_ascii_stem}.csv"'
    assert unquote(encoded_filename) == f"{expected_utf8_stem}.csv"
