"""Asking a question: the quotation at once, and then the language model's answer if the workspace has one."""

import logging
from collections import deque
from collections.abc import Generator, Iterator

import numpy as np
from msgspec.structs import replace

from findry.answers.conversations import Basis, Conversation, KeptTurn
from findry.answers.excerpts import Excerpt
from findry.answers.questions import parts_of, standalone
from findry.answers.quoting import Finder
from findry.answers.results import Answer
from findry.answers.settings import AnswerSettings, answer_settings
from findry.errors import NoSuchDocument, SettingsError, UsageError
from findry.index.arrays import Ints
from findry.search.view import View
from findry.search.visibility.folding import thread_rows

LONGEST_QUESTION = 2000
_EARLIER_TURNS, _MOST_MESSAGES = 4, 200
_log = logging.getLogger("findry")


def ask(
    view: View, question: str, *, about: tuple[str, str] | None = None, conversation: str = "", written: bool = True
) -> Answer:
    """Return the last of `stream`'s answers."""
    return deque(stream(view, question, about=about, conversation=conversation, written=written), 1)[0]


def stream(
    view: View, question: str, *, about: tuple[str, str] | None = None, conversation: str = "", written: bool = True
) -> Generator[Answer, None, None]:
    """Yield the answer as it stands, each time that it changes. Bad input is refused before the first.

    `about` is the source and id of the one document or thread to read, which an empty question summarises.
    `conversation` is `new`, or that of an earlier answer. Without `written`, no language model is asked.
    """
    question = question.encode(errors="replace").decode().strip()
    if len(question) > LONGEST_QUESTION:
        raise UsageError(f"A question may have {LONGEST_QUESTION:,} characters; this has {len(question):,}.")
    kept = Conversation(view, conversation, about) if conversation else None
    asking = _Asking(view, question, kept.about if kept else about, kept)
    for answer in asking.answers(written):
        if kept:
            answer.conversation = kept.name
            if answer.is_final:
                kept.add(question, asking.search, answer, asking.bases)
        yield answer


def settings_for(view: View) -> tuple[AnswerSettings, list[str]]:
    """Return the settings that apply to this viewer, and notes. With wrong ones, no language model is used."""
    try:
        settings = answer_settings(view.visible.settings)
    except SettingsError as error:
        _log.error("%s", error)
        return AnswerSettings(), ["The settings of answers are wrong, so no language model was asked."]
    return (replace(settings, endpoint="") if view.viewer.is_anonymous and not settings.visitors else settings), []


class _Asking:
    def __init__(self, view: View, question: str, about: tuple[str, str] | None, kept: Conversation | None) -> None:
        if not question and not about:
            raise UsageError("Ask a question, or name a document to summarise.")
        self._view, self._question, self._kept = view, question, kept
        self._finder = Finder(view, _rows_of(view, *about) if about else None)
        self._settings, self._notes = settings_for(view)
        self._turns = kept.turns[-_EARLIER_TURNS:] if kept else []
        follows = standalone(question, self._turns[-1].search) if self._turns and question else question
        self.search = follows[:LONGEST_QUESTION]
        self.bases: set[Basis] = set()
        """What the answer may draw on."""

    def answers(self, written: bool) -> Iterator[Answer]:
        parts = parts_of(self.search)
        searches = parts[: self._settings.searches]
        if len(searches) < len(parts):
            self._notes.append(f"Only the first {len(searches)} of the question's {len(parts)} parts were looked up.")
        found = self._finder.find(searches)
        quotation = replace(found.answer(), notes=self._notes)
        if self._kept:
            self.bases = _bases([*found.quoted, *found.disagreeing])
        if not (written and self._settings.endpoint):
            yield quotation
        elif any(each.reading.source in self._settings.barred for each in found.quoted):
            # The model would have to answer from worse evidence.
            yield replace(quotation, notes=[*self._notes, "This source is not shown to the language model."])
        else:
            yield replace(quotation, passages=[], is_final=False)
            yield from self._written(searches, quotation)

    def _written(self, searches: list[str], quotation: Answer) -> Iterator[Answer]:
        from findry.answers import prompts, writing
        from findry.answers.endpoint import Endpoint, Unavailable

        settings, question, notes = self._settings, self._question or prompts.SUMMARY, list(self._notes)
        endpoint = Endpoint(settings, self._view.visible.layout.root)
        try:
            if self._question and (self._turns or len(searches) > 1) and len(searches) < settings.searches:
                asked = [each.question for each in self._turns]
                searches = writing.planned_searches(endpoint, question, asked, searches, settings.searches)
            passages = self._finder.find(searches, without=settings.barred, words=settings.passage_words).passages
            if passages:
                earlier = self._sendable_turns()
                bases = _bases(passages).union(*(each.bases for each in earlier)) if self._kept else set()
                said = [(each.question or prompts.SUMMARY, _plain(each.answer)) for each in earlier]
                for answer in writing.write(endpoint, question, said, passages):
                    if answer.answer:
                        self.bases = bases if answer.is_final else self.bases
                        yield replace(answer, notes=[*notes, *answer.notes])
                        if answer.is_final:
                            return
                notes.append("The language model gave no answer that the documents support.")
        except Unavailable as error:
            _log.warning("The language model of [answers] %s", error)
            notes.append(f"The language model {error.note}.")
        yield replace(quotation, notes=notes)

    def _sendable_turns(self) -> list[KeptTurn]:
        """Return the earlier turns whose answers came only from what the model may see now."""
        return [
            turn
            for turn in self._turns
            if turn.answer.answer
            and all(each.source not in self._settings.barred for each in turn.bases)
            and self._kept
            and self._kept.still_holds(turn)
        ]


def _bases(excerpts: list[Excerpt]) -> set[Basis]:
    readings = {each.reading.row: each.reading for each in excerpts}
    return {Basis.of(each.source, each.document) for each in readings.values()}


def _plain(answer: Answer) -> str:
    """Return its text without the numbers of citations, which would name other passages in a later turn."""
    return " ".join(each.text for each in answer.statements) or answer.answer or ""


def _rows_of(view: View, source: str, document_id: str) -> Ints:
    """Return a document's row, or for mail those of its thread: the first message and the latest."""
    if (row := view.stored.row_of(source, document_id)) is None:
        raise NoSuchDocument
    if view.visible.messages(np.array([row]))[0] != row:
        return np.array([row])
    rows = thread_rows(view.visible, row)
    return np.concatenate([rows[:1], rows[1:][1 - _MOST_MESSAGES :]])
