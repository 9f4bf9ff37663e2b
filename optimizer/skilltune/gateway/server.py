"""The HTTP server on loopback that one session's code calls. Nothing that it receives is trusted."""

import json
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


class Request(NamedTuple):
    """An HTTP request's body, and a way to ask whether its client has gone."""

    body: bytes
    hung_up: Callable[[], bool]


class Response(NamedTuple):
    """An HTTP response."""

    status: int
    body: str
    content_type: str = "application/json"


Paths = Mapping[str, Callable[[Request], Response]]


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

    def __init__(self, client: socket.socket, paths: Paths, key: str) -> None:
        self._paths = paths
        self._key = key.encode()
        super().__init__(client, ("", 0), None)  # type: ignore[arg-type]

    def do_POST(self) -> None:
        response = self._response()
        body = response.body.encode()
        self.send_response(response.status)
        self.send_header("Content-Type", response.content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST  # noqa: N815

    def log_message(self, *_: object) -> None:
        pass

    def _response(self) -> Response:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or float(length) > _LONGEST_BODY:
            return refusal(413, "request_too_large", f"a request may have {_LONGEST_BODY:,} bytes")
        body = self.rfile.read(int(float(length)))  # even of a refused request, or its sender sees only a reset
        keys = (self.headers.get("Authorization", "").removeprefix("Bearer "), self.headers.get("X-Api-Key", ""))
        if not any(secrets.compare_digest(key.encode(), self._key) for key in keys):
            return refusal(401, "invalid_api_key", "the key is not the one in this session's environment")
        answer = self._paths.get(self.path.partition("?")[0])
        if not answer or self.command != "POST":
            return refusal(404, "unknown_url", f"only POST is served, at {', '.join(self._paths)}")
        return answer(Request(body, self._hung_up))

    def _hung_up(self) -> bool:
        self.connection.setblocking(False)
        try:
            return not self.connection.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        finally:
            self.connection.settimeout(self.timeout)
