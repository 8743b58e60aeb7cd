"""Git repositories, local and over HTTP."""

import subprocess

import pytest

from findry.access.viewers import OWNER
from findry.administration.suppressing import suppress
from findry.errors import UsageError
from findry.model import Contributor
from findry.sources.git import Repository
from findry.sources.protocol import Item
from findry.store.layout import MARKER
from tests.sources.contract import NAME, SECRET, Contract, Credentials, Driver, found, sync
from tests.support.folders import ids
from tests.support.git import TOKEN, GitRepository, serving_git


@pytest.fixture
def repository(tmp_path):
    return GitRepository(tmp_path / "handbook")


@pytest.fixture
def index(workspace, repository):
    def index(**options):
        [report] = workspace.index(f"git+{repository.path}", name=NAME, options=options)
        assert not report.failures
        return report

    return index


def document(workspace, key):
    return workspace.view(OWNER).document(NAME, key)


class GitDriver(Driver):
    secret = TOKEN
    proves_emptiness = True

    def __init__(self, repository, server):
        self.repository, self.server = repository, server
        self.target, self.options = f"git+{server.url}/handbook", {"token": f"env:{SECRET}"}

    def put(self, name, text):
        self.repository.commit({f"docs/{name}.md": text})

    def delete(self, name):
        self.repository.commit({f"docs/{name}.md": None})

    def go_down(self):
        self.server.root = self.server.root / "unmounted"

    def come_back(self):
        self.server.root = self.server.root.parent

    def is_url_of(self, name, url):
        return url == f"{self.server.url}/handbook/blob/main/docs/{name}.md"


class TestRemote(Contract, Credentials):
    @pytest.fixture
    def driver(self, repository, tmp_path):
        with serving_git(tmp_path) as server:
            yield GitDriver(repository, server)

    def test_the_token_is_in_no_command_line(self, workspace, driver, filled, monkeypatch):
        commands, start = [], subprocess.Popen.__init__

        def watched(process, command, **options):
            commands.append(" ".join(map(str, command)))
            start(process, command, **options)

        monkeypatch.setattr(subprocess.Popen, "__init__", watched)
        assert driver.index(workspace).documents
        encoded = driver.server.authorisations[0].removeprefix("Basic ")
        assert any("fetch" in command for command in commands)
        assert not [command for command in commands if TOKEN in command or encoded in command]

    def test_the_token_does_not_follow_a_redirect(self, workspace, driver, filled, tmp_path):
        with serving_git(tmp_path) as elsewhere:
            driver.server.moved_to = elsewhere.url
            assert "302" in driver.index(workspace).problem
            assert elsewhere.authorisations == []

    def test_removing_the_source_removes_its_clone(self, workspace, indexed):
        assert list(workspace.layout.data.rglob("objects"))
        workspace.remove(NAME)
        assert not list(workspace.layout.data.rglob("objects"))


def test_a_commit_is_found_with_its_authors_and_reviewers(workspace, repository, index):
    message = (
        "Retry the flamingo upload\n\nThe gateway drops idle connections.\n\n"
        "Reviewed-by: Ngozi Okafor <ngozi@example.org>\nacked-by: Bo <bo@example.org> # for the gateway\n"
        "Co-authored-by: Zoë Müller <zoe@example.org>\nSigned-off-by: Maintainer <m@example.org>\nFixes: BUG-17"
    )
    commit = repository.commit({"src/upload.py": "RETRIES = 3"}, message, "--date=2024-03-04T10:00:00Z")
    index()
    [hit] = workspace.search("idle gateway").hits
    assert (hit.id, hit.title, hit.type, hit.date.year) == (commit, "Retry the flamingo upload", "commit", 2024)
    assert document(workspace, commit).people == [
        Contributor("Ann Lee", "ann@example.org", "author"),
        Contributor("Ngozi Okafor", "ngozi@example.org", "reviewer"),
        Contributor("Bo", "bo@example.org", "reviewer"),
        Contributor("Zoë Müller", "zoe@example.org", "author"),
    ]
    for query in ("BUG-17", commit[:7], "file:src/upload.py"):
        assert ids(workspace.search(query)) == [commit]


