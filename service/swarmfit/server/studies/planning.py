"""Planning of a study on stored datasets, within the service's limits."""

from functools import partial

from sqlalchemy.orm import Session

from swarmfit.errors import InvalidInput
from swarmfit.server.datasets.records import DatasetRecord
from swarmfit.server.datasets.store import load_metadata
from swarmfit.server.jobs.catalog import create_stored_panel_tracer
from swarmfit.server.storage.database import get_record
from swarmfit.server.studies.records import StudyRecord
from swarmfit.server.studies.schemas import StudyRequest
from swarmfit.workflows.studies.planning import PlanningDataset, plan_study
from swarmfit.workflows.studies.schemas import StudiedDataset

MAX_FITS = 10_000


def build_study_record(request: StudyRequest, max_memory_bytes: int, session: Session) -> StudyRecord:
    """Plan the requested study and return its record, which is not yet added to `session`."""
    plan = plan_study(request, request.dataset_ids, partial(_load_planning_dataset, session), max_memory_bytes)
    if plan.fit_count > MAX_FITS:
        raise InvalidInput(
            f"This study needs {plan.fit_count:,} fits, one for each run and for each of its folds, and the "
            f"limit is {MAX_FITS:,}. Reduce repeats or evaluation.folds, or submit one study per dataset."
        )
    study = StudyRecord(
        name=request.name,
        kind=request.kind,
        datasets=plan.datasets,
        optimizers=plan.optimizer_labels,
        repeats=request.repeats,
        settings=plan.settings,
        entries=plan.entries,
        selections=plan.selections,
    )
    study.plan_batches(plan.fit_count, plan.mean_fit_seconds)
    return study


def _load_planning_dataset(session: Session, dataset_id: str) -> PlanningDataset:
    dataset = get_record(session, DatasetRecord, dataset_id)
    return PlanningDataset(
        identity=StudiedDataset.model_validate(dataset, from_attributes=True),
        metadata=load_metadata(session, dataset_id),
        tracer=create_stored_panel_tracer(session, dataset),
    )
