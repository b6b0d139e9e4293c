"""Vectors that are comparable across languages: tf-idf of the sounds of an article's transliterated lead.

Names, numbers and loanwords are spelled alike after transliteration, so no model or dictionary is needed.
"""

import sys
import unicodedata
from collections.abc import Sequence

import numpy as np
from anyascii import anyascii

from storyfold.clustering.stories.frequencies import DocumentFrequencies
from storyfold.clustering.stories.rows import CsrRows
from storyfold.clustering.stories.vectors import (
    BODY_WEIGHTS,
    LINK_BODY_CHARACTERS,
    Text,
    Vectorizer,
    quantize_counts,
)
from storyfold.kernels.link_features import KIND_SHIFT, count_link_features
from storyfold.kernels.sparse_rows import Csr, allocate_table

MAX_FEATURES = 320
_TITLE_WEIGHT = 3.0
_KIND_WEIGHTS = np.array([1, 1, 1, 2], np.float32)
"""Of n-grams, stems, skeletons and numbers."""

# In Brahmic scripts a consonant has an inherent "a", unless a vowel sign or a virama follows it.
_BRAHMIC_RANGE = range(0x900, 0xE00)
_INHERENT_VOWEL, _CANCEL_VOWEL, _VIRAMA_CLASS = b"@", b"#", 9
_SOUND_REPLACEMENTS = (
    (_INHERENT_VOWEL + _CANCEL_VOWEL, b""),
    (b"ph", b"f"),
    (b"kh", b"h"),
    (b"ch", b"c"),
    (b"ce", b"se"),
    (b"ci", b"si"),
    (b"cy", b"si"),
    (b"x", b"ks"),
)
_SOUND_CLASSES = bytes.maketrans(b"cqgwyjzbfd" + _INHERENT_VOWEL, b"kkkviisppta")

# The transliteration of each code point, filled on first use. Untouched pages use no memory.
_TRANSLITERATIONS = np.zeros(sys.maxunicode + 1, "S8")
_SILENT = b"'"


def transliterate_lines(lines: Sequence[str]) -> bytes:
    """Return the lines in lower-case ASCII with similar sounds merged, each followed by a line feed."""
    joined = "".join(line.replace("\n", " ") + "\n" for line in lines)
    codes = np.array([joined]).view(np.uint32)
    for code in np.flatnonzero(np.bincount(codes)).tolist():
        if not _TRANSLITERATIONS[code]:
            _TRANSLITERATIONS[code] = _transliterate_character(chr(code)) or _SILENT
    text = _TRANSLITERATIONS.take(codes).tobytes().translate(None, b"\0" + _SILENT)
    for old, new in _SOUND_REPLACEMENTS:
        text = text.replace(old, new)
    return text.translate(_SOUND_CLASSES, _CANCEL_VOWEL)


def _transliterate_character(character: str) -> bytes:
    if character == "\n":
        return b"\n"
    category = unicodedata.category(character)
    if category[0] not in "LMN" and category != "Cf":
        return b" "
    letters = "".join(filter(str.isalnum, anyascii(character))).lower().encode()[:7]
    if ord(character) in _BRAHMIC_RANGE:
        if category == "Lo" and letters and letters[-1] not in b"aeiou":
            return letters + _INHERENT_VOWEL
        is_virama = unicodedata.combining(character) == _VIRAMA_CLASS
        if is_virama or "VOWEL SIGN" in unicodedata.name(character, ""):
            return _CANCEL_VOWEL + letters
    return letters


def count_features(batch: Sequence[Text]) -> CsrRows:
    lines = [line for title, body in batch for line in (title, body[:LINK_BODY_CHARACTERS])]
    text = np.frombuffer(transliterate_lines(lines), np.uint8)
    article_lengths = np.diff(np.flatnonzero(text == ord("\n"))[1::2], prepend=-1)
    capacity = 2 * len(text)  # a digit and its space give four features
    counts = Csr(np.zeros(len(batch) + 1, np.int64), np.empty(capacity, np.uint32), np.empty(capacity, "f4"))
    count_link_features(text, _TITLE_WEIGHT, BODY_WEIGHTS, allocate_table(2 * article_lengths.max()), counts)
    entry_count = counts.indptr[-1]
    return CsrRows(
        counts.indptr, counts.indices[:entry_count].copy(), quantize_counts(counts.data[:entry_count])
    )


def weight_counts(counts: CsrRows, frequencies: DocumentFrequencies) -> CsrRows:
    document_frequencies = frequencies.get_counts(counts.indices).astype(np.float32)
    idf = np.log((1 + frequencies.document_count) / (0.5 + document_frequencies))
    # The square root favors many shared words over one repeated name, which other events have too.
    weights = np.sqrt(counts.data * idf * _KIND_WEIGHTS.take(counts.indices >> KIND_SHIFT))
    return CsrRows(counts.indptr, counts.indices, weights).keep_largest(MAX_FEATURES).normalize()


LINK_VECTORIZER = Vectorizer(count_features, weight_counts)
