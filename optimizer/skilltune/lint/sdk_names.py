"""Checks that the names and keywords which a skill teaches are in the SDK, and are not deprecated."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from skilltune.lint.code_names import Misuse, NameScanner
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
_WRONG_ON_PURPOSE = re.compile(
    r"#.*(?:\b(?:wrong|bad|incorrect|old|removed|deprecated|AttributeError|TypeError)\b|❌)", re.I
)


def check_sdk_names(passages: Iterable[Passage], sdk: Sdk) -> Iterator[Problem]:
    if not sdk.packages:
        return
    index = MemberIndex(sdk)
    classes = [s for s in sdk.symbols.values() if s.kind == "class" and re.fullmatch(r"[A-Z]\w*", s.qualified_name)]
    namesakes = Counter(cls.qualified_name for cls in classes)
    unimported = {c.qualified_name: SdkObject("class", c.name) for c in classes if namesakes[c.qualified_name] == 1}
    scanner = NameScanner(
        index, sdk.import_names, unimported | {name: SdkObject("module", name) for name in sdk.import_names}
    )
    for passage in passages:
        # A variable of an earlier example, or a class that was never imported, may be another library's.
        guesses = [obj for name, obj in scanner.names.items() if obj.kind == "instance" or obj is unimported.get(name)]
        for misuse, is_meant in _misuses(passage, scanner):
            line = passage.line_at(misuse.offset)
            if misuse.kind != "deprecated":
                is_sure = is_meant and not any(misuse.root is guess for guess in guesses)
                rule, message = _missing_name(index, misuse) if misuse.kind == "name" else _keyword(index, misuse)
                yield (error if is_sure else warning)(rule, line, message)
            elif is_meant:
                yield warning("deprecated", line, _deprecation(index, misuse))


def _misuses(passage: Passage, scanner: NameScanner) -> Iterator[tuple[Misuse, bool]]:
    """The misuses in a passage, each with whether the skill offers it as right."""
    text = passage.text
    if passage.language in _PYTHON:
        lines = text.split("\n")
        for misuse in scanner.scan(text):
            above = text.count("\n", 0, misuse.offset)
            # What a doctest prints may look like a call, with any keywords.
            is_output = text.lstrip().startswith(">>>") and not lines[above].lstrip().startswith((">>>", "..."))
            if misuse.kind == "name" or not is_output:
                yield misuse, not any(map(_WRONG_ON_PURPOSE.search, lines[max(above - 1, 0) : above + 1]))
    elif passage.language is None:
        for span in CODE_SPAN.finditer(text):
            for misuse in scanner.copy().scan(span[2]) if re.search(r"[.(]|import", span[2]) else ():
                before = text[max(span.start() - 120, 0) : span.start()]
                if not (_DENIED_BEFORE.search(before) or _DENIED_AFTER.match(text, span.end())):
                    is_meant = misuse.kind != "deprecated" or "deprecat" not in text.lower()
                    yield misuse._replace(offset=span.start(2) + misuse.offset), is_meant


def _missing_name(index: MemberIndex, misuse: Misuse) -> tuple[str, str]:
    owner = misuse.owner.name if misuse.owner.kind == "module" else index.symbol(misuse.owner).qualified_name
    return "sdk-name", f"the SDK has no {owner}.{misuse.name}; {_cure(misuse.name, index.members(misuse.owner))}"


def _keyword(index: MemberIndex, misuse: Misuse) -> tuple[str, str]:
    called, cure = index.symbol(misuse.owner).qualified_name, _cure(misuse.name, index.keywords(misuse.owner))
    return "sdk-keyword", f"{called} has no parameter {misuse.name}; {cure}"


def _deprecation(index: MemberIndex, misuse: Misuse) -> str:
    symbol = index.symbol(misuse.owner)
    what = f"the parameter {misuse.name} of {symbol.qualified_name}" if misuse.name else symbol.qualified_name
    notice = symbol.deprecated_parameters[misuse.name] if misuse.name else symbol.deprecated
    return f"{what} is deprecated; {f'the SDK says: {notice}' if notice else 'teach what replaces it'}"


def _cure(name: str, known: Iterable[str] | None) -> str:
    public = sorted(each for each in known or () if not each.startswith("_"))
    if close := difflib.get_close_matches(name, public, n=1, cutoff=0.7):
        return f"did you mean {close[0]}?"
    return f"it has {', '.join(public)}" if 0 < len(public) <= 8 else "use a name that it has"
