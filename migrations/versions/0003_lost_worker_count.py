"""Count the workers that were lost while computing each batch."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade():
    op.add_column("batches", sa.Column("lost_worker_count", sa.Integer(), server_default="0", nullable=False))
