"""Finds the errors that an agent met in a library and what it had to look up, each with what it did next."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from skilltune.onboarding.transcripts.reading import Step
from skilltune.onboarding.transcripts.wording import Wording
from skilltune.sdk import Sdk, Symbol
from skilltune.sdk.code_analysis import CodeAnalysis, analyse

_NEXT_STEPS = 12  # after which an agent is taken to be at something else
_MOST_CALLS_NAMED = 3
_ALIKE = 0.6  # of a guessed name and the right one

# The last line of a traceback, or pytest's form of it.
_RAISED = re.compile(
    r"(?m)^(?:E +(?=[\w.]+(?:Error|Exception)\b)|(?:  File \".*\n(?:    .*\n){0,8})(?=\S))"
    r"([A-Za-z_][\w.]*)(?::[ ]?(.*))?$"
)
_FRAME = re.compile(r"""(?m)^ *File "([^"\n]+)", line \d+, in (\w+)|^(\S+\.py):\d+: (?:in (\w+))?""")
_INSTALLED = re.compile(r"(?i)-packages[/\\]|[/\\]lib[/\\]python|python\d*[/\\]lib[/\\]|^<")
_LACKS = re.compile(r"'([\w.]+)' (?:object )?has no attribute '(\w+)'")
_NOT_IN_MODULE = re.compile(r"cannot import name '(\w+)' from '([\w.]+)'")
_WRONG_CALL = re.compile(r"([\w.]+?)(?:\.__init__|\.__new__)?\(\) (?:got|missing|takes)")
_LOOKS_UP = re.compile(r"\b(?:help|dir|getsource|getdoc|signature)\(([\w.]+)|([\w.]+)\.__doc__|\bpydoc3? ([\w.]+)")
_RUNS = re.compile(r"(?<![\w.-])(?:i?python[\d.]*|pytest|tox|nox|(?:uv|poetry|pdm|hatch) run)(?![\w./-])")


class Struggle(NamedTuple):
    """One difficulty, in words that hold nothing of the user's."""

    what: str  # the same wherever it recurs
    then: str = ""
    symbols: tuple[str, ...] = ()
    steps: int = 1  # that it cost


class _Error(NamedTuple):
    kind: str
    message: str
    frames: list[tuple[str, str]]  # files and functions, the outermost first


class _Move(NamedTuple):
    """A step, with what its code does with the SDK and what it raised."""

    step: Step
    code: CodeAnalysis
    errors: list[_Error]

    @property
    def is_run(self) -> bool:
        return bool(_RUNS.search(self.step.command)) and not _LOOKS_UP.search(self.step.command)


