"""Jobs: a model trained on all rows of a dataset, and the folds that estimate its held-out scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count, takewhile

from swarmfit.errors import InvalidInput, NotFound
from swarmfit.learning.data.samples import DatasetMetadata, Samples
from swarmfit.learning.data.splits import count_fits, is_permutation_fit
from swarmfit.learning.evaluation.aggregation import JobOutput, aggregate_fits
from swarmfit.learning.evaluation.nested_selection import SourceSelection
from swarmfit.learning.families.registry import JobOptions, JobSettings
from swarmfit.learning.fit import Fit
from swarmfit.learning.presets import estimate_memory_bytes, resolve_settings
from swarmfit.learning.settings import SelectionSettings
from swarmfit.optimizers.loop import Cancelled, ProgressCallback
from swarmfit.workflows.datasets import LoadedDataset
from swarmfit.workflows.executors import Executor, collect_outputs, limit_blas_threads
from swarmfit.workflows.fit_summaries import FoldFitSummary
from swarmfit.workflows.fits import FitData, FitSpec
from swarmfit.workflows.panel_provenance import PanelTracer, SelectionJob, require_selection_settings

FULL_FIT_INDEX = 0
"""The index of the fit on all rows, which produces the job's model."""


@dataclass(frozen=True)
class JobPlan:
    """A job's effective settings, and the earlier selections that its panels stem from."""

    settings: JobSettings
    selections: dict[str, SourceSelection] = field(default_factory=dict)

    @property
    def fit_count(self) -> int:
        return count_fits(self.settings)

    def build_fit_spec(self, dataset_key: str, fit_index: int, is_condensed: bool = False) -> FitSpec:
        return FitSpec(
            dataset_key=dataset_key,
            settings=self.settings,
            fit_index=fit_index,
            selections={} if fit_index == FULL_FIT_INDEX else self.selections,  # only a fold repeats them
            is_condensed=is_condensed,
        )


@dataclass(frozen=True)
class FinishedJob:
    """The return value of `run_job`."""

    plan: JobPlan
    output: JobOutput


@dataclass(frozen=True)
class InMemoryJobCatalog:
    """A `JobCatalog` of jobs that ran on the same rows and target, by id and oldest first."""

    jobs: Mapping[str, FinishedJob]

    def get_selection_job(self, job_id: str) -> SelectionJob:
        if job_id not in self.jobs:
            raise NotFound(f"job_id is {job_id!r}, which is not a key of earlier_jobs.")
        job = self.jobs[job_id]
        settings = require_selection_settings(job_id, job.plan.settings)
        return SelectionJob(job_id, settings, job.output.result, job.plan.selections)

    def list_selection_jobs(self) -> list[SelectionJob]:
        return [
            self.get_selection_job(job_id)
            for job_id, job in self.jobs.items()
            if isinstance(job.plan.settings, SelectionSettings)
        ]


def run_job(
    dataset: LoadedDataset,
    options: JobOptions,
    *,
    earlier_jobs: Mapping[str, FinishedJob] | None = None,
    executor: Executor | None = None,
    progress_callback: ProgressCallback | None = None,
) -> FinishedJob:
    """Plan and execute a job on `dataset`, with the same result as the service gives.

    `earlier_jobs` are jobs on the same rows and target, keyed by the `job_id` that a `Panel` may name. If `features` or
    `keep` stems from one of them, every fold repeats that selection. Without `earlier_jobs`, no columns are traced.
    """
    plan = plan_job(options, dataset.metadata, create_panel_tracer(dataset, earlier_jobs))
    output = execute_job(plan, dataset.build_fit_data(plan.selections), executor, progress_callback)
    return FinishedJob(plan, output)


def create_panel_tracer(dataset: LoadedDataset, earlier_jobs: Mapping[str, FinishedJob] | None) -> PanelTracer | None:
    if earlier_jobs is None:
        return None
    return PanelTracer(InMemoryJobCatalog(earlier_jobs), dataset.schema, dataset.roles)


def plan_job(
    options: JobOptions,
    metadata: DatasetMetadata,
    tracer: PanelTracer | None = None,
    max_memory_bytes: int | None = None,
) -> JobPlan:
    """Resolve the panels and defaults in `options`, and reject a job that would exceed `max_memory_bytes`."""
    selections = {}
    if tracer is not None:
        options = tracer.resolve_panels(options)
        selections = tracer.selections
    settings = resolve_settings(options, metadata)
    if max_memory_bytes is not None:
        _check_memory(settings, metadata, max_memory_bytes)
    return JobPlan(settings, selections)


def _check_memory(settings: JobSettings, metadata: DatasetMetadata, max_memory_bytes: int) -> None:
    memory_bytes = estimate_memory_bytes(settings, metadata)
    if memory_bytes > max_memory_bytes:
        raise InvalidInput(
            f"This job would need about {memory_bytes:,} bytes of memory, and the limit is {max_memory_bytes:,} "
            "(SWARMFIT_MAX_FIT_MEMORY_BYTES). Reduce optimizer.population, hidden, features or evaluation.repeats."
        )


def execute_job(
    plan: JobPlan, data: FitData, executor: Executor | None = None, progress_callback: ProgressCallback | None = None
) -> JobOutput:
    """Run every fit of `plan` on `executor`, inline by default, and aggregate the outputs.

    If `progress_callback` cancels the job, return the best model so far, or raise `Cancelled` if there is none yet.
    """
    dataset_key = "dataset"
    specs = [plan.build_fit_spec(dataset_key, fit_index) for fit_index in range(plan.fit_count)]
    with limit_blas_threads():
        outputs = collect_outputs(specs, {dataset_key: data}, executor, progress_callback)
        if FULL_FIT_INDEX not in outputs:
            raise Cancelled
        return aggregate_job(data.samples, plan.settings, outputs)


def aggregate_job(samples: Samples, settings: JobSettings, outputs: Mapping[int, bytes]) -> JobOutput:
    """Aggregate the consecutive fits in `outputs` that begin at `FULL_FIT_INDEX`, which must be present."""
    indices = list(takewhile(outputs.__contains__, count(FULL_FIT_INDEX)))
    fits = [Fit.from_bytes(outputs[index]) for index in indices if not is_permutation_fit(settings, index)]
    summaries = (FoldFitSummary.model_validate_json(outputs[index]) for index in indices[len(fits) :])
    return aggregate_fits(samples, settings, fits, (summary.model_totals for summary in summaries))
