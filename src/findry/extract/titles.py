"""Choose a document's title among its properties, its opening headings and its file name."""

import html
import re
from itertools import islice
from os.path import splitext

from findry.model import Document
from findry.text.blocks import text_of

_TITLE_CHARACTERS = 300
_HEADING_CHARACTERS = 200
_OPENING_BLOCKS, _OPENING_CHARACTERS = 6, 600
_EVIDENCE_CHARACTERS = 20_000
# Their authors type the title. In other formats a program fills it in, or it is left from a template.
_TYPED_TITLES = ("html", "markdown", "notebook", "epub")
# Their headings are the names of their sheets.
_WORKBOOKS = ("xlsx", "xls", "xlsb", "ods", "numbers")

_TAG = re.compile(r"</?(?:em|strong|b|i|u|span|br|sup|sub|code|a|font|small)(?: [^<>]*=[^<>]*)? ?/?>", re.IGNORECASE)
_PLACEHOLDER = re.compile(
    r"\W*|[(\[<]?(untitled|no title|unknown( title)?|none|null|title|anonymous|unspecified|unbenannt|sans titre)"
    r"[)\]>]?[ -]?(document|page|presentation|\d*)|(new )?(document|presentation|book|slide|sheet|page) ?\d*"
    r"|(insert|enter|add|type|click to (add|edit))( the| your| a)? ([\w ]+ )?title( here| style)?",
    re.IGNORECASE,
)
_FROM_A_PROGRAM = re.compile(
    r"(powerpoint|word)[ -](presentation|präsentation|document)"
    r"|microsoft (office )?(word|powerpoint|excel|outlook) - .*"
    r"|.*\.(docx?|xlsx?|pptx?|od[tsp]|rtf|pdf|dvi|tex|e?ps|indd|qx[dp]|txt|tmp|exe|fm|wpd|pub|cdr|ai|p65|pmd|tiff?)"
    r"|([a-z]:\\|\\\\|file:).*|[\da-f-]{16,}",
    re.IGNORECASE,
)
# Words that say what kind of thing a document or a section is, but not what it is about.
_GENERIC = frozenset(
    """
    a an the of and for to in on my our your this new blank draft final copy sample example template default untitled
    doc document file report letter memo paper presentation slides title page scan scanned img image readme index
    abstract agenda background content contents context description goal goals intro introduction motivation notes
    overview preface foreword purpose scope summary executive table toc about attendees chapter section part
    confidential
    einleitung inhalt inhaltsverzeichnis zusammenfassung sommaire résumé índice introducción resumen inleiding inhoud
    """.split()  # noqa: SIM905
)
_LETTERHEAD = re.compile(
    r".{1,50}[ ,](ltd|limited|inc|llc|llp|plc|corp|corporation|gmbh|ag|b\.?v|s\.?a|pty|& co)\.?"
    r"|(the )?(department|ministry|university|office|city|county|state) of [\w ,&]{1,40}",
    re.IGNORECASE,
)
_LATER_SLIDE = re.compile(r"slide (?!1$)\d+")
_WORD = re.compile(r"[^\W\d_]{2,}")


def choose_title(document: Document) -> str:
    """Return the best title, given the one from its properties. Empty means that the file name is better."""
    if document.mail or document.turns or not document.blocks:
        return document.title[:_TITLE_CHARACTERS] if document.type in _TYPED_TITLES else document.title
    typed = document.type in _TYPED_TITLES
    stated = _cleaned(document.title)
    if _PLACEHOLDER.fullmatch(stated) or (not typed and is_placeholder(stated)):
        stated = ""
    if stated and typed:
        return stated
    name = _topic(splitext(document.name.rpartition("/")[2])[0])
    heading = "" if document.type in _WORKBOOKS else _opening_heading(document, name)
    if not stated:
        return heading
    words, opening = _topic(stated), document.text[:_EVIDENCE_CHARACTERS].casefold()
    if not words and _WORD.search(stated):
        # Such as "My Report". It stands only where it is really printed, and nothing else says more.
        return heading or (stated if not name and stated.casefold() in opening else "")
    if _agree(words, name):
        return stated
    if _LETTERHEAD.fullmatch(stated) and (heading or name):
        return heading
    if len(name) > 2 and _is_fragment(document, stated):
        return ""
    if opening.startswith(f"{stated.casefold()}\n"):
        return _cover_title(document, stated, name)
    if not heading or stated.casefold() in opening[:_OPENING_CHARACTERS]:
        return stated
    # A title that the text never touches on is left from the document that this one was copied from.
    is_foreign = len(opening) > _OPENING_CHARACTERS and not any(word in opening for word in words)
    is_sole = sum(block.kind == "heading" and block.level <= 1 for block in document.blocks) == 1
    return heading if (is_foreign and is_sole) or _agree(_topic(heading), name) else stated


