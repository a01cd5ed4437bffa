"""Every regular expression in the package takes linear time. `re` holds the GIL, so a slow one blocks all requests."""

import ast
import importlib
import re
from itertools import product
from pathlib import Path
from re import _parser

import pytest

import swarmfit
from tests.growth import grows_linearly

PACKAGE_DIRECTORY = Path(swarmfit.__file__).parent
SCANNING_METHODS = ("search", "findall", "finditer", "sub", "subn", "split")
TEXT_LENGTH = 2400
ALPHABET = "a1 \n,.A"
CATEGORY_SAMPLES = {"CATEGORY_DIGIT": "1", "CATEGORY_SPACE": " "}


def iter_patterns(value):
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from iter_patterns(item)


def iter_matchers():
    """Yield each module-level or inline pattern's `findall` if the package scans with it, and else its `fullmatch`."""
    sources = {path: path.read_text() for path in PACKAGE_DIRECTORY.rglob("*.py")}
    scanning_names = set(re.findall(rf"(\b[A-Z_]++)\.(?:{'|'.join(SCANNING_METHODS)})\b", "".join(sources.values())))
    for path, source in sources.items():
        if "\nimport re\n" not in source:
            continue
        module_name = ".".join(path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts)
        for name, value in vars(importlib.import_module(module_name.removesuffix(".__init__"))).items():
            for pattern in iter_patterns(value):
                yield pattern.findall if name in scanning_names else pattern.fullmatch
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Call(ast.Attribute(ast.Name("re"), method), [ast.Constant(regex), *_]) if method != "compile":
                    yield re.compile(regex).findall if method in SCANNING_METHODS else re.compile(regex).fullmatch


def generate_match(nodes, prefix, loops):
    """Return `prefix` plus a text that the parsed `nodes` match. Add (prefix, body) to `loops` for each `*` or `+`."""
    for opcode, argument in nodes:
        match str(opcode), argument:
            case "LITERAL", code:
                prefix += chr(code)
            case "RANGE", (code, _):
                prefix += chr(code)
            case "IN", members:
                prefix = generate_match(members[:1], prefix, loops)
            case "ANY" | "NOT_LITERAL" | "NEGATE" | "CATEGORY", _:
                prefix += CATEGORY_SAMPLES.get(str(argument), "a")
            case ("SUBPATTERN", (*_, body)) | ("ATOMIC_GROUP", body):
                prefix = generate_match(body, prefix, loops)
            case "ASSERT" | "ASSERT_NOT", (_, body):
                generate_match(body, prefix, loops)
            case "BRANCH", (_, branches):
                prefix, *_ = [generate_match(branch, prefix, loops) for branch in branches]
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT", (min_count, max_count, body):
                body_text = generate_match(body, prefix, loops).removeprefix(prefix)
                if max_count == _parser.MAXREPEAT:
                    loops.add((prefix, body_text))
                prefix += body_text * min_count
    return prefix


def find_slow_input(matcher):
    """Return a (prefix, repeated text, suffix) on which `matcher` is superlinear, or None."""
    pattern = matcher.__self__
    loops = set()
    generate_match(_parser.parse(pattern.pattern, pattern.flags), "", loops)
    for (prefix, body), suffix in product(sorted(loops), ["\0", "\n\0"]):
        for unit in sorted({body, prefix + body, prefix + "\n", *ALPHABET} - {""}):

            def match_text(length, prefix=prefix, unit=unit, suffix=suffix):
                text = prefix + unit * (length // len(unit)) + suffix
                matcher(text if isinstance(pattern.pattern, str) else text.encode())

            if not grows_linearly(match_text, TEXT_LENGTH):
                return prefix, unit, suffix
    return None


def test_every_pattern_takes_linear_time():
    matchers = set(iter_matchers())
    assert len(matchers) > 50
    assert {matcher.__self__.pattern: found for matcher in matchers if (found := find_slow_input(matcher))} == {}


@pytest.mark.parametrize(
    "matcher",
    [re.compile(r"'[^']*[ ,][^']*'").fullmatch, re.compile(r"\s+x").findall, re.compile(r"<\d*\.?\d*>").fullmatch],
)
def test_quadratic_pattern_is_detected(matcher):
    assert find_slow_input(matcher)
