"""Joins the Dask cluster that a workspace names."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec

from skilltune.cluster import Needs, WorkerPool
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.execution.progress import Progress
from skilltune.workspace import Workspace


@contextmanager
def joined(workspace: Workspace, environment: CandidateEnvironment, progress: Progress) -> Iterator[WorkerPool | None]:
    """Yields once a worker has passed its checks, or at once if there is no cluster."""
    cluster, settings = workspace.config.cluster, workspace.config.sandbox
    if cluster is None:
        yield None
        return
    if not find_spec("distributed"):
        raise workspace.problem("cluster.scheduler", "needs Dask; install skilltune with its extra `cluster`")
    for key, value in settings:
        if value and key in ("connect", "service", "model"):
            raise workspace.problem(f"sandbox.{key}", "leads to this machine, so it cannot be used with [cluster]")
    needs = Needs(
        backend=settings.backend,
        policy=environment.policy(environment.start.candidate),
        has_own_python=bool(settings.python),
        data=workspace.sandbox_read,
        modules=environment.start.sdk.module_names,
    )
    progress.begin("Checking the cluster's workers")
    with closing(WorkerPool(cluster.scheduler, needs, environment.sandbox, progress.say)) as workers:
        ready = workers.muster()
        threads = sum(worker.threads for worker in ready)
        progress.say(f"Workers whose sandboxes passed the checks: {len(ready)}. Their threads: {threads}.")
        yield workers
