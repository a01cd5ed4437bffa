"""Validation of a study's definition, and resolution of comparable settings for each optimizer on each dataset."""

import secrets
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from swarmfit.errors import InvalidInput, quote_names
from swarmfit.learning.data.samples import DatasetMetadata
from swarmfit.learning.families.registry import FAMILIES, JobOptions, JobSettings
from swarmfit.learning.presets import estimate_fit_seconds, select_family
from swarmfit.learning.settings import Evaluation
from swarmfit.optimizers.registry import OPTIMIZERS
from swarmfit.workflows.jobs import plan_job
from swarmfit.workflows.panel_provenance import PanelTracer
from swarmfit.workflows.studies.fit_schedule import SEED_LIMIT, SelectionsByDataset, generate_seeds
from swarmfit.workflows.studies.schemas import Entry, LabelledOptimizer, StudiedDataset, StudyDefinition, StudyOptions

DEFAULT_MODEL = "knn"
"""The model of a selection or scaling study: the k-NN wrapper is the literature's benchmark for optimizers."""


@dataclass(frozen=True)
class PlanningDataset:
    """The information about one dataset that planning needs."""

    identity: StudiedDataset
    metadata: DatasetMetadata
    tracer: PanelTracer | None


@dataclass(frozen=True)
class PlannedStudy:
    """A study's effective settings and its estimated cost."""

    datasets: list[StudiedDataset]
    optimizer_labels: list[str]
    settings: StudyOptions
    entries: list[Entry]
    """One entry for each dataset and optimizer, ordered by dataset and then optimizer."""
    selections: SelectionsByDataset
    fit_count: int
    mean_fit_seconds: float
    """A rough estimate of the compute time of one fit."""


def plan_study(
    definition: StudyDefinition,
    dataset_ids: list[str],
    get_dataset: Callable[[str], PlanningDataset],
    max_memory_bytes: int | None = None,
) -> PlannedStudy:
    """Plan the first repeat's job for every entry. `get_dataset` is called once for each of `dataset_ids`."""
    labels = [optimizer.label or optimizer.name for optimizer in definition.optimizers]
    _check_distinct(dataset_ids, labels)
    _check_design(definition)
    shared_options = _build_shared_options(definition)
    first_seed = generate_seeds(shared_options["seed"], 1)[0]
    job_options = [
        _build_job_options(shared_options | {"seed": first_seed}, optimizer) for optimizer in definition.optimizers
    ]

    datasets = []
    entries = []
    selections: SelectionsByDataset = {}
    tasks = set()
    fits_per_repeat = 0
    seconds_per_repeat = 0.0
    for dataset_id in dataset_ids:
        dataset = get_dataset(dataset_id)
        datasets.append(dataset.identity)
        tasks.add(dataset.metadata.target.task)
        if len(tasks) > 1:
            raise InvalidInput(
                "The datasets mix classification and regression, whose scores are not comparable. "
                "Submit a separate study for each task."
            )
        for label, options in zip(labels, job_options, strict=True):
            try:
                job_plan = plan_job(options, dataset.metadata, dataset.tracer, max_memory_bytes)
            except InvalidInput as error:
                raise InvalidInput(f"{label!r} cannot run on {dataset.identity.name!r}. {error}") from None
            entries.append(Entry(dataset_id=dataset_id, optimizer=label, settings=job_plan.settings))
            fits_per_repeat += job_plan.fit_count
            seconds_per_repeat += job_plan.fit_count * estimate_fit_seconds(job_plan.settings, dataset.metadata)
        selections[dataset_id] = dataset.tracer.selections if dataset.tracer else {}

    first_dataset_settings = [entry.settings for entry in entries[: len(labels)]]
    return PlannedStudy(
        datasets=datasets,
        optimizer_labels=labels,
        settings=_build_repeatable_options(definition, shared_options, first_dataset_settings),
        entries=entries,
        selections=selections,
        fit_count=fits_per_repeat * definition.repeats,
        mean_fit_seconds=seconds_per_repeat / fits_per_repeat,
    )


def _check_distinct(dataset_ids: list[str], labels: list[str]) -> None:
    if len(set(dataset_ids)) < len(dataset_ids):
        raise InvalidInput("dataset_ids names a dataset twice. Name each once.")
    duplicate_labels = [label for label, count in Counter(labels).items() if count > 1]
    if duplicate_labels:
        raise InvalidInput(
            f"optimizers has {quote_names(duplicate_labels)} more than once. Give each entry a distinct label."
        )


def _check_design(definition: StudyDefinition) -> None:
    """Reject options that would duplicate the study's repeats, or give the optimizers unequal budgets."""
    evaluation = definition.evaluation
    if evaluation and (evaluation.permutations or evaluation.repeats > 1):
        raise InvalidInput(
            "A study runs its own repeats and tests. Omit evaluation.repeats and evaluation.permutations."
        )
    budget = definition.budget
    if budget is None or len(definition.optimizers) == 1:
        return
    if budget.iterations or budget.patience or not budget.evaluations:
        raise InvalidInput(
            "A study gives every optimizer the same number of evaluations, but the evaluations per iteration "
            "differ between optimizers. Set budget.evaluations, and omit budget.iterations and budget.patience."
        )


def _build_shared_options(definition: StudyDefinition) -> dict[str, Any]:
    """Return the job fields that `definition` sets, merged over the defaults in which a study differs from a job."""
    defaults: dict[str, Any] = {"seed": secrets.randbelow(SEED_LIMIT)}
    if definition.model is None and definition.kind in FAMILIES[DEFAULT_MODEL].settings_schemas:
        defaults["model"] = DEFAULT_MODEL
    family = select_family(definition.model_copy(update=defaults))
    supported_fields = family.settings_schemas[definition.kind].model_fields
    for name in ("refine", "seeding"):  # they would mask the differences between optimizers
        if name in supported_fields:
            defaults[name] = False
    has_exhaustive_search = any(OPTIMIZERS[optimizer.name].is_exhaustive for optimizer in definition.optimizers)
    if has_exhaustive_search and "objective" in supported_fields:
        defaults["objective"] = "error"  # exhaustive search supports no other, and all entries must share one

    field_values = {name: getattr(definition, name) for name in JobOptions.model_fields}
    requested = {name: value for name, value in field_values.items() if value is not None}
    requested_evaluation = definition.evaluation.model_dump(exclude_unset=True) if definition.evaluation else {}
    evaluation = Evaluation.model_validate({"baselines": False} | requested_evaluation)
    return defaults | requested | {"evaluation": evaluation}


def _build_job_options(shared_options: dict[str, Any], optimizer: LabelledOptimizer) -> JobOptions:
    overrides: dict[str, Any] = {"optimizer": optimizer.model_dump(exclude_unset=True, exclude={"label"})}
    if OPTIMIZERS[optimizer.name].is_exhaustive:
        overrides["budget"] = None  # it is the reference optimum only if it runs to completion
    return JobOptions.model_validate(shared_options | overrides)


def _build_repeatable_options(
    definition: StudyDefinition, shared_options: dict[str, Any], resolved_settings: list[JobSettings]
) -> StudyOptions:
    """Return options that repeat the study, with the preset's values wherever a field's default would misstate them."""
    optimizers = [
        settings.optimizer.model_dump() | {"label": optimizer.label}
        for optimizer, settings in zip(definition.optimizers, resolved_settings, strict=True)
    ]
    evaluation = shared_options["evaluation"].model_copy(update={"method": resolved_settings[0].evaluation.method})
    return StudyOptions.model_validate(
        shared_options | {"optimizers": optimizers, "evaluation": evaluation, "repeats": definition.repeats}
    )
