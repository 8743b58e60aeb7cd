"""All reading goes through a view, which shows what one viewer may read and nothing of the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Literal

import numpy as np
from msgspec.structs import asdict

from findry import limits
from findry.errors import UsageError
from findry.index.arrays import Floats, Ints
from findry.model import Document
from findry.search.context import Context, lift
from findry.search.curation import bets_on
from findry.search.highlighting import Highlighter
from findry.search.hits import HitMaker
from findry.search.lacking import holders_of_words, lacking_words
from findry.search.ranking.candidates import Candidates
from findry.search.ranking.classes import classify
from findry.search.ranking.fusion import Scores, learned
from findry.search.ranking.matching import EXACT_TOTALS, Matching, Sense
from findry.search.ranking.ordering import Order, order
from findry.search.ranking.rankers import DEFAULT, WORDS_ONLY, Ranker, ranker_named
from findry.search.ranking.terms import keyword_rarities
from findry.search.results import Facet, Hit, Pinned, Results, Suggestions, Thread
from findry.search.understanding.queries import did_you_mean, understood
from findry.search.visibility.stored import Stored
from findry.search.visibility.visible import Visible
from findry.text.syntax import Query, misread_dates

Sort = Literal["relevance", "date"]
_MOST_BEST_BETS = 3
_ARCHIVE_WEIGHT = 0.25
# What doubling a source's weight adds, as a share of the best score.
_DOUBLING = 0.2


@dataclass(frozen=True)
class Ranking:
    candidates: Candidates
    scores: Scores
    order: Order


class View:
    def __init__(self, visible: Visible) -> None:
        self.visible, self.viewer = visible, visible.viewer
        self.stored = Stored(visible)

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        offset: int = 0,
        ranker: str | Ranker = DEFAULT,
        collapse: bool = True,
        explain: bool = False,
        sort: Sort = "relevance",
        facets: bool = False,
        lacks: bool = False,
        context: Context | None = None,
        correct: bool = True,
    ) -> Results:
        """With `collapse`, a thread or a set of copies is one result. By date, a result must have all the words.

        With `correct`, a misspelt word that matches nothing is corrected, and `Results.corrected` says so.
        """
        if limit < 0 or offset < 0:
            raise UsageError("The limit and the offset cannot be negative.")
        if sort not in ("relevance", "date"):
            raise UsageError("Results are sorted by relevance or by date.")
        if explain and not self.viewer.is_owner:
            raise UsageError(
                "Scores depend on hidden documents, so only the workspace's owner can have them explained."
            )
        reader = self.visible.snapshot.documents
        with reader.batched():
            matching = self._matching(query, ranker, sort, correct)
            asked, counted = matching.query, reader.start(lambda: self._facets(matching, collapse) if facets else [])
            if sort == "date":
                from findry.search.newest import newest_first

                newest, total = newest_first(matching, offset + limit, collapse)
                hits = list(filter(None, self.hit_maker(asked).hits(newest[offset:])))
                exact = matching.own_count <= EXACT_TOTALS
            else:
                ranking = self._ranking(matching, offset + limit, ranker, collapse, context, lacks)
                hits = self.hits(ranking, slice(offset, offset + limit), explain, lacks)
                total, exact = _total(ranking, collapse)
            return Results(
                total=total,
                hits=hits,
                total_is_exact=exact,
                query_class=classify(asked),
                best_bets=self._best_bets(asked) if limit and not offset and sort == "relevance" else [],
                corrected=asked.text if asked.corrected_from else "",
                also=list(dict.fromkeys(each.text for each in asked.alternatives)),
                facets=counted(),
                notes=self._notes(query, matching),
                partial=self.visible.snapshot.is_partial,
            )

    def _matching(self, query: str, ranker: str | Ranker, sort: Sort, correct: bool) -> Matching:
        asked = self.understood(query, all_words=sort == "date", correct=correct)
        return Matching(self.visible, asked, by_meaning=sort != "date" and ranker not in WORDS_ONLY)

    def _notes(self, query: str, matching: Matching) -> list[str]:
        notes = misread_dates(query)
        for each in matching.cut_phrases:
            notes.append(f'Only the commonest endings of "{each}*" were tried. Type more of its last word.')
        if self.visible.snapshot.is_partial:
            notes.append("A part of the index did not answer, so some results may be missing.")
        return notes

    def understood(self, query: str, *, all_words: bool = False, correct: bool = True) -> Query:
        """Return the query parsed and corrected, with its synonyms, acronyms and other forms."""
        return understood(self.visible, self.stored, query, all_words=all_words, correct=correct)

    def facets(
        self,
        query: str,
        *,
        ranker: str | Ranker = DEFAULT,
        collapse: bool = True,
        sort: Sort = "relevance",
        correct: bool = True,
        more: str = "",
    ) -> list[Facet]:
        """Return those of the search that has the same arguments. The one that `more` names gets more values."""
        with self.visible.snapshot.documents.batched():
            return self._facets(self._matching(query, ranker, sort, correct), collapse, more)

    def _facets(self, matching: Matching, collapse: bool, more: str = "") -> list[Facet]:
        from findry.search.facets import facets_of

        return facets_of(self, matching, collapse=collapse, more=more)

    def suggest(self, typed: str) -> Suggestions:
        from findry.search.suggestions import suggest

        return suggest(self, typed)

    def did_you_mean(self, query: str) -> str | None:
        """Return the query with its likely corrections, also those that `search` is not sure enough to make."""
        return did_you_mean(self.visible, self.stored, query)

    def similar(self, source: str, document_id: str, *, limit: int = 10) -> Results | None:
        """More like this, without its own copies or thread. None for a hidden document, just as for a missing one."""
        from findry.search.similar import similar_to

        if limit < 0:
            raise UsageError("The limit cannot be negative.")
        row = self.stored.row_of(source, document_id)
        return None if row is None else similar_to(self, row, limit)

    def _best_bets(self, query: Query) -> list[Pinned]:
        notes: dict[int, str] = {}
        for bet in bets_on(self.visible.snapshot, query.words):
            if (row := self.stored.row_of(bet.source, bet.id)) is not None:
                notes.setdefault(row, bet.note)
        if not notes:
            return []
        allowed = Matching(self.visible, query).within_limits(np.array(list(notes)))
        rows = [row for row in notes if row in allowed][:_MOST_BEST_BETS]
        hits = self.hit_maker(query).hits([(row, allowed[:0]) for row in rows])
        return [Pinned(**asdict(hit), note=notes[row]) for row, hit in zip(rows, hits, strict=True) if hit]

    def run(
        self,
        query: str,
        *,
        depth: int = 1000,
        ranker: str | Ranker = DEFAULT,
        collapse: bool = True,
        names: dict[int, str] | None = None,
    ) -> list[str]:
        """The ids of the results that `search` would give, without the cost of their snippets."""
        ranking = self.rank(self.understood(query), depth, ranker, collapse)
        candidates, leaders = ranking.candidates, ranking.order.leaders[:depth]
        documents = len(candidates.rows)
        keys = self.stored.keys(candidates.rows[leaders[leaders < documents]])
        keys |= {row: names[row] for row in keys.keys() & names.keys()} if names else {}
        bare = self.stored.links_to(candidates.bare[leaders[leaders >= documents] - documents].tolist())
        keys |= {link.address: link.url for link in reversed(bare) if link.outside}
        subjects = candidates.subjects[leaders].tolist()
        return list(dict.fromkeys(keys[each] for each in subjects if each in keys))

    def candidates(self, query: Query, depth: int = 0, *, by_meaning: bool = True) -> Candidates:
        return Candidates(Matching(self.visible, query, by_meaning=by_meaning), depth, self.stored)

    def rank(
        self,
        query: Query,
        depth: int,
        ranker: str | Ranker = DEFAULT,
        collapse: bool = True,
        context: Context | None = None,
    ) -> Ranking:
        """At least `depth` results in order, if there are so many."""
        matching = Matching(self.visible, query, by_meaning=ranker not in WORDS_ONLY)
        with self.visible.snapshot.documents.batched():
            return self._ranking(matching, depth, ranker, collapse, context)

    def _ranking(
        self,
        matching: Matching,
        depth: int,
        ranker: str | Ranker,
        collapse: bool,
        context: Context | None,
        lacks: bool = False,
    ) -> Ranking:
        score = ranker_named(ranker) if isinstance(ranker, str) else ranker
        settled = np.empty(0, np.int64)
        for pool in limits.CANDIDATE_DEPTHS:
            candidates = Candidates(matching, pool, self.stored)
            if lacks:
                matching.snapshot.documents.start(partial(holders_of_words, candidates))
            scores = score(candidates)
            if score is learned and (preference := self._source_preference(candidates)).any():
                scores.parts["source_weight"] = preference * scores.total(candidates.size).max(initial=0)
            if context and context != Context():
                scores.parts["context"] = lift(candidates, context) * scores.total(candidates.size).max(initial=0)
            labels = candidates.groups if collapse else candidates.unfolded_groups()
            ordered = order(candidates, scores.total(candidates.size), labels, spread=score is learned)
            # Earlier pages stay as they were shown, so that a later one neither repeats nor skips a result.
            ordered = ordered.starting_with(candidates, settled).with_few_bare(candidates)
            if candidates.is_complete or min(pool, len(ordered.leaders)) >= depth:
                break
            settled = candidates.subjects[ordered.leaders[:pool]]
        return Ranking(candidates, scores, ordered)

    def _source_preference(self, candidates: Candidates) -> Floats:
        sources = self.visible.sources
        if all(each.weight == 1 and not each.archives for each in sources.values()):
            return np.zeros(0)
        keys = self.stored.keys(candidates.rows) if any(each.archives for each in sources.values()) else {}
        weights = []
        for row, rule_id in zip(candidates.rows.tolist(), candidates.columns["rule"].tolist(), strict=True):
            source = sources.get(self.visible.snapshot.rules.source_of(rule_id))
            archived = source and any(fnmatchcase(keys.get(row, ""), pattern) for pattern in source.archives)
            weights.append((source.weight if source else 1) * (_ARCHIVE_WEIGHT if archived else 1))
        return candidates.padded(_DOUBLING * np.log2(weights))

    def highlighter(self, query: Query) -> Highlighter:
        return Highlighter(query, keyword_rarities(query, self.visible.statistics))

    def hit_maker(self, query: Query, sense: Sense | None = None) -> HitMaker:
        return HitMaker(self.visible, self.stored, self.highlighter(query), sense)

    def hits(self, ranking: Ranking, page: slice | Ints, explain: bool = False, lacks: bool = False) -> list[Hit]:
        candidates, rows = ranking.candidates, ranking.candidates.rows
        maker = self.hit_maker(candidates.query, candidates.matching.sense)
        leaders = ranking.order.leaders[page].tolist()
        results = [(int(rows[each]), rows[ranking.order.others(each)]) for each in leaders if each < len(rows)]
        places = candidates.texts.best_places([each for each in leaders if each < len(rows)], candidates.groups)
        made = iter(maker.hits(results, places))
        hits, lacking = [], lacking_words(candidates, ranking.order.groups) if lacks else {}
        for leader, score in zip(leaders, ranking.order.scores[page].tolist(), strict=True):
            if hit := next(made) if leader < len(rows) else maker.bare(int(candidates.bare[leader - len(rows)])):
                if explain:
                    hit.score, hit.explanation = round(score, 4), _explanation(ranking.scores, leader, score)
                hit.lacks = [word for word, lacked in lacking.items() if lacked[leader]]
                hits.append(hit)
        return hits

    def document(self, source: str, document_id: str) -> Document | None:
        """None for a hidden document, just as for a missing one."""
        row = self.stored.row_of(source, document_id)
        return None if row is None else self.stored.read(np.array([row]), links=True).get(row)

    def documents(self) -> Iterator[tuple[str, Document]]:
        """Every readable document with its links, and the name of its source."""
        for row, document in self.stored.each(self.visible.rows, links=True):
            yield self.stored.source_of(row), document

    def thread(self, source: str, document_id: str) -> Thread | None:
        """The conversation that a message or attachment belongs to."""
        from findry.search.threads import read_thread

        row = self.stored.row_of(source, document_id)
        return None if row is None else read_thread(self.visible, self.stored, row)


def _total(ranking: Ranking, collapse: bool) -> tuple[int, bool]:
    matching = ranking.candidates.matching
    if matching.own_count > EXACT_TOTALS:
        return matching.own_count, False
    if ranking.candidates.is_complete:
        return len(ranking.order.leaders), True
    return len(set(matching.labels(collapse).tolist())) + matching.bare_count, True


def _explanation(scores: Scores, position: int, score: float) -> dict[str, float]:
    parts = {name: float(values[position]) for name, values in scores.parts.items()}
    # A favourite takes the score of its best copy, and gives way when its site is crowding the page.
    parts["folding"] = score - sum(parts.values())
    return {
        name: round(value, 4) for name, value in sorted(parts.items(), key=lambda each: -each[1]) if abs(value) > 5e-5
    }
