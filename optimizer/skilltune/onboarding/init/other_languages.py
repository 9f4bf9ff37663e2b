"""Describes a command-line program, or a library that is not Python, from its manifest. Only its skill is tuned."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path

from skilltune.errors import InputError
from skilltune.onboarding.init.library import NOT_THE_LIBRARY, Library
from skilltune.user_files import read_text


def find_other(root: Path, commands: Sequence[str]) -> Library | None:
    """What a manifest describes, or else an executable in the folder. `commands` are programs that the user named."""
    manifest = next((root / name for name in MANIFESTS if (root / name).is_file()), None)
    named = {name_of(command): _from_root(root, command) for command in commands}
    if manifest:
        try:
            library = MANIFESTS[manifest.name](root, read_text(manifest))
        except (ValueError, LookupError, AttributeError, TypeError, RecursionError) as error:
            raise InputError(f"cannot be read: {error!s:.200}", file=manifest) from None
        return library.model_copy(update={"programs": library.programs | named})
    return bare_library(root, programs) if (programs := named or dict(_executables(root))) else None


def bare_library(root: Path, programs: dict[str, str]) -> Library:
    """Programs of which no manifest tells."""
    name = next(iter(programs)) if len(programs) == 1 else root.name
    return Library(name=name, language="", programs=programs, read=_present(root, "lib", "libexec", "share"))


def _javascript(root: Path, text: str) -> Library:
    manifest = json.loads(text)
    name = manifest.get("name") or root.name
    short, scripts = name.rpartition("/")[2], manifest.get("bin") or {}
    scripts = {short: scripts} if isinstance(scripts, str) else scripts
    is_library = not scripts or any(key in manifest for key in ("main", "exports"))
    source = _source(root, ".js", ".mjs", ".cjs", ".ts", ".node", ".wasm")
    return Library(
        name=name,
        summary=manifest.get("description") or "",
        language="JavaScript",
        programs={name_of(key): shlex.join(["node", path]) for key, path in scripts.items()},
        tools={"node": "node"},
        read=tuple(dict.fromkeys([*source, *_present(root, "package.json", "dist", "build", "node_modules")])),
        links={f"node_modules/{name}": "."} if is_library else {},
    )


def _rust(root: Path, text: str) -> Library:
    manifest = tomllib.loads(text)
    package = manifest.get("package", {})
    name, summary = package.get("name", root.name), package.get("description")
    library = Library(name=name, summary=summary if isinstance(summary, str) else "", language="Rust")
    names = [each["name"] for each in manifest.get("bin", ())] or [name] * (root / "src/main.rs").is_file()
    if names := names + [file.stem for file in sorted(root.glob("src/bin/*.rs"))]:
        built = {each: _built(root, each, "target/release", "target/debug") for each in names}
        return library.model_copy(update={"programs": built})
    # rustup's own `cargo` looks for its toolchains under HOME, which is another folder in the sandbox.
    home = _toolchain(root, "rustc", "--print", "sysroot")
    tools = {tool: shlex.quote(f"{home}/bin/{tool}") if home else tool for tool in ("cargo", "rustc")}
    read = (*_source(root, ".rs"), *_present(root, "Cargo.toml", "Cargo.lock", "README.md", "vendor"), *_own(home))
    return library.model_copy(update={"tools": tools, "read": read, "links": {name: "."}})


def _go(root: Path, text: str) -> Library:
    if not (module := re.search(r'(?m)^\s*module\s+"?([^\s"]+)', text)):
        raise ValueError("it names no module")
    name = re.sub(r"/v\d+$", "", module[1]).rpartition("/")[2]
    files = (file for pattern in ("*.go", "cmd/*/*.go") for file in sorted(root.glob(pattern)))
    mains = (file for file in files if re.search(rb"(?m)^package main\b", file.read_bytes()))
    if names := [name if file.parent == root else file.parent.name for file in mains]:
        return Library(name=name, language="Go", programs={each: _built(root, each, ".", "bin") for each in names})
    home = _toolchain(root, "go", "env", "GOROOT")
    return Library(
        name=name,
        language="Go",
        tools={"go": shlex.quote(f"{home}/bin/go") if home else "go"},
        read=(*_source(root, ".go"), *_present(root, "go.mod", "go.sum", "vendor"), *_own(home)),
        links={name: "."},
    )


MANIFESTS = {"Cargo.toml": _rust, "go.mod": _go, "package.json": _javascript}  # the last is often only for tooling


def _executables(root: Path) -> Iterator[tuple[str, str]]:
    """Those in bin/, and one that has the folder's name. Any other is more likely a script for contributors."""
    for file in (*sorted(root.glob("bin/*")), *sorted(file for file in root.iterdir() if file.stem == root.name)):
        if file.is_file() and os.access(file, os.X_OK):
            yield file.name, shlex.quote(f"./{file.relative_to(root)}")


def name_of(command: str) -> str:
    """What a command is run by: the name of its last word, so that `ruby bin/acme.rb` is acme."""
    try:
        last = Path(shlex.split(command)[-1])
    except (ValueError, IndexError):
        raise InputError(f"{command!r:.80} is not a command") from None
    name = last.stem if last.suffix[1:].isalpha() else last.name
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise InputError(f"{command!r:.80} should end with the program's name or file")
    return name


def _from_root(root: Path, command: str) -> str:
    return f"./{command}" if "/" not in command and shutil.which(root / command) else command


def _built(root: Path, name: str, *folders: str) -> str:
    """The built program, or else where it is to be built. One on the PATH might be another version."""
    paths = [f"./{Path(folder, name)}" for folder in folders]
    return shlex.quote(next((path for path in paths if shutil.which(root / path)), paths[0]))


def _source(root: Path, *suffixes: str) -> tuple[str, ...]:
    """The top-level files and folders that hold the code. The rest may hold the skill, answers or secrets."""
    entries = (each for each in sorted(root.iterdir()) if not NOT_THE_LIBRARY.fullmatch(each.name))
    own = (each for each in entries if each.name != "skills" and not each.is_symlink())
    return tuple(each.name for each in own if any(file.suffix in suffixes for file in (each, *each.rglob("*"))))


def _present(root: Path, *names: str) -> tuple[str, ...]:
    return tuple(name for name in names if (root / name).exists())


def _toolchain(root: Path, *command: str) -> str:
    """The folder that a compiler says it is installed in, or nothing."""
    try:
        return subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=60, check=True).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return ""


def _own(home: str) -> list[str]:
    """A toolchain's folder, unless it is the system's, of which the sandbox shows all that it should."""
    return [] if home in ("", "/", "/usr", "/usr/local") else [home]
