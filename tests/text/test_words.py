import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storyfold.kernels import tokenizer
from storyfold.kernels.tokenizer import tokenize, tokenize_to_strings
from storyfold.text import fold_text, may_change_in_nfc, normalize_homoglyphs, words

EDGE_CASE_CHARACTERS = "aoejHBrzèß аоејНВжќѓкё\u0301\u0300\u00ad\u200d\u200b-'ʼ1٣ﬃİ東京都がｶﾞกำ่한\ud800\0ǅ"
texts = st.lists(st.text(st.sampled_from(EDGE_CASE_CHARACTERS) | st.characters(), max_size=30), max_size=5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("España, COVID-19: ¡Đoković!", "espana covid 19 dokovic"),
        ("20 Jуни 2025", "20 јуни 2025"),
        ("Сè уште, сѐ уште, ѝ рече ещё", "се уште се уште и рече еще"),
        ("куќа кука Ѓорѓи мой мои Київ", "куќа кука ѓорѓи мой мои київ"),
        ("кук\u0301а за\u0301мок", "куќа замок"),
        ("Micrоsoft iPhoneите", "microsoft iphoneите"),
        ("Việt Nam, İSTANBUL, Straße, Łódź", "viet nam istanbul strasse lodz"),
        ("ΟΔΌΣ οδός", "οδοσ οδοσ"),
        ("мини\u00adстер ﬁn ＡＢ１ ٢٠", "министер fin ab1 20"),
        ("مُحَمَّد أحـمد", "محمد احمد"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("東京都でG7、雨", "東京 京都 都で g7 雨"),
        ("서울 시장", "서울 시장"),
        ("❤️ … ™", ""),
    ],
)
def test_split_words(text, expected):
    assert words(text) == expected.split()
    assert tokenize_to_strings([text]) == [expected]


def test_folding_and_homoglyph_normalization_keep_punctuation():
    assert fold_text("Фотo: «Él», 14:30") == "фото: «el», 14:30"
    assert normalize_homoglyphs("20 Jуни, BBC, cop") == "20 Јуни, BBC, cop"


@settings(derandomize=True, deadline=None, max_examples=300)
@given(texts)
def test_kernel_matches_split_words(batch):
    assert tokenize_to_strings(batch) == [" ".join(words(text)) for text in batch]


def test_kernel_agrees_on_every_character():
    assigned = (chr(code) for code in range(sys.maxunicode + 1))
    # Han and Hangul are numerous and have uniform properties.
    varied = [c for c in assigned if not unicodedata.name(c, "CJK U").startswith(("CJK U", "HANGUL SY"))]
    text = "".join(f"a{character}東{character} " for character in varied)
    assert tokenize_to_strings([text])[0].split() == words(text)


@settings(derandomize=True, deadline=None)
@given(texts, st.sampled_from([None, 1, 3]))
def test_hashes_are_equal_exactly_for_equal_prefixes(batch, prefix):
    tokens = tokenize(batch, prefix)
    prefixes = [word[:prefix] for text in batch for word in words(text)]
    assert list(tokens.offsets[1:] - tokens.offsets[:-1]) == [len(words(text)) for text in batch]
    assert (
        len(set(zip(prefixes, tokens.hashes, strict=True))) == len(set(prefixes)) == len(set(tokens.hashes))
    )


def test_tokens_keep_original_spelling():
    tokens = tokenize(["¡Viva España!", "東京都で"], 3)
    assert [tokens.get_spelling(word) for word in range(5)] == ["Viva", "España", "東京", "京都", "都で"]
    assert (tokens.get_spelling(0, 1), tokens.get_spelling(2, 3)) == ("Viva España", "東京都")
    assert [tokens.is_adjacent_to_next(word) for word in range(3)] == [True, False, True]
    assert tokens.get_capitalized_mask().tolist() == [True, True, False, False, False]
    assert tokens.lengths.tolist() == [4, 6, 2, 2, 2]


def test_batch_size_does_not_affect_result(monkeypatch):
    monkeypatch.setattr(tokenizer, "BATCH_CHARACTERS", 5)
    assert tokenize_to_strings(["Uno, dos", "", "y", "Tres"]) == ["uno dos", "", "y", "tres"]


def test_every_character_that_nfc_can_change_is_flagged():
    for character in map(chr, range(sys.maxunicode + 1)):
        if (decomposition := unicodedata.decomposition(character)) and decomposition[0] != "<":
            followers = unicodedata.normalize("NFD", character)[1:]
            is_composed = unicodedata.is_normalized("NFC", character)
            assert all(map(may_change_in_nfc, followers if is_composed else character))
    assert all(map(may_change_in_nfc, unicodedata.normalize("NFD", "한글")))
