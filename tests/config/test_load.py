from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyfold.config.durations import parse_duration
from storyfold.config.load import load_config
from storyfold.errors import ConfigError

VALID_CONFIG = """\
settings:
  contact: ops@example.org
defaults:
  every: 5m
  ignore: {last: 1, text: [Сподели]}
sources:
  vesti:
    url: https://vesti.example/
    feeds: [https://vesti.example/feed/]
    language: mk
    timezone: Europe/Skopje
    date_formats: ["%d.%m.%Y"]
    ignore:
      first: 1
      text: ["Прочитајте повеќе"]
      regex:
        - "^Фото:"
        - "^Извор:"
  24: https://24.example/
"""


def load_text(content):
    Path("sources.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_config()


def test_source_keys_merge_with_defaults():
    sources = load_text(VALID_CONFIG).sources
    ignore = sources["vesti"].ignore
    assert (ignore.first, ignore.last, ignore.text) == (1, 1, ("Сподели", "Прочитајте повеќе"))
    assert (sources["24"].url, sources["24"].every) == ("https://24.example/", timedelta(minutes=5))


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + VALID_CONFIG.replace("\n", "\r\n"),
        VALID_CONFIG.encode("utf-16"),
        "---\n# Our press\n\n" + VALID_CONFIG + "\n\n",
        VALID_CONFIG.replace("url:", "URL:")
        .replace("sources:", "Sources:")
        .replace("date_formats", "date-formats"),
        VALID_CONFIG.replace("Europe/Skopje", "europe/skopje").replace("language: mk", "language: mk-MK"),
        VALID_CONFIG.replace("5m", "5 Minutes").replace(
            "[https://vesti.example/feed/]", "https://vesti.example/feed/"
        ),
        VALID_CONFIG.replace("    language", "    selectors:\n    language"),
    ],
    ids=["mark and crlf", "utf-16", "comments", "key case", "value case", "spelling", "empty key"],
)
def test_spelling_variants_load_identically(content):
    assert load_text(content) == load_text(VALID_CONFIG)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "timezone:",
            "timzone:",
            r"line 11: source vesti, key timzone is not a known key \(did you mean timezone",
        ),
        ("Skopje", "Skopie", r"line 11: source vesti, key timezone must be .*did you mean Europe/Skopje"),
        ("^Извор:", "(", r"line 18: source vesti, key ignore.regex is not a regular expression"),
        (
            "first: 1",
            "first: one",
            r"line 14: source vesti, key ignore.first must be a valid integer; found 'one'",
        ),
        ("url: https://vesti", "url: file://vesti", r"line 8: source vesti, key url must be an address"),
        ("    url: https://vesti.example/\n", "", r"line 7: source vesti needs a `url`"),
        ("every: 5m", "every: 5", r"line 4: defaults.every must be a duration with a unit"),
        ("contact: ops@example.org", 'contact: "a\\r\\nX: y"', r"line 2: settings.contact must be one line"),
        (
            "contact: ops@example.org",
            "schedule: {topics: 61 * * * *}",
            r"line 2: settings.schedule.topics is not a cron",
        ),
        ("  24:", "  vesti:", r'line 19: found duplicate key "vesti"'),
        ("  24:", "  wikipedia:", r"line 19: source wikipedia has the name of the dump spider"),
        ("  24:", "  ../x:", r"line 19: source ../x needs a name"),
        ("  24:", "\t24:", r"line 19: YAML is indented with spaces"),
        ("  24:", "\xa0\xa024:", r"line 19: has a no-break space"),
        ("every: 5m", "every:\xa05m", r"line 4: has a no-break space"),
        ("sources:", "source:", r"line 6: source is not a known key \(did you mean sources"),
        ("  24: https://24.example/", "  24: " + "[" * 5000, r"nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_error_names_line_source_and_key(old, new, message):
    with pytest.raises(ConfigError, match=message):
        load_text(VALID_CONFIG.replace(old, new))


def test_only_the_default_file_may_be_missing():
    assert load_config(required=False).sources == {}
    with pytest.raises(ConfigError, match=r"other\.yaml does not exist"):
        load_config(Path("other.yaml"), required=False)


@given(st.integers(0, len(VALID_CONFIG)), st.integers(0, 12), st.text(":-[]{}&*!#\"' \n\t<?1ж", max_size=4))
def test_random_edit_loads_or_raises_config_error(position, deleted_count, inserted):
    try:
        assert load_text(
            VALID_CONFIG[:position] + inserted + VALID_CONFIG[position + deleted_count :]
        ).path == Path("sources.yaml")
    except ConfigError as error:
        assert str(error).startswith("sources.yaml")


@pytest.mark.parametrize("text", ["1h30m", "1H30M", "1.5 hours", "90 MIN"])
def test_duration_spellings(text):
    assert parse_duration(text) == timedelta(minutes=90)


@pytest.mark.parametrize("text", ["10", "0s", "-5m", "5 fortnights", "999999999w", "m"])
def test_invalid_duration_is_rejected(text):
    with pytest.raises(ValueError, match="must be"):
        parse_duration(text)


@pytest.mark.parametrize(("text", "days"), [("6mo", 186), ("6 Months", 186), ("1y", 366), ("2 years", 732)])
def test_retention_accepts_months_and_years(text, days):
    assert load_text(f"settings:\n  retention: {text}\n").settings.retention == timedelta(days=days)


@pytest.mark.parametrize("text", ["6M", "6m", "6 M", "1y6m", "1y 6M", "1d6m", "30s", "12h"])
def test_ambiguous_or_short_retention_is_rejected(text):
    with pytest.raises(ConfigError, match=r"line 2: settings\.retention .*6mo"):
        load_text(f"settings:\n  retention: {text}\n")


@pytest.mark.parametrize("url", ["htp://ana:hunter2@a.example/", "a.example/feed?key=hunter2"])
def test_error_message_omits_a_url_that_may_contain_a_secret(url):
    with pytest.raises(ConfigError, match="key url must be") as error:
        load_text(f"sources:\n  a:\n    url: {url}\n")
    assert "hunter2" not in str(error.value)


def test_a_title_may_have_joiners_and_no_break_spaces():
    title = "می\u200cخوانم\xa024"
    assert load_text(f"settings:\n  title: {title}\n").settings.title == title


def test_names_may_be_separated_by_commas():
    Path("sources.yaml").write_text(
        "sources:\n  daily:\n    url: https://daily.example/\n    groups: public, tv\n"
        "watches:\n  client:\n    query: ferry\n    languages: MK, sq\n    digests: Daily, weekly\n"
        "    notify: json://hooks.example/\n"
    )
    config = load_config()
    assert config.sources["daily"].groups == ("public", "tv")
    assert config.watches["client"].languages == ("mk", "sq")
    assert config.watches["client"].digests == ("daily", "weekly")


def test_a_query_that_starts_with_a_phrase_gets_a_hint():
    Path("sources.yaml").write_text('watches:\n  client:\n    query: "harbour bridge" OR ferry\n')
    with pytest.raises(ConfigError, match=r"line 3: .* in single quotes"):
        load_config()
