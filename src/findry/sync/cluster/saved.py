"""The backup of a cluster, once it is unpacked. Its catalog is then an SQLite file."""

import msgspec

from findry.search.meaning.published import models_folder, published_in
from findry.settings import SettingsFile
from findry.store.carrying import drop_shared
from findry.store.cluster.layout import SharedLayout
from findry.store.layout import Layout, copy_logs
from findry.store.types import Catalog


def make_embedded(layout: Layout, copy: Catalog) -> None:
    """Move what the nodes shared through the catalog back into the workspace's folder."""
    shared, file = SharedLayout(layout.root, copy, ""), SettingsFile(layout.root)
    copy_logs(shared, layout)
    if published := published_in(copy):
        shared.local_copy(models_folder(shared) / str(published.model))
    with file.editing() as document:
        del document["engine"]
        document.pop("cluster", None)
    file.write("sources", {name: msgspec.json.decode(table) for name, table in shared.records("sources").items()})
    drop_shared(copy)
