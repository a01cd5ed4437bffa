"""Nested feature selection for jobs that use the panel of an earlier job.

The earlier job selected its panel with every row, so scoring that panel on the same rows would be optimistically
biased. Each fold therefore repeats the selection on its training rows.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from swarmfit.learning.data.samples import Samples
from swarmfit.learning.families.registry import JobSettings
from swarmfit.learning.model import Model
from swarmfit.learning.settings import ColumnSelection, CommonSettings, Panel, SelectionSettings, get_column_names
from swarmfit.schema import Schema


class SourceSelection(Schema):
    """The parts of an earlier feature selection job that are needed to repeat it."""

    settings: JobSettings
    features: list[str]
    """The names of all features of that job's dataset."""
    selected: list[str]


@dataclass(frozen=True)
class SelectionProvenance:
    """The earlier selections that a job's panels derive from."""

    selections: Mapping[str, SourceSelection]
    """The selections by job id."""
    candidate_samples: Samples
    """The job's rows, with every column that was a candidate in those selections."""


@dataclass(frozen=True)
class NestedSelector:
    """A selector that repeats earlier selections on the rows of `provenance.candidate_samples` only."""

    provenance: SelectionProvenance
    fit_selection: Callable[[Samples, JobSettings], Model]

    def resolve_panels[S: CommonSettings](self, settings: S, default_features: list[str]) -> S:
        """Return `settings` with each panel replaced by a list of reselected column names.

        `default_features` applies if `settings.features` is not set.
        """
        features = self._resolve_columns(settings.features or default_features)
        if not isinstance(settings, SelectionSettings):
            return settings.model_copy(update={"features": features})
        keep = self._resolve_columns(settings.keep)
        features = list(dict.fromkeys([*features, *keep]))
        min_features = min(settings.min_features, len(features))
        return settings.model_copy(update={"features": features, "keep": keep, "min_features": min_features})

    def _resolve_columns(self, columns: ColumnSelection) -> list[str]:
        """Return the names of `columns`. A panel from an earlier job is selected again, at the same size."""
        if not isinstance(columns, Panel) or columns.job_id is None:
            return get_column_names(columns)
        source = self.provenance.selections[columns.job_id]
        panel_names = columns.chosen or []
        settings = self.resolve_panels(source.settings, source.features)
        assert isinstance(settings, SelectionSettings)

        forced_names = set(settings.forced_features)
        # A column that the user removed from the panel stays out, since it may leak the target.
        excluded_names = {*source.selected, *columns.given}.difference(panel_names, forced_names)
        candidate_names = set(settings.allowed_features or []) - excluded_names
        candidate_samples = self.provenance.candidate_samples.select_features(candidate_names)

        panel_size = len(panel_names) + len(forced_names)
        selected_features = candidate_samples.features
        if len(selected_features) > panel_size:
            fixed_size_settings = settings.model_copy(update={"min_features": panel_size, "max_features": panel_size})
            model = self.fit_selection(candidate_samples, fixed_size_settings)
            selected_features = model.without_pipeline.features
        reselected_names = [feature.name for feature in selected_features if feature.name not in forced_names]
        return [*columns.given, *reselected_names]
