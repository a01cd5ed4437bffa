"""Planning of a job on a stored dataset."""

from sqlalchemy.orm import Session

from swarmfit.learning.presets import estimate_fit_seconds
from swarmfit.server.datasets.records import DatasetRecord
from swarmfit.server.datasets.store import load_metadata
from swarmfit.server.jobs.catalog import create_stored_panel_tracer
from swarmfit.server.jobs.records import JobRecord
from swarmfit.server.jobs.schemas import JobRequest
from swarmfit.server.storage.database import get_record
from swarmfit.workflows.jobs import plan_job


def build_job_record(request: JobRequest, max_memory_bytes: int, session: Session) -> JobRecord:
    """Plan the requested job and return its record, which is not yet added to `session`."""
    dataset = get_record(session, DatasetRecord, request.dataset_id)
    metadata = load_metadata(session, request.dataset_id)
    plan = plan_job(request, metadata, create_stored_panel_tracer(session, dataset), max_memory_bytes)
    job = JobRecord(
        name=request.name,
        kind=request.kind,
        dataset_id=request.dataset_id,
        dataset_sha256=dataset.sha256,
        settings=plan.settings,
        selections=plan.selections,
    )
    job.plan_batches(plan.fit_count, estimate_fit_seconds(plan.settings, metadata))
    return job
