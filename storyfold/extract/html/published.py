"""Selection of the publication date from page metadata, the feed, the visible byline and the URL."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import NamedTuple

from lxml import etree
from lxml.html import HtmlElement

from storyfold.extract.dates.parser import MIN_PUBLICATION_YEAR, DateParser
from storyfold.extract.dates.phrases import ParsedDate
from storyfold.extract.dates.zones import parse_utc_offset
from storyfold.extract.html.blocks import Block
from storyfold.extract.html.byline import UPDATE_NAME, iter_byline_texts
from storyfold.extract.html.structured import StructuredMetadata

_DAY = timedelta(days=1)
_MAX_ZONE_DIFFERENCE = timedelta(hours=38)
"""The largest difference between a time and the start of its day in another zone."""
_MIN_SNAPSHOT_AGE = timedelta(days=30)
_MAX_CANDIDATES = 80

_PUBLISHED_NAME = re.compile(r"publish(?!er)|pub[-_.]?date|publication[-_.]?(date|time)|issued|posted")
_DATE_NAME = re.compile(r"(^|[.:_-])(date|created|datecreated|articledate)$")
_URL_DAY = re.compile(r"(?<![^/_-])((?:19|20)\d\d)([/-]?)([01]\d)\2([0-3]\d)(?![^/_.-])")
_URL_MONTH = re.compile(r"/((?:19|20)\d\d)/([01]?\d)/")
# Matches datePublished, publishedAt and the like. The literal prefix makes the search of large scripts fast.
_SCRIPT_DATE = re.compile(
    r"ubli(?i:(?:(?<=datepubli)|(?<=date_publi))shed|(?:sh|shed|cation)_?(?:date|time|at))"
    r"""\\?["']?\s?[:=]\s?\\?["']([^"'\\]{8,40})"""
)
_TIMESTAMP = re.compile(r"(20\d\d-[01]\d-[0-3]\d)T[\d:.]{5,15}([+-][01]\d:?[034][05])?")
_TIME_ATTRIBUTES = etree.XPath("//time/@datetime")


class DateCandidate(NamedTuple):
    parsed: ParsedDate
    origin: str


@dataclass
class DateEvidence:
    """The sources of evidence for one page's publication date. Expensive ones are evaluated on demand."""

    parser: DateParser
    root: HtmlElement
    url: str
    metadata: StructuredMetadata
    hint: ParsedDate | None
    headline: HtmlElement | None
    blocks: list[Block]
    embedded_date: str = ""

    def __post_init__(self) -> None:
        self._future: list[DateCandidate] = []

    def select_date(self) -> DateCandidate | None:
        """Return the best supported date, in the most precise form that any source gives it."""
        explicit = self._parse_candidates(_iter_metadata_dates(self.metadata, self.embedded_date))
        if self.hint and self.hint.value.year >= MIN_PUBLICATION_YEAR:
            explicit += self._remove_future([DateCandidate(self.hint, "feed")])
        url_dates = self._parse_candidates(_iter_url_dates(self.url))
        if explicit:
            explicit = self._resolve_conflict(explicit, url_dates)
            if (best := _select_most_precise(explicit)).parsed.has_zone:
                return best
        # Meta tags named only "date" often have the modification date.
        unspecific = self._parse_candidates(_iter_meta_dates(self.metadata, _DATE_NAME))
        if explicit:
            best = _select_most_precise(explicit + unspecific)
            if not best.parsed.has_time or best.parsed.swapped:
                best = _select_most_precise(explicit + self._visible_dates + unspecific)
            return self._resolve_ambiguity(best, [*explicit, *url_dates, *unspecific])
        if candidates := self._rank_implicit(url_dates, unspecific):
            return self._resolve_ambiguity(_select_most_precise(candidates), candidates)
        # A date a few hours ahead has a wrong zone. The article was published by the time of the request.
        if self._future:
            parsed, origin = self._future[0]
            return DateCandidate(
                parsed._replace(value=self.parser.now) if parsed.has_time else parsed, origin
            )
        return None

    def _resolve_conflict(
        self, explicit: list[DateCandidate], others: list[DateCandidate]
    ) -> list[DateCandidate]:
        """Demote the first date if it is an update or the rendering time, as shown by two other sources."""
        first = explicit[0].parsed
        earlier = [c for c in explicit + others if first.value - c.parsed.value > _MAX_ZONE_DIFFERENCE]
        visible = [c for c in self._visible_dates if not c.parsed.is_relative] if earlier else []
        if not visible or _are_close(visible[0].parsed, first):
            return explicit
        confirmed = [c for c in earlier if _are_close(visible[0].parsed, c.parsed)]
        return confirmed + visible[:1] if confirmed else explicit

    def _rank_implicit(
        self, url_dates: list[DateCandidate], unspecific: list[DateCandidate]
    ) -> list[DateCandidate]:
        """Rank the dates of a page without explicit metadata. Agreement between sources outranks order."""
        visible = self._visible_dates
        scripted = self._parse_candidates(_iter_script_dates(self.root))
        others = url_dates + unspecific + scripted
        if visible and visible[0].parsed.is_relative and self._is_snapshot():
            visible = [candidate for candidate in visible if not candidate.parsed.is_relative]
        if month := _URL_MONTH.search(self.url):
            matching = [c for c in visible if _is_in_month(c.parsed, int(month[1]), int(month[2]))]
            visible = matching or visible
        confirmed = [c for c in visible if any(_are_close(c.parsed, o.parsed) for o in url_dates + scripted)]
        if (
            not confirmed
            and url_dates
            and not (visible and _precedes(visible[0].parsed, url_dates[0].parsed))
        ):
            return url_dates + others
        return confirmed + visible + others or self._parse_candidates(_iter_title_dates(self.metadata))

    def _is_snapshot(self) -> bool:
        """Return True if the page was apparently saved long ago, which invalidates its relative dates."""
        if self.parser.has_reference_time:
            return False
        days = [day for day, _ in self._timestamps]
        return bool(days) and max(days) < (self.parser.now - _MIN_SNAPSHOT_AGE).isoformat()

    def _resolve_ambiguity(self, best: DateCandidate, candidates: list[DateCandidate]) -> DateCandidate:
        """Choose the order of day and month, and a missing zone, by other evidence on the page."""
        parsed = best.parsed
        if parsed.swapped:
            days = {day for day, _ in self._timestamps}
            days |= {
                str(c.parsed.value.date()) for c in candidates + self._visible_dates if not c.parsed.swapped
            }
            if month := _URL_MONTH.search(self.url):
                readings = (value for value in (parsed.value, parsed.swapped) if value.month == int(month[2]))
                days |= {str(value.date()) for value in readings}
            if str(parsed.swapped.date()) in days and str(parsed.value.date()) not in days:
                parsed = parsed._replace(value=parsed.swapped)
        if not (parsed.has_zone or self.parser.has_zone) and (zone := self._page_zone):
            value = parsed.value.replace(tzinfo=zone)
            # East of UTC, midnight UTC is already on the right day, and stays on it when stored as UTC.
            if not self.parser.is_future(value) and (parsed.has_time or value > parsed.value):
                parsed = parsed._replace(value=value)
        return DateCandidate(parsed, best.origin)

    def convert_to_page_offset(self, value: datetime) -> datetime:
        """Convert a UTC `value` to the offset in which the page displays it. The instant is unchanged."""
        if value.utcoffset():
            return value
        texts = chain(
            _iter_metadata_dates(self.metadata, ""),
            _iter_meta_dates(self.metadata, _DATE_NAME),
            _iter_script_dates(self.root),
        )
        minute = value.replace(second=0, microsecond=0)
        visible = [c.parsed for c in self._visible_dates if not c.parsed.is_relative]
        for parsed in [c.parsed for c in self._parse_candidates(texts)] + visible:
            offset = parsed.value.replace(second=0, microsecond=0, tzinfo=UTC) - minute
            is_valid = -12 * 3600 <= offset.total_seconds() <= 14 * 3600 and not offset % timedelta(
                minutes=30
            )
            if parsed.has_time and offset and is_valid:
                return value.astimezone(timezone(offset))
        if value.time() == time.min:  # a day that was padded to a timestamp
            return value
        local_days = [p.value.date() for p in visible if _are_close(p, ParsedDate(value, True, True))]
        local_days += [c.parsed.value.date() for c in self._parse_candidates(_iter_url_dates(self.url))]
        zones: list[tzinfo | None] = [self._page_zone, UTC]
        zones += (timezone(timedelta(hours=hours)) for hours in sorted(range(-8, 11), key=abs))
        local_values = (value.astimezone(zone) for zone in zones if zone)
        return next((local for local in local_values if local_days[:1] in ([], [local.date()])), value)

    @cached_property
    def _timestamps(self) -> list[tuple[str, str]]:
        """The day and offset of the ISO 8601 timestamps in the page's metadata, <time> tags and scripts."""
        texts = [*self.metadata.meta.values(), *_TIME_ATTRIBUTES(self.root)]
        texts += (script.text or "" for script in self.root.iter("script"))
        return _TIMESTAMP.findall("\n".join(texts))

    @cached_property
    def _page_zone(self) -> tzinfo | None:
        """The most common offset other than UTC among `_timestamps`."""
        counts = Counter(offset for _, offset in self._timestamps if offset.strip("+-0:"))
        return parse_utc_offset(counts.most_common(1)[0][0]) if counts else None

    @cached_property
    def _visible_dates(self) -> list[DateCandidate]:
        candidates: list[DateCandidate] = []
        for text in islice(iter_byline_texts(self.root, self.headline, self.blocks), _MAX_CANDIDATES):
            candidates += self._parse_candidates([(text, "byline")])
            if candidates and (candidates[-1].parsed.has_time or len(candidates) == 3):
                break
        return candidates

    def _parse_candidates(self, texts: Iterable[tuple[str, str]]) -> list[DateCandidate]:
        origins: dict[str, str] = {}
        for text, origin in islice(texts, _MAX_CANDIDATES):
            origins.setdefault(text, origin)
        dates = ((self.parser.parse_publication_date(text), origin) for text, origin in origins.items())
        return self._remove_future([DateCandidate(parsed, origin) for parsed, origin in dates if parsed])

    def _remove_future(self, candidates: list[DateCandidate]) -> list[DateCandidate]:
        future = [candidate for candidate in candidates if self.parser.is_future(candidate.parsed.value)]
        self._future += (c for c in future if c.parsed.value <= self.parser.now + _DAY)
        return [candidate for candidate in candidates if candidate not in future]


