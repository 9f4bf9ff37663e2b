"""Sandbox sessions on the workers of a Dask cluster.

Only the session is remote. Calls to models and the grading stay on the host, so budgets are kept in one place and
workers see no key of a model and no expected answer.
"""

from skilltune.cluster.program import ProgramRequirement
from skilltune.cluster.remote_session import ConnectedSession, RemoteSession
from skilltune.cluster.worker_pool import WorkerPool
from skilltune.cluster.worker_state import WorkerRequirements

__all__ = ["ConnectedSession", "ProgramRequirement", "RemoteSession", "WorkerPool", "WorkerRequirements"]
