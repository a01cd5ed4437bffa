"""The lifecycle routes of jobs, and the list of optimizers."""

from fastapi import APIRouter

from swarmfit.learning.families.registry import JobSettings
from swarmfit.optimizers.registry import OptimizerInfo, describe_optimizers
from swarmfit.server.execution.routes import create_task_router
from swarmfit.server.http.pagination import Page
from swarmfit.server.jobs.planning import build_job_record
from swarmfit.server.jobs.records import JobRecord
from swarmfit.server.jobs.schemas import Job, JobRequest, JobSummary

router = APIRouter()
router.include_router(
    create_task_router(
        JobRecord,
        request_schema=JobRequest,
        detail_schema=Job,
        summary_schema=JobSummary,
        preview_schema=JobSettings,
        build_record=build_job_record,
        build_preview=lambda job: job.settings,
    )
)


@router.get("/optimizers", tags=["jobs"])
async def list_optimizers() -> Page[OptimizerInfo]:
    """List the available optimizers, each with its source and its parameters' defaults and ranges."""
    return Page(items=list(describe_optimizers()), next=None)
