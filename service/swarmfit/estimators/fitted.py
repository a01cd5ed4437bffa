"""The results of fitting an estimator: the model with its manifest, and the evaluation report."""

from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

from swarmfit.estimators.frames import NO_LIMITS
from swarmfit.learning.evaluation.aggregation import JobOutput
from swarmfit.learning.families.registry import JobSettings
from swarmfit.learning.model import Model
from swarmfit.learning.results import Result
from swarmfit.prediction.archive import Manifest, read_archive, write_archive
from swarmfit.prediction.predictor import Predictor


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fitted model with its manifest.

    It is pickled as a model archive. Users' pickles refer to `Fitted.from_bytes` by name, so that name is stable.
    """

    manifest: Manifest
    model: Model

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor("", self.model, self.manifest.table_schema, NO_LIMITS)

    def to_bytes(self) -> bytes:
        return write_archive(self.manifest, self.model)

    @classmethod
    def from_bytes(cls, data: bytes) -> Fitted:
        return cls(*read_archive(data))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.to_bytes(),)


@dataclass(frozen=True)
class Report:
    """The outcome of an estimator's `evaluate`, which a notebook displays as HTML."""

    result: Result
    """The result, in the same form as a job's."""
    html: str = field(repr=False)

    @classmethod
    def from_job_output(cls, settings: JobSettings, output: JobOutput) -> Report:
        """Render the job report for `output`."""
        import matplotlib.style  # slow to import, and most fits plot nothing

        from swarmfit.reports.job_figures import get_job_plotters
        from swarmfit.reports.plotting import MATPLOTLIB_STYLE, render_figure
        from swarmfit.reports.templating import template_environment

        with matplotlib.style.context(MATPLOTLIB_STYLE):
            plotters = get_job_plotters(settings, output.result, output.history, output.predictions)
            figures = {name: render_figure(plotter, "svg") for name, plotter in plotters.items()}
        template = template_environment.get_template("job.html")
        html = template.render(settings=settings, result=output.result, figures=figures, job=None, dataset=None)
        return cls(output.result, html)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the HTML report to `path`."""
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        return f'<iframe sandbox srcdoc="{escape(self.html)}" width="100%" height="700"></iframe>'
