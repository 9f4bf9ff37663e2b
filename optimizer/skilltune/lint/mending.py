"""The safe fixes. Each replaces a few lines of the frontmatter, loses nothing, and changes nothing that clients do."""

from collections.abc import Iterator

import yaml

from skilltune.lint import naming, rewriting
from skilltune.lint.entries import UNREADABLE, Entry, load
from skilltune.lint.frontmatter import KEYS, REQUIRED_KEYS, Head, read_head
from skilltune.lint.keys import is_client_key, meant_key
from skilltune.lint.problem import LINE_END
from skilltune.lint.specification import is_typed
from skilltune.lint.splices import Splice, naming_it, removing, replacing, spliced
from skilltune.lint.strict_yaml import yaml_fault


def mend(text: str, folder_name: str) -> str:
    text = text.removeprefix("\ufeff")
    head = read_head(text)
    if not head.is_closed:
        return text
    body = text[len(head.text) :]
    head = read_head(head.text.lstrip())
    is_json = head.yaml.lstrip().startswith("{")
    if is_json or has_aliases(head.yaml) or (head.yaml.strip() and not head.entries):
        return head.text + body  # no key can be rewritten alone
    tried = {head.text}
    while mended := next((new for fix in _fixes(head, folder_name) if (new := spliced(head, fix)) not in tried), None):
        tried.add(mended)
        head = read_head(mended)
    return head.text + body


def has_aliases(source: str) -> bool:
    try:
        return load(source) is not None and any(isinstance(token, yaml.AliasToken) for token in yaml.scan(source))
    except UNREADABLE:
        return False


def _is_read_by_clients(entry: Entry) -> bool:
    """Whether an ordinary YAML parser reads it alone as it stands."""
    return not (entry.is_loose or yaml_fault(entry.source, is_strict=False) or "---" in entry.source)


def _fixes(head: Head, folder_name: str) -> Iterator[list[Splice]]:
    values = head.values
    for number, entry in enumerate(head.entries):
        if any(entry[:2] == earlier[:2] for earlier in head.entries[:number]) and not entry.comments:
            yield [removing(head, entry)]
        elif entry.key.lower() in REQUIRED_KEYS and entry.key.lower() not in values:
            yield [replacing(entry, LINE_END.sub("\n", entry.source).replace(entry.key, entry.key.lower(), 1))]
        elif entry.key in KEYS:
            yield from _syntax(head, entry)
        elif is_client_key(entry.key, entry.value) and not _is_read_by_clients(entry):
            yield from _respell(entry)
    keys = [entry.key for entry in head.entries]
    for entry in head.entries:
        is_inert = not (entry.key in KEYS or is_client_key(entry.key, entry.value) or meant_key(entry.key, values))
        if is_inert and keys.count(entry.key) == 1 and keys.count("metadata") < 2:
            yield from _move_under_metadata(head, entry)
    name = values.get("name", "")
    if isinstance(name, str) and naming.is_valid(folder_name) and not naming.is_valid(name.strip()):
        is_absent = not name.strip() and not any(meant_key(key, values) == "name" for key in values)
        if is_absent or naming.slug(name) == folder_name:
            yield naming_it(head, folder_name)


def _syntax(head: Head, entry: Entry) -> Iterator[list[Splice]]:
    if entry.key == "metadata" and (children := entry.children()):
        for child in children:
            if "\t" in child.indent:
                yield [replacing(each, LINE_END.sub("\n", each.source).expandtabs(2)) for each in children]
            elif is_typed(child) and child.value[-1].isdigit():  # installers act on `true` and `false`
                yield [replacing(child, rewriting.with_text(child, child.value, child.indent))]
            else:
                yield from _respell(child)
    elif entry.key in ("metadata", "allowed-tools") and entry.value in ([], {}) and not entry.comments:
        yield [removing(head, entry)]
    elif entry.key in KEYS and entry.key != "metadata" and is_typed(entry) and entry.value not in ("null", "~"):
        yield [replacing(entry, rewriting.with_text(entry, entry.value, entry.indent))]
    else:
        yield from _respell(entry)


def _respell(entry: Entry) -> Iterator[list[Splice]]:
    if _is_sound(entry) or not _is_understood(entry):
        return
    if entry.is_loose and entry.key not in KEYS and entry.value in ("true", "false"):
        written = rewriting.with_value(entry, entry.value, entry.indent)  # in quotes it would be no switch
    elif isinstance(entry.value, str):
        written = rewriting.with_text(entry, entry.value, entry.indent)
    else:
        written = rewriting.in_block_style(entry, entry.indent)
    if not yaml_fault(written) and "---" not in written and load(written) == {entry.key: entry.value}:
        yield [replacing(entry, written)]


def _move_under_metadata(head: Head, entry: Entry) -> Iterator[list[Splice]]:
    metadata = head.entry("metadata")
    siblings = metadata.children() if metadata else []
    if not _is_understood(entry) or (metadata and metadata.value and not siblings):
        return
    if any(sibling.key == entry.key for sibling in siblings):
        if any(sibling[:2] == entry[:2] for sibling in siblings) and not entry.comments:
            yield [removing(head, entry)]
        return
    indent = siblings[0].indent if siblings else entry.indent + "  "
    if isinstance(entry.value, str) and entry.value and _is_sound(entry) and not is_typed(entry):
        written = rewriting.indented(entry, indent)
    else:
        written = rewriting.with_text(entry, rewriting.as_text(entry.value), indent)
    if metadata is None:
        yield [replacing(entry, f"{entry.indent}metadata:\n{written}")]
    elif siblings or not metadata.written.strip():
        yield [removing(head, entry), Splice(metadata.end, metadata.end, f"\n{written}")]


def _is_sound(entry: Entry) -> bool:
    return not (entry.is_loose or yaml_fault(entry.source) or "---" in entry.source)


def _is_understood(entry: Entry) -> bool:
    """Whether its value holds all that was written. An anchor, a tag or a repeated key would be lost."""
    if entry.is_loose:
        return isinstance(entry.value, str) or (isinstance(entry.value, list) and "#" not in entry.source)
    tokens = list(yaml.scan(entry.source))
    keys = sum(isinstance(token, yaml.KeyToken) for token in tokens)
    is_marked = any(isinstance(token, yaml.AnchorToken | yaml.TagToken) for token in tokens)
    return not is_marked and keys == _count_keys({entry.key: entry.value})


def _count_keys(value: object) -> int:
    if isinstance(value, dict):
        return len(value) + sum(map(_count_keys, value.values()))
    return sum(map(_count_keys, value)) if isinstance(value, list) else 0
