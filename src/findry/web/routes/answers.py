"""Answers: as JSON, as a stream, in the box above the results, and on a page that keeps a conversation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse
from msgspec.structs import replace

from findry.administration import thumbs
from findry.answers import asking
from findry.answers.conversations import NEW, Conversation, NoSuchConversation
from findry.answers.questions import is_question
from findry.answers.results import Answer, Turn
from findry.errors import NoSuchDocument, UsageError
from findry.search.view import View
from findry.search.visibility.stored import shown_title
from findry.web.routes.documents import MISSING
from findry.web.schemas import answers, body, decoded
from findry.web.visit import CurrentVisit, Form, Visit, admitted

router = APIRouter(dependencies=[Depends(admitted)])
_ONE_DOCUMENT = "With `id`: the one document or thread to read. An empty `q` summarises it."


class Asked(msgspec.Struct, forbid_unknown_fields=True):
    q: str = ""
    source: str = ""
    id: str = ""
    conversation: str = ""
    """`new`, or that of an earlier answer."""
    model: bool = True
    """Whether a language model writes the answer, if the workspace has one."""
    stream: bool = False
    """Send server-sent events, each the whole answer as it stands."""


async def _body(request: Request) -> bytes:
    return await request.body()


Body = Annotated[bytes, Depends(_body)]


@router.get("/api/answer", responses=answers(Answer))
def answer(
    visit: CurrentVisit,
    q: str = "",
    source: Annotated[str, Query(description=_ONE_DOCUMENT)] = "",
    id: str = "",
    model: Annotated[bool, Query(description="With false, the answer is a quotation.")] = True,
) -> Response:
    """Answer a question from what the caller may read. `answer` is null if nothing clearly answers it."""
    *_, last = _answers(visit, _logged_view(visit, q, source, id), Asked(q, source, id, model=model))
    return visit.json(_linked(visit, last))


@router.post("/api/answer", responses=answers(Answer), openapi_extra={"requestBody": body(Asked)})
def answer_in_conversation(visit: CurrentVisit, sent: Body) -> Response:
    """The same, in a conversation or as a stream."""
    visit.require_search()
    asked = decoded(sent, Asked, '{"q": "how much leave do I get?", "conversation": "new"}')
    found = _answers(visit, _logged_view(visit, asked.q, asked.source, asked.id), asked)
    return _events(found, partial(_linked, visit)) if asked.stream else visit.json(_linked(visit, list(found)[-1]))


@router.get("/api/conversations/{name}", responses=answers(list[Turn]))
def conversation(visit: CurrentVisit, name: str) -> Response:
    """The questions and answers of one of the caller's own conversations."""
    return visit.json(_opened(visit.view("conversation", ""), name).shown())


@router.delete("/api/conversations/{name}", status_code=204)
def delete_conversation(visit: CurrentVisit, name: str) -> Response:
    """Forget one of the caller's own conversations."""
    _opened(visit.view_in_passing(), name).delete()
    return Response(status_code=204)


@router.post("/api/thumbs", status_code=204, openapi_extra={"requestBody": body(thumbs.Thumb)})
def give_thumb(visit: CurrentVisit, sent: Body) -> Response:
    """Say whether an answer was right. Administrators see the question as a judgment, but not who asked it."""
    visit.require("search")
    thumb = decoded(sent, thumbs.Thumb, '{"question": "payday", "source": "wiki", "id": "pay.md", "is_right": true}')
    thumbs.give(visit.workspace, visit.view_in_passing(), thumb)
    return Response(status_code=204)


