"""Gets the worker into a sandbox. It arrives on standard input, because its files may be hidden there."""

import functools
import marshal
import subprocess
from importlib import resources
from pathlib import Path

from skilltune.errors import InfrastructureError

MARSHAL_VERSION = 4  # which every Python that the sandbox accepts can read
BOOTSTRAP = """
import gc, marshal, sys
gc.disable()
start = marshal.load(sys.stdin.buffer)
sys.modules["_worker"] = type(sys)("_worker")
for name, bytecode in start.pop("modules").items():
    module = sys.modules["_worker." + name] = type(sys)("_worker." + name)
    module.__package__ = "_worker"
    exec(marshal.loads(bytecode), vars(module))
gc.freeze()
gc.enable()
module.serve(start)
"""

# In the order of their imports.
_WORKER_MODULES = (
    *("answers", "imports", "failures", "sdk_log", "hide_files", "tracer", "printed", "final_value"),
    *("surroundings", "check_pytest", "check_unittest", "check_tests", "check", "repl", "worker"),
)
_COMPILE = f"""
import marshal, sys
sources = marshal.load(sys.stdin.buffer)
bytecode = [marshal.dumps(compile(source, "<worker>", "exec")) for source in sources]
marshal.dump(bytecode, sys.stdout.buffer, {MARSHAL_VERSION})
"""


@functools.cache
def worker_bytecode(python: Path) -> dict[str, bytes]:
    """By module. Each version of Python has bytecode of its own, so the sandbox's interpreter compiles it."""
    folder = resources.files("skilltune.sandbox.inside")
    sources = marshal.dumps([folder.joinpath(f"{name}.py").read_bytes() for name in _WORKER_MODULES], MARSHAL_VERSION)
    try:
        compiled = subprocess.run([python, "-I", "-S", "-c", _COMPILE], input=sources, capture_output=True, timeout=60)
        return dict(zip(_WORKER_MODULES, marshal.loads(compiled.stdout), strict=True))
    except (OSError, subprocess.TimeoutExpired, EOFError, ValueError) as error:
        raise InfrastructureError(f"{python} did not compile the sandbox's worker: {error}") from None
