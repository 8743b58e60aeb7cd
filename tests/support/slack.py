"""A Slack workspace as plain data, served as the Web API on loopback or written as an export."""

import json
import time
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count

from tests.support.cloud import Service, slice_of
from tests.support.site import Reply

TOKEN, TEAM, URL = "xoxb-token-of-the-tests", "T0ACME001", "https://acme.slack.example/"
SCOPES = {
    "auth.test": None,
    "users.list": "users:read",
    "users.conversations": "channels:read",
    "conversations.list": "channels:read",
    "conversations.members": "channels:read",
    "conversations.history": "channels:history",
    "conversations.replies": "channels:history",
    "conversations.join": "channels:join",
    "files.list": "files:read",
    "files.info": "files:read",
}
_numbers = count(1)


def _id(letter):
    return f"{letter}{next(_numbers):09}"


def failure(code, **more):
    return {"ok": False, "error": code, **more}


@dataclass(eq=False)
class Channel:
    name: str
    members: list
    kind: str = "public_channel"
    has_app: bool = True
    is_archived: bool = False
    id: str = ""
    posts: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    """By id: the file as Slack describes it, and its text."""

    def say(self, user, text, ago=0, under=None, **more):
        post = {"type": "message", "ts": f"{int(time.time() - ago)}.{next(_numbers):06}", "text": text, **more}
        post |= {"user": user["id"]} if user else {}
        if under:
            post |= {
                "thread_ts": under.setdefault("thread_ts", under["ts"]),
                "parent_user_id": under.get("user", "U00"),
            }
        self.posts.append(post)
        return post

    def replies(self, first):
        return [each for each in self.posts if each is not first and each.get("thread_ts") == first["ts"]]

    def shown(self, post):
        replies = self.replies(post)
        return post | (
            {"reply_count": len(replies), "latest_reply": replies[-1]["ts"], "subscribed": False} if replies else {}
        )

    def described(self):
        if self.kind == "im":
            return {"id": self.id, "created": 1, "is_im": True, "is_org_shared": False, "priority": 0} | {
                "user": self.members[0]["id"]
            }
        about = {"value": "", "creator": "", "last_set": 0}
        return {
            "id": self.id,
            "name": self.name,
            "name_normalized": self.name,
            "created": 1,
            "creator": "U00",
            "is_private": self.kind != "public_channel",
            "is_im": False,
            "is_mpim": self.kind == "mpim",
            "is_channel": True,
            "is_group": False,
            "is_general": False,
            "is_shared": False,
            "is_org_shared": False,
            "is_archived": self.is_archived,
            "is_member": self.has_app,
            "topic": about,
            "purpose": about,
        }


class Team:
    def __init__(self):
        self.users, self.channels = [], []

    def user(self, name, **more):
        first = name.split()[0].lower()
        profile = dict.fromkeys(("title", "phone", "skype", "status_text", "status_emoji", "avatar_hash"), "")
        profile |= {"real_name": name, "real_name_normalized": name, "email": f"{first}@acme.example", "fields": None}
        profile |= {"display_name": first, "display_name_normalized": first}
        user = {"id": _id("U"), "team_id": TEAM, "name": first, "is_bot": False, "is_app_user": False, "updated": 1}
        self.users.append(user := user | {"profile": profile} | more)
        return user

    def channel(self, name, *members, **more):
        key = _id("D" if more.get("kind") == "im" else "C")
        self.channels.append(channel := Channel(name, list(members), id=key, **more))
        return channel

    def readable(self, user):
        """The channels that Slack would open for the user."""
        if user.get("deleted"):
            return []
        is_staff = user["team_id"] == TEAM and not user.get("is_restricted")
        return [each for each in self.channels if user in each.members or (is_staff and each.kind == "public_channel")]

    def export(self, path, top="", users="users.json"):
        lists = {"public_channel": "channels", "private_channel": "groups", "mpim": "mpims", "im": "dms"}
        files = defaultdict(list, {users: self.users, "channels.json": []})
        for channel in self.channels:
            name = {} if channel.kind == "im" else {"name": channel.name}
            members = [each["id"] for each in channel.members]
            files[f"{lists[channel.kind]}.json"].append({"id": channel.id, "members": members, **name})
            for post in channel.posts:
                day = time.strftime("%Y-%m-%d", time.gmtime(float(post["ts"])))
                files[f"{name.get('name', channel.id)}/{day}.json"].append(channel.shown(post))
        with zipfile.ZipFile(path, "w") as archive:
            for name, value in files.items():
                archive.writestr(top + name, json.dumps(value))
        return str(path)


