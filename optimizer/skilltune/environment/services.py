"""Connects a session to the servers that its SDK needs: those already running, and a stand-in of its own."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from skilltune.errors import InfrastructureError
from skilltune.sandbox import Policy, Routes, ServiceError, as_text, endpoints_of, is_listening, run_service
from skilltune.workspace import Workspace

ADDRESS_VARIABLE = "SKILLTUNE_SERVICE"
# A list of what to keep, because no list of what to drop would know every provider's key.
_INHERITED = ("HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR", "XDG_RUNTIME_DIR")


class NothingListensError(InfrastructureError):
    """A server that `sandbox.connect` names is not running."""


class Services:
    """The servers of `sandbox.connect` and [sandbox.service]."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._connect = workspace.config.sandbox.connect
        self._service = workspace.config.sandbox.service
        self._variables: dict[str, str] = {}
        self._server_variables: dict[str, str] = {}
        if service := self._service:
            if sys.platform != "linux":
                raise workspace.problem(
                    "sandbox.service", "needs Linux; start a server yourself, and list it in 'connect'"
                )
            for name in set(service.env) - set(os.environ):
                raise workspace.problem("sandbox.service.env", f"the variable {name!r} is not set")
            self._address = endpoints_of(service.address)[0]
            self._variables = {**service.variables, ADDRESS_VARIABLE: as_text(self._address)}
            self._server_variables = {
                "PATH": os.pathsep.join([str(workspace.sandbox_python.parent), *os.get_exec_path()]),
                "PYTHONUNBUFFERED": "1",
                "PYTHONDONTWRITEBYTECODE": "1",
                **{name: os.environ[name] for name in (*_INHERITED, *service.env) if name in os.environ},
                **workspace.sandbox_env,
                **self._variables,
            }

    @property
    def addresses(self) -> tuple[str, ...]:
        return (*self._connect, *([self._service.address] if self._service else ()))

    @contextmanager
    def connected(self, policy: Policy) -> Iterator[Policy]:
        """The policy for one session. A server that is not there, before or after it, is an `InfrastructureError`."""
        routes = self._shared_routes()
        with ExitStack() as running:
            if service := self._service:
                own = running.enter_context(
                    run_service(
                        service.command,
                        folder=self._workspace.root,
                        env=self._server_variables,
                        seconds=service.seconds,
                    )
                )
                # Servers put their real port in redirects and links.
                routes |= {own: own, self._address: own}
            yield policy.model_copy(update={"connect": policy.connect | routes, "env": policy.env | self._variables})
        self._shared_routes()  # a server that fell over meanwhile is no fault of the agent's

    @contextmanager
    def checked(self, policy: Policy) -> Iterator[Policy]:
        """As `connected`, for the first time, when a failure is the fault of the config."""
        try:
            with self.connected(policy) as connected:
                yield connected
        except NothingListensError as error:
            raise self._workspace.problem("sandbox.connect", f"{error}; start the server first") from None
        except ServiceError as error:
            raise self._workspace.problem("sandbox.service.command", str(error)) from None

    def _shared_routes(self) -> Routes:
        routes: Routes = {}
        for address in self._connect:
            live = [endpoint for endpoint in endpoints_of(address) if is_listening(endpoint)]
            if not live:
                raise NothingListensError(f"nothing listens at {address}")
            routes |= {endpoint: endpoint for endpoint in live}
        return routes
