"""Loading dumps, beside wikiextractor and mwparserfromhell, which are only run."""

import bz2
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from html import unescape
from itertools import batched, chain, pairwise
from pathlib import Path

import indexed_bzip2
import mwparserfromhell
from lxml import etree
from mwparserfromhell.nodes import Tag, Template, Text, Wikilink
from mwparserfromhell.wikicode import Wikicode

from benchmarks.harness import STORYFOLD, Bench, Usage, measure_command
from storyfold import parallel
from tests.support import start_loopback_cluster

SETS = {
    "en": ["enwiki-topics", "enwiki-mixed"],
    "fr": ["frwiki-topics"],
    "es": ["eswiki-sample"],
    "ru": ["ruwiki-mixed"],
}
PARSED_PAGES = 500
"""Of each set. mwparserfromhell is too slow for all."""

_MARKUP = re.compile(
    r"\{\{|\}\}|\[\[|\]\]|\{\||\|\}|''|^=+ ?\w|^ ?[|!]|\[https?:|__[A-Z]+__|&(?:[a-z]+|#\d+);|<!--|-->"
    r"|</?(?:ref|div|span|br|small|table|t[dr]|gallery|math|su[bp]|center|font|nowiki|blockquote)\b"
    r"|\b(?:thumb|vignette|miniatura|мини|\d+px)\||^(?:Category|Catégorie|Categoría|Категория):",
    re.MULTILINE,
)
# Common inline templates, and which argument the sentence cannot do without.
_INLINE = {"convert": 1, "formatnum": 0, "nowrap": 1, "nobr": 1, "lang": 2, "langue": 2, "transl": 2}
_INLINE |= {"unité": 1, "nombre": 1, "unidad": 1, "convertir": 1, "число": 1, "citation": 1, "as of": 1}
_INLINE |= {"date": 3, "fecha": 3, "birth date": 1, "death date": 1, "start date": 1, "date de naissance": 3}


def _get_dump_path(bench: Bench, name: str) -> Path:
    return bench.data / "wiki" / f"{name}-multistream.xml.bz2"


def _run_storyfold(dump: Path, directory: str, options: Sequence[str] = ()) -> Usage:
    return measure_command([*STORYFOLD, "wikipedia", dump, *options], cwd=directory)


def _run_with_empty_cache(dump: Path, directory: str) -> Usage:
    return measure_command(
        [*STORYFOLD, "wikipedia", dump], cwd=directory, env=os.environ | {"NUMBA_CACHE_DIR": directory}
    )


def _run_wikiextractor(dump: Path, directory: str, templates: bool = False) -> Usage:
    options = ["--quiet", "--json", "--processes", parallel.get_cpu_count(), "--output", "out"]
    options += [] if templates else ["--no-templates"]
    return measure_command(
        [sys.executable, "-m", "wikiextractor.WikiExtractor", *options, dump], cwd=directory
    )


def _measure_best_run(bench: Bench, run: Callable[[Path, str], Usage], dump: Path, runs: int = 1) -> Usage:
    usages = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory(dir=bench.scratch) as directory:
            usages.append(run(dump, directory))
    return min(usages, key=lambda usage: usage.seconds)


def _warm_up(bench: Bench, options: Sequence[str] = ()) -> None:
    """Compile the kernels if they are not cached."""
    _measure_best_run(bench, partial(_run_storyfold, options=options), _get_dump_path(bench, "eswiki-sample"))


def _report_speedup(
    bench: Bench, description: str, ours: Usage, mode: str, peer: Usage, target: str = ""
) -> None:
    speed = f"{ours.seconds:.2f} s, {peer.seconds / ours.seconds:.1f}×"
    bench.add_row(description, speed, f"wikiextractor {mode} {peer.seconds:.1f} s", target)


def measure_load(bench: Bench) -> None:
    dump, description = (
        _get_dump_path(bench, "enwiki-topics"),
        "enwiki-topics (105 MB of wikitext), bz2 into the store",
    )
    _warm_up(bench)
    ours, peer = (
        _measure_best_run(bench, _run_storyfold, dump, 3),
        _measure_best_run(bench, partial(_run_wikiextractor, templates=True), dump),
    )
    _report_speedup(bench, description, ours, "with its defaults", peer, "6×")
    _report_speedup(
        bench, "The same", ours, "--no-templates", _measure_best_run(bench, _run_wikiextractor, dump), "8×"
    )
    first = _measure_best_run(bench, _run_with_empty_cache, dump)
    _report_speedup(bench, "The same, first run after installing", first, "with its defaults", peer)
    bench.add_note(
        "Whole commands on every core; ours is the best of 3 runs into a new SQLite store. By default "
        "wikiextractor reads the dump twice, first to collect templates."
    )


