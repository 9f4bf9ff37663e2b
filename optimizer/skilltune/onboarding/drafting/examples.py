"""Reads a library's examples: its docstrings, READMEs, docs, scripts and tests."""

import ast
import doctest
import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.onboarding.drafting.drafts import DraftSource
from skilltune.onboarding.drafting.fixtures import Fixtures, without_self
from skilltune.onboarding.init.library import find_tests
from skilltune.onboarding.readmes import code_blocks, find_readmes
from skilltune.sdk import Sdk, names_reached, rank_by_use
from skilltune.sdk.syntax import parse_leniently
from skilltune.user_files import text_or_none
from skilltune.workbench.documents import DOCS_FOLDERS, EXAMPLE_FOLDERS

_FOLDERS = (*DOCS_FOLDERS, *EXAMPLE_FOLDERS)
_PAGES = (".md", ".mdx", ".rst")
_MOST_TEST_FILES = 150
_TEST_FILE = re.compile(r"test.*\.py|.*_test\.py")
_ROWS = 3  # of a parametrized test
_WEIGHT_OF_A_TEST = 0.25  # tests reach every corner, and documents show what users need
_INCLUDED = re.compile(r"literalinclude(?:::|\}) *(\S+\.py)\b")
# doctest refuses a whole text for one option that a project has registered for itself.
_OPTION = re.compile(r"# *doctest:(?!.*\+SKIP).*")
_CONNECTION = re.compile(r"(?i)client|connect|server|session|^(read|scan|fetch|download|urlopen)")
_ADDRESS = re.compile(r"\b(\w*url|host|port)=|://|localhost")
_STORE = re.compile(r"(?!https?:|file:|sqlite)[a-z][\w+]*://")  # such as s3://, which is seldom mere data


class Step(NamedTuple):
    """One statement of an example."""

    statement: ast.stmt
    shown: str | None = None  # the output that a doctest shows; None outside a doctest
    prose: str = ""


class Example(NamedTuple):
    """The code of one docstring, block of a page, script or test."""

    source: DraftSource
    place: str  # a docstring's symbol, or else a file and perhaps a line
    area: str  # the class or file, for spreading tasks over the API
    group: str
    steps: tuple[Step, ...]
    before: tuple[Step, ...] = ()  # what it may lean on: a page's earlier blocks, or a test's fixtures
    output: str = ""  # of a script, from the .out file beside it

    @property
    def subject(self) -> str | None:
        """The name that a docstring documents."""
        return self.place.rpartition(".")[2] if self.source == "doctest" else None


def library_examples(environment: CandidateEnvironment) -> list[Example]:
    """All the examples of the working tree."""
    return [*documented_examples(environment, environment.start.sdk), *examples_in_tests(environment)]


def documented_examples(environment: CandidateEnvironment, sdk: Sdk, ref: str | None = None) -> Iterator[Example]:
    """The examples that users read, in the working tree or at a ref. `sdk` is of the same version."""
    yield from _of_docstrings(sdk)
    root, packages = environment.workspace.root, environment.start.sdk.packages
    readmes = [os.path.relpath(file, root) for file in find_readmes(root, packages)]
    folders = {str(up / name) for package in packages for up in PurePosixPath(package).parents for name in _FOLDERS}
    listed = environment.copier.files([*readmes, *sorted(folders)], ref)
    pages = [*filter(listed.__contains__, readmes), *sorted(p for p in listed.keys() - readmes if p.endswith(_PAGES))]
    included = []
    for page in pages:
        yield from _of_page(page, listed[page].source, "readme" if page in readmes else "docs")
        named = _INCLUDED.findall(_text(listed[page].source))
        included += [os.path.normpath(PurePosixPath(page).parent / name) for name in named]
    listed |= environment.copier.files([name for name in included if not name.startswith(("/", ".."))], ref)
    for name in sorted(name for name in listed if name.endswith(".py") and not name.startswith(packages)):
        printed = listed.get(f"{name.removesuffix('.py')}.out")
        steps = _steps(parse_leniently(listed[name].source.read_bytes()).body)
        yield Example("example", name, name, f"example:{name}", steps, output=_text(printed.source) if printed else "")


def examples_in_tests(environment: CandidateEnvironment, ref: str | None = None) -> Iterator[Example]:
    """The SDK's tests. No file that git ignores is read, so that no key gets into a task."""
    workspace = environment.workspace
    tests = workspace.sdk_tests or find_tests(workspace.root, workspace.root / environment.start.sdk.packages[0])
    if not tests:
        return
    conftests = [str(folder / "conftest.py") for folder in PurePosixPath(tests).parents]
    files = {name: file.source for name, file in environment.copier.files([tests, *conftests], ref).items()}
    names = [name for name in files if name == tests or _TEST_FILE.fullmatch(PurePosixPath(name).name)]
    for name in sorted(names, key=lambda name: short_hash(PurePosixPath(name).name))[:_MOST_TEST_FILES]:
        yield from read_tests(PurePosixPath(name), files)


