import hashlib
import json
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from tests.servers import get_success_json
from tests.tables.helpers import make_csv, make_csv_with_cell, make_csv_with_column, make_long_table, make_wide_table

EXAMPLES_DIRECTORY = Path(__file__).parents[3] / "examples"


def post_file(api, content, **fields):
    return api.post("/datasets", files={"file": ("birds.csv", content)}, data=fields)


def create_dataset(api, content, **fields):
    return get_success_json(post_file(api, content, **fields))


@pytest.mark.parametrize(("name", "class_counts"), [("iris", [50, 50, 50]), ("wine", [59, 71, 48])])
def test_example_files_upload_without_form_fields(api, name, class_counts):
    content = (EXAMPLES_DIRECTORY / f"{name}.csv").read_bytes()
    response = post_file(api, content)
    dataset = get_success_json(response)
    assert response.status_code == 201
    assert [target_class["count"] for target_class in dataset["target"]["classes"]] == class_counts
    assert dataset["ignored"] == []
    assert dataset["sha256"] == hashlib.sha256(content).hexdigest()
    assert get_success_json(api.get(response.headers["Location"])) == dataset


def test_form_can_name_every_column(api):
    names = [f"x{index}" for index in range(1001)]
    rows = [[*(row * index % 3 for index in range(1001)), "ab"[row % 2]] for row in range(6)]
    dataset = create_dataset(api, make_csv([[*names, "class"], *rows]), categorical=names, group="none")
    assert dataset["roles"]["categorical"] == names


def test_number_of_missing_values_is_limited(api):
    markers = [f"code {index}" for index in range(201)]
    dataset = create_dataset(api, make_csv(), missing_values=markers[:200])
    upload_response = post_file(api, make_csv(), missing_values=markers)
    derive_response = api.post(f"/datasets/{dataset['id']}/derive", json={"missing_values": markers})
    for response in (upload_response, derive_response):
        assert response.status_code == 422
        assert "at most 200" in response.text


def test_form_fields_are_passed_to_the_reader(api):
    content = make_csv_with_cell("length", "n.d.").replace(",", "\t").encode("cp850")
    fields = {"delimiter": "tab", "encoding": "cp850", "header": "true", "group": "", "include": ""}
    dataset = create_dataset(api, content, name="a\0b", ignore=["mass", "shift"], missing_values=["n.d."], **fields)
    assert dataset["name"] == "a\0b"
    assert dataset["features"] == [
        {"name": "length", "type": "numeric", "missing": 1, "mean": pytest.approx(36.25)},
        {"name": "site", "type": "categorical", "missing": 0, "categories": ["bay", "lake"]},
    ]
    assert dataset["target"]["classes"][0] == {"label": "Adélie", "count": 6}


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [({"tagret": "site"}, "tagret"), ({"decimal": ";"}, "decimal"), ({"target": "kind"}, "'kind'")],
)
def test_invalid_form_field_is_named_in_the_error(api, fields, expected_message):
    response = post_file(api, make_csv(), **fields)
    assert response.status_code == 422
    assert expected_message in response.json()["detail"]


def test_preview_returns_parsed_rows(api):
    content = make_csv_with_column("id", [f"{index:02}" for index in range(12)]).replace("30.25", "NA")
    dataset = create_dataset(api, content)
    preview = get_success_json(api.get(f"/datasets/{dataset['id']}/preview", params={"rows": 1}))
    assert preview == {
        "columns": ["id", "mass", "length", "shift", "site", "species"],
        "rows": [["00", 900, None, -1500.5, "bay", "Adélie"]],
    }


def test_derived_dataset_has_new_roles_and_is_independent_of_its_source(api):
    source = create_dataset(api, make_csv_with_cell("species", ""), ignore=["mass", "site"])
    derived = get_success_json(api.post(f"/datasets/{source['id']}/derive", json={"target": "site"}))
    assert [feature["name"] for feature in derived["features"]] == ["length", "shift", "species"]
    assert source["rows"] == 11
    assert derived["rows"] == 12
    assert derived["derived_from"] == source["id"]
    assert get_success_json(api.get(f"/datasets/{source['id']}")) == source

    assert api.delete(f"/datasets/{source['id']}").status_code == 204
    assert api.get(f"/datasets/{source['id']}").status_code == 404
    assert len(get_success_json(api.get(f"/datasets/{derived['id']}/preview"))["rows"]) == 10