class StruggleFinder:
    """Reads sessions against one SDK's API, and runs none of their code."""

    def __init__(self, sdk: Sdk) -> None:
        self._sdk, self._wording = sdk, Wording(sdk)
        # Each source file by its path from the top package, which is how it ends wherever it is installed.
        self._files = {
            PurePosixPath(file).relative_to(home).as_posix(): file
            for file in sdk.sources
            for package, home in zip(sdk.packages, sdk.homes, strict=True)
            if PurePosixPath(file).is_relative_to(package)
        }
        names = "|".join(map(re.escape, sdk.import_names))
        self._path = re.compile(rf"(?<![\w.-])(?=((?:{names})(?:/[\w/]+)?\.pyi?)\b)")
        self._imports = re.compile(rf"\b(?:import|from) +(?:{names})\b")
        self._mentions = re.compile(rf"\b(?:{names})\b")
        self._by_name = {s.qualified_name: s for s in reversed(sdk.symbols.values())}

    def struggles_in(self, steps: Sequence[Step]) -> Iterator[Struggle]:
        # Whoever edits the library is working on it, and neither its errors nor its reading are a user's.
        if any(self._source_files(path) for step in steps for path in step.written):
            return
        if not any(self._mentions.search(text) for step in steps for text in (step.command, step.output, *step.code)):
            return
        moves = list(self._moves(steps))
        for place, move in enumerate(moves):
            before, after = moves[: place + 1], moves[place + 1 : place + 1 + _NEXT_STEPS]
            for error in move.errors:
                yield from self._of_error(error, before, after)
            yield from self._of_reading(move, after)

    def _moves(self, steps: Sequence[Step]) -> Iterator[_Move]:
        context, skipped = "", 0  # the last code that imported the library, which gives an edit's variables their types
        for step in steps:
            analysis = analyse(self._sdk, [context, *step.code]) if step.code else CodeAnalysis()
            del analysis.calls[:skipped]
            if importing := [code for code in step.code if self._imports.search(code)]:
                context = importing[-1]
                skipped = len(analyse(self._sdk, [context]).calls)
            yield _Move(step, analysis, _errors_in(step.output))

    def _of_error(self, error: _Error, before: Sequence[_Move], after: Sequence[_Move]) -> Iterator[Struggle]:
        owner, guess = self._lacking(error)
        symbol = None if owner else self._raiser(error, before)
        named_call = _WRONG_CALL.match(error.message)
        is_its_method = named_call and "." in named_call[0] and named_call[1] in self._by_name
        if not (owner or symbol or is_its_method or self._is_from_the_library(error)):
            return
        said = self._wording.error(error.kind, error.message)
        tried = next(filter(None, (self._shapes(move, error, symbol, owner) for move in reversed(before))), {})
        # A file may call it several times, and the error names only a keyword.
        named = re.findall(r"'(\w+)'", error.message)
        subject = symbol and max(tried, key=lambda shape: any(f"{n}=" in shape for n in named), default=symbol.name)
        failing = list(takewhile(lambda move: move.errors or not move.is_run, after))
        retries = sum(error[:2] in (each[:2] for each in move.errors) for move in failing)
        then, topic = f"It failed so {retries + 1} times. " if retries else "", symbol or self._sdk.find(owner)
        written = [self._shapes(move, error, symbol, owner) for move in after[: len(failing) + 1]]
        if len(failing) < len(after) and (written := list(filter(None, written))):
            # A call is mended in its last form, while another name may have come at any point.
            later = written[-1] if symbol else {shape: each for shapes in written for shape, each in shapes.items()}
            likeness = {s: SequenceMatcher(None, guess, _last(later[s])).ratio() for s in later if s not in tried}
            cure = max(likeness, key=likeness.__getitem__, default="")
            is_plain = symbol or (len(likeness) == 1 and sum(len(move.errors) for move in failing) == retries)
            if cure and (is_plain or likeness[cure] >= _ALIKE):
                then, topic = f"{then}It then wrote `{cure}`, and came to a run with no error.", later[cure]
        what = f"`{subject}` raised `{said}`." if subject else f"The agent got `{said}`."
        yield Struggle(what, then.strip(), (topic.name,) if topic else (), steps=2 + retries)

    def _shapes(self, move: _Move, error: _Error, symbol: Symbol | None, owner: str) -> dict[str, Symbol]:
        """A move's calls of the symbol, or of the owner's members."""
        shapes = {}
        for read in move.code.calls:
            # Reading the code may take a method for its namesake, and the error knows better.
            call = read._replace(symbol=symbol) if symbol and _last(read.symbol) == _last(symbol) else read
            if call.symbol is symbol or call.symbol.name.rpartition(".")[0] == owner:
                shapes[self._wording.call(call, move.code.literals, error.message)] = call.symbol
        return shapes

    def _lacking(self, error: _Error) -> tuple[str, str]:
        """The module or class of the SDK that lacks a name, and that name."""
        if found := _LACKS.search(error.message):
            owner, name = found.groups()
        elif found := _NOT_IN_MODULE.search(error.message):
            name, owner = found.groups()
        elif found := re.fullmatch(r"No module named '([\w.]+)\.(\w+)'", error.message):
            owner, name = found.groups()
        else:
            return "", ""
        symbol = self._by_name.get(owner)
        return (symbol.name if symbol else owner if owner in self._sdk.members else ""), name

    def _raiser(self, error: _Error, before: Sequence[_Move]) -> Symbol | None:
        """The symbol that the agent called, by the error's own words or else by where it entered the library."""
        called = [call.symbol for move in reversed(before) for call in move.code.calls]
        symbol = self._by_name.get(named[1]) if (named := _WRONG_CALL.match(error.message)) else None
        if symbol and _last(symbol) in map(_last, called):
            return symbol
        for path, function in error.frames if self._is_from_the_library(error) else ():
            if files := self._source_files(path):
                wanted = "class" if function in ("__init__", "__new__") else None
                there = (s for s in self._sdk.symbols.values() if s.file in files.values())
                fitting = {s.name: s for s in there if _last(s) == function or s.kind == wanted}
                only = next(iter(fitting.values())) if len(fitting) == 1 else None
                return next((s for s in called if s.name in fitting), only)
        return None

    def _is_from_the_library(self, error: _Error) -> bool:
        """Whether the library raised it, or what that depends on, and not code of the user's that it called."""
        files = [file for file, _ in error.frames if self._source_files(file) or not _INSTALLED.search(file)]
        return bool(files and self._source_files(files[-1]))

    def _of_reading(self, move: _Move, after: Sequence[_Move]) -> Iterator[Struggle]:
        text = "\n".join([move.step.command, *(() if move.step.written else move.step.code)])
        for target in dict.fromkeys(map("".join, _LOOKS_UP.findall(text))):
            met = (s for s in move.code.used.values() if _last(s) == target.rpartition(".")[2])
            if symbol := self._sdk.find(target) or next(met, None):
                yield Struggle(f"The agent looked up `{symbol.name}` with help() or the like.", symbols=(symbol.name,))
            elif target in self._sdk.members:
                yield Struggle(f"The agent looked up `{target}` with help() or the like.")
        for name, file in ({} if move.is_run else self._source_files(move.step.command)).items():
            code = next((later.code for later in after if later.code.calls), CodeAnalysis())
            used = {self._wording.call(c, code.literals): c.symbol.name for c in code.calls if c.symbol.file == file}
            shapes = list(used)[:_MOST_CALLS_NAMED]
            then = f"It then wrote {', '.join(f'`{shape}`' for shape in shapes)}." if shapes else ""
            yield Struggle(f"The agent read the source of `{name}`.", then, tuple(used[shape] for shape in shapes))

    def _source_files(self, text: str) -> dict[str, str]:
        """The library's files that a text names, with their paths in the workspace."""
        return {name: self._files[name] for name in self._path.findall(text.replace("\\", "/")) if name in self._files}


def _errors_in(output: str) -> list[_Error]:
    """Each where it was first raised, since a library may raise an error of the user's again."""
    errors, start = dict[tuple[str, str], _Error](), 0
    for found in _RAISED.finditer(output := output.replace("\r\n", "\n")):
        frames = _FRAME.findall(output, start, found.start(1))
        start = found.end()
        message = (found[2] or "").partition(". Did you mean")[0]  # which only some versions of Python add
        errors.setdefault((found[1], message), _Error(found[1], message, [(a or c, b or d) for a, b, c, d in frames]))
    return list(errors.values())


def _last(symbol: Symbol) -> str:
    return symbol.name.rpartition(".")[2]
