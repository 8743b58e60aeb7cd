"""S3 against SeaweedFS, and WebDAV against WsgiDAV."""

import json
import os
import sys
from contextlib import closing, suppress
from threading import Thread
from urllib.parse import unquote
from uuid import uuid4

import pytest

from findry.access.viewers import Viewer
from findry.errors import UsageError
from findry.sources.stores import s3
from findry.store.layout import MARKER
from tests.sources.contract import NAME, SECRET, Contract, Credentials, Driver, Refusals, found, sync
from tests.support.folders import Folder, ids
from tests.support.nginx import company_certificates
from tests.support.seaweedfs import ACCESS_KEY, SECRET_KEY, Relay, running_seaweedfs
from tests.support.server import eventually

AWKWARD = ["a b/c d", "50%/100%25", "why?/#1", "größe/日本語", "a+b&c=d;e", " padded /x", "deep/er/and/deep/er"]


@pytest.fixture(scope="module")
def seaweedfs(tmp_path_factory):
    pytest.importorskip("s3fs")
    with pytest.MonkeyPatch.context() as patch:
        # No test may use the machine's own credentials, or ask a cloud's metadata service for some.
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
            patch.setenv(name, os.devnull)
        with running_seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as server:
            yield server


class BucketDriver(Driver):
    secret = SECRET_KEY

    def __init__(self, client, relay):
        self.client, self.relay, self.folder = client, relay, uuid4().hex
        self.target = f"s3://company/{self.folder}"
        self.options = {"endpoint": relay.url, "access_key": ACCESS_KEY, "secret_key": f"env:{SECRET}"}

    def put(self, name, text):
        self.client.put_object(Bucket="company", Key=f"{self.folder}/{name}.txt", Body=text.encode())

    def touch(self, path):
        self.client.put_object(Bucket="company", Key=f"{self.folder}/{path}", Body=b"")

    def delete(self, name):
        self.client.delete_object(Bucket="company", Key=f"{self.folder}/{name}.txt")

    def withhold(self, name):
        closed = f"arn:aws:s3:::company/{self.folder}/{name}.txt"
        rule = {"Effect": "Deny", "Principal": "*", "Action": "s3:GetObject", "Resource": closed}
        self.client.put_bucket_policy(
            Bucket="company", Policy=json.dumps({"Version": "2012-10-17", "Statement": [rule]})
        )
        eventually(lambda: not self._gives(name))
        return lambda: (self.client.delete_bucket_policy(Bucket="company"), eventually(lambda: self._gives(name)))

    def _gives(self, name):
        with suppress(self.client.exceptions.ClientError):
            return self.client.get_object(Bucket="company", Key=f"{self.folder}/{name}.txt")["Body"].read()

    def go_down(self):
        self.relay.is_down = True

    def come_back(self):
        self.relay.is_down = False


class WebDavDriver(Driver):
    secret = "dav-password-27"

    def __init__(self, root, digest):
        self.folder, self.port, self.faults = Folder(root / "Team 100%"), 0, {}
        self.options = {"user": "ann", "password": f"env:{SECRET}"}
        settings = {
            "provider_mapping": {"/dav": str(root)},
            "simple_dc": {"user_mapping": {"*": {"ann": {"password": self.secret}}}},
            "http_authenticator": {"accept_basic": not digest, "accept_digest": digest, "default_to_digest": digest},
            "logging": {"enable": False},
        }
        self.application = pytest.importorskip("wsgidav.wsgidav_app").WsgiDAVApp(settings)
        self.come_back()
        self.target = f"dav://127.0.0.1:{self.port}/dav/Team%20100%25"

    def put(self, name, text):
        # As clients save. WsgiDAV's ETag would miss a rewrite in place of the same size in the same second.
        self.folder.write(f"{name}.part", text).rename(self.folder / f"{name}.txt")

    def touch(self, path):
        self.folder.write(path, "")

    def delete(self, name):
        (self.folder / f"{name}.txt").unlink()

    def withhold(self, name, status="403 Forbidden"):
        self.faults[f"/{name}.txt"] = status
        return self.faults.clear

    def _answer(self, request, start):
        status = self.faults.get("/" + request["PATH_INFO"].rstrip("/").rpartition("/")[2])
        if status is None:
            return self.application(request, start)
        start(status, [("Content-Length", "0")])
        return []

    def go_down(self):
        self.server.stop()

    def come_back(self):
        self.server = pytest.importorskip("cheroot.wsgi").Server(("127.0.0.1", self.port), self._answer)
        self.server.expiration_interval = 0.02
        self.server.prepare()
        self.port = self.server.bind_addr[1]
        Thread(target=self.server.serve).start()


class Files(Contract, Credentials, Refusals):
    def test_awkward_names_are_read_and_open_at_the_right_url(self, workspace, driver, filled):
        for number, name in enumerate(AWKWARD):
            driver.put(name, f"Awkward file number{number}.")
        assert not driver.index(workspace).failures
        for number, name in enumerate(AWKWARD):
            [hit] = workspace.search(f'"number{number}"', collapse=False).hits
            assert hit.id == f"{name}.txt"
            assert unquote(hit.url).endswith(f"/{name}.txt")
            assert hit.date

    def test_hidden_and_excluded_files_are_left_out(self, workspace, driver, filled):
        for name in (".git/config", "old/plan", "new/plan"):
            driver.put(name, f"Flamingo in {name}.")
        driver.options["exclude"] = ["old/"]
        driver.index(workspace)
        assert ids(workspace.search("flamingo")) == ["new/plan.txt"]

    def test_a_workspace_s_data_is_left_out(self, workspace, driver, filled):
        for name in ("data/audit", "data/queries/day", "database"):
            driver.put(name, f"Flamingo in {name}.")
        driver.touch(f"data/{MARKER}")
        driver.index(workspace)
        assert ids(workspace.search("flamingo")) == ["database.txt"]

    def test_a_large_file_comes_whole(self, workspace, driver, filled):
        driver.put("large", " " * 5_000_000 + "The last word is gazelle.")
        driver.index(workspace)
        assert found(workspace, "gazelle") == [1]

    def test_a_missing_extra_is_named(self, workspace, driver, filled, monkeypatch):
        monkeypatch.setitem(sys.modules, self.library, None)
        assert f"findry[{self.extra}]" in driver.index(workspace).problem


