"""Chunks of a job's encoding for workers to share, estimated embeddings, and an index of a message's copies."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "encoding_chunks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("corpus_id", sa.Text(), nullable=False),
        sa.Column("encoder", sa.Text(), nullable=False),
        sa.Column("encoder_revision", sa.Text(), nullable=False),
        sa.Column("is_exact", sa.Boolean(), nullable=False),
        sa.Column("characters", sa.Integer(), nullable=False),
        sa.Column("is_taken", sa.Boolean(), nullable=False),
        sa.Column("texts", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name=op.f("fk_encoding_chunks_job_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_encoding_chunks")),
    )
    op.create_index(op.f("ix_encoding_chunks_job_id"), "encoding_chunks", ["job_id"])
    op.add_column("embedding_chunks", sa.Column("is_estimate", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index(op.f("ix_assignments_vector_key_job_id"), "assignments", ["vector_key", "job_id"])
