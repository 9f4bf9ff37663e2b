"""siftkit's tests that need sockets, models, data or this repository, and so cannot run in skilltune's sandbox."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, content = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(content) if content else dict(parse_qsl(url.query))
        self.server.requests.append(
            SimpleNamespace(
                method=self.command, path=url.path, body=body, key=self.headers["Authorization"], headers=self.headers
            )
        )
        reply = self.server.answer(body)
        status, reply, headers = reply if isinstance(reply, tuple) else (200, reply, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        if "gzip" in self.headers["Accept-Encoding"]:
            self.send_header("Content-Encoding", "gzip")
            content = gzip.compress(content)
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    """A loopback stand-in. Set `answer` to a function from a request's body to a reply or (status, reply, headers)."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()
