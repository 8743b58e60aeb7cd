"""Gmail, whose folders are labels: one message lies in many, and all downloads count against a daily limit."""

from collections.abc import Iterator
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from findry import limits
from findry.sources.budget import DAY_SECONDS, Limit
from findry.sources.imap.folders import Folder
from findry.sources.imap.session import Session
from findry.sources.memo import keep, recall

CAPABILITY = "X-GM-EXT-1"
DOWNLOADS = Limit(1000 * limits.MEGABYTE, 1000 * limits.MEGABYTE / DAY_SECONDS)
"""At most 2,000 MB in any day. Google suspends IMAP at 2,500, and the owner's own mail programs count too."""
_IDS_AT_ONCE = 1000
_VIEWS = {"all", "important", "flagged"}
"""Gmail's own selections. Leaving one out says nothing against the messages in it."""
_APART = {"trash", "junk"}
"""What lies in these is in no other folder."""


class Labels:
    """Gives each message to one folder, and to none if it has a label that is left out."""

    def __init__(self, session: Session, chosen: list[Folder], skipped: list[Folder], cache: Path) -> None:
        self._session, self._cache = session, cache
        self._barred = [each for each in skipped if each.holds_messages and not each.flags & (_VIEWS | _APART)]
        everything = [each for each in chosen if "all" in each.flags]
        # A person can hide All Mail from IMAP, and a target can name one label.
        self.folders = everything + [each for each in chosen if each.flags & _APART] if everything else chosen
        self._taken: set[int] | None = None

    def unclaimed(self, folder: Folder) -> tuple[int, list[int]]:
        """Return the folder's UIDVALIDITY, and the UIDs of the messages that no earlier folder has."""
        if self._taken is None:
            self._taken = {message for each in self._barred for message in self._ids(each)[1].values()}
        validity, ids = self._ids(folder)
        uids = [uid for uid, message in ids.items() if message not in self._taken]
        self._taken.update(ids.values())
        return validity, uids

    def _ids(self, folder: Folder) -> tuple[int, dict[int, int]]:
        """Return Gmail's own id of each message, by UID. They are kept, since asking for them is a download too."""
        validity, uids = self._session.messages(folder)
        path = self._cache / f"label-{xxh3_64_hexdigest(folder.wire_name)}.msgpack"
        kept_validity, kept = recall(path, tuple[int, dict[int, int]]) or (0, {})
        known = kept if kept_validity == validity else {}
        if new := dict(self._fetch_ids(folder, validity, [uid for uid in uids if uid not in known])):
            known |= new
        ids = {uid: known[uid] for uid in uids if uid in known}
        if new:
            keep(path, (validity, ids), older_will_do=True)
        return validity, ids

    def _fetch_ids(self, folder: Folder, validity: int, uids: list[int]) -> Iterator[tuple[int, int]]:
        for start in range(0, len(uids), _IDS_AT_ONCE):
            found = self._session.fetch(folder, validity, uids[start : start + _IDS_AT_ONCE], ["X-GM-MSGID"])
            yield from ((uid, each[b"X-GM-MSGID"]) for uid, each in found.items() if b"X-GM-MSGID" in each)
