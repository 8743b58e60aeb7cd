"""A web site's table in findry.toml."""

from typing import Annotated, Literal

from msgspec import Meta

from findry.errors import UsageError
from findry.sources.http import HttpSettings
from findry.sources.secrets import Secret, refuse_password
from findry.sources.web.urls import absolute

Login = Literal["", "basic", "header", "cookie", "form", "negotiate"]

_NEEDS = {
    "basic": ("user", "password"),
    "form": ("user", "password"),
    "header": ("token",),
    "cookie": ("token",),
}


class SiteSettings(HttpSettings, kw_only=True):
    scope: Annotated[list[str], Meta(description="URL prefixes to crawl beside the start's own folder.")] = []
    sitemaps: Annotated[list[str], Meta(description="Site maps that robots.txt does not name.")] = []
    ignore_parameters: Annotated[list[str], Meta(description="Query parameters to strip from links.")] = []
    obey_robots: Annotated[bool, Meta(description="Whether robots.txt is obeyed.")] = True
    max_depth: Annotated[int, Meta(ge=0, description="The most links between the start and a page.")] = 10_000
    max_pages: Annotated[int, Meta(ge=1, description="The most URLs that one sync asks for.")] = 1_000_000
    readers_by_url: Annotated[
        dict[str, list[str]],
        Meta(description="Readers by URL pattern. Each pattern that matches must admit them."),
    ] = {}
    login: Annotated[Login, Meta(description="How to sign in: basic, header, cookie, form or negotiate.")] = ""
    user: Annotated[str, Meta(description="The account to sign in as.")] = ""
    password: Annotated[Secret, Meta(description="Its password, as env:NAME or file:PATH.")] = ""
    token: Annotated[Secret, Meta(description="The header's or cookie's value, as env:NAME or file:PATH.")] = ""
    header: Annotated[str, Meta(pattern=r"^[\w-]+$", description="The header that carries `token`.")] = "Authorization"
    login_url: Annotated[str, Meta(description="The page with the form, if the start does not lead to it.")] = ""
    javascript: Annotated[bool, Meta(description="Whether pages are run in Chromium before they are read.")] = False
    chromium: Annotated[str, Meta(description="The browser's path, if it is not on PATH.")] = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        start = absolute(self.target)
        if start is None:
            raise UsageError(f"{self.target} is not an http:// or https:// URL without a user name.")
        for url in (*self.scope, *self.sitemaps, self.login_url):
            refuse_password(url)
            if absolute(url, start) is None:
                raise UsageError(f"{url} is neither a path nor an http:// or https:// URL.")
        if not self.login and (self.user or self.password or self.token or self.login_url):
            raise UsageError("Say how to sign in: set login to basic, header, cookie, form or negotiate.")
        if missing := [name for name in _NEEDS.get(self.login, ()) if not getattr(self, name)]:
            raise UsageError(f"login = {self.login} also needs {' and '.join(missing)}.")
