import io
import json

import numpy as np
import pandas as pd
import pytest

from swarmfit.server.serving.request_handling import MAX_INLINE_BODY_BYTES
from tests.servers import get_success_json

ACCEPT_CSV = {"Accept": "text/csv"}


def post_rows(api, model_id, rows, **fields):
    return api.post("/predict", json={"model_id": model_id, "rows": rows, **fields})


def post_file(api, path, frame, **request_options):
    return api.post(path, files={"file": ("new.csv", frame.to_csv(index=False))}, **request_options)


def read_csv_response(response):
    assert response.headers["content-type"].startswith("text/csv"), response.text
    return pd.read_csv(io.BytesIO(response.content))


def test_all_input_formats_give_the_same_predictions(api, model_id, iris):
    features = iris.drop(columns="class")
    expected = get_success_json(post_rows(api, model_id, features.values.tolist()))
    class_indices = np.argmax(expected["probabilities"], axis=1)
    assert expected["classes"] == ["setosa", "versicolor", "virginica"]
    assert expected["predictions"] == [expected["classes"][index] for index in class_indices]
    assert (iris["class"] == expected["predictions"]).mean() > 0.9
    np.testing.assert_allclose(np.sum(expected["probabilities"], axis=1), 1, atol=1e-6)

    reversed_features = features.iloc[:, ::-1]
    objects_response = post_rows(api, model_id, iris.iloc[:, ::-1].to_dict("records"))
    arrays_response = post_rows(api, model_id, reversed_features.values.tolist(), columns=list(reversed_features))
    file_response = post_file(api, f"/models/{model_id}/predict", reversed_features)
    assert get_success_json(objects_response) == expected
    assert get_success_json(arrays_response) == expected
    assert get_success_json(file_response) == expected | {"ids": {}, "warnings": []}


def test_large_response_is_streamed_with_the_same_predictions(api, model_id, iris):
    repeat_count = 12_000
    five_rows = iris.drop(columns="class").iloc[::30].reset_index(drop=True)
    small_table = five_rows.reindex(range(-1, 5))  # prepends a blank row
    large_table = pd.concat([small_table] * repeat_count)
    path = f"/models/{model_id}/predict"

    small_response = post_file(api, path, small_table)
    large_response = post_file(api, path, large_table)
    csv_response = post_file(api, path, large_table, headers=ACCEPT_CSV)
    assert "content-length" in small_response.headers
    assert "content-length" not in large_response.headers
    assert "content-length" not in csv_response.headers

    small_body = get_success_json(small_response)
    large_body = get_success_json(large_response)
    assert large_body["predictions"] == small_body["predictions"] * repeat_count
    assert large_body["probabilities"][:: len(small_table)] == [None] * repeat_count
    probabilities = [row for row in large_body["probabilities"] if row]
    np.testing.assert_allclose(probabilities, small_body["probabilities"][1:] * repeat_count)

    csv_table = read_csv_response(csv_response)
    assert csv_table.prediction.fillna("").tolist() == [label or "" for label in large_body["predictions"]]
    np.testing.assert_allclose(csv_table.iloc[:, 1:-1].dropna(), probabilities, atol=1e-12)


def test_row_limit_is_checked_before_rows_are_parsed(api, model_id):
    rows = [0] * 2_000_001
    assert post_rows(api, model_id, rows).status_code == 413
    assert api.post(f"/models/{model_id}/invocations", json={"instances": rows}).status_code == 413


def test_prediction_is_independent_of_request_size(api, model_id, iris):
    rows = iris.drop(columns="class").values.tolist() * 40
    large_response = post_rows(api, model_id, rows)
    assert len(large_response.request.content) > MAX_INLINE_BODY_BYTES
    expected = get_success_json(post_rows(api, model_id, rows[70:71]))["probabilities"]
    np.testing.assert_allclose(get_success_json(large_response)["probabilities"][70::150], expected * 40, atol=1e-6)


def test_empty_rows_give_empty_predictions(api, model_id):
    body = get_success_json(post_rows(api, model_id, []))
    assert body["predictions"] == body["probabilities"] == []


