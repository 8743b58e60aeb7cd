"""What a word is, and its tokens. Documents and queries share this, and engines only split at spaces."""

import re
import threading
import unicodedata
from collections.abc import Iterable, Sequence
from operator import add

import Stemmer

GAP = "¶"
"""Stands between values that share a field: phrases do not cross it, and a whole value can be asked for."""

ENGLISH = "en"
LATIN_STEMMERS = {
    "ca": "catalan", "cs": "czech", "da": "danish", "de": "german", "en": "english", "es": "spanish",
    "et": "estonian", "eu": "basque", "fi": "finnish", "fr": "french", "ga": "irish", "hu": "hungarian",
    "id": "indonesian", "it": "italian", "lt": "lithuanian", "nl": "dutch", "no": "norwegian", "pl": "polish",
    "pt": "portuguese", "ro": "romanian", "sv": "swedish", "tr": "turkish",
}  # fmt: skip
_SCRIPT_STEMMERS = {
    "CYRILLIC": "russian", "GREEK": "greek", "ARMENIAN": "armenian", "DEVANAGARI": "hindi", "TAMIL": "tamil",
}  # fmt: skip
# Light stemming (Larkey, Ballesteros and Connell, 2007): the article and conjunctions, and then endings.
_ARABIC_AFFIXES = re.compile("(?:و(?=...))?(?:(?:[بكف]?ال|لل)(?=..))?(..+?)(?:ه|ي|يه)?(?:ين|ون|ات|ان)?(?:ها)?")
DIGRAPH_FORM = "~"
"""Marks the form of a word such as Göttingen that is written with two letters for one: goettingen."""
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})

LONGEST_WORD = 80
_UNSPACED = "\u0e00-\u0eff\u1100-\u11ff\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_MARKS = "\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f\u0900-\u0963\u0981-\u0dff"
_LETTER = f"(?:[^\\W_{_UNSPACED}]|[{_MARKS}])"
WORD = re.compile(f"[{_UNSPACED}]+|{_LETTER}+(?:\\+\\+|#|['’]s)?(?!{_LETTER})")
_ASCII_WORD = re.compile(r"[a-zA-Z0-9]+(?:\+\+|#|'s)?(?![a-zA-Z0-9])")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]")
_SOUTHEAST_ASIAN = re.compile("[\u0e00-\u0eff]")
# In Thai and Lao: a consonant with the vowels and tones around it, and a silenced one after it. No word ends inside.
_CLUSTER = re.compile(
    "[เ-ไເ-ໄ]?.[\u0e30-\u0e3a\u0e45\u0e47-\u0e4e\u0eb0-\u0ebc\u0ec8-\u0ecd]*(?:.[\u0e34\u0e38]?\u0e4c)?"
)
# The colon of 1:1 or 3:2 becomes a letter that looks the same, which makes it one word and not two digits.
_RATIO = re.compile(r":(?<=\d:)(?<![\w:.\[]\d:)(\d)s?\b(?![:.]\d)")
_HUMP = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]|\d+")
_INVISIBLE = "\u00ad\u200c\u200d\u2060\ufeff"
_ANY_INVISIBLE = re.compile(f"[{_INVISIBLE}]")
# With the radicals, variants and half-width forms that normalise to such characters.
_CLAUSE = f"{_UNSPACED}\u2f00-\u2fd5\u3131-\u318e\uf900-\ufaff\uff66-\uff9f"
_UNSPACED_CLAUSE = f"([{_CLAUSE}][{_CLAUSE}{_INVISIBLE}]*)[、。，：；！？（）「」]*"
"""Compiled on first use, which spares every search the time."""
_UNSPACED_LEADS = (0xE0, 0xE1, *range(0xE3, 0xF1))
"""The first bytes of those characters in UTF-8. Looking for each in turn is quicker than one pass for all."""
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ё": "е", "ː": ":"}
    # Persian and Arabic keyboards give different letters that look the same, and writers drop the dots of final ones.
    | {"ک": "ك", "ی": "ي", "ى": "ي", "ے": "ي", "ة": "ه", "ە": "ه", "ہ": "ه", "ٱ": "ا", "ـ": None, "\u0670": None}
    | {chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966, 0x9E6) for digit in range(10)}
    | dict.fromkeys(map(chr, [*range(0x300, 0x370), *range(0x591, 0x5C3), *range(0x64B, 0x660)]))
)
# ASCII that cannot be inside a word or an identifier becomes a space, which leaves few distinct chunks.
_CHUNK_BYTES = bytes(b if b > 127 or chr(b).isalnum() or chr(b) in "_.-@+#'" else 32 for b in range(256))
PASSAGE_END = b"\xff"
"""A chunk that no text can give, since UTF-8 lacks the byte."""
_PASSAGE_BYTES = PASSAGE_END + _CHUNK_BYTES[1:]
GAP_CHUNK = "\u00b6\u00b6\u00b6"
_stemmers = threading.local()


def chunks(text: str) -> list[bytes]:
    """Stretches of text that hold a word, or an identifier of several."""
    return _encoded(text).translate(_CHUNK_BYTES).split()


def chunked(text: str) -> bytes:
    """Return the chunks of the `paired` text, with spaces between them."""
    return _encoded(paired(text)).translate(_CHUNK_BYTES) if text else b""


