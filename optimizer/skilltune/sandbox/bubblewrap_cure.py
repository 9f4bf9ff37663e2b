"""Says what keeps bubblewrap from starting on this machine, and what to run about it."""

import shutil
from collections.abc import Iterator
from pathlib import Path

_CONTAINER_MARKS = (".dockerenv", "run/.containerenv", "run/secrets/kubernetes.io")
# Docker's filter refuses namespaces, its AppArmor profile refuses mounts, and its masked paths prevent a new /proc.
_DOCKER_OPTIONS = " ".join(f"--security-opt {each}=unconfined" for each in ("seccomp", "apparmor", "systempaths"))
# Ubuntu's own profile, which gives namespaces to /usr/bin/bwrap and no capability to what it starts.
_LOAD_PROFILE = (
    "sudo apt-get install bubblewrap apparmor-profiles"
    " && sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/"
    " && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
)
# Each with a value that allows user namespaces, which 0 forbids.
_SWITCHES = {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15000}


def bubblewrap_cure(root: Path = Path("/")) -> str:
    """Every step that the machine at `root` needs, so that one cure does not lead to the next error."""
    return (
        ", and ".join(_bubblewrap_steps(root)) or "allow user namespaces, and run skilltune outside any other sandbox"
    )


def _bubblewrap_steps(root: Path) -> Iterator[str]:
    program = shutil.which("bwrap")
    is_container = any((root / mark).exists() for mark in _CONTAINER_MARKS)
    run = "on the host run" if is_container else "run"
    if program is None:
        yield "install bubblewrap, as with `sudo apt-get install bubblewrap` or `sudo dnf install bubblewrap`"
    if is_container:
        yield f"start the container with `docker run {_DOCKER_OPTIONS}`, since its defaults block bubblewrap"
    if _setting(root, "kernel.apparmor_restrict_unprivileged_userns") == "1":
        yield f"{run} `{_LOAD_PROFILE}`, since AppArmor restricts user namespaces"
        if program and Path(program).resolve() != Path("/usr/bin/bwrap"):
            yield f"take {program} off PATH, since that profile is for /usr/bin/bwrap"
    for name, value in _SWITCHES.items():
        if _setting(root, name) == "0":
            yield f"{run} `sudo sysctl -w {name}={value}`, since user namespaces are turned off"


def _setting(root: Path, name: str) -> str | None:
    try:
        return root.joinpath("proc/sys", *name.split(".")).read_text().strip()
    except OSError:
        return None