def test_a_file_has_the_date_and_editor_of_its_last_commit(workspace, repository, index):
    repository.commit({"a.txt": "First.", "b.txt": "Second."}, "One", "--date=2020-01-01T00:00:00Z")
    repository.commit({"b.txt": "Third."}, "Two", "--date=2022-01-01T00:00:00Z", "--author=Bo <bo@example.org>")
    repository.commit({}, "")
    index()
    one, other = document(workspace, "a.txt"), document(workspace, "b.txt")
    assert (one.date, one.people) == (1577836800, [Contributor("Ann Lee", "ann@example.org", "editor")])
    assert (other.date, other.people) == (1640995200, [Contributor("Bo", "bo@example.org", "editor")])


def test_a_sync_reads_only_the_new_commits_and_changed_files(workspace, repository, index):
    for number in range(4):
        repository.commit({f"{number}.txt": f"File {number}."})
    index()
    repository.commit({"0.txt": "Changed."})
    report = sync(workspace)
    assert (report.listed, report.queued, report.documents) == (4 + 1, 2, 4 + 5)


def test_what_a_force_push_removes_is_gone(workspace, repository, index):
    repository.commit({"a.txt": "Plain."}, "Add the albatross")
    repository.commit({"b.txt": "The barracuda key."}, "Add the cormorant")
    index()
    assert found(workspace) == [1, 1, 1]
    repository.git("reset", "--hard", "HEAD~")
    repository.commit({}, "Add the dragonfly")
    sync(workspace)
    assert found(workspace) + found(workspace, "dragonfly") == [1, 0, 0, 1]


def test_only_the_chosen_branch_is_read_and_commits_can_be_left_out(workspace, repository, index):
    repository.commit({"a.txt": "An albatross."}, "Add a cormorant")
    repository.git("switch", "--create", "release/2")
    repository.commit({"a.txt": "A barracuda."})
    repository.git("switch", "main")
    (repository.path / "a.txt").write_text("An uncommitted barracuda.")
    index()
    assert found(workspace) == [1, 0, 1]
    index(branch="release/2", commits=False)
    assert found(workspace) == [0, 1, 0]
    [report] = workspace.index(f"git+{repository.path}", options={"branch": "nightly"})
    assert "no branch nightly" in report.problem


def test_awkward_names_are_read_and_links_and_hidden_files_are_not(workspace, repository, index, tmp_path):
    (tmp_path / "outside.txt").write_text("Flamingo outside.")
    (repository.path / "link.txt").symlink_to(tmp_path / "outside.txt")
    names = ["two\nlines.txt", 'größe "x".txt', "-dash.txt", "a#b?.txt"]
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:flamingo\nsize 1\n"
    repository.commit({name: f"Flamingo {name}" for name in [*names, ".env"]} | {"big.psd": pointer, "empty": ""})
    assert index().excluded == 3
    assert sorted(ids(workspace.search("flamingo", collapse=False))) == sorted(names)


def test_a_workspace_s_data_is_left_out(workspace, repository, index):
    names = [f"data/{MARKER}", "data/audit-2030-01.txt", "data/queries/day.txt", "database.txt"]
    repository.commit(dict.fromkeys(names, "Flamingo."))
    index()
    assert ids(workspace.search("flamingo", collapse=False)) == ["database.txt"]


def test_a_commit_does_not_name_a_file_that_is_excluded(workspace, repository, index):
    repository.commit({"plan.txt": "A plan.", "layoffs/flamingo.txt": "Names."})
    index(exclude=["layoffs/"])
    assert found(workspace, "flamingo", "file:layoffs/flamingo.txt", "type:commit file:plan.txt") == [0, 0, 1]


