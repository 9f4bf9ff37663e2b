"""Measures the delay that the gateway adds to an agent program's call, passed through and translated.

    python -m benchmarks.gateway_delay

A request of a coding agent's size goes to a provider on loopback, directly and through the gateway in turn. The
provider writes its reply piece by piece. A translated call is compared with a direct one in the program's API. It is
not streamed, so its first byte waits for the whole reply.
"""

import json
import os
import time
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple
from urllib.parse import urlsplit

import click

from benchmarks.streaming_provider import FORMS, Answer, Event, Json, Received, StreamingProvider
from skilltune.execution.meter import Meter
from skilltune.gateway.program_gateway import ProgramGateway
from skilltune.gateway.transcript import Transcript
from skilltune.models import ModelSettings
from skilltune.models.hosted import HostedModel
from skilltune.rollout.effort import CountingModel
from skilltune.sandbox import Policy
from skilltune.workspace import Budget

MESSAGES, RESPONSES, CHAT = FORMS
CLAUDE, GPT, OTHER = "anthropic/claude-sonnet-5-5", "openai/gpt-6.2-sol", "openai/scripted"
CASES = ((MESSAGES, CLAUDE), (RESPONSES, GPT), (CHAT, OTHER), (MESSAGES, OTHER), (RESPONSES, CLAUDE), (CHAT, CLAUDE))
PIECES = ("word ",) * 100
WARMING_CALLS = 2


class Timing(NamedTuple):
    """Milliseconds to the first byte of a reply's body, and to its last."""

    first: float
    last: float


def request_for(path: str) -> Json:
    """About 75 kB, as Claude Code's first request has: 20 tools, instructions, and ten turns."""
    prose, schema = "Some words about the work. ", {"type": "object", "properties": {"command": {"type": "string"}}}
    tools = [{"name": f"tool_{number}", "description": prose * 90} for number in range(20)]
    turns = [{"role": ("user", "assistant")[number % 2], "content": f"{number} {prose * 40}"} for number in range(11)]
    body, system = {"model": "m", "stream": True}, prose * 500
    if path == MESSAGES:
        offered = [tool | {"input_schema": schema} for tool in tools]
        return body | {"system": system, "messages": turns, "tools": offered, "max_tokens": 128_000}
    functions = [tool | {"parameters": schema} for tool in tools]
    if path == RESPONSES:
        return body | {"instructions": system, "input": turns, "tools": [f | {"type": "function"} for f in functions]}
    messages = [{"role": "system", "content": system}, *turns]
    return body | {"messages": messages, "tools": [{"type": "function", "function": each} for each in functions]}


def timed(address: str, key: str, path: str, body: bytes) -> Timing:
    connection, began = HTTPConnection(urlsplit(address).netloc), time.perf_counter()
    connection.request("POST", path, body, {"x-api-key": key})
    response = connection.getresponse()
    data = response.read(1)
    first = time.perf_counter()
    data += response.read()
    last = time.perf_counter()
    connection.close()
    if data.count(b"word") < len(PIECES):
        raise click.ClickException(f"the reply is not whole: {data[:300]!r}")
    return Timing(1000 * (first - began), 1000 * (last - began))


def measure(path: str, model: str, calls: int, seconds: float) -> tuple[str, list[tuple[Timing, Timing]]]:
    """The route that the calls took, and the timings of each pair of a direct call and one through the gateway."""

    def paced(events: list[Event]) -> Iterator[Event]:
        began, written = time.perf_counter(), 0
        for event in events:
            yield event
            written += "word" in str(event)
            time.sleep(max(0.0, began + seconds * min(1, written / len(PIECES)) - time.perf_counter()))

    def script(request: Received) -> Answer:
        if not request.body.get("stream"):
            time.sleep(seconds)
        return Answer(PIECES, alter=paced)

    body = json.dumps(request_for(path)).encode()
    with StreamingProvider() as provider:
        provider.script = script
        settings = ModelSettings(model=model, api_base=provider.url + ("" if model == CLAUDE else "/v1"))
        hosted = Meter(Budget()).watch(HostedModel(settings))
        counted, transcript = CountingModel(lambda: hosted), Transcript("", "", 20_000, None)
        gateway = ProgramGateway(counted, model, WARMING_CALLS + calls, transcript, Budget())
        with gateway.connected(Policy(python=Path("python"))) as policy:
            address, key = policy.env["SKILLTUNE_GATEWAY"], policy.env["SKILLTUNE_GATEWAY_KEY"]
            pairs = [
                (timed(provider.url, key, path, body), timed(address, key, path, body))
                for _ in range(WARMING_CALLS + calls)
            ]
    [sent] = counted.sent
    return f"{sent.route} to {sent.api}", pairs[WARMING_CALLS:]


@click.command(help=__doc__)
@click.option("--calls", type=click.IntRange(2), default=40, show_default=True, help="For each case.")
@click.option("--seconds", type=click.FloatRange(0), default=0.5, show_default=True, help="That a reply takes.")
def main(calls: int, seconds: float) -> None:
    os.environ.update(ANTHROPIC_API_KEY="stand-in-key-1", OPENAI_API_KEY="stand-in-key-1")
    click.echo(f"Milliseconds over {calls} calls: the median, and in brackets the 95th percentile.\n")
    click.echo("| program's API | route | direct, first byte | added | direct, in all | added |\n" + "| --- " * 6 + "|")
    for path, model in CASES:
        route, pairs = measure(path, model, calls, seconds)
        cells = [path, route]
        for part in range(2):
            added = [through[part] - direct[part] for direct, through in pairs]
            cells.append(f"{median(direct[part] for direct, _ in pairs):.1f}")
            cells.append(f"{median(added):.1f} ({quantiles(added, n=20, method='inclusive')[-1]:.1f})")
        click.echo(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
