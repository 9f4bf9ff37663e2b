"""What a call to a hosted model costs this process, and whether anything piles up.

Usage: python benchmarks/provider_calls.py [CALLS]. The calls alternate between OpenAI's and Anthropic's API on a
stand-in server in another process, under a budget. One in fifty meets a server error, a dropped connection or a
malformed reply.
"""

import itertools
import json
import multiprocessing
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from skilltune.execution.meter import Meter
from skilltune.models import Message, ModelSettings, open_model
from skilltune.workspace import Budget

AT_ONCE = 32
READINGS = 10
SKILL = Message(role="system", content="A line of a skill, with `some_code(in_it)`.\n" * 180)
# It has the fields of both APIs.
REPLY = {
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "ready"}, "finish_reason": "stop"}],
    "content": [{"type": "text", "text": "ready"}],
    "stop_reason": "end_turn",
    "usage": {"prompt_tokens": 2000, "completion_tokens": 9, "input_tokens": 2000, "output_tokens": 9},
}


class StandIn(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    numbers = itertools.count(1)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        fault = {0: "error", 50: "drop", 100: "malformed"}.get(next(self.numbers) % 150)
        if fault == "drop":
            self.close_connection = True
            return
        body = b"<html>" if fault else json.dumps(REPLY | {"id": "1", "model": request["model"]}).encode()
        self.send_response_only(500 if fault == "error" else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main(calls: int) -> None:
    ThreadingHTTPServer.request_queue_size = 4 * AT_ONCE
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True).start()
    os.environ.update(OPENAI_API_KEY="none", ANTHROPIC_API_KEY="none")
    meter, address = Meter(Budget(dollars=10_000)), f"http://127.0.0.1:{server.server_port}"
    models = [
        meter.watch(open_model(ModelSettings(model=name, api_base=address), Path()))
        for name in ("openai/gpt-4o-mini", "anthropic/claude-haiku-4-5")
    ]

    def call(number: int) -> None:
        models[number % 2].complete([SKILL, Message(role="user", content=f"Task {number}.")])

    process, batch = psutil.Process(), calls // READINGS
    print("calls  CPU ms a call  MB  threads  open files")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for done in range(batch, calls + 1, batch):
            began = time.process_time()
            for _ in pool.map(call, range(done - batch, done)):
                pass
            each, megabytes = (time.process_time() - began) / batch * 1000, process.memory_info().rss / 2**20
            print(f"{done:>6} {each:>12.1f} {megabytes:>4.0f} {threading.active_count():>8} {process.num_fds():>11}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50_000)
