import pytest

import siftkit

AT_ONCE = {"Retry-After": "0"}


def results(*urls, **extra):
    return {"results": [{"url": url, "title": "T", **extra} for url in urls]}


@pytest.fixture
def perplexity(server):
    return siftkit.Perplexity("secret-key", base_url=server.url)


def test_perplexity_is_asked_as_its_api_has_it(server, perplexity):
    server.answer = lambda body: results("https://docs.a.example/1", snippet="S", date="2024-03-20")
    hits = siftkit.retrieve("heap", site="https://www.A.example/", year=2024, index=perplexity)
    (request,) = server.requests
    assert (request.method, request.path, request.key) == ("POST", "/search", "Bearer secret-key")
    assert request.body == {
        "query": "heap",
        "max_results": 20,
        "search_domain_filter": ["a.example"],
        "search_after_date_filter": "12/31/2023",
        "search_before_date_filter": "01/01/2025",
    }
    page = {"url": "https://docs.a.example/1", "title": "T", "site": "docs.a.example", "date": "2024-03-20"}
    assert hits == [{**page, "source": None, "text": "S", "score": 1.0, "query": "heap"}]
    assert siftkit.retrieve("heap", since="2024-03-21", index=perplexity) == []


def test_a_busy_server_is_tried_again_and_a_failed_query_loses_no_other(server, perplexity):
    def answer(body):
        tries = sum(request.body == body for request in server.requests)
        busy = body["query"] == "down" or (body["query"] == "busy" and tries == 1)
        return (429, {}, AT_ONCE) if busy else results("https://a.example")

    server.answer = answer
    with pytest.warns(UserWarning, match=r"1 of 3 failed, \['down'\].*429"):
        hits = siftkit.fanout(["down", "busy", "fine"], index=perplexity)
    assert ([hit["query"] for hit in hits], len(server.requests)) == (["busy", "fine"], 6)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, {"error": "bad key secret-key"}, {}), r"401.*bad key \*\*\*"),
        ((302, "", {"Location": "/elsewhere"}), "302.*/elsewhere"),
        ("<html>", "JSON object"),
        ({"error": "no"}, "no list of results"),
    ],
)
def test_a_bad_answer_is_named_and_the_key_goes_nowhere_else(server, perplexity, reply, message):
    server.answer = lambda body: reply
    with pytest.raises(OSError, match=message):
        siftkit.retrieve("heap", index=perplexity)
    assert len(server.requests) == 1


def test_what_the_web_cannot_do_is_refused(server, perplexity, monkeypatch):
    for query, options in (("", {}), ("a", {"source": "vendor"}), ("a", {"mode": "dense"})):
        with pytest.raises(ValueError, match="the web"):
            siftkit.retrieve(query, index=perplexity, **options)
    for site in (["a.example"], "a.example/docs"):
        with pytest.raises(ValueError, match="one domain"):
            siftkit.retrieve("a", site=site, index=perplexity)
    with pytest.raises(ValueError, match="must start with http"):
        siftkit.retrieve("a", index=siftkit.SearXNG(server.url.removeprefix("http://")))
    monkeypatch.delenv("PERPLEXITY_API_KEY", raising=False)
    with pytest.raises(ValueError, match="PERPLEXITY_API_KEY"):
        siftkit.Perplexity(base_url=server.url)
    assert server.requests == []


def test_searxng_is_paged_until_the_limit_and_held_to_the_site(server):
    server.answer = lambda body: results("https://nota.example", f"https://a.example/{body['pageno']}", content="C")
    hits = siftkit.retrieve("a&b", site="a.example", limit=2, index=siftkit.SearXNG(f"{server.url}/"))
    assert [(hit["url"], hit["text"]) for hit in hits] == [("https://a.example/1", "C"), ("https://a.example/2", "C")]
    assert [(request.method, request.path, request.body) for request in server.requests] == [
        ("GET", "/search", {"q": "site:a.example a&b", "format": "json", "pageno": page}) for page in "12"
    ]


def test_searxng_stops_at_a_page_with_nothing_new_and_checks_dates_itself(server):
    dates = {"in": "2024-05-01T10:00:00", "out": "2023-05-01T10:00:00", "unknown": None}
    server.answer = lambda body: {"results": [{"url": url, "publishedDate": day} for url, day in dates.items()]}
    hits = siftkit.retrieve("a", year=2024, limit=None, index=siftkit.SearXNG(server.url))
    assert ([(hit["url"], hit["date"]) for hit in hits], len(server.requests)) == ([("in", "2024-05-01")], 2)


def test_searxng_keeps_its_first_page_if_the_second_fails(server):
    server.answer = lambda body: results("https://a.example") if body["pageno"] == "1" else (400, {}, {})
    with pytest.warns(UserWarning, match="before page 2"):
        assert len(siftkit.retrieve("a", index=siftkit.SearXNG(server.url))) == 1


@pytest.mark.parametrize(
    ("reply", "message"),
    [((403, "", {}), "search.formats"), ({"results": [], "unresponsive_engines": [["e", "timeout"]]}, "timeout")],
)
def test_searxng_s_failures_do_not_pass_for_no_results(server, reply, message):
    server.answer = lambda body: reply
    with pytest.raises(OSError, match=message):
        siftkit.retrieve("a", index=siftkit.SearXNG(server.url))


def test_searxng_s_limiter_is_passed_until_its_hourly_limit_which_is_named(server):
    def limited(body):
        """Refuses what searx/limiter.py does: by four headers, and then by the count of JSON requests."""
        headers = server.requests[-1].headers
        passes = (
            "text/html" in headers["Accept"]
            and {"gzip", "deflate"} & set(map(str.strip, headers["Accept-Encoding"].split(",")))
            and headers.get("Accept-Language", "").strip()
            and not headers.get("User-Agent", "unknown").startswith(("unknown", "Python", "python-requests", "curl"))
        )
        return results("https://a.example") if passes and len(server.requests) <= 4 else (429, "Too Many Requests", {})

    server.answer, engine = limited, siftkit.SearXNG(server.url)
    assert [len(siftkit.retrieve("a", limit=1, index=engine)) for _ in range(4)] == [1] * 4
    with pytest.raises(OSError, match="pass_ip"):
        siftkit.retrieve("a", index=engine)
    assert len(server.requests) == 5


def test_no_word_of_a_query_is_a_command_to_searxng(server):
    server.answer = lambda body: results()
    siftkit.retrieve("!!g css :is !go <3 <div> std::map a!", index=siftkit.SearXNG(server.url))
    assert server.requests[0].body["q"] == "g css is go 3 <div> std::map a!"