def test_labels_keep_their_type_and_unused_columns_are_optional(api, clinical_model_id):
    rows = [{"marker": 0, "site": "north"}, {"marker": 10, "site": "never seen"}, {"marker": 10, "site": None}]
    body = get_success_json(post_rows(api, clinical_model_id, rows))
    assert body["classes"] == [7, 40]
    assert body["predictions"] == [7, 40, 40]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('{"model_id": "ID", "rows": [{"marker": 1}]}', "lacks 'site'"),
        ('{"model_id": "ID", "rows": [{"marker": "high", "site": "north"}]}', "'marker' at row 1"),
        ('{"model_id": "ID", "rows": [[1, "north"]]}', "array of 3 values"),
        ('{"model_id": "ID", "rows": [0, 1, "north"]}', "Row 1"),
        ('{"model_id": "ID", "rows": [[0, NaN, "north"]]}', "null, not NaN"),
        ('{"model_id": "ID", "rows": [[0, 1, "\\ud800"]]}', "not valid JSON"),
        ('{"model_id": "ID", "rows": {"marker": 1}}', "array of rows"),
        ('{"model_id": "ID", "rows": [], "colums": []}', "colums: there is no such field"),
        ('{"model_id": "ID", "rows": [], "columns": [1]}', "columns.0"),
        ('{"rows": []}', "model_id"),
        ("[]", "an object"),
        ("", "not valid JSON"),
    ],
)
def test_invalid_request_returns_422_with_the_cause(api, clinical_model_id, body, message):
    response = api.post("/predict", content=body.replace("ID", clinical_model_id))
    assert response.status_code == 422
    assert message in response.json()["detail"]


def test_body_with_byte_order_mark_is_accepted(api, clinical_model_id):
    body = f'{{"model_id": "{clinical_model_id}", "rows": [[0, 10, "north"]]}}'.encode("utf-8-sig")
    assert get_success_json(api.post("/predict", content=body))["predictions"] == [40]


def test_error_for_a_file_sent_to_the_json_route_names_the_file_route(api, clinical_table):
    assert "/models/{id}/predict" in post_file(api, "/predict", clinical_table).json()["detail"]


def test_file_predictions_include_id_columns(api, clinical_model_id, clinical_table):
    path = f"/models/{clinical_model_id}/predict"
    frame = clinical_table.drop(columns=["class", "noise"])[::-1]
    body = get_success_json(post_file(api, path, frame))
    csv_table = read_csv_response(post_file(api, path, frame, headers=ACCEPT_CSV))
    assert list(csv_table) == ["id", "prediction", "probability_7", "probability_40", "flags"]
    assert csv_table["id"].tolist() == body["ids"]["id"] == frame["id"].tolist()
    assert csv_table["prediction"].tolist() == body["predictions"] == clinical_table["class"][::-1].tolist()
    np.testing.assert_allclose(csv_table.iloc[:, 2:4], body["probabilities"], rtol=1e-12)


def test_csv_response_escapes_formulas_and_deduplicates_column_names(api, run_quick_job, clinical_table):
    frame = clinical_table.rename(columns={"id": "prediction"})
    frame["prediction"] = "=" + frame["prediction"]
    frame["class"] = frame["class"].map({7: "=1+1", 40: "@ill"})
    model_id = run_quick_job(dataset_id=api.upload_dataset(frame))["model_id"]
    csv_table = read_csv_response(post_file(api, f"/models/{model_id}/predict", frame, headers=ACCEPT_CSV))
    assert csv_table.iloc[0, :2].to_dict() == {"prediction (in the file)": "'=P000", "prediction": "'=1+1"}


def test_blank_row_is_withheld_and_rows_stay_aligned(api, clinical_model_id):
    path = f"/models/{clinical_model_id}/predict"
    files = {"file": "id,marker,site\nA,0,north\n\nB,,\nC,10,south\n"}
    body = get_success_json(api.post(path, files=files))
    assert body["predictions"] == [7, None, None, 40]
    assert body["ids"] == {"id": ["A", None, "B", "C"]}
    assert [row is None for row in body["probabilities"]] == [False, True, True, False]

    lines = api.post(path, files=files, headers=ACCEPT_CSV).text.splitlines()
    withheld_line = ",,,,missing: marker; missing: site"
    assert lines[1].startswith("A,7,")
    assert lines[2:4] == [withheld_line, f"B{withheld_line}"]
    assert lines[4].startswith("C,40,")

    body = get_success_json(post_rows(api, clinical_model_id, [[1, None, None], [1, 10, None]]))
    assert body["predictions"] == [None, 40]


