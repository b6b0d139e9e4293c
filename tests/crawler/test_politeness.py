import socket
import ssl
import textwrap
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from itertools import pairwise
from pathlib import Path

import psutil
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from storyfold import __version__
from storyfold.config.load import load_config
from storyfold.jobs.crawl import get_due_sources
from tests.crawler.commands import Command, add_settings, get_articles, get_health, run_crawl, write_config
from tests.crawler.sites import MockResponse, Site, build_rss, get_past_time
from tests.support import wait_until


def get_min_request_interval(site):
    return min(later.time - earlier.time for earlier, later in pairwise(site.requests))


def build_redirect(url):
    return MockResponse(status=302, headers={"Location": url})


def test_robots_rules_apply_to_pages_and_redirects(site):
    site.routes["/robots.txt"] = build_redirect("/rules.txt")
    site.routes["/rules.txt"] = MockResponse("User-agent: storyfold\nDisallow: /members/")
    site.publish_article("Open")
    site.publish_article("Shut", path="/members/1")
    site.routes["/door"] = build_redirect("/members/1")
    site.add_feed_entry("/door")
    write_config(daily=site)
    assert "2 refused" in run_crawl().err
    assert (list(get_articles()), site.count("/members/1")) == (["Open"], 0)


@pytest.mark.parametrize(("status", "allowed"), [(404, True), (403, True), (500, False), (429, False)])
def test_a_missing_robots_file_allows_all_and_a_failing_one_nothing(site, status, allowed):
    site.routes["/robots.txt"] = MockResponse(status=status)
    write_config(daily=site)
    run_crawl(status=0 if allowed else 1)
    assert site.count("/feed.xml") == allowed


def test_a_hosts_delay_holds_across_sources_and_crawls(site):
    site.publish_article("One")
    site.routes["/b.xml"] = MockResponse(build_rss([]))
    write_config(
        a={"url": site.url, "feeds": site.feed, "delay": 0.5},
        b={"url": site.url, "feeds": site.url + "/b.xml"},
    )
    run_crawl()
    run_crawl("b")
    assert len(site.requests) == 5
    assert get_min_request_interval(site) >= 0.49


def test_crawl_delay_is_obeyed(site):
    site.routes["/robots.txt"] = MockResponse("User-agent: *\nCrawl-delay: 0.3")
    for title in "ABC":
        site.publish_article(title)
    write_config(daily=site)
    run_crawl()
    assert len(get_articles()) == 3
    assert get_min_request_interval(site) >= 0.29


def test_a_short_retry_after_is_waited_for(site):
    path = site.publish_article("One")
    responses = [site.routes[path], MockResponse(status=429, headers={"Retry-After": "1"})]
    site.routes[path] = lambda _: responses.pop()
    write_config(daily=site)
    run_crawl()
    assert list(get_articles()) == ["One"]
    assert site.requests[-1].time - site.requests[-2].time >= 0.99


def test_a_long_retry_after_outlives_the_crawl(site, sqlite_store):
    site.publish_article("Later", published=get_past_time(days=1))
    site.routes[site.publish_article("Busy")] = MockResponse(status=503, headers={"Retry-After": "3600"})
    write_config(daily=site)
    run_crawl()
    assert "accepts no request before" in run_crawl(status=1).err
    assert [request.path for request in site.requests] == ["/robots.txt", "/feed.xml", "/news/2"]
    due = [
        get_due_sources(load_config(), sqlite_store, datetime.now(UTC) + timedelta(minutes=n))
        for n in (30, 61)
    ]
    assert due == [[], ["daily"]]


def test_blocked_source_is_reported_and_requests_stop(site):
    for number in range(40):
        site.routes[site.publish_article(str(number))] = MockResponse(status=403)
    write_config(daily=site)
    Path("sources.yaml").write_text(
        Path("sources.yaml").read_text().replace("{", '{"settings": {"contact": "a@b.test"},', 1)
    )
    assert "the site blocks the crawler (HTTP 403 Forbidden)" in run_crawl().err
    assert get_health("daily").get_state(datetime.now(UTC)) == "blocked"
    assert len(site.requests) < 15
    assert {request.headers["User-Agent"] for request in site.requests} == {
        f"Storyfold/{__version__} (a@b.test)"
    }


def test_overloaded_host_gets_exponential_backoff(site):
    for number in range(4):
        site.routes[site.publish_article(str(number))] = MockResponse(status=503)
    write_config(daily={"url": site.url, "feeds": site.feed, "delay": 0.01})
    run_crawl()
    gaps = [later.time - earlier.time for earlier, later in pairwise(site.requests[2:])]
    assert all(gap >= least for gap, least in zip(gaps, (0.19, 0.39, 0.79), strict=True))


