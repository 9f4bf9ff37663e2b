"""The HTTP server on loopback that one session's code calls. Nothing that it receives is trusted."""

import json
import re
import secrets
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple

from skilltune.sandbox.addresses import LOOPBACK, is_listening
from skilltune.sandbox.launcher.routes import Endpoint

# More wait in the kernel's queue, so the code cannot use up our threads, or overdraw its quota by much.
CALLS_AT_ONCE = 8
_LONGEST_QUEUE = 1024
_LONGEST_BODY = 8_000_000
_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")


class Request(NamedTuple):
    """An HTTP request, and the line to its client."""

    body: bytes
    hung_up: Callable[[], bool]
    path: str  # with its query
    headers: Mapping[str, str]  # by names in lower case
    stream: Callable[[str], None]  # sends events ahead of the response, whose body then ends them


class Response(NamedTuple):
    """An HTTP response. One that is not 200, after events have been streamed, cuts the connection."""

    status: int
    body: str
    content_type: str = "application/json"


Paths = Mapping[str, Callable[[Request], Response]]  # by regular expressions
EVENTS = "text/event-stream"


def refusal(status: int, code: str, message: str) -> Response:
    """An error response, in a form that the clients of both OpenAI and Anthropic read."""
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return Response(status, json.dumps({"type": "error", "error": error}))


def new_key() -> str:
    return f"skilltune-{secrets.token_hex(16)}"


@contextmanager
def serving(paths: Paths, key: str) -> Iterator[Endpoint]:
    listener = socket.create_server((LOOPBACK, 0), backlog=_LONGEST_QUEUE)
    endpoint: Endpoint = listener.getsockname()
    room, closing = threading.Semaphore(CALLS_AT_ONCE), threading.Event()

    def converse(client: socket.socket) -> None:
        try:
            with client, suppress(OSError):  # the code may hang up
                _Handler(client, paths, key)
        finally:
            room.release()

    def accept() -> None:
        with listener:
            while room.acquire() and not closing.is_set():
                try:
                    client, _ = listener.accept()
                except ConnectionError:
                    room.release()
                else:
                    threading.Thread(target=converse, args=(client,), name="gateway", daemon=True).start()

    acceptor = threading.Thread(target=accept, name="gateway", daemon=True)
    acceptor.start()
    try:
        yield endpoint
    finally:
        closing.set()
        # The acceptor waits either for room or for a client.
        room.release()
        is_listening(endpoint)
        acceptor.join()


class _Handler(BaseHTTPRequestHandler):
    timeout = 60
    protocol_version = "HTTP/1.1"  # for chunks, without which a stream that is cut looks whole
    disable_nagle_algorithm = True

    def __init__(self, client: socket.socket, paths: Paths, key: str) -> None:
        self._paths = paths
        self._key = key.encode()
        self._is_streaming = self._is_gone = False
        super().__init__(client, ("", 0), None)  # type: ignore[arg-type]

    def do_POST(self) -> None:
        response = self._response()
        if not self._is_streaming:
            body = response.body.encode()
            self._begin(response.status, {"Content-Type": response.content_type, "Content-Length": str(len(body))})
            self.wfile.write(body)
        elif response.status == 200 and not self._is_gone:
            self._stream(response.body)
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_: object) -> None:
        pass

    def _begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, events: str) -> None:
        """Never raises, since a reply must be read to its end to be metered."""
        has_begun, self._is_streaming = self._is_streaming, True
        try:
            if not has_begun:
                self._begin(200, {"Content-Type": EVENTS, "Transfer-Encoding": "chunked"})
            if (data := events.encode()) and not self._is_gone:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        except OSError:
            self._is_gone = True

    def _response(self) -> Response:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or float(length) > _LONGEST_BODY:
            return refusal(413, "request_too_large", f"a request may have {_LONGEST_BODY:,} bytes")
        body = self.rfile.read(int(float(length)))  # even of a refused request, or its sender sees only a reset
        headers = {name.lower(): value for name, value in self.headers.items()}
        keys = (headers.get(name, "").removeprefix("Bearer ") for name in _KEY_HEADERS)
        if not any(secrets.compare_digest(key.encode(), self._key) for key in keys):
            return refusal(401, "invalid_api_key", "the key is not the one in this session's environment")
        path = self.path.partition("?")[0]
        answer = next((each for pattern, each in self._paths.items() if re.fullmatch(pattern, path)), None)
        if not answer or self.command != "POST":
            return refusal(404, "unknown_url", f"only POST is served, at {', '.join(self._paths)}")
        return answer(Request(body, self._hung_up, self.path, headers, self._stream))

    def _hung_up(self) -> bool:
        self.connection.setblocking(False)
        try:
            return self._is_gone or not self.connection.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        finally:
            self.connection.settimeout(self.timeout)
