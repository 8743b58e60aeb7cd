"""The stored text of a document, and the conversation that a message belongs to."""

from datetime import datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import Field

from findry.errors import NoSuchDocument
from findry.model import Document
from findry.search.results import Reference, Thread, moment
from findry.search.view import View
from findry.search.visibility.stored import shown_title
from findry.web.reader.reading import MESSAGE_CHARACTERS, Reading, message_writer
from findry.web.schemas import answers
from findry.web.visit import CurrentVisit

router = APIRouter()
MISSING = str(NoSuchDocument())
SpanText = Annotated[str, Query(pattern=r"^(?:[0-9]{1,12}-[0-9]{1,12})?$")]
"""The start and end of a stretch of a document's text, such as `120-180`."""


class StoredText(Reference, kw_only=True):
    type: str
    date: datetime | None
    people: list[dict[str, str]]
    fields: dict[str, list[str]]
    text: str
    problem: str
    """Why some or all of the text is missing."""


@router.get("/api/document", responses=answers(StoredText))
def document(visit: CurrentVisit, source: str, id: str) -> Response:
    """A document's stored text. A hidden one answers just as a missing one does."""
    view = visit.view("read", f"{source}: {id}")
    return visit.json(_stored_text(source, view.stored.shown(readable_document(view, source, id))))


@router.get("/document", include_in_schema=False)
def document_page(
    visit: CurrentVisit,
    source: str,
    id: str,
    q: str = "",
    part: Annotated[int, Field(ge=1)] | Literal["last"] | None = None,
    at: str = "",
    offset: Annotated[int | None, Query(ge=0)] = None,
    span: SpanText = "",
    text: bool = False,
) -> Response:
    view = visit.view("read", f"{source}: {id}")
    found, address = readable_document(view, source, id), partial(visit.url, "/document", q=q)
    reading = Reading(
        view,
        partial(address, text=int(text)),
        source,
        found,
        q,
        part=part,
        at=at,
        offset=offset,
        span=span_of(span) if span else None,
        as_text=text,
    )
    opened, picture_url = {"at": at, "offset": offset, "span": span}, partial(visit.url, "/picture")
    return visit.page("document.html", query=q, reading=reading, opened=opened, picture_url=picture_url)


@router.get("/api/thread", responses=answers(Thread))
def thread(visit: CurrentVisit, source: str, id: str) -> Response:
    """The messages that the caller may read of the conversation that this one belongs to."""
    return visit.json(_thread(visit.view("read thread", f"{source}: {id}"), source, id))


@router.get("/thread", include_in_schema=False)
def thread_page(visit: CurrentVisit, source: str, id: str, q: str = "") -> Response:
    view = visit.view("read thread", f"{source}: {id}")
    found = _thread(view, source, id)
    return visit.page(
        "thread.html",
        query=q,
        thread=found,
        asked=(source, id),
        marks=view.highlighter(view.understood(q)).marks,
        write=message_writer(view, partial(visit.url, "/document"), found, q),
        most=MESSAGE_CHARACTERS,
    )


def readable_document(view: View, source: str, document_id: str) -> Document:
    if found := view.document(source, document_id):
        return found
    raise HTTPException(404, MISSING)


def span_of(span: str) -> tuple[int, int]:
    start, _, end = span.partition("-")
    return int(start), int(end)


def _thread(view: View, source: str, document_id: str) -> Thread:
    if found := view.thread(source, document_id):
        return found
    raise HTTPException(404, MISSING)


def _stored_text(source: str, document: Document) -> StoredText:
    return StoredText(
        source=source,
        id=document.id,
        url=document.url,
        title=shown_title(document),
        type=document.type,
        date=moment(document.date),
        people=[{"name": each.name, "address": each.address, "role": each.role} for each in document.people],
        fields=document.fields,
        text=document.text,
        problem=document.problem,
    )
