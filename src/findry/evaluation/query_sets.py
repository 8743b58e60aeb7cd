"""Fagin's two query sets from any engine's log: the most popular queries, and typical ones."""

import csv
import gzip
import io
import json
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, islice
from urllib.parse import unquote_plus

from findry.errors import UsageError
from findry.extract.decoding import decode, without_controls
from findry.extract.tables import FilePath, Row, plain_heading, refusal, refuse_workbook, under_header
from findry.extract.trec import Topics
from findry.index.arrays import fingerprint

_QUERY_NAMES = (
    *("query", "q", "querytext", "searchterm", "searchterms", "searchquery", "searchkeyword", "keyword", "keywords"),
    *("term", "terms", "search", "queries", "topqueries"),
)
_COUNT_NAMES = ("count", "searches", "frequency", "totalsearches", "totaluniquesearches", "eventcount", "total", "n")
_PARAMETERS = "q|query|querytext|s|search|keywords?|k|terms?|text"
_REQUEST = re.compile(r'"(?:GET|POST|HEAD) \S+|\s(?:GET|POST) /|params=\{|^(?:https?://|/)\S*\?')
_LATER_PAGE = re.compile(r"[?&{](?:(?:start|offset|from)=[1-9]|page=(?:[2-9]|1\d))")
_SAMPLE_LINES = 200
_LONGEST_QUERY = 300

_Counts = Iterator[tuple[str, int]]


