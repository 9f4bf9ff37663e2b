"""Checks that the names which a skill teaches are in the SDK."""

import difflib
import re
from collections.abc import Iterable, Iterator

from skilltune.lint.code_names import Missing, Scope
from skilltune.lint.outline import Outline, Thing
from skilltune.lint.passages import CODE_SPAN, Passage
from skilltune.lint.problem import Problem, error, warning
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
    outline = Outline(sdk)
    classes = {s.qualified_name for s in sdk.symbols.values() if s.qualified_name[0].isupper()}
    unimported = {name: Thing("class", name) for name in classes if "." not in name}
    scope = Scope(outline, unimported | {name: Thing("module", name) for name in sdk.import_names})
    for passage in passages:
        if passage.language in _PYTHON:
            earlier = dict(scope.names)
            for missing in scope.scan(passage.text):
                root = scope.names.get(missing.root)
                is_guess = root is not None and root is earlier.get(missing.root) and _is_guess(root, unimported)
                line = passage.line_at(missing.offset)
                nearby = passage.text.split("\n")[max(line - passage.line - 1, 0) : line - passage.line + 1]
                yield _problem(outline, missing, line, not (is_guess or _WRONG_ON_PURPOSE.search("\n".join(nearby))))
        elif passage.language is None:
            for span in CODE_SPAN.finditer(passage.text):
                for missing in Scope(outline, scope.names).scan(span[2]):
                    before = passage.text[max(span.start() - 120, 0) : span.start()]
                    if not (_DENIED_BEFORE.search(before) or _DENIED_AFTER.match(passage.text, span.end())):
                        root = scope.names.get(missing.root)
                        is_sure = root is None or not _is_guess(root, unimported)
                        yield _problem(outline, missing, passage.line_at(span.start(2) + missing.offset), is_sure)


def _is_guess(root: Thing, unimported: dict[str, Thing]) -> bool:
    """A variable of an earlier example, or a class that was never imported, may be another library's."""
    return root.kind == "instance" or root is unimported.get(root.name)


def _problem(outline: Outline, missing: Missing, line: int, is_sure: bool) -> Problem:
    public = sorted(name for name in outline.members(missing.owner) or () if not name.startswith("_"))
    close = difflib.get_close_matches(missing.name, public, n=1, cutoff=0.7)
    cure = f"did you mean {close[0]}?" if close else "use a name that it has"
    return (error if is_sure else warning)(
        "sdk-name", line, f"the SDK has no {missing.owner.name}.{missing.name}; {cure}"
    )
