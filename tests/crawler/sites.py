"""Mock news sites on loopback."""

import random
import socket
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HTML = "text/html; charset=utf-8"
XML = "application/xml"
_WORDS = (  # noqa: SIM905
    "council bridge harbour school budget railway farmers hospital museum river mayor workers court union "
    "village airport forest library market festival engineers students winter report plan vote repairs "
    "approved opened delayed praised questioned visited funded closed measured announced described"
).split()


def generate_paragraphs(seed, paragraphs=4):
    """Return paragraphs that are unique to `seed`."""
    rng = random.Random(seed)
    sentence = "The {} and the {} {} that a {} of the {} was {} by the {} in {}.".format
    return [" ".join(sentence(*rng.sample(_WORDS, 8)) for _ in range(3)) for _ in range(paragraphs)]


def build_article_page(title, paragraphs, *, head="", byline="", container='class="entry"'):
    body = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs)
    return (
        f"<!doctype html><html><head><title>{escape(title)}</title>{head}</head><body>"
        f'<nav><a href="/">Home</a></nav><article><h1>{escape(title)}</h1>{byline}'
        f"<div {container}>{body}</div></article></body></html>"
    )


def build_rss(items):
    """Return a feed of (url, title, time) items."""
    entries = "".join(
        f"<item><title>{escape(title)}</title><link>{escape(url)}</link>"
        f"<pubDate>{format_datetime(published)}</pubDate></item>"
        for url, title, published in items
    )
    return f'<?xml version="1.0" encoding="utf-8"?><rss version="2.0"><channel>{entries}</channel></rss>'


def build_sitemap(entries, *, index=False):
    """Return a sitemap, or an index of sitemaps, of (url, time or None) entries."""
    root, tag = ("sitemapindex", "sitemap") if index else ("urlset", "url")
    body = "".join(
        f"<{tag}><loc>{escape(url)}</loc>{f'<lastmod>{at.isoformat()}</lastmod>' if at else ''}</{tag}>"
        for url, at in entries
    )
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{body}</{root}>'


def get_past_time(**span):
    return datetime.now(UTC).replace(microsecond=0) - timedelta(**span)


@dataclass
class MockResponse:
    body: str | bytes = b""
    status: int = 200
    type: str | None = HTML
    headers: dict = field(default_factory=dict)


@dataclass
class RecordedRequest:
    path: str
    headers: dict
    time: float
    status: int | None = None


class Site:
    """A site on a free port: `with Site() as site: site.publish_article("Title")`.

    `routes` maps a path to a `MockResponse`, or to a function of the request handler that returns one or
    writes its own response. Responses carry an ETag and honour If-None-Match. `requests` logs every request.
    """

    def __init__(self, tls=None, address="127.0.0.1"):
        self.routes, self.requests, self.items = {}, [], []
        self.closing = threading.Event()
        self._server = (_Ipv6Server if ":" in address else _Server)((address, 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        host = f"[{address}]" if ":" in address else address
        self.url = f"http{'s' if tls else ''}://{host}:{self.port}"
        self.feed = f"{self.url}/feed.xml"
        self.routes["/"] = MockResponse('<link rel="alternate" type="application/rss+xml" href="/feed.xml">')
        self.routes["/feed.xml"] = lambda _: MockResponse(build_rss(self.items[::-1]), type=XML)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def publish_article(self, title, paragraphs=None, *, path=None, published=None, **page):
        """Serve an article, add it to the top of the feed, and return its path."""
        path = path or f"/news/{len(self.items) + 1}"
        self.routes[path] = MockResponse(
            build_article_page(title, paragraphs or generate_paragraphs(title), **page)
        )
        self.add_feed_entry(path, title, published)
        return path

    def add_feed_entry(self, path, title="An article", published=None):
        self.items.append((self.url + path, title, published or get_past_time(hours=1)))

    def count(self, path):
        return sum(request.path == path for request in self.requests)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Ignore the error: several tests make the crawler close its connection."""


class _Ipv6Server(_Server):
    address_family = socket.AF_INET6


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        site.requests.append(request := RecordedRequest(self.path, dict(self.headers), time.monotonic()))
        response = site.routes.get(self.path, MockResponse("Not found", 404))
        with suppress(OSError):
            if response := response(self) if callable(response) else response:
                self._send(response, request)
            else:
                self.close_connection = True

    def _send(self, response, request):
        body = response.body.encode() if isinstance(response.body, str) else response.body
        headers = {"ETag": f'"{zlib.crc32(body)}"', "Content-Type": response.type} | response.headers
        unchanged = response.status == 200 and headers["ETag"] == self.headers.get("If-None-Match", "")
        request.status = 304 if unchanged else response.status
        self.send_response(request.status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if not unchanged:
            self.wfile.write(body)

    def log_message(self, *_):
        pass
