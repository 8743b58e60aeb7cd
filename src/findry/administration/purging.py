"""Erasing what is stored of purged documents. They are already hidden, and an interrupted purge is done again."""

import shutil

from msgspec.structs import replace

from findry.access.viewers import OWNER
from findry.answers import conversations
from findry.core import Core
from findry.evaluation.scratch import remove_abandoned
from findry.identity import audit
from findry.search.meaning.embedding import prune
from findry.search.visibility.suppressed import covered_ids
from findry.store.entries import write_entry
from findry.store.purging import compact, withdraw_covered
from findry.store.suppressions import KIND, Suppression, SuppressionMatcher, read_suppressions


def pending_purges(workspace: Core) -> dict[str, Suppression]:
    with workspace.catalog.connect() as connection:
        return {key: each for key, each in read_suppressions(connection).items() if each.purge == "pending"}


@audit.audited("purge")
def purge(workspace: Core) -> int:
    """Erase the stored text of what is suppressed with `purge`, and return the number of documents."""
    if not (pending := pending_purges(workspace)):
        return 0
    with workspace.exclusively():
        # First publish whatever an interrupted sync stored, so that the snapshot has it all.
        with workspace.syncing() as sync:
            sync.publish()
        pending = pending_purges(workspace)
        count = _withdraw(workspace, SuppressionMatcher(pending.values()))
        with workspace.syncing() as sync:
            sync.publish()
        # An index only marks an entry as deleted. Its words go with the files.
        with workspace.syncing(afresh=True) as sync:
            sync.rebuild()
        prune(workspace, workspace.view)
        compact(workspace.catalog)
        _remove_copies(workspace)
        with workspace.catalog.begin() as connection:
            for key, each in read_suppressions(connection).items():
                if key in pending:
                    write_entry(connection, KIND, key, replace(each, purge="done"))
    return count


def _withdraw(workspace: Core, cover: SuppressionMatcher) -> int:
    ids = covered_ids(workspace.view(OWNER).visible, cover).tolist()
    with workspace.catalog.begin() as connection:
        for source_id in withdraw_covered(connection, ids, cover):
            # Remembered OCR and speech, and a Git clone, are filed by content: what is purged cannot be picked out.
            shutil.rmtree(workspace.layout.of_source(source_id), ignore_errors=True)
    return len(ids)


def _remove_copies(workspace: Core) -> None:
    """Remove the copies of the catalog and the index that Findry made unasked, and the kept conversations."""
    remove_abandoned(workspace.layout.data)
    conversations.forget_all(workspace.layout)
    for unfinished in workspace.layout.root.glob(".restoring-*"):
        shutil.rmtree(unfinished)
    for backup in workspace.layout.data.glob("before-migration-*.tar"):
        backup.unlink()
    if workspace.layout.is_shared:
        from findry.sync.cluster.purging import erase_leftovers

        erase_leftovers(workspace, workspace.engine)
