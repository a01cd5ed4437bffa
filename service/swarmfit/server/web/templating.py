"""Rendering of HTML responses. The server's templates extend those of `swarmfit.reports`."""

from collections.abc import Mapping

from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader

from swarmfit.reports.templating import DENY_ALL_CSP, REPORT_CSS_HASH, template_environment

PAGE_CONTENT_SECURITY_POLICY = (
    f"{DENY_ALL_CSP}; img-src 'self' data: blob:; style-src 'self' {REPORT_CSS_HASH}; "
    "script-src 'self'; connect-src 'self'"
)
"""The policy of the pages. They parse reports, so it allows the reports' inline stylesheet by its hash."""

_server_environment = template_environment.overlay(
    loader=ChoiceLoader([PackageLoader(__package__), PackageLoader("swarmfit.reports")])
)


def render_html_response(
    template_name: str, content_security_policy: str, headers: Mapping[str, str], /, **template_context: object
) -> HTMLResponse:
    security_headers = {
        "Content-Security-Policy": f"{content_security_policy}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
    }
    html = _server_environment.get_template(template_name).render(template_context)
    return HTMLResponse(html, headers={**security_headers, **headers})
