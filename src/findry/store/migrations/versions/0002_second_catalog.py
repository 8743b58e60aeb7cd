"""The changes since release 0.1.0."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for table in ("sources", "items"):
        op.add_column(table, sa.Column("cause", sa.Text, nullable=False, server_default=""))
    op.execute("UPDATE items SET cause = 'redirect' WHERE reason LIKE '%redirects to%'")
    op.drop_index("ix_items_container_id", "items")
    op.create_index("ix_items_container", "items", ["container_id", "formats"])
    has_problem = sa.text("problem != ''")
    op.create_index(
        "ix_documents_problem", "documents", ["source_id"], sqlite_where=has_problem, postgresql_where=has_problem
    )
    op.create_table(
        "sightings",
        sa.Column("suppression", sa.Text, primary_key=True),
        sa.Column("item_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("place", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("source_id", sa.BigInteger, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("name", sa.BigInteger, nullable=False),
        sa.Column("text", sa.BigInteger, nullable=False),
        sa.Column("depth", sa.Integer, nullable=False),
    )