def test_a_purged_file_is_not_kept_in_a_clone_even_from_the_history(workspace, repository, index):
    repository.commit({"plan.txt": "A plan.", "pay.txt": "Flamingo."})
    index()
    assert [*workspace.layout.sources.glob("*/cache/clone")]
    suppress(workspace, OWNER, "pay.txt", purge=True)
    workspace.purge()
    for change in ({"plan.txt": "An albatross."}, {"pay.txt": None}):
        repository.commit(change)
        index()
        assert found(workspace, "albatross", "flamingo") == [1, 0]
        assert not [*workspace.layout.sources.glob("*/cache/clone")]


def test_a_purge_in_another_source_does_not_cost_the_clone(workspace, repository, index, folder):
    workspace.index(folder.write("hr/pay.txt", "Flamingo.").parent, name="hr")
    suppress(workspace, OWNER, "pay.txt", "hr", purge=True)
    repository.commit({"pay.txt": "How we pay."})
    index()
    assert [*workspace.layout.sources.glob("*/cache/clone")]


def test_a_repository_s_hooks_and_configured_programs_are_never_run(workspace, repository, index, tmp_path):
    repository.commit({"a.txt": "An albatross.", ".gitattributes": "* diff=own filter=own"})
    (program := tmp_path / "program").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    for key in ("core.fsmonitor", "diff.own.textconv", "filter.own.smudge", "uploadpack.packObjectsHook"):
        repository.git("config", key, program)
    for hook in ("reference-transaction", "post-checkout", "pre-auto-gc"):
        (repository.path / ".git" / "hooks" / hook).symlink_to(program)
    index()
    assert found(workspace, "albatross") == [1]
    assert not (tmp_path / "ran").exists()
    repository.git("status")
    assert (tmp_path / "ran").exists()


def test_shallow_clones_and_sha256_repositories_are_read(workspace, tmp_path):
    full = GitRepository(tmp_path / "full", "--object-format=sha256")
    full.commit({"a.txt": "An albatross."}, "Add a cormorant")
    full.commit({"b.txt": "A barracuda."})
    full.git("clone", "--bare", "--depth=1", full.path.as_uri(), tmp_path / "shallow.git")
    [report] = workspace.index(tmp_path / "shallow.git")
    assert (report.source, report.problem, found(workspace)) == ("shallow", "", [1, 1, 0])


def test_a_commit_can_be_read_again_by_itself(repository, tmp_path):
    commit = repository.commit({}, "Add a cormorant")
    with Repository(Repository.settings_for(str(repository.path))) as source:
        source.cache = tmp_path / "cache"
        assert b"cormorant" in source.open(Item(commit, source.settings.url_of_commit(commit)), None).body


def test_a_folder_that_is_no_repository_is_named(workspace, tmp_path):
    assert "not appear to be a git repository" in workspace.index(f"git+{tmp_path}")[0].problem


@pytest.mark.parametrize(
    ("target", "home"),
    [
        ("git@git.example.org:team/docs.git", "https://git.example.org/team/docs"),
        ("git+ssh://git@git.example.org:2222/team/docs", "https://git.example.org/team/docs"),
        ("https://git.example.org:8443/team/docs.git/", "https://git.example.org:8443/team/docs"),
    ],
)
def test_results_open_in_the_server_s_web_pages(target, home):
    settings = Repository.settings_for(target)
    assert settings.url_of_file("main", "a.md") == f"{home}/blob/main/a.md"
    assert settings.url_of_commit("abc") == f"{home}/commit/abc"


@pytest.mark.parametrize(
    "target", ["https://hunter2@127.0.0.1/a.git", "git+https://ann:hunter2@127.0.0.1/a", "git+ftp://127.0.0.1/a"]
)
def test_a_token_in_the_url_or_an_unknown_transport_is_refused(workspace, target):
    with pytest.raises(UsageError) as refusal:
        workspace.index(target)
    assert "hunter2" not in str(refusal.value) + workspace.settings_file.path.read_text()