class TestBucket(Files):
    library, extra = "s3fs", "s3"

    @pytest.fixture
    def driver(self, seaweedfs):
        port, client = seaweedfs
        with closing(Relay(port)) as relay:
            yield BucketDriver(client, relay)

    def test_every_page_of_a_listing_is_read_and_no_neighbouring_folder(self, workspace, driver, filled, monkeypatch):
        monkeypatch.setattr(s3, "PAGE_KEYS", 2)
        driver.client.put_object(Bucket="company", Key=f"{driver.folder}-hr/pay.txt", Body=b"Pay.")
        assert driver.index(workspace).documents == 3

    def test_a_bucket_that_denies_the_listing_is_hidden(self, workspace, driver, filled):
        unsigned = {"access_key": "", "secret_key": "", "anonymous": True}
        for options, shown in [({}, 1), (unsigned, 0), ({"anonymous": False}, 1)]:
            workspace.index(driver.target, name=NAME, readers=["ann"], options=driver.options | options)
            assert found(workspace, viewer=Viewer.signed_in("ann")) == [shown] * 3
            assert found(workspace) == [1, 1, 1]

    def test_results_open_at_the_url_that_stands_for_the_bucket(self, workspace, driver, filled):
        driver.options["url"] = "https://files.example.org/"
        driver.index(workspace)
        assert workspace.search("albatross").hits[0].url == "https://files.example.org/leave.txt"

    def test_a_missing_bucket_and_missing_credentials_are_named(self, workspace, driver, filled):
        [report] = workspace.index("s3://nowhere", options=driver.options)
        assert "bucket does not exist" in report.problem
        [report] = workspace.index(driver.target, options={"endpoint": driver.relay.url})
        assert "no credentials" in report.problem


class TestWebDav(Files):
    library, extra = "webdav4.fsspec", "webdav"

    @pytest.fixture
    def driver(self, request, tmp_path):
        pytest.importorskip("webdav4.fsspec")
        driver = WebDavDriver(tmp_path, digest=getattr(request, "param", False))
        yield driver
        driver.go_down()

    @pytest.mark.parametrize("driver", [True], indirect=True)
    def test_a_server_that_takes_only_digests_is_read(self, workspace, driver, indexed):
        assert found(workspace) == [1, 1, 1]

    def test_a_server_that_lists_other_paths_than_those_asked_for_is_reported(self, workspace, driver, indexed):
        driver.application.provider_map["/dav"].set_mount_path("/behind-a-proxy")
        assert "proxy" in sync(workspace).problem
        assert found(workspace) == [1, 1, 1]

    @pytest.mark.parametrize(("status", "kept"), [("500 Oops", 1), ("401 Unauthorized", 1), ("404 Not Found", 0)])
    def test_a_changed_file_stays_through_a_fault_but_not_if_it_is_gone(self, workspace, driver, indexed, status, kept):
        driver.put("travel", "Take the dragonfly line.")
        driver.withhold("travel", status)
        assert (sync(workspace).failures.total(), found(workspace)) == (kept, [1, kept, 1])

    def test_files_named_from_one_folder_are_found_from_another(self, workspace, driver, filled, tmp_path, monkeypatch):
        (tmp_path / "password").write_text(driver.secret)
        authority, _ = company_certificates(tmp_path)
        driver.options |= {"password": "file:password", "ca_file": authority.name}
        monkeypatch.chdir(tmp_path)
        driver.index(workspace)
        monkeypatch.chdir("/")
        assert (sync(workspace).problem, found(workspace)) == ("", [1, 1, 1])

    def test_a_folder_that_is_closed_to_the_account_is_hidden_until_it_opens(self, workspace, driver, filled):
        driver.put("Board/pay", "A flamingo.")
        driver.put("Old/pay", "A gazelle.")
        workspace.index(driver.target, name=NAME, readers=["ann"], options=driver.options | {"exclude": ["old"]})
        for faults, shown in [({"/Board": "503 Busy"}, 1), ({"/Board": "403 Forbidden"}, 0), ({}, 1)]:
            driver.faults = faults
            assert bool(sync(workspace).failures) == bool(faults)
            assert found(workspace, "flamingo", "albatross", "gazelle", viewer=Viewer.signed_in("ann")) == [shown, 1, 0]

    def test_a_folder_that_is_gone_is_an_outage(self, workspace, driver, indexed):
        driver.folder.path.rename(driver.folder.path.with_name("elsewhere"))
        assert "no such folder" in sync(workspace).problem
        assert found(workspace) == [1, 1, 1]


@pytest.mark.parametrize("target", ["s3://", "s3://key:hunter2@bucket", "davs://", "davs://ann:hunter2@127.0.0.1/a"])
def test_a_malformed_target_is_refused_without_repeating_it(workspace, target):
    with pytest.raises(UsageError) as refusal:
        workspace.index(target)
    assert "hunter2" not in str(refusal.value)
