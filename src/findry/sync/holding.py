"""Holding a source whose repository shuts Findry out, and releasing one once a sync has brought it up to date."""

from findry.access.rules import NOBODY
from findry.errors import Cause
from findry.store.holds import Hold, forget_unconfirmed, hold, read_holds, release
from findry.store.items import SourceItems
from findry.store.sources import stored_sources
from findry.store.types import Connection
from findry.sync.report import SyncReport
from findry.sync.writer import SourceWriter


def hold_if_refused(connection: Connection, report: SyncReport) -> None:
    """Hide a source whose repository refused it. Its access may have been ended on purpose."""
    stored = stored_sources(connection).get(report.source)
    is_refused = report.cause in (Cause.CREDENTIALS, Cause.DENIED)
    if is_refused and stored and not SourceItems(connection, stored.id).is_empty():
        if report.source not in read_holds(connection):
            hold(connection, [report.source], Hold.REFUSED)
        report.notes.append("Only the owner finds its documents until the repository lets Findry in again.")


def release_if_admitted(writer: SourceWriter) -> None:
    """End the hold after a refusal, once a listing has succeeded and so has applied any restrictions."""
    if not writer.report.problem and read_holds(writer.connection).get(writer.report.source) is Hold.REFUSED:
        release(writer.connection, writer.report.source)


def release_if_current(writer: SourceWriter) -> None:
    """End the hold on a source that has been read to its end. What could not be examined in it stays hidden."""
    report, connection = writer.report, writer.connection
    # A refusal that is on record now came after this sync's listing, in a refresh.
    is_stale = read_holds(connection).get(report.source) in (Hold.RESTORED, Hold.NO_ROOM)
    if not report.problem and is_stale and not writer.items.queue_length():
        writer.restrict(dict.fromkeys(forget_unconfirmed(connection, writer.source_id), NOBODY))
        writer.publisher.publish()
        release(connection, report.source)
