"""Boilerplate removal: a source's `ignore` rules, and learning of the paragraphs that a site repeats."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from hashlib import blake2b
from itertools import cycle, islice
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

from storyfold.extract.html.paragraphs import Paragraph
from storyfold.text import fold_text

if TYPE_CHECKING:
    from storyfold.config.source import Ignore

LEARNING_WINDOW = 200
"""The number of a source's newest articles used for learning."""
REPEATED = "repeated across the site"

_MIN_MAJORITY_COUNT = 8
"""A paragraph in this many articles, and in half of all, is boilerplate regardless of their content."""
_MIN_UNRELATED_COUNT = 6
"""A paragraph in this many articles on different events is boilerplate."""
_SAME_EVENT_COSINE = 0.12
"""The tf-idf cosine at or above which two articles cover the same event."""
_BASELINE_FACTOR = 1.5
"""The cosine must also be this multiple of the median cosine with the site's other articles."""
_MAX_BOILERPLATE_LENGTH = 600
"""Articles that share more characters than this, and have few unique ones, are versions of one text."""
_MAX_COMPARED_ARTICLES = 24
_BOILERPLATE_SAMPLE_SIZE = 20
_WORD = re.compile(r"\w{4,}")


class Dropped(NamedTuple):
    text: str
    reason: str
    """The rule as written in `sources.yaml`, such as `last: 2`, or the reason for an automatic removal."""


class CleanedText(NamedTuple):
    text: str
    dropped: list[Dropped]


def remove_boilerplate(paragraphs: list[Paragraph], ignore: Ignore, repeated: frozenset[str]) -> CleanedText:
    """Return an article's text without the paragraphs that match `ignore` or `repeated`.

    The order is `css`, `first` and `last`, `text` and `regex`, then learned boilerplate, so that learning
    does not change what a rule matches.
    """
    dropped: list[Dropped] = []
    texts = [
        text for paragraph in paragraphs if (text := _remove_css_matches(paragraph, ignore.css, dropped))
    ]
    kept = []
    for index, text in enumerate(texts):
        if reason := _find_matching_rule(text, index, len(texts), ignore):
            dropped.append(Dropped(text, reason))
        else:
            kept.append(text)
    learned = _find_automatic_removals(paragraphs, kept, repeated) if ignore.learn else {}
    if learned.keys() >= set(kept):  # learning never empties an article
        learned = {}
    dropped += [Dropped(text, learned[text]) for text in kept if text in learned]
    return CleanedText("\n".join(text for text in kept if text not in learned), dropped)


def _find_automatic_removals(
    paragraphs: list[Paragraph], texts: list[str], repeated: frozenset[str]
) -> dict[str, str]:
    """Map each text that is removed without a configured rule to the reason."""
    classified = {
        paragraph.text: paragraph.boilerplate_reason
        for paragraph in paragraphs
        if paragraph.boilerplate_reason
    }
    return classified | {
        text: REPEATED for text in texts if repeated and _compute_fingerprint(text) in repeated
    }


def _remove_css_matches(paragraph: Paragraph, selectors: tuple[str, ...], dropped: list[Dropped]) -> str:
    text = paragraph.text
    for css in selectors:
        for part in paragraph.get_matched_texts(css):
            if text and (part == paragraph.text or part in text):
                dropped.append(Dropped(part, f"css: {css}"))
                text = "" if part == paragraph.text else " ".join(text.replace(part, "", 1).split())
    return text


def _find_matching_rule(text: str, index: int, count: int, ignore: Ignore) -> str | None:
    if index < ignore.first:
        return f"first: {ignore.first}"
    if index >= count - ignore.last:
        return f"last: {ignore.last}"
    if ignore.text:
        folded = fold_text(text)
        for phrase in ignore.text:
            if (folded_phrase := _fold_phrase(phrase)) and folded_phrase in folded:
                return f"text: {phrase}"
    return next((f"regex: {pattern}" for pattern in ignore.regex if re.search(pattern, text)), None)


@lru_cache(maxsize=1024)
def _fold_phrase(phrase: str) -> str:
    return " ".join(fold_text(phrase).split())


