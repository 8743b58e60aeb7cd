"""Slack's permissions, limits and surprises, through the API and from an export."""

import random
import threading
import zipfile

import pytest

from findry.access.viewers import ANONYMOUS, Viewer
from findry.administration.doctor import examine
from findry.sources import history
from findry.sources.kinds import recognise
from findry.sources.slack import Slack as SlackSource
from findry.sources.slack.source import SlackSettings
from tests.sources.contract import NAME, SECRET, found, sync
from tests.support.cloud import as_json
from tests.support.slack import TOKEN, Slack, Team, failure

DAY = 24 * 3600


@pytest.fixture
def slack(monkeypatch):
    monkeypatch.setenv(SECRET, TOKEN)
    with Slack() as running:
        yield running


def index(workspace, slack, **options):
    [report] = workspace.index(slack.target, name=NAME, options=slack.options | {"token": f"env:{SECRET}"} | options)
    return report


def viewer(user):
    return Viewer.signed_in(user["name"], f"user:{user['profile']['email']}")


def channels_read(workspace, who):
    return {hit.place for hit in workspace.search("type:chat", viewer=who, limit=50, collapse=False).hits}


def populate(team):
    chance = random.Random(3)
    kinds = ({}, {}, {"is_restricted": True}, {"is_restricted": True}, {"deleted": True}, {"team_id": "T0OTHER01"})
    users = [team.user(f"User{number} Name", **kind) for number, kind in enumerate(kinds)]
    for number, kind in enumerate(["public_channel", "private_channel"] * 4 + ["im", "mpim"]):
        channel = team.channel(f"room{number}", *chance.sample(users, 2), kind=kind)
        channel.say(users[0], f"Notes on matter {number}", ago=chance.randrange(200 * DAY))


def shown(channels, *kinds):
    return {"Direct messages" if c.kind.endswith("im") else f"#{c.name}" for c in channels if c.kind not in kinds}


def test_each_person_finds_what_slack_opens_for_them_even_from_a_busy_server(workspace, slack):
    populate(slack)
    slack.page_size, slack.awkward, slack.throttle_every = 3, True, 40
    assert index(workspace, slack).problem == ""
    for user in slack.users:
        assert channels_read(workspace, viewer(user)) == shown(slack.readable(user), "im", "mpim")
    assert not channels_read(workspace, ANONYMOUS) | channels_read(workspace, Viewer.signed_in("eve"))
    slack.awkward = False
    index(workspace, slack, direct_messages=True)
    for user in slack.users:
        assert channels_read(workspace, viewer(user)) == shown(slack.readable(user))


def test_an_export_opens_private_channels_and_direct_messages_only_if_asked_and_only_to_members(workspace, tmp_path):
    populate(team := Team())
    target, private = team.export(tmp_path / "export.zip", top="Acme export/"), ("private_channel", "im", "mpim")
    [report] = workspace.index(target, name=NAME)
    assert (report.documents, "`direct_messages`; `private_channels`" in " ".join(report.notes)) == (4, True)
    for user in team.users:
        assert channels_read(workspace, viewer(user)) == shown(team.readable(user), *private)
    options = {"private_channels": True, "direct_messages": True}
    workspace.index(target, name=NAME, options=options)
    for user in team.users:
        assert channels_read(workspace, viewer(user)) == shown(team.readable(user))
    workspace.index(target, name=NAME, public=True, options={"permissions": False})
    assert channels_read(workspace, ANONYMOUS) == shown(team.channels, *private)


def test_the_export_of_a_whole_grid_opens_a_channel_only_to_its_members(workspace, tmp_path):
    team = Team()
    ann, bob = team.user("Ann Lee"), team.user("Bob Stone")
    team.channel("general", ann).say(ann, "An albatross")
    workspace.index(team.export(tmp_path / "e.zip", users="org_users.json"), options={"private_channels": True})
    assert [found(workspace, "albatross", viewer=viewer(each)) for each in (ann, bob)] == [[1], [0]]


