"""A compiled version of `text.words` for batches of texts. It releases the GIL.

It uses about 20 bytes per character, so pass it the batches of `batch_by_length`.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from storyfold import text as definitions
from storyfold.jit import jit_helper, jit_kernel
from storyfold.text import HOMOGLYPHS, MAX_FOLDED_LENGTH, CharacterFlag

BATCH_CHARACTERS = 500_000
"""With a million, half of the time is spent in page faults on newly allocated buffers."""

_IN_WORD, _UNSPACED, _CAPITAL = (
    int(CharacterFlag.IN_WORD),
    int(CharacterFlag.UNSPACED),
    int(CharacterFlag.CAPITAL),
)
_IS_LOADED, _MAY_CHANGE_IN_NFC = 128, 256
_SPACE, _ASCII_LIMIT = np.uint32(ord(" ")), 128
_ZERO, _ONE = np.uint64(0), np.uint64(1)
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)

# One row per code point, filled on first use. Untouched zero pages use no physical memory.
# A row of `_FOLD_TABLE` is the length of the folded form, followed by its code points.
_FLAG_TABLE = np.zeros(sys.maxunicode + 1, np.uint16)
_HOMOGLYPH_TABLE = np.zeros(sys.maxunicode + 1, np.uint32)
_FOLD_TABLE = np.zeros((sys.maxunicode + 1, 1 + MAX_FOLDED_LENGTH), np.uint32)

_get_minority_script = jit_helper(definitions.get_minority_script)


@dataclass(frozen=True, slots=True)
class Tokens:
    """The words of a batch of texts. Text `i` has words `offsets[i]` up to `offsets[i + 1]`."""

    hashes: np.ndarray
    """A platform-independent uint64 hash of each word. Any subset of its bits is uniformly distributed."""
    offsets: np.ndarray
    lengths: np.ndarray
    """The length of each folded word, before truncation."""
    _characters: np.ndarray
    _spans: np.ndarray

    def get_spelling(self, first: int, last: int | None = None) -> str:
        """Return the original text of the word at index `first`, or of the words from `first` to `last`."""
        return _decode_utf32(self._characters[self._spans[first, 0] : self._spans[last or first, 1]])

    def get_capitalized_mask(self) -> np.ndarray:
        """Return whether each word starts with an uppercase letter."""
        return _FLAG_TABLE[self._characters[self._spans[:, 0]]] & _CAPITAL != 0

    def is_adjacent_to_next(self, word: int) -> bool:
        """Return whether this word and the next overlap, or are separated only by a space or a hyphen."""
        return _decode_utf32(self._characters[self._spans[word, 1] : self._spans[word + 1, 0]]) in (
            "",
            " ",
            "-",
        )


def tokenize(texts: Sequence[str], prefix: int | None = None) -> Tokens:
    """Hash the words of each text, truncated to `prefix` characters if that is given."""
    characters, letters, starts, spans, offsets = _split_texts(texts)
    hashes = np.empty(len(spans), np.uint64)
    _hash_words(letters, starts, prefix or sys.maxsize, hashes)
    return Tokens(hashes, offsets, np.diff(starts) - 1, characters, spans)


def tokenize_to_strings(texts: Iterable[str]) -> list[str]:
    """Return `" ".join(words(text))` for each text."""
    joined = []
    for batch in batch_by_length(texts, len):
        _, letters, starts, _, offsets = _split_texts(batch)
        decoded, bounds = _decode_utf32(letters), starts[offsets].tolist()
        joined += [decoded[bounds[i] : bounds[i + 1]][:-1] for i in range(len(batch))]
    return joined


def batch_by_length[Item](items: Iterable[Item], length: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Yield lists of consecutive items of about `BATCH_CHARACTERS` characters, which fit in the CPU cache."""
    batch: list[Item] = []
    characters = 0
    for item in items:
        batch.append(item)
        characters += length(item) + 1
        if characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _split_texts(texts: Sequence[str]) -> tuple[np.ndarray, ...]:
    characters, combined_flags, folded = _scan_texts(texts)
    if combined_flags & _MAY_CHANGE_IN_NFC:  # normalizing holds the GIL, and most batches need none
        texts = [definitions.normalize_nfc(text) for text in texts]
        characters, combined_flags, folded = _scan_texts(texts)
    ends = np.cumsum([len(text) + 1 for text in texts], dtype=np.int64)
    if combined_flags & CharacterFlag.CYRILLIC:
        _normalize_homoglyphs(characters, _FLAG_TABLE, _HOMOGLYPH_TABLE)
    # Overlapping bigrams need up to three output characters per letter: two copies and a space.
    letters = np.empty(1 + folded * (3 if combined_flags & _UNSPACED else 1), np.uint32)
    starts, edges = np.empty(folded + 1, np.uint32), np.empty(2 * folded + 1, np.uint32)
    offsets = np.zeros(len(texts) + 1, np.int64)
    _split_words(characters, ends, _FLAG_TABLE, _FOLD_TABLE, letters, starts, edges, offsets)
    count = offsets[-1]
    return (
        characters,
        letters[: starts[count]],
        starts[: count + 1],
        edges[: 2 * count].reshape(-1, 2),
        offsets,
    )


def _scan_texts(texts: Sequence[str]) -> tuple[np.ndarray, int, int]:
    """Return the code points of the joined texts, the union of their flags, and their folded length."""
    characters = np.array(["\n".join([*texts, ""])]).view(np.uint32)
    are_all_loaded, combined_flags, folded = _scan_characters(characters, _FLAG_TABLE, _FOLD_TABLE)
    if not are_all_loaded:
        non_ascii = characters[characters >= _ASCII_LIMIT]
        for code in np.unique(non_ascii[_FLAG_TABLE[non_ascii] == 0]).tolist():
            _load_character(chr(code))
        _, combined_flags, folded = _scan_characters(characters, _FLAG_TABLE, _FOLD_TABLE)
    return characters, combined_flags, folded


