"""Rejection of unknown query parameters, because ignoring a misspelled filter would list every record.

A dependency would add overhead to every request. Middleware adds it only to requests that have a query string.
"""

from collections.abc import Sequence

from fastapi.dependencies.models import Dependant
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import iter_route_contexts
from starlette.datastructures import QueryParams
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Receive, Scope, Send

from swarmfit.errors import quote_names
from swarmfit.server.http.problem_details import build_problem_response


class QueryValidationMiddleware:
    """ASGI middleware that responds with a 422 to a query parameter that the matching route does not declare.

    Routes outside the OpenAPI document (pages and static files) are exempt, because links to them acquire arbitrary
    parameters.
    """

    def __init__(self, app: ASGIApp, routes: Sequence[BaseRoute]) -> None:
        self.app = app
        self.routes_with_parameters = [
            (route, _list_query_parameters(route.dependant))
            for route in iter_route_contexts(routes)
            if getattr(route, "include_in_schema", False)
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["query_string"]:
            detail = self._describe_unknown_parameters(scope)
            if detail is not None:
                response = build_problem_response(scope["path"], 422, detail)
                return await response(scope, receive, send)
        return await self.app(scope, receive, send)

    def _describe_unknown_parameters(self, scope: Scope) -> str | None:
        """Return an error message that names the request's unknown query parameters, or None if it has none."""
        declared_names = self._find_declared_parameters(scope)
        if declared_names is None:
            return None
        unknown_names = [name[:100] for name in QueryParams(scope["query_string"]) if name not in declared_names]
        if not unknown_names:
            return None
        accepted_names = quote_names(declared_names, 50) or "none"
        return f"There is no query parameter {quote_names(unknown_names)}. This request takes {accepted_names}."

    def _find_declared_parameters(self, scope: Scope) -> list[str] | None:
        """Return the query parameter names of the route that matches `scope`, or None if no API route does."""
        if scope["method"] == "HEAD":
            scope = {**scope, "method": "GET"}
        for route, parameter_names in self.routes_with_parameters:
            match, _ = route.matches(scope)
            if match is Match.FULL:
                return parameter_names
        return None


def _list_query_parameters(dependant: Dependant) -> list[str]:
    return [parameter.alias for parameter in get_flat_params(dependant) if isinstance(parameter.field_info, Query)]
