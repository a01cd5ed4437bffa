import asyncio
import gzip
import json

import pytest

from swarmfit.server.http import memory_budget
from swarmfit.server.http.memory_budget import MemoryBudget, MemoryReservation, reserve_memory
from swarmfit.tables import ReadingOptions, TableLimits, read_cells
from tests.servers import create_in_process_client, get_success_json

MB = 10**6


def test_growing_reservations_all_complete_within_the_budget():
    budget = MemoryBudget(100 * MB)
    bytes_by_request = {}
    budgeted_totals = []

    async def simulate_request(name, step_count):
        with MemoryReservation(budget):
            for _ in range(step_count):
                await reserve_memory(20 * MB)
                bytes_by_request[name] = bytes_by_request.get(name, 0) + 20 * MB
                budgeted_totals.append(sum(bytes_by_request.values()) - max(bytes_by_request.values()))
                await asyncio.sleep(0)
            return bytes_by_request.pop(name)

    async def run_concurrent_requests():
        return await asyncio.gather(*map(simulate_request, "abcdefgh", [9, 2, 30, 4, 9, 9, 1, 6], strict=True))

    final_sizes = asyncio.run(run_concurrent_requests())
    assert final_sizes[2] == 600 * MB
    assert max(budgeted_totals) == 100 * MB


def test_exhausted_budget_rejects_large_requests_and_serves_small_ones(server, iris, tmp_path, monkeypatch):
    job = server.api.run_job(dataset_id=server.api.upload_dataset(iris), kind="training", budget={"iterations": 1})
    archive = server.api.get(f"/models/{job['model_id']}/export").content
    shifted_table = iris.assign(**iris.select_dtypes("number") + 0.01)
    small_csv = shifted_table.sample(150, replace=True, random_state=0).to_csv().encode()
    large_csv = shifted_table.sample(30_000, replace=True, random_state=0).to_csv().encode()
    compressed_upload = {"file": gzip.compress(small_csv)}
    rows = [[5.1, 3.5, 1.4, 0.2]] * 30_000
    tensor = {"name": "rows", "shape": [len(rows), 4], "datatype": "FP64", "data": rows}
    inference_body = json.dumps({"inputs": [tensor]}).encode()

    with create_in_process_client(data_dir=tmp_path, max_request_memory_bytes=1) as api:
        model_id = get_success_json(api.post("/models/import", files={"file": archive}))["id"]
        dataset_id = get_success_json(api.post("/datasets", files={"file": large_csv}))["id"]
        large_requests = [
            ("/datasets", {"files": {"file": large_csv}}),
            ("/datasets", {"files": compressed_upload}),
            (f"/datasets/{dataset_id}/derive", {"json": {}}),
            ("/predict", {"json": {"model_id": model_id, "rows": rows}}),
            (f"/models/{model_id}/predict", {"files": compressed_upload}),
            (f"/models/{model_id}/evaluate", {"files": compressed_upload}),
            (f"/models/{model_id}/invocations", {"json": {"instances": rows}}),
            (
                f"/v2/models/{model_id}/infer",
                {"content": gzip.compress(inference_body), "headers": {"Content-Encoding": "gzip"}},
            ),
        ]
        chunked_request = (f"/v2/models/{model_id}/infer", {"content": iter([inference_body])})
        import_request = ("/models/import", {"files": {"file": large_csv}})
        monkeypatch.setattr(memory_budget, "RESERVATION_TIMEOUT_SECONDS", 0)
        monkeypatch.setattr(memory_budget, "MAX_UNBUDGETED_BYTES", MB)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(MemoryBudget, "_has_capacity", lambda *_: False)
            for path, options in [*large_requests, chunked_request, import_request]:
                response = api.post(path, **options)
                assert (response.status_code, response.headers.get("retry-after")) == (429, "5"), path
            get_success_json(api.post("/predict", json={"model_id": model_id, "rows": rows[:100]}))
            get_success_json(api.post("/datasets", files={"file": small_csv}))
        # With a one-byte budget, these succeed only if each request releases its reservation.
        for path, options in large_requests:
            get_success_json(api.post(path, **options))


def test_table_with_more_cells_than_bytes_extends_the_reservation():
    data = b"@relation r\n" + b"@attribute a real\n" * 200 + b"@data\n" + b"{}\n" * 1000

    async def read_file():
        reservation = MemoryReservation(MemoryBudget(0))
        with reservation:
            await asyncio.to_thread(read_cells, data, ReadingOptions(), TableLimits())
        return reservation.required_bytes

    assert asyncio.run(read_file()) == 200 * 1000 * memory_budget.MEMORY_PER_CELL
