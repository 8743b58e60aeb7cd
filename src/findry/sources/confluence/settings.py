"""The settings of a Confluence source, and the targets that it takes."""

import re
from typing import Annotated
from urllib.parse import unquote

from msgspec import Meta

from findry.sources.hosted.atlassian import AtlassianSettings, is_atlassian

_TARGET = re.compile(
    r"(?P<kind>confluence\+|(?=https://[^/]*\.atlassian\.net/wiki))(?P<origin>https?://[^/?#]+)(?P<context>[^?#]*?)"
    r"(?:/(?:spaces|display)/(?P<space>[^/?#]+)(?=[/?#]|$)(?<!\.action).*"
    r"|/(?:home|spaces|pages/.*|x/.*|[^/]*\.action)?(?:[?#].*)?|[?#].*)?"
)


class ConfluenceSettings(AtlassianSettings, kw_only=True):
    spaces: Annotated[list[str], Meta(description="The keys of the only spaces to read.")] = []

    @property
    def base(self) -> str:
        """Where people open it, without a final slash."""
        return self.target.removeprefix("confluence+").partition("/spaces/")[0].rstrip("/")

    @property
    def named_spaces(self) -> list[str]:
        return self.spaces or [unquote(key) for key in self.target.split("/spaces/")[1:2]]


def settings_for(target: str) -> ConfluenceSettings | None:
    """Return the settings for a wiki's URL. Any address inside a space stands for the space."""
    if not (parts := _TARGET.fullmatch(target)):
        return None
    origin = parts["origin"].lower()
    base = f"{origin}/wiki" if is_atlassian(origin) else f"confluence+{origin}{parts['context']}"
    return ConfluenceSettings(target=base + (f"/spaces/{parts['space']}" if parts["space"] else ""))
