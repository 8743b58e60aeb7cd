"""A person's context on the search page. It is kept in their own browser, and nowhere on the server."""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from hashlib import sha256
from typing import TypeVar

import msgspec
import numpy as np
from fastapi import Response
from msgspec import Struct

from findry.errors import SettingsError
from findry.search.context import Context, own_context
from findry.search.view import View
from findry.search.visibility.memory import remembered
from findry.web.visit import Visit

T = TypeVar("T")
_RECENT, _RECENT_BYTES, _RECENT_SECONDS, _CHOICES_SECONDS = 5, 200, 3600, 365 * 86400


class Choices(Struct, omit_defaults=True):
    off: bool = False
    unit: str = ""
    place: str = ""
    sources: list[str] = []


class Preferences:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        # Whoever signs in next at the same browser has cookies of their own.
        self._name = f"{visit.site.cookie}-{sha256(visit.caller.viewer.key.encode(errors='replace')).hexdigest()[:8]}"
        self.choices: Choices = self._read("choices", Choices) or Choices()
        self.recent: list[str] = self._read("recent", list[str]) or []

    def context(self, view: View, query: str = "") -> Context:
        if self.choices.off:
            return Context()
        own, readable = Context(), view.visible.source_names
        # Context only lifts results, so a mistake in [people] must not stop the search.
        with suppress(SettingsError):
            own = own_context(view)
        return Context(
            unit=self.choices.unit or own.unit,
            place=self.choices.place or own.place,
            language=self._language(view),
            recent=tuple(each for each in self.recent if each != query)[: _RECENT - 1],
            sources=tuple(each for each in self.choices.sources if each in readable),
        )

    def _language(self, view: View) -> str:
        """Return the browser's first language, if the viewer has documents both in it and in others."""
        visible = view.visible
        held = remembered(
            visible, "language codes", lambda: set(np.unique(visible.column("language", visible.rows)).tolist()) - {b""}
        )
        first = re.match(r"[a-z]{2}\b", self._visit.request.headers.get("accept-language", "").lower())
        return first[0] if first and len(held) > 1 and first[0].encode() in held else ""

    def note_search(self, response: Response, query: str) -> None:
        """Add a query to the recent ones. Visitors who are not signed in get no cookie that they did not ask for."""
        if self._visit.caller.identity and not self.choices.off and len(msgspec.json.encode(query)) <= _RECENT_BYTES:
            self._write(response, "recent", list(dict.fromkeys([query, *self.recent]))[:_RECENT], _RECENT_SECONDS)

    def forget_searches(self, response: Response) -> None:
        self._write(response, "recent", [], 0)

    def choose(self, response: Response, choices: Choices) -> None:
        self._write(response, "choices", choices, _CHOICES_SECONDS)

    def _read(self, kind: str, type_: type[T]) -> T | None:
        try:
            packed = self._visit.request.cookies.get(f"{self._name}-{kind}", "")
            return msgspec.json.decode(urlsafe_b64decode(packed + "=="), type=type_)
        except (ValueError, msgspec.DecodeError):
            return None

    def _write(self, response: Response, kind: str, value: object, seconds: int) -> None:
        packed = urlsafe_b64encode(msgspec.json.encode(value)).decode().rstrip("=")
        self._visit.set_cookie(response, f"{self._name}-{kind}", packed, seconds)