@router.post("/fragments/answer", include_in_schema=False)
def answer_fragments(visit: CurrentVisit, form: Form, above_results: bool = False) -> Response:
    """Stream the answer's box. Above the results, a language model writes only for what is put as a question."""
    asked = _from_form(visit, form)
    view = visit.view_in_passing() if above_results else _logged_view(visit, asked.q, asked.source, asked.id)
    if above_results:
        writes = is_question(asked.q) and bool(asking.settings_for(view)[0].endpoint)
        asked = Asked(asked.q, conversation=NEW * bool(writes and visit.caller.identity), model=writes)

    def box(answer: Answer) -> _Box:
        page = visit.page("answer.html", turn=Turn(asked.q, answer), above_results=above_results)
        return _Box(bytes(page.body).decode(), answer.conversation)

    return _events(_answers(visit, view, asked), box)


@dataclass
class _Box:
    html: str
    conversation: str | None


@router.get("/ask", include_in_schema=False)
def ask_page(visit: CurrentVisit, q: str = "", source: str = "", id: str = "", conversation: str = "") -> Response:
    view = visit.view("conversation", "") if conversation else visit.view_in_passing()
    kept = _opened(view, conversation) if conversation else None
    about = kept.about if kept else (source, id) if source else None
    return _page(visit, view, q, about, conversation, kept.shown() if kept else [])


@router.post("/ask", include_in_schema=False)
def ask_without_script(visit: CurrentVisit, form: Form) -> Response:
    asked = _from_form(visit, form)
    if "forget" in form:
        _opened(visit.view_in_passing(), asked.conversation).delete()
        return visit.redirect(visit.url("/ask"))
    view = _logged_view(visit, asked.q, asked.source, asked.id)
    *_, last = _answers(visit, view, asked)
    if last.conversation:
        return visit.redirect(visit.url("/ask", conversation=last.conversation) + "#question")
    return _page(visit, view, "", (asked.source, asked.id) if asked.source else None, "", [Turn(asked.q, last)])


def _page(visit: Visit, view: View, q: str, about: tuple[str, str] | None, name: str, turns: list[Turn]) -> Response:
    document = view.document(*about) if about else None
    if about and not document and not turns:
        raise HTTPException(404, MISSING)
    title = shown_title(document) if document else ""
    return visit.page("ask.html", query=q, about=about, title=title, conversation=name, turns=turns)


def _from_form(visit: Visit, form: dict[str, str]) -> Asked:
    kept = (form.get("conversation") or NEW) if visit.caller.identity else ""
    return Asked(form.get("q", ""), form.get("source", ""), form.get("id", ""), kept)


def _logged_view(visit: Visit, question: str, source: str, document_id: str) -> View:
    return visit.view("ask", f"{source}: {document_id} {question}" if source else question)


def _opened(view: View, name: str) -> Conversation:
    try:
        if name == NEW:
            raise NoSuchConversation
        return Conversation(view, name)
    except NoSuchConversation as error:
        raise HTTPException(404, str(error)) from None


def _answers(visit: Visit, view: View, asked: Asked) -> Iterator[Answer]:
    """Make the first answer at once, so that a refusal gets its own status."""
    if bool(asked.source) != bool(asked.id):
        raise UsageError("`source` and `id` go together.")
    about = (asked.source, asked.id) if asked.source else None
    found = asking.stream(view, asked.q, about=about, conversation=asked.conversation, written=asked.model)
    try:
        with visit.site.turn_to_answer():
            return chain([next(found)], found)
    except (NoSuchConversation, NoSuchDocument) as error:
        raise HTTPException(404, str(error)) from None


def _linked(visit: Visit, answer: Answer) -> Answer:
    """Give each citation that has no address of its own the link that opens it in the portal."""
    citations, others = (
        [replace(each, url=each.url or each.in_portal(visit.home)) for each in listed]
        for listed in (answer.citations, answer.disagreements)
    )
    return replace(answer, citations=citations, disagreements=others)


def _events(found: Iterator[Answer], shown: Callable[[Answer], object]) -> Response:
    events = (b"data: %b\n\n" % msgspec.json.encode(shown(each)) for each in found)
    # Without this header, nginx would hold the events back until the last.
    return StreamingResponse(events, media_type="text/event-stream", headers={"x-accel-buffering": "no"})
