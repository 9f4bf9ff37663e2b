"""Stored runs that tests can alter, and their reports."""

import html
import re
import sqlite3
from contextlib import chdir, closing
from dataclasses import replace

from click.testing import CliRunner

from benchmarks.synthetic_run import Night
from skilltune.cli import main
from skilltune.review.report.write import write_report
from skilltune.store import Cut, Rollout, SectionWorth, open_run
from skilltune.store.run_records import ChangedFile

MARKUP = (
    '"\'></pre></code></title></details><script>document.title="ran"</script><img src=planted.png id=planted>'
    "{{ 7*7 }}&amp;"
)
MARKDOWN = "` | \\| @planted fixes #1 ![i](planted.png) [l](planted.md) <b>\n\n````\n# planted\n~~~\r\n\x1b[2J\u202e"

NIGHT = Night(tasks=48, proposals=15, rollouts=160, kept=3)
HOSTILE_NIGHT = replace(NIGHT, taint=f" {MARKDOWN}{MARKUP}{'W' * 150}")


def words_of(page, section=None):
    """A page's text, or that of the section with this id."""
    part = re.search(rf'(?s)<section id="{section}">(.*?)</section>' if section else "(?s)<body>(.*)", page)[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", part)).split())


class StoredRun:
    def __init__(self, runs):
        self.runs = runs
        self.root = runs.parent
        self.store = open_run(runs, None)
        (self.root / "skilltune.toml").write_text("[not even TOML")

    @property
    def result(self):
        return self.store.result.get()

    @property
    def inputs(self):
        return self.store.inputs.get()

    def set_result(self, **fields):
        self.store.result.put(self.result.model_copy(update=fields))

    def set_inputs(self, **fields):
        self.store.inputs.put(self.inputs.model_copy(update=fields))

    def configure(self, section, **keys):
        config = self.inputs.config
        self.set_inputs(config=config.model_copy(update={section: getattr(config, section).model_copy(update=keys)}))

    def add_file(self, path, before, after):
        self.store.changed_files.put(ChangedFile(path=path, before=before, after=after), path)

    def add_rollout(self, task, candidate, problem="", *, phase="screen", **fields):
        outcome = {"status": "failed", "score": 0} if problem else {"status": "passed", "score": 1}
        self.store.add_rollout(
            Rollout(task=task, candidate=candidate, phase=phase, problem=problem, **outcome | fields)
        )

    def add_hostile_files_and_cut(self):
        taint = HOSTILE_NIGHT.taint
        self.add_file(f"new{taint}", None, taint.encode())
        self.add_file("changed.md", f"one two {MARKUP}".encode(), f"one {MARKUP} three {MARKUP}".encode())
        section = SectionWorth(title=taint, tokens=9, worth=0.1, left_out=2, kept=False, moved_to=taint)
        self.set_result(cut=Cut(rollouts=8, tried=4, passed=2, sections=(section,)))

    def sql(self, statement):
        with closing(sqlite3.connect(self.store.folder / "run.db")) as db, db:
            return db.execute(statement).fetchall()

    def write_page(self):
        write_report(self.runs, None, None)
        return self.store.folder / "report.html"

    def page(self):
        return self.write_page().read_text()

    def body(self):
        return write_report(self.runs, None, "-").text

    def both(self):
        return words_of(self.page()), self.body()

    def cli(self, *arguments):
        with chdir(self.root):
            return CliRunner().invoke(main, ["report", *arguments], catch_exceptions=False)

    def close(self):
        self.store.close()
