"""Everything that the index and the analysis take from one document. Extraction workers compute it."""

import re
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from operator import itemgetter
from string import digits

from msgspec import Struct

from findry.index.addresses import host_of, id_address, url_address
from findry.index.clauses import CASED_FORM, TITLE_FORM
from findry.index.columns import PAGE_TYPES, columns_of, location_words
from findry.index.term_vectors import TermVector, pack_vector
from findry.index.threads import thread_clues
from findry.index.titles import NUMBERING, title_parts
from findry.index.traces import traces_of
from findry.model import Document
from findry.text.analyzer import analyzer
from findry.text.passages import Passage, passages_of
from findry.text.tags import document_tags
from findry.text.text_batch import AnalyzedText, TextBatch, Tokens, analyse
from findry.text.words import ENGLISH, between_gaps, chunked, chunks

# Without markup, a heading or a defined term shows only as a short line that is no sentence.
_SHORT_LINE = re.compile(r"^[^\n]{3,70}+$(?<![.,;!?])(?=\n)", re.MULTILINE)
_SCANNED_FOR_LABELS = 500_000
# A batch's arrays take some twenty bytes for each character.
_BATCH_CHARACTERS = 500_000
# Their links have no anchor text of their own, so a bare link from them would be noise.
_NO_BARE_LINKS = ("mail", "chat", "text", "code")
_GROUPED_NUMBER = re.compile(r"\d(?<![\w.,]\d)\d{0,2}+(?:(?:,\d{3})++(?:\.\d++)?+|(?:\.\d{3})++,\d\d)(?!\d)", re.ASCII)
_DECIMAL_COMMA = re.compile(r"(?<![\w.,])\d++,\d\d(?![.,]?\w)", re.ASCII)
_SIGN_OF_GROUPS = re.compile(r",\d\d")
_URL = itemgetter(0)
_TITLE_FORM, _CASED_FORM = TITLE_FORM.encode(), CASED_FORM.encode()
_Fields = dict[str, bytes]


class Derived(Struct, array_like=True):
    fields: dict[str, bytes]
    date: int | None
    language: str
    host: str | None
    """Links to any other host lead outside. None: its links are never shown as results."""
    columns: bytes
    targets: bytes
    """Packed addresses of what it links to or cites. Those of menu links are inverted, and so negative."""
    clues: bytes
    people: bytes
    term_vector: bytes