def draw_topics(logs: Sequence[FilePath], size: int = 50, field: str | None = None) -> tuple[Topics, dict[str, str]]:
    """Draw up to `size` topics of each set from logs, and name each one's set.

    `field` names the column, key or URL parameter.
    """
    counts: Counter[str] = Counter()
    for log in logs:
        for written, count in _searches(log, field):
            # An operator is one only in capitals.
            query = " ".join(
                word if word in ("AND", "OR", "NOT") else word.lower() for word in without_controls(written).split()
            )
            if count and len(query) <= _LONGEST_QUERY and any(map(str.isalnum, query)):
                counts[query] += count
    if not counts:
        names = ", ".join(os.fspath(log) for log in logs)
        raise UsageError(f"No queries were found in {names}. Name their column, key or URL parameter with --field.")
    ranked = sorted(counts, key=lambda query: (-counts[query], fingerprint(query)))
    popular = min(size, (len(ranked) + 1) // 2)
    # Most distinct queries are asked once, typing errors among them. The median is that of searches, not of queries.
    half = counts.total() / 2
    middle = next(at for at, total in enumerate(accumulate(map(counts.get, ranked))) if total and total >= half)
    start = max(popular, min(middle - size // 2, len(ranked) - size))
    sets = {"popular": ranked[:popular], "median": ranked[start : start + size]}
    drawn = [(f"{name[0]}{at}", query, name) for name, queries in sets.items() for at, query in enumerate(queries, 1)]
    return {topic: query for topic, query, _ in drawn}, {topic: name for topic, _, name in drawn}


def _searches(log: FilePath, field: str | None) -> _Counts:
    try:
        lines = _lines(log)
        sample = list(islice(lines, _SAMPLE_LINES))
        lines, filled = chain(sample, lines), [line for line in sample if line.strip()]
        if 2 * sum(line.lstrip().startswith("{") for line in filled) > len(filled):
            yield from _from_records(lines, field)
        elif 4 * sum(bool(_REQUEST.search(line)) for line in filled) > len(filled):
            yield from _from_requests(lines, field)
        else:
            yield from _from_table(lines, "".join(sample), log, field)
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"Cannot read {os.fspath(log)}: {getattr(error, 'strerror', None) or error}.") from None


def _lines(log: FilePath) -> Iterator[str]:
    """Stream a log's lines, since a year of searches need not fit in memory."""
    with open(log, "rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        refuse_workbook(head := stream.peek(16)[:16], log)
        for line in io.TextIOWrapper(stream, json.detect_encoding(head), "surrogateescape"):
            yield line if line.isascii() else decode(line.encode("utf-8", "surrogateescape"))


def _from_records(lines: Iterable[str], field: str | None) -> _Counts:
    names = [plain_heading(field)] if field else _QUERY_NAMES
    for line in lines:
        try:
            record = {plain_heading(key): value for key, value in json.loads(line).items()}
        except (ValueError, AttributeError, RecursionError):
            continue  # A log holds other lines too.
        if query := next((record[name] for name in names if isinstance(record.get(name), str)), ""):
            yield query, count if isinstance(count := record.get("count"), int) and count >= 0 else 1


def _from_requests(lines: Iterable[str], field: str | None) -> _Counts:
    parameter = re.compile(rf"(?:[?&{{]|^)(?:{re.escape(field) if field else _PARAMETERS})=([^&}}]*)", re.IGNORECASE)
    for line in lines:
        # Only the request counts: a referrer repeats the query for every picture and click on its page.
        request = re.search(r"(?:GET|POST) (\S+\?\S+)|GET /\S* (\S+=\S+)|params=(\S+)|^(\S+\?\S+)", line)
        target = next(filter(None, request.groups())) if request else ""
        if (found := parameter.search(target)) and not _LATER_PAGE.search(target):
            yield unquote_plus(found[1]), 1


def _from_table(lines: Iterator[str], sample: str, log: FilePath, field: str | None) -> _Counts:
    headings = {"query": [plain_heading(field)] if field else _QUERY_NAMES, "count": _COUNT_NAMES}
    separator, header, columns = _header(sample, headings)
    if field and not columns:
        raise UsageError(f"{os.fspath(log)} has no column called {field}.")
    if not columns:
        yield from _from_list(lines, sample, log)
        return
    reader = csv.reader(islice(lines, header, None), delimiter=separator, skipinitialspace=True)
    total = 0
    try:
        for cells in reader:
            row = Row(header + reader.line_num, cells)
            query, count = row.cell(columns["query"]), _count(row.cell(columns.get("count")), log, row.line)
            # A report may end with its sum.
            if not (count == total and "total" in query.lower()):
                yield query, count
            total += count
    except csv.Error as error:
        raise refusal(log, header + reader.line_num, f"a quoted cell is malformed ({error}).") from None


def _count(cell: str, log: FilePath, line: int) -> int:
    if re.fullmatch(r"\d([.,]\d+)?[eE]\+?\d\d?", cell := cell.strip()):
        return round(float(cell.replace(",", ".")))
    digits = re.sub(r"[\s,.'’](?=\d{3}\b)|[.,]0+$", "", cell) or "1"
    if not digits.isdecimal():
        raise refusal(log, line, f"the count must be a whole number, not '{cell[:40]}'.")
    return int(digits)


def _header(sample: str, headings: Mapping[str, Sequence[str]]) -> tuple[str, int, dict[str, int]]:
    """Find the separator, the header's line and its columns. A report may have a title above it."""
    for number, line in enumerate(sample.split("\n")[:15], 1):
        separator = max("\t;,|", key=line.count)
        cells = line.split(separator)
        if (columns := under_header([Row(number, cells)], headings, ["query"])[1]) and (len(cells) > 1 or number == 1):
            return separator, number, columns
    return "", 0, {}


def _from_list(lines: Iterable[str], sample: str, log: FilePath) -> _Counts:
    """Read a log with a query on each line.

    Its count may follow a tab or comma, or come first, as `uniq -c` writes it.
    """
    filled = [line for line in sample.split("\n") if line.strip()]
    forms = (r"\s*(?P<count>\d+)[ \t](?P<query>.*)", r'"?(?P<query>[^\t]*?)"?[\t,;] *(?P<count>\d+)\s*')
    form = next((each for each in forms if all(re.fullmatch(each, line) for line in filled)), None)
    if form is None and filled and any(all(each in line for line in filled) for each in "\t,;"):
        raise refusal(log, 1, "it has several columns, but none is headed `query`. Name the column with --field.")
    for line in lines:
        match = re.fullmatch(form, line.rstrip("\n")) if form else None
        yield (match["query"], int(match["count"])) if match else (line, 1)
