import re

import pytest

from tests.servers import get_success_json
from tests.tables.helpers import make_csv

FILE = ("file", ("birds.csv", make_csv()))


def test_every_single_valued_query_parameter_rejects_two_values(api):
    responses = [
        (parameter["name"], api.request(method, re.sub(r"{\w+}", "x", path), params={parameter["name"]: [1, 2]}))
        for path, operations in get_success_json(api.get("/openapi.json"))["paths"].items()
        for method, operation in operations.items()
        for parameter in operation.get("parameters", [])
        if parameter["in"] == "query" and "'array'" not in str(parameter["schema"])
    ]
    assert responses
    for name, response in responses:
        assert response.status_code == 422, response.url
        assert f"`{name}` takes one value" in response.json()["detail"]


@pytest.mark.parametrize("path", ["/datasets", "/models/x/predict", "/models/x/evaluate"])
def test_form_field_rejects_two_values(api, path):
    response = api.post(path, files=[FILE], data={"delimiter": ["tab", "comma"]})
    assert response.status_code == 422
    assert "`delimiter` takes one value" in response.json()["detail"]


@pytest.mark.parametrize("path", ["/datasets", "/models/import"])
def test_second_file_is_rejected(api, path):
    assert "`file` takes one value" in api.post(path, files=[FILE, FILE]).json()["detail"]


def test_equal_values_and_list_fields_are_accepted(api):
    fields = {"target": ["site", "site"], "ignore": ["mass", "shift"]}
    assert get_success_json(api.post("/datasets", files=[FILE], data=fields))["roles"]["ignore"] == ["mass", "shift"]
    assert api.get("/jobs?limit=1&limit=1").status_code == 200
