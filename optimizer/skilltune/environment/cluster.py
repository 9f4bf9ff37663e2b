"""Joins the Dask cluster that a workspace names."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec

from skilltune.cluster import ProgramRequirement, WorkerPool, WorkerRequirements
from skilltune.sandbox import Policy, Sandbox
from skilltune.workspace import Workspace


@contextmanager
def joined_cluster(
    workspace: Workspace,
    sandbox: Sandbox,
    policy: Policy,
    modules: tuple[str, ...],
    program: ProgramRequirement | None,
    say: Callable[[str], None],
) -> Iterator[WorkerPool]:
    """Yields once a worker has shown that it can confine code under the policy, import the SDK and run the program."""
    cluster, settings = workspace.config.cluster, workspace.config.sandbox
    assert cluster
    if not find_spec("distributed"):
        raise workspace.problem("cluster.scheduler", "needs Dask; install skilltune with its extra `cluster`")
    for key, value in settings:
        if value and key in ("programs", "links"):
            raise workspace.problem(f"sandbox.{key}", "leads to this machine, so it cannot be used with [cluster]")
    requirements = WorkerRequirements(
        backend=settings.backend,
        policy=policy,
        has_own_python=bool(settings.python),
        data=workspace.sandbox_read,
        modules=modules,
        connects=bool(program or settings.model or settings.connect or settings.service),
        program=program,
    )
    with closing(WorkerPool(cluster.scheduler, requirements, sandbox, say)) as workers:
        ready = workers.wait_for_workers()
        threads = sum(worker.threads for worker in ready)
        say(f"Workers whose sandboxes passed the checks: {len(ready)}. Their threads: {threads}.")
        yield workers
