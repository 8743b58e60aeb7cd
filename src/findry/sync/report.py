"""What a sync did, while it runs and when it is over."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from findry.errors import Cause, cause_of


@dataclass
class SyncReport:
    source: str
    stage: str = "listing"
    listed: int = 0
    queued: int = 0
    done: int = 0
    """Items, as are `listed`, `queued`, `failures` and `excluded`. The counts below are of documents."""
    failures: Counter[str] = field(default_factory=Counter)
    """By reason."""
    excluded: int = 0
    recognised: int = 0
    """Items that went through OCR or speech to text."""
    added: int = 0
    changed: int = 0
    deleted: int = 0
    documents: int = 0
    incomplete: Counter[str] = field(default_factory=Counter)
    """New and changed documents that were cut or gave no text, by reason."""
    seconds: float = 0.0
    problem: str = ""
    """Why the source failed as a whole. Its documents stay."""
    cause: Cause = Cause.OTHER
    notes: list[str] = field(default_factory=list)

    def fail(self, problem: str) -> None:
        """Record that the source failed as a whole."""
        self.problem, self.cause = str(problem), cause_of(problem)

    def fail_as_empty(self, target: str, held: int) -> None:
        self.problem = (
            f"{target} is empty but held {held:,} documents. They stay searchable.\n"
            f"If they are really gone: findry sync {self.source} --allow-empty"
        )


Progress = Callable[[SyncReport], None]