def derive_all(placed: Sequence[tuple[Document, int, int]]) -> list[Derived]:
    """Derive what the index needs from documents. Each document comes with the ids of its source and its item.

    Each step is done for a batch of one language before the next, so that NumPy can do much of it in one call.
    """
    batches, characters = defaultdict(list), 0
    for number, (document, _, _) in enumerate(placed):
        characters += len(document.text) + (len(document.mail.quoted) if document.mail else 0)
        batches[document.language, characters // _BATCH_CHARACTERS].append(number)
    derived: dict[int, Derived] = {}
    for numbers in batches.values():
        derived.update(zip(numbers, _derive([placed[each] for each in numbers]), strict=True))
    return [derived[each] for each in range(len(placed))]


def _derive(placed: Sequence[tuple[Document, int, int]]) -> list[Derived]:
    documents, source_ids, item_ids = zip(*placed, strict=True)
    passages = list(map(passages_of, documents))
    analyzed_texts, distinct = _analysed(documents, passages)
    fields, ids = zip(*_fields(documents, analyzed_texts, distinct), strict=True)
    vectors = list(map(pack_vector, map(_term_vector, ids, passages)))
    columns = columns_of(documents, source_ids, item_ids, analyzed_texts)
    targets = list(map(_targets, documents, source_ids))
    clues = [thread_clues(each) if each.mail else b"" for each in documents]
    people = list(map(traces_of, documents, analyzed_texts))
    return [
        Derived(texts, document.date, document.language, link_host(document), *packed)
        for document, texts, *packed in zip(documents, fields, columns, targets, clues, people, vectors, strict=True)
    ]


def term_vector_of(document: Document) -> TermVector:
    passages = passages_of(document)
    _, ids = next(_fields([document], *_analysed([document], [passages])))
    return _term_vector(ids, passages)


def _analysed(documents: Sequence[Document], passages: list[list[Passage]]) -> tuple[list[AnalyzedText], TextBatch]:
    """Analyse the texts of documents that share a language."""
    cut = zip((document.text for document in documents), passages, strict=True)
    return analyse(analyzer(documents[0].language), [[text[it.start : it.end] for it in each] for text, each in cut])


def link_host(document: Document) -> str | None:
    return None if document.type in _NO_BARE_LINKS else host_of(document.url)


def _file_stem(document: Document) -> str:
    # That of a message in a Maildir is only a serial number.
    name = "" if document.mail else document.name.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def _title_values(document: Document) -> list[str]:
    return title_parts(document.title, is_subject=bool(document.mail)) or [_file_stem(document)]


def _label_values(document: Document) -> list[str]:
    is_plain_prose = document.type not in PAGE_TYPES and document.genre == "prose"
    labels = document.labels or (_SHORT_LINE.findall(document.text, 0, _SCANNED_FOR_LABELS) if is_plain_prose else [])
    return [each.partition("(")[0] or each for each in labels]


def _short_fields(document: Document, title: list[str], labels: list[str]) -> dict[str, str]:
    *folders, last = location_words(document).split("/")
    headings = dict.fromkeys([section.heading for section in document.sections])
    return {
        "title": between_gaps(title),
        "headings": between_gaps([NUMBERING.sub("", heading) for heading in headings]),
        "labels": between_gaps(labels),
        "url": between_gaps([*folders, last, last.rpartition(".")[0] if not host_of(document.url) else ""]),
        "description": document.description,
        "subject": document.subject,
        "quoted": document.mail.quoted if document.mail else "",
        "metadata": between_gaps(_metadata_values(document)),
    }


def _metadata_values(document: Document) -> list[str]:
    about = [document.title, _file_stem(document), document.description, document.subject]
    about += [f"{person.name} {person.address}" for person in document.people if person.role != "mention"]
    about += [value for values in document.fields.values() for value in values]
    about += document.spellings
    if document.embedded and document.parent is None and not document.mail:
        about.append(document.id)
    if _SIGN_OF_GROUPS.search(document.text):
        # People type 1,599.50 as 1599.50.
        amounts = dict.fromkeys(_GROUPED_NUMBER.findall(document.text))
        about += [each.replace(each.lstrip(digits)[0], "") for each in amounts]
        # Said twice, 218,73 outranks a 218 that is followed by a 73.
        about += dict.fromkeys(_DECIMAL_COMMA.findall(document.text)) if document.language != ENGLISH else ()
    return about


def _fields(
    documents: Sequence[Document], analyzed_texts: list[AnalyzedText], distinct: TextBatch
) -> Iterator[tuple[_Fields, _Fields]]:
    """Yield the tokens of each document's fields in the engine, and the ids of those in its term vector."""
    titles, labels = list(map(_title_values, documents)), list(map(_label_values, documents))
    written = list(map(_short_fields, documents, titles, labels))
    batches = {
        name: TextBatch.read(distinct.analyzer, [chunked(each[name]) for each in written]) for name in written[0]
    }
    forms, title_forms = distinct.distinct(*batches.values()).forms(), batches["title"].forms()
    metadata = batches.pop("metadata")
    about, about_parts = metadata.stems(), metadata.parts()
    short = [(name, batch.stems(), batch.parts()) for name, batch in batches.items() if any(batch.lengths())]
    for at, (document, analyzed) in enumerate(zip(documents, analyzed_texts, strict=True)):
        fields: _Fields = {}
        ids: _Fields = {}
        for name, stems, parts in short:
            if stems[at].text:
                fields[name], ids[name] = stems[at].text + parts[at].text, stems[at].ids + parts[at].ids
        # The engine has the text and the metadata as one, so that a word is one list of postings.
        fields["body"] = b"".join([analyzed.stems.text, about[at].text, analyzed.parts.text, about_parts[at].text])
        ids["text"], ids["metadata"] = analyzed.stems.ids, about[at].ids + analyzed.parts.ids + about_parts[at].ids
        marked = _marked_forms(title_forms[at], titles[at] + labels[at] if document.labels else titles[at])
        fields["forms"], ids["forms"] = forms[at].text + marked.text, forms[at].ids + marked.ids
        fields["tags"] = " ".join(document_tags(document)).encode(errors="replace")
        yield fields, ids


def _marked_forms(title_forms: Tokens, names: list[str]) -> Tokens:
    """Mark the forms that stand in the title, and the names as they are written."""
    cased = {each.rpartition(b".")[2] for each in chunks(" ".join(names))}
    return Tokens.of(_marked(_TITLE_FORM, title_forms.text.split()) + _marked(_CASED_FORM, cased))


def _term_vector(vector: _Fields, passages: list[Passage]) -> TermVector:
    """Add the passages' places to the ids."""
    vector["starts"] = array("I", [0, *(each.end for each in passages)]).tobytes()
    steps = [0 if each.parent < 0 else number - each.parent for number, each in enumerate(passages)]
    vector["parents"] = array("I", [*steps, 0]).tobytes()
    return vector


def _marked(mark: bytes, words: Collection[bytes]) -> bytes:
    return (b" " + mark).join([b"", *words])


def _targets(document: Document, source_id: int) -> bytes:
    cited = [*document.cites, *(document.mail.references[-1:] if document.mail else ())]
    content = set(map(url_address, map(_URL, document.links)))
    content.update(id_address(source_id, each) for each in cited)
    menu = set(map(url_address, map(_URL, document.menu_links))) - content
    return array("q", [*content, *map(int.__invert__, menu)]).tobytes()
