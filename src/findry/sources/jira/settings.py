"""The settings of a Jira source, and the targets that it takes."""

import re
from typing import Annotated

from msgspec import Meta

from findry.sources.hosted.atlassian import AtlassianSettings, is_atlassian

_TARGET = re.compile(r"(?:jira\+)?(https?://[^/?#]+)([^?#]*).*")
_PAGE = re.compile(r"/(?:browse|projects|secure|issues|plugins)(?:/|$)")
_PROJECT = re.compile(r"/(?:browse|projects)/([A-Za-z]\w*)")


class JiraSettings(AtlassianSettings, kw_only=True):
    projects: Annotated[list[str], Meta(description="The keys of the only projects to read.")] = []
    security_levels: Annotated[
        dict[str, list[str]],
        Meta(description="By a security level's id: its members, such as group:hr or reporter, if Jira does not tell."),
    ] = {}

    @property
    def base(self) -> str:
        """Where people open it, without a final slash."""
        return self.target.removeprefix("jira+").partition("/projects/")[0].rstrip("/")

    @property
    def named_projects(self) -> set[str]:
        return {key.upper() for key in self.projects or self.target.split("/projects/")[1:2]}


def settings_for(target: str) -> JiraSettings | None:
    """Any address of a project or an issue, as a browser shows it, stands for the project."""
    if not (parts := _TARGET.fullmatch(target)):
        return None
    origin, path = parts[1].lower(), parts[2]
    context = "" if is_atlassian(origin) else _PAGE.split(path)[0].rstrip("/")
    project = _PROJECT.search(path)
    return JiraSettings(target=f"jira+{origin}{context}" + (f"/projects/{project[1].upper()}" if project else ""))