def measure_gigabyte(bench: Bench) -> None:
    copies = bench.scale_size(10)
    build = partial(_write_repeated_dump, _get_dump_path(bench, "enwiki-topics"), copies)
    dump = bench.get_cached_file(f"enwiki-topics-x{copies}.xml.bz2", build)
    _warm_up(bench)
    ours, description = (
        _measure_best_run(bench, _run_storyfold, dump, 2),
        f"{copies * 105:,} MB of wikitext, bz2 into the store",
    )
    _report_speedup(
        bench, description, ours, "--no-templates", _measure_best_run(bench, _run_wikiextractor, dump), "8×"
    )
    bench.add_row("Peak memory of that", f"{ours.megabytes:.0f} MB", "", "under 1 GB")
    bench.add_note(
        f"enwiki-topics {copies} times with new page ids and titles, in bz2 streams of 100 pages. "
        "wikiextractor runs in its faster mode."
    )


def measure_dask(bench: Bench) -> None:
    def load_and_export(options: Sequence[str]) -> tuple[float, str]:
        _warm_up(bench, options)
        with tempfile.TemporaryDirectory(dir=bench.scratch) as directory:
            seconds = _run_storyfold(_get_dump_path(bench, "enwiki-topics"), directory, options).seconds
            exported = measure_command([*STORYFOLD, "export"], cwd=directory).output
            return seconds, re.sub(r',"fetched":"[^"]*"', "", exported)  # the time of the load

    local_seconds, expected = min(load_and_export([]) for _ in range(2))
    with start_loopback_cluster() as workers:
        dask_seconds, found = min(
            load_and_export(["--scheduler", workers.scheduler_address]) for _ in range(2)
        )
    bench.add_row(
        "enwiki-topics on two Dask workers",
        f"{dask_seconds:.2f} s: {dask_seconds - local_seconds:+.2f} s",
        f"one process {local_seconds:.2f} s",
        "the same store" + (": yes" if found == expected else ": NO"),
    )
    bench.add_note(
        "The workers are on loopback and share the cores that one process has, so the gap is overhead."
    )


def _write_repeated_dump(dump: Path, copies: int, path: Path) -> None:
    with indexed_bzip2.open(str(dump)) as file:
        header, *pages = re.split(rb"(?=  <page>)", file.read().rpartition(b"</mediawiki>")[0])

    def compress_stream(part: tuple[int, list[bytes]]) -> bytes:
        copy, batch = part
        renamed = (page.replace(b"</title>", b" (%d)</title>" % copy, 1) for page in batch)
        return bz2.compress(b"".join(page.replace(b"</id>", b"%03d</id>" % copy, 1) for page in renamed))

    parts = ((copy, batch) for copy in range(copies) for batch in batched(pages, 100))
    with path.open("wb") as out, parallel.open_worker_pool() as workers:
        out.writelines(
            [bz2.compress(header), *workers.map(compress_stream, parts), bz2.compress(b"</mediawiki>\n")]
        )


@cache
def _extract_texts(bench: Bench, name: str) -> dict[str, dict[int, str]]:
    """Return each tool's text for each page id."""
    with tempfile.TemporaryDirectory(dir=bench.scratch) as directory:
        _run_storyfold(_get_dump_path(bench, name), directory)
        _run_wikiextractor(_get_dump_path(bench, name), directory)
        lines = {
            "ours": measure_command([*STORYFOLD, "export"], cwd=directory).output.split("\n"),
            "wikiextractor": [
                line
                for path in Path(directory).glob("out/*/*")
                for line in path.read_text("utf-8").split("\n")
            ],
        }
    texts = {
        tool: {int(row["id"]): row["text"] for row in map(json.loads, filter(None, lines[tool]))}
        for tool in lines
    }
    # It writes & and < as entities on purpose, which is no leftover.
    texts["wikiextractor"] = {page: unescape(text) for page, text in texts["wikiextractor"].items()}
    return texts | {
        "mwparserfromhell": {page: code.strip_code() for page, code in _parse_pages(bench, name).items()}
    }