def _load_character(character: str) -> None:
    code, flags = ord(character), definitions.get_character_flags(character)
    folded = definitions.fold_character(character) if flags else " "
    _FOLD_TABLE[code, : 1 + len(folded)] = len(folded), *map(ord, folded)
    # Written last, so that another thread never reads an incomplete row.
    _FLAG_TABLE[code] = (
        int(flags) | _IS_LOADED | _MAY_CHANGE_IN_NFC * definitions.may_change_in_nfc(character)
    )


for _character in (*map(chr, range(_ASCII_LIMIT)), *HOMOGLYPHS):
    _HOMOGLYPH_TABLE[ord(_character)] = ord(HOMOGLYPHS.get(_character, _character))
    _load_character(_character)


def _decode_utf32(characters: np.ndarray) -> str:
    return characters.tobytes().decode("utf-32-le", "surrogatepass")


@jit_kernel
def _scan_characters(characters: np.ndarray, flags: np.ndarray, folds: np.ndarray) -> tuple[bool, int, int]:
    """Return whether all characters are in the tables, the union of their flags, and the folded length."""
    common_flags, combined_flags, folded = _IS_LOADED, 0, 0
    for code in characters:
        common_flags, combined_flags, folded = (
            common_flags & flags[code],
            combined_flags | flags[code],
            folded + folds[code, 0],
        )
    return common_flags != 0, combined_flags, folded


@jit_kernel
def _normalize_homoglyphs(characters: np.ndarray, flags: np.ndarray, homoglyphs: np.ndarray) -> None:
    start = word_flags = 0
    for position in range(len(characters)):
        character_flags, minority_script = flags[characters[position]], _get_minority_script(word_flags)
        if minority_script and not character_flags & _IN_WORD:
            for letter in range(start, position):
                if flags[characters[letter]] & minority_script:
                    characters[letter] = homoglyphs[characters[letter]]
        word_flags = word_flags | character_flags if character_flags & _IN_WORD else 0
        start = start if character_flags & _IN_WORD else position + 1


@jit_kernel
def _split_words(
    characters: np.ndarray,
    ends: np.ndarray,
    flags: np.ndarray,
    folds: np.ndarray,
    letters: np.ndarray,
    starts: np.ndarray,
    edges: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Write folded words to `letters`, each followed by a space, and their start offsets to `starts`.

    `edges` receives the start and end offset of each word in `characters`.
    """
    # Unsigned indices avoid numba's check for negative indexing.
    cursor, position, previous_position, previous_kind = (_ZERO, _ZERO), _ZERO, _ZERO, _ZERO
    starts[0], output = 0, (letters, starts, edges)
    for text in range(len(ends)):
        while position < np.uint64(ends[text]):
            code = characters[position]
            kind = np.uint64(flags[code] & (_IN_WORD | _UNSPACED))
            if folds[code, 0] == 1 and not (kind | previous_kind) & _UNSPACED:  # 2× faster
                cursor = _write_letter(output, cursor, folds[code, 1], position, kind, previous_kind)
                previous_kind, previous_position, position = kind, position, position + _ONE
                continue
            for part in range(folds[code, 0]):
                if (kind | previous_kind) & _UNSPACED and kind and previous_kind:
                    letter_count, edge_count = cursor
                    pair_is_full = kind == previous_kind and letter_count - starts[edge_count >> _ONE] > _ONE
                    if kind != previous_kind or pair_is_full:
                        cursor, previous_kind = (
                            _write_letter(output, cursor, _SPACE, position, _ZERO, kind),
                            _ZERO,
                        )
                    if pair_is_full:
                        cursor = _write_letter(
                            output, cursor, letters[letter_count - _ONE], previous_position, kind, _ZERO
                        )
                        previous_kind = kind
                cursor = _write_letter(output, cursor, folds[code, part + 1], position, kind, previous_kind)
                previous_kind, previous_position = kind, position
            position += _ONE
        offsets[text + 1] = cursor[1] >> _ONE


@jit_helper
def _write_letter(
    output: tuple[np.ndarray, np.ndarray, np.ndarray],
    cursor: tuple[np.uint64, np.uint64],
    letter: np.uint32,
    position: np.uint64,
    kind: np.uint64,
    previous_kind: np.uint64,
) -> tuple[np.uint64, np.uint64]:
    """Write a letter or a space, and return the new letter count and edge count.

    The code is branch-free, because word boundaries defeat branch prediction. It always writes, and
    increments a count only if the value is to be kept.
    """
    (letters, starts, edges), (letter_count, edge_count) = output, cursor
    letters[letter_count], edges[edge_count] = letter, position
    letter_count += np.uint64((kind | previous_kind) & _IN_WORD)
    edge_count += np.uint64((kind ^ previous_kind) & _IN_WORD)
    starts[(edge_count + _ONE) >> _ONE] = letter_count
    return letter_count, edge_count


@jit_kernel
def _hash_words(letters: np.ndarray, starts: np.ndarray, prefix: int, hashes: np.ndarray) -> None:
    for word in range(len(hashes)):
        state = _FNV_BASIS
        start, end = starts[word], starts[word + 1] - _ONE
        for position in range(start, min(end, start + np.uint64(prefix))):
            state = (state ^ np.uint64(letters[position])) * _FNV_PRIME
        hashes[word] = mix_hash(state)


@jit_helper
def mix_hash(state: np.uint64) -> np.uint64:
    """Apply the SplitMix64 finalizer: every bit of the result depends on every bit of `state`."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))
