"""Formatting of values for pages and digests."""

import calendar
import html
import re
from datetime import MAXYEAR, MINYEAR, date, datetime, timedelta
from urllib.parse import quote
from zoneinfo import ZoneInfo

from storyfold.logs import strip_control_characters
from storyfold.messages import format_count
from storyfold.models import NEWS_PREFIX, UNKNOWN_LANGUAGE

_HTTP_URL = re.compile(r"https?://[^\s/\\\x00-\x1f][^\x00-\x1f\x7f]*", re.IGNORECASE)
_USERINFO = re.compile(r"(?<=//)[^/?#\\]*@")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]#|~$]|:(?=//)|^[-+=]|(?<=\d)[.)](?= )")
_MINUTE, _HOUR, _DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
_MONTH_NAMES = tuple(calendar.month_abbr)
# Endonyms by language tag. Other languages are shown by their tag.
_LANGUAGE_NAMES = {
    "ar": "العربية", "bg": "Български", "bs": "Bosanski", "ca": "Català", "cs": "Čeština", "da": "Dansk",
    "de": "Deutsch", "el": "Ελληνικά", "en": "English", "es": "Español", "et": "Eesti", "eu": "Euskara",
    "fa": "فارسی", "fi": "Suomi", "fr": "Français", "gl": "Galego", "he": "עברית", "hi": "हिन्दी",
    "hr": "Hrvatski", "hu": "Magyar", "id": "Indonesia", "it": "Italiano", "ja": "日本語", "ko": "한국어",
    "lt": "Lietuvių", "lv": "Latviešu", "mk": "Македонски", "nl": "Nederlands", "no": "Norsk",
    "pl": "Polski", "pt": "Português", "ro": "Română", "ru": "Русский", "si": "සිංහල", "sk": "Slovenčina",
    "sl": "Slovenščina", "sq": "Shqip", "sr": "Српски", "sv": "Svenska", "ta": "தமிழ்", "th": "ไทย",
    "tr": "Türkçe", "uk": "Українська", "vi": "Tiếng Việt", "zh": "中文",
    UNKNOWN_LANGUAGE: "Unknown language",
}  # fmt: skip


def sanitize_link(url: str | None) -> str | None:
    """Return `url` without its user name and password, or None unless its scheme is http or https."""
    if not (url and _HTTP_URL.fullmatch(url)):
        return None
    userinfo = _USERINFO.match(url, url.index("//") + 2)
    return url[: userinfo.start()] + url[userinfo.end() :] if userinfo else url


def get_language(collection: str) -> str | None:
    """Return the language tag of a news collection, or None for a wiki."""
    return collection.removeprefix(NEWS_PREFIX) if collection.startswith(NEWS_PREFIX) else None


def format_language(language: str) -> str:
    return _LANGUAGE_NAMES.get(language, language)


def format_collection(collection: str) -> str:
    if language := get_language(collection):
        return format_language(language)
    edition = collection.endswith("wiki") and _LANGUAGE_NAMES.get(collection.removesuffix("wiki"))
    return f"Wikipedia ({edition})" if edition else collection


def convert_to_zone(time: datetime, zone: ZoneInfo) -> datetime:
    """Convert `time` to `zone`, except in years 1 and 9999, where the conversion can overflow."""
    return time.astimezone(zone) if MINYEAR < time.year < MAXYEAR else time


def format_date(day: date) -> str:
    return f"{day.day} {_MONTH_NAMES[day.month]} {day.year}"


def format_long_date(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B} {day.year}"


def format_date_range(first_day: date, last_day: date) -> str:
    if first_day == last_day:
        return format_long_date(first_day)
    return f"{format_date(first_day)} to {format_date(last_day)}"


def format_period(kind: str, first_day: date) -> str:
    return format_date_range(first_day, first_day if kind == "daily" else first_day + 6 * _DAY)


def format_duration(duration: timedelta) -> str:
    if duration < _HOUR:
        return f"{duration // _MINUTE} min"
    if duration < 2 * _DAY:
        return format_count(duration // _HOUR, "hour")
    return format_count(duration // _DAY, "day")


def format_delay(delay: timedelta) -> str:
    """Like `format_duration`, but a whole day, as between two dates without times, is "1 day"."""
    return format_count(1, "day") if delay == _DAY else format_duration(delay)


def format_age(time: datetime, now: datetime) -> str:
    """Return a relative time such as "3 hours ago" within the last week, and the date otherwise."""
    if abs(now - time) < _MINUTE:
        return "just now"
    return f"{format_duration(now - time)} ago" if timedelta() < now - time < 7 * _DAY else format_date(time)


def format_plain_text(text: str) -> str:
    """Return `text` on one line, without terminal escapes or bidirectional overrides."""
    return " ".join(strip_control_characters(text).split())


def escape_markdown(text: str) -> str:
    """Return `format_plain_text(text)`, escaped so that Markdown renders it literally."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", html.escape(format_plain_text(text), quote=False))


def escape_markdown_url(url: str) -> str:
    return quote(url, safe="%/:?#@!$&*+,;=")
