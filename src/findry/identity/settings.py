"""The [sign_in] and [directory] tables of findry.toml. A change applies to the next request."""

from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from findry.access.rules import reader_principal
from findry.access.viewers import Viewer
from findry.sources.secrets import Secret, is_loopback


class ProviderSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """An OpenID Connect provider."""

    issuer: Annotated[str, Meta(pattern=r"^https?://[^/@]+(/.*)?$")]
    client_id: str
    client_secret: Secret = ""
    name: str = "single sign-on"
    scopes: tuple[str, ...] = ("openid", "email", "profile")
    login_claim: str = ""
    """The claim that holds the company login. Only the owner can know of one that users cannot choose."""
    groups_claim: str = "groups"
    renew_minutes: Annotated[float, Meta(gt=0)] = 10
    """How long the provider's word on a person and their groups is believed."""
    ca_file: str = ""

    def __post_init__(self) -> None:
        if not self.issuer.startswith("https:") and not is_loopback(urlsplit(self.issuer).hostname):
            raise ValueError("the issuer must be an https URL")


class SignInSettings(Struct, frozen=True, forbid_unknown_fields=True):
    allow: tuple[str, ...] = ()
    """Who may sign in through the directory, the provider or the proxy: `ann`, `group:hr`, `@example.org`."""
    administrators: tuple[str, ...] = ()
    session_hours: Annotated[float, Meta(gt=0, le=1e6)] = 12
    oidc: ProviderSettings | None = None
    proxy_header: str = ""
    directory_passwords: bool | None = None
    """By default, only without a provider or proxy, whose second factor a password would get round."""
    assistants: tuple[str, ...] | None = None
    """Where assistants that people connect may be: `claude.ai`, `localhost`, `cursor:`. By default, anywhere."""
    assistant_hours: Annotated[float, Meta(gt=0, le=1e6)] = 24
    """How long an assistant works after its person last signed in through the provider or proxy."""

    def __post_init__(self) -> None:
        if self.has_single_sign_on and not self.allow:
            raise ValueError("`allow` must say which users, groups or domains may sign in")

    @property
    def has_single_sign_on(self) -> bool:
        return bool(self.oidc or self.proxy_header)

    def allows_assistant(self, place: str) -> bool:
        return self.assistants is None or place in map(str.lower, self.assistants)

    @property
    def grants(self) -> str:
        allowed, administrators = (", ".join(each) or "none" for each in (self.allow, self.administrators))
        assistants = "" if self.assistants is None else f"; assistants: {', '.join(self.assistants) or 'none'}"
        return f"allow: {allowed}; administrators: {administrators}{assistants}"


class DirectorySettings(Struct, frozen=True, forbid_unknown_fields=True):
    url: Annotated[str, Meta(pattern=r"^(ldaps?://[\w.:\[\]-]+/?)?$")] = ""
    user: str = ""
    """The account that Findry reads the directory with."""
    password: Secret = ""
    base: str = ""
    """Where people are. By default, the whole directory."""
    domain: str = ""
    r"""The CORP of CORP\ann."""
    login_attribute: Annotated[str, Meta(pattern=r"^[\w-]*$")] = ""
    ca_file: str = ""
    cache_seconds: Annotated[float, Meta(ge=0, le=600)] = 60
    machine_accounts: bool = False
    """This machine's accounts are the company's, so a login is also the account of that name."""

    def __post_init__(self) -> None:
        if bool(self.user) != bool(self.password):
            raise ValueError("`user` and `password` go together")


def is_among(viewer: Viewer, names: tuple[str, ...]) -> bool:
    """Tell whether a viewer is among these names, each a reader or `@example.org` for all with such an address."""
    return any(
        any(each.startswith("user:") and each.endswith(name.lower()) for each in viewer.principals)
        if name.startswith("@")
        else reader_principal(name) in viewer.principals
        for name in names
    )
