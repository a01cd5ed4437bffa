"""Execution of a whole study without a server."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

from swarmfit.errors import InvalidInput
from swarmfit.optimizers.loop import Cancelled, ProgressCallback
from swarmfit.workflows.datasets import LoadedDataset
from swarmfit.workflows.executors import Executor, collect_outputs, limit_blas_threads
from swarmfit.workflows.jobs import FinishedJob, create_panel_tracer
from swarmfit.workflows.studies.aggregation import StudyOutput, aggregate_study
from swarmfit.workflows.studies.fit_schedule import FitSchedule
from swarmfit.workflows.studies.planning import PlannedStudy, PlanningDataset, plan_study
from swarmfit.workflows.studies.schemas import StudiedDataset, StudyDefinition


@dataclass(frozen=True)
class FinishedStudy:
    """The return value of `run_study`."""

    plan: PlannedStudy
    output: StudyOutput


def run_study(
    datasets: Mapping[str, LoadedDataset],
    definition: StudyDefinition,
    *,
    earlier_jobs: Mapping[str, Mapping[str, FinishedJob]] | None = None,
    executor: Executor | None = None,
    progress_callback: ProgressCallback | None = None,
) -> FinishedStudy:
    """Plan and execute a study, with the same result as the service gives.

    A key of `datasets` is that dataset's name and id in the result. `earlier_jobs` holds, under the same keys, what
    `run_job` takes. If `progress_callback` cancels the study, return the result of the finished runs, or raise
    `Cancelled` if there are none.
    """
    if not datasets:
        raise InvalidInput("datasets is empty. A study needs at least one dataset.")

    def get_dataset(key: str) -> PlanningDataset:
        dataset = datasets[key]
        sha256 = dataset.file_sha256 or hashlib.sha256(dataset.cells.to_bytes()).hexdigest()
        tracer = create_panel_tracer(dataset, (earlier_jobs or {}).get(key))
        return PlanningDataset(StudiedDataset(id=key, name=key, sha256=sha256), dataset.metadata, tracer)

    plan = plan_study(definition, list(datasets), get_dataset)
    schedule = FitSchedule(plan.settings, plan.entries, plan.selections)
    specs = [schedule.build_fit_spec(number) for number in range(schedule.fit_count)]
    data_by_key = {key: dataset.build_fit_data(plan.selections[key]) for key, dataset in datasets.items()}
    with limit_blas_threads():
        outputs = collect_outputs(specs, data_by_key, executor, progress_callback)
        output = aggregate_study(schedule, outputs)
    if output is None:
        raise Cancelled
    return FinishedStudy(plan, output)
