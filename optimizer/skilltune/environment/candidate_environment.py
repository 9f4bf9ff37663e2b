"""Sets up each candidate's sandbox from a private copy of the skill and the SDK."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from skilltune.cluster import ConnectedSession, ProgramRequirement, RemoteSession, WorkerPool
from skilltune.environment.candidate_files import CandidateFiles
from skilltune.environment.cluster import joined_cluster
from skilltune.environment.copying.copier import VersionCopier
from skilltune.environment.policy import base_policy
from skilltune.environment.programs import working_links
from skilltune.environment.services import Services
from skilltune.environment.whole_version import as_candidate
from skilltune.errors import SkilltuneError
from skilltune.gateway import Gateway, SessionMeter
from skilltune.printable import listed
from skilltune.sandbox import Limits, Policy, Sandbox, Session, choose_sandbox, require_platform
from skilltune.sdk import Sdk
from skilltune.sdk.live import Corrections, live_check
from skilltune.skill import Candidate, Start, StartFiles, revised_sdk
from skilltune.tasks import Task
from skilltune.workspace import Workspace, read_if_there

_TEST_SECONDS = 600


class CandidateEnvironment:
    """Where one command runs its candidates' code.

    The copy is taken once, at the start, so the user may go on editing during a run.
    """

    def __init__(
        self,
        workspace: Workspace,
        *,
        ref: str | Path | None = None,
        training: Sequence[Task] = (),
        stored: StartFiles | None = None,
    ) -> None:
        """`ref` and `stored` are as for `VersionCopier.take`. `training` decides which symbols the skill shows."""
        require_platform()
        self.workspace = workspace
        self._open = ExitStack()
        self._folder = Path(self._open.enter_context(tempfile.TemporaryDirectory(prefix="skilltune-"))).resolve()
        self.copier = VersionCopier(workspace, training, self._folder)
        self.private_paths = self.copier.private_paths
        self.tuned_paths = self.copier.tuned_paths
        self._policy = base_policy(workspace, self.copier, self._folder / "programs")
        self._links = working_links(workspace)
        self.services = Services(workspace)
        self.gateway = Gateway(workspace.config)
        self.root = self._folder / "start"
        self.start = self.copier.take(ref, self.root, stored)
        self.files = CandidateFiles(self.start, self.root, self._folder, self._policy.python)
        self.tests_root = self._folder / "tests"
        self.tests = workspace.sdk_tests and self.copier.copy_tests(workspace.sdk_tests, self.tests_root)
        self.sandbox: Sandbox = choose_sandbox(workspace.config.sandbox.backend)
        self.workers: WorkerPool | None = None  # until the cluster is joined
        self._versions: dict[str, Start] = {}  # of the candidates that are whole versions, by their ids
        self.signatures_note: str | None = None
        if self.start.api_detail(self.start.candidate) and not stored:
            self._check_signatures()

    def join_cluster(self, program: ProgramRequirement | None, say: Callable[[str], None]) -> None:
        """From now on, agents' sessions run on the workers of [cluster]."""
        policy, modules = self.policy(self.start.candidate), self.start.sdk.module_names
        joined = joined_cluster(self.workspace, self.sandbox, policy, modules, program, say)
        self.workers = self._open.enter_context(joined)

    def candidate_at(self, ref: str | Path | None, reason: str) -> Candidate:
        """The version at a ref, or else in the working tree, as a candidate."""
        root = Path(tempfile.mkdtemp(dir=self._folder), "version")
        version = self.copier.take(ref, root)
        candidate = as_candidate(self.start, self.root, version, root, reason)
        self._versions[candidate.id] = version
        return candidate

    def version_of(self, candidate: Candidate) -> Start:
        """The version that the candidate's edits apply to: the start, unless it is a whole version itself."""
        return self._versions.get(candidate.id, self.start)

    def sdk_of(self, candidate: Candidate) -> Sdk:
        """The SDK with the candidate's edits."""
        sdk = self.version_of(candidate).sdk
        return revised_sdk(sdk, candidate.edits) if candidate.sdk_files else sdk

    def original(self, path: str) -> bytes | None:
        """The start's file at a workspace path."""
        return read_if_there(self.root / path)

    def policy(self, candidate: Candidate) -> Policy:
        """What an agent's code may do, with the candidate's packages importable."""
        resources = [self.files.resources_folder(candidate)] if candidate.resources else []
        read = (*self._policy.read, self.files.shared, *resources)
        own = {"import_paths": (self.files.sdk_folder(candidate),), "read": read, "traced": self.start.sdk.module_names}
        return self._policy.model_copy(update=own)

    def tests_policy(self, candidate: Candidate) -> Policy:
        """What the SDK's tests may do: read themselves, take their time, and have the SDK's log to themselves."""
        policy = self.policy(candidate)
        limits = policy.limits.model_copy(update={"seconds": max(policy.limits.seconds, _TEST_SECONDS)})
        packages = self.files.sdk_folder(candidate, self._tests_in_packages)
        own = {"import_paths": (packages,), "read": (*policy.read, self.tests_root), "limits": limits, "traced": ()}
        return policy.model_copy(update=own)

    @contextmanager
    def session(
        self,
        candidate: Candidate,
        task: Task | None = None,
        *,
        policy: Policy | None = None,
        limits: Limits | None = None,
        files: Mapping[str, str | bytes] | None = None,
        links: Mapping[str, Path] | None = None,
        on_cluster: bool = False,
        session_meter: SessionMeter | None = None,
        clock: Callable[[], float] | None = None,
    ) -> Iterator[Session]:
        """Starts a sandbox, which is the one way to run a candidate's code. `policy` replaces the agent's.

        `files` and `links` fill the working folder in place of the task's and the skill's. Under the agent's policy,
        whose `limits` may be replaced, the code finds the gateway, where `session_meter` pays for its calls; without
        one they are refused. With `on_cluster`, it runs on a worker once the cluster is joined.
        """
        own, watch = (task.contents, (*task.uses, *task.forbid)) if task else ({}, ())
        if not files:
            links = self.files.resource_files(candidate)
        session_meter = session_meter or self.gateway.new_meter()
        start = partial(self._start, self.workers if on_cluster else None, clock or session_meter.clock)
        usual = policy or self.policy(candidate).model_copy(update={"limits": limits} if limits else {})
        with (
            nullcontext(policy) if policy else self.gateway.connected(usual, session_meter) as chosen,
            self.services.connected(chosen) as connected,
            start(connected, files=files or own, links={**self._links, **(links or {})}, watch=watch) as session,
        ):
            yield session

    def close(self) -> None:
        self._open.close()

    def _start(
        self, workers: WorkerPool | None, clock: Callable[[], float], policy: Policy, **contents: Any
    ) -> Session:
        if not workers:
            return Session(self.sandbox, policy, clock=clock, wait=False, **contents)
        if policy.connect:
            return ConnectedSession(workers, policy, clock=clock, **contents)
        return RemoteSession(workers, policy, **contents)

    def _check_signatures(self) -> None:
        """Corrects the signatures that the skill shows, where the live objects have others."""
        start = self.start
        code = live_check(start.sdk, {*start.api_choice.scope(start.sdk), *start.candidate.shown})
        # A sandbox or an import that fails is for the checks of a run to explain.
        try:
            with Session(self.sandbox, self.policy(start.candidate)) as session:
                execution = session.run(code)
            cause = execution.error and execution.error.summary
        except SkilltuneError as error:
            cause = str(error)
        if cause:
            self.signatures_note = f"The skill's signatures could not be checked against the live SDK: {cause}."
        elif corrections := Corrections(start.sdk, execution.answer):
            self.start = self.copier.correct(start, self.root, corrections)
            self.signatures_note = f"The live SDK corrects the signature of {listed(corrections.names)}."

    @cached_property
    def _tests_in_packages(self) -> dict[str, bytes]:
        """The files that the packages' copies lack and their tests import. Read late, as a resume brings its own."""
        files = (file for package in self.start.sdk.packages for file in (self.tests_root / package).rglob("*"))
        paths = {file.relative_to(self.tests_root).as_posix(): file for file in files if file.is_file()}
        return {path: file.read_bytes() for path, file in paths.items() if not (self.root / path).exists()}
