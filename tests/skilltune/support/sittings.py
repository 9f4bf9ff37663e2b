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

from skilltune.cli import main
from skilltune.models import NO_HINTS, Reply, Usage, count_tokens
from skilltune.run import context as context
from skilltune.run.preflight import checks
from skilltune.store import RunStore, WorkspaceStore
from skilltune.store.run_store import Table
from skilltune.workspace import Repository

USAGE = Usage(prompt_tokens=100, reply_tokens=10, dollars=0.01)


class Stop(NamedTuple):
    event: str  # how its name begins
    count: int = 1
    by: signal.Signals = signal.SIGKILL
    delay: float = 0  # in seconds


class Sitting(NamedTuple):
    exit_code: int  # negative for a signal
    stdout: str
    stderr: str


def stored_trials(folder):
    journal = optuna.storages.journal.JournalFileBackend(str(folder / "study.log"))
    return optuna.load_study(study_name=None, storage=optuna.storages.JournalStorage(journal)).trials


class Sittings:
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
        """Of every sitting so far."""
        return self._log.read_text().splitlines()

    def count(self, event):
        return sum(each.startswith(event) for each in self.events)

    def sit(self, *arguments, stop=None, prepare=lambda patch: None):
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of forking beside threads
                child = os.fork()
            if not child:
                sys.stdout, sys.stderr = stdout, stderr
                self._be_the_command(arguments, stop, prepare)
            exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            stdout.seek(0), stderr.seek(0)
            return Sitting(exit_code, stdout.read(), stderr.read())

    def finish(self, *arguments, **options):
        sitting = self.sit(*arguments, "--json", **options)
        assert sitting.exit_code == 0, sitting.stderr
        return json.loads(sitting.stdout)

    def achieved(self, result):
        """All that must not depend on how often the run was stopped."""
        project, run = self.project, result["run"]
        folder = project.root / "runs" / run
        paid = [row for row in project.rollouts(run) if row["phase"] != "replay"]
        varying = ("run", "commits", "rollouts", "seconds", "usage")
        return {
            "result": json.dumps({k: v for k, v in result.items() if k not in varying}).replace(run, "RUN"),
            "commits": sorted(project.git("log", "--all", "--format=%T %s").splitlines()),
            "branches": project.git("branch", "--format=%(refname) %(tree)").replace(run, "RUN"),
            "rollouts": Counter((row["phase"], row["candidate"], row["task"], row["score"]) for row in paid),
            "trials": [(trial.number, trial.state, trial.value) for trial in stored_trials(folder)],
            "left behind": [*self.temporary.iterdir(), *folder.glob("study.log.*"), *folder.glob("start.tar")],
        }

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

        patch.setattr(context, "open_model", lambda *_: Model())
        patch.setattr(checks, "check_tasks", lambda *_: None)  # two sandboxes a task, at every sitting
        watch(Table, "put", lambda table, *_: f"put {table.kind}")
        watch(RunStore, "add_rollout", lambda store, rollout: f"rollout {rollout.phase}")
        watch(Repository, "_run", lambda repository, command, *_: f"git {command}")
        watch(WorkspaceStore, "record_use", lambda ledger, run, split: f"use {split}")
        watch(optuna.Study, "tell", lambda *_: "trial")