def is_placeholder(value: str) -> bool:
    """Tell whether a property holds only what a program writes where nobody has filled it in."""
    return bool(_PLACEHOLDER.fullmatch(value) or _FROM_A_PROGRAM.fullmatch(value))


def _opening_heading(document: Document, name: set[str]) -> str:
    """Return the heading that names the whole document, and not only its first section or its publisher."""
    blocks = document.blocks
    later_slides = (each.start for each in document.sections[:_OPENING_BLOCKS] if _LATER_SLIDE.fullmatch(each.place))
    end = min(next(later_slides, _OPENING_CHARACTERS), _OPENING_CHARACTERS)
    headings = [
        (block.level, heading)
        for index, block in enumerate(islice(blocks, _OPENING_BLOCKS))
        if block.kind == "heading" and block.start < end
        if len(heading := _cleaned(text_of(document, blocks, index))) <= _HEADING_CHARACTERS
        if not _PLACEHOLDER.fullmatch(heading)
    ]
    if not headings:
        return ""
    levels = [block.level for block in blocks if block.kind == "heading"]
    if len(headings) > 1 and _LETTERHEAD.fullmatch(headings[0][1]) and not _agree(_topic(headings[0][1]), name):
        levels.remove(headings.pop(0)[0])
    level, first = headings[0]
    topic = _topic(first)
    if not topic and _WORD.search(first):
        return ""
    stands_above_all = level <= 1 or (level == min(levels) and levels.count(level) == 1)
    if stands_above_all and not _LETTERHEAD.fullmatch(first):
        return first if document.type in _TYPED_TITLES else _cover_title(document, first, name)
    # A name that says nothing, such as scan0012.pdf, is worse than any heading.
    return next((each for _, each in headings if _agree(_topic(each), name)), "" if name else first)


def _is_fragment(document: Document, title: str) -> bool:
    """Tell whether it is only the largest word of a cover's title, which goes on in the lines above and below it."""
    blocks = document.blocks
    return (title.isascii() and title.isalpha()) and any(
        text_of(document, blocks, index) == title
        and all(each.kind == "heading" for each in blocks[index - 1 : index + 2])
        for index in range(1, min(len(blocks) - 1, _OPENING_BLOCKS))
    )


def _cover_title(document: Document, heading: str, name: set[str]) -> str:
    """Weigh the top line of a cover page, which may be only the publisher or the kind of document, against the name."""
    topic, blocks = _topic(heading), document.blocks
    if len(topic) == 1 and topic < name and len(name) > 2:
        return ""
    if not _agree(topic, name) and len(blocks) > 1 and blocks[0].kind == blocks[1].kind == "heading":
        second = _cleaned(text_of(document, blocks, 1))
        if second != heading and _agree(_topic(second), name):
            return f"{heading}: {second}"[:_TITLE_CHARACTERS]
    return heading


def _agree(words: set[str], name: set[str]) -> bool:
    return bool(name) and 2 * len({each[:5] for each in words} & {each[:5] for each in name}) >= len(name)


def _topic(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold())) - _GENERIC


def _cleaned(title: str) -> str:
    if "</" in title or "<br" in title:
        title = _TAG.sub(lambda tag: " " * tag[0].startswith("<br"), title)
    if "&" in title and ";" in title:
        title = html.unescape(title)
    return " ".join(title.split())[:_TITLE_CHARACTERS]
