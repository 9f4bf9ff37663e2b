"""A copy of a skill whose frontmatter passes the specification, at the cost of what only one client reads."""

from typing import Any

from skilltune.lint import naming, rewriting
from skilltune.lint.frontmatter import KEYS, read_frontmatter, read_head
from skilltune.lint.mending import has_aliases, mend
from skilltune.lint.problem import LINE_END
from skilltune.lint.specification import check_specification
from skilltune.lint.splices import Splice, naming_it, spliced

_NEEDS_AN_AUTHOR = ("description", "too-long", "name", "name-folder")


def make_portable(text: str, *, folder_name: str) -> str:
    """The body is never changed. A valid name stays even if it is not the folder's: put the copy in one of that name.

    Unlike `--fix`, this moves the keys that a client acts on, which `check_skill` reports as `client-key`.
    """
    given = read_frontmatter(text).name or ""
    name = given if naming.is_valid(given) else naming.slug(given) or naming.slug(folder_name) or "skill"
    if not _errors(text, name):
        return text
    text = mend(text, name)
    head = read_head(text)
    if not head.text:
        newline = found[0] if (found := LINE_END.search(text)) else "\n"
        return newline.join(["---", f"name: {rewriting.scalar(name)}", "---", "", text])
    body = text[len(head.text) :]
    if not head.is_closed or (has_aliases(head.yaml) and head.yaml.count("*") > 8):
        return text  # nobody knows where the body starts, or how large the values grow once spelt out
    if _errors(text, name).difference(_NEEDS_AN_AUTHOR):
        return spliced(head, [Splice(head.start, head.end, _afresh(head.values | {"name": name}))]) + body
    return text if read_frontmatter(text).name == name else spliced(head, naming_it(head, name)) + body


def _errors(text: str, name: str) -> set[str]:
    return {problem.rule for problem in check_specification(text, name) if problem.severity == "error"}


def _afresh(values: dict[str, Any]) -> str:
    given = values.get("metadata") or {}
    metadata = dict(given) if isinstance(given, dict) else {"metadata": given}
    for key, value in values.items():
        if key not in KEYS:
            while key in metadata:
                key += "_"
            metadata[key] = value
    tools = values.get("allowed-tools")
    if isinstance(tools, list):
        values = values | {"allowed-tools": " ".join(map(rewriting.as_text, tools))}
    lines = [_line(key, values[key]) for key in KEYS if key in values and key != "metadata"]
    if metadata:
        lines += ["metadata:", *(f"  {_line(key, value)}" for key, value in metadata.items())]
    return "".join(f"{line}\n" for line in lines)


def _line(key: str, value: Any) -> str:
    return f"{rewriting.scalar(key)}: {rewriting.scalar(rewriting.as_text(value))}"