def test_csv_response_has_reader_warnings_in_a_truncated_header(api, clinical_model_id):
    long_name = "é😀" * 2000
    files = {"file": f"Plate 7\nmarker,site,{long_name},{long_name}\n0,north,1,2\n10,south,3,4\n".encode()}
    response = api.post(f"/models/{clinical_model_id}/predict", files=files, headers=ACCEPT_CSV)
    title_warning, duplicate_name_warning = json.loads(response.headers["X-Warnings"])
    assert "Skipped as titles" in title_warning
    assert "é😀" in duplicate_name_warning
    assert len(response.headers["X-Warnings"]) <= 2000
    assert read_csv_response(response)["prediction"].tolist() == [7, 40]


@pytest.mark.parametrize(("column", "value"), [("site", "N"), ("site", None), ("marker", None)])
def test_every_route_rejects_a_column_without_usable_values(api, clinical_model_id, clinical_table, column, value):
    path = f"/models/{clinical_model_id}"
    frame = clinical_table.assign(**{column: value})
    columns = frame[["marker", "site"]].to_dict("list")
    tensors = [{"name": name, "shape": [60], "datatype": "BYTES", "data": data} for name, data in columns.items()]
    for response in (
        post_rows(api, clinical_model_id, frame.to_dict("records")),
        post_file(api, f"{path}/predict", frame),
        post_file(api, f"{path}/evaluate", frame),
        api.post(f"{path}/invocations", json={"inputs": columns}),
        api.post(f"/v2{path}/infer", json={"inputs": tensors}),
    ):
        assert response.status_code == 422
        assert f"in {column!r}" in response.json()["detail"]


def test_column_that_was_mostly_missing_in_training_may_be_empty(api, run_quick_job, clinical_table):
    training_table = clinical_table.assign(noise=clinical_table["noise"][:20])
    model_id = run_quick_job(dataset_id=api.upload_dataset(training_table))["model_id"]
    response = post_file(api, f"/models/{model_id}/predict", clinical_table.assign(noise=None))
    assert None not in get_success_json(response)["predictions"]


def test_cohort_rows_without_values_are_not_scored(api, clinical_model_id, clinical_table):
    path = f"/models/{clinical_model_id}/evaluate"
    cohort = clinical_table.eval("marker = marker + 0.01")
    cohort.loc[[0, 1], ["marker", "site"]] = None
    scores = get_success_json(post_file(api, path, cohort))
    assert (scores["rows"], scores["accuracy"]) == (58, 1)
    assert "not scored: 2" in scores["warnings"][0]
    assert "No labelled row" in post_file(api, path, cohort[:2]).json()["detail"]


def test_reading_options_apply_to_a_file(api, clinical_model_id):
    path = f"/models/{clinical_model_id}/predict"
    frame = pd.DataFrame({"marker": ["10", "<0.1"], "site": "north"})
    assert "<0.1" in post_file(api, path, frame).json()["detail"]
    body = get_success_json(post_file(api, path, frame, data={"missing_values": "<0.1"}))
    assert len(body["predictions"]) == 2


def test_cohort_scoring_counts_unknown_labels_and_skips_missing_labels(api, clinical_model_id, clinical_table):
    cohort = clinical_table.eval("marker = marker + 0.01").astype({"class": "Int64"})
    cohort.loc[[0, 2, 4], "class"] = [40, 99, None]  # all three are predicted to be 7
    scores = get_success_json(post_file(api, f"/models/{clinical_model_id}/evaluate", cohort))
    assert [class_scores["label"] for class_scores in scores["classes"]] == [7, 40, 99]
    assert scores["confusion"] == [[27, 0, 0], [1, 30, 0], [1, 0, 0]]
    assert (scores["rows"], scores["accuracy"]) == (59, 57 / 59)
    missing_label_warning, unknown_label_warning = scores["warnings"]
    assert "without a label" in missing_label_warning
    assert "99" in unknown_label_warning


@pytest.mark.parametrize(
    ("build_cohort", "message"),
    [
        (lambda frame: frame.drop(columns="class"), "lacks the columns 'class'"),
        (lambda frame: frame.assign(**{"class": "ill"}), "Spell the labels"),
        (lambda frame: pd.concat([frame] * 20).assign(**{"class": range(1200)}), "Spell the labels"),
    ],
    ids=["no labels", "unknown labels", "too many labels"],
)
def test_cohort_that_cannot_be_scored_is_rejected(api, clinical_model_id, clinical_table, build_cohort, message):
    response = post_file(api, f"/models/{clinical_model_id}/evaluate", build_cohort(clinical_table))
    assert response.status_code == 422
    assert message in response.json()["detail"]
