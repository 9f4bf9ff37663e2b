"""Brings back what make.py stored, and compares what was printed then with what is printed now."""

import json
import re
import tarfile
import tomllib
from pathlib import Path

import pytest

from tests.skilltune.support.project import Project

HERE = Path(__file__).parent
WORKSPACES = sorted(bundle.parent.relative_to(HERE).as_posix() for bundle in HERE.glob("*/*/repository.bundle"))


def unpack(name, folder):
    """Returns what the release printed about the files."""
    with tarfile.open(HERE / name / "files.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(folder)
    return [json.loads(line) for line in (HERE / name / "printed.jsonl").read_text().splitlines()]


class StoredProject(Project):
    """A workspace as a release left it, but in another folder and with its models at another port."""

    def __init__(self, name, folder, api_base):
        self.root = folder / "project"
        self.printed = {tuple(line["arguments"]): line["json"] for line in unpack(name, folder)}
        self.runs = [arguments[1] for arguments in self.printed if arguments[0] == "status" and arguments[1:]]
        self.git("init", "-q", "-b", "main")
        self.git("fetch", "-q", "--update-head-ok", HERE / name / "repository.bundle", "refs/*:refs/*")
        self.git("reset", "-q", "--hard")
        config = (self.root / "skilltune.toml").read_text()
        self.sections = tomllib.loads(re.sub(r"http://127\.0\.0\.1:\d+/v1", api_base, config))
        self.configure()


def agent_calls(server):
    """The skill and the prompt of each call that the server has had from the agent."""
    conversations = (request["messages"] for request in server.requests if request["model"] != "proposer")
    return [(messages[0]["content"], messages[1]["content"]) for messages in conversations if messages[1:]]


def figures(text):
    """The numbers, the names in backticks, and the changed lines of a diff."""
    return re.findall(r"(?m)^[+-](?! ).+|`[^`\n]+`|\d+(?:[.,]\d+)*", text)


def differences(then, now, key=""):
    """Lists what JSON has lost or changed. It may gain keys, and its prose may be reworded around the same figures."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [each for name in then for each in differences(then[name], now.get(name, "absent"), f"{key}.{name}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [each for pair in zip(then, now, strict=True) for each in differences(*pair, f"{key}[]")]
    if key == ".bytes":  # of a report
        return [] if isinstance(now, int) else [(key, then, now)]
    if then and (key.endswith(".verdict") or (key == ".text" and then.startswith("**"))):
        left = iter(figures(now))
        return [(key, figure, now) for figure in figures(then) if figure not in left][:1]
    return [] if now == (pytest.approx(then) if isinstance(then, float) else then) else [(key, then, now)]
