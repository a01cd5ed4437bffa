"""The mapping from a study's fit numbers to the fits of its runs."""

from collections.abc import Sequence
from math import inf
from random import Random
from typing import NamedTuple

from swarmfit.learning.data.splits import count_fits
from swarmfit.learning.evaluation.nested_selection import SourceSelection
from swarmfit.workflows.fits import FitSpec
from swarmfit.workflows.jobs import JobPlan
from swarmfit.workflows.studies.schemas import Entry, StudyOptions

SEED_LIMIT = 2**31
"""The exclusive upper bound of a generated seed."""

SelectionsByDataset = dict[str, dict[str, SourceSelection]]
"""The earlier selections from which a study's panels derive, by dataset id and then job id."""


class FitIndex(NamedTuple):
    """The zero-based position of a fit within a study."""

    repeat: int
    entry: int
    fit: int
    """The fit's index within its run's job."""


class FitSchedule:
    """The order of a study's fits.

    Repeats are consecutive, so a study that stops early still has pairs to compare. Within a repeat the dataset varies
    fastest and then the optimizer, so that any range of consecutive fits has about the same cost.
    """

    def __init__(self, options: StudyOptions, entries: Sequence[Entry], selections: SelectionsByDataset) -> None:
        assert options.seed is not None
        self.entries = entries
        self.selections = selections
        self.seeds = generate_seeds(options.seed, options.repeats)
        target_fitness = options.budget.target_fitness if options.budget else None
        self.target_fitness = -inf if target_fitness is None else target_fitness

        optimizer_count = len(options.optimizers)
        entry_order = sorted(range(len(entries)), key=lambda entry_index: entry_index % optimizer_count)
        fit_counts = [count_fits(entry.settings) for entry in entries]
        self._fits_per_repeat = [
            (entry_index, fit_index)
            for fit_index in range(max(fit_counts))
            for entry_index in entry_order
            if fit_index < fit_counts[entry_index]
        ]

    @property
    def fit_count(self) -> int:
        return len(self.seeds) * len(self._fits_per_repeat)

    def get_fit_index(self, number: int) -> FitIndex:
        repeat, offset = divmod(number, len(self._fits_per_repeat))
        return FitIndex(repeat, *self._fits_per_repeat[offset])

    def build_fit_spec(self, number: int) -> FitSpec:
        index = self.get_fit_index(number)
        entry = self.entries[index.entry]
        settings = entry.settings.model_copy(update={"seed": self.seeds[index.repeat]})
        job_plan = JobPlan(settings, self.selections.get(entry.dataset_id, {}))
        return job_plan.build_fit_spec(entry.dataset_id, index.fit, is_condensed=True)


def generate_seeds(seed: int, repeats: int) -> list[int]:
    """Return `repeats` distinct seeds. The list for fewer repeats is a prefix of the list for more."""
    return Random(seed).sample(range(SEED_LIMIT), repeats)