class Slack(Service, Team):
    def __init__(self):
        Service.__init__(self)
        Team.__init__(self)
        self.page_size, self.awkward, self.token, self.scopes = 999, False, TOKEN, set(SCOPES.values())
        self.api = self.start({r"/api/([\w.]+)": self._call})
        self.store = self.start({r"/files-pri/[^/]+-(\w+)/download/.+": self._download})
        self.target = "slack:acme"
        self.options = {
            "api_url": self.api.url("/api"),
            "files_url": self.store.origin,
            "proxy": "none",
            "quota_share": 1e6,
        }

    def upload(self, channel, user, name, text, **more):
        key = _id("F")
        file = {"id": key, "name": name, "mode": "hosted", "created": int(time.time()), "size": len(text)}
        file |= {"user": user["id"], "permalink": f"{URL}files/{user['id']}/{key}/{name}"}
        file |= {"url_private_download": self.store.url(f"/files-pri/{TEAM}-{key}/download/{name}"), **more}
        channel.files[key] = file, text
        return file

    def _is_signed_in(self, request):
        return request.headers.get("Authorization") == f"Bearer {self.token}"

    def _call(self, request, method):
        if not self._is_signed_in(request):
            return failure("invalid_auth")
        if SCOPES[method] not in self.scopes:
            return failure("missing_scope", needed=SCOPES[method], provided="")
        query = json.loads(request.body) if request.method == "POST" else request.query
        channel = next((each for each in self._seen() if each.id == query.get("channel")), None)
        if "channel" in query and not channel:
            return failure("channel_not_found")
        if method in ("conversations.history", "conversations.replies") and not channel.has_app:
            return failure("not_in_channel")
        return {"ok": True} | getattr(self, f"_{method.replace('.', '_')}")(query, channel)

    def _seen(self, types="public_channel,private_channel,mpim,im"):
        seen = (each for each in self.channels if each.has_app or each.kind == "public_channel")
        return [each for each in seen if each.kind in types.split(",")]

    def _page(self, query, name, entries):
        size = min(self.page_size, int(query.get("limit", 100)))
        page, cursor = slice_of(entries, query.get("cursor"), size, self.awkward)
        more = {"has_more": bool(cursor)} if name == "messages" else {}
        return {name: page, "response_metadata": {"next_cursor": cursor or ""}, **more}

    def _auth_test(self, query, _):
        return {"url": URL, "team": "Acme", "team_id": TEAM, "user": "findry", "user_id": "U0FINDRY"}

    def _users_list(self, query, _):
        return self._page(query, "members", self.users) | {"cache_ts": 1}

    def _users_conversations(self, query, _):
        joined = (each for each in self._seen(query["types"]) if any(m["id"] == query["user"] for m in each.members))
        return self._page(query, "channels", [each.described() for each in joined])

    def _conversations_list(self, query, _):
        return self._page(query, "channels", [each.described() for each in self._seen(query["types"])])

    def _conversations_members(self, query, channel):
        return self._page(query, "members", [each["id"] for each in channel.members])

    def _conversations_history(self, query, channel):
        posts = [
            channel.shown(each)
            for each in sorted(channel.posts, key=lambda each: each["ts"], reverse=True)
            if each.get("thread_ts", each["ts"]) == each["ts"] or each.get("subtype") == "thread_broadcast"
            if float(each["ts"]) >= float(query.get("oldest", 0))
        ]
        return self._page(query, "messages", posts) | {
            "pin_count": 0,
            "channel_actions_ts": None,
            "channel_actions_count": 0,
        }

    def _conversations_replies(self, query, channel):
        if not (first := next((each for each in channel.posts if each["ts"] == query["ts"]), None)):
            return failure("thread_not_found")
        page = self._page(query, "messages", channel.replies(first))
        return page | {"messages": [channel.shown(first), *page["messages"]]}

    def _conversations_join(self, query, channel):
        if channel.is_archived:
            return failure("is_archived")
        channel.has_app = True
        return {"channel": channel.described()}

    def _files_list(self, query, channel):
        files = [file for file, _ in channel.files.values() if file["created"] >= int(query["ts_from"])]
        size, page = min(self.page_size, int(query["count"])), int(query.get("page", 1))
        paging = {"count": size, "total": len(files), "page": page, "pages": -(-len(files) // size)}
        return {"files": files[(page - 1) * size : page * size], "paging": paging}

    def _file(self, key):
        return next((each.files[key] for each in self._seen() if key in each.files), None)

    def _files_info(self, query, _):
        return {"file": found[0], "comments": []} if (found := self._file(query["file"])) else failure("file_not_found")

    def _download(self, request, key):
        return Reply(self._file(key)[1] if self._is_signed_in(request) else "<title>Sign in</title>")
