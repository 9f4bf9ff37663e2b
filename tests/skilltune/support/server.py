"""A server on loopback that speaks the APIs of OpenAI, Anthropic, Gemini and Ollama, whose replies a test scripts."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from skilltune.gateway.chat_completions import as_stream


def completion(text, *, usage=True, model="scripted"):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": model, "choices": [choice]}
    return body | ({"usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}} if usage else {})


def anthropic_message(text, *, model="scripted", stop_reason="end_turn", **usage):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": text}],
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 100, "output_tokens": 10} | usage,
    }


def openai_response(text, *, model="scripted", **fields):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    body = {"id": "resp_1", "object": "response", "created_at": 0, "model": model, "status": "completed"}
    return body | {"output": [message], "usage": usage} | fields


def gemini_content(text, *more_parts, model="scripted", finish_reason="STOP"):
    candidate = {"content": {"role": "model", "parts": [{"text": text}, *more_parts]}, "finishReason": finish_reason}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}


def ollama_chat(text, *, model="scripted"):
    ending = {"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 10}
    return {"model": model, "message": {"role": "assistant", "content": text}} | ending


_FORMS = {
    "/messages": anthropic_message,
    "/responses": openai_response,
    ":generateContent": gemini_content,
    "/api/chat": ollama_chat,
}


def failure(status, message="scripted failure", *, code=None, **headers):
    """Its body has the fields of both APIs."""
    body = {"type": "error", "error": {"message": message, "type": "error", "code": code}}
    return status, body, {name.replace("_", "-"): value for name, value in headers.items()}


class Server:
    """`script` takes a request's messages and returns the reply's text; or a status, a body and perhaps headers; or a
    function that does as it likes with the connection."""

    def __init__(self):
        self.script = lambda messages: "ready"
        self.requests = []
        self.ollama_version = None
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                is_known = self.path == "/api/version" and server.ollama_version
                self.answer(*((200, {"version": server.ollama_version}) if is_known else (404, b"404 page not found")))

            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if self.path == "/api/show":  # litellm asks Ollama about its model
                    self.answer(200, {})
                    return
                self.asked = request | {"authorization": self.headers["Authorization"], "path": self.path}
                server.requests.append(self.asked)
                reply = server.script(request.get("messages") or request.get("input") or request["contents"])
                if callable(reply):
                    reply(self)
                elif isinstance(reply, str):
                    path = self.path.partition("?")[0]
                    wrap = next((form for end, form in _FORMS.items() if path.endswith(end)), completion)
                    self.answer(200, wrap(reply, model=request.get("model", "scripted")))
                else:
                    self.answer(*reply)

            def answer(self, status, body, headers=()):
                is_stream = isinstance(body, dict) and "choices" in body and self.asked.get("stream")
                data = body if isinstance(body, bytes) else (as_stream if is_stream else json.dumps)(body).encode()
                self.send_response_only(status)
                for name, value in dict(headers).items():
                    self.send_header(name, value)
                self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()
