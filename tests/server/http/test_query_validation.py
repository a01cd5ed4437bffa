import re

import pytest

from tests.servers import get_success_json


def test_every_operation_rejects_an_unknown_parameter_and_lists_the_declared_ones(api):
    for path, operations in get_success_json(api.get("/openapi.json"))["paths"].items():
        for method, operation in operations.items():
            parameters = operation.get("parameters", [])
            declared_names = [parameter["name"] for parameter in parameters if parameter["in"] == "query"]
            query = dict.fromkeys([*declared_names, "stauts"], "")
            response = api.request(method, re.sub(r"{\w+}", "x", path), params=query)
            assert response.status_code == 422, path
            assert "422" in operation["responses"], path
            cause, remedy = response.json()["detail"].split(". ")
            assert cause == "There is no query parameter 'stauts'"
            assert set(re.findall(r"'(\w+)'", remedy)) == set(declared_names), path


def test_head_and_open_inference_requests_are_validated(api):
    assert api.head("/jobs?stauts=failed").status_code == 422
    assert "'verbose'" in api.get("/v2?verbose").json()["error"]


@pytest.mark.parametrize(
    ("url", "expected_status"),
    [
        ("/jobs?limit=1&status=failed&", 200),
        ("/?utm_source=mail", 200),
        ("/static/main.js?v=2", 200),
        ("/docs?tag=jobs", 200),
        ("/openapi.json?v=2", 200),
        ("/nowhere?a=1", 404),
        ("/predict?a=1", 405),
        ("/jobs?%00%ff=1", 422),
    ],
)
def test_declared_parameters_pages_and_routing_errors_are_unaffected(api, url, expected_status):
    assert api.get(url).status_code == expected_status
