import subprocess
import sys
from pathlib import Path

import siftkit


def test_every_call_logs_one_line_with_its_counts(traced, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    siftkit.Index([{"url": "u", "text": "a high severity bug"}, {"url": "v", "text": "bug"}], path="index")
    index = siftkit.Index.open("index")
    siftkit.retrieve("bug", limit=1, index=index)
    hits = siftkit.dedupe(siftkit.fanout(["bug", "high", "absent"], limit=2, index=index))
    hits = siftkit.parse_fields(siftkit.rerank(hits), "severity")
    siftkit.filter(hits, severity="High")
    siftkit.render(siftkit.aggregate(hits, severity=["low"]))
    siftkit.save("hits", hits)
    siftkit.extract(siftkit.load("hits"), {"a": int}, model=lambda prompt: '{"a": null}')
    siftkit.propose_queries("bugs", hits, model=lambda prompt: '["a"]')
    assert traced() == [
        "Index(path='index'): 2 documents",
        "Index.open('index'): 2 documents",
        "retrieve('bug'): 1 query -> 1 (the limit)",
        "fanout(['bug', 'high', 'absent'], limit=2): 3 queries, 1 empty, 1 at the limit -> 3",
        "dedupe(by='url'): 3 -> 2",
        "rerank('fusion'): 2 -> 2",
        "parse_fields('severity'): 2 -> 2 (1 without severity)",
        "filter(severity='High'): 2 -> 0",
        "aggregate('severity'): 2 -> 3 groups (1 empty)",
        "render(max_tokens=1000): 3 -> 3",
        "save('hits'): 2 -> 1 file",
        "load('hits'): 1 file -> 2",
        "extract('a'): 2 -> 2",
        "propose_queries('bugs'): 2 -> 1 queries",
    ]


def test_a_line_stays_short(traced):
    siftkit.filter([], lambda hit: True, **{f"field{number}": "line\n" * 99 for number in range(9)})
    (line,) = traced()
    assert (line.startswith("filter(<lambda>, "), "\n" in line, len(line) < 200) == (True, False, True)


def test_a_new_process_is_silent_until_asked_and_imports_nothing_heavy():
    program = f"""
import sys
sys.path.insert(0, {str(Path(siftkit.__file__).parents[1])!r})
import siftkit
siftkit.parse_fields(siftkit.retrieve("heap", index=":example:"), "cve")
siftkit.show_trace()
siftkit.filter([])
siftkit.show_trace(False)
siftkit.dedupe([])
print({{"numpy", "yaml", "jsonpath", "http.client", "tokenizers"}} & set(sys.modules))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert (result.stdout, result.stderr) == ("set()\n", "filter(): 0 -> 0\n")
