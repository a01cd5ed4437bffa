"""The routes of the single-page shell and its static files. They contain no data, so they require no API key."""

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

from swarmfit.server.http.dependencies import SettingsDependency
from swarmfit.server.web.templating import PAGE_CONTENT_SECURITY_POLICY, render_html_response

NO_CACHE_HEADERS = {"Cache-Control": "no-cache"}
"""Headers that force revalidation, so that a browser does not mix the files of two versions after an upgrade."""

router = APIRouter(include_in_schema=False)
_static_files = StaticFiles(packages=[(__package__, "static"), ("swarmfit.reports", "static")])


@router.get("/")
def get_shell(settings: SettingsDependency) -> Response:
    return render_html_response(
        "shell.html", PAGE_CONTENT_SECURITY_POLICY, NO_CACHE_HEADERS, needs_key=settings.has_keys
    )


@router.get("/static/{name}")
async def get_static_file(name: str, request: Request) -> Response:
    response = await _static_files.get_response(name, request.scope)
    response.headers.update(NO_CACHE_HEADERS)
    return response
