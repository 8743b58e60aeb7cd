"""Google Workspace: Drive and Gmail, read by a service account that acts as each person.

The manual's times are calculated from Google's price of each request. A first sync of Drive asks twice for each file,
and once for a Google file's comments. For a million files, 300,000 of them Google's own, that is 2.3 million requests
and 240 million units, at 325,000 units a minute. With no changes, a sync asks once for each group and drive. Gmail
takes a request for each message, at 6,000 units a minute, and mailboxes are read one after another.
"""

from findry.sources.google.drive import GoogleDrive
from findry.sources.google.gmail import Gmail

__all__ = ["Gmail", "GoogleDrive"]
