import ast

import pytest

from skilltune.sdk.syntax import parse

NEWER = [
    "def first[T: (int, str) = int, *Ts, **P](kept: T) -> T: ...",
    "async def first[\n    T,  # any (at all)\n](kept): ...",
    "class Box[T]:\n    kept: T",
    "class Box[T] (kept): ...",
    "type Rows = kept",
    "if 1: type Größe[T = int,\n U] = list[kept]",
    'x = f"größe {d["ä"]!r:>{d["w"]}} {kept=}"',
    'x = ("a"  # why\n     f"{"\\n".join(kept)}" \'b\')',
    'x = f"{\n    (y for y in kept)  # all\n}{f"{a["b"]}"}"',
    'run(t"select {kept}", t"")',
    'x = t"{a}{kept, 1}".values',
    "try: ...\nexcept A, kept: ...",
    "try: ...\nexcept* A, kept,: ...",
    "lazy import json\nlazy from os import path\nkept",
    "[*a for a in kept], {**a for a in b}",
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("code", NEWER)
def test_newer_syntax_keeps_its_names_where_they_are(code, newline):
    source = f"'é'\n{code}\nlast = 1\n".replace("\n", newline).encode()
    lines, tree = source.splitlines(), parse(source)
    [kept] = [node for node in ast.walk(tree) if "kept" in (getattr(node, "id", ""), getattr(node, "arg", ""))]
    assert lines[kept.lineno - 1][kept.col_offset :].startswith(b"kept")
    assert tree.body[-1].lineno == len(lines)


def test_only_what_is_new_is_masked():
    assert ast.unparse(parse('type A = int\nx = f"{a!r} b"').body[1]) == "x = f'{a!r} b'"


@pytest.mark.parametrize(
    "code", ["def f(:", "def f[T](x) return", 'f"{a["b"}"', "print 1", "[" * 5000 + "]" * 5000], ids=lambda c: c[:20]
)
def test_what_no_python_parses_is_an_error(code):
    with pytest.raises(SyntaxError):
        parse(code)
