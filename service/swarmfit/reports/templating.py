"""The Jinja environment of the HTML reports, and their Content Security Policy."""

import json
from base64 import b64encode
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from swarmfit import __version__
from swarmfit.job_kinds import JOB_KINDS
from swarmfit.learning.families.registry import FAMILIES
from swarmfit.learning.results import BASELINE_DESCRIPTIONS
from swarmfit.optimizers.registry import OPTIMIZERS
from swarmfit.reports.methods_paragraph import build_methods_paragraph

REPORT_CSS = (Path(__file__).with_name("static") / "report.css").read_text(encoding="utf-8")

_REPORT_CSS_DIGEST = sha256(REPORT_CSS.encode()).digest()
REPORT_CSS_HASH = f"'sha256-{b64encode(_REPORT_CSS_DIGEST).decode()}'"
"""The CSP hash source that allows a report's inline stylesheet."""
DENY_ALL_CSP = "default-src 'none'; base-uri 'none'; form-action 'none'"
REPORT_CSP = f"{DENY_ALL_CSP}; img-src data:; style-src {REPORT_CSS_HASH}"


def _escape_unprintable(value: object) -> object:
    """Escape the control characters and lone surrogates in a plain string, which HTML cannot represent.

    Any other value, including `Markup`, is returned unchanged.
    """
    if type(value) is not str:
        return value
    return "".join(map(_escape_character, value))


def _escape_character(character: str) -> str:
    if character.isprintable() or character == "\n":
        return character
    return json.dumps(character)[1:-1]  # JSON escapes keep the settings in a report valid as a request body


def _to_sentence_case(text: str) -> str:
    return text[0].upper() + text[1:]


def _format_percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{fraction:.1%}"


def _format_percentage_points(difference: float) -> str:
    return f"{100 * difference:+z.1f}".replace("-", "−")


def _format_number(number: float) -> str:
    """Format `number` with three significant digits, or as an integer if it has more digits than that."""
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}"


template_environment = Environment(
    loader=PackageLoader("swarmfit.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_escape_unprintable,
    trim_blocks=True,
    lstrip_blocks=True,
)
template_environment.globals.update(
    VERSION=__version__,
    REPORT_CSS=REPORT_CSS,
    REPORT_CSP=REPORT_CSP,
    JOB_KINDS=JOB_KINDS,
    BASELINE_DESCRIPTIONS=BASELINE_DESCRIPTIONS,
    OPTIMIZERS=OPTIMIZERS,
    FAMILIES=FAMILIES,
    build_methods_paragraph=build_methods_paragraph,
)
template_environment.filters.update(
    to_sentence_case=_to_sentence_case,
    format_percent=_format_percent,
    format_percentage_points=_format_percentage_points,
    format_number=_format_number,
    format_integer="{:,}".format,
    format_json=lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    encode_base64=lambda data: b64encode(data).decode(),
)
