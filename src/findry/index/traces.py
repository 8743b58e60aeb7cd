"""What one document says of people. Extraction workers compute it, before anyone knows who exists.

Besides those whom it names outright, a document leaves its runs of capitalised words. They are a small part of
its text, and hold every mention of a name, so a person who turns up later is found in them without reading it again.
"""

import re
from enum import IntEnum

import msgspec

from findry.index.mail_addresses import written_addresses
from findry.index.name_runs import NAME_RUN, placed_runs, spaced
from findry.index.roles import statements_in
from findry.model import Contributor, Document
from findry.text.text_batch import AnalyzedText
from findry.text.words import fold

SCANNED_CHARACTERS = 200_000
"""How much of a document's text is searched for names and addresses."""


class Part(IntEnum):
    """What someone did in a document."""

    AUTHOR = 0
    EDITOR = 1
    REVIEWER = 2
    ANSWER = 3
    QUESTION = 4
    TO = 5
    CC = 6
    MENTION = 7
    OWNER = 8
    """The document names them in a role: see `roles`."""


Signature = tuple[str, str, bool]
"""A name and an address as written, and whether a record gave it as that person's id."""
Traces = tuple[list[tuple[Signature, int]], bytes]

_PRONOUN_CHUNKS = b"he she his her him He She His Her".split()
_SIGNATURE_START = 200
_REPLY = re.compile(r"(?:\[[^\]]*\]\s*)*(?:re|aw|sv|antw)\s*:", re.IGNORECASE)
_ASKS = re.compile(r"\?(?:\s|$)")
_REPORTS_WORK = re.compile(
    r"\b(?:I|[Ww]e)(?:['’]ve| have)?(?: just| now| already| also)? (?:implemented|fixed|pushed|committed|merged"
    r"|released|staged|prepared|drafted|solved|finished|completed|refactored|migrated|rewrote|rewritten|investigated|measured"
    r"|(?:created|opened|made|wrote|written) (?:a|an|the) (?:branch|patch|PR|pull request|proposal|draft|report))\b"
)
_TIDYING = re.compile(
    r"\b(?:typos?|spelling|misspel\w+|grammar|punctuation|whitespace|(?:dead|broken) (?:link|url)s?"
    r"|(?:fix|correct|update|remove)\w* (?:(?:an?|the|some) )?(?:\w+ )?(?:links?|urls?)"
    r"(?= (?:to|in|on|from|for)\b| \(#|$))\b",
    re.IGNORECASE,
)
"""In a commit's subject. Whoever mends these need not know what the text is about."""
_NOT_OURS = ("lock", "vendored")
"""The names in such files are those of other projects' people."""
_encode = msgspec.msgpack.Encoder().encode


def traces_of(document: Document, analyzed: AnalyzedText) -> bytes:
    """Pack a document's `Traces`. A document that names nobody gives nothing."""
    # A record may give itself any type, but it is always one part of its file.
    is_record = document.type == "record" or (document.embedded and not document.name and not document.mail)
    lists = document.fields.get("list")
    named = [
        ((each.name, each.address, is_record and not (each.name and each.address)), _part(document, each))
        for each in document.people
        if not (lists and each.address.replace("@", ".") in lists and each.role != "sender")
    ]
    sender = next((each for each in document.people if each.role == "sender"), None)
    family = sender.name.rpartition(" ")[2] if sender and " " in sender.name else ""
    if sender and family and (signed := _signed_name(document, sender.name, family)):
        named.append(((signed, sender.address, False), Part.MENTION))
    if document.genre in _NOT_OURS:
        return _encode((named, b"")) if named else b""
    named += dict.fromkeys(((each.name, each.handle, False), Part.OWNER) for each in statements_in(document))
    scanned = scanned_text(document)
    for name, address, reviews in dict.fromkeys(written_addresses(scanned, analyzed)):
        if sender and not name and len(family) > 3 and fold(family) in address.partition("@")[0]:
            name = sender.name
        named.append(((name, address, False), Part.REVIEWER if reviews else Part.MENTION))
    has_pronouns = analyzed.holds_any(*_PRONOUN_CHUNKS)
    runs = [run for _, run in placed_runs(scanned)] if has_pronouns else NAME_RUN.findall(scanned)
    return _encode((named, spaced(" | ".join(runs)) if runs else b"")) if named or runs else b""


def scanned_text(document: Document) -> str:
    """Return the text to scan for names. It includes a record's fields, which name those to whom it is assigned."""
    about = [document.title, *(value for values in document.fields.values() for value in values)]
    if document.type == "record":
        about.append(document.name)
    return f"{' | '.join(about)[:SCANNED_CHARACTERS]} |\n{_without_speakers(document)[:SCANNED_CHARACTERS]}"


def _without_speakers(document: Document) -> str:
    """Blank the name above each message of a chat, which is no mention. Positions stay as they are."""
    pieces, end = [], 0
    for turn in document.turns:
        pieces += [document.text[end : turn.start], " " * len(turn.speaker.name)]
        end = turn.start + len(turn.speaker.name)
    return "".join([*pieces, document.text[end:]])


def _signed_name(document: Document, name: str, family: str) -> str:
    """Find another given name in the signature, such as Gabriel Lee below a message from Gabe Lee."""
    signature = f"\n{document.mail.quoted}".partition("\n-- \n")[2][:_SIGNATURE_START] if document.mail else ""
    before, found, _ = signature.partition(f" {family}")
    words = before.rpartition("\n")[2].split()
    is_other = found and len(words) == 1 and words[0].isalpha() and words[0][0] == name[0]
    return signed if is_other and (signed := f"{words[0]} {family}") != name else ""


def _part(document: Document, person: Contributor) -> Part:
    if said := {turn.kind for turn in document.turns if turn.speaker == person}:
        return Part.ANSWER if "answer" in said else Part.QUESTION if "question" in said else Part.AUTHOR
    if person.role == "author" and document.genre == "commit" and _TIDYING.search(document.title):
        return Part.EDITOR
    if person.role != "sender":
        return Part[person.role.upper()]
    if (document.mail and document.mail.references) or _REPLY.match(document.title):
        return Part.ANSWER
    # Whoever reports their work often ends by asking what others think.
    asks = _ASKS.search(document.title) or (_ASKS.search(document.text) and not _REPORTS_WORK.search(document.text))
    return Part.QUESTION if asks else Part.AUTHOR
