"""What sandboxed code may see and use."""

from pathlib import Path

from pydantic import PositiveFloat, PositiveInt

from skilltune.frozen import Frozen
from skilltune.sandbox.launcher.routes import Routes

MEGABYTE = 1024 * 1024


class Limits(Frozen):
    """The time, memory, processes, disk and output that a session may use."""

    seconds: PositiveFloat = 20
    """Wall-clock time for each call."""
    memory_mb: PositiveInt = 1024
    """Resident memory of all processes together."""
    processes: PositiveInt = 64
    disk_mb: PositiveInt = 256
    output_chars: PositiveInt = 4000

    @property
    def disk_ceiling(self) -> int:
        """Bytes at which the kernel refuses writes: above the limit, so that crossing the limit is seen."""
        return (self.disk_mb + 1) * MEGABYTE


class Policy(Frozen):
    """The interpreter, files, variables and addresses that a session is given."""

    python: Path
    """Python 3.9 or later. Its environment is readable, and need not have skilltune installed."""
    import_paths: tuple[Path, ...] = ()
    """Readable, and first on `sys.path`, so that they beat an installed copy."""
    read: tuple[Path, ...] = ()
    program_paths: tuple[Path, ...] = ()
    """Folders that come first on PATH."""
    hide: tuple[Path, ...] = ()
    """Unreadable even inside something readable. A readable path strictly inside one stays readable."""
    copies: dict[Path, Path] = {}  # noqa: RUF012
    """Readable paths, each with the file or folder that is shown there. Only bubblewrap can do that."""
    env: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    connect: Routes = {}  # noqa: RUF012
    """The loopback addresses that the code may dial by TCP, each with where it leads on the host."""
    traced: tuple[str, ...] = ()
    """The packages whose logger `<package>.trace` is recorded."""
    limits: Limits = Limits()