@pytest.mark.parametrize("body", [{"name": "\ud800"}, {"missing_values": ["\ud800"]}, {"delimiter": ";"}])
def test_derive_rejects_lone_surrogates_and_reading_options(api, body):
    dataset = create_dataset(api, make_csv())
    response = api.post(
        f"/datasets/{dataset['id']}/derive", content=json.dumps(body), headers={"Content-Type": "application/json"}
    )
    assert response.status_code == 422


def test_dataset_list_is_newest_first_and_omits_features(api):
    older_id = create_dataset(api, make_csv())["id"]
    newer_id = create_dataset(api, make_csv())["id"]
    first_page = get_success_json(api.get("/datasets", params={"limit": 1}))
    assert [(item["id"], item["feature_count"]) for item in first_page["items"]] == [(newer_id, 4)]
    assert "features" not in first_page["items"][0]
    second_page = get_success_json(api.get("/datasets", params={"cursor": first_page["next"]}))
    assert second_page["items"][0]["id"] == older_id


def test_dataset_cannot_be_deleted_while_an_unfinished_job_uses_it(api, iris):
    dataset_id = api.upload_dataset(iris)
    job = api.submit_job(dataset_id=dataset_id, kind="training", budget={"seconds": 600}, evaluation={"method": "none"})
    response_during_job = api.delete(f"/datasets/{dataset_id}")
    get_success_json(api.post(f"/jobs/{job['id']}/cancel"))
    api.wait_for_job(job)
    assert response_during_job.status_code == 409
    assert api.delete(f"/datasets/{dataset_id}").status_code == 204


def test_dataset_list_is_filtered_by_name_and_creation_time(api):
    older = create_dataset(api, make_csv(), name='Run "7"\\50%_é')
    newer = create_dataset(api, make_csv(), name="Run 7 500 é")

    def list_ids(**params):
        return [item["id"] for item in get_success_json(api.get("/datasets", params=params))["items"]]

    assert list_ids(name='run "7"\\50%_é') == [older["id"]]
    assert list_ids(name="50%") == [older["id"]]
    assert list_ids(name="\0\0") == []
    assert list_ids(created_before="0001-01-01") == []
    assert list_ids(created_before=newer["created_at"])[0] == older["id"]
    utc_plus_14 = timezone(timedelta(hours=14))
    local_created_at = datetime.fromisoformat(newer["created_at"]).astimezone(utc_plus_14)
    assert list_ids(created_before=local_created_at.isoformat())[0] == older["id"]


def test_long_table_is_pivoted_from_upload_to_exported_model(api, run_quick_job):
    content = make_long_table().to_csv(index=False)
    assert "`pivot_names`" in post_file(api, content).json()["detail"]
    source = create_dataset(api, content, pivot_names="none")
    fields = {"pivot_names": "Assay", "pivot_values": "NPX"}
    dataset = get_success_json(api.post(f"/datasets/{source['id']}/derive", json=fields))
    assert dataset["features"] == create_dataset(api, content, **fields)["features"]
    assert (source["rows"], dataset["rows"]) == (144, 24)
    assert get_success_json(api.post(f"/datasets/{dataset['id']}/derive", json={"pivot_names": "none"}))["rows"] == 144
    assert get_success_json(api.get(f"/datasets/{dataset['id']}/preview"))["columns"][:2] == ["SampleID", "IL6"]

    archive = api.get(f"/models/{run_quick_job(dataset_id=dataset['id'])['model_id']}/export").content
    model_id = get_success_json(api.post("/models/import", files={"file": archive}))["id"]
    from_file = get_success_json(api.post(f"/models/{model_id}/predict", files={"file": ("new.csv", content)}))
    rows = make_wide_table().to_dict("records")
    from_json = get_success_json(api.post("/predict", json={"model_id": model_id, "rows": rows}))
    assert from_file["probabilities"] == from_json["probabilities"]
    assert from_file["ids"] == {"SampleID": [row["SampleID"] for row in rows]}
