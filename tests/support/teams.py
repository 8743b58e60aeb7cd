"""The teams, channels and posts of a tenant, in the fake of Microsoft Graph."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count

from tests.support.microsoft import TENANT, Microsoft, by_id, error
from tests.support.tenant import Thing

RIGHTS = {
    "users": "User.Read.All",
    "teams": "Team.ReadBasic.All",
    "channels": "Channel.ReadBasic.All",
    "allMembers": "ChannelMember.Read.All",
    "doesUserHaveAccess": "ChannelMember.Read.All",
}
_READS_POSTS = "ChannelMessage.Read.All"
_numbers = count(1)


def moment(ago=0):
    return datetime.fromtimestamp(time.time() - ago, UTC).isoformat().replace("+00:00", "Z")


@dataclass(eq=False)
class Team(Thing):
    members: list = field(default_factory=list)
    channels: list = field(default_factory=list)

    def channel(self, name, *members, kind="standard"):
        key = f"19:{next(_numbers):032x}@thread.tacv2"
        self.channels.append(channel := Channel(name, self, kind, list(members), id=key))
        return channel


@dataclass(eq=False)
class Channel(Thing):
    team: Team
    kind: str
    own_members: list
    posts: list = field(default_factory=list)

    @property
    def members(self):
        return self.team.members if self.kind == "standard" else self.own_members

    def say(self, user, html, ago=0, under=None, **more):
        key, who = (
            str(next(_numbers)),
            {"id": user.id if user else "app", "displayName": user.name.title() if user else "CI"},
        )
        post = {"id": key, "messageType": "message", "replyToId": under and under["id"], "subject": None}
        post |= {"createdDateTime": moment(ago), "lastModifiedDateTime": moment(ago), "deletedDateTime": None}
        post |= {"from": {"user" if user else "application": who}, "body": {"contentType": "html", "content": html}}
        self.posts.append(post := post | {"webUrl": f"https://teams.example/l/message/{self.name}/{key}"} | more)
        return post

    def replies(self, key):
        return [each for each in reversed(self.posts) if each["replyToId"] == key]


class Teams(Microsoft):
    def __init__(self, folder):
        super().__init__(folder)
        self.teams, self.graph_roles, self.target = [], {*RIGHTS.values(), _READS_POSTS}, f"teams:{TENANT}"
        self.by_age = False
        """Whether posts come in the order in which they began, and not in that of their latest change."""
        self.options = {key: value for key, value in self.options.items() if key != "daily_units"} | {
            "quota_share": 1e6
        }

    def team(self, name, *members):
        self.teams.append(team := Team(name, list(members)))
        return team

    def further_routes(self):
        channel = r"/v1.0/teams/([^/]+)/channels/([^/]+)"
        return {
            r"/v1.0/teams": lambda request: self._page(request, [self._named(each) for each in self.teams]),
            r"/v1.0/teams/([^/]+)/channels": self._channels,
            channel + "/allMembers": self._roster,
            channel + r"/doesUserHaveAccess\(userId='([^']+)'\)": self._has_access,
            channel + "/messages": self._posts,
            channel + "/messages/([^/]+)(/replies)?": self._post,
        }

    def _admit_to_graph(self, request):
        if not (claims := self._claims(request, self.graph)):
            return error(401, "InvalidAuthenticationToken")
        needed = RIGHTS.get(request.path.rpartition("/")[2].partition("(")[0], _READS_POSTS)
        return None if needed in claims["roles"] else error(403, "Forbidden")

    def _named(self, thing):
        return {"id": thing.id, "displayName": thing.name}

    def _channel(self, team_id, channel_id):
        return by_id(by_id(self.teams, team_id).channels, channel_id)

    def _channels(self, request, team_id):
        # Without a Prefer header, Graph does not name the kinds that are newer than v1.0.
        kinds = {"standard": "standard", "private": "private", "shared": "unknownFutureValue"}
        channels = by_id(self.teams, team_id).channels
        return self._page(request, [self._named(each) | {"membershipType": kinds[each.kind]} for each in channels])

    def _roster(self, request, *ids):
        kind = {"@odata.type": "#microsoft.graph.aadUserConversationMember"}
        return self._page(request, [kind | {"id": f"m{u.id}", "userId": u.id} for u in self._channel(*ids).members])

    def _has_access(self, request, team_id, channel_id, user_id):
        return {"value": bool(by_id(self._channel(team_id, channel_id).members, user_id))}

    def _posts(self, request, *ids):
        channel, posts = self._channel(*ids), []
        assert int(request.query["$top"]) <= 50 and set(request.query) <= {"$top", "$expand", "$skiptoken"}

        def order(post):
            changes = (each["lastModifiedDateTime"] for each in (post, *channel.replies(post["id"])))
            return post["createdDateTime"] if self.by_age else max(changes)

        for post in sorted(channel.replies(None), key=order, reverse=True):
            replies, more = channel.replies(post["id"]), self.graph.url(f"{request.path}/{post['id']}/replies")
            expanded = {"replies": replies[: self.page_size]}
            expanded |= {"replies@odata.nextLink": more} if len(replies) > self.page_size else {}
            posts.append(post | expanded if request.query.get("$expand") == "replies" else post)
        return self._page(request, posts)

    def _post(self, request, team_id, channel_id, key, replies):
        channel = self._channel(team_id, channel_id)
        if not (post := next((each for each in channel.posts if each["id"] == key), None)):
            return error(404, "NotFound")
        return self._page(request, channel.replies(key)) if replies else post
