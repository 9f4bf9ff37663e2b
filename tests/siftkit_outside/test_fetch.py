"""Every request goes to a server that the test starts on loopback."""

import gzip
import os
import socket
import ssl
import subprocess
import threading
import time
import tracemalloc
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import siftkit
from siftkit.fetching import visits
from siftkit.fetching.addresses import is_public
from siftkit.fetching.reading import read_download

HTML = {"Content-Type": "text/html; charset=iso-8859-1"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.headers = self.headers
        page = self.server.pages.get(self.path, (404, {}, b""))
        with suppress(OSError):
            if reply := page(self) if callable(page) else page:
                status, headers, body = (200, {}, reply.encode()) if isinstance(reply, str) else reply
                self.send_response(status)
                for name, value in ({"Content-Type": "text/plain"} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def clock(monkeypatch, tmp_path):
    """Politeness runs on a clock that only its own sleeps move."""

    def sleep(seconds):
        clock.now += seconds

    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now, sleep=sleep)
    monkeypatch.setattr(visits, "time", clock)
    monkeypatch.setattr(visits, "_HOSTS", {})
    monkeypatch.setenv("SIFTKIT_STATE", str(tmp_path / "state"))
    return clock


@pytest.fixture
def serve():
    """Starts a site. A page is a string, (status, headers, body), or a function from the handler to either."""

    def start(pages, host="127.0.0.1", tls=None):
        site = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        if tls:
            site.socket = tls.wrap_socket(site.socket, server_side=True)
        site.pages, site.asked, site.url = pages, [], f"http{'s' if tls else ''}://{host}:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=(0.005,), daemon=True).start()
        stack.callback(site.shutdown)
        return site

    with ExitStack() as stack:
        yield start


def fetch(hits, **options):
    return siftkit.fetch(hits, allow_private=True, **options)


def moved(place):
    return 302, {"Location": place}, b""


def test_hits_and_urls_become_whole_pages_and_a_failure_loses_nothing(serve):
    body = gzip.compress("<title>Maß</title><script>x()</script><p>Größe 1.2</p>".encode("latin-1"))
    site = serve({"/old": moved("/größe".encode().decode("latin-1")), "/b": "plain"})
    site.pages["/gr%C3%B6%C3%9Fe"] = 200, HTML | {"Content-Encoding": "gzip"}, body
    hits = [
        f"{site.url}/old",
        {"url": f"{site.url}/gone", "text": "snippet"},
        {"url": f"{site.url}/b#part", "title": "Mine", "text": "pl", "lines": [1, 1], "query": "q", "error": "old"},
        f"{site.url}/b",
    ]
    with pytest.warns(UserWarning, match="1 of 3 failed.*gone"):
        first, gone, third, fourth = fetch(hits)
    assert (first["title"], first["final_url"]) == ("Maß", f"{site.url}/gr%C3%B6%C3%9Fe")
    assert ("Größe 1.2" in first["text"], "x()" in first["text"]) == (True, False)
    assert (gone["text"], gone["error"]) == ("snippet", "127.0.0.1 answered 404")
    assert third == fourth | {"url": hits[2]["url"], "title": "Mine", "text": "plain", "query": "q"}
    assert [site.asked.count(path) for path in ("/robots.txt", "/b")] == [1, 1]


def test_pages_are_cached_but_not_failures_nor_for_a_call_that_may_not_reach_them(serve, tmp_path, monkeypatch):
    site = serve({"/secret": (200, {"Cache-Control": "no-store"}, b"s")})
    with pytest.raises(OSError, match="404"):
        fetch(f"{site.url}/a")
    site.pages["/a"] = "first"
    assert fetch(f"{site.url}/a")[0]["text"] == "first"
    site.pages["/a"] = "second"
    assert [fetch(f"{site.url}/a", **age)[0]["text"] for age in ({}, {"max_age": 0})] == ["first", "second"]
    with pytest.raises(PermissionError, match="private"):
        siftkit.fetch(f"{site.url}/a")
    fetch(f"{site.url}/secret")
    (cached,) = (tmp_path / "state/fetched").iterdir()
    monkeypatch.setenv("SIFTKIT_STATE", str(cached))
    assert fetch(f"{site.url}/a")[0]["text"] == "second"


@pytest.mark.parametrize(
    ("public", "addresses"),
    [
        (True, "8.8.8.8 172.32.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808"),
        (False, "127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 198.18.0.1"),
        (False, "224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fc00::1 fec0::1 ff0e::1 2001:db8::1"),
        (False, "::ffff:127.0.0.1 ::ffff:100.64.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1"),
    ],
)
def test_the_address_rule(public, addresses):
    assert [address for address in addresses.split() if is_public(address) != public] == []


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_by_default(serve, host):
    site = serve({"/": "inside"}, host)
    with pytest.raises(PermissionError, match=r"private address .* allow_private=\["):
        siftkit.fetch(site.url)
    assert site.asked == []


@pytest.mark.parametrize("path", ["/", "/robots.txt"])
def test_a_redirect_is_held_to_the_address_rule(serve, path):
    inner = serve({"/": "inside"})
    outer = serve({path: moved(inner.url)}, "localhost")
    with pytest.raises(OSError, match=r"127\.0\.0\.1 is at the private address"):
        siftkit.fetch(outer.url, allow_private=["LocalHost"])
    assert (outer.asked[-1], inner.asked) == (path, [])


def test_tls_is_to_the_address_that_was_checked_with_the_name_s_certificate(serve, tmp_path, monkeypatch):
    pem, key = tmp_path / "site.pem", tmp_path / "site.key"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=t -addext subjectAltName=DNS:site.test"
    subprocess.run([*command.split(), "-out", pem, "-keyout", key], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem, key)
    site, look_up, names = serve({"/": "secure"}, "site.test", tls), socket.getaddrinfo, []

    def on_loopback(host, *arguments, **options):
        names.append(host)
        return look_up("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", on_loopback)
    with pytest.raises(OSError, match="certificate verify failed"):
        fetch(site.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(pem))
    names.clear()
    assert fetch(site.url)[0]["text"] == "secure"
    assert (names, site.headers["Host"]) == (["site.test"] * 2 + ["127.0.0.1"] * 2, site.url.removeprefix("https://"))
    with pytest.raises(OSError, match="mismatch"):
        fetch(site.url.replace("site.test", "other.test"))


def test_robots_txt_is_obeyed_after_redirects_too(serve, clock):
    rules = "User-agent: *\nDisallow: /\n\nUser-agent: siftkit\nCrawl-delay: 7\nDisallow: /*.txt$\n"
    site = serve({"/robots.txt": rules, "/a": "open", "/b": moved("/c.txt"), "/c.txt": "closed"})
    with pytest.warns(UserWarning, match="2 of 3 failed.*robots.txt .* forbids /c.txt"):
        hits = fetch([f"{site.url}/{path}" for path in ("a", "b", "c.txt")])
    assert ([hit["text"] for hit in hits], "/c.txt" in site.asked, clock.now) == (["open", "", ""], False, 14)


def test_a_site_that_fails_to_serve_robots_txt_is_left_alone(serve):
    site = serve({"/robots.txt": (500, {}, b""), "/a": "a", "/b": "b"})
    with pytest.raises(OSError, match=r"answered 500.*robots\.txt"):
        fetch([f"{site.url}/a", f"{site.url}/b"])
    assert site.asked == ["/robots.txt"]


def test_retry_after_is_waited_for_or_else_holds_back_the_whole_host(serve, clock):
    replies = iter([(429, {"Retry-After": "9"}, b""), "at last"])
    site = serve({"/a": lambda _: next(replies), "/b": (503, {"Retry-After": "600"}, b""), "/c": "c"})
    assert (fetch(f"{site.url}/a")[0]["text"], clock.now) == ("at last", 9.25)
    with pytest.raises(TimeoutError, match="wait of 600 s"):
        fetch(f"{site.url}/b")
    with pytest.raises(OSError, match="wait of 600 s"):
        fetch(f"{site.url}/c")
    assert (site.asked.count("/b"), site.asked[-1]) == (1, "/b")


def test_hosts_are_read_at_once_and_each_one_page_at_a_time(serve):
    together, busy = threading.Barrier(2, timeout=20), {}

    def page(handler):
        alone = busy.setdefault(handler.server, handler) is handler
        together.wait()
        busy.pop(handler.server, None)
        return f"alone: {alone}"

    sites = [serve({f"/{n}": page for n in range(10)}, host) for host in ("127.0.0.1", "localhost")]
    hits = fetch([site.url + path for site in sites for path in site.pages])
    assert [hit["text"] for hit in hits] == ["alone: True"] * 20


def test_a_page_is_not_decompressed_beyond_the_limit(serve):
    site = serve({"/": (200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * 30_000_000)), "/fits": "a" * 1000})
    assert len(fetch(f"{site.url}/fits", max_bytes=1000)[0]["text"]) == 1000
    site.pages["/a.txt.gz"] = 200, {}, gzip.compress(b"a" * 2000)
    with pytest.raises(ValueError, match="more than 1,000 bytes"):
        fetch(f"{site.url}/a.txt.gz", max_bytes=1000)
    tracemalloc.start()
    try:
        with pytest.raises(OSError, match="over 100,000 bytes"):
            fetch(site.url, max_bytes=100_000)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("opening", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_server_that_drips_is_cut_off(serve, opening):
    def drip(handler):
        handler.wfile.write(opening)
        while True:
            handler.wfile.write(b"a")
            time.sleep(0.01)

    with pytest.raises(OSError, match="took too long"):
        fetch(serve({"/": drip}).url, timeout=0.5)


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (moved("/"), "more than 5 redirects"),
        (moved("file:///notes.txt"), "http:// and https://"),
        ((503, {"Retry-After": "soon"}, b""), "answered 503"),
        ((200, {"Content-Length": "99"}, b"cut short"), "no whole answer"),
        ((200, {"Content-Encoding": "gzip"}, b"not gzip"), "no whole answer"),
        ((200, HTML, b"<script>app()</script>"), "no text"),
        ((200, {"Content-Type": "image/png"}, b"\x89PNG\r\n\x1a\n\0\0"), "binary|not text"),
        (lambda _: None, "no whole answer"),
    ],
)
def test_a_bad_answer_is_named(serve, page, message):
    with pytest.raises((OSError, ValueError), match=message):
        fetch(serve({"/": page}).url)


