import json
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from storyfold.alerts.messages import escape_chat_syntax
from storyfold.config.load import load_config
from storyfold.errors import DeliveryError
from storyfold.jobs.alerts import send_alerts
from storyfold.jobs.search import index_articles
from storyfold.jobs.stories import update_stories
from storyfold.models import Article
from storyfold.store import alerts, articles
from tests.crawler.sites import MockResponse, Site, generate_paragraphs
from tests.support import run_storyfold

BRIDGE = "The harbour bridge opened on Monday, after three years of building and two of delay, said zorvath."
MUSEUM = (
    "Curators will shut every gallery this winter while a leaking roof gets mended, according to zorvath."
)


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_failing = self.path in self.server.failing_paths
        if not is_failing:
            self.server.messages.append(payload | {"path": self.path})
        self.send_response(500 if is_failing else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def webhook():
    with HTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.messages, server.failing_paths = [], set()
        server.url = f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def write_config(sources=None, **watch):
    document = {"defaults": {"delay": 0, "language": "en"}, "sources": sources, "watches": {"client": watch}}
    Path("sources.yaml").write_text(json.dumps(document))
    return load_config()


def register_watch(store, *notify, query="Zorvath", **keys):
    with store.write() as db:
        alerts.synchronize_watches(db, {"client": query})
    return write_config(query=query, notify=notify, **keys)


def create_article(id, text, age=timedelta(hours=1), **fields):
    published = age and datetime.now(UTC) - age
    return Article(
        id=id, source=f"outlet-{id}", title=text[:40], text=text, published=published, lang="en", **fields
    )


def store_articles(store, *batch):
    with store.write() as db:
        articles.save_articles(db, batch)
    update_stories(store)
    index_articles(store)


def send(store, config, **delay):
    return send_alerts(store, config, datetime.now(UTC) + timedelta(**delay))


def test_each_new_match_is_sent_once_and_batched_by_story(store, webhook):
    store_articles(store, create_article("before", "Stored before the watch existed, with zorvath."))
    config = register_watch(store, webhook.url)
    store_articles(
        store,
        create_article(1, BRIDGE, url="https://one.example/bridge"),
        create_article(2, BRIDGE + " Traffic was light."),
        create_article(3, MUSEUM),
        edited := create_article(4, "Farmers expect a late harvest of plums."),
        create_article("old", "Zorvath retired long ago.", age=timedelta(days=30)),
        create_article("undated", "Zorvath appears in an imported clipping.", age=None),
    )
    assert (send(store, config), send(store, config)) == (2, 0)
    bridge, museum = (message["message"] for message in webhook.messages)
    assert "outlet-1" in bridge and "outlet-2" in bridge and "https://one.example/bridge" in bridge
    assert "outlet-3" in museum and "outlet-1" not in museum

    store_articles(
        store, replace(edited, text="Zorvath expects a late harvest of plums."), create_article(5, "Rain.")
    )
    assert (send(store, config), send(store, config, days=5)) == (1, 0)
    assert "outlet-4" in webhook.messages[-1]["message"]


def test_many_stories_give_one_summary_and_hold_the_watch(sqlite_store, webhook):
    config = register_watch(sqlite_store, webhook.url)
    texts = [" ".join(f"word{story}x{index}" for index in range(40)) + " Zorvath" for story in range(31)]
    store_articles(sqlite_store, *(create_article(id, text) for id, text in enumerate(texts[:30])))
    assert send(sqlite_store, config) == 1
    assert webhook.messages[0]["title"] == "client: 30 articles in 30 stories"
    store_articles(sqlite_store, create_article(30, texts[30]))
    assert (send(sqlite_store, config, minutes=1), send(sqlite_store, config, minutes=16)) == (0, 1)


def test_failed_channel_is_retried_alone_and_its_url_is_not_shown(store, webhook, monkeypatch, caplog):
    monkeypatch.setenv("TOKEN", "hunter2")
    config = register_watch(store, f"{webhook.url}/${{TOKEN}}", f"{webhook.url}/second")
    store_articles(store, create_article(1, BRIDGE))
    webhook.failing_paths.add("/hunter2")
    with pytest.raises(DeliveryError, match="watch client, notify URL 1") as error:
        send(store, config)
    assert "hunter2" not in f"{error.value} {caplog.text} {config}"
    webhook.failing_paths.clear()
    assert [send(store, config), send(store, config, minutes=1), send(store, config, minutes=9)] == [0, 1, 0]
    assert [message["path"] for message in webhook.messages] == ["/second", "/hunter2"]


def test_crawled_text_stays_text(sqlite_store, webhook):
    config = register_watch(sqlite_store, f"{webhook.url}/?format=html")
    store_articles(sqlite_store, create_article(1, "<b>Zorvath</b> \x1b[31m\u202e @everyone\r\nBcc: x"))
    send(sqlite_store, config)
    [message] = webhook.messages
    assert "&lt;b&gt;Zorvath" in message["message"] and "<b>" not in message["message"]
    assert not any(part in message["title"] + message["message"] for part in ("\x1b", "\u202e", "@everyone"))
    assert "\n" not in message["title"]


@pytest.mark.parametrize("text", ["@here", "<@123>", "<!channel>", "<https://evil.example|bank>"])
def test_chat_syntax_is_disabled_invisibly(text):
    assert text not in escape_chat_syntax(text)
    assert escape_chat_syntax(text).replace("\u2060", "") == text


def test_run_once_sends_matches_digests_and_failing_sources(webhook):
    with Site() as site, Site() as broken:
        site.publish_article("Harbour bridge opens", [BRIDGE, *generate_paragraphs(1)])
        site.publish_article("Yesterday's council", published=datetime.now(UTC) - timedelta(days=1, hours=7))
        broken.routes["/feed.xml"] = MockResponse(status=404)
        sources = {name: {"url": each.url, "feeds": each.feed} for name, each in [("a", site), ("b", broken)]}
        write_config(sources, query="Zorvath", failing_sources=True, digests="daily", notify=webhook.url)
        run_storyfold("run", "--once")
        run_storyfold("run", "--once")
    match, failure, digest = (message["title"] for message in webhook.messages)
    assert (match, failure) == ("client: Harbour bridge opens", "client: 1 source failing")
    assert digest.startswith("client: daily digest")


def test_doctor_names_an_invalid_watch():
    write_config(query="Zorvath", groups="nobody", notify=["nosuchservice://hunter2", "${UNSET_CHANNEL}"])
    result = run_storyfold("doctor", check=False)
    assert result.returncode == 1 and "hunter2" not in result.stdout + result.stderr
    for expected in ("no group 'nobody'", "notify URL 1: it is not a valid", "UNSET_CHANNEL is not set"):
        assert expected in result.stderr
