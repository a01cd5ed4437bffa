"""Defaults and validation of the settings that all feature searches have."""

from swarmfit.errors import InvalidInput
from swarmfit.learning.data.samples import DatasetMetadata
from swarmfit.learning.settings import SearchSettings, SelectionSettings
from swarmfit.optimizers.exhaustive import MAX_SUBSETS, count_subsets
from swarmfit.optimizers.registry import OPTIMIZERS

SELECTION_DEFAULTS: dict[str, object] = {"min_features": 1, "max_features": None, "keep": []}


def validate_search_settings(settings: SearchSettings, metadata: DatasetMetadata) -> None:
    """Raise InvalidInput if the search that `settings` specifies is infeasible on the dataset."""
    if metadata.subject_count < 2:
        raise InvalidInput(
            "All rows are of one group, but validating a candidate needs at least 2. Choose another `group` column."
        )
    if isinstance(settings, SelectionSettings):
        _validate_subset_sizes(settings, metadata)


def _validate_subset_sizes(settings: SelectionSettings, metadata: DatasetMetadata) -> None:
    metadata.validate_feature_names("keep", settings.forced_features)
    feature_count = len(metadata.features)
    forced_count = len(settings.forced_features)
    if forced_count == feature_count:
        raise InvalidInput("keep names every feature, which leaves nothing to select. Remove a feature from keep.")
    if settings.min_features > feature_count:
        raise InvalidInput(f"min_features is {settings.min_features}, but the job has only {feature_count} features.")
    min_size = max(settings.min_features, forced_count)
    if settings.max_features is not None and settings.max_features < min_size:
        raise InvalidInput(
            f"max_features is {settings.max_features}, but min_features and keep require at least {min_size} features."
        )
    searched_count = settings.count_searched_features(feature_count)
    subset_count = count_subsets(searched_count - forced_count, settings.get_subset_sizes(searched_count))
    if OPTIMIZERS[settings.optimizer.name].is_exhaustive and subset_count > MAX_SUBSETS:
        raise InvalidInput(
            f"{searched_count} features give too many subsets for the exhaustive optimizer, which scores at most "
            f"{MAX_SUBSETS:,}. Lower max_features or screening, or choose another optimizer."
        )
