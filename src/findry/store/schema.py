"""The tables as they are now. A change here needs a migration, and a new `REVISION`."""

from enum import IntEnum, StrEnum

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    event,
    literal_column,
)

REVISION = "0002"

metadata = MetaData()
# Only a column declared INTEGER is SQLite's row id, which needs no second index.
Id = BigInteger().with_variant(Integer, "sqlite")


class Fate(StrEnum):
    WAITING = "waiting"
    INDEXED = "indexed"
    FAILED = "failed"
    EXCLUDED = "excluded"
    MOVED = "moved"
    GONE = "gone"


class Standing(IntEnum):
    """A document's row never changes but for this. An edit adds a new row and retires the old one."""

    CURRENT = 0
    REPLACED = 1
    """Still shown, until its successor is published."""
    WITHDRAWN = 2
    """Deleted or restricted: hidden at once."""


state = Table(
    "state",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    # Rises whenever readers must look again.
    Column("generation", BigInteger, nullable=False),
    Column("last_id", BigInteger, nullable=False),
    Column("index_name", Text),
    Column("analysis_name", Text),
)

sources = Table(
    "sources",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("options_digest", BigInteger),
    Column("synced_at", BigInteger),
    Column("problem", Text, nullable=False),
    Column("cause", Text, nullable=False, server_default=""),
)

rules = Table(
    "rules",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("source_id", BigInteger, nullable=False),
    # JSON. It is `null` where the repository has no rule.
    Column("lists", Text, nullable=False),
)

memberships = Table(
    "memberships",
    metadata,
    Column("source_id", BigInteger, nullable=False, index=True),
    Column("group_name", Text, nullable=False),
    Column("member", Text, nullable=False),
)

containers = Table(
    "containers",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("source_id", BigInteger, nullable=False),
    Column("parent_id", BigInteger, index=True),
    Column("key", Text, nullable=False),
    Column("rule_id", BigInteger, nullable=False),
    Column("cursor", Text),
    Column("problem", Text, nullable=False),
)

items = Table(
    "items",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("source_id", BigInteger, nullable=False),
    Column("container_id", BigInteger, nullable=False),
    Column("key", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("address", BigInteger, nullable=False, index=True),
    Column("version", Text),
    Column("rule_id", BigInteger, nullable=False),
    Column("depth", Integer, nullable=False),
    Column("content", LargeBinary),
    # Its place in the queue, or null.
    Column("queued", BigInteger),
    Column("validator", Text),
    Column("formats", Text, nullable=False),
    Column("waits_for", Text, nullable=False),
    Column("fate", Text, nullable=False),
    # For a moved item, the URL that it stands for.
    Column("reason", Text, nullable=False),
    # The reason's `Cause`.
    Column("cause", Text, nullable=False, server_default=""),
)
Index("ix_items_container", items.c.container_id, items.c.formats)
Index("ix_items_queued", items.c.source_id, items.c.queued)
Index("ix_items_fate", items.c.source_id, items.c.fate, items.c.waits_for)

documents = Table(
    "documents",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("source_id", BigInteger, nullable=False),
    Column("item_id", BigInteger, nullable=False, index=True),
    Column("rule_id", BigInteger, nullable=False),
    Column("part", BigInteger, nullable=False),
    # The `id` of results.
    Column("key", Text, nullable=False),
    Column("digest", BigInteger, nullable=False),
    # Not yet in the published index.
    Column("pending", Boolean, nullable=False),
    Column("standing", SmallInteger, nullable=False),
    Column("problem", Text, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Column("links", LargeBinary, nullable=False),
)
Index("ix_documents_state", documents.c.standing, documents.c.pending, documents.c.source_id)
HAS_PROBLEM = documents.c.problem != literal_column("''")


@event.listens_for(Index("ix_documents_problem", documents.c.source_id), "before_create")
def _index_only_problems(index: Index, connection: Connection, **_: object) -> None:
    """Naming PostgreSQL in the index itself would load its dialect, which takes a tenth of a command's start."""
    index.dialect_options[connection.dialect.name]["where"] = HAS_PROBLEM


# What people entered, such as tuned weights. It is keyed by names, and so outlives `rebuild` and `remove`.
entries = Table(
    "entries",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

anchors = Table(
    "anchors",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("address", BigInteger, nullable=False, index=True),
    Column("rule_id", BigInteger, nullable=False),
    Column("url", Text, nullable=False),
    Column("outside", Boolean, nullable=False),
    Column("texts", LargeBinary, nullable=False),
)
