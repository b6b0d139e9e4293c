"""Whole words and phrases of sample documents, in their written form."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from storyfold.clustering.topics.stop_lists import detect_function_words
from storyfold.kernels.tokenizer import tokenize
from storyfold.text import CharacterFlag, get_character_flags

MAX_WORD_LENGTH = 40

_MAX_PHRASE_TOKENS, _MAX_COMPLETED_PHRASE_TOKENS, _MAX_UNSPACED_PHRASE_TOKENS = 3, 4, 11
_COMPLETION_SHARE = 0.8
_MAX_OCCURRENCES, _MAX_SPELLINGS = 40, 7
_MIN_EXTENSION_SHARE, _MIN_UNSPACED_EXTENSION_SHARE, _MIN_EXTENSION_COUNT = 0.3, 0.5, 3
_LANGUAGE_SAMPLE_SIZE = 200
_DOMAIN_SUFFIX = re.compile(r"\.[a-z]{2}")
_ADDRESS = re.compile(
    r"(?<!\S)[^\s@#/.]*+(?:[@#]\w|(?<=:)//|(?:\.[\w-]++)*?\.[a-z]{2,6}\b(?![^\x00-\x7f]))[!-~]*"
)
_PHRASE = re.compile(r"[^\n,;:!?()\[\]\"“”«»„|/…—–、。，]+")
_SENTENCE_END = re.compile(r"\w\w\. ")
_HIRAGANA = re.compile("[\u3040-\u309f]")


def remove_addresses(text: str) -> str:
    """Remove URLs, host names, email addresses, handles and hashtags."""
    may_have_address = "@" in text or "#" in text or "://" in text or _DOMAIN_SUFFIX.search(text)
    return _ADDRESS.sub("\n", text) if may_have_address else text


def is_unspaced(word: str) -> bool:
    """Whether `word` is in a script without spaces, whose tokens are overlapping character bigrams."""
    return bool(get_character_flags(word[0]) & CharacterFlag.UNSPACED)


class PhraseIndex:
    """The tokens of some documents. A word is an index into their distinct tokens."""

    def __init__(self, titles_and_texts: Sequence[tuple[str, str]]) -> None:
        parts = [remove_addresses(part) for pair in titles_and_texts for part in pair]
        self._tokens = tokenize(parts)
        self.hashes, self._words = np.unique(self._tokens.hashes, return_inverse=True)
        self._offsets = self._tokens.offsets[::2]
        self._is_in_title = (np.arange(len(parts)) % 2 == 0).repeat(np.diff(self._tokens.offsets))
        self._is_capitalized = self._tokens.get_capitalized_mask()
        self._examples = np.zeros(len(self.hashes), np.int64)
        self._examples[self._words] = np.arange(len(self._words))
        self.lengths = self._tokens.lengths[self._examples]
        self.is_excluded = np.zeros(len(self.hashes), bool)
        """Words that the caller found to be function words."""
        self._is_listed: dict[int, bool] = {}

    def count_in_titles(self) -> np.ndarray:
        """Return the number of occurrences of each word in titles."""
        return np.bincount(self._words[self._is_in_title], minlength=len(self.hashes))

    def build_presence_matrix(self) -> csr_array:
        """Return a binary matrix of documents by words."""
        shape = len(self._offsets) - 1, len(self.hashes)
        matrix = csr_array(
            (np.ones(len(self._words), np.float32), self._words, self._offsets), shape, copy=True
        )
        matrix.sum_duplicates()
        matrix.data[:] = 1
        return matrix

    def get_spelling(self, word: int) -> str:
        return self._tokens.get_spelling(int(self._examples[word]))

    def is_content_word(self, word: int) -> bool:
        return not (self.is_excluded[word] or self._is_function_word(word))

    def _is_function_word(self, word: int) -> bool:
        """Whether it is a stop word, a number, one letter or overlong, or contains hiragana."""
        if word not in self._is_listed:
            spelling = self.get_spelling(word)
            self._is_listed[word] = (
                not 1 < len(spelling) <= MAX_WORD_LENGTH
                or spelling[0].isdigit()
                or spelling.lower() in self._stop_list
                or bool(_HIRAGANA.search(spelling))
            )
        return self._is_listed[word]

    def find_phrase(self, word: int, documents: range, *, extend: bool) -> tuple[str, list[int]]:
        """Return the usual spelling of `word` in `documents`, and the words of that spelling.

        If `extend` is true, the result is the longest phrase that contains many of the occurrences of `word`.
        """
        start, end = self._offsets[documents.start], self._offsets[documents.stop]
        positions = start + np.flatnonzero(self._words[start:end] == word)
        # Titles may be in title case, so they are used only if the texts lack the word.
        if len(in_text := positions[~self._is_in_title[positions]]):
            positions = in_text
        positions = positions[:: len(positions) // _MAX_OCCURRENCES + 1]
        unspaced = is_unspaced(self.get_spelling(word))
        spans = [(positions, 1)]
        if extend or unspaced:
            min_share = _MIN_UNSPACED_EXTENSION_SHARE if unspaced else _MIN_EXTENSION_SHARE
            min_count = max(_MIN_EXTENSION_COUNT, min_share * len(positions))
            max_length = _MAX_UNSPACED_PHRASE_TOKENS if unspaced else _MAX_PHRASE_TOKENS
            while extended := self._extend_span(*spans[-1], min_count, max_length, unspaced):
                spans.append(extended)
            # Complete a phrase that nearly always continues. One that then has no end is boilerplate.
            while len(spans) > 1 and not unspaced:
                starts, length = spans[-1]
                if not (
                    extended := self._extend_span(starts, length, _COMPLETION_SHARE * len(starts), length + 2)
                ):
                    break
                spans = [*spans, extended] if extended[1] <= _MAX_COMPLETED_PHRASE_TOKENS else spans[:1]
        for starts, length in reversed(spans):
            spelling = self._spell_span(starts, length)
            if length == 1 or (_PHRASE.fullmatch(spelling) and not _SENTENCE_END.search(spelling)):
                break
        return spelling, self._words[starts[0] : starts[0] + length].tolist()

    @cached_property
    def _stop_list(self) -> set[str]:
        counts = np.bincount(self._words)
        frequent = np.argsort(-counts, kind="stable")[:_LANGUAGE_SAMPLE_SIZE].tolist()
        return detect_function_words(
            {self.get_spelling(word).lower(): int(counts[word]) for word in frequent}
        )

    def _extend_span(
        self, starts: np.ndarray, length: int, min_count: float, max_length: int, unspaced: bool = False
    ) -> tuple[np.ndarray, int] | None:
        """Add a word on either side, or a function word and a word, as in `Banco de España`."""
        if len(starts) < min_count:
            return None
        for step in 1, -1:
            extended, edges = starts, starts + (length - 1 if step > 0 else 0)
            for added in range(1, min(2, max_length - length) + 1):
                neighbors = self._words.take(edges + step * added, mode="wrap")
                ((neighbor, count),) = Counter(neighbors.tolist()).most_common(1)
                if count < min_count:
                    break
                extended, edges = extended[neighbors == neighbor], edges[neighbors == neighbor]
                positions = edges + step * added
                if positions.min() < 0 or positions.max() >= len(self._words):
                    break
                # A stop list has words such as `New` and `General`, which are also parts of proper nouns.
                is_proper_noun = self._is_capitalized[[positions, edges]].all() and self.lengths[neighbor] > 2
                is_allowed = is_proper_noun or not self._is_function_word(neighbor)
                # A character bigram that is frequent everywhere may still be part of this word.
                if is_allowed and (unspaced or not self.is_excluded[neighbor]):
                    return extended - added * (step < 0), length + added
                if unspaced:
                    break
        return None

    def _spell_span(self, starts: np.ndarray, length: int) -> str:
        sampled = starts[:: len(starts) // _MAX_SPELLINGS + 1].tolist()
        counts = Counter(self._tokens.get_spelling(start, start + length - 1) for start in sampled)
        return max(counts, key=lambda spelling: (counts[spelling], spelling))  # lower case wins a tie
