"""Short excerpts of articles. Publishers' terms forbid showing whole texts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain

from storyfold.store.search.query import Expression, Phrase, iter_required_phrases
from storyfold.text import fold_text, words

SNIPPET_LENGTH = 220
SEARCHED_LENGTH = 20_000
"""How many characters of a text are searched for the passage that matches."""

_CONTEXT_LENGTH = 70
_SENTENCE_END = re.compile(r"""[.!?。！？](?:(?<=[^\W\d_]{4}[.!?])["”»“]?(?= )|(?<=[。！？]))""")
_CHUNK = re.compile(r"""[^\s.,;:!?()"“”«»„、。，]{1,100}""")
_split_chunk = lru_cache(maxsize=30_000)(words)


def truncate_text(text: str, length: int = SNIPPET_LENGTH) -> str:
    """Return one line of at most `length` characters, cut after a sentence in its second half or a word."""
    return _truncate_line(" ".join(text[: 4 * length].split()), length)


def _truncate_line(line: str, length: int) -> str:
    if len(line) <= length:
        return line
    if sentence_ends := [match.end() for match in _SENTENCE_END.finditer(line, length // 2, length)]:
        return line[: sentence_ends[-1]]
    space_index = line.rfind(" ", length // 2, length)
    return line[: space_index if space_index > 0 else length - 1].rstrip(",;:–—- ") + "…"


def build_teaser(text: str, headline: str, length: int = SNIPPET_LENGTH) -> str:
    """Return the opening of `text`, without `headline` if the text starts by repeating it."""
    line, headline = " ".join(text.split()), " ".join(headline.split())
    prefix = headline.removesuffix("…")
    if prefix and line.startswith(prefix):
        if prefix != headline:
            line = "…" + line[len(prefix) :].lstrip(",;: ")
        elif prefix[-1] in ".!?" or line == prefix or text.startswith(prefix + "\n"):
            line = line[len(prefix) :]
    return _truncate_line(line.lstrip(), length)


class Highlighter:
    """Finds the words and phrases of an expanded query (`ArticleSelection.expression`) in a text."""

    def __init__(self, expression: Expression | None) -> None:
        self._phrases_by_first_word: dict[str, list[Phrase]] = defaultdict(list)
        self._prefix_phrases: list[Phrase] = []
        for phrase in iter_required_phrases(expression) if expression else ():
            is_one_prefix = phrase.is_prefix and len(phrase.words) == 1
            (self._prefix_phrases if is_one_prefix else self._phrases_by_first_word[phrase.words[0]]).append(
                phrase
            )
        self._first_words = {*self._phrases_by_first_word, *(each.words[0] for each in self._prefix_phrases)}

    def build_snippet(self, text: str) -> str:
        """Return the passage around the first match, or else the opening of `text`."""
        text = text[:SEARCHED_LENGTH]
        # Most matches differ at most in case, and `str.lower` is many times faster than `fold_text`.
        start, _ = next(chain(self._find_spans(text, str.lower), self._find_spans(text, fold_text)), (0, 0))
        if start < SNIPPET_LENGTH // 2:
            return truncate_text(text)
        if paragraph_start := text.rfind("\n", start - _CONTEXT_LENGTH, start) + 1:
            return truncate_text(text[paragraph_start:])
        word_start = text.find(" ", start - _CONTEXT_LENGTH, start) + 1
        return "…" + truncate_text(text[word_start or start - _CONTEXT_LENGTH :], SNIPPET_LENGTH - 1)

    def split_matches(self, text: str, is_title: bool = False) -> list[tuple[str, bool]]:
        """Return `text` in consecutive parts, each with whether it is a match."""
        parts, offset = [], 0
        for start, end in self._find_spans(text, fold_text, is_title):
            if end > offset:
                parts += [(text[offset:start], False), (text[max(start, offset) : end], True)]
                offset = end
        return [*parts, (text[offset:], False)]

    def _find_spans(
        self, text: str, normalize: Callable[[str], str], is_title: bool = False
    ) -> Iterator[tuple[int, int]]:
        """Tokenizing is slow, so skip each paragraph in which `normalize` leaves no query word."""
        for paragraph in re.finditer("[^\n]+", text) if self._first_words else ():
            if not any(map(normalize(paragraph[0]).__contains__, self._first_words)):
                continue
            located = [
                (word, chunk)
                for chunk in _CHUNK.finditer(text, *paragraph.span())
                for word in _split_chunk(chunk[0])
            ]
            for index, (word, chunk) in enumerate(located):
                for phrase in chain(self._phrases_by_first_word.get(word, ()), self._prefix_phrases):
                    candidates = located[index : index + len(phrase.words)]
                    if (is_title or not phrase.in_title) and _is_match(
                        phrase, [each for each, _ in candidates]
                    ):
                        yield chunk.start(), candidates[-1][1].end()


def _is_match(phrase: Phrase, words: list[str]) -> bool:
    if phrase.is_prefix:
        words[-1] = words[-1][: len(phrase.words[-1])]
    return tuple(words) == phrase.words
