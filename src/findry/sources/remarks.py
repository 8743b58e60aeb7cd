"""What a source tells its owner after a sync, beside its documents."""

import threading

_EXAMPLES = 3


class Remarks:
    """Things of one kind make one sentence, however many there are."""

    def __init__(self) -> None:
        self._cases: dict[str, set[str]] = {}
        self._lock = threading.Lock()

    def add(self, kind: str, case: str) -> None:
        with self._lock:
            self._cases.setdefault(kind, set()).add(case)

    def sentences(self) -> tuple[str, ...]:
        return tuple(f"{kind}: {some_of(cases)}." for kind, cases in self._cases.items())


def some_of(cases: set[str]) -> str:
    more = f"; and {len(cases) - _EXAMPLES:,} more" if len(cases) > _EXAMPLES else ""
    return "; ".join(sorted(cases)[:_EXAMPLES]) + more
