"""The unit of work: the serializable description of one fit, and the function that computes it."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import Field

from swarmfit.learning.data.samples import Samples
from swarmfit.learning.data.splits import is_permutation_fit
from swarmfit.learning.evaluation.nested_selection import SelectionProvenance, SourceSelection
from swarmfit.learning.families.registry import JobSettings
from swarmfit.learning.runner import run_fit
from swarmfit.optimizers.loop import ProgressCallback
from swarmfit.schema import Schema
from swarmfit.workflows.fit_summaries import summarize_fit


class FitSpec(Schema):
    """Everything but the data that determines one fit's output."""

    dataset_key: str
    """The key of the fit's `FitData`. The server uses the dataset's id."""
    settings: JobSettings
    fit_index: int
    """0 for the fit on all rows, and 1, 2, … for the folds."""
    selections: dict[str, SourceSelection] = Field(default_factory=dict)
    """The earlier selections that a fold repeats on its training rows, by job id."""
    is_condensed: bool = False
    """Whether to skip the diagnostics and output only the summary that a study needs."""


@dataclass(frozen=True, eq=False)
class FitData:
    """The samples that the fits on one dataset read."""

    samples: Samples
    candidate_samples: Samples | None = None
    """The same rows with every column that a spec's `selections` could choose from. None if `samples` has them all."""


def compute_fit(
    spec: FitSpec,
    data: FitData,
    progress_callback: ProgressCallback | None = None,
    get_idle_core_count: Callable[[], int] | None = None,
) -> bytes | None:
    """Return the serialized `Fit` that `spec` describes, or only its summary in a study or a permutation test.

    Apart from timings, the output is the same wherever and however often it is computed. Return None if
    `progress_callback` cancelled the fit and it has no usable output.
    """
    fit = run_fit(
        data.samples,
        spec.settings,
        spec.fit_index,
        progress_callback,
        get_idle_core_count,
        _build_provenance(spec, data),
        skip_diagnostics=spec.is_condensed,
    )
    if fit is None:
        return None
    if not spec.is_condensed and not is_permutation_fit(spec.settings, spec.fit_index):
        return fit.to_bytes()
    if fit.report.cut_short:  # an interrupted search would bias the study's comparison
        return None
    return summarize_fit(fit, data.samples).model_dump_json().encode()


def _build_provenance(spec: FitSpec, data: FitData) -> SelectionProvenance | None:
    if not spec.selections:
        return None
    candidate_samples = data.samples if data.candidate_samples is None else data.candidate_samples
    return SelectionProvenance(spec.selections, candidate_samples)
