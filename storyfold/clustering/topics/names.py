"""The distinctive terms and the unique name of each topic and subtopic."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.sparse import csr_array

from storyfold.clustering.topics.documents import Document
from storyfold.clustering.topics.geometry import (
    build_mean_operator,
    rank_within_groups,
    renumber_labels,
    split_by_label,
)
from storyfold.clustering.topics.phrases import MAX_WORD_LENGTH, PhraseIndex, is_unspaced
from storyfold.text import fold_text

TERM_COUNT = 10
EMPTY_NAME = "(no words)"

_NAME_TERM_COUNT, _MAX_NAME_LENGTH, _MIN_RELATIVE_WEIGHT = 3, 42, 0.3
_CANDIDATE_COUNT = 60
_EXAMPLE_BUDGET, _MIN_GROUP_EXAMPLES, _MAX_GROUP_EXAMPLES = 3000, 12, 150
_CHARACTER_BUDGET, _MIN_EXAMPLE_LENGTH, _MAX_EXAMPLE_LENGTH = 1_200_000, 300, 1200
_MIN_STORY_COUNT = 25
_MAX_STEM_LENGTH = 8
_MAX_BOILERPLATE_LENGTH, _MAX_CAPTION_LENGTH, _MIN_BOILERPLATE_STORIES = 300, 150, 3
_SENTENCE_ENDS = tuple('.!?"”“»。！？؟।')
_MAX_TITLE_RATIO = 1.5
_SMOOTHING = 0.01
_MAX_FUNCTION_WORD_LENGTH, _FUNCTION_WORD_MIN_SHARE, _FUNCTION_WORD_MIN_TOPIC_SHARE = 4, 0.1, 0.75

type WeightedTerms = dict[str, float]


@dataclass(frozen=True)
class _Examples:
    """Documents that represent the topics, sorted by topic and subtopic."""

    index: PhraseIndex
    presence: csr_array
    weights: np.ndarray
    """The number of stories that each document stands for."""
    labels: np.ndarray
    subtopic_labels: np.ndarray


class TermFinder:
    """Finds the distinctive terms of topics and subtopics, by descending weight.

    A term's weight is `p * ln(p / q)`, reduced if titles avoid the word. `p` is the share of the topic's
    stories that contain it. `q` is that share in the other topics or, for a subtopic, in the rest of its
    topic if that is higher. The documents after the first `sample_size` have only a title, so they are used
    only where the sample has too few.
    """

    def __init__(
        self,
        documents: Sequence[Document],
        sample_size: int,
        stories: np.ndarray,
        labels: np.ndarray,
        subtopic_labels: np.ndarray,
        stop_hashes: np.ndarray,
    ) -> None:
        self._examples = examples = _select_examples(documents, sample_size, stories, labels, subtopic_labels)
        self._totals = examples.weights @ examples.presence
        self._title_factors = _compute_title_factors(examples)
        self._topic_shares = build_mean_operator(examples.labels, examples.weights) @ examples.presence
        is_function_word = _find_function_words(self._topic_shares, examples.index.lengths)
        examples.index.is_excluded = np.isin(examples.index.hashes, stop_hashes) | is_function_word

    def find_topic_terms(self) -> list[WeightedTerms]:
        groups = enumerate(split_by_label(self._examples.labels))
        return [self._describe_group(rows, self._topic_shares, topic) for topic, rows in groups]

    def find_subtopic_terms(self) -> list[WeightedTerms]:
        examples = self._examples
        shares = build_mean_operator(examples.subtopic_labels, examples.weights) @ examples.presence
        groups = enumerate(split_by_label(examples.subtopic_labels))
        return [self._describe_group(rows, shares, label, examples.labels[rows[0]]) for label, rows in groups]

    def _describe_group(
        self, rows: np.ndarray, shares: csr_array, label: int, parent: int | None = None
    ) -> WeightedTerms:
        examples, entries = self._examples, slice(*shares.indptr[label : label + 2])
        words, share, weight = shares.indices[entries], shares.data[entries], examples.weights[rows].sum()
        other_share = (self._totals[words] - share * weight) / max(examples.weights.sum() - weight, 1e-3)
        if parent is not None:
            parent_weight = examples.weights[examples.labels == parent].sum()
            parent_totals = self._topic_shares[parent : parent + 1].toarray()[0, words] * parent_weight
            sibling_share = (parent_totals - share * weight) / max(parent_weight - weight, 1e-3)
            other_share = np.maximum(other_share, sibling_share)
        scores = share * np.log((share + _SMOOTHING) / (other_share.clip(0) + _SMOOTHING))
        scores *= self._title_factors[words]
        best = np.lexsort((words, -scores))[:_CANDIDATE_COUNT]
        candidates = dict(zip(words[best].tolist(), scores[best].tolist(), strict=True))
        return _select_terms(examples.index, candidates, range(rows[0], rows[-1] + 1))


def build_unique_names(
    term_lists: Sequence[WeightedTerms], reserved_names: Collection[str] = ()
) -> list[str]:
    """Return a name for each list. No two have the same terms, whatever their order and case."""
    used = {_get_name_key(name) for name in reserved_names}
    names = []
    for terms in term_lists:
        names.append(next(name for name in _generate_names(terms) if _get_name_key(name) not in used))
        used.add(_get_name_key(names[-1]))
    return names


def _get_name_key(name: str) -> frozenset[str]:
    return frozenset(fold_text(name).split(", "))


def _generate_names(terms: WeightedTerms) -> Iterator[str]:
    """Yield the preferred name, then that with one further term, then that with a number."""
    ranked = list(terms)
    parts = ranked[:1]
    for term in ranked[1:_NAME_TERM_COUNT]:
        is_strong = terms[term] >= _MIN_RELATIVE_WEIGHT * terms[ranked[0]]
        if is_strong and len(", ".join([*parts, term])) <= _MAX_NAME_LENGTH:
            parts.append(term)
    name = ", ".join(parts) or EMPTY_NAME
    yield name
    yield from (", ".join([*parts[: _NAME_TERM_COUNT - 1], term]) for term in ranked if term not in parts)
    yield from (f"{name} ({number})" for number in count(2))


def _select_examples(
    documents: Sequence[Document],
    sample_size: int,
    stories: np.ndarray,
    labels: np.ndarray,
    subtopic_labels: np.ndarray,
) -> _Examples:
    """Select documents of each subtopic from as many stories as possible. The input order is random."""
    groups = renumber_labels(
        np.where(labels < 0, -1, labels * (subtopic_labels.max() + 2) + subtopic_labels + 1)
    )
    limit = np.clip(_EXAMPLE_BUDGET // (groups.max() + 1), _MIN_GROUP_EXAMPLES, _MAX_GROUP_EXAMPLES)
    story_ranks = rank_within_groups(stories)
    story_counts = np.bincount(groups[(story_ranks == 0) & (groups >= 0)], minlength=groups.max() + 1).clip(1)
    order = np.lexsort((story_ranks, groups))
    # A story has several examples only where stories are few, or its copies would decide the phrases.
    order = order[(story_ranks * story_counts[groups] < _MIN_STORY_COUNT)[order] & (groups[order] >= 0)]
    rows = order[
        rank_within_groups(groups[order]) < np.where(order < sample_size, limit, _MIN_GROUP_EXAMPLES)
    ]
    # Exact copies count once.
    rows = np.array(
        list({(groups[row], documents[row].title, documents[row].text): row for row in rows}.values())
    )
    weights = 1 / np.bincount(stories[rows])[stories[rows]]
    weights *= (story_counts / np.bincount(groups[rows], weights))[groups[rows]]
    length = int(np.clip(_CHARACTER_BUDGET // len(rows), _MIN_EXAMPLE_LENGTH, _MAX_EXAMPLE_LENGTH))
    texts = _remove_boilerplate(
        [documents[row].text[: length + _MAX_BOILERPLATE_LENGTH] for row in rows], stories[rows]
    )
    index = PhraseIndex(
        [
            (documents[row].title, _truncate_at_word(text, length))
            for row, text in zip(rows, texts, strict=True)
        ]
    )
    return _Examples(index, index.build_presence_matrix(), weights, labels[rows], subtopic_labels[rows])


def _remove_boilerplate(texts: list[str], stories: np.ndarray) -> list[str]:
    """Remove lines that several stories share, and short ones that are no sentence, such as captions."""
    line_lists = [text.split("\n") for text in texts]
    pairs = {
        (line, story) for lines, story in zip(line_lists, stories.tolist(), strict=True) for line in lines
    }
    story_counts = Counter(line for line, _ in pairs)

    def is_prose(line: str) -> bool:
        is_sentence = len(line) > _MAX_CAPTION_LENGTH or line.rstrip().endswith(_SENTENCE_ENDS)
        return is_sentence and story_counts[line] < _MIN_BOILERPLATE_STORIES

    return ["\n".join(list(filter(is_prose, lines)) or lines) for lines in line_lists]


def _compute_title_factors(examples: _Examples) -> np.ndarray:
    """Return a factor below 1 for words that titles avoid, such as `said`, `today` and `photo`."""
    title_counts, document_counts = examples.index.count_in_titles(), examples.presence.sum(0)
    if not (mean_ratio := title_counts.sum() / max(document_counts.sum(), 1)):
        return np.ones(len(title_counts))
    ratios = (title_counts + 1) / (document_counts * mean_ratio + 1)
    return np.sqrt(ratios.clip(max=_MAX_TITLE_RATIO) / _MAX_TITLE_RATIO)


def _truncate_at_word(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length].rpartition(" ")[0] or text[:length]


def _find_function_words(topic_shares: csr_array, lengths: np.ndarray) -> np.ndarray:
    """Return a mask of the short words that are frequent in most topics. This needs no stop list."""
    frequent = topic_shares.indices[topic_shares.data >= _FUNCTION_WORD_MIN_SHARE]
    min_topic_count = max(2, _FUNCTION_WORD_MIN_TOPIC_SHARE * topic_shares.shape[0])
    is_widespread = np.bincount(frequent, minlength=len(lengths)) >= min_topic_count
    return is_widespread & (lengths <= _MAX_FUNCTION_WORD_LENGTH)


def _select_terms(index: PhraseIndex, candidates: dict[int, float], documents: range) -> WeightedTerms:
    """Omit function words, numbers, and variants of earlier terms, unless there are no other words."""
    terms: WeightedTerms = {}
    used_words: set[int] = set()
    used_spellings: list[str] = []
    for word, weight in candidates.items():
        if len(terms) == TERM_COUNT or (terms and weight <= 0):
            break
        if word in used_words or not index.is_content_word(word):
            continue
        spelling = index.get_spelling(word).lower()
        if not is_unspaced(spelling) and any(_is_inflection(spelling, other) for other in used_spellings):
            continue
        phrase, words = index.find_phrase(word, documents, extend=len(terms) < _NAME_TERM_COUNT)
        if is_unspaced(phrase) or not any(
            index.is_content_word(other) for other in used_words.intersection(words)
        ):
            terms.setdefault(phrase, weight)
        elif part := next((term for term in terms if f" {term} " in f" {phrase} "), None):
            # `Donald Trump` replaces `Trump`.
            terms = {phrase if term == part else term: value for term, value in terms.items()}
        used_words.update(words)
        used_spellings += phrase.lower().split()
    if terms:
        return terms
    return {
        index.get_spelling(word)[:MAX_WORD_LENGTH]: candidates[word] for word in list(candidates)[:TERM_COUNT]
    }


def _is_inflection(word: str, other: str) -> bool:
    """Whether they differ only in a suffix, like `song` and `songs`, or `влада` and `владата`."""
    if word[0] != other[0]:
        return False
    stem_length = min(max(4, len(word) - 3, len(other) - 3), _MAX_STEM_LENGTH)
    return word[:stem_length] == other[:stem_length] or word[:-1] == other or word == other[:-1]