@cache
def _parse_pages(bench: Bench, name: str) -> dict[int, Wikicode]:
    with indexed_bzip2.open(str(_get_dump_path(bench, name))) as file:
        pages = etree.fromstring(file.read()).findall("{*}page")
    articles = [page for page in pages if page.findtext("{*}ns") == "0" and page.find("{*}redirect") is None]
    return {
        int(page.findtext("{*}id")): mwparserfromhell.parse(page.findtext("*/{*}text"))
        for page in articles[:: 1 + len(articles) // bench.scale_size(PARSED_PAGES)]
    }


def _keep_letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def _iter_prose_nodes(code: Wikicode) -> Iterator[object]:
    """Yield the nodes outside templates, tables and tags, up to the first unparsed markup."""
    for node in code.nodes:
        if isinstance(node, Text) and re.search(r"\{\{|\{\||\[\[|<[a-z!]|^\s*[|!]", node.value, re.MULTILINE):
            return
        yield node


def _iter_passages(code: Wikicode, in_lists: bool) -> Iterator[str]:
    """Yield each run of at least five words in a list item if `in_lists`, else in a paragraph."""
    in_list = False
    for node in _iter_prose_nodes(code):
        in_list |= isinstance(node, Tag) and node.tag in ("li", "dd", "dt")
        for number, line in enumerate(node.value.split("\n") if isinstance(node, Text) else []):
            in_list &= number == 0
            if in_list == in_lists and len(line.split()) >= 5:
                yield _keep_letters(line)


def _list_inline_values(code: Wikicode) -> list[str]:
    """Return a pattern for the value of each common inline template and the letters after it."""
    nodes, values = list(_iter_prose_nodes(code)), []
    for node, following in pairwise(nodes):
        if not isinstance(node, Template) or not isinstance(following, Text):
            continue
        name, _, first = str(node.name).strip().partition(":")
        argument_index = 1 if name.lower().startswith("lang-") else _INLINE.get(name.lower())
        if argument_index is None or (argument_index and not node.has(argument_index)):
            continue
        value = node.get(argument_index).value if argument_index else mwparserfromhell.parse(first)
        after = _keep_letters(following.value.partition("\n")[0])[:12]
        if all(isinstance(part, Text | Wikilink) for part in value.nodes) and len(after) == 12:
            values.append(f"{re.escape(_keep_letters(value.strip_code()))}.{{0,40}}{re.escape(after)}")
    return values


def _report_scores(bench: Bench, description: str, score: Callable[[str], float], target: str) -> None:
    peers = ", ".join(f"{tool} {score(tool):.2%}" for tool in ("wikiextractor", "mwparserfromhell"))
    bench.add_row(description, f"{score('ours'):.2%}", peers, target)


def _compute_markup_share(bench: Bench, names: list[str], tool: str) -> float:
    texts = [text for name in names for text in _extract_texts(bench, name)[tool].values()]
    return sum(bool(_MARKUP.search(text)) for text in texts) / len(texts)


@cache
def _pair_pages(bench: Bench, tool: str) -> list[tuple[Wikicode, str]]:
    return [
        (code, _keep_letters(_extract_texts(bench, name)[tool].get(page, "")))
        for name in chain(*SETS.values())
        for page, code in _parse_pages(bench, name).items()
    ]


def _compute_lost_share(bench: Bench, in_lists: bool, tool: str) -> float:
    found = [
        (len(words), words in text)
        for code, text in _pair_pages(bench, tool)
        for words in _iter_passages(code, in_lists)
    ]
    return sum(size for size, kept in found if not kept) / sum(size for size, _ in found)


def _compute_kept_share(bench: Bench, tool: str) -> float:
    found = [
        bool(re.search(value, text))
        for code, text in _pair_pages(bench, tool)
        for value in _list_inline_values(code)
    ]
    return sum(found) / len(found)


def measure_quality(bench: Bench) -> None:
    parallel.configure_garbage_collector()  # the parsed pages are millions of objects
    for lang, names in SETS.items():
        _report_scores(
            bench,
            f"Articles with leftover markup, {lang}",
            partial(_compute_markup_share, bench, names),
            "under 0.5%",
        )
    _report_scores(bench, "Paragraph text lost", partial(_compute_lost_share, bench, False), "under 0.1%")
    _report_scores(bench, "List text lost", partial(_compute_lost_share, bench, True), "")
    _report_scores(bench, "Inline template values kept", partial(_compute_kept_share, bench), "90%")
    bench.add_note(
        f"mwparserfromhell parses up to {bench.scale_size(PARSED_PAGES)} pages of each set. Its tree says "
        "what is paragraph text and which templates stand in it, so it loses none by construction."
    )


CASES = {"load": measure_load, "gigabyte": measure_gigabyte, "dask": measure_dask, "quality": measure_quality}