def chunked_passages(passages: Sequence[str]) -> bytes:
    """Do the same for passages, with `PASSAGE_END` before each and after the last."""
    text = " \0 ".join(["", *passages, ""])
    if text.count("\0") > len(passages) + 1:
        return chunked_passages([each.replace("\0", " ") for each in passages])
    return _encoded(paired(text.replace(GAP_CHUNK, " "))).translate(_PASSAGE_BYTES)


def between_gaps(values: Iterable[str]) -> str:
    """Join the values of a field, with a gap before each and after the last."""
    joined = f" {GAP_CHUNK} ".join(filter(None, values))
    return joined and f"{GAP_CHUNK} {joined} {GAP_CHUNK}"


def _encoded(text: str) -> bytes:
    return _with_ratios(text).replace("\u200b", " ").encode(errors="replace")


def _with_ratios(text: str) -> str:
    return _RATIO.sub(lambda ratio: "ː" + ratio[1], text) if ":" in text else text


def paired(text: str) -> str:
    """With spaces between the words of scripts that have none. Their clauses seldom recur, but their words do."""
    if text.isascii() or not any(map(text.encode(errors="replace").__contains__, _UNSPACED_LEADS)):
        return text
    return re.sub(_UNSPACED_CLAUSE, lambda clause: f" {' '.join(split_words(clause[1]))} ", text)


def split_words(text: str) -> list[str]:
    """Words as written. Scripts without spaces give overlapping pairs of characters, or in Thai of clusters."""
    if (text := _with_ratios(text)).isascii():
        return _ASCII_WORD.findall(text)
    if text.isalnum() and not _UNSPACED_RUN.search(text) and unicodedata.is_normalized("NFKC", text):
        return [text]
    words: list[str] = []
    for word in WORD.findall(_ANY_INVISIBLE.sub("", unicodedata.normalize("NFKC", text))):
        if is_unspaced(word) and len(word) > 2:
            found = characters(word)
            words += map(add, found, found[1:]) if len(found) > 1 else found
        else:
            words.append(word)
    return words


def characters(word: str) -> Sequence[str]:
    """Split text in a script without spaces into the units that a word starts and ends with."""
    return _CLUSTER.findall(word) if _SOUTHEAST_ASIAN.search(word) else word


def is_unspaced(word: str) -> bool:
    return _UNSPACED_RUN.match(word) is not None


def fold(word: str) -> str:
    """Without case or accents."""
    if word.isascii():
        return word.lower()
    if is_unspaced(word):
        return word
    bare = unicodedata.normalize("NFKD", word.casefold()).translate(_PLAIN_LETTERS)
    return unicodedata.normalize("NFC", bare).replace("’", "'")


def form(word: str) -> str:
    """A word as written, but for case, accents and a possessive ending."""
    return fold(word).removesuffix("'s")[:LONGEST_WORD]


def with_digraphs(word: str) -> str:
    """Return the form with ue for ü and the like, or nothing if the word has no such letter."""
    lower = word.lower()
    return form(spelled) if (spelled := lower.translate(_DIGRAPHS)) != lower else ""


def stem(word: str, language: str) -> str:
    """The token of a word in a text of this language.

    A stem in any Latin-script language but English carries its language, so that the German stem of a query
    word cannot match an unrelated English word.
    """
    plain = form(word)
    if not plain.isalpha() and (plain.isascii() or not plain):
        return plain or GAP
    if not plain.isascii() and (script := unicodedata.name(plain[0], "?").split()[0]) != "LATIN":
        if script == "ARABIC" and (affixed := _ARABIC_AFFIXES.fullmatch(plain)):
            return affixed[1]
        algorithm = _SCRIPT_STEMMERS.get(script)
        return fold(_stem(algorithm, word.lower()[:LONGEST_WORD])) or plain if algorithm else plain
    if language == ENGLISH:
        return _stem("english", plain)
    return f"{language}:{form(_stem(LATIN_STEMMERS[language], word.lower()))}"


def _stem(algorithm: str, word: str) -> str:
    return stemmer(algorithm).stemWord(word)  # type: ignore[no-any-return]


def stemmer(algorithm: str) -> Stemmer.Stemmer:
    """A stemmer has state, so each thread has its own."""
    mine = _stemmers.__dict__
    if algorithm not in mine:
        mine[algorithm] = Stemmer.Stemmer(algorithm, 0)
    return mine[algorithm]


def humps(word: str) -> list[str]:
    """The parts of `HashMap`, `INV0042` or `C++`, and none for a plain word."""
    if word.endswith(("+", "#")):
        return [word.rstrip("+#")]
    if not word.isascii() or len(word) > 60 or word.isdigit() or (word.isalpha() and word[1:].islower()):
        return []
    parts = _HUMP.findall(word.removesuffix("'s"))
    # Hashes and encoded data fall into many tiny parts that nobody searches for.
    return parts if len(parts) > 1 and len(word) > 2 * len(parts) else []


def whole(identifier: str) -> str:
    """The token of `max_wal_size` or `ann@example.org` as one thing."""
    return fold(identifier).strip("_.-@'")[:LONGEST_WORD]