def count_uses(examples: Iterable[Example]) -> dict[str, float]:
    """How many examples reach for each bare name. A test counts for less, and a name's own docstring not at all."""
    uses = defaultdict[str, float](float)
    for example in examples:
        for name in names_reached(step.statement for step in example.steps) - {example.subject}:
            uses[name] += _WEIGHT_OF_A_TEST if example.source == "test" else 1
    return uses


def most_used_symbols(environment: CandidateEnvironment) -> list[str]:
    """The SDK's symbols, first those that its docs, examples and tests use most."""
    sdk = environment.start.sdk
    return rank_by_use(sdk, count_uses(library_examples(environment))) if sdk.packages else []


def compared(statement: ast.stmt) -> Sequence[ast.expr]:
    """The two sides of a test's assertion that they are equal, or else nothing."""
    match statement:
        case ast.Assert(test=ast.Compare(left=left, ops=[ast.Eq()], comparators=[right])):
            return left, right
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr="assertEqual" | "assertListEqual"), args=[a, b, *_])):
            return a, b
    return ()


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]


def _of_docstrings(sdk: Sdk) -> Iterator[Example]:
    for name, symbol in sdk.symbols.items():
        if ">>>" in symbol.docstring:
            area, _, subject = name.rpartition(".")
            # Twins, such as one method on two classes, share a group.
            yield Example("doctest", name, f"{area} {symbol.file}", f"doc:{subject}", tuple(_session(symbol.docstring)))


def _of_page(name: str, file: Path, source: DraftSource) -> Iterator[Example]:
    before: tuple[Step, ...] = ()
    for line, prose, code in code_blocks(file):
        steps = tuple(_session(code, prose)) if ">>>" in code else _steps(parse_leniently(code).body, prose=prose)
        group = f"readme:{line}" if source == "readme" else f"docs:{name}:{line}"
        yield Example(source, f"{name}:{line}", name, group, steps, before)
        before += steps


def _session(text: str, prose: str = "") -> Iterator[Step]:
    try:
        parts = doctest.DocTestParser().parse(_OPTION.sub("", text))
    except ValueError:
        return
    for part in parts:
        if isinstance(part, str):
            prose = part.strip().rpartition("\n\n")[2] or prose
        elif not (part.exc_msg or part.options.get(doctest.SKIP)):
            statements = parse_leniently(part.source).body
            shown = part.want.partition("```")[0]  # a fence in a docstring ends the output
            yield from _steps(statements[:-1], "") + _steps(statements[-1:], shown, prose)
            prose = "" if shown.strip() else prose


def read_tests(path: PurePosixPath, files: Mapping[str, Path]) -> Iterator[Example]:
    """The tests of one file. `files` says where to read it and each `conftest.py`."""
    names = map(str, [*(folder / "conftest.py" for folder in reversed(path.parents)), path])
    modules = [parse_leniently(files[name].read_bytes()).body for name in names if name in files]
    shared = _steps(
        node
        for nodes in modules
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom | ast.Assign) or _is_helper(node)
    )
    for node in modules[-1]:
        members = node.body if isinstance(node, ast.ClassDef) else [node]
        group = f"test:{path.stem}.{getattr(node, 'name', '')}"
        for test in (each for each in members if isinstance(each, ast.FunctionDef) and each.name.startswith("test")):
            prepared = Fixtures([*modules, members]).for_test(test)
            steps, place = _steps(map(without_self, test.body)), f"{path}:{test.lineno}"
            for row in _parameters(test):
                yield Example("test", place, path.name, group, steps, shared + _steps([*prepared, *row]))


def _is_helper(node: ast.stmt) -> bool:
    if not isinstance(node, ast.FunctionDef | ast.ClassDef) or node.decorator_list:
        return False
    return not any(getattr(each, "name", "").startswith("test") for each in (node, *node.body))


def _parameters(test: ast.FunctionDef) -> list[list[ast.stmt]]:
    """The first rows of `pytest.mark.parametrize`, as assignments."""
    for decorator in test.decorator_list:
        match decorator:
            case ast.Call(func=ast.Attribute(attr="parametrize"), args=[keys, ast.List(rows) | ast.Tuple(rows)]):
                texts = (str(node.value) for node in ast.walk(keys) if isinstance(node, ast.Constant))
                names = ",".join(texts).replace(",", " ").split()
                values = [[row] if len(names) == 1 else getattr(row, "elts", []) for row in rows[:_ROWS]]
                lines = ([f"{n} = {ast.unparse(v)}" for n, v in zip(names, row, strict=False)] for row in values)
                return [parse_leniently("\n".join(row)).body for row in lines]
    return [[]]


def _steps(statements: Iterable[ast.stmt], shown: str | None = None, prose: str = "") -> tuple[Step, ...]:
    return tuple(Step(statement, shown, prose) for statement in statements if not _connects(statement))


def _connects(statement: ast.stmt) -> bool:
    """Whether it connects to an address, which is out of the sandbox's reach. Without it, an earlier client serves."""
    for node in ast.walk(statement):
        match node:
            case ast.Constant(value=str(text)) if _STORE.match(text):
                return True
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if _CONNECTION.search(name):
                if _ADDRESS.search(ast.unparse(node)):
                    return True
    return False


def _text(file: Path) -> str:
    return text_or_none(file.read_bytes()) or ""
