"""Post-processing of the OpenAPI document that FastAPI generates."""

from typing import Any

from fastapi import FastAPI

from swarmfit.server.http.access_control import PUBLIC_PATHS
from swarmfit.server.http.problem_details import PROBLEM_MEDIA_TYPE, Problem, describe_errors, get_error_media_type

API_DESCRIPTION = """\
Upload a table to `POST /datasets`, submit a job to `POST /jobs`, and send its `model_id` and rows to `POST /predict`.

- Ids are opaque strings. Lists are newest first; pass `next` back as `?cursor=`.
- Times are RFC 3339 in UTC, and durations are seconds.
- Accuracies, probabilities, fractions and frequencies run from 0 to 1. Fitness is always minimised.
- Errors are RFC 9457 `application/problem+json`, whose `detail` gives the cause and the remedy.
  Under `/v2` their type is `application/json`.
- An unknown field or query parameter is rejected with a 422.
- Every response has an `X-Request-Id` header, whose value also appears in the service's log.
"""
EXAMPLE_ID = "066412dd7df6fcf148013e60"
EXAMPLE_BODIES: dict[str, dict[str, Any]] = {
    "derive_dataset": {"target": "class", "ignore": ["sepal_width"]},
    "create_job": {"dataset_id": EXAMPLE_ID, "kind": "feature_selection", "optimizer": "gwo", "seed": 0},
    "create_study": {
        "dataset_ids": [EXAMPLE_ID],
        "kind": "feature_scaling",
        "optimizers": ["gwo", "pso"],
        "repeats": 5,
        "budget": {"evaluations": 500},
    },
    "set_alias": {"model_id": EXAMPLE_ID},
    "predict": {
        "model_id": EXAMPLE_ID,
        "rows": [{"sepal_length": 5.1, "sepal_width": 3.5, "petal_length": 1.4, "petal_width": 0.2}],
    },
    "invoke_model": {"instances": [[5.1, 3.5, 1.4, 0.2]]},
}
"""Example request bodies by operation id, valid for examples/iris.csv."""


def extend_openapi_schema(app: FastAPI) -> None:
    """Make `app.openapi` add what no single route declares: the security scheme, shared errors and examples."""
    generate_base_document = app.openapi

    def generate_document() -> dict[str, Any]:
        document = generate_base_document()
        document["info"]["description"] = API_DESCRIPTION
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        schemas = document["components"]["schemas"]
        for default_error_schema in ("HTTPValidationError", "ValidationError"):
            schemas.pop(default_error_schema, None)
        schemas["Problem"] = Problem.model_json_schema(mode="serialization")
        for path, operations in document["paths"].items():
            for method, operation in operations.items():
                _add_security_and_errors(operation, method, path)
                _refine_request_body(operation, schemas)
        _replace_constants_with_enums(document)
        return document

    app.openapi = generate_document  # type: ignore[method-assign]


def _add_security_and_errors(operation: dict[str, Any], method: str, path: str) -> None:
    """Declare the API key on `operation`, and the errors from access control, validation and the database."""
    statuses = [400, 422]
    if not PUBLIC_PATHS.fullmatch(path):
        operation["security"] = [{"key": []}, {}]  # The empty alternative describes a service without keys.
        statuses += [401, 403, 429, 503]
    if method != "get":
        statuses += [413, 507]
    shared_responses = {str(status): response for status, response in describe_errors(*statuses).items()}
    responses = operation["responses"] | shared_responses
    for response in responses.values():
        if PROBLEM_MEDIA_TYPE in response.get("content", {}):
            response["content"] = {get_error_media_type(path): response["content"][PROBLEM_MEDIA_TYPE]}
    operation["responses"] = dict(sorted(responses.items()))


def _refine_request_body(operation: dict[str, Any], schemas: dict[str, Any]) -> None:
    """Attach the example body of `operation`, and make its form fields non-nullable."""
    content = operation.get("requestBody", {}).get("content", {})
    if example := EXAMPLE_BODIES.get(operation["operationId"]):
        content["application/json"]["example"] = example
    if form := content.get("multipart/form-data"):
        # A form cannot encode null, and a generated client would send the text "None" for a nullable field.
        schema_name = form["schema"]["$ref"].rpartition("/")[2]
        for field in schemas[schema_name]["properties"].values():
            is_nullable = field.get("anyOf", [])[1:] == [{"type": "null"}]
            if is_nullable:
                non_null_schema, _ = field.pop("anyOf")
                field.update(non_null_schema)


def _replace_constants_with_enums(node: object) -> None:
    """Replace every `const` under `node` with the equivalent one-element `enum`.

    openapi-python-client treats a `const` in a union as the only value that the whole union may have.
    """
    if isinstance(node, dict):
        if "const" in node:
            node["enum"] = [node.pop("const")]
        for child in node.values():
            _replace_constants_with_enums(child)
    elif isinstance(node, list):
        for child in node:
            _replace_constants_with_enums(child)
