"""The routes that render figures and HTML reports of jobs, studies and scored cohorts.

Matplotlib is slow to import, so the modules that depend on it are imported on first use.
"""

import asyncio
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING, Any, Literal
from weakref import WeakValueDictionary

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse
from sqlalchemy.orm import Session

from swarmfit.errors import Conflict, NotFound, quote_names
from swarmfit.reports.templating import REPORT_CSP
from swarmfit.server.datasets.schemas import Dataset
from swarmfit.server.datasets.store import get_dataset
from swarmfit.server.http.dependencies import DatabaseDependency
from swarmfit.server.http.downloads import build_download_headers
from swarmfit.server.http.problem_details import describe_errors
from swarmfit.server.jobs.held_out_reader import HeldOutReader
from swarmfit.server.jobs.records import JobRecord
from swarmfit.server.serving.prediction_routes import ScoredCohortDependency
from swarmfit.server.storage.database import Database, get_record
from swarmfit.server.studies.records import StudyRecord, load_runs
from swarmfit.server.studies.schemas import Study
from swarmfit.server.web.templating import render_html_response
from swarmfit.workflows.studies.schemas import MEASURE_TITLES

if TYPE_CHECKING:
    from swarmfit.reports.plotting import Plotter

ImageFormat = Literal["svg", "png"]
ScoreFigureName = Literal["confusion", "roc", "calibration", "predicted"]
JobFigureName = Literal["convergence", ScoreFigureName, "features", "sizes", "front"]
StudyFigureName = Literal["convergence", "boxplot", "ranks"]

IMAGE_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
IMAGE_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type: {} for media_type in IMAGE_MEDIA_TYPES.values()}}
}
HELD_OUT_REQUIREMENT = "held-out scores (a succeeded job with an evaluation.method other than 'none')"
JOB_FIGURE_REQUIREMENTS = {
    "convergence": "a search that has begun",
    **dict.fromkeys(["confusion", "roc", "calibration"], f"a classification target and {HELD_OUT_REQUIREMENT}"),
    "sizes": f"a feature_selection job and {HELD_OUT_REQUIREMENT}",
    "predicted": f"a regression target and {HELD_OUT_REQUIREMENT}",
    "features": "a job that has finished with a model",
    "front": "a feature_selection job that has finished with a model",
}
"""The precondition of each job figure, as quoted in the error when the figure is unavailable."""
MAX_PLOTTED_DATASETS = 8
"""The maximum number of datasets in the figures of a study's report. The figure routes plot every dataset."""
MAX_PLOTTED_PREDICTIONS = 100_000
RENDER_THREAD_COUNT = 4

router = APIRouter(responses=describe_errors(404, 409))

_render_pool = ThreadPoolExecutor(RENDER_THREAD_COUNT, thread_name_prefix="figures")
_render_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
# Matplotlib's modules import one another, so only one thread at a time may run the first import.
_matplotlib_import_lock = threading.Lock()


@cache
def _initialize_matplotlib() -> None:
    import matplotlib.style

    from swarmfit.reports.plotting import MATPLOTLIB_STYLE

    matplotlib.style.use(MATPLOTLIB_STYLE)


async def _run_in_render_pool[T](resource_id: str, render: Callable[[], T]) -> T:
    """Call `render` in the render pool and return its result.

    Calls with the same `resource_id` run one at a time, so a large job or study cannot occupy every thread. A call
    that waits for its lock holds no thread.
    """

    def initialize_and_render() -> T:
        with _matplotlib_import_lock:
            _initialize_matplotlib()
        return render()

    async with _render_locks.setdefault(resource_id, asyncio.Lock()):
        return await asyncio.get_running_loop().run_in_executor(_render_pool, initialize_and_render)


def _render_figure_response(plotter: Plotter, file_stem: str, image_format: ImageFormat) -> Response:
    from swarmfit.reports.plotting import render_figure

    return Response(
        render_figure(plotter, image_format),
        headers=build_download_headers(file_stem, image_format, inline=True),
        media_type=IMAGE_MEDIA_TYPES[image_format],
    )


def _render_report_response(
    template_name: str, file_stem: str, plotters: Mapping[str, Plotter], **template_context: object
) -> Response:
    from swarmfit.reports.plotting import render_figure

    figures = {name: render_figure(plotter, "svg") for name, plotter in plotters.items()}
    headers = build_download_headers(file_stem, "html", inline=True)
    return render_html_response(template_name, REPORT_CSP, headers, figures=figures, **template_context)


def _find_dataset(session: Session, id: str) -> Dataset | None:
    """Return the dataset, or None if it has been deleted. Results outlive their datasets."""
    try:
        return get_dataset(session, id)
    except NotFound:
        return None


