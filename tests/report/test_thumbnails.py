"""Thumbnails, from loopback sites through the guarded crawler to the pages."""

from datetime import timedelta
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image

from storyfold.crawler.spiders.thumbnails import MAX_IMAGE_BYTES, THUMBNAIL_SIZE, create_thumbnail
from storyfold.jobs.report import write_report
from storyfold.store import thumbnail_queue, thumbnails
from tests.crawler.sites import MockResponse, Site
from tests.report.support import (
    NOW,
    build_article,
    build_config,
    crawl_directory,
    create_client,
    save_story,
    select_elements,
)
from tests.support import run_storyfold


def encode_image(size=(1600, 900), image_format="JPEG", mode="RGB", **options):
    Image.new(mode, size).save(output := BytesIO(), image_format, **options)
    return output.getvalue()


@pytest.mark.parametrize(
    ("image_format", "mode"),
    [("JPEG", "CMYK"), ("PNG", "RGBA"), ("PNG", "I;16"), ("GIF", "P"), ("WEBP", "RGB")],
)
def test_a_thumbnail_is_a_small_webp(image_format, mode):
    with Image.open(BytesIO(create_thumbnail(encode_image(image_format=image_format, mode=mode)))) as image:
        assert (image.format, image.size) == ("WEBP", (THUMBNAIL_SIZE[0], 315))


def test_a_rotated_photograph_is_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif[0x0112] = 6
    with Image.open(BytesIO(create_thumbnail(encode_image((400, 200), exif=exif)))) as image:
        assert image.size == (200, 400) and not image.getexif()


def test_unusable_images_give_no_thumbnail():
    oversized, pixel = encode_image((8000, 8000), "PNG", "1"), encode_image((1, 1))
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
    for content in oversized, pixel, svg, b"", encode_image()[:700], encode_image(image_format="TIFF"):
        assert create_thumbnail(content) is None


def test_report_fetches_only_allowed_images_and_serves_them_itself(sqlite_store):
    with Site() as site, Site() as private:
        private.routes["/photo"] = photo = MockResponse(encode_image(), type="image/jpeg")
        site.routes |= dict.fromkeys(["/photo", "/disallowed", "/imported"], photo) | {
            "/robots.txt": MockResponse("User-agent: *\nDisallow: /disallowed", type="text/plain"),
            "/redirect": MockResponse(status=302, headers={"Location": f"{private.url}/photo"}),
            "/large": MockResponse(encode_image() + bytes(MAX_IMAGE_BYTES), type="image/jpeg"),
        }
        urls = [f"{site.url}/{name}" for name in ("photo", "disallowed", "redirect", "large", "missing")]
        for index, url in enumerate([*urls, f"{private.url}/photo"]):
            save_story(sqlite_store, [build_article(f"word{index}", 0, NOW, source="daily", image=url)])
        save_story(sqlite_store, [build_article("import", 1, NOW, image=f"{site.url}/imported")])
        Path("sources.yaml").write_text(f"sources: {{daily: {{url: '{site.url}/', delay: 0}}}}")
        assert "Fetched 1 thumbnail, 5 unavailable" in run_storyfold("report", "-o", "out").stderr
        assert not private.requests and not site.count("/disallowed") and not site.count("/imported")
    with sqlite_store.read() as db:
        assert not thumbnail_queue.has_pending_thumbnails(db, {"daily"}, NOW + timedelta(days=1))
    (image,) = select_elements(Path("out/index.html").read_bytes(), "img")
    response = create_client(sqlite_store).get("/" + image.get("src"))
    assert response.headers["content-type"] == "image/webp"
    assert response.content == Path("out", image.get("src")).read_bytes()


def test_transient_failures_are_retried_and_old_thumbnails_expire(store):
    story_id = save_story(store, [build_article("flood", 0, NOW, image="https://img.example/1")])
    write_report(store, Path("out"), build_config())
    with store.write() as db:
        (image,) = thumbnail_queue.get_pending_images(db, None, NOW)
        thumbnail_queue.record_download(db, image, None, NOW, retry=True)
        assert not thumbnail_queue.get_pending_images(db, None, NOW + timedelta(minutes=5))
        (image,) = thumbnail_queue.get_pending_images(db, None, NOW + timedelta(hours=1))
        thumbnail_queue.record_download(db, image, b"image", NOW, retry=False)
        thumbnails.save_thumbnail(db, "https://img.example/unused", b"unused", NOW)
        thumbnail_queue.delete_expired_thumbnails(db, NOW + timedelta(days=31))
        assert list(thumbnails.get_file_names(db, [image.url, "https://img.example/unused"])) == [image.url]
    write_report(store, Path("out"), build_config(), incremental=True)
    for name in "index.html", f"stories/{story_id}.html":
        assert select_elements(Path("out", name).read_bytes(), ".lead img")
    assert b"image" in crawl_directory(Path("out")).values()
