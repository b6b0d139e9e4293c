import json

from storyfold.extract.html.layout import MAX_TEMPLATES, VERIFICATION_INTERVAL, Layout
from storyfold.extract.html.page import extract_page
from tests.extract.sites import build_source, generate_paragraphs, render_body, render_page, render_paragraphs

SOURCE = build_source(language="en")


def build_url(number):
    return f"https://example.org/{number}"


def extract_pages(layout, numbers, design=render_body):
    """Extract numbered articles of one design, and assert that each body is correct."""
    pages = [
        extract_page(render_page(design(generate_paragraphs(n, 6))), build_url(n), SOURCE, layout)
        for n in numbers
    ]
    assert [p.text.splitlines() for p in pages] == [generate_paragraphs(n, 6) for n in numbers]
    return pages


def get_trafilatura_indices(pages):
    return [index for index, p in enumerate(pages) if p.origins["text"] == "trafilatura"]


def render_redesigned(texts):
    return f'<section class="story-body">{render_paragraphs(texts)}</section>'


def test_trafilatura_extracts_two_pages_and_then_a_sample():
    pages = extract_pages(Layout(), range(VERIFICATION_INTERVAL + 10))
    assert get_trafilatura_indices(pages) == [0, 1, VERIFICATION_INTERVAL + 2]
    assert not any(p.layout_changed or p.refetch for p in pages)


def test_a_stored_layout_is_verified_once_and_then_used():
    layout = Layout()
    extract_pages(layout, range(5))
    restored = Layout.from_json(layout.to_json())
    assert restored.to_json() == layout.to_json()
    assert get_trafilatura_indices(extract_pages(restored, range(5, 10))) == [0]


def test_classes_that_number_each_post_do_not_hide_the_layout():
    numbers = iter(range(7, 700, 60))
    pages = extract_pages(
        Layout(), range(8), lambda texts: f'<div class="post-{next(numbers)}">{render_body(texts)}</div>'
    )
    assert get_trafilatura_indices(pages) == [0, 1]


def test_two_templates_in_alternation_are_not_a_redesign():
    layout = Layout()
    pages = extract_pages(layout, range(10))
    for number in range(10, 30):
        pages += extract_pages(layout, [number], render_redesigned if number % 2 else render_body)
    assert get_trafilatura_indices(pages) == [0, 1, 11, 13]
    assert not any(p.layout_changed for p in pages)


def test_both_halves_of_a_split_article_are_read_from_the_layout():
    def render_split(texts):
        advert = '<div class="ad"><p>Buy two mattresses today and sleep better.</p></div>'
        return render_body(texts[:3], "article-body") + advert + render_body(texts[3:], "article-body")

    assert get_trafilatura_indices(extract_pages(Layout(), range(6), render_split)) == [0, 1]


def test_a_lead_of_one_short_sentence_is_kept():
    layout, short = Layout(), "The council passed the budget late last night."
    for number, lead in enumerate([*generate_paragraphs("leads", 3), short]):
        html = render_page(f'<p class="lead">{lead}</p>{render_body(generate_paragraphs(number, 8))}')
        assert extract_page(html, build_url(number), SOURCE, layout).text.splitlines() == [
            lead,
            *generate_paragraphs(number, 8),
        ]


def test_text_in_unseen_markup_is_not_lost():
    def render_nested(texts):
        return (
            f'<div class="entry-content">{render_paragraphs(texts[:4])}{render_body(texts[4:], "part")}</div>'
        )

    layout = Layout()
    extract_pages(layout, range(5))
    assert get_trafilatura_indices(extract_pages(layout, range(5, 9), render_nested)) == [0]


def test_a_redesign_is_relearned_and_reported_once():
    layout = Layout()
    extract_pages(layout, range(10))
    pages = extract_pages(layout, range(10, 20), render_redesigned)
    assert get_trafilatura_indices(pages) == [0, 1]
    assert [p.refetch for p in pages if p.layout_changed] == [[build_url(n) for n in range(2, 10)]]


def test_a_redesign_that_leaves_a_teaser_in_the_old_container_is_detected_immediately():
    def render_with_teaser(texts):
        teaser = render_body(["Subscribe now."])
        return f'{render_redesigned(texts)}</article><article class="x"></article><article>{teaser}'

    layout = Layout()
    extract_pages(layout, range(10))
    assert sum(p.layout_changed for p in extract_pages(layout, range(10, 16), render_with_teaser)) == 1


def test_a_redesign_that_passes_the_feature_check_is_detected_by_the_next_verification():
    def render_moved(texts):
        return f'<div class="article-body">{"<br>".join(texts[:2])}</div>' + render_body(texts[2:])

    layout = Layout()
    extract_pages(layout, range(5))
    misextracted = [
        extract_page(render_page(render_moved(generate_paragraphs(n, 6))), build_url(n), SOURCE, layout)
        for n in (5, 6)
    ]
    assert [len(p.paragraphs) for p in misextracted] == [4, 4]

    layout = Layout.from_json(layout.to_json())
    (report,) = [p for p in extract_pages(layout, range(7, 12), render_moved) if p.layout_changed]
    assert report.refetch == [build_url(n) for n in range(2, 7)]
    assert get_trafilatura_indices(extract_pages(layout, [5, 6], render_moved)) == []


def test_pages_with_no_article_do_not_change_the_layout():
    layout = Layout()
    extract_pages(layout, range(6))
    empty = [extract_page("<html><body></body></html>", build_url(n), SOURCE, layout) for n in range(5)]
    assert not any(p.paragraphs or p.layout_changed for p in empty)
    assert get_trafilatura_indices(extract_pages(layout, range(6, 9))) == []


def test_a_site_whose_every_page_differs_keeps_a_small_layout():
    layout = Layout()
    for number in range(3 * MAX_TEMPLATES):
        extract_pages(layout, [number], lambda texts, n=number: render_body(texts, f"entry-content-{n}x"))
    assert layout.to_json().count('"container"') == MAX_TEMPLATES


def test_a_layout_of_store_format_0001_is_loaded_and_used():
    container = " html body main article div.entry-content"
    template = {
        "container": container,
        "main": container + " p",
        "leads": [],
        "verdicts": {container + " p": True},
    }
    statistics = {"shortest": 900, "most_outside": 1, "described": False, "last_checksum": 7, "checks": 2}
    statistics |= {"pages": 9, "corrects": False, "unchecked": [build_url(0)]}
    stored = {"templates": [{"template": template} | statistics], "run": 0}
    layout = Layout.from_json(json.dumps(stored))
    assert json.loads(layout.to_json()) == stored
    assert get_trafilatura_indices(extract_pages(layout, range(1, 4))) == [0]


def test_a_sidebar_with_the_path_of_the_container_needs_no_further_verification():
    teasers = "".join(f'<div class="teaser">Most read this week, number {n}</div>' for n in range(8))

    def render_columns(texts):
        return f'<div class="column">{render_paragraphs(texts)}</div><div class="column side">{teasers}</div>'

    layout = Layout()
    documents = [render_page(render_columns(generate_paragraphs(n, 6))) for n in range(6)]
    pages = [extract_page(html, build_url(0), SOURCE, layout) for html in documents]
    assert pages[-1].text.splitlines() == generate_paragraphs(5, 6)
    assert get_trafilatura_indices(pages) == [0, 1]
