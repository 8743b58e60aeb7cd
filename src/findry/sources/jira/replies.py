"""The parts of Jira's replies that are read."""

from typing import Any, Generic, TypeVar

from msgspec import Struct, field

T = TypeVar("T")


class Reply(Struct, kw_only=True, rename="camel", omit_defaults=True, gc=False):
    pass


class Page(Reply, Generic[T], kw_only=True):
    values: list[T]
    start_at: int = 0
    is_last: bool | None = None
    total: int = 0


class User(Reply, kw_only=True):
    account_id: str = ""
    key: str = ""
    name: str = ""
    display_name: str = ""
    email_address: str | None = None
    account_type: str = ""
    active: bool = False

    @property
    def id(self) -> str:
        return self.account_id or self.key


class Named(Reply, kw_only=True):
    """A group, status, security level or the like."""

    name: str = ""
    id: str = ""
    group_id: str | None = None


class Groups(Reply, kw_only=True):
    groups: list[Named]
    total: int = 0


class Application(Reply, kw_only=True):
    key: str
    groups: list[str] = []


class Project(Reply, kw_only=True):
    id: str
    key: str
    name: str = ""
    lead: User | None = None


class Holder(Reply, kw_only=True):
    type: str = ""
    parameter: str | None = None


class Grant(Reply, kw_only=True):
    """A permission in a scheme, or a member of a security level."""

    holder: Holder = field(default_factory=Holder)
    permission: str = ""
    issue_security_level_id: str = ""


class Scheme(Reply, kw_only=True):
    permissions: list[Grant]


class Actor(Reply, kw_only=True):
    type: str = ""
    name: str = ""
    actor_user: User | None = None
    actor_group: Named | None = None


class Role(Reply, kw_only=True):
    id: int
    name: str
    actors: list[Actor] = []


class Visibility(Reply, kw_only=True):
    type: str = ""
    value: str = ""


class Comment(Reply, kw_only=True):
    id: str
    body: str = ""
    author: User | None = None
    updated: str = ""
    visibility: Visibility | None = None


class Comments(Reply, kw_only=True):
    comments: list[Comment] = []
    start_at: int = 0
    total: int = 0


class Attachment(Reply, kw_only=True):
    id: str
    filename: str
    author: User | None = None
    created: str = ""


class Reference(Reply, kw_only=True):
    id: str
    key: str


class _Relation(Reply, kw_only=True):
    inward: str = ""
    outward: str = ""


class Link(Reply, kw_only=True):
    type: _Relation
    inward_issue: Reference | None = None
    outward_issue: Reference | None = None


class _Restrictions(Reply, kw_only=True):
    issuerestrictions: dict[str, list[dict[str, Any]]] = {}


class Fields(Reply, kw_only=True):
    summary: str = ""
    description: str | None = None
    environment: str | None = None
    updated: str = ""
    reporter: User | None = None
    assignee: User | None = None
    security: Named | None = None
    issuerestriction: _Restrictions | None = None
    status: Named | None = None
    issuetype: Named | None = None
    priority: Named | None = None
    resolution: Named | None = None
    project: Project | None = None
    parent: Reference | None = None
    labels: list[str] = []
    components: list[Named] = []
    fix_versions: list[Named] = []
    issuelinks: list[Link] = []
    attachment: list[Attachment] = []
    comment: Comments = field(default_factory=Comments)

    @property
    def related(self) -> list[tuple[str, Reference]]:
        """The parent and the linked issues, each after the words for its relation."""
        links = [("is part of", self.parent)] + [
            (each.type.inward, each.inward_issue) if each.inward_issue else (each.type.outward, each.outward_issue)
            for each in self.issuelinks
        ]
        return [(relation, other) for relation, other in links if other]


class Issue(Reply, kw_only=True):
    id: str
    key: str = ""
    fields: dict[str, Any] = {}
    """As they came, since the names of custom fields differ from site to site."""


class Issues(Reply, kw_only=True):
    issues: list[Issue]
    next_page_token: str | None = None
    start_at: int = 0
    total: int = 0


class _Granted(Reply, kw_only=True):
    issues: list[int] = []


class Granted(Reply, kw_only=True):
    project_permissions: list[_Granted]