def _load_job(database: Database, id: str, figure: JobFigureName | None = None) -> tuple[JobRecord, dict[str, Plotter]]:
    """Return the job and its plotters by figure name. With `figure`, other figures may be omitted."""
    from swarmfit.reports.job_figures import get_job_plotters

    with database.open_read_session() as session:
        job = get_record(session, JobRecord, id)
        history = job.history
    held_out = None
    if job.held_out_rmse is not None and figure in ("predicted", None):  # no other figure shows single predictions
        held_out = HeldOutReader(database, id).read_subsample(MAX_PLOTTED_PREDICTIONS)
    return job, get_job_plotters(job.settings, job.result, history, held_out)


@router.get("/jobs/{id}/figures/{figure}.{format}", tags=["jobs"], response_class=Response, responses=IMAGE_RESPONSES)
async def get_job_figure(id: str, figure: JobFigureName, format: ImageFormat, database: DatabaseDependency) -> Response:
    """Render one of the job's figures as SVG, or as PNG at up to 300 dots per inch.

    `convergence` is available while the job runs.
    """

    def render_response() -> Response:
        job, plotters = _load_job(database, id, figure)
        if figure not in plotters:
            raise Conflict(
                f"This job ({job.status}) has no {figure} figure, which requires {JOB_FIGURE_REQUIREMENTS[figure]}."
            )
        return _render_figure_response(plotters[figure], f"{job.name or job.id}-{figure}", format)

    return await _run_in_render_pool(id, render_response)


@router.post(
    "/models/{id}/evaluate/{figure}.{format}", tags=["predictions"], response_class=Response, responses=IMAGE_RESPONSES
)
async def draw_cohort_figure(
    id: str, figure: ScoreFigureName, format: ImageFormat, cohort: ScoredCohortDependency
) -> Response:
    """Render a figure of the scores that `/models/{id}/evaluate` returns for the same file."""

    def render_response() -> Response:
        from swarmfit.reports.score_figures import get_score_plotters

        plotters = get_score_plotters(*cohort)
        if figure not in plotters:
            raise Conflict(f"These scores have no {figure} figure. The available figures are {quote_names(plotters)}.")
        return _render_figure_response(plotters[figure], f"{id}-{figure}", format)

    return await _run_in_render_pool(id, render_response)


@router.get("/jobs/{id}/report", tags=["jobs"], response_class=HTMLResponse)
async def get_job_report(id: str, database: DatabaseDependency) -> Response:
    """Return a self-contained HTML report with the job's result, its figures and the request that reproduces it."""

    def render_response() -> Response:
        job, plotters = _load_job(database, id)
        result = job.require_result()
        with database.open_read_session() as session:
            dataset = _find_dataset(session, job.dataset_id)
        file_stem = job.name or f"job-{job.id}"
        return _render_report_response(
            "job.html", file_stem, plotters, settings=job.settings, result=result, job=job, dataset=dataset
        )

    return await _run_in_render_pool(id, render_response)


def _load_study(session: Session, id: str, max_dataset_count: int | None = None) -> tuple[Study, dict[str, Plotter]]:
    """Return the study and its plotters by figure name."""
    from swarmfit.server.web.study_figures import build_study_plotters

    record = get_record(session, StudyRecord, id)
    curves = record.require_output(record.curves)
    study = Study.model_validate(record)
    return study, build_study_plotters(study, load_runs(session, id), curves, max_dataset_count)


@router.get(
    "/studies/{id}/figures/{figure}.{format}", tags=["studies"], response_class=Response, responses=IMAGE_RESPONSES
)
async def get_study_figure(
    id: str, figure: StudyFigureName, format: ImageFormat, database: DatabaseDependency
) -> Response:
    """Render one of the study's figures as SVG, or as PNG at up to 300 dots per inch.

    `convergence` and `boxplot` have panels for each dataset. `ranks` is a critical-difference diagram.
    """

    def render_response() -> Response:
        with database.open_read_session() as session:
            study, plotters = _load_study(session, id)
        if figure not in plotters:
            raise Conflict("The ranks figure requires at least 2 optimizers with finished runs on at least 2 datasets.")
        return _render_figure_response(plotters[figure], f"{study.name or study.id}-{figure}", format)

    return await _run_in_render_pool(id, render_response)


@router.get("/studies/{id}/report", tags=["studies"], response_class=HTMLResponse)
async def get_study_report(id: str, database: DatabaseDependency) -> Response:
    """Return a self-contained HTML report with the study's rankings, tests, figures and the request that repeats it."""

    def render_response() -> Response:
        with database.open_read_session() as session:
            study, plotters = _load_study(session, id, MAX_PLOTTED_DATASETS)
            datasets = {dataset_id: _find_dataset(session, dataset_id) for dataset_id in study.dataset_ids}
        return _render_report_response(
            "study.html",
            study.name or f"study-{study.id}",
            plotters,
            study=study,
            datasets=datasets,
            MEASURE_TITLES=MEASURE_TITLES,
            MAX_PLOTTED_DATASETS=MAX_PLOTTED_DATASETS,
        )

    return await _run_in_render_pool(id, render_response)
