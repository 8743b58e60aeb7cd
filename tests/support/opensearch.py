"""Two real OpenSearch nodes and PostgreSQL with pgvector, on loopback.

A test module that imports `cluster_workspace` sets `pytestmark = IN_CLUSTER_GROUP`, so that one process runs them all.
"""

import atexit
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import pytest
import tomlkit
import urllib3

from findry import Workspace
from tests.support.folders import SCRATCH
from tests.support.postgresql import running_postgresql
from tests.support.programs import free_port, require

IN_CLUSTER_GROUP = pytest.mark.xdist_group("cluster")
TOOLS = Path(os.environ.get("FINDRY_TOOLS", "/opt/findry-tools"))

_CONFIGURATION = """
cluster.name: {cluster}
node.name: {name}
node.roles: [{roles}]
path.data: {folder}/data
path.logs: {folder}/logs
network.host: 127.0.0.1
http.port: {port}
transport.port: {transport}
discovery.seed_hosts: ["127.0.0.1:{seed}"]
cluster.initial_cluster_manager_nodes: [first]
cluster.routing.allocation.disk.threshold_enabled: false
"""
_JAVA_OPTIONS = "-Xms512m\n-Xmx512m\n-XX:+UseSerialGC\n-XX:TieredStopAtLevel=1\n"


class Node:
    def __init__(self, folder, cluster, seed=None, java_options=_JAVA_OPTIONS):
        """The first node, which has no `seed`, is the one that manages the cluster."""
        self._program = Path(require("opensearch", str(TOOLS / "opensearch/bin"))).resolve()
        home, self._folder = self._program.parent.parent, folder
        (home / "plugins").mkdir(exist_ok=True)
        port, self.transport = free_port(), free_port()
        self.url = f"http://127.0.0.1:{port}"
        config = shutil.copytree(home / "config", folder / "config", dirs_exist_ok=True)
        name, roles = ("second", "data") if seed else ("first", "data, cluster_manager")
        ports = {"port": port, "transport": self.transport, "seed": seed or self.transport}
        settings = _CONFIGURATION.format(cluster=cluster, name=name, roles=roles, folder=folder, **ports)
        (config / "opensearch.yml").write_text(settings)
        needed = [line for line in (config / "jvm.options").read_text().splitlines() if _is_needed(line)]
        (config / "jvm.options").write_text(java_options + "\n".join(needed))
        # It refuses to run as root.
        self._account = {"user": "nobody"} if os.geteuid() == 0 else {}
        for path in [folder, *folder.rglob("*")] if self._account else ():
            shutil.chown(path, "nobody")
        self.start()

    def start(self):
        java = TOOLS / "opensearch/lib/jvm"
        environment = {"OPENSEARCH_PATH_CONF": str(self._folder / "config"), "OPENSEARCH_TMPDIR": str(self._folder)}
        environment |= {"PATH": os.environ["PATH"]} | ({"OPENSEARCH_JAVA_HOME": str(java)} if java.exists() else {})
        with open(self._folder / "output", "ab") as log:
            self._process = subprocess.Popen([self._program], env=environment, stdout=log, stderr=log, **self._account)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def check(self):
        assert self._process.poll() is None, (self._folder / "output").read_text()[-3000:]


def _is_needed(option):
    return any(word in option for word in ("javaagent", "--add-", "java.io.tmpdir", "native-access"))


class Servers:
    def __init__(self, nodes, postgresql):
        self.nodes, self.postgresql = nodes, postgresql
        self.urls = [node.url for node in nodes]

    def ask(self, method, path, body=None):
        return urllib3.request(method, self.urls[0] + path, json=body, timeout=120, retries=False).json()

    def wait_until_whole(self):
        deadline = time.monotonic() + 240
        while time.monotonic() < deadline:
            for node in self.nodes:
                node.check()
            with suppress(urllib3.exceptions.HTTPError):
                health = self.ask("GET", "/_cluster/health?wait_for_nodes=2&wait_for_status=green&timeout=2s")
                if health.get("timed_out") is False:
                    return
            time.sleep(0.3)
        pytest.fail("The OpenSearch nodes did not form a cluster.")

    def settings(self, **cluster):
        """Those of a new, empty cluster workspace."""
        return {"catalog": self.postgresql.new_database(), "engine": self.urls, "cluster": cluster}


@contextmanager
def running_servers():
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="findry-opensearch-", dir=SCRATCH)))
        folder.chmod(0o755)
        first = Node(folder / "first", folder.name)
        running.callback(first.kill)
        second = Node(folder / "second", folder.name, first.transport)
        running.callback(second.kill)
        programs = TOOLS / "pgvector/bin"
        if not programs.exists():
            pytest.skip("PostgreSQL with pgvector is not installed")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", str(programs), prepend=os.pathsep)
            postgresql = running.enter_context(running_postgresql())
        found = Servers([first, second], postgresql)
        found.wait_until_whole()
        yield found


@cache
def servers():
    """Started once. A fixture would start them again for each module that imports it."""
    running = ExitStack()
    atexit.register(running.close)
    return running.enter_context(running_servers())


def node_at(folder, settings):
    """A workspace folder with these settings, as each machine of a cluster has one."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "findry.toml").write_text(tomlkit.dumps(settings))
    return Workspace(folder)


@pytest.fixture
def cluster_workspace(tmp_path):
    """In the same folder as `workspace`, so that the `findry` fixture works on it."""
    with node_at(tmp_path / "workspace", servers().settings()) as workspace:
        yield workspace
        workspace.engine.drop_all()
