"""Language detection.

py3langid takes almost half a second to load and reads byte by byte in Python, so common
languages are first detected by their function words. The model handles the rest.
"""

import re
from collections import Counter
from functools import cache
from typing import TYPE_CHECKING

from storyfold.text import normalize_homoglyphs

if TYPE_CHECKING:
    from py3langid.langid import LanguageIdentifier

_SAMPLE_LENGTH = 700
_MIN_LETTER_BYTES = 10

# Words that closely related languages do not share: no `de` for Spanish, no `на` for Macedonian.
_FUNCTION_WORDS = {
    "en": "the and with that this from have has been were which their they would said his after about it are "
    "she you who what when there not should could than into other says its how our because",
    "es": "y los las sus pero hay muy según también fue hasta después año años ayer hoy cuando tiene ya",
    "mk": "ќе дека што од во со ги кој која кои беше ова овој оваа според меѓу како сите го",
    "sr": "је су ће да у који која које што од како због није саопштио",
    "bg": "ще че това като който която които със във към след са този тази",
    "ru": "что это как был была были также который после его из по года будет",
    "sq": "të në dhe për është që një nga më së janë nuk",
    "de": "und nicht für auf ist ein eine sich auch dem wird nach dass werden",
    "fr": "est une pour dans sur avec aux été sont cette au ont être",
}
_ALPHABETS = {"mk": "ѓќѕјљњџ", "sr": "ђћјљњџ", "bg": "йщъьюя", "ru": "ёйщъыьэюя"}
_SHARED_CYRILLIC = "абвгдежзиклмнопрстуфхцчшѐѝ"
_FOREIGN_LETTER = {
    lang: re.compile(f"(?![{_SHARED_CYRILLIC}{specific}])[\u0400-\u052f]")
    for lang, specific in _ALPHABETS.items()
}
_WORD_SETS = {lang: frozenset(words.split()) for lang, words in _FUNCTION_WORDS.items()}
_NOT_PROSE = re.compile(r"https?://\S+|[@#]\w+")
_LETTERS = re.compile(r"[^\W\d_]+")
_CYRILLIC = re.compile("[\u0400-\u052f]{4}")

# The model also knows dialects, creoles and dead languages, and misclassifies headlines as them.
_NEWS_LANGUAGES = """af am ar as az ba be bg bn bs ca cs cy da de dz el en es et eu fa fi fo fr ga gl gu ha he
    hi hr ht hu hy id ig is it ja ka kk km kn ko ku ky lb lo lt lv mg mk ml mn mr ms mt my ne nl no om or pa
    pl ps pt ro ru rw si sk sl so sq sr sv sw ta te tg th tk tl tr tt ug uk ur uz vi xh yo zh zu"""
# Added to the model's log-likelihoods, so they affect only texts of a few words.
_LOG_PRIORS = {"en": 20, "es": 10, "fr": 5, "de": 5, "pt": 5, "id": 5, "hi": 5}
_MIN_MARGIN = 2

# The model classifies most Latin-script Serbian as Bosnian or Croatian, which write `vrijeme` for `vreme`.
_SERBO_CROATIAN = ("sr", "hr", "bs")
_IJEKAVIAN = re.compile(
    r"[mvpc]je[a-zčćšđž]|\b(?:[dst]|sl)je[a-z]|[a-z]ije[čćdlmpstv]|\b(?:prije|poslije|dvije|dio|gdje)\b"
)
_EKAVIAN = re.compile(
    r"\b(?:pre|posle|vreme|gde|ovde|dve|deo|uvek|dec[aeiu]|dete|reč|cen[aeu])\b"
    r"|\b(?:mest|mesec|devoj|predsed|sledeć|svet|čovek|verova|nedelj|pobed|nemačk)"
)


def detect_language(text: str) -> str | None:
    """Return the ISO 639-1 code of the language of `text`, or None if it is too short or ambiguous."""
    sample = text[:_SAMPLE_LENGTH]
    lang = (
        _detect_by_function_words(sample.lower())
        or _detect_by_function_words(text[: 4 * _SAMPLE_LENGTH].lower())
        or _detect_by_model(normalize_homoglyphs(sample).lower())
    )
    if lang in _SERBO_CROATIAN and not _CYRILLIC.search(sample):
        return _detect_serbo_croatian(text[: 4 * _SAMPLE_LENGTH].lower(), lang)
    return lang


def _detect_by_function_words(sample: str) -> str | None:
    words = set(sample.split())
    hits = {lang: len(specific & words) for lang, specific in _WORD_SETS.items()}
    hits = {lang: count if count and _matches_alphabet(sample, lang) else 0 for lang, count in hits.items()}
    second, best = sorted(hits, key=hits.__getitem__)[-2:]
    return best if hits[best] >= max(3, 3 * hits[second], len(words) // 25) else None


def _matches_alphabet(sample: str, lang: str) -> bool:
    if lang in _FOREIGN_LETTER:
        return not _FOREIGN_LETTER[lang].search(sample)
    return len(sample.encode(errors="ignore")) < 1.25 * len(sample)  # mostly Latin


def _detect_by_model(sample: str) -> str | None:
    sample = _NOT_PROSE.sub(" ", sample).encode(errors="ignore").decode()
    if len("".join(_LETTERS.findall(sample)).encode()) < _MIN_LETTER_BYTES:
        return None
    scores = Counter[str]()
    for lang, score in _load_model().rank(sample)[:12]:
        if lang not in _FOREIGN_LETTER or len(_FOREIGN_LETTER[lang].findall(sample)) <= len(sample) // 200:
            scores[lang] = score + _LOG_PRIORS.get(lang, 0)
    (best, top), *others = scores.most_common()
    other_scores = [
        score for lang, score in others if not (lang in _SERBO_CROATIAN and best in _SERBO_CROATIAN)
    ]
    return best if top - other_scores[0] >= _MIN_MARGIN else None


def _detect_serbo_croatian(text: str, predicted: str) -> str | None:
    ekavian, ijekavian = len(_EKAVIAN.findall(text)), len(_IJEKAVIAN.findall(text))
    if ijekavian > ekavian + len(text) // 1000:
        return "hr" if predicted == "sr" else predicted
    return "sr" if ekavian or len(text) > 300 else None


@cache
def _load_model() -> LanguageIdentifier:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    model = LanguageIdentifier.from_model_file(MODEL_FILE)
    model.set_languages(_NEWS_LANGUAGES.split())
    # The copy lacks the weights of the other languages, which `model` keeps.
    return LanguageIdentifier(
        model.nb_ptc, model.nb_pc, model.nb_classes, model.tk_nextmove, model.tk_output, tk_row=model.tk_row
    )