def test_a_damaged_day_in_an_export_is_named_and_loses_nothing(workspace, tmp_path):
    team = Team()
    channel = team.channel("café", ann := team.user("Ann Lee"))
    channel.say(ann, "An albatross", ago=3 * DAY)
    workspace.index(target := team.export(tmp_path / "e.zip"), name=NAME)
    channel.posts[0]["text"] = ["not", "text"]
    channel.say(ann, "A barracuda")
    team.export(target)
    [reason] = sync(workspace).failures
    assert ("café/" in reason, found(workspace)) == (True, [1, 1, 0])


def test_an_export_without_addresses_warns_that_nobody_will_find_it(workspace, tmp_path):
    def warnings():
        [section] = examine(workspace, NAME)
        return " ".join(each.detail for each in section.checks if each.state == "warning")

    team = Team()
    team.channel("general", ann := team.user("Ann Lee")).say(ann, "An albatross")
    workspace.index(target := team.export(tmp_path / "e.zip"), name=NAME)
    assert "`permissions`" not in warnings()
    del ann["profile"]["email"]
    team.export(target)
    assert "`permissions`" in warnings()


def test_a_title_is_what_was_said_and_not_to_whom(workspace, tmp_path):
    team = Team()
    channel, bob = team.channel("help", ann := team.user("Ann Lee")), team.user("Bob Stone")
    channel.say(ann, f"<@{bob['id']}>: <https://example.org/albatross>", ago=2 * DAY)
    channel.say(ann, f"<@{bob['id']}>: The barracuda is ready for review")
    workspace.index(team.export(tmp_path / "e.zip"))
    titles = [workspace.search(word).hits[0].title for word in ("albatross", "barracuda")]
    assert titles == ["#help", "The barracuda is ready for review"]


def test_only_an_export_is_taken_for_one(tmp_path):
    with zipfile.ZipFile(other := tmp_path / "other.zip", "w") as archive:
        archive.writestr("channels.json", "[]")
    targets = (str(other), Team().export(tmp_path / "e.zip"), "https://acme.slack.com/archives/C1")
    assert [recognise(each)[0] for each in targets] == ["folder", "slack_export", "slack"]


def test_a_revoked_token_hides_everything_and_a_new_one_fetches_nothing_again(workspace, slack):
    channel = slack.channel("help", ann := slack.user("Ann Lee"))
    channel.say(ann, "It is", under=channel.say(ann, "An albatross?"))
    index(workspace, slack)
    slack.token = "another"
    assert ("invalid_auth" in sync(workspace).problem, channels_read(workspace, viewer(ann))) == (True, set())
    slack.token = TOKEN
    slack.forget_requests()
    sync(workspace)
    assert (channels_read(workspace, viewer(ann)), slack.asked("replies")) == ({"#help"}, [])


def test_members_outlast_an_outage_but_not_a_refusal(workspace, slack):
    slack.channel("board", ann := slack.user("Ann Lee"), kind="private_channel").say(ann, "An albatross")
    index(workspace, slack)
    for code, expected in (("fetch_members_failed", {"#board"}), ("ekm_access_denied", set())):
        slack.faults["conversations.members"] = as_json(failure(code))
        assert code in " ".join(sync(workspace).notes)
        assert channels_read(workspace, viewer(ann)) == expected


def test_a_token_for_another_workspace_and_a_missing_scope_are_named(workspace, slack):
    slack.channel("help", slack.user("Ann Lee"))
    slack.scopes.remove("channels:history")
    assert "the scope channels:history" in " ".join(index(workspace, slack).failures)
    [report] = workspace.index("slack:other", options=slack.options | {"token": f"env:{SECRET}"})
    assert "not for the workspace other" in report.problem


def test_a_bot_joins_only_if_told_and_keeps_a_channel_that_is_archived(workspace, slack):
    ann = slack.user("Ann Lee")
    old, left, new = slack.channel("old"), slack.channel("left"), slack.channel("new", has_app=False)
    for channel, word in ((old, "albatross"), (left, "barracuda"), (new, "cormorant")):
        channel.say(ann, word)
    assert ("#new" in " ".join(index(workspace, slack).notes), found(workspace)) == (True, [1, 1, 0])
    old.is_archived, old.has_app, left.has_app = True, False, False
    assert (sync(workspace).failures, found(workspace)) == ({}, [1, 0, 0])
    assert (index(workspace, slack, join=True).failures, found(workspace)) == ({}, [1, 1, 1])