def _are_close(first: ParsedDate, second: ParsedDate) -> bool:
    return abs(first.value - second.value) <= _MAX_ZONE_DIFFERENCE


def _precedes(first: ParsedDate, second: ParsedDate) -> bool:
    return first.value < second.value and second.value - first.value < 7 * _DAY


def _is_in_month(parsed: ParsedDate, year: int, month: int) -> bool:
    return any(
        value and (value.year, value.month) == (year, month) for value in (parsed.value, parsed.swapped)
    )


def _select_most_precise(candidates: list[DateCandidate]) -> DateCandidate:
    """Return the first candidate, or an equivalent one that adds the time or the zone."""
    first = candidates[0].parsed

    def is_equivalent(other: ParsedDate) -> bool:
        if not first.has_time:
            return other.value.date() == first.value.date()
        if _is_padded_day(first):
            return timedelta() <= other.value - first.value <= _MAX_ZONE_DIFFERENCE
        return (
            abs(other.value - first.value) < _DAY / 2 and other.value.minute % 30 == first.value.minute % 30
        )

    return max(
        (candidate for candidate in candidates if is_equivalent(candidate.parsed)),
        key=lambda c: (c.parsed.has_time, not _is_padded_day(c.parsed), c.parsed.has_zone),
    )


def _is_padded_day(parsed: ParsedDate) -> bool:
    """Return True for exactly midnight, which is usually a day that a template formatted as a timestamp."""
    return parsed.has_time and parsed.value.time() == time.min


