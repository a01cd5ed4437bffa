"""Lookup of the stored selection jobs from which a request's columns may derive."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from swarmfit.server.datasets.records import DatasetRecord
from swarmfit.server.jobs.records import JobRecord
from swarmfit.server.storage.database import get_record
from swarmfit.workflows.panel_provenance import PanelTracer, SelectionJob, require_selection_settings


@dataclass(frozen=True)
class StoredJobCatalog:
    """A `JobCatalog` backed by the database, for requests on `dataset`."""

    session: Session
    dataset: DatasetRecord

    def get_selection_job(self, job_id: str) -> SelectionJob:
        return _build_selection_job(get_record(self.session, JobRecord, job_id))

    def list_selection_jobs(self) -> list[SelectionJob]:
        query = (
            select(JobRecord)
            .filter_by(dataset_sha256=self.dataset.sha256, kind="feature_selection")
            .where(JobRecord.result.is_not(None))
            .options(undefer(JobRecord.selections))
            .order_by(JobRecord.id)
        )
        return [_build_selection_job(job) for job in self.session.scalars(query) if self._has_same_rows(job)]

    def _has_same_rows(self, job: JobRecord) -> bool:
        """Return whether `job`, which ran on the same file, also used the same sheet and target.

        If the job's dataset has been deleted, they are unknown and are assumed to match.
        """
        job_dataset = self.session.get(DatasetRecord, job.dataset_id)
        if job_dataset is None:
            return True
        schema = self.dataset.table_schema
        job_schema = job_dataset.table_schema
        return job_schema.target == schema.target and job_schema.reading.sheet == schema.reading.sheet


def create_stored_panel_tracer(session: Session, dataset: DatasetRecord) -> PanelTracer:
    return PanelTracer(StoredJobCatalog(session, dataset), dataset.table_schema, dataset.roles)


def _build_selection_job(job: JobRecord) -> SelectionJob:
    settings = require_selection_settings(job.id, job.settings)
    return SelectionJob(job.id, settings, job.require_result(), job.selections or {})