def test_a_sync_reads_the_latest_months_and_once_a_day_all(workspace, slack, monkeypatch):
    channel = slack.channel("help", ann := slack.user("Ann Lee"))
    old = channel.say(ann, "An albatross", ago=100 * DAY)
    index(workspace, slack)
    channel.posts.remove(old)
    channel.say(ann, "A barracuda")
    slack.forget_requests()
    sync(workspace)
    assert (found(workspace), len(slack.asked(""))) == ([1, 1, 0], 5)
    monkeypatch.setattr(history, "WHOLE_EVERY_SECONDS", 0)
    sync(workspace)
    assert found(workspace) == [0, 1, 0]


def test_a_first_sync_of_many_channels_reads_the_recent_messages_of_all_and_leaves_the_rest(
    workspace, slack, monkeypatch
):
    monkeypatch.setattr(history, "WHOLE_READING_SECONDS", 1e-9)
    monkeypatch.setattr(history, "MANY_CHANNELS", 1)
    ann = slack.user("Ann Lee")
    slack.channel("one").say(ann, "An albatross", ago=100 * DAY)
    (two := slack.channel("two")).say(ann, "A barracuda", ago=100 * DAY)
    two.say(ann, "A cormorant")
    assert ("later sync: #two" in " ".join(index(workspace, slack).notes), found(workspace)) == (True, [1, 0, 1])
    slack.forget_requests()
    sync(workspace)
    assert (found(workspace), len(slack.asked("history"))) == ([1, 1, 1], 1), "the quiet channel is left for an hour"


def test_an_edited_reply_is_read_as_its_thread_ages(workspace, slack, monkeypatch):
    channel = slack.channel("help", ann := slack.user("Ann Lee"))
    reply = channel.say(ann, "A barracuda", ago=3000, under=channel.say(ann, "An albatross?", ago=3100))
    index(workspace, slack)
    reply["text"] = "A cormorant"
    now = history.time.time
    monkeypatch.setattr("time.time", lambda: now() + 700)
    sync(workspace)
    assert found(workspace) == [1, 0, 1]


def test_the_token_goes_only_to_slacks_own_server_of_files(workspace, slack):
    channel = slack.channel("help", ann := slack.user("Ann Lee"))
    slack.upload(channel, ann, "plan.txt", "An albatross", url_private_download=slack.api.url("/elsewhere"))
    slack.upload(channel, ann, "canvas.txt", "A barracuda", mode="quip")
    slack.upload(channel, ann, "notes.txt", "A cormorant")
    assert index(workspace, slack).failures.total() == 1
    assert (found(workspace), slack.asked("elsewhere")) == ([0, 0, 1], [])
    assert workspace.search("cormorant").hits[0].authors == ["Ann Lee"]


def test_the_limit_for_distributed_apps_is_explained(workspace, slack):
    channel = slack.channel("help", ann := slack.user("Ann Lee"))
    for number in range(16):
        channel.say(ann, f"Line {number}")
    slack.page_size = 15
    assert "outside the Marketplace" in " ".join(index(workspace, slack).notes)


@pytest.mark.parametrize(
    ("method", "published"), [("users.list", 20), ("conversations.history", 50), ("files.info", 100)]
)
def test_no_minute_has_more_requests_than_slack_allows(tmp_path, monkeypatch, method, published):
    clock, stopped, sent = [1e9], threading.Event(), []
    monkeypatch.setattr("time.time", lambda: clock[0])
    monkeypatch.setattr(stopped, "wait", lambda seconds: clock.insert(0, clock[0] + seconds + 1e-6))
    with SlackSource(SlackSettings(target="slack:acme", api_url="http://127.0.0.1/api")) as source:
        source.cache = tmp_path
        while clock[0] < 1e9 + 60:
            sent.append(source.wait_for_budget(f"http://127.0.0.1/api/{method}?limit=1", stopped))
    assert 0.9 * published <= len(sent) - 1 <= published
