"""What an engine must answer, worked out the slow and obvious way."""

import numpy as np

from findry.index.engines.protocol import AllOf, AnyOf, Constant, DateRange, Phrase, Prefix, Rules, Term


def tokens(entry, field):
    return [each.decode() for each in entry.fields.get(field, b"").split()]


def occurrences(entry, field, wanted):
    held = tokens(entry, field)
    return sum(tuple(held[at : at + len(wanted)]) == wanted for at in range(len(held)))


def matches(entry, clause):
    match clause:
        case Term(field, token):
            return token in tokens(entry, field)
        case Phrase(field, wanted):
            return occurrences(entry, field, wanted) > 0
        case Prefix(field, start):
            return any(token.startswith(start) for token in tokens(entry, field))
        case DateRange(start, end):
            return entry.date in range(-999 if start is None else start, 999 if end is None else end)
        case Rules(ids):
            return entry.rule in ids
        case AnyOf(clauses):
            return any(matches(entry, each) for each in clauses)
        case AllOf(scored, required, excluded):
            return all(matches(entry, each) for each in scored + required) and not matches(entry, AnyOf(excluded))
        case Constant(inner):
            return matches(entry, inner)


def scan(entries, clause, scope):
    return [
        entry
        for entry in entries
        if (scope.rules is None or entry.rule in scope.rules)
        and (scope.among is None or entry.subject in scope.among)
        and entry.subject not in scope.without
        and matches(entry, clause)
    ]


def mean_lengths(entries):
    return {field: np.mean([len(tokens(each, field)) for each in entries] or [1]) for field in ("body", "tags")}


def score(entry, clause, means):
    if not matches(entry, clause):
        return 0
    match clause:
        case Term(field, token, weight):
            return score(entry, Phrase(field, (token,), weight), means)
        case Phrase(field, wanted, weight):
            count, length = occurrences(entry, field, wanted), len(tokens(entry, field)) / means[field]
            return weight * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length))
        case AnyOf(scored) | AllOf(scored):
            return sum(score(entry, each, means) for each in scored)
        case Constant(_, constant):
            return constant
    return 0
