"""Importing a WARC file, beside warcio + trafilatura. CPU time covers all processes, with their start-up."""

import io
import json
import sys
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

from warcio.warcwriter import WARCWriter

from benchmarks.crawl_sites import iter_unique_paragraphs, load_site_templates
from benchmarks.harness import STORYFOLD, Bench, measure_command
from benchmarks.page_scores import compute_scores

SITE_COUNT = 12
PAGES_PER_SITE = 200


def _write_archive(bench: Bench, page_set: str, path: Path) -> dict[str, str]:
    """Interleave the sites, as a crawler does. Return the expected text of each URL."""
    sites = load_site_templates(bench.data / "pages" / f"{page_set}.jsonl.xz", bench.scale_size(SITE_COUNT))
    paragraphs = iter_unique_paragraphs(bench.data / "corpora" / "us_politics.jsonl.gz")
    expected = {}
    with path.open("wb") as file:
        writer = WARCWriter(file, gzip=True)
        for page_index in range(PAGES_PER_SITE):
            for site_index, templates in enumerate(sites):
                template = templates[page_index % len(templates)]
                title, *body = islice(paragraphs, len(template.pieces))
                html = template.render_page(" ".join(title.split()[:10]), body)
                payload = f"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n{html}".encode()
                url = f"https://site-{site_index}.example/news/{page_index}"
                writer.write_record(
                    writer.create_warc_record(url, "response", io.BytesIO(payload), len(payload))
                )
                expected[url] = "\n".join(body)
    return expected


def _compute_body_f1(expected: dict[str, str], json_lines: str) -> str:
    texts = {row["url"]: row["text"] for row in map(json.loads, json_lines.split("\n")[:-1])}
    empty = dict.fromkeys(["url", "title", "published", "image"])
    pairs = (
        (empty | {"text": text}, empty | {"text": texts.get(url) or ""}) for url, text in expected.items()
    )
    return f"{compute_scores(pairs)['body']:.3f}"


def measure_import(page_set: str, bench: Bench) -> None:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as directory:
        expected = _write_archive(bench, page_set, path := Path(directory, "pages.warc.gz"))
        usage = measure_command([*STORYFOLD, "import", path], cwd=directory)
        peer = measure_command([sys.executable, "-m", "benchmarks.warc_peer", path])
        exported = measure_command([*STORYFOLD, "export"], cwd=directory).output
    rate, peer_rate = len(expected) / usage.cpu_seconds, len(expected) / peer.cpu_seconds
    bench.add_row(
        f"WARC, {page_set}: pages per CPU second",
        f"{rate:.0f} ({rate / peer_rate:.1f}×)",
        f"{peer_rate:.0f}",
        "4×",
    )
    bench.add_row("Wall time, seconds", f"{usage.seconds:.1f}", f"{peer.seconds:.1f}")
    bench.add_row(
        "Body F1", _compute_body_f1(expected, exported), _compute_body_f1(expected, peer.output), "no lower"
    )
    bench.add_row("Peak memory of the largest process, MB", f"{usage.megabytes:.0f}", f"{peer.megabytes:.0f}")
    bench.add_note(
        f"{len(expected):,} pages, {PAGES_PER_SITE} per site, built as in the crawl benchmark. "
        "The peer runs in one process and stores nothing."
    )


CASES = {"heavy": partial(measure_import, "fundus_eval"), "light": partial(measure_import, "zyte")}
