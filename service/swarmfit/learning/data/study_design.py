"""The structure of a study's rows, and every way of dividing or permuting them that respects it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from swarmfit.compiled import BoolArray, Float64Array, IndexArray
from swarmfit.learning.targets.base import Labels, Target

Split = tuple[IndexArray, IndexArray]
"""The indices of the training rows and of the test rows."""

MIN_SUBSAMPLE_ROWS_PER_STRATUM = 2


@dataclass(frozen=True, eq=False)
class StudyDesign:
    """Which rows depend on each other, and how their labels are distributed.

    Outer folds, inner folds, leave-one-out estimates and permutation tests all divide the rows through this class, so
    none of them can train on a row that depends on a row that it scores.
    """

    target: Target
    labels: Labels
    groups: IndexArray | None = None
    """A subject code for each row, or None if the rows are independent."""

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def strata(self) -> IndexArray:
        """Each row's stratum, which every split spreads evenly."""
        return self.target.assign_strata(self.labels)

    @cached_property
    def subjects(self) -> IndexArray:
        """Each row's subject, numbered consecutively from 0. Subjects are the units that intervals count."""
        if self.groups is None:
            return np.arange(len(self))
        return np.unique(self.groups, return_inverse=True)[1]

    @property
    def subject_count(self) -> int:
        return int(self.subjects.max(initial=-1)) + 1

    @property
    def exclusion_groups(self) -> IndexArray:
        """Each row's exclusion group, numbered consecutively from 0: the rows that are always held out together."""
        return self.subjects

    def select_rows(self, rows: IndexArray) -> StudyDesign:
        groups = None if self.groups is None else self.groups[rows]
        return StudyDesign(self.target, self.labels[rows], groups)

    def compute_row_weights(self, is_balanced: bool) -> Float64Array:
        """Return each row's weight in a loss or a score. The weights average 1."""
        return self.target.compute_row_weights(self.labels, is_balanced)

    def assign_folds(self, fold_count: int, rng: np.random.Generator) -> IndexArray:
        """Return each row's fold index, stratified, with each exclusion group in one fold."""
        group_strata = self._assign_group_strata()
        group_order = np.lexsort((rng.random(len(group_strata)), group_strata))
        group_folds = group_order.argsort() % fold_count
        return group_folds[self.exclusion_groups]

    def split(self, fold_count: int, rng: np.random.Generator) -> list[Split]:
        """Return the splits of a stratified k-fold cross-validation.

        There are fewer than `fold_count` if there are fewer exclusion groups, and none if there is only one group.
        """
        folds = self.assign_folds(fold_count, rng)
        if not folds.any():
            return []
        return [split_by_mask(folds == fold) for fold in np.unique(folds)]

    def split_holdout(self, test_fraction: float, rng: np.random.Generator) -> Split:
        """Return a stratified split with about `test_fraction` of the exclusion groups, and at least one, held out."""
        group_ranks = _draw_stratified_ranks(self._assign_group_strata(), rng)
        group_count = len(group_ranks)
        test_group_count = max(1, min(round(test_fraction * group_count), group_count - 1))
        return split_by_mask(group_ranks[self.exclusion_groups] < test_group_count)

    def subsample(self, max_rows: int, rng: np.random.Generator, rows: IndexArray | None = None) -> IndexArray:
        """Return a stratified sample of at most `max_rows` row indices, drawn from `rows` or else from all rows.

        Even the rarest stratum is represented, if `max_rows` allows. No row is held out, so groups play no part.
        """
        if rows is not None:
            return rows[self.select_rows(rows).subsample(max_rows, rng)]
        if len(self) <= max_rows:
            return np.arange(len(self))
        ranks = _draw_stratified_ranks(self.strata, rng, MIN_SUBSAMPLE_ROWS_PER_STRATUM)
        return np.flatnonzero(ranks < max_rows)

    def permute(self, rng: np.random.Generator) -> IndexArray:
        """Return, for each row, the index of the row whose label it takes in one round of a permutation test.

        If every subject has one label, subjects exchange labels. Otherwise subjects with equally many rows exchange
        all their labels, in a random order.
        """
        subjects = self.subjects
        first_rows = np.unique(subjects, return_index=True)[1]
        if (self.labels == self.labels[first_rows[subjects]]).all():
            return rng.permutation(first_rows)[subjects]
        subject_sizes = np.bincount(subjects)[subjects]
        row_keys = rng.random(len(self))
        subject_keys = rng.permutation(self.subject_count)[subjects]
        source_rows = np.empty_like(subjects)
        source_rows[np.lexsort((subjects, subject_sizes))] = np.lexsort((row_keys, subject_keys, subject_sizes))
        return source_rows

    def _assign_group_strata(self) -> IndexArray:
        """Return each exclusion group's stratum: the rarest among its rows, since that one most needs spreading."""
        rarity_ranks = np.bincount(self.strata).argsort(kind="stable").argsort()
        group_strata = np.full(self.exclusion_groups.max() + 1, len(rarity_ranks))
        np.minimum.at(group_strata, self.exclusion_groups, rarity_ranks[self.strata])
        return group_strata


def split_by_mask(is_test: BoolArray) -> Split:
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _draw_stratified_ranks(strata: IndexArray, rng: np.random.Generator, min_per_stratum: int = 0) -> IndexArray:
    """Return each item's rank in a random order of which every prefix is a stratified sample.

    The order begins with `min_per_stratum` items of each stratum.
    """
    counts = np.bincount(strata)
    stratum_starts = counts.cumsum() - counts
    ranks_in_stratum = np.lexsort((rng.random(len(strata)), strata)).argsort() - stratum_starts[strata]
    quantiles = (ranks_in_stratum + 0.5) / counts[strata]
    sort_keys = np.where(ranks_in_stratum < min_per_stratum, ranks_in_stratum - min_per_stratum, quantiles)
    return np.lexsort((rng.random(len(strata)), sort_keys)).argsort()
