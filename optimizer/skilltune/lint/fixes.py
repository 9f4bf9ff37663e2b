"""The fixes of `lint --fix`.

Each replaces a few lines of the frontmatter, loses nothing, and keeps clients' behaviour.
"""

from collections.abc import Iterator

import yaml

from skilltune.lint.specification import is_client_key, is_typed, is_valid_name, meant_key, nearest_name
from skilltune.lint.strict_yaml import yaml_fault
from skilltune.lint.yaml_edits import (
    Splice,
    in_block_style,
    indented,
    removing,
    replacing,
    setting_name,
    spliced,
    value_as_text,
    with_text,
    with_value,
)
from skilltune.skill.document import LINE_END
from skilltune.skill.frontmatter import KEYS, REQUIRED_KEYS, RawFrontmatter, read_raw_frontmatter
from skilltune.skill.yaml_entries import UNREADABLE, YamlEntry, load


def fix_frontmatter(text: str, folder_name: str) -> str:
    """The text of a SKILL.md with every safe fix applied."""
    text = text.removeprefix("\ufeff")
    raw = read_raw_frontmatter(text)
    if not raw.is_closed:
        return text
    body = text[len(raw.text) :]
    raw = read_raw_frontmatter(raw.text.lstrip())
    is_json = raw.yaml.lstrip().startswith("{")
    if is_json or has_aliases(raw.yaml) or (raw.yaml.strip() and not raw.entries):
        return raw.text + body  # no key can be rewritten alone
    tried = {raw.text}
    while fixed_text := next(
        (new for fix in _fixes(raw, folder_name) if (new := spliced(raw, fix)) not in tried), None
    ):
        tried.add(fixed_text)
        raw = read_raw_frontmatter(fixed_text)
    return raw.text + body


def has_aliases(source: str) -> bool:
    try:
        return load(source) is not None and any(isinstance(token, yaml.AliasToken) for token in yaml.scan(source))
    except UNREADABLE:
        return False


def _is_read_by_clients(entry: YamlEntry) -> bool:
    """Whether an ordinary YAML parser reads it alone as it stands."""
    return not (entry.is_loose or yaml_fault(entry.source, is_strict=False) or "---" in entry.source)


def _fixes(raw: RawFrontmatter, folder_name: str) -> Iterator[list[Splice]]:
    values = raw.values
    for number, entry in enumerate(raw.entries):
        if any(entry[:2] == earlier[:2] for earlier in raw.entries[:number]) and not entry.comments:
            yield [removing(raw, entry)]
        elif entry.key.lower() in REQUIRED_KEYS and entry.key.lower() not in values:
            yield [replacing(entry, LINE_END.sub("\n", entry.source).replace(entry.key, entry.key.lower(), 1))]
        elif entry.key in KEYS:
            yield from _syntax(raw, entry)
        elif is_client_key(entry.key, entry.value) and not _is_read_by_clients(entry):
            yield from _rewrite_value(entry)
    keys = [entry.key for entry in raw.entries]
    for entry in raw.entries:
        is_inert = not (entry.key in KEYS or is_client_key(entry.key, entry.value) or meant_key(entry.key, values))
        if is_inert and keys.count(entry.key) == 1 and keys.count("metadata") < 2:
            yield from _move_under_metadata(raw, entry)
    name = values.get("name", "")
    if isinstance(name, str) and is_valid_name(folder_name) and not is_valid_name(name.strip()):
        is_absent = not name.strip() and not any(meant_key(key, values) == "name" for key in values)
        if is_absent or nearest_name(name) == folder_name:
            yield setting_name(raw, folder_name)


def _syntax(raw: RawFrontmatter, entry: YamlEntry) -> Iterator[list[Splice]]:
    if entry.key == "metadata" and (children := entry.children()):
        for child in children:
            if "\t" in child.indent:
                yield [replacing(each, LINE_END.sub("\n", each.source).expandtabs(2)) for each in children]
            elif is_typed(child) and child.value[-1].isdigit():  # installers act on `true` and `false`
                yield [replacing(child, with_text(child, child.value, child.indent))]
            else:
                yield from _rewrite_value(child)
    elif entry.key in ("metadata", "allowed-tools") and entry.value in ([], {}) and not entry.comments:
        yield [removing(raw, entry)]
    elif entry.key in KEYS and entry.key != "metadata" and is_typed(entry) and entry.value not in ("null", "~"):
        yield [replacing(entry, with_text(entry, entry.value, entry.indent))]
    else:
        yield from _rewrite_value(entry)


def _rewrite_value(entry: YamlEntry) -> Iterator[list[Splice]]:
    if _is_sound(entry) or not _is_understood(entry):
        return
    if entry.is_loose and entry.key not in KEYS and entry.value in ("true", "false"):
        written = with_value(entry, entry.value, entry.indent)  # in quotes it would be no switch
    elif isinstance(entry.value, str):
        written = with_text(entry, entry.value, entry.indent)
    else:
        written = in_block_style(entry, entry.indent)
    if not yaml_fault(written) and "---" not in written and load(written) == {entry.key: entry.value}:
        yield [replacing(entry, written)]


def _move_under_metadata(raw: RawFrontmatter, entry: YamlEntry) -> Iterator[list[Splice]]:
    metadata = raw.entry("metadata")
    siblings = metadata.children() if metadata else []
    if not _is_understood(entry) or (metadata and metadata.value and not siblings):
        return
    if any(sibling.key == entry.key for sibling in siblings):
        if any(sibling[:2] == entry[:2] for sibling in siblings) and not entry.comments:
            yield [removing(raw, entry)]
        return
    indent = siblings[0].indent if siblings else entry.indent + "  "
    if isinstance(entry.value, str) and entry.value and _is_sound(entry) and not is_typed(entry):
        written = indented(entry, indent)
    else:
        written = with_text(entry, value_as_text(entry.value), indent)
    if metadata is None:
        yield [replacing(entry, f"{entry.indent}metadata:\n{written}")]
    elif siblings or not metadata.written.strip():
        yield [removing(raw, entry), Splice(metadata.end, metadata.end, f"\n{written}")]


def _is_sound(entry: YamlEntry) -> bool:
    return not (entry.is_loose or yaml_fault(entry.source) or "---" in entry.source)


def _is_understood(entry: YamlEntry) -> bool:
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