def test_mistakes_are_named():
    assert siftkit.fetch([]) == []
    with pytest.raises(ValueError, match=r"index\.whole"):
        siftkit.fetch("notes/a.md")
    with pytest.raises(ValueError, match="must have a url"):
        siftkit.fetch([{"text": "t"}])
    with pytest.raises(ValueError, match="timeout must be"):
        siftkit.fetch([], timeout=None)


def test_old_pages_leave_the_cache_unless_the_call_would_use_them(serve, tmp_path):
    site, cache = serve({"/a": "a", "/b": "b"}), tmp_path / "state/fetched"
    fetch(f"{site.url}/a")
    (old,) = cache.iterdir()
    (cache / "mine").touch()
    for path in cache.iterdir():
        os.utime(path, (0, 0))
    fetch(f"{site.url}/b", max_age=float("inf"))
    assert old.exists()
    fetch(f"{site.url}/b")
    assert (old.exists(), len(list(cache.iterdir()))) == (False, 2)


def test_a_look_up_that_hangs_is_given_up(serve, monkeypatch):
    site, released = serve({}), threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **options: released.wait() and [])
    with pytest.raises(TimeoutError, match=r"finding 127\.0\.0\.1 took too long"):
        fetch(site.url, timeout=0.01)
    released.set()


def test_long_and_packed_pages_are_read_apart_and_within_the_time(serve):
    long = ("<title>Maß</title>" + "<p>Größe" * 20_000).encode("latin-1")
    site = serve({"/long": (200, HTML, long), "/torn": "%PDF-1.4 cut short"})
    with pytest.warns(UserWarning, match="1 of 2 failed"):
        page, torn = fetch([f"{site.url}/long", f"{site.url}/torn"])
    assert (page["title"], page["text"].split()) == ("Maß", ["Größe"] * 20_000)
    assert torn["error"].startswith("it is a damaged or locked PDF")
    with pytest.raises(TimeoutError, match="reading the page took too long"):
        read_download(long, "", "text/html", len(long), 0.001)
