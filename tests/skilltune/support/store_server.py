"""A list behind HTTP, run as a program: POST adds the path to it, and every request is answered with all of it."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer

STATE = Path(os.environ["STATE"])


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        (STATE / self.path.lstrip("/")).touch()
        self.do_GET()

    def do_GET(self):
        if self.path == "/crash":
            os._exit(7)
        body = dict(os.environ) if self.path == "/environment" else sorted(path.name for path in STATE.iterdir())
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


class Server(ThreadingHTTPServer):
    server_bind = TCPServer.server_bind  # without the look-up of its own name


Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