def _iter_metadata_dates(metadata: StructuredMetadata, embedded_date: str) -> Iterator[tuple[str, str]]:
    yield from ((text, "JSON-LD") for text in metadata.iter_json_ld("datePublished", articles_only=True))
    if text := metadata.meta.get("article:published_time"):
        yield text, "OpenGraph"
    yield from ((text, "JSON-LD") for text in metadata.iter_json_ld("datePublished"))
    yield from _iter_meta_dates(metadata, _PUBLISHED_NAME)
    for key in ("dateCreated", "uploadDate"):
        yield from ((text, "JSON-LD") for text in metadata.iter_json_ld(key))
    if embedded_date:
        yield embedded_date, "embedded data"


def _iter_meta_dates(metadata: StructuredMetadata, pattern: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    for name in _filter_meta_names(tuple(metadata.meta), pattern):
        yield metadata.meta[name], f"<meta {name[:40]}>"


@lru_cache(maxsize=64)  # the pages of a site have the same names
def _filter_meta_names(names: tuple[str, ...], pattern: re.Pattern[str]) -> list[str]:
    return [name for name in names if pattern.search(name) and not UPDATE_NAME.search(name)]


def has_script_date(script: str) -> bool:
    """Return whether the text of a script is evidence for the date or its zone."""
    return bool(_SCRIPT_DATE.search(script) or _TIMESTAMP.search(script))


def _iter_script_dates(root: HtmlElement) -> Iterator[tuple[str, str]]:
    """Yield the dates in scripts if they are all on one day. Several days indicate other articles."""
    scripts = (script.text or "" for script in root.iter("script"))
    texts = [text for script in scripts for text in _SCRIPT_DATE.findall(script)]
    if len({text[:10] for text in texts}) == 1:
        yield from ((text, "script") for text in texts)


def _iter_title_dates(metadata: StructuredMetadata) -> Iterator[tuple[str, str]]:
    """Yield the date in `Headline | Site | 23.05.2011`."""
    parts = (part.strip() for part in re.split(r"\|| [-–] ", metadata.title))
    return ((part, "<title>") for part in parts if re.fullmatch(r"[\d./-]{10}", part))


def _iter_url_dates(url: str) -> Iterator[tuple[str, str]]:
    if day := _URL_DAY.search(url):
        yield f"{day[1]}-{day[3]}-{day[4]}", "URL"
