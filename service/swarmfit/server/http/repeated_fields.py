"""Rejection of a single-valued query parameter or form field that has several values. FastAPI would use the last."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, get_args, get_origin

from fastapi import Depends, Request, params
from fastapi.dependencies.utils import get_flat_params, get_parameterless_sub_dependant
from fastapi.routing import iter_route_contexts
from pydantic.fields import FieldInfo
from starlette.datastructures import ImmutableMultiDict
from starlette.routing import BaseRoute

from swarmfit.errors import InvalidInput


def register_repeated_field_checks(routes: Sequence[BaseRoute]) -> None:
    """Add the check to each route that has a query parameter or a form. Others, such as /predict, avoid its cost."""
    for route in iter_route_contexts(routes):
        if getattr(route, "dependant", None) is None:
            continue
        parameters = {parameter.alias: parameter.field_info for parameter in get_flat_params(route.dependant)}
        query_fields = {name: field for name, field in parameters.items() if isinstance(field, params.Query)}
        body = route.body_field and route.body_field.field_info
        form_fields = getattr(body.annotation, "model_fields", {}) if isinstance(body, params.Form) else {}
        if query_fields or form_fields:
            check = partial(_check_request, _list_single_valued(query_fields), _list_single_valued(form_fields))
            route.dependant.dependencies.insert(0, get_parameterless_sub_dependant(depends=Depends(check), path=""))


def _list_single_valued(fields: Mapping[str, FieldInfo]) -> list[str]:
    return [name for name, field in fields.items() if not _is_sequence(field.annotation)]


def _is_sequence(annotation: object) -> bool:
    """Return whether `annotation` is a list or a tuple, or a union with one."""
    return get_origin(annotation) in (list, tuple) or any(map(_is_sequence, get_args(annotation)))


async def _check_request(query_names: list[str], form_names: list[str], request: Request) -> None:
    _reject_repeated_fields(query_names, request.query_params)
    if form_names:
        _reject_repeated_fields(form_names, await request.form())


def _reject_repeated_fields(names: list[str], values: ImmutableMultiDict[str, Any]) -> None:
    for name in names:
        if (value_count := len(set(values.getlist(name)))) > 1:
            raise InvalidInput(f"`{name}` takes one value, and the request has {value_count} different ones. Send one.")
