"""Saved news pages: every field beside trafilatura, on a site that is unknown and on one that is known."""

import time
from collections import defaultdict
from collections.abc import Callable
from urllib.parse import urlsplit

import trafilatura

from benchmarks.harness import Bench, measure_best_time
from benchmarks.page_scores import Row, compute_scores, load_saved_pages
from storyfold.config.source import Source
from storyfold.extract.html.document import parse_html
from storyfold.extract.html.layout import Layout
from storyfold.extract.html.page import extract_article, extract_page

_TARGETS = {
    "body": ("Body F1, site unknown", ".96"),
    "title": ("Title right", ".87"),
    "image": ("Image right", ".80"),
    "day": ("Day right", ".93"),
    "wrong day": ("Day wrong", "under .04"),
    "minute": ("Minute right", ".97"),
}
_UTF8 = "text/html; charset=utf-8"
_SOURCE = Source(url="https://example.org/", language="en")


def _extract_with_storyfold(gold: Row) -> Row:
    page = extract_article(gold["html"], gold["url"])
    published = page.published.isoformat() if page.published else None
    return {"title": page.title, "text": page.text, "published": published, "image": page.image}


def _extract_with_trafilatura(gold: Row) -> Row:
    """Run trafilatura with htmldate configured to return the time and offset."""
    dates = {"original_date": True, "extensive_search": True, "outputformat": "%Y-%m-%dT%H:%M:%S%z"}
    document = trafilatura.bare_extraction(
        gold["html"], gold["url"], include_comments=False, with_metadata=True, date_extraction_params=dates
    )
    return (
        {"title": document.title, "text": document.text, "published": document.date, "image": document.image}
        if document
        else {}
    )


def _measure_extractor(pages: list[Row], extract: Callable[[Row], Row]) -> tuple[dict[str, float], float]:
    extract(pages[0])  # loads models and word lists
    start = time.process_time()
    results = [extract(gold) for gold in pages]
    milliseconds = (time.process_time() - start) / len(pages) * 1000
    return compute_scores(zip(pages, results, strict=True)), milliseconds


def run_fields(bench: Bench) -> None:
    pages = load_saved_pages(bench.data)[:: max(1, round(1 / bench.scale))]
    (ours, our_time), (peer, peer_time) = (
        _measure_extractor(pages, _extract_with_storyfold),
        _measure_extractor(pages, _extract_with_trafilatura),
    )
    for name, (measure, target) in _TARGETS.items():
        bench.add_row(measure, f"{ours[name]:.3f}", f"trafilatura {peer[name]:.3f}", target)
    bench.add_row("CPU time per page, site unknown", f"{our_time:.1f} ms", f"{peer_time:.1f} ms, all fields")
    bench.add_note(f"{len(pages)} saved pages; each metric is over those with a gold value for it.")
    bench.add_note("All of the pages were available during development.")


def _group_pages_by_site(bench: Bench) -> list[list[Row]]:
    """Group the `fundus_eval` pages by site; each site has five."""
    by_site = defaultdict(list)
    for gold in load_saved_pages(bench.data):
        if gold["id"].startswith("fundus_eval/"):
            by_site[urlsplit(gold["url"]).netloc].append(gold | {"bytes": gold["html"].encode()})
    return list(by_site.values())


def _extract_with_layout(gold: Row, layout: Layout) -> Row:
    page = extract_page(gold["bytes"], gold["url"], _SOURCE, layout, content_type=_UTF8)
    return {"text": page.text, "learned": page.origins.get("text") == "learned layout"}


def run_known(bench: Bench) -> None:
    results = []
    for pages in _group_pages_by_site(bench):
        for gold in pages:
            layout = Layout()
            for other in pages:
                if other is not gold:
                    _extract_with_layout(other, layout)
            start = time.perf_counter()
            extracted = _extract_with_layout(gold, layout)
            results.append((gold, extracted | {"seconds": time.perf_counter() - start}))
    learned = [(gold, extracted) for gold, extracted in results if extracted["learned"]]
    pages = [gold for gold, _ in learned]
    peer, peer_time = _measure_extractor(pages, _extract_with_trafilatura)
    parse = measure_best_time(3, lambda: [len(parse_html(gold["bytes"], _UTF8)) for gold in pages]) / len(
        pages
    )
    ours = sum(extracted["seconds"] for _, extracted in learned) / len(learned)
    bench.add_row("Pages read by a layout learned from four others", f"{len(learned)} of {len(results)}")
    bench.add_row(
        "Body F1 on those",
        f"{compute_scores(learned)['body']:.3f}",
        f"trafilatura {peer['body']:.3f}",
        "no lower",
    )
    bench.add_row(
        "Time per page on those",
        f"{ours * 1000:.1f} ms (parse {parse * 1000:.1f})",
        f"{peer_time:.1f} ms, all fields",
    )


CASES = {"fields": run_fields, "known": run_known}
