"""Findry's server on loopback: in a thread, which is quick, or as the command that users run."""

import re
import socket
import ssl
import subprocess
import time
from contextlib import contextmanager
from threading import Thread

import httpx
import jinja2
import tomlkit
import uvicorn

from findry.web.app import create_app
from findry.web.owner_link import address_file, owner_link
from findry.web.site import Site

PASSWORD = "correct horse battery"
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class _CompiledTemplates(jinja2.BytecodeCache):
    """Each server would compile the same templates again."""

    def __init__(self):
        self._code = {}

    def load_bytecode(self, bucket):
        bucket.code = self._code.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket):
        self._code[bucket.key, bucket.checksum] = bucket.code


_TEMPLATES = _CompiledTemplates()


def configure(workspace, **tables):
    """Replace tables of findry.toml."""
    path = workspace.settings_file.path
    document = tomlkit.parse(path.read_text())
    document.update(tables)
    draft = path.with_suffix(".test")
    draft.write_text(tomlkit.dumps(document))
    draft.replace(path)


def eventually(check, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Visitor(httpx.Client):
    """Keeps cookies and sends its origin, as a browser does."""

    def __init__(self, url, headers=(), verify=_TLS, **options):
        sent = {"origin": "/".join(url.split("/")[:3]), **dict(headers)}
        # A connection that has been idle may be one that the server is just closing.
        options["limits"] = httpx.Limits(keepalive_expiry=0.5)
        super().__init__(base_url=url, headers=sent, verify=verify, trust_env=False, timeout=120, **options)

    def sign_in(self, name, password=PASSWORD, **parameters):
        return self.post("/sign-in", params=parameters, data={"name": name, "password": password})

    def finds(self, query):
        """The sorted ids of the results, or the status of a refusal."""
        response = self.get("/api/search", params={"q": query, "limit": 100})
        return sorted(hit["id"] for hit in response.json()["hits"]) if response.is_success else response.status_code


class Server:
    def __init__(self, workspace, url):
        self.workspace, self.url, self._visitors = workspace, url, []

    def visitor(self, **options):
        self._visitors.append(Visitor(self.url, **options))
        return self._visitors[-1]

    def owner(self):
        visitor = self.visitor()
        assert visitor.get(owner_link(self.workspace)).status_code == 303
        return visitor

    def signed_in(self, name, password=PASSWORD):
        visitor = self.visitor()
        response = visitor.sign_in(name, password)
        assert response.status_code == 303, response.text
        return visitor

    def bearer(self, token):
        return self.visitor(headers={"authorization": f"Bearer {token}"})

    def close(self):
        for visitor in self._visitors:
            visitor.close()


@contextmanager
def serving(workspace, port=0):
    """Runs no background jobs."""
    config = uvicorn.Config(
        create_app(site := Site(workspace)),
        lifespan="off",
        ws="none",
        log_config=None,
        proxy_headers=False,
        timeout_keep_alive=900,
    )
    site.templates._environment.bytecode_cache = _TEMPLATES
    running = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", port)) as listener:
        server = Server(workspace, f"http://127.0.0.1:{listener.getsockname()[1]}")
        address_file(workspace).write_text(server.url)
        thread = Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            yield server
        finally:
            server.close()
            running.should_exit = True
            thread.join()
            site.searchers.close()


@contextmanager
def serve_command(findry, workspace, *arguments):
    """`findry serve` on a free port. The server also has `link`, `process` and `log`, the path of its messages."""
    log = workspace.layout.root.with_name("serve.log")
    with log.open("w") as messages:
        process = subprocess.Popen([*findry.start, "serve", "--port", "0", *arguments], stderr=messages)
    try:
        eventually(lambda: "Serving on" in log.read_text() or process.poll() is not None)
        found = re.search(r"(http\S+)/sign-in\?token=\S+", log.read_text())
        assert found, log.read_text()
        server = Server(workspace, found[1])
        server.link, server.process, server.log = found[0], process, log
        yield server
        server.close()
    finally:
        process.terminate()
        process.wait(60)
    assert "Traceback" not in log.read_text(), log.read_text()


def index_records(workspace, folder, **readers):
    """A document for each keyword: its id, and who may read it. Each has the word `plan`."""
    records = [{"id": key, "title": key, "text": f"plan {key}", "readers": names} for key, names in readers.items()]
    workspace.index(folder.write_records("plans.jsonl", records), name="plans")