def test_links_and_redirects_reach_no_other_private_address(site, other, tmp_path):
    (tmp_path / "local.html").write_text("<p>A local file.</p>")
    secret = other.publish_article("Secret")
    hosts = ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]")
    targets = [*(f"http://{host}:{other.port}{secret}" for host in hosts), (tmp_path / "local.html").as_uri()]
    for number, target in enumerate(targets):
        site.items.append((target, "Direct", get_past_time(hours=1)))
        site.routes[f"/hop/{number}"] = build_redirect(target)
        site.add_feed_entry(f"/hop/{number}")
    site.publish_article("Public")
    write_config(daily=site, neighbour=other)
    assert "8 refused" in run_crawl("daily").err
    assert (list(get_articles()), other.requests) == (["Public"], [])


def test_private_host_name_requires_the_private_key(site):
    url = f"http://localhost:{site.port}"
    write_config(daily={"url": url, "feeds": url + "/feed.xml"})
    assert "set `private: true`" in run_crawl(status=1).err
    assert site.requests == []
    write_config(daily={"url": url, "feeds": url + "/feed.xml", "private": True})
    run_crawl()
    assert site.count("/feed.xml") == 1


def test_a_crawl_listens_on_no_port(site):
    looked = []

    def feed(_):
        wait_until(lambda: looked)
        return MockResponse(build_rss([]))

    site.routes["/feed.xml"] = feed
    write_config(daily=site)
    Path("scrapy.cfg").write_text((Path(__file__).parents[2] / "scrapy.cfg").read_text())
    command = Command("scrapy", "crawl", "daily")
    wait_until(lambda: site.count("/feed.xml"))
    looked.append([connection.status for connection in psutil.Process(command.process.pid).net_connections()])
    assert command.wait().status == 0
    assert looked == [[psutil.CONN_ESTABLISHED]]


def create_tls_context(path, issuer="CN=mock"):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=mock")
    certificate = (
        x509.CertificateBuilder(
            x509.Name.from_rfc4514_string(issuer),
            name,
            key.public_key(),
            1,
            get_past_time(days=1),
            get_past_time(days=-1),
        )
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


def test_certificates_are_verified(tmp_path, monkeypatch):
    with Site(tls=create_tls_context(tmp_path / "mock.pem")) as site:
        site.publish_article("One")
        write_config(daily=site)
        assert "TLS certificate cannot be verified" in run_crawl(status=1).err
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "mock.pem"))
        run_crawl()
        assert list(get_articles()) == ["One"]
        url = site.url.replace("127.0.0.1", "localhost")
        write_config(misnamed={"url": url, "private": True})
        assert "TLS certificate cannot be verified" in run_crawl(status=1).err


def test_missing_intermediate_certificate_is_named(tmp_path):
    with Site(tls=create_tls_context(tmp_path / "leaf.pem", issuer="CN=Example Intermediate")) as site:
        write_config(daily=site)
        error = run_crawl(status=1).err
    assert 'lacks the intermediate or root certificate "CN=Example Intermediate"' in error
    assert "SSL_CERT_FILE" in error


def test_source_on_an_ipv6_address_is_crawled():
    try:
        site = Site(address="::1")
    except OSError:
        pytest.skip("the loopback interface has no IPv6 address")
    with site:
        site.publish_article("One")
        write_config(daily=site)
        run_crawl()
    assert list(get_articles()) == ["One"]


def test_the_next_address_of_a_host_is_tried_if_the_first_refuses(site):
    """A resolver subclass replaces DNS. Only the second address has a listener."""
    Path("two_addresses.py").write_text(
        textwrap.dedent("""
            import socket
            from pathlib import Path

            from twisted.internet._resolver import GAIResolver

            from storyfold.crawler.resolver import PublicAddressResolver

            def get_addresses(host, port, *_):
                Path("resolved").write_text(host)
                ports = (int(Path("closed_port").read_text()), port)
                return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", each)) for each in ports]

            class Resolver(PublicAddressResolver):
                def __init__(self, reactor):
                    reactor.installNameResolver(GAIResolver(reactor, getaddrinfo=get_addresses))
                    super().__init__(reactor)
        """)
    )
    with socket.socket() as unused:  # bound but not listening, so it refuses connections
        unused.bind(("127.0.0.1", 0))
        Path("closed_port").write_text(str(unused.getsockname()[1]))
        site.url = f"http://daily.test:{site.port}"
        site.publish_article("One")
        write_config(daily={"url": site.url, "feeds": [f"{site.url}/feed.xml"], "private": True})
        add_settings(scrapy={"TWISTED_DNS_RESOLVER": "two_addresses.Resolver"})
        run_crawl()
    assert Path("resolved").read_text() == "daily.test"
    assert list(get_articles()) == ["One"]
