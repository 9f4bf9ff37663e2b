"""A whole agent program: it runs the commands that its model calls for, and prints the model's last words."""

import json
import os
import socket
import subprocess
import sys

TOOLS = [{"type": "function", "function": {"name": "shell"}}]


def ask(messages, tools=TOOLS):
    host, port = os.environ["OPENAI_BASE_URL"].split("/")[2].split(":")
    body = json.dumps({"model": os.environ["SKILLTUNE_MODEL"], "messages": messages, "tools": tools})
    head = f"Authorization: Bearer {os.environ['OPENAI_API_KEY']}\r\nContent-Length: {len(body)}"
    with socket.create_connection((host, int(port))) as gateway:
        gateway.sendall(f"POST /v1/chat/completions HTTP/1.0\r\n{head}\r\n\r\n{body}".encode())
        reply = json.loads(gateway.makefile().read().rpartition("\n")[2])
    return reply["choices"][0]["message"] if "choices" in reply else sys.exit(reply["error"]["message"])


messages = [{"role": "user", "content": sys.stdin.read()}]
while (reply := ask(messages)).get("tool_calls"):
    [call] = reply["tool_calls"]
    output = subprocess.getoutput(json.loads(call["function"]["arguments"])["command"])
    messages += [reply, {"role": "tool", "tool_call_id": call["id"], "content": output}]
print(reply["content"])
