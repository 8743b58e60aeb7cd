"""Tell prose from the files that are written by programs or for them.

The conventions for generated and vendored files are the common ones among those that GitHub Linguist knows.
"""

import re

from findry.model import Document, Genre

_HEAD_CHARACTERS = 1000
_CONFIGURATION_LANGUAGES = frozenset(["ini", "toml", "yaml", "terraform", "nix", "cmake", "make"])
_LOCK = re.compile(
    r".+\.(?:lock|lockb|lockfile)|.+[.-]lock\.(?:json|ya?ml|hcl)|npm-shrinkwrap\.json|go\.(?:work\.)?sum"
    r"|package\.resolved|pylock\.toml"
)
_CONFIGURATION = re.compile(
    r"\.[^.]+(?:\.(?:json|js|cjs|mjs|xml|example|sample|local))?"
    r"|.+\.(?:config|conf|rc)\.(?:[cm]?[jt]s|json)|.+\.(?:config|plist|iml|csproj|vcxproj|sln|gradle|env|service)"
    r"|(?:[\w.-]*(?:config|settings|rc)|package|composer|bower|renovate|manifest|cspell|deno|lerna|vercel)"
    r"(?:\.\w+)?\.jsonc?|(?:pom|build|ivy|web|settings|logback|log4j2?)\.xml|go\.(?:mod|work)"
    r"|(?:docker|container|make|gnumake|gem|rake|proc|vagrant|jenkins|pip|brew|just)file|dockerfile\.\w+"
    r"|codeowners|codenotify|owners(?:_aliases)?|security_contacts|(?:requirements(?:[-_](?:dev|test|docs))?"
    r"|constraints|cmakelists|robots)\.txt"
)
_DEPENDENCIES = re.compile(
    r"(?:^|/)(?:node_modules|bower_components|site-packages|dist-packages|\.yarn|godeps/_workspace"
    r"|vendor/[\w-]+\.(?:com|org|io|in|net))/"
)
# On an office's share, a folder of such a name holds contracts. So only code counts in them.
_BORROWED_CODE = re.compile(
    r"(?:^|/)(?:vendors?|vendored|_vendor|(?:third|3rd)[-_]?party|extern(?:als?)?|deps|pods|carthage)/"
    r"|(?:^|/)(?:jquery|bootstrap|modernizr|normalize|font-?awesome)[\w.-]*\.(?:js|css)$"
)
_BUILT = re.compile(
    r"(?:^|/)(?:dist|__generated__|generated|\.next|htmlcov|\.idea)/"
    r"|(?:[.-]min\.(?:js|css)|\.(?:js|css)\.map|\.pb\.(?:go|cc|h)|_pb2(?:_grpc)?\.pyi?|\.designer\.(?:cs|vb)"
    r"|[._]generated\.[\w.]+|\.g\.(?:cs|dart))$"
)
_SAYS_GENERATED = re.compile(
    r"^\W*(?:(?:this )?(?:file|code) (?:is |was |has been )?(?:auto-?|automatically )?generated|@generated"
    r"|(?:auto-?|automatically )generated|generated (?:automatically )?by)",
    re.IGNORECASE | re.MULTILINE,
)
_TEMPLATE = re.compile(r"(?:^|/)_(?:includes|layouts)/.*\.html$|\.(?:tmpl|tpl|njk|j2|jinja2?|liquid|hbs|erb|ejs)$")
_JSON = re.compile(r'\[?\s*\{\s*"')
_NAMED_VALUE = re.compile(r"\s*[A-Za-z][\w.-]*(?::[^\s/]| ?=)")
_FEW_VALUES = 5
_SCREEN_PICTURES = ("png", "gif", "bmp", "webp", "avif", "svg")
# With text, such a picture is most often a scan or a photograph of a paper.
_PHOTOGRAPHS = ("jpeg", "heic")
_LOG = re.compile(r"\.log(?:\.\d+)?$")


def genre_of(document: Document, path: str) -> Genre:
    """Return what kind of writing a document is. `path` is its place in its source or archive."""
    if document.type == "commit":
        return "commit"
    if document.turns:
        return "chat"
    path = path.lower()
    if _DEPENDENCIES.search(path):
        return "vendored"
    if document.type in _SCREEN_PICTURES or (document.type in _PHOTOGRAPHS and not document.text):
        return "picture"
    if document.type not in ("code", "text", "json", "xml", "html", "file") and document.text:
        return "prose"
    genre = _by_name(document, path)
    if genre in ("prose", "lock"):
        return genre
    if _BORROWED_CODE.search(path):
        return "vendored"
    is_minified = document.type == "code" and not document.text
    if is_minified or _BUILT.search(path) or _SAYS_GENERATED.search(document.text, 0, _HEAD_CHARACTERS):
        return "generated"
    return genre


def _by_name(document: Document, path: str) -> Genre:
    name = path.rpartition("/")[2]
    if _TEMPLATE.search(path):
        return "code"
    if document.type == "html":
        return "prose"
    if _LOCK.fullmatch(name):
        return "lock"
    if _CONFIGURATION.fullmatch(name):
        return "configuration"
    if document.type == "code":
        return "code" if _CONFIGURATION_LANGUAGES.isdisjoint(document.fields.get("language", ())) else "configuration"
    if document.text.startswith("#!"):
        return "code"
    if document.type == "text" and not name.endswith(".txt") and _lists_values(document.text):
        return "generated"
    is_data = document.type in ("json", "xml") or _LOG.search(name) or _JSON.match(document.text)
    return "data" if is_data else "prose"


def _lists_values(text: str) -> bool:
    """Tell a program's cache or state, whose lines are mostly `name:value` or `name=value`."""
    lines = text[:_HEAD_CHARACTERS].splitlines()
    return sum(map(bool, map(_NAMED_VALUE.match, lines))) > max(len(lines) / 2, _FEW_VALUES)
