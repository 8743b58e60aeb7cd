"""The Jira source. A key is `project/ID` or `issue/ID`, the latter perhaps with `/comment/ID` or `/attachment/ID`."""

from collections.abc import Iterator
from functools import partial

from findry.access.rules import NOBODY
from findry.errors import SourceError
from findry.extract.dates import parse_date
from findry.sources.checks import attempt
from findry.sources.content import Content
from findry.sources.hosted.rest import gone_or_withheld, is_refusal, segment
from findry.sources.hosted.source import HostedSource
from findry.sources.jira.accounts import Accounts
from findry.sources.jira.issues import FIELDS, comment_page, issue_page
from findry.sources.jira.listing import ProjectListing, links_in
from findry.sources.jira.permissions import Levels, ProjectAccess, holder_of
from findry.sources.jira.replies import Holder, Project, Role
from findry.sources.jira.settings import JiraSettings, settings_for
from findry.sources.jira.tracker import Tracker
from findry.sources.protocol import Check, Complete, Container, Failure, Gone, Guide, Item, Listed, Opened
from findry.sources.remarks import some_of

_ADMINISTER = "The account needs the global permission Administer Jira."


class Jira(HostedSource[JiraSettings]):
    settings_type = JiraSettings
    guide = Guide(
        "Jira",
        "Issues, comments and attachments, with their security levels",
        "Address of the site, or of one project",
        "https://acme.atlassian.net",
        prefix="jira+",
        asks=("user", "token", "accounts_file"),
        steps=(
            "Give an account the global permissions Administer Jira and Browse users and groups, "
            "and Browse Projects on each project.",
            "Make an API token (Cloud) or a personal access token (Data Center) for it.",
            "Cloud hides most people's addresses, so export the users from Atlassian Administration, "
            "and put that file on this machine.",
        ),
    )

    def __init__(self, settings: JiraSettings) -> None:
        super().__init__(settings)
        self._tracker = Tracker(settings, self.client)
        self._accounts = Accounts(settings, self._tracker, self.answers, self.remarks)
        self._projects: dict[str, ProjectAccess] = {}

    @classmethod
    def settings_for(cls, target: str) -> JiraSettings | None:
        return settings_for(target)

    def list_root(self) -> Iterator[Listed]:
        self._tracker.sign_in()
        yield from self._accounts.read(self.threads)
        for key, access in self._read_projects().items():
            if isinstance(access, SourceError):
                yield Failure(key, access.problem, NOBODY)
            else:
                self._projects[key] = access
                yield from access.groups()
                yield from self._accounts.read_unlisted(access.principals(), self.threads)
                yield Container(key)
        yield Complete()

    def list_container(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        access = self._projects[container.key]
        listing = ProjectListing(access, self.settings, self._tracker)
        return listing.run(container.key, self.cache / f"project-{segment(access.project.id)}.msgpack")

    def open(self, item: Item, validator: str | None) -> Opened:
        _, issue_id, *part = item.key.split("/")
        is_file = part[:1] == ["attachment"]
        try:
            if is_file:
                return self._open_attachment(part[1])
            issue = self._tracker.issue(issue_id, FIELDS)
            fields = self._tracker.fields_of(issue)
        except SourceError as error:
            if is_file and is_refusal(error):  # It may be in a hidden comment, and must not be found by its name.
                return Gone(str(error))
            return gone_or_withheld((item.version or "") if is_file else "", error)
        if not part:
            return issue_page(issue.key, fields, links_in(item.version), self.settings.base, self._accounts)
        comment = next((each for each in fields.comment.comments if each.id == part[1]), None)
        return comment_page(issue.key, fields, comment, self._accounts) if comment else Gone("Jira no longer shows it")

    def may_read(self, item: Item, principal: str) -> bool | None:
        _, issue_id, *part = item.key.split("/")
        if part or (user := self._accounts.users.get(principal)) is None:
            return None
        return self._tracker.may_browse(user, issue_id)

    def checks(self) -> Iterator[Check]:
        def read_accounts() -> str:
            [*self._accounts.read(self.threads)]
            if not self._accounts.users:
                raise SourceError("Jira names no account that has a licence")
            return f"{len(self._accounts.users):,} found"

        def read_projects() -> str:
            if not (projects := self._read_projects()):
                raise SourceError("The account may browse no project")
            if unread := {str(each) for each in projects.values() if isinstance(each, SourceError)}:
                raise SourceError(some_of(unread))
            return f"{len(projects):,} found, with their permissions"

        yield (signed_in := attempt("sign-in", lambda: f"as {self._tracker.sign_in().display_name}"))
        if signed_in.state == "ok":
            yield attempt("accounts", read_accounts, _ADMINISTER)
            yield attempt("projects", read_projects, f"{_ADMINISTER} It also needs Browse Projects on each project.")
            yield from (Check("readers", "warning", note) for note in self.notes())

    def _read_projects(self) -> dict[str, ProjectAccess | SourceError]:
        named, listed = self.settings.named_projects, self._tracker.projects()
        for key in named - {each.key for each in listed}:
            self.remarks.add("Projects that do not exist, are archived, or are hidden from the account", key)
        projects = [each for each in listed if (not named or each.key in named) and not self.excludes(each.key)]
        levels: dict[str, list[Holder]] = {}
        for member in self._tracker.level_members():
            levels.setdefault(member.issue_security_level_id, []).append(member.holder)
        levels = {each: [*map(holder_of, members)] for each, members in self.settings.security_levels.items()} | levels
        read = self.threads.map(partial(self._read_access, levels), projects)
        return {f"project/{each.id}": access for each, access in zip(projects, read, strict=True)}

    def _read_access(self, levels: Levels, project: Project) -> ProjectAccess | SourceError:
        def fetch() -> tuple[list[Holder], list[Role]]:
            return self._tracker.browsers(project), self._tracker.roles(project)

        shape, subject = tuple[list[Holder], list[Role]], f"the project {project.key}"
        try:
            browsers, roles = self.answers.ask(f"project {project.id}", fetch, shape, subject=subject)
        except SourceError as error:
            return SourceError(f"the permissions of {subject} cannot be read: {error}")
        return ProjectAccess(project, browsers, roles, levels, self._accounts, self.remarks)

    def _open_attachment(self, attachment_id: str) -> Content:
        about = self._tracker.attachment(attachment_id)
        people = tuple(self._accounts.contributors(about.author, "author"))
        body = self._tracker.download(about)
        return Content(body=body, name=about.filename, date=parse_date(about.created), people=people)
