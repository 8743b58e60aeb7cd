"""A folder of files for a test to index."""

import json
import os


def _scratch():
    """Memory if it has room and may hold programs, since waiting for the disk would take much of the tests' time."""
    if os.access("/dev/shm", os.W_OK):
        memory = os.statvfs("/dev/shm")
        if memory.f_bavail * memory.f_frsize > 4 << 30 and not memory.f_flag & os.ST_NOEXEC:
            return "/dev/shm"
    return "/tmp"


SCRATCH = _scratch()
"""Where workspaces and servers keep their data. Files whose permissions are tested stay on a disk."""


class Folder:
    def __init__(self, path):
        self.path = path
        path.mkdir()
        path.chmod(0o755)

    def __fspath__(self):
        return str(self.path)

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, content, mode=0o644):
        file = self.path / name
        for folder in reversed(file.parents):
            if not folder.exists():
                folder.mkdir()
                folder.chmod(0o755)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        file.chmod(mode)
        return file

    def write_records(self, name, records):
        return self.write(name, "".join(json.dumps(record) + "\n" for record in records))


def ids(results):
    return [hit.id for hit in results.hits]
