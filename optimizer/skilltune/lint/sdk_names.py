"""Checks that the names which a skill teaches are in the SDK."""

import difflib
import re
from collections.abc import Iterable, Iterator

from skilltune.lint.code_names import MissingName, NameScanner
from skilltune.lint.passages import CODE_SPAN, Passage
from skilltune.lint.problem import Problem, error, warning
from skilltune.lint.sdk_members import MemberIndex, SdkObject
from skilltune.sdk import Sdk

_PYTHON = ("", "python", "python3", "py", "py3", "pycon", "ipython", "ipython3", "python-repl")
# A skill does well to warn of a name that agents wrongly expect.
_DENIED_BEFORE = re.compile(
    r"\b(?:no|not|never|don't|avoid|instead of|rather than|formerly|replaces|the old)"
    r"(?: (?:use|call|write|such|function|method))*[\s*_]*(?:`[^`]*`,? (?:or |nor )?)*$",
    re.I,
)
_DENIED_AFTER = re.compile(
    r"[\s*_]*(?:(?:does|do) ?n[o']t exist|no longer|(?:is|was|has been) (?:gone|removed|renamed|replaced|now))", re.I
)
_WRONG_ON_PURPOSE = re.compile(r"#.*(?:\b(?:wrong|bad|incorrect|old|removed|deprecated|AttributeError)\b|❌)", re.I)


def check_sdk_names(passages: Iterable[Passage], sdk: Sdk) -> Iterator[Problem]:
    if not sdk.packages:
        return
    index = MemberIndex(sdk)
    classes = {s.qualified_name for s in sdk.symbols.values() if s.qualified_name[0].isupper()}
    unimported = {name: SdkObject("class", name) for name in classes if "." not in name}
    scanner = NameScanner(
        index, sdk.import_names, unimported | {name: SdkObject("module", name) for name in sdk.import_names}
    )
    for passage in passages:
        # A variable of an earlier example, or a class that was never imported, may be another library's.
        guesses = [t for t in scanner.names.values() if t.kind == "instance" or t is unimported.get(t.name)]
        for missing, is_meant in _missing(passage, scanner):
            is_sure = is_meant and not any(missing.root is guess for guess in guesses)
            yield _problem(index, missing, passage.line_at(missing.offset), is_sure)


def _missing(passage: Passage, scanner: NameScanner) -> Iterator[tuple[MissingName, bool]]:
    """The missing names of a passage, each with whether the skill offers it as right."""
    text = passage.text
    if passage.language in _PYTHON:
        for missing in scanner.scan(text):
            above = text.count("\n", 0, missing.offset)
            yield missing, not any(map(_WRONG_ON_PURPOSE.search, text.split("\n")[max(above - 1, 0) : above + 1]))
    elif passage.language is None:
        for span in CODE_SPAN.finditer(text):
            for missing in scanner.copy().scan(span[2]) if "." in span[2] or "import" in span[2] else ():
                before = text[max(span.start() - 120, 0) : span.start()]
                if not (_DENIED_BEFORE.search(before) or _DENIED_AFTER.match(text, span.end())):
                    yield missing._replace(offset=span.start(2) + missing.offset), True


def _problem(index: MemberIndex, missing: MissingName, line: int, is_sure: bool) -> Problem:
    public = sorted(name for name in index.members(missing.owner) or () if not name.startswith("_"))
    close = difflib.get_close_matches(missing.name, public, n=1, cutoff=0.7)
    cure = f"did you mean {close[0]}?" if close else _choices(public)
    return (error if is_sure else warning)(
        "sdk-name", line, f"the SDK has no {missing.owner.name}.{missing.name}; {cure}"
    )


def _choices(public: list[str]) -> str:
    return f"it has {', '.join(public)}" if 0 < len(public) <= 8 else "use a name that it has"
