"""A private copy of the skill and the SDK, from which each candidate's sandbox is set up.

The copy is taken once, so the user may go on editing during a run.
"""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cached_property, partial
from pathlib import Path

from skilltune.cluster import RemoteSession, WorkerPool
from skilltune.environment.cluster import joined_cluster
from skilltune.environment.copies import Copier
from skilltune.environment.hidden_paths import hidden_in_readable
from skilltune.environment.rival import as_candidate
from skilltune.environment.services import Services
from skilltune.environment.trees import Trees
from skilltune.environment.variables import variables_of
from skilltune.gateway import Account, Gateway
from skilltune.sandbox import Limits, Policy, Sandbox, Session, choose_sandbox, require_platform
from skilltune.sdk import Sdk
from skilltune.skill import Candidate, Start, revised_sdk
from skilltune.tasks import Task
from skilltune.workspace import Repository, Workspace, read_if_there

_TEST_SECONDS = 600


class CandidateEnvironment:
    def __init__(
        self,
        workspace: Workspace,
        repository: Repository,
        *,
        ref: str | Path | None = None,
        training: Sequence[Task] = (),
    ) -> None:
        """`training` decides which of a large SDK's symbols the skill shows."""
        require_platform()
        self.workspace = workspace
        settings = workspace.config.sandbox
        self._scratch = tempfile.TemporaryDirectory(prefix="skilltune-")
        self._folder = Path(self._scratch.name).resolve()
        self.copier = Copier(workspace, repository, training, self._folder)
        self.private_paths = self.copier.private_paths
        self.tuned_paths = self.copier.tuned_paths
        self._policy = Policy(
            python=workspace.sandbox_python,
            read=workspace.sandbox_read,
            hide=(*self.private_paths, *hidden_in_readable(workspace, self.copier)),
            env=workspace.sandbox_env | variables_of(workspace),
            limits=Limits.model_validate(settings.model_dump(include=set(Limits.model_fields))),
        )
        self.services = Services(workspace)
        self.gateway = Gateway(workspace.config)
        self.root = self._folder / "start"
        self.tests_root = self._folder / "tests"
        self.start = self.copier.take(ref, self.root)
        self.trees = Trees(self.start, self.root, self._folder, self._policy.python)
        self._rivals: dict[str, Start] = {}
        self.tests = workspace.sdk_tests and self.copier.copy_tests(workspace.sdk_tests, self.tests_root)
        self.sandbox: Sandbox = choose_sandbox(settings.backend)
        self.workers: WorkerPool | None = None
        self._cluster = ExitStack()

    def join_cluster(self, say: Callable[[str], None]) -> None:
        """From now on, agents' sessions run on the workers of [cluster]."""
        policy, modules = self.policy(self.start.candidate), self.start.sdk.module_names
        self.workers = self._cluster.enter_context(joined_cluster(self.workspace, self.sandbox, policy, modules, say))

    def rival(self, ref: str | Path | None, reason: str) -> Candidate:
        """The version at a ref, or else in the working tree, as a candidate."""
        root = Path(tempfile.mkdtemp(dir=self._folder), "rival")
        version = self.copier.take(ref, root)
        candidate = as_candidate(self.start, self.root, version, root, reason)
        self._rivals[candidate.id] = version
        return candidate

    def version_of(self, candidate: Candidate) -> Start:
        """Whose SDK the candidate has, docstrings aside."""
        return self._rivals.get(candidate.id, self.start)

    def sdk_of(self, candidate: Candidate) -> Sdk:
        """The SDK with the candidate's edits."""
        return revised_sdk(self.version_of(candidate).sdk, candidate.edits)

    def original(self, path: str) -> bytes | None:
        return read_if_there(self.root / path)

    def policy(self, candidate: Candidate) -> Policy:
        read = (
            *self._policy.read,
            self.trees.shared,
            *([self.trees.companions(candidate)] if candidate.companions else ()),
        )
        own = {"import_paths": (self.trees.sdk(candidate),), "read": read, "traced": self.start.sdk.module_names}
        return self._policy.model_copy(update=own)

    def tests_policy(self, candidate: Candidate) -> Policy:
        """Also shows the SDK's tests, and allows the time to run them. They may want the trace for themselves."""
        policy = self.policy(candidate)
        limits = policy.limits.model_copy(update={"seconds": max(policy.limits.seconds, _TEST_SECONDS)})
        own = {"read": (*policy.read, self.tests_root), "limits": limits, "traced": ()}
        return policy.model_copy(update=own | {"import_paths": (self.trees.sdk(candidate, self._tests_in_packages),)})

    @contextmanager
    def session(
        self,
        candidate: Candidate,
        task: Task | None = None,
        *,
        policy: Policy | None = None,
        files: Mapping[str, str | bytes] | None = None,
        links: Mapping[str, Path] | None = None,
        on_cluster: bool = False,
        account: Account | None = None,
        clock: Callable[[], float] | None = None,
    ) -> Iterator[Session]:
        """The one way to run a candidate's code. `policy` replaces the agent's, such as with `tests_policy`.

        `files` and `links` fill the working folder in place of the task's and the skill's. Under the agent's policy
        the code finds the gateway, where `account` pays for its calls; without one they are refused. With
        `on_cluster`, it runs on a worker once the cluster is joined.
        """
        own, watch = (task.contents, (*task.uses, *task.forbid)) if task else ({}, ())
        if not files:
            links = self.trees.companion_files(candidate)
        account = account or self.gateway.account()
        here = partial(Session, self.sandbox, clock=clock or account.clock, wait=False)
        start = partial(RemoteSession, self.workers) if self.workers and on_cluster else here
        with (
            nullcontext(policy) if policy else self.gateway.connected(self.policy(candidate), account) as chosen,
            self.services.connected(chosen) as connected,
            start(connected, files=files or own, links=links or {}, watch=watch) as session,
        ):
            yield session

    def close(self) -> None:
        self._cluster.close()
        self._scratch.cleanup()

    @cached_property
    def _tests_in_packages(self) -> dict[str, bytes]:
        """Tests import their helpers from the package. Read late, since a resumed run brings its own tests."""
        files = (file for package in self.start.sdk.packages for file in (self.tests_root / package).rglob("*"))
        paths = {file.relative_to(self.tests_root).as_posix(): file for file in files if file.is_file()}
        return {path: file.read_bytes() for path, file in paths.items() if not (self.root / path).exists()}
