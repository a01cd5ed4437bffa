"""The routes of studies: their lifecycle, runs, summary tables and convergence curves."""

from typing import Any

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from sqlalchemy import select

from swarmfit.server.execution.routes import create_task_router
from swarmfit.server.http.dependencies import DatabaseDependency
from swarmfit.server.http.downloads import CSV_RESPONSES, build_csv_response, is_csv_requested
from swarmfit.server.http.pagination import Page, PaginatorDependency
from swarmfit.server.http.problem_details import describe_errors
from swarmfit.server.storage.database import get_record
from swarmfit.server.studies.planning import build_study_record
from swarmfit.server.studies.records import RunRecord, StudyRecord, load_runs
from swarmfit.server.studies.schemas import Study, StudyPlan, StudyRequest, StudySummary, SummaryTable
from swarmfit.workflows.studies import exports
from swarmfit.workflows.studies.paper_table import TableFormat, render_paper_table
from swarmfit.workflows.studies.schemas import Curves, Measure, Run

router = create_task_router(
    StudyRecord,
    request_schema=StudyRequest,
    detail_schema=Study,
    summary_schema=StudySummary,
    preview_schema=StudyPlan,
    build_record=build_study_record,
    build_preview=lambda study: StudyPlan.model_validate(study, from_attributes=True),
)

CSV_AND_MARKDOWN_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type: {"schema": {"type": "string"}} for media_type in ("text/csv", "text/markdown")}}
}


@router.get("/{id}/runs", response_model=Page[Run], responses=CSV_RESPONSES | describe_errors(404, 409))
def list_study_runs(
    id: str, request: Request, database: DatabaseDependency, paginator: PaginatorDependency
) -> Page[Run] | Response:
    """List the study's runs, ordered by dataset, then optimizer, then repeat.

    With `Accept: text/csv`, the response is one CSV table of all runs, without pagination.
    """
    with database.open_read_session() as session:
        study = get_record(session, StudyRecord, id)
        study.require_result()
        if is_csv_requested(request):
            return build_csv_response(exports.iter_run_columns(load_runs(session, id), study.datasets))
        query = select(RunRecord).where(RunRecord.study_id == id)
        return paginator.fetch_page(session, query, lambda record: record.run)


@router.get(
    "/{id}/summary", response_model=SummaryTable, responses=CSV_AND_MARKDOWN_RESPONSES | describe_errors(404, 409)
)
def get_study_summary(id: str, request: Request, database: DatabaseDependency) -> SummaryTable | Response:
    """Return the summary statistics of each optimizer on each dataset.

    With `Accept: text/csv`, the response is CSV. With `Accept: text/markdown`, it is a document that also includes
    the hypothesis tests.
    """
    with database.open_read_session() as session:
        study = get_record(session, StudyRecord, id)
        result = study.require_result()
    if is_csv_requested(request):
        return build_csv_response(exports.iter_summary_columns(result.summary, study.datasets))
    if "text/markdown" in request.headers.get("accept", ""):
        return Response(
            exports.render_markdown_summary(result, study.datasets),
            headers={"Vary": "Accept"},
            media_type="text/markdown",
        )
    return SummaryTable(items=result.summary)


@router.get("/{id}/table.{markup}", response_class=PlainTextResponse, responses=describe_errors(404, 409))
def get_study_table(id: str, markup: TableFormat, database: DatabaseDependency, measure: Measure | None = None) -> str:
    """Return a results table for a paper, in Markdown or LaTeX.

    The table has each optimizer's mean ± standard deviation on each dataset, followed by wins, ties, losses and mean
    ranks. `measure` defaults to the held-out measure if the study has one, and otherwise to `fitness`.
    """
    with database.open_read_session() as session:
        study = get_record(session, StudyRecord, id)
        result = study.require_result()
        measure = measure or result.rankings[-1].measure
        return render_paper_table(result, study.datasets, study.optimizers, measure, markup)


@router.get("/{id}/history", responses=describe_errors(404, 409))
def get_study_history(id: str, database: DatabaseDependency) -> Curves:
    """Return each optimizer's median convergence curve on each dataset, with its quartiles."""
    with database.open_read_session() as session:
        study = get_record(session, StudyRecord, id)
        return study.require_output(study.curves)
