"""The database records of a study and its runs."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sqlalchemy import ForeignKey, Index, Select, String, Text, insert, select, type_coerce
from sqlalchemy.orm import Mapped, Session, mapped_column

from swarmfit.job_kinds import JobKind
from swarmfit.learning.upgrades import upgrade_entries_v1
from swarmfit.server.datasets.store import load_fit_data
from swarmfit.server.execution.records import SaveResultCallback, TaskRecord
from swarmfit.server.storage.database import Database, ResourceRecord, get_record
from swarmfit.server.storage.documents import JsonDocument, VersionedJsonDocument
from swarmfit.workflows.fits import FitData, FitSpec
from swarmfit.workflows.studies.aggregation import aggregate_study
from swarmfit.workflows.studies.fit_schedule import FitSchedule, SelectionsByDataset
from swarmfit.workflows.studies.schemas import Curves, Entry, Run, StudiedDataset, StudyOptions, StudyResult


class StudyRecord(TaskRecord):
    """A task whose fits are those of all its runs.

    The record is loaded whenever a fit is stored, so every column that can be large is deferred.
    """

    __tablename__ = "studies"
    __table_args__ = (Index(None, "kind", "id"),)
    __mapper_args__ = {"polymorphic_identity": "study"}
    resource_name = "study"
    target_batch_seconds = 0.25

    id: Mapped[str] = mapped_column(ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str | None] = mapped_column(JsonDocument(str))
    kind: Mapped[JobKind] = mapped_column(String)
    datasets: Mapped[list[StudiedDataset]] = mapped_column(VersionedJsonDocument("datasets", list[StudiedDataset]))
    optimizers: Mapped[list[str]] = mapped_column(JsonDocument(list[str]))
    repeats: Mapped[int]
    settings: Mapped[StudyOptions] = mapped_column(VersionedJsonDocument("study_settings", StudyOptions), deferred=True)
    entries: Mapped[list[Entry]] = mapped_column(
        VersionedJsonDocument("entries", list[Entry], upgrade_entries_v1), deferred=True
    )
    selections: Mapped[SelectionsByDataset | None] = mapped_column(
        VersionedJsonDocument("study_selections", SelectionsByDataset), deferred=True
    )
    result: Mapped[StudyResult | None] = mapped_column(
        VersionedJsonDocument("study_result", StudyResult), deferred=True
    )
    curves: Mapped[Curves | None] = mapped_column(VersionedJsonDocument("curves", Curves), deferred=True)

    @property
    def progress(self) -> dict[str, float]:
        return {"fraction": self.progress_fraction}

    def require_result(self) -> StudyResult:
        return self.require_output(self.result)

    @classmethod
    def filter_list_query(cls, query: Select[Any], dataset_id: str | None) -> Select[Any]:
        if not dataset_id:
            return query
        # A dataset's name cannot match this pattern, because JSON escapes the quotes inside a string.
        return query.where(type_coerce(cls.datasets, Text).contains(f'"id":"{dataset_id}"'))

    def get_dataset_ids(self) -> set[str]:
        return {dataset.id for dataset in self.datasets}

    def load_fit_spec(self, database: Database, number: int) -> FitSpec:
        return _load_schedule(database, self.id).build_fit_spec(number)

    def load_fit_data(self, database: Database, spec: FitSpec) -> FitData:
        with database.open_read_session() as session:
            return load_fit_data(session, spec)

    def aggregate_results(self, database: Database, fits: Mapping[int, bytes]) -> SaveResultCallback | None:
        output = aggregate_study(_load_schedule(database, self.id), fits)
        if output is None:
            return None
        run_rows = [
            {"study_id": self.id, "id": f"{len(output.runs) - index:024x}", "run": run}
            for index, run in enumerate(output.runs)
        ]

        def save_result(session: Session) -> None:
            study = get_record(session, StudyRecord, self.id)
            study.result = output.result
            study.curves = output.curves
            session.execute(insert(RunRecord), run_rows)

        return save_result


class RunRecord(ResourceRecord):
    """One finished run. Ids decrease within a study, because pagination lists the highest id first."""

    __tablename__ = "runs"
    resource_name = "run"

    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True, sort_order=-2)
    run: Mapped[Run] = mapped_column(VersionedJsonDocument("run", Run))


def load_runs(session: Session, study_id: str) -> list[Run]:
    """Return the study's finished runs, ordered by dataset, then optimizer, then repeat."""
    query = select(RunRecord.run).where(RunRecord.study_id == study_id)
    return list(session.scalars(query.order_by(RunRecord.id.desc())))


@lru_cache(maxsize=4)
def _load_schedule(database: Database, study_id: str) -> FitSchedule:
    with database.open_read_session() as session:
        study = get_record(session, StudyRecord, study_id)
        return FitSchedule(study.settings, study.entries, study.selections or {})
