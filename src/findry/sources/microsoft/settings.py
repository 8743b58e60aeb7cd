"""The settings of a Microsoft 365 source, and the targets that it takes."""

import re
from typing import Annotated
from urllib.parse import unquote

from msgspec import Meta

from findry.errors import UsageError
from findry.sources.exclusion import excluded_by
from findry.sources.http import HttpSettings
from findry.sources.secrets import Secret

_SHAREPOINT = re.compile(r"https://(([\w-]+?)(?:-my)?\.sharepoint\.com)(/[^?#]*)?(?:[?#].*)?", re.IGNORECASE)
_ORIGIN = re.compile(r"^https?://[^/]+", re.IGNORECASE)
_SITE_PATH = re.compile(r"(?:/:\w:/r)?(/(?:sites|teams|personal)/[^/]+)", re.IGNORECASE)


class AppSettings(HttpSettings, kw_only=True):
    """An app registration, and the cloud in which it signs in."""

    client_id: Annotated[str, Meta(description="The application (client) ID of the app registration.")] = ""
    certificate: Annotated[Secret, Meta(description="The app's private key and certificate, in one PEM.")] = ""
    client_secret: Annotated[Secret, Meta(description="Instead of a certificate; not enough for SharePoint.")] = ""
    tenant: Annotated[str, Meta(description="The tenant's ID or domain, if the target does not tell it.")] = ""
    graph_url: Annotated[str, Meta(description="Graph, for a national cloud.")] = "https://graph.microsoft.com"
    login_url: Annotated[str, Meta(description="Entra, for a national cloud.")] = "https://login.microsoftonline.com"

    @property
    def tenant_name(self) -> str:
        site = _SHAREPOINT.fullmatch(self.target)
        return self.tenant or (f"{site[2]}.onmicrosoft.com" if site else self.target.partition(":")[2])

    @property
    def reads_sites(self) -> bool:
        return False


class MicrosoftSettings(AppSettings, kw_only=True):
    sites: Annotated[list[str], Meta(description="URLs of the only sites to read, with their subsites.")] = []
    sharepoint: Annotated[bool, Meta(description="Whether to read every SharePoint site, without `sites`.")] = True
    onedrive: Annotated[bool, Meta(description="Whether to read every OneDrive, without `sites`.")] = True
    mail_group: Annotated[str, Meta(description="The ID or address of the group whose mailboxes are read.")] = ""
    mailbox_readers: Annotated[
        dict[str, list[str]], Meta(description="By a mailbox's address: who reads it beside its owner.")
    ] = {}
    guests_in_everyone: Annotated[
        bool, Meta(description="Whether the tenant gives guests the Everyone claim (ShowEveryoneClaim).")
    ] = False
    daily_units: Annotated[
        int, Meta(ge=0, description="The app's allowance of resource units a day. By default, from the licences.")
    ] = 0

    def excludes(self, path: str) -> str:
        """Return the reason to leave out a path. Neither SharePoint nor Exchange tells upper case from lower."""
        patterns = [*self.exclude, *(unquote(_ORIGIN.sub("", each)) for each in self.exclude)]
        return excluded_by(list(dict.fromkeys(patterns)), path.lstrip("/"), ignore_case=True)

    @property
    def named_sites(self) -> list[str]:
        return self.sites or ([self.target] if _SHAREPOINT.fullmatch(self.target) else [])

    @property
    def reads_sites(self) -> bool:
        return bool(self.named_sites) or self.sharepoint or self.onedrive


def settings_for(target: str) -> MicrosoftSettings | None:
    """Return the settings for a tenant or a site. Any address inside a site stands for the site."""
    if re.fullmatch(r"m365:[\w.-]+", target):
        return MicrosoftSettings(target=target.lower())
    if target.startswith("m365:"):
        raise UsageError("Name the tenant after m365:, as in m365:contoso.onmicrosoft.com.")
    if not (address := _SHAREPOINT.fullmatch(target)):
        return None
    path = address[3] or ""
    site = _SITE_PATH.match(path)
    if not site and path.startswith("/:"):
        raise UsageError(
            "That is a sharing link. Give the site's address, as in https://contoso.sharepoint.com/sites/hr."
        )
    return MicrosoftSettings(target=f"https://{address[1].lower()}{site[1] if site else ''}")
