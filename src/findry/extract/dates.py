"""Dates as metadata writes them."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

WINDOWS_EPOCH = -11_644_473_600
"""The start of 1601, from which Windows counts tenths of a microsecond."""

_TIME = r"(?:,?[T ]+(\d.*))?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?Z?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}){_TIME}")
_CLOCK = re.compile(r"(\d\d?)(:[\d:.]+) ?([AP]M)?(.*)")
_MONTH_ONLY = re.compile(r"[A-Z]+\.?,? \d{4}")


def parse_date(text: str) -> int | None:
    """Return seconds since 1970 for ISO 8601 (even `2006` or `1960-04`), RFC 2822, `May 3, 2020` or `25/12/2024`.

    A time without a zone is UTC. None if it is no date, or could be two (01/02/2024).
    """
    try:
        moment = _moment(" ".join(text.upper().split()))
        return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
    except (ValueError, OverflowError):
        return None


def _moment(text: str) -> datetime:
    if match := _YEAR_FIRST.fullmatch(text):
        return _from_parts(*match.groups())
    if match := _YEAR_LAST.fullmatch(text):
        first, separator, second, year, time = match.groups()
        if separator == "." or int(first) > 12 or int(first) == int(second):
            return _from_parts(year, second, first, time)
        if int(second) > 12:
            return _from_parts(year, first, second, time)
        raise ValueError(text)
    if text[:4].isdigit():
        return datetime.fromisoformat(text)
    if _MONTH_ONLY.fullmatch(text):
        text = f"1 {text}"
    text = re.sub(r"(?<=\d)(?:ST|ND|RD|TH)\b|(?<=[A-Z]{3})\.|(?<=SEP)T\b", "", text)
    return parsedate_to_datetime(text if ":" in text else f"{text} 00:00")


def _from_parts(year: str, month: str | None, day: str | None, time: str | None) -> datetime:
    if clock := _CLOCK.fullmatch(time or ""):
        hour, minutes, half, zone = clock.groups()
        hour = int(hour) % 12 + 12 * (half == "PM") if half else hour
        time = f"{hour:0>2}{minutes}{re.sub('UTC|GMT| ', '', zone)}"
    return datetime.fromisoformat(f"{year}-{month or 1:0>2}-{day or 1:0>2}T{time or '00'}")
