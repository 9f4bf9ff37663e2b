"""Runs commands in forked processes, which get a real signal at a chosen event. Forking saves the imports."""

import json
import os
import signal
import sys
import tempfile
import threading
import traceback
import warnings
from collections import Counter
from typing import NamedTuple

import optuna
import pytest

from benchmarks.kills import achieved
from skilltune.cli import main
from skilltune.models import NO_HINTS, Reply, Usage, count_tokens
from skilltune.run import context
from skilltune.run.preflight import checks
from skilltune.store import RunStore, WorkspaceStore
from skilltune.store.run_store import Table
from skilltune.workspace import Repository

USAGE = Usage(prompt_tokens=100, reply_tokens=10, dollars=0.01)


class Stop(NamedTuple):
    """The signal to send, and at which occurrence of an event."""

    event: str  # how its name begins
    count: int = 1
    by: signal.Signals = signal.SIGKILL
    delay: float = 0  # in seconds


class Ended(NamedTuple):
    exit_code: int  # negative for a signal
    stdout: str
    stderr: str


class ForkedCli:
    """A project's command line, with `script` as its model. It logs the events that a `Stop` can name."""

    def __init__(self, project, script):
        self.project = project
        self.script = script
        self.temporary = project.root.with_name(f"{project.root.name}-tmp")
        self.temporary.mkdir()
        self._log = project.root.with_name(f"{project.root.name}-events")
        self._log.touch()
        count_tokens("loaded once, for every fork")

    @property
    def events(self):
        """Of every command so far."""
        return self._log.read_text().splitlines()

    def count(self, event):
        return sum(each.startswith(event) for each in self.events)

    def run(self, *arguments, stop=None, prepare=lambda patch: None):
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of forking beside threads
                child = os.fork()
            if not child:
                sys.stdout, sys.stderr = stdout, stderr
                self._be_the_command(arguments, stop, prepare)
            exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            stdout.seek(0), stderr.seek(0)
            return Ended(exit_code, stdout.read(), stderr.read())

    def json(self, *arguments, **options):
        ended = self.run(*arguments, "--json", **options)
        assert ended.exit_code == 0, ended.stderr
        return json.loads(ended.stdout)

    def achieved(self, result):
        """All that must not depend on how often the run was stopped."""
        return achieved(self.project.root, self.temporary, result)

    def _be_the_command(self, arguments, stop, prepare):
        exit_code = 70
        try:
            os.chdir(self.project.root)
            tempfile.tempdir = str(self.temporary)
            signal.signal(signal.SIGHUP, signal.SIG_DFL)  # a shell may start the tests with these two ignored
            signal.signal(signal.SIGINT, signal.default_int_handler)
            patch = pytest.MonkeyPatch()
            self._watch(patch, stop)
            prepare(patch)
            main(arguments)
        except SystemExit as ending:
            exit_code = ending.code
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stdout.flush(), sys.stderr.flush()
            os._exit(exit_code)

    def _watch(self, patch, stop):
        lock, seen, script = threading.Lock(), Counter(), self.script

        def happen(event):
            with lock:
                with self._log.open("a") as log:
                    log.write(f"{event}\n")
                if stop and event.startswith(stop.event):
                    seen[stop] += 1
                    if seen[stop] == stop.count and stop.delay:
                        threading.Timer(stop.delay, os.kill, (os.getpid(), stop.by)).start()
                    elif seen[stop] == stop.count:
                        os.kill(os.getpid(), stop.by)

        def watch(owner, method, name):
            unwatched = getattr(owner, method)

            def watched(*arguments, **options):
                happen(f"before {name(*arguments)}")
                result = unwatched(*arguments, **options)
                happen(f"after {name(*arguments)}")
                return result

            patch.setattr(owner, method, watched)

        class Model:
            def complete(self, messages, hints=NO_HINTS):
                happen("check" if len(messages) == 1 else "proposal" if hints.json_schema else "call")
                return Reply(text=script([message.model_dump() for message in messages]), usage=USAGE)

            def close(self):
                pass

        patch.setattr(context, "open_model", lambda *_, **__: Model())
        patch.setattr(checks, "check_tasks", lambda *_: None)  # two sandboxes a task, for every command
        watch(Table, "put", lambda table, *_: f"put {table.kind}")
        watch(RunStore, "add_rollout", lambda store, rollout: f"rollout {rollout.phase}")
        watch(Repository, "_run", lambda repository, command, *_: f"git {command}")
        watch(WorkspaceStore, "record_use", lambda ledger, run, split: f"use {split}")
        watch(optuna.Study, "tell", lambda *_: "trial")
