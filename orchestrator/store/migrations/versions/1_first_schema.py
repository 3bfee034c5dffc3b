"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "campaigns",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("snapshot", sa.JSON, nullable=False),
        sa.Column("standing", sa.JSON, nullable=False),
        sa.Column("folder", sa.Text, nullable=False),
        sa.Column("folder_inode", sa.Text, nullable=False),
        sa.Column("job_prefix", sa.Text, nullable=False),
        sa.Column("epoch", sa.Integer, nullable=False),
        sa.Column("heartbeat", sa.Double, nullable=False),
        sa.Column("owner", sa.JSON),
    )
    op.create_table(
        "answers",
        sa.Column("campaign", sa.Text, sa.ForeignKey("campaigns.id"), primary_key=True),
        sa.Column("request", sa.Text, primary_key=True),
        sa.Column("accepted", sa.Boolean, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_table(
        "attempts",
        sa.Column("campaign", sa.Text, sa.ForeignKey("campaigns.id"), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("trial", sa.Integer, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("cores", sa.Integer, nullable=False),
        sa.Column("had_whole_job", sa.Boolean, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("ended_at", sa.Double),
        sa.Column("cause", sa.Text),
        sa.Column("exit_code", sa.Integer),
        sa.Column("outputs", sa.JSON),
    )
    op.create_index("attempts_by_cause", "attempts", ["campaign", "cause"])
    op.create_index("attempts_by_trial", "attempts", ["campaign", "trial", "number"], unique=True)
    op.create_table(
        "jobs",
        sa.Column("campaign", sa.Text, sa.ForeignKey("campaigns.id"), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("slots", sa.Integer, nullable=False),
        sa.Column("submitted_at", sa.Double, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Column("dismissed", sa.Boolean, nullable=False),
        sa.Column("has_claimed", sa.Boolean, nullable=False),
        sa.Column("batch_id", sa.Text),
        sa.Column("started_at", sa.Double),
        sa.Column("gone_at", sa.Double),
        sa.Column("cause", sa.Text),
    )
    op.create_index("jobs_by_state", "jobs", ["campaign", "state"])
    op.create_table(
        "offers",
        sa.Column("campaign", sa.Text, sa.ForeignKey("campaigns.id"), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("trial", sa.Integer, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("parameters", sa.JSON, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("cores", sa.Integer, nullable=False),
        sa.Column("made_at", sa.Double, nullable=False),
        sa.Column("expected_seconds", sa.Double),
    )
    op.create_table(
        "trials",
        sa.Column("campaign", sa.Text, sa.ForeignKey("campaigns.id"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("parameters", sa.JSON, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("imported", sa.Boolean, nullable=False),
        sa.Column("outputs", sa.JSON),
        sa.Column("success", sa.Boolean),
        sa.Column("cause", sa.Text),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("oldest_usable_attempt", sa.Integer, nullable=False),
        sa.Column("setbacks", sa.JSON, nullable=False),
        sa.Column("needs_whole_job", sa.Boolean, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("expected_seconds", sa.Double),
        sa.Column("forecast", sa.Double),
        sa.Column("ended_at", sa.Double),
        sa.Column("end_order", sa.Integer),
    )
    op.create_index("trials_by_state", "trials", ["campaign", "state", "imported", "success", "forecast"])
