"""Count the features that link stories across languages, in transliterated text."""

import numpy as np

from storyfold.jit import jit_helper, jit_kernel
from storyfold.kernels.sparse_rows import Csr, find_slot
from storyfold.kernels.tokenizer import mix_hash

KIND_SHIFT = 30
"""A feature is 32 bits: its kind, followed by this many bits of hash."""
NGRAM, STEM, SKELETON, NUMBER = 0, 1, 2, 3
"""A word's character 4-grams, its first 5 characters, its first character with the next 3 consonants, and the
value of each run of digits."""

_SPACE, _H, _ZERO, _NINE = b" h09"
_VOWELS = tuple(b"aeiou")


@jit_kernel
def count_link_features(
    text: np.ndarray, title_weight: float, body_weights: np.ndarray, table: np.ndarray, output: Csr
) -> None:
    """Write the weighted feature counts of each article as a row of `output`.

    `text` has a title and then a body for each article, in ASCII, each followed by a line feed.
    A repeated letter, and an `h` that does not start a word, are skipped.
    """
    entry_count = line = position = length = consonant_count = stem = skeleton = number = 0
    ngram = _SPACE
    for character in text:
        row_start = output.indptr[line // 2]
        weight = body_weights[min(position, len(body_weights) - 1)] if line % 2 else title_weight
        if _ZERO <= character <= _NINE:
            number = (10 * number + character - _ZERO) & 0xFFFFFFFF
        elif number:
            entry_count = _add_feature(output, table, row_start, entry_count, NUMBER, number, weight)
            number = 0
        if character > _SPACE:
            if length and (character == _H or (character > _NINE and character == ngram & 0xFF)):
                continue
            ngram = (ngram << 8 | character) & 0xFFFFFFFF
            if length < 5:
                stem = stem << 8 | character
            if consonant_count < 4 and (length == 0 or character not in _VOWELS):
                skeleton, consonant_count = skeleton << 8 | character, consonant_count + 1
            length += 1
            if length >= 3:
                entry_count = _add_feature(output, table, row_start, entry_count, NGRAM, ngram, weight)
            continue
        if length:
            ngram = (ngram << 8 | _SPACE) & 0xFFFFFFFF
            for kind, key in ((NGRAM, ngram), (STEM, stem), (SKELETON, skeleton)):
                entry_count = _add_feature(output, table, row_start, entry_count, kind, key, weight)
            ngram, position = _SPACE, position + 1
            length = consonant_count = stem = skeleton = 0
        if character != _SPACE:
            output.indptr[line // 2 + 1] = entry_count
            line, position = line + 1, 0


@jit_helper
def _add_feature(
    output: Csr, table: np.ndarray, row_start: int, entry_count: int, kind: int, key: int, weight: float
) -> int:
    """Add `weight` to the feature's count in the current row, and return the new number of entries."""
    mixed = mix_hash(np.uint64(key << 2 | kind))
    feature = np.uint32(mixed >> np.uint64(64 - KIND_SHIFT) | np.uint64(kind << KIND_SHIFT))
    slot = find_slot(table, len(table) - 1, output.indices, row_start, feature)
    if table[slot] < row_start:
        table[slot], output.indices[entry_count], output.data[entry_count] = entry_count, feature, 0
        entry_count += 1
    output.data[table[slot]] += weight
    return entry_count
