import io

import pandas as pd
import pytest

from tests.servers import get_success_json


def download_csv(api, path):
    response = api.get(path, headers={"Accept": "text/csv"})
    assert response.headers["content-type"].startswith("text/csv")
    return pd.read_csv(io.BytesIO(response.content))


@pytest.fixture(scope="module")
def job(api, iris):
    dataset_id = api.upload_dataset(iris.assign(sample_id=[f"S{number:03}" for number in range(1, 151)]))
    return api.run_job(dataset_id=dataset_id, kind="feature_selection", preset="paper", seed=0)


def test_history_ends_at_the_reported_fitness(api, job):
    history = get_success_json(api.get(f"/jobs/{job['id']}/history"))
    search = job["result"]["search"]
    assert history["best_fitness"][-1] == search["fitness"]
    assert history["evaluations"][-1] == search["evaluations"]


def test_feature_table_matches_the_result_in_json_and_csv(api, job):
    path = f"/jobs/{job['id']}/features"
    features = job["result"]["features"]
    assert get_success_json(api.get(path))["items"] == features

    table = download_csv(api, path)
    scalar_fields = ["name", "selected", "weight", "frequency"]
    expected_rows = [[feature[field] for field in scalar_fields] for feature in features]
    assert table[scalar_fields].to_numpy().tolist() == expected_rows
    assert table["equivalents"].fillna("").tolist() == ["; ".join(feature["equivalents"]) for feature in features]


def test_held_out_predictions_match_the_dataset_and_the_accuracy(api, job, iris):
    path = f"/jobs/{job['id']}/held-out-predictions"
    rows = get_success_json(api.get(path))["items"]
    assert len(rows) == job["result"]["held_out"]["rows"] < len(iris)
    assert all(row["ids"] == {"sample_id": f"S{row['row']:03}"} for row in rows)
    assert all(row["label"] == iris["class"][row["row"] - 1] for row in rows)

    table = download_csv(api, path)
    assert (table["label"] == table["prediction"]).mean() == pytest.approx(job["held_out_accuracy"])
    assert table["sample_id"].tolist() == [row["ids"]["sample_id"] for row in rows]
    assert table["probability_setosa"].tolist() == pytest.approx([row["probabilities"][0] for row in rows])


def test_held_out_predictions_return_409_for_a_job_without_evaluation(api, fast_job_request):
    job = api.run_job(**fast_job_request)
    response = api.get(f"/jobs/{job['id']}/held-out-predictions")
    assert response.status_code == 409
    assert "evaluation.method" in response.json()["detail"]


def test_held_out_row_numbers_count_unlabelled_rows(api, iris):
    is_labelled = iris.index % 15 != 3
    dataset_id = api.upload_dataset(iris.assign(**{"class": iris["class"].where(is_labelled)}))
    job = api.run_job(dataset_id=dataset_id, kind="feature_scaling", budget={"iterations": 1})
    row_numbers = download_csv(api, f"/jobs/{job['id']}/held-out-predictions")["row"]
    assert row_numbers.tolist() == [index + 1 for index in range(150) if is_labelled[index]]
