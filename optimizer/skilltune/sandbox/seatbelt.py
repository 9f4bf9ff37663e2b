"""Confinement on macOS, through `sandbox-exec`. It has not been run on a Mac."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil

from skilltune.errors import SkilltuneError
from skilltune.sandbox.addresses import as_text
from skilltune.sandbox.backend import Confined
from skilltune.sandbox.landlock import supervised
from skilltune.sandbox.policy import Policy
from skilltune.sandbox.visible_files import real_paths, visible_files

PROGRAM = "/usr/bin/sandbox-exec"
_SUPERVISOR = [
    sys.executable,
    "-I",
    "-S",
    str(Path(__file__).with_name("seatbelt_supervisor.py")),
    str(Path(psutil.__file__).parents[1]),
]
# The most that macOS is sure to grant. Its default of 256 would not last for 32 sessions.
_OPEN_FILES = 10240
# Not all of /System, since /System/Volumes/Data is the whole disk.
_SYSTEM = (
    *(Path("/System", folder) for folder in ("Library", "Cryptexes", "Volumes/Preboot/Cryptexes")),
    *(Path("/private/var", folder) for folder in ("db/timezone", "select")),
    Path("/private/etc/ssl"),
    Path("/Library/Apple"),
    # The libraries that a Python from Homebrew or MacPorts is linked to.
    *(
        Path(prefix, folder)
        for prefix in ("/opt/homebrew", "/usr/local", "/opt/local")
        for folder in ("Cellar", "opt", "lib", "etc/openssl@3", "etc/ca-certificates")
    ),
)

# A profile is a Scheme program, so every path goes in as a parameter. The last rule that matches decides.
_BASE = """\
(version 1)
(deny default)
(allow process-fork)
(allow signal (target same-sandbox))
; Another process's environment stays readable unless this is denied by name and sysctls are listed one by one.
(deny process-info*)
(allow process-info* (target self) (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax") (sysctl-name "kern.hostname") (sysctl-name "kern.maxfilesperproc")
  (sysctl-name "kern.ngroups") (sysctl-name "kern.secure_kernel") (sysctl-name "kern.usrstack64")
  (sysctl-name "kern.version") (sysctl-name "sysctl.proc_translated") (sysctl-name "vm.loadavg"))
; getpwuid
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
; multiprocessing
(allow ipc-posix-sem (ipc-posix-name-prefix "/mp-"))
(allow sysctl-read (sysctl-name "kern.sysv.semmni"))
; The dynamic loader aborts if it cannot open the root folder.
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
; A hard link would give an outside file a path in the scratch folder.
(deny file-link)"""
_READING = "file-read* file-map-executable process-exec"


class Seatbelt:
    """The back end for macOS."""

    name = "seatbelt"

    def __init__(self) -> None:
        self.notes: list[str] = []
        import resource  # Windows has none

        allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(_OPEN_FILES, ceiling)), ceiling))

    @contextmanager
    def spawn(self, policy: Policy, command: Sequence[str]) -> Iterator[Confined]:
        for address, target in policy.connect.items():
            if address != target:
                raise SkilltuneError(f"the seatbelt sandbox cannot lead {as_text(address)} to another port; use Linux")
        visible = visible_files(policy.model_copy(update={"read": (*_SYSTEM, *policy.read)}))
        with tempfile.TemporaryDirectory(prefix="skilltune-scratch-") as folder:
            scratch = Path(folder).resolve()
            profile = _confining_profile(visible.rules, scratch, (port for _, port in policy.connect))
            arguments = [*_SUPERVISOR, str(os.getpid()), str(scratch), PROGRAM, *profile, "--", *command]
            with supervised(arguments, policy, visible, scratch) as confined:
                yield confined

    def hiding(self, paths: Sequence[Path], command: Sequence[str]) -> list[str]:
        return [PROGRAM, *_hiding_profile(real_paths(paths)), "--", *command]


def _confining_profile(rules: Mapping[Path, bool], scratch: Path, ports: Iterable[int]) -> list[str]:
    """A profile as arguments. `rules` have real paths, since Seatbelt compares them after it has followed links."""
    actions = [(f"{'allow' if readable else 'deny'} {_READING}", path) for path, readable in rules.items()]
    return _arguments(
        _BASE,
        [*actions, (f"allow {_READING} file-write*", scratch)],
        # Links and folders on the way to a readable path are looked up too.
        "(allow file-read-metadata)",
        # The only hosts that a rule can name are `localhost` and `*`.
        *(f'(allow network-outbound (remote tcp "localhost:{port:d}"))' for port in sorted(set(ports))),
    )


def _hiding_profile(paths: Iterable[Path]) -> list[str]:
    return _arguments("(version 1)\n(allow default)", [("deny file-read* file-write*", path) for path in paths])


def _arguments(head: str, actions: Sequence[tuple[str, Path]], *tail: str) -> list[str]:
    lines, parameters = [], []
    for number, (action, path) in enumerate(actions):
        lines.append(f'({action} ({"subpath" if path.is_dir() else "literal"} (param "PATH_{number}")))')
        parameters += ["-D", f"PATH_{number}={path}"]
    return ["-p", "\n".join([head, *lines, *tail]), *parameters]
