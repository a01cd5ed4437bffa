"""The database record of a job."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ForeignKey, Index, Select, String
from sqlalchemy.orm import Mapped, Session, defer, mapped_column

from swarmfit.job_kinds import JobKind
from swarmfit.learning.evaluation.nested_selection import SourceSelection
from swarmfit.learning.families.registry import JobSettings
from swarmfit.learning.results import Result, get_primary_metric_fields
from swarmfit.learning.upgrades import upgrade_settings_v1
from swarmfit.optimizers.history import History
from swarmfit.prediction.archive import Manifest
from swarmfit.server.datasets.store import load_fit_data, load_samples, load_schema
from swarmfit.server.execution.progress import FitProgressTracker
from swarmfit.server.execution.records import SaveResultCallback, TaskRecord
from swarmfit.server.models.store import save_model
from swarmfit.server.storage.database import Database, get_record
from swarmfit.server.storage.documents import JsonDocument, VersionedJsonDocument
from swarmfit.workflows.fits import FitData, FitSpec
from swarmfit.workflows.jobs import FULL_FIT_INDEX, JobPlan, aggregate_job


class JobRecord(TaskRecord):
    """A task whose fit 0 trains the served model on all rows, and whose other fits are the evaluation folds."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "kind", "id"), Index(None, "dataset_id", "id"))
    __mapper_args__ = {"polymorphic_identity": "job"}
    resource_name = "job"
    target_batch_seconds = 0.1

    id: Mapped[str] = mapped_column(ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str | None] = mapped_column(JsonDocument(str))
    kind: Mapped[JobKind] = mapped_column(String)
    dataset_id: Mapped[str]
    """The dataset's id. It is not a foreign key, because a finished job outlives its dataset."""
    dataset_sha256: Mapped[str] = mapped_column(index=True)
    model_id: Mapped[str | None] = mapped_column(ForeignKey("models.id", ondelete="SET NULL"), index=True)
    best_fitness: Mapped[float | None]
    held_out_accuracy: Mapped[float | None]
    held_out_rmse: Mapped[float | None]
    settings: Mapped[JobSettings] = mapped_column(VersionedJsonDocument("settings", JobSettings, upgrade_settings_v1))
    selections: Mapped[dict[str, SourceSelection] | None] = mapped_column(
        VersionedJsonDocument("selections", dict[str, SourceSelection]), deferred=True
    )
    """Copies of the earlier selections from which the job's columns derive, by job id. Those jobs may be deleted."""
    result: Mapped[Result | None] = mapped_column(VersionedJsonDocument("result", Result))
    history: Mapped[History | None] = mapped_column(VersionedJsonDocument("history", History), deferred=True)
    predictions: Mapped[bytes | None] = mapped_column(deferred=True)

    @property
    def progress(self) -> dict[str, float | None]:
        return {"fraction": self.progress_fraction, "best_fitness": self.best_fitness}

    def require_result(self) -> Result:
        return self.require_output(self.result)

    @classmethod
    def filter_list_query(cls, query: Select[Any], dataset_id: str | None) -> Select[Any]:
        query = query.options(defer(cls.settings), defer(cls.result))
        return query.where(cls.dataset_id == dataset_id) if dataset_id else query

    def get_dataset_ids(self) -> set[str]:
        return {self.dataset_id}

    def load_fit_spec(self, database: Database, number: int) -> FitSpec:
        selections = None
        if number != FULL_FIT_INDEX:  # the column is deferred, and only a fold needs it
            with database.open_read_session() as session:
                selections = get_record(session, JobRecord, self.id).selections
        plan = JobPlan(self.settings, selections or {})
        return plan.build_fit_spec(self.dataset_id, number)

    def load_fit_data(self, database: Database, spec: FitSpec) -> FitData:
        with database.open_read_session() as session:
            return load_fit_data(session, spec)

    def update_progress(self, number: int, tracker: FitProgressTracker) -> None:
        if number != FULL_FIT_INDEX:
            return
        history = tracker.get_history()
        if history:
            self.history = history
            self.best_fitness = history.best_fitness[-1]

    def aggregate_results(self, database: Database, fits: Mapping[int, bytes]) -> SaveResultCallback | None:
        if FULL_FIT_INDEX not in fits:
            return None
        with database.open_read_session() as session:
            samples = load_samples(session, self.dataset_id)
            schema = load_schema(session, self.dataset_id)
        output = aggregate_job(samples, self.settings, fits)
        manifest = Manifest.from_result(self.name, self.settings, output.result, schema)

        def save_result(session: Session) -> None:
            model_id = save_model(session, output.model, manifest, job_id=self.id, dataset_id=self.dataset_id)
            job = get_record(session, JobRecord, self.id)
            job.model_id = model_id
            job.result = output.result
            job.history = output.history
            job.best_fitness = output.result.search.fitness
            primary_metrics = get_primary_metric_fields(output.result.held_out)
            job.held_out_accuracy = primary_metrics["held_out_accuracy"]
            job.held_out_rmse = primary_metrics["held_out_rmse"]
            job.predictions = output.predictions.to_bytes() if output.predictions else None

        return save_result
