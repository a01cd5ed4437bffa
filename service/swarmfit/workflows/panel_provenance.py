"""Tracing of the columns that a request names to the earlier selection job that chose them.

That job used all rows, so each fold must repeat the selection, or the held-out scores have an optimistic bias.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from swarmfit.errors import InvalidInput
from swarmfit.learning.evaluation.nested_selection import SourceSelection
from swarmfit.learning.families.registry import JobOptions, JobSettings
from swarmfit.learning.results import Result
from swarmfit.learning.settings import ColumnSelection, Panel, SelectionSettings
from swarmfit.tables import Roles, TableSchema


@dataclass(frozen=True)
class SelectionJob:
    """A `feature_selection` job that has a result."""

    id: str
    settings: SelectionSettings
    result: Result
    selections: Mapping[str, SourceSelection]
    """The earlier selections that this job's panels stem from, by job id."""

    @property
    def selected_names(self) -> list[str]:
        return [feature.name for feature in self.result.features if feature.selected]

    @property
    def feature_names(self) -> list[str]:
        """The names of all the features of the job's dataset."""
        return [feature.name for feature in self.result.features]


class JobCatalog(Protocol):
    """The earlier jobs that a request on one dataset can draw on."""

    def get_selection_job(self, job_id: str) -> SelectionJob:
        """Return the job with this id, or raise a `SwarmfitError` if it is not a selection with a result."""

    def list_selection_jobs(self) -> list[SelectionJob]:
        """Return the selection jobs that ran on the dataset's rows and target, oldest first."""


def require_selection_settings(job_id: str, settings: JobSettings) -> SelectionSettings:
    if not isinstance(settings, SelectionSettings):
        raise InvalidInput(f"job_id must name a feature_selection job, and {job_id} is a {settings.kind} job.")
    return settings


class PanelTracer:
    """A resolver of the panels in requests on the dataset that has this `schema` and these `roles`."""

    def __init__(self, catalog: JobCatalog, schema: TableSchema, roles: Roles) -> None:
        self.selections: dict[str, SourceSelection] = {}
        """Every selection that the resolved requests stem from, directly or indirectly, by job id."""
        self._catalog = catalog
        self._schema = schema
        self._roles = roles

    def resolve_panels(self, options: JobOptions) -> JobOptions:
        """Return `options` with a complete `Panel` wherever `features` or `keep` stems from an earlier selection."""
        features = options.features
        if features is None and self._roles.ignore:  # ignoring all other columns also specifies a panel
            features = self._detect_panel(self._schema.features)
        resolved = {"features": self._resolve_columns(features), "keep": self._resolve_columns(options.keep)}
        return options.model_copy(update=resolved)

    def _resolve_columns(self, columns: ColumnSelection | None) -> ColumnSelection | None:
        if columns and isinstance(columns, list):
            columns = self._detect_panel(columns) or columns
        if not isinstance(columns, Panel) or columns.job_id is None:
            return columns

        job = self._catalog.get_selection_job(columns.job_id)
        selected_names = job.selected_names
        self.selections.update(job.selections)
        self.selections[job.id] = SourceSelection(
            settings=job.settings, features=job.feature_names, selected=selected_names
        )
        if columns.chosen is not None:
            return columns
        chosen_names = _exclude_forced_names(job, selected_names)
        all_names = dict.fromkeys([*columns.given, *selected_names])
        given_names = [name for name in all_names if name not in chosen_names]
        return Panel(job_id=job.id, chosen=chosen_names, given=given_names)

    def _detect_panel(self, names: list[str]) -> Panel | None:
        """Return `names` as a `Panel` if earlier jobs chose any of them.

        If several jobs did, all the chosen columns are attributed to the job that chose the largest number.
        """
        chosen_by_job_id = {job.id: _find_names_chosen_by(job, set(names)) for job in self._selection_jobs}
        chosen_names = set[str]().union(*chosen_by_job_id.values())
        if not chosen_names:
            return None
        return Panel(
            job_id=max(chosen_by_job_id, key=lambda job_id: len(chosen_by_job_id[job_id])),
            chosen=[name for name in names if name in chosen_names],
            given=[name for name in names if name not in chosen_names],
        )

    @cached_property
    def _selection_jobs(self) -> list[SelectionJob]:
        return self._catalog.list_selection_jobs()


def _exclude_forced_names(job: SelectionJob, names: Iterable[str]) -> list[str]:
    """Return `names` without the columns that the user forced into the job's selection through `keep`."""
    keep = job.settings.keep
    forced_names = set(keep.given if isinstance(keep, Panel) else keep)
    return [name for name in names if name not in forced_names]


def _find_names_chosen_by(job: SelectionJob, names: set[str]) -> list[str]:
    """Return the subset of `names` that stems from `job`.

    It is empty unless `names` is a point on the job's Pareto front, or omits more than half of what the job dropped.
    """
    candidate_names = set(job.settings.allowed_features or job.feature_names)
    is_on_pareto_front = any(names == set(point.features) for point in job.result.front or [])
    if is_on_pareto_front and names != candidate_names:
        return _exclude_forced_names(job, names)
    dropped_names = candidate_names.difference(job.selected_names)
    omits_dropped_names = 2 * len(names & dropped_names) < len(dropped_names)
    if omits_dropped_names:
        return _exclude_forced_names(job, names.intersection(job.selected_names))
    return []
