"""The definition of a word in every script, shared by stories, topics and search.

All rules are properties of single characters, so that `kernels.tokenizer` can store them in lookup tables.
"""

import re
import unicodedata
from collections.abc import Callable
from enum import IntFlag
from functools import cache

MAX_FOLDED_LENGTH = 3
"""The maximum length of one character's folded form, as for the ligature ﬃ."""

_LATIN_HOMOGLYPHS = "aceijkopsxyèëïABCEHIJKMOPSTXYÈËÏ"
_CYRILLIC_HOMOGLYPHS = "асеіјкорѕхуѐёїАВСЕНІЈКМОРЅТХУЀЁЇ"
HOMOGLYPHS = dict(
    zip(_LATIN_HOMOGLYPHS + _CYRILLIC_HOMOGLYPHS, _CYRILLIC_HOMOGLYPHS + _LATIN_HOMOGLYPHS, strict=True)
)
"""Maps each Latin letter to the Cyrillic letter with the same glyph, and the reverse."""

# In these scripts, texts and queries often omit combining marks. In others a mark forms a different letter
# (й, ї, ќ, ѓ, が) or is a vowel (Devanagari, Thai), so folding keeps it.
_SCRIPTS_WITH_OPTIONAL_MARKS = ("LATIN", "GREEK", "HEBREW", "ARABIC")
_BASE_LETTERS = str.maketrans(
    dict(zip("ёѐѝđðłøħıŧیک", "ееиddlohitيك", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
)
_TATWEEL, _ZERO_WIDTH_SPACE = "\u0640", "\u200b"
_APOSTROPHES = "ʹʺʻʼʽ"  # letters in Unicode, but used interchangeably with ' and ’

# Thai and Lao, Myanmar, Khmer, kana, and Han
_UNSPACED_RANGES = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff"
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
)
_WORD_RUN = re.compile(f"([{_UNSPACED_RANGES}]+)|([^ {_UNSPACED_RANGES}]+)")
_CYRILLIC_CHARACTER = re.compile("[\u0400-\u052f]")
_MIXED_SCRIPT_RUN = re.compile("(?<![^ ])(?=[^ \u0400-\u052f]*+[^ ])[0-9\u0400-\u052f]*+[^ ]+")


class CharacterFlag(IntFlag):
    """The properties of a character that the tokenizer uses."""

    IN_WORD = 1
    UNSPACED = 2
    """Belongs to a script that is written without spaces."""
    LATIN = 4
    CYRILLIC = 8
    ONLY_LATIN = 16
    """Has no Cyrillic homoglyph."""
    ONLY_CYRILLIC = 32
    CAPITAL = 64


def normalize_nfc(text: str) -> str:
    """Compose letters and combining marks, so that к followed by an acute accent is ќ."""
    return unicodedata.normalize("NFC", text)


def may_change_in_nfc(character: str) -> bool:
    """Return False only if `character` is in NFC, and neither combines with an earlier one nor moves."""
    category = unicodedata.category(character)
    is_jamo_or_rare_letter = "\u1100" <= character <= "\u11ff" or (
        character > "\uffff" and category[0] == "L"
    )
    return category[0] == "M" or is_jamo_or_rare_letter or not unicodedata.is_normalized("NFC", character)


def normalize_homoglyphs(text: str) -> str:
    """Convert each word that mixes Latin and Cyrillic to one script, if only homoglyphs need to change."""
    if not _CYRILLIC_CHARACTER.search(text):
        return text
    letters = list(text)
    for run in _MIXED_SCRIPT_RUN.finditer(text.translate(_SEPARATOR_TABLE)):
        letters[run.start() : run.end()] = _normalize_word_script(run[0])
    return "".join(letters)


def fold_text(text: str) -> str:
    """Remove differences of case, accents, homoglyphs, character width and soft hyphens."""
    return normalize_homoglyphs(normalize_nfc(text)).translate(_FOLD_TABLE)


def words(text: str) -> list[str]:
    """Return the folded words of `text`. Scripts without spaces yield overlapping character bigrams."""
    words = []
    for unspaced, word in _WORD_RUN.findall(fold_text(text).translate(_SEPARATOR_TABLE)):
        words += [word] if word else [unspaced[i : i + 2] for i in range(max(1, len(unspaced) - 1))]
    return words


def fold_character(character: str) -> str:
    """Return the folded form of `character`: unchanged for a separator, and empty if it is ignorable."""
    if not _is_word_character(character):
        return character
    if _is_ignorable(character):
        return ""
    if character.isdecimal():
        return str(int(character))
    folded = unicodedata.normalize("NFKC", character).casefold()
    if _get_unicode_name(folded[0]).startswith(_SCRIPTS_WITH_OPTIONAL_MARKS):
        folded = unicodedata.normalize("NFD", folded)
    folded = "".join(part for part in folded if _is_word_character(part) and not _is_ignorable(part))
    folded = folded.translate(_BASE_LETTERS)
    return folded if len(folded) <= MAX_FOLDED_LENGTH else character


@cache
def get_character_flags(character: str) -> int:
    """Return the `CharacterFlag` bits of `character`."""
    if not _is_word_character(character):
        return 0
    flags = CharacterFlag.IN_WORD
    if re.match(f"[{_UNSPACED_RANGES}]", fold_character(character)):
        flags |= CharacterFlag.UNSPACED
    if character.isupper():
        flags |= CharacterFlag.CAPITAL
    if character.isalpha() and _CYRILLIC_CHARACTER.match(character):
        flags |= (
            CharacterFlag.CYRILLIC
            if character in HOMOGLYPHS
            else CharacterFlag.CYRILLIC | CharacterFlag.ONLY_CYRILLIC
        )
    elif _get_unicode_name(character).startswith("LATIN"):
        flags |= (
            CharacterFlag.LATIN if character in HOMOGLYPHS else CharacterFlag.LATIN | CharacterFlag.ONLY_LATIN
        )
    return int(flags)


def get_minority_script(word_flags: int) -> int:
    """Return the flag of the script whose letters to replace in a word with `word_flags`, or 0 for none."""
    if word_flags & CharacterFlag.LATIN.value == 0 or word_flags & CharacterFlag.CYRILLIC.value == 0:
        return 0
    if word_flags & CharacterFlag.ONLY_LATIN.value == 0:
        return CharacterFlag.LATIN.value
    return 0 if word_flags & CharacterFlag.ONLY_CYRILLIC.value else CharacterFlag.CYRILLIC.value


def _normalize_word_script(word: str) -> str:
    word_flags = 0
    for letter in word:
        word_flags |= get_character_flags(letter)
    minority_script = get_minority_script(word_flags)
    return (
        "".join(
            HOMOGLYPHS[letter] if get_character_flags(letter) & minority_script else letter for letter in word
        )
        if minority_script
        else word
    )


def _get_unicode_name(character: str) -> str:
    return unicodedata.name(character, "")


def _is_word_character(character: str) -> bool:
    category = unicodedata.category(character)
    if character in _APOSTROPHES or character == _ZERO_WIDTH_SPACE:
        return False
    return category[0] in "LM" or category in ("Nd", "Nl", "Cf")


def _is_ignorable(character: str) -> bool:
    category = unicodedata.category(character)
    if category[0] == "M":
        return _get_unicode_name(character).startswith(
            ("COMBINING", "VARIATION", *_SCRIPTS_WITH_OPTIONAL_MARKS)
        )
    return category == "Cf" or character == _TATWEEL


class _LazyTranslationTable(dict[int, str]):
    """A table for `str.translate` that is filled on demand. Precomputing all of Unicode takes seconds."""

    def __init__(self, translate: Callable[[str], str]) -> None:
        self.translate = translate

    def __missing__(self, code: int) -> str:
        self[code] = self.translate(chr(code))
        return self[code]


_FOLD_TABLE = _LazyTranslationTable(fold_character)
_SEPARATOR_TABLE = _LazyTranslationTable(
    lambda character: character if _is_word_character(character) else " "
)
