"""Detection of the changes that would break an alias's callers if one model replaced another."""

from collections.abc import Iterator

from swarmfit.errors import quote_names
from swarmfit.learning.guards.bounds import FeatureBounds
from swarmfit.learning.model import Model
from swarmfit.learning.targets.base import Target
from swarmfit.tables import TableSchema


def find_breaking_changes(old: Model, old_schema: TableSchema, new: Model, new_schema: TableSchema) -> Iterator[str]:
    """Yield each difference between `old` and `new` that would change a request's meaning, or make it fail.

    Each is a phrase that completes "The new model ...".
    """
    if new_schema.target != old_schema.target:
        yield f"predicts {new_schema.target!r}, not {old_schema.target!r}"
    if new.target.classes != old.target.classes:
        old_outputs = quote_names(old.target.classes) or "a number"
        new_outputs = quote_names(new.target.classes) or "a number"
        yield f"answers {new_outputs}, not {old_outputs}"
    elif _is_threshold_inverted(old.target, new.target):
        old_class, new_class = (model.target.describe()["positive_class"] for model in (old, new))
        yield f"has a threshold for the positive class {new_class!r}, not {old_class!r}"
    if new_schema.features != old_schema.features:
        yield f"reads an array as {quote_names(new_schema.features)}, not {quote_names(old_schema.features)}"

    old_indices = {name: index for index, name in enumerate(old.feature_names)}
    added_names = [name for name in new.feature_names if name not in old_indices]
    if added_names:
        yield f"also needs {quote_names(added_names)}"

    changed_names = [
        name
        for new_index, name in enumerate(new.feature_names)
        if name in old_indices and not _are_features_compatible(old, old_indices[name], new, new_index)
    ]
    if changed_names:
        yield f"was trained on {quote_names(changed_names)} as another type, in another unit or with other categories"


def _is_threshold_inverted(old: Target, new: Target) -> bool:
    """Return whether the targets have different positive classes, and a threshold that depends on which it is."""
    thresholds = {old.threshold, new.threshold}
    if None in thresholds or thresholds == {0.5}:
        return False
    return bool(old.describe()["positive_class"] != new.describe()["positive_class"])


def _are_features_compatible(old: Model, old_index: int, new: Model, new_index: int) -> bool:
    """Return whether a feature appears to have the same type and unit in both models.

    A categorical feature must keep more than half of its old categories. A numeric feature's training mean in each
    model must be in range for the other model, if both have bounds.
    """
    old_categories = old.features[old_index].categories
    new_categories = new.features[new_index].categories
    if old_categories and new_categories:
        common_categories = set(old_categories) & set(new_categories)
        return 2 * len(common_categories) > len(old_categories)
    if old_categories or new_categories:
        return False

    old_bounds = old.guards.bounds
    new_bounds = new.guards.bounds
    if old_bounds is None or new_bounds is None:
        return True
    old_mean = old_bounds.moments[old_index, 0]
    new_mean = new_bounds.moments[new_index, 0]
    return _is_in_range(new_mean, old_bounds, old_index) and _is_in_range(old_mean, new_bounds, new_index)


def _is_in_range(value: float, bounds: FeatureBounds, feature_index: int) -> bool:
    _, low, high, _ = bounds.limits[feature_index]
    return bool(low <= value <= high)
