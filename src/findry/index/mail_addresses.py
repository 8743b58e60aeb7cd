"""Mail addresses in running text, also where their owners disguised them."""

import html
import re
from collections.abc import Iterator

from findry.text.text_batch import AnalyzedText

_LOCAL = r"[A-Za-z0-9][\w.+'-]{0,63}"
# Any country, but only the common generic endings: in program text, `object@slot.name` is no address.
_ENDING = r"(?:[a-z]{2}|com|org|net|edu|gov|mil|int|info|biz|dev|app|tech|local|internal|corp|example|test)"
_DOMAIN = re.compile(rf"@((?:[a-z0-9-]{{1,63}}\.){{1,6}}{_ENDING})(?![\w@(-]|\.\w)", re.IGNORECASE)
_BEFORE = re.compile(
    rf"(?:(?P<review>(?:Reviewed|Acked|Approved)[- ]by:? )?(?P<name>(?:[A-ZÀ-Þ][\w.'-]*+ ){{2,3}})[<(\[](?:mailto:)?)?"
    rf"(?<![\w.+'/-])(?P<local>{_LOCAL})\Z"
)
_LOOK_BACK = 120
_ENCODED_AT = re.compile(r"&(?:#0*64|#[xX]0*40|commat);")
# It starts with a literal, which is found several times faster.
_CLOSED_AT = re.compile(r"at(?<=[\[({< ]at) ?[\])}>]")
_BRACKETED_AT = re.compile(r" ?[\[({<] ?(?:at|AT) ?[\])}>] ?| AT (?=[a-z0-9-]+(?:\.\w| DOT ))")
_DOT = re.compile(r" ?[\[({<] ?(?:dot|DOT) ?[\])}>] ?| (?:dot|DOT) ")
# "Available at example.org" is a sentence, so a plain "at" needs brackets around it or a name before it.
_PLAIN_AT = re.compile(r" at (?=[a-z0-9-]+\.[a-z])")
_ADDRESS_BEFORE_AT = re.compile(r"(?:<[\w.+-]+|(?<![\w./])[A-Za-z]{2,}\.[A-Za-z]{3,})\Z")
_SPELLED_AT = re.compile(r" at (?!(?:the|an?|this|that|each|one) )(?=[\w.-]+ ?(?:[\[({<] ?| )(?:dot|DOT)\b)")


def written_addresses(text: str, analyzed: AnalyzedText) -> Iterator[tuple[str, str, bool]]:
    """Yield each address with the name that stands before it, and whether that person signs off a review there."""
    text = _undisguised(text, analyzed)
    if "@" not in text:
        return
    for domain in _DOMAIN.finditer(text):
        before = text[max(0, domain.start() - _LOOK_BACK) : domain.start()].rpartition("\n")[2]
        if found := _BEFORE.search(before):
            yield (found["name"] or "").strip(), f"{found['local']}@{domain[1]}".lower(), bool(found["review"])


def _undisguised(text: str, analyzed: AnalyzedText) -> str:
    if "&" in text and _ENCODED_AT.search(text):
        text = html.unescape(text)
    if not analyzed.holds_any(b"at", b"AT"):
        return text
    if analyzed.holds_any(b"dot", b"DOT"):
        text = _DOT.sub(".", _SPELLED_AT.sub("@", text))
    if analyzed.holds_any(b"AT") or _CLOSED_AT.search(text):
        text = _BRACKETED_AT.sub("@", text)
    return _PLAIN_AT.sub(_at_sign, text)


def _at_sign(at: re.Match[str]) -> str:
    return "@" if _ADDRESS_BEFORE_AT.search(at.string, max(0, at.start() - 64), at.start()) else at[0]
