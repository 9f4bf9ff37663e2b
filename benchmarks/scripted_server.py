"""The scripted agent and proposer behind OpenAI's API on loopback, with a record of when the agent was busy."""

import json
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from benchmarks.scripted_workspace import agent, proposer
from skilltune.gateway.chat_completions import as_stream


class Call(NamedTuple):
    """When the agent's model was busy with one call."""

    began: float
    ended: float


class ScriptedServer(ThreadingHTTPServer):
    """Answers as the scripted agent and proposer, each call after that many seconds."""

    request_queue_size = 128

    def __init__(self, seconds: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.seconds = seconds
        self.calls: list[Call] = []  # of the agent
        self.on_call: Callable[[], None] = lambda: None
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def config(self, concurrency: int) -> dict[str, dict[str, Any]]:
        return {
            "agent": {"model": "openai/agent", "api_base": self.url, "concurrency": concurrency},
            "proposer": {"model": "openai/proposer", "api_base": self.url},
        }

    def message(self, request: dict[str, Any]) -> dict[str, Any]:
        return {"content": self.reply(request["model"], [message["content"] for message in request["messages"]])}

    def reply(self, model: str, texts: list[str]) -> str:
        if len(texts) == 1:
            return "ready"
        if model == "proposer":
            time.sleep(self.seconds)
            return proposer(*texts)
        self.on_call()
        began = time.monotonic()
        time.sleep(self.seconds)
        self.calls.append(Call(began, time.monotonic()))
        return agent(*texts)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ScriptedServer

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", **self.server.message(request)}
        read = sum(len(said.get("content") or "") for said in request["messages"]) // 4
        written = len(message["content"] or "") // 4
        reason = "tool_calls" if "tool_calls" in message else "stop"
        completion = {
            "id": "1",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }
        body = (as_stream if request.get("stream") else json.dumps)(completion).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """Thousands of requests would bury the figures."""
