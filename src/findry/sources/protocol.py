"""The contract between sync and a repository. A source lists and fetches; it never parses documents."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Literal, Self, TypeVar

from msgspec import Meta, Struct

from findry.access.rules import Rule
from findry.sources.content import Content

if TYPE_CHECKING:
    from findry.store.types import Catalog

OWNER_ALONE = "the owner alone"


class SourceSettings(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A source's table in findry.toml. Each kind adds fields, with a `Meta(description=...)` for each."""

    target: Annotated[str, Meta(description="The URL or path of the repository.")]
    exclude: Annotated[list[str], Meta(description="Patterns of items to leave out.")] = []

    def __post_init__(self) -> None:
        """Make the paths of `..._file` and of secrets absolute, since a later sync may start in another folder."""
        for name in self.__struct_fields__:
            if isinstance(value := getattr(self, name), str) and value:
                if name.endswith("_file"):
                    setattr(self, name, os.path.abspath(os.path.expanduser(value)))
                elif value.startswith("file:") and value[5:6] not in ("/", "~", ""):
                    setattr(self, name, f"file:{os.path.abspath(value[5:])}")


class Guide(Struct, frozen=True):
    """How the set-up pages present a kind. The form's fields come from its settings, and its test is `checks`."""

    title: str = ""
    summary: str = ""
    """What is indexed, in a few words."""
    target: str = "Address"
    """The label of the target."""
    example: str = ""
    prefix: str = ""
    """Put before a target that would otherwise not be recognised as this kind's, such as `push:`."""
    asks: tuple[str, ...] = ()
    """The settings that are shown at once, in order. The others are folded away."""
    pasted: tuple[str, ...] = ()
    """Secrets of several lines, such as a key file."""
    steps: tuple[str, ...] = ()
    """What to prepare at the repository, a sentence for each step."""


def names_in(setting: list[str] | str) -> list[str]:
    """Return the names in a setting that is a list, or has commas between them."""
    return [name.strip() for name in (setting.split(",") if isinstance(setting, str) else setting) if name.strip()]


class Item(Struct, frozen=True):
    """Something that can be opened: a file, page, message or row."""

    key: str
    """Unique in the source and stable. It is the `id` of results, unless the documents bring their own."""
    url: str
    version: str | None = None
    """Changes whenever the content does. None: only opening tells, so every sync opens it again."""
    rule: Rule | None = None
    """None: the source has no rule for it, and the source's `readers` decide alone."""
    depth: int = 0
    """How many links from the start it was found."""
    content: Content | None = None
    """For a listing that has the bytes at hand anyway. `open` is then not called."""


class Container(Struct, frozen=True):
    """Something that can be listed: a folder, mailbox or space."""

    key: str
    rule: Rule | None = None
    """What every reader of anything below must pass. It applies even if the listing then fails."""


ROOT = Container("")


class Deleted(Struct, frozen=True):
    """An incremental listing says that the item or container with this key is gone."""

    key: str


class Excluded(Struct, frozen=True):
    """Left out on purpose. What was indexed under this key goes."""

    key: str
    reason: str
    url: str = ""


class Failure(Struct, frozen=True):
    """The item or container with this key exists, but cannot be examined now. Its documents stay."""

    key: str
    reason: str
    rule: Rule | None = None
    """A restriction that is known all the same. It is applied to the item, or to all below the container."""


class Members(Struct, frozen=True):
    """A group that the repository keeps itself. It counts only in this source's rules.

    The listing of `ROOT` gives all such groups each time; one that it leaves out has no members.
    """

    group: str
    """A principal, as rules name it."""
    members: tuple[str, ...]
    """Principals, which may be other groups."""


class Complete(Struct, frozen=True):
    """The listing ran to its end."""

    cursor: str | None = None
    """Handed to the next listing of this container."""
    exhaustive: bool = True
    """Whether everything in the container was listed, so that whatever was not is gone."""


class Unchanged(Struct, frozen=True):
    pass


class Gone(Struct, frozen=True):
    reason: str = ""


class Moved(Struct, frozen=True):
    """The item is another name for `url`, which is offered to `follow`. Links to it count for `url`."""

    url: str


class Check(Struct, frozen=True):
    """One finding of `findry doctor`."""

    subject: str
    state: Literal["ok", "warning", "failed"]
    detail: str = ""
    """What was found, or what is wrong and what to do."""


Listed = Item | Container | Deleted | Excluded | Failure | Members | Complete
Opened = Content | Unchanged | Gone | Moved | Excluded

S = TypeVar("S", bound=SourceSettings)


class Source(ABC, Generic[S]):
    """One instance serves one sync. Raise `SourceError` when the repository or an item cannot be reached."""

    settings_type: ClassVar[type[Any]] = SourceSettings
    guide: ClassVar[Guide] = Guide()
    concurrency: int = 0
    """How many threads may call `open` at once. 0: it returns at once, and needs no thread."""
    lists_changes: ClassVar[bool] = False
    """Whether a cursor makes it list only what changed. It then gets none after a change of rule or settings."""
    cursor_guards_access: ClassVar[bool] = False
    """Whether its cursors remember that access was restricted. They are then kept with `--allow-empty` too."""
    has_rules: ClassVar[bool] = True
    """Whether the repository says who may read each item. An item without a rule is then one whose rule is unknown."""
    crawls: ClassVar[bool] = False
    """Whether links in its documents are offered to `follow`, and their `noindex` is obeyed."""

    cache: Path
    """Set before `list`: a private folder that lasts as long as the source. It may not exist yet."""
    catalog: "Catalog"
    """Set before `list`, for a source whose repository is the catalog itself. Only for reading during a sync."""

    def __init__(self, settings: S) -> None:
        self.settings = settings

    @classmethod
    def settings_for(cls, target: str) -> S | None:
        """Settings for `findry index TARGET`, if this kind takes such a target. It must not connect."""
        return None

    @classmethod
    def default_readers(cls, settings: S) -> str:
        """Say in words who reads the source while it has neither `readers` nor `public`."""
        return "as the source says, or else the owner alone" if cls.has_rules else OWNER_ALONE

    @abstractmethod
    def list(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        """Yield a container's entries, which may repeat. A sync calls it in a thread of its own.

        Only a listing that ends in an exhaustive `Complete` proves an item gone.
        """

    @abstractmethod
    def open(self, item: Item, validator: str | None) -> Opened:
        """Fetch an item. `validator` is that of the content now indexed; with None, never say `Unchanged`."""

    def follow(self, url: str, depth: int) -> Item | Excluded | None:
        """The item behind a link, or None if the link leads out of the source. Asked once for each URL."""
        return None

    def notes(self) -> tuple[str, ...]:
        """Sentences for the closing summary, such as the scope of a crawl."""
        return ()

    def checks(self) -> Iterator[Check]:
        """Try the connection, and each right that a sync needs. With none, `findry doctor` tries a listing."""
        return iter(())

    def may_read(self, item: Item, principal: str) -> bool | None:
        """Ask the repository itself whether an account may read an item, or return None if it cannot tell.

        `findry doctor` compares this with the rules. `principal` is a group whose `Members` are one person's names.
        """
        return None

    def forget(self) -> None:
        """Delete whatever the source keeps outside `cache`, as it is being removed."""

    def close(self) -> None:
        """Release connections. Calls to `list` and `open` that are waiting should end promptly."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