def learn_repeated_paragraphs(articles: Iterable[list[Paragraph]], known: frozenset[str]) -> frozenset[str]:
    """Return the fingerprints of the paragraphs that a site repeats in its newest `articles`.

    With fewer than `LEARNING_WINDOW` articles, `known` is re-evaluated, which reverts early false positives.
    With a full window it is retained, because a discontinued notice remains in older articles.
    """
    texts = [{p.text.casefold(): p.text for p in paragraphs} for paragraphs in articles]
    sample = _Sample(_deduplicate(texts))
    retained = known if len(texts) >= LEARNING_WINDOW else frozenset()
    is_boilerplate = cache(sample.is_boilerplate)  # the paragraphs of one notice have the same postings
    frequent = (key for key, postings in sample.postings.items() if len(postings) >= _MIN_UNRELATED_COUNT)
    return retained | {
        fingerprint
        for key in frequent
        if (fingerprint := _compute_fingerprint(key)) not in retained
        and is_boilerplate(tuple(sample.postings[key]))
    }


def get_frequent_boilerplate(articles: list[list[Paragraph]], repeated: frozenset[str]) -> list[str]:
    """Return the texts of the paragraphs in `repeated` that are most frequent in `articles`."""
    counts = Counter(paragraph.text for paragraphs in articles for paragraph in paragraphs)
    texts = (
        text for text, count in counts.most_common() if count > 1 and _compute_fingerprint(text) in repeated
    )
    return list(islice(texts, _BOILERPLATE_SAMPLE_SIZE))


def _compute_fingerprint(text: str) -> str:
    return blake2b(text.casefold().encode(errors="replace"), digest_size=8).hexdigest()


def _deduplicate(articles: list[dict[str, str]]) -> list[dict[str, str]]:
    return list({frozenset(article): article for article in articles if article}.values())


class _Sample:
    """Articles as maps from case-folded paragraph to paragraph, with an inverted index in `postings`."""

    def __init__(self, articles: list[dict[str, str]]) -> None:
        self.articles = articles
        self.postings: dict[str, list[int]] = {}
        for index, article in enumerate(articles):
            for key in article:
                self.postings.setdefault(key, []).append(index)

    def is_boilerplate(self, postings: Sequence[int]) -> bool:
        """Return whether a paragraph that occurs in the articles at `postings` is boilerplate."""
        if len(postings) >= max(_MIN_MAJORITY_COUNT, len(self.articles) / 2) and not self._are_versions(
            postings
        ):
            return True
        return self._cover_unrelated_events(postings)

    def _are_versions(self, postings: Sequence[int]) -> bool:
        """Return True if the articles are versions of one text, such as snapshots of a live blog."""
        unique = shared = 0
        for index in postings:
            for key, text in self.articles[index].items():
                if len(self.postings[key]) < _MIN_UNRELATED_COUNT:
                    unique += len(text)
                else:
                    shared += len(text)
        return shared > max(6 * unique, _MAX_BOILERPLATE_LENGTH * len(postings))

    def _cover_unrelated_events(self, postings: Sequence[int]) -> bool:
        if self._are_versions(compared := postings[:_MAX_COMPARED_ARTICLES]):
            return False
        events: list[dict[str, float]] = []
        same_event = max(_SAME_EVENT_COSINE, _BASELINE_FACTOR * self._compute_baseline_similarity(postings))
        for vector in (self._vectors[index] for index in compared):
            if vector and all(_compute_cosine(vector, event) < same_event for event in events):
                events.append(vector)
        return len(events) >= _MIN_UNRELATED_COUNT

    def _compute_baseline_similarity(self, postings: Sequence[int]) -> float:
        """Return the median cosine with the site's other articles, which is high on a single-topic site."""
        others = [vector for index, vector in enumerate(self._vectors) if index not in postings]
        sample = others[:: len(others) // _MAX_COMPARED_ARTICLES + 1]
        cosines = [
            _compute_cosine(self._vectors[index], other) for index, other in zip(cycle(postings), sample)
        ]
        return median(cosines) if cosines else 0

    @cached_property
    def _vectors(self) -> list[dict[str, float]]:
        """Each article's normalized tf-idf vector, excluding the candidate paragraphs."""
        bags = []
        for article in self.articles:
            unique = " ".join(
                t for key, t in article.items() if len(self.postings[key]) < _MIN_UNRELATED_COUNT
            )
            bags.append(Counter(word[:6] for word in _WORD.findall(unique[:1500].lower())))
        frequency = Counter(word for bag in bags for word in bag)
        idf = {word: math.log(2 * len(bags) / count) for word, count in frequency.items()}
        return [_normalize({word: count * idf[word] for word, count in bag.items()}) for bag in bags]


def _normalize(vector: dict[str, float]) -> dict[str, float]:
    length = math.hypot(*vector.values())
    return {word: weight / length for word, weight in vector.items()}


def _compute_cosine(first: dict[str, float], second: dict[str, float]) -> float:
    return sum(first[word] * second[word] for word in first.keys() & second.keys())
