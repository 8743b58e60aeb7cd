"""From features to a choice: how likely each sentence is to hold the answer, and how sure the best window is."""

import re
from functools import cache, cached_property
from pathlib import Path

import msgspec
import numpy as np

from findry.answers.features import Features, sentence_features
from findry.answers.gathering import Evidence
from findry.answers.matches import Matches
from findry.answers.questions import is_question
from findry.answers.reranking import reranked_features, reranker_for
from findry.answers.windows import Window, Windows
from findry.index.arrays import Floats

QUOTED_WORDS = 100
SHIPPED = Path(__file__).with_name("weights.json")
WORDS, MEANING, RERANKED = "words", "meaning", "reranked"
_DIGITS = re.compile(r"\d+")


class Model(msgspec.Struct):
    sentences: dict[str, float]
    """The weights of a softmax over all gathered sentences."""
    confidence: dict[str, float]
    """Those of a logistic regression for whether the best window holds the answer."""
    threshold: float
    """The least confidence at which it is quoted."""


@cache
def shipped_models() -> dict[str, Model]:
    return msgspec.json.decode(SHIPPED.read_bytes(), type=dict[str, Model])


def softmax(features: Features, weights: dict[str, float]) -> Floats:
    scores = np.sum([weight * features[name] for name, weight in weights.items()], axis=0)
    # Sums in another order must not break a tie differently.
    odds = np.exp((scores - scores.max()).round(6))
    return odds / odds.sum()  # type: ignore[no-any-return]


class Choice:
    """Scores the sentences of some evidence, which must have at least one, and chooses what to quote."""

    def __init__(self, evidence: Evidence, models: dict[str, Model] | None = None) -> None:
        self.evidence, self.models = evidence, shipped_models() if models is None else models
        self.matches, self.windows = Matches(evidence), Windows(evidence)
        self.features = sentence_features(self.matches)
        self.mode = MEANING if evidence.sense else WORDS
        if RERANKED in self.models and (reranker := reranker_for(evidence)):
            first = softmax(self.features, self.models[MEANING].sentences)
            self.features, self.mode = self.features | reranked_features(self.matches, first, reranker), RERANKED

    @cached_property
    def probabilities(self) -> Floats:
        return softmax(self.features, self.models[self.mode].sentences)

    def quotation(self, words: int = QUOTED_WORDS, *, is_asked_for: bool = False) -> list[Window]:
        """Return what to quote, or nothing if the best quotation is too unlikely to hold the answer.

        Someone who asked about this very document would rather see a doubtful one.
        """
        windows = self.windows.quotation(self.probabilities, QUOTED_WORDS)
        if not windows or self.confidence(windows) < self.models[self.mode].threshold / (2 if is_asked_for else 1):
            return []
        return windows if words == QUOTED_WORDS else self.windows.quotation(self.probabilities, words)

    def confidence(self, windows: list[Window]) -> float:
        signs, weights = self.signs(windows, self.probabilities), self.models[self.mode].confidence
        return float(1 / (1 + np.exp(-sum(weight * signs[name] for name, weight in weights.items()))))

    def signs(self, windows: list[Window], probabilities: Floats) -> dict[str, float]:
        """Return what tells whether a quotation answers. Its probability only says that nothing else is better."""
        m, query, first = self.matches, self.evidence.query, windows[0].first
        inside = np.concatenate([np.arange(each.first, each.end) for each in windows])
        shares = probabilities[inside] / probabilities[inside].sum()
        held = np.maximum(m.own[inside], m.context[inside]).max(axis=0)
        in_document = np.maximum(m.document[first], held)
        has_digit = np.array([bool(re.search(r"\d", each)) for each in self.evidence.terms.keywords], bool)
        rarities = self.evidence.terms.rarities[: len(held)] / np.log(
            2 * self.evidence.view.visible.statistics.size + 2
        )
        owner = self.evidence.sentences[first].owner
        # The words of "2.0" are two digits, which many a page has apart.
        text = self.evidence.readings[owner].document.text
        versions = re.findall(r"\d+(?:\.\d+)+", query.text)
        lacks_version = any(not re.search(rf"(?<![\d.]){re.escape(each)}(?!\d)", text) for each in versions)
        restated = probabilities[self._restatements(inside[shares.argmax()])].sum()
        signs = {
            "constant": 1,
            "probability": np.log(probabilities[inside].sum() + restated),
            "document_probability": probabilities[m.owners == owner].sum() + restated,
            "words": held @ m.weights,
            "amount_of_words": np.log1p(held @ (rarities * m.matters)),
            "worst_lacking": ((1 - held) * m.weights).max(initial=0),
            "lacking_in_document": (1 - in_document) @ m.weights,
            "lacking_everywhere": (1 - np.maximum.reduce([m.document, m.title, m.own]).max(axis=0)) @ m.weights,
            "lacking_number": max(((1 - held) * has_digit).max(initial=0), lacks_version),
            "is_question": is_question(query.text),
            "keywords": np.log1p(m.matters.sum()),
            "asks_for_time": query.time is not None,
        }
        signs |= {f"mean_{name}": values[inside] @ shares for name, values in self.features.items()}
        return {name: float(value) for name, value in signs.items()}

    def _restatements(self, number: int) -> list[int]:
        """Return the sentences of other documents that differ from this one only in their figures.

        Editions of a policy share the probability among them, which is no reason to doubt that one of them answers.
        """
        m, text = self.matches, self.matches.texts[number]
        alike = np.flatnonzero((m.words == m.words[number]) & (m.owners != m.owners[number])).tolist()
        wording = _DIGITS.sub("0", text)
        return [each for each in alike if m.texts[each] != text and _DIGITS.sub("0", m.texts[each]) == wording]
