"""Date strings: `parse_date` beside dateparser, given each string's language, zone and reference time."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from benchmarks.harness import Bench, measure_best_time
from storyfold.extract.dates.parser import parse_date

Case = dict[str, Any]


def is_correct(case: Case, actual: datetime | None) -> bool:
    if actual is None or case["expected"] is None:
        return actual is None and case["expected"] is None
    expected, zone = datetime.fromisoformat(case["expected"]), ZoneInfo(case["timezone"])
    if case["precision"] == "day":
        return actual.astimezone(zone).date() == expected.astimezone(zone).date()
    return actual.timestamp() // 60 == expected.timestamp() // 60


def _parse_with_storyfold(case: Case) -> datetime | None:
    now = datetime.fromisoformat(case["now"])
    return parse_date(case["text"], lang=case["lang"], timezone=case["timezone"], now=now)


def _parse_with_dateparser(case: Case) -> datetime | None:
    import dateparser

    now = datetime.fromisoformat(case["now"]).astimezone(ZoneInfo(case["timezone"]))
    settings = {
        "TIMEZONE": case["timezone"],
        "RETURN_AS_TIMEZONE_AWARE": True,
        "RELATIVE_BASE": now.replace(tzinfo=None),
        "PREFER_DATES_FROM": "past",
    }
    return dateparser.parse(case["text"], languages=[case["lang"]], settings=settings)


def _score_parser(cases: list[Case], parse: Callable[[Case], datetime | None]) -> tuple[float, float, float]:
    """Return the fractions right and wrong, and the warm time per string in microseconds."""
    results = [(case, parse(case)) for case in cases]
    right = sum(is_correct(case, actual) for case, actual in results)
    wrong = sum(actual is not None and not is_correct(case, actual) for case, actual in results)
    seconds = measure_best_time(3, lambda: [parse(case) for case in cases])
    return right / len(cases), wrong / len(cases), seconds / len(cases) * 1e6


def run_strings(bench: Bench) -> None:
    lines = (bench.data / "dates" / "cases.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) for line in lines]
    (right, wrong, time), (peer_right, peer_wrong, peer_time) = (
        _score_parser(cases, _parse_with_storyfold),
        _score_parser(cases, _parse_with_dateparser),
    )
    bench.add_row("Date strings right", f"{right:.3f}", f"dateparser {peer_right:.3f}", ".97")
    bench.add_row("Date strings wrong", f"{wrong:.3f}", f"{peer_wrong:.3f}", "under .01")
    bench.add_row("Time per string", f"{time:.0f} µs ({peer_time / time:.0f}×)", f"{peer_time:.0f} µs", "10×")
    bench.add_note(f"{len(cases)} strings, all of them known while the parser was written.")


CASES = {"strings": run_strings}
