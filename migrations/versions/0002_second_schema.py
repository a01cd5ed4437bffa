"""From the schema of 0.1.0."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade():
    op.add_column("datasets", sa.Column("subjects", sa.LargeBinary(), nullable=True))
    op.add_column("jobs", sa.Column("selections", sa.Text(), nullable=True))
    op.create_index(op.f("ix_jobs_dataset_sha256"), "jobs", ["dataset_sha256"])
    op.add_column("studies", sa.Column("selections", sa.Text(), nullable=True))
    op.add_column("models", sa.Column("cut_short", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("models", sa.Column("warnings", sa.Text(), server_default="[]", nullable=False))
    _give_models_their_jobs_warnings()
    for table in ("jobs", "models"):
        op.add_column(table, sa.Column("held_out_rmse", sa.Double(), nullable=True))
    op.add_column("aliases", sa.Column("earlier", sa.Text(), server_default="[]", nullable=False))
    op.add_column("fits", sa.Column("crashes", sa.Integer(), server_default="0", nullable=False))
    op.add_column("tasks", sa.Column("lane", sa.Integer(), nullable=True))
    op.add_column("tasks", sa.Column("due_at", sa.Double(), nullable=True))
    op.create_index(op.f("ix_tasks_lane_due_at_id"), "tasks", ["lane", "due_at", "id"])
    batches = op.create_table(
        "batches",
        sa.Column("task_id", sa.String(), nullable=False),
        sa.Column("first", sa.Integer(), nullable=False),
        sa.Column("stop", sa.Integer(), nullable=False),
        sa.Column("worker_id", sa.String(), nullable=True),
        sa.Column("computing", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("fk_batches_task_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("task_id", "first", name=op.f("pk_batches")),
    )
    op.create_index(op.f("ix_batches_worker_id_task_id_first"), "batches", ["worker_id", "task_id", "first"])
    _queue_unfinished_tasks(batches)


def _queue_unfinished_tasks(batches):
    """Of their fits' length, all that is known is that those which share a batch are short."""
    unfinished = "WHERE status IN ('queued', 'running')"
    op.execute(f"UPDATE tasks SET lane = CASE WHEN batch_size > 1 THEN 0 ELSE 1 END, due_at = 0 {unfinished}")
    for id, count, size in (
        op.get_bind().execute(sa.text(f"SELECT id, fit_count, batch_size FROM tasks {unfinished}")).all()
    ):
        rows = [{"first": first, "stop": min(first + size, count)} for first in range(0, count, size)]
        op.bulk_insert(batches, [row | {"task_id": id, "computing": False} for row in rows])


def _give_models_their_jobs_warnings():
    connection = op.get_bind()
    for job_id in connection.scalars(sa.text("SELECT id FROM jobs WHERE model_id IS NOT NULL")).all():
        job = connection.execute(sa.text("SELECT model_id, settings, result FROM jobs WHERE id = :id"), {"id": job_id})
        model_id, settings, result = job.one()
        settings, result = json.loads(settings), json.loads(result)
        is_unrefined = settings.get("refine", False) and result["refinement"] is None
        cut_short = is_unrefined or result["search"]["stopped_by"] == "cancelled"
        warnings = ["This model was cut short, so no held-out score describes it."] * cut_short + result["warnings"]
        connection.execute(
            sa.text("UPDATE models SET cut_short = :cut_short, warnings = :warnings WHERE id = :id"),
            {"id": model_id, "cut_short": cut_short, "warnings": json.dumps(warnings)},
        )
