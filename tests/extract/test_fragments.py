import random

import pytest

from storyfold.extract.html.document import encode_utf8, get_text_content, parse_html
from storyfold.extract.html.fragments import MIN_PAGE_COUNT, StaticFragments
from storyfold.extract.html.layout import Layout
from storyfold.extract.html.page import extract_page
from tests.extract.sites import (
    NOW,
    URL,
    build_source,
    generate_paragraphs,
    render_body,
    render_json_ld,
    render_meta,
)

STYLE = f"<style>{'.menu { color: red }' * 20}</style>"
PAGE_COUNT = MIN_PAGE_COUNT + 6
DATE = "2026-03-05T10:00:00+01:00"


def render_menu(name, count=80):
    links = "".join(f'<li><a href="/{name}/{index}">{name} {index}</a></li>' for index in range(count))
    return f'<ul class="{name}">{links}</ul>'


def render_article(number, *, top="", byline="", below="", bottom="", class_name="entry-content"):
    body = render_body(generate_paragraphs(number, 6), class_name)
    return (
        f"<html><head>{STYLE}<title>Article {number}</title></head><body>"
        f"<div>{top}{render_menu('header')}</div>"
        f"{render_menu('sections')}<main><h1>Article {number}</h1>{byline}{body}"
        f"{render_menu('share', 40)}<div>{below}{render_menu('more', 5)}</div><hr></main>"
        f"{render_menu('tags')}<div>{render_menu('footer')}{bottom}</div><hr></body></html>"
    ).encode()


def extract_all(documents, **keys):
    layout, source = Layout(), build_source(language="en", **keys)
    pages = [extract_page(html, URL, source, layout, now=NOW) for html in documents]
    return pages, layout.static_fragments


def test_static_markup_is_removed_and_the_article_is_kept():
    pages, fragments = extract_all(map(render_article, range(PAGE_COUNT)))
    assert [page.text.splitlines() for page in pages] == [
        generate_paragraphs(n, 6) for n in range(PAGE_COUNT)
    ]
    reduced = fragments.remove_from(render_article(99))
    assert b"<style>" not in reduced
    assert b"/header/" not in reduced
    assert b"/footer/" not in reduced


@pytest.mark.parametrize(
    ("markup", "name"),
    [
        ({"bottom": render_json_ld(datePublished=DATE)}, "published"),
        ({"top": render_meta("article:published_time", DATE)}, "published"),
        ({"bottom": f'<script>var page = {{"datePublished": "{DATE}"}}</script>'}, "published"),
        ({"bottom": f'<span itemprop="datePublished">{DATE}</span>'}, "published"),
        ({"below": "<div>Published 5 March 2026</div>"}, "published"),
        ({"below": '<a href="?page=2">2</a>'}, "next_url"),
        ({"top": '<link rel="Canonical" href="https://example.org/canonical">'}, "canonical"),
        ({"byline": f'<div class="{"wide " * 50}"><a rel="author">Ana Petrova</a></div>'}, "author"),
    ],
)
def test_a_field_that_is_identical_on_all_pages_is_still_extracted(markup, name):
    pages, _ = extract_all(render_article(number, **markup) for number in range(PAGE_COUNT))
    assert getattr(pages[0], name)
    assert getattr(pages[-1], name) == getattr(pages[0], name)


def test_a_selector_may_match_static_markup():
    documents = (render_article(number, top=render_menu("logo")) for number in range(PAGE_COUNT))
    pages, _ = extract_all(documents, selectors={"title": "ul.logo li:nth-child(3)"})
    assert {page.title for page in pages} == {"logo 2"}


def test_markup_in_an_attribute_does_not_move_the_article():
    top = f'<a title="{"<b>Bold</b> <br>" * 100}">Top</a>'
    byline = f'<div class="{"wide " * 50}"><a rel="author">Ana Petrova</a></div>'
    pages, _ = extract_all(render_article(number, top=top, byline=byline) for number in range(PAGE_COUNT))
    assert {page.author for page in pages} == {"Ana Petrova"}


def test_an_error_page_discards_no_fragment():
    _, fragments = extract_all([*map(render_article, range(PAGE_COUNT)), b"<p>Try again later.</p>"])
    assert b"/header/" not in fragments.remove_from(render_article(99))


@pytest.mark.parametrize("seed", range(3))
def test_removal_changes_no_field_of_varying_pages(seed, monkeypatch):
    rng = random.Random(seed)
    variants = [
        "",
        STYLE,
        render_menu("latest", 9),
        render_menu("latest", 12),
        "<div><b>Unclosed",
        "<p>Notice",
    ]
    documents = [
        render_article(
            number,
            top=rng.choice(variants),
            bottom=rng.choice(variants),
            class_name="redesigned" if number > 20 else "entry-content",
        )
        for number in range(24)
    ]
    pages, _ = extract_all(documents)
    monkeypatch.setattr(StaticFragments, "remove_from", lambda self, data: data)
    assert pages == extract_all(documents)[0]


@pytest.mark.parametrize("padding", [0, 16_370, 16_384, 40_000])
def test_a_large_style_sheet_is_emptied_and_other_long_text_is_kept(padding):
    rules, text = "a { color: red } " * 3000, "word " * 10_000
    script = f'<script>var html = "<style>{rules}<\\/style>"</script>'
    html = f'{" " * padding}<style media="all">{rules}</style><p>{text}</p>{script}'
    assert encode_utf8(html, None).decode() == html.replace(rules, "", 1)
    assert get_text_content(parse_html(html).find("body/p")) == text.strip()
