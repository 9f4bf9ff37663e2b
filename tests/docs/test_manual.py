"""The manual covers every command and setting, and all that it points to exists."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from skilltune.cli import main
from skilltune.workspace import Config

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
SOURCE_FOLDERS = ["optimizer", "benchmarks", "evals", "scripts", "sdk_variants", "skills_templates", ".ci"]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def anchors(page):
    """Those that GitHub makes of the page's headings."""
    parsed = tokens(page)
    titles = [parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    targets = [child.attrs.get("href") or child.attrs.get("src") for child in inline]
    return [target for target in targets if target and "://" not in target]


def resolves(link, page):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    return target.exists() and (not anchor or anchor in anchors(target))


def sections(name):
    _, *parts = re.split(r"(?m)^## (.+)\n", (DOCS / name).read_text())
    return dict(zip(parts[::2], parts[1::2], strict=True))


def options(command):
    return {option for param in command.params for option in param.opts if option.startswith("-")}


def tables(schema, definitions, name=""):
    """Each table of skilltune.toml with its keys, by its dotted name."""
    for choice in schema.get("anyOf", [schema]):
        keys = definitions.get(choice.get("$ref", "").rpartition("/")[2], choice).get("properties", {})
        if keys:
            yield name, set(keys)
        for key, inner in keys.items():
            yield from tables(inner, definitions, f"{name}.{key}".lstrip("."))


@each_page
def test_links_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(ROOT / "README.md")}
    assert set(PAGES[1:]) - linked == set()


def test_pages_that_the_source_names_exist():
    below = [file for folder in SOURCE_FOLDERS for file in (ROOT / folder).rglob("*")]
    files = [*ROOT.glob("*.toml"), *ROOT.glob("*.txt"), *(f for f in below if f.is_file() and f.suffix != ".pyc")]
    texts = (file.read_text(errors="replace") for file in files)
    named = {link for text in texts for link in re.findall(r"(?<![\w/])docs/[\w-]+\.(?:md|png)(?:#[\w-]+)?", text)}
    assert named
    assert {link for link in named if not resolves(link, ROOT / "README.md")} == set()


@each_page
def test_the_benchmarks_and_scripts_that_it_names_exist(page):
    text = page.read_text()
    paths = re.findall(r"\b(?:benchmarks/[\w/]+\.py|(?<=`)scripts/[\w-]+)", text)
    modules = [module.replace(".", "/") for module in re.findall(r"python -m ([a-z_.]+)(?![\w.])", text)]
    modules = [
        path.replace("task_session", "optimizer/skilltune/agents/program/inside/task_session") for path in modules
    ]
    assert [path for path in paths if not (ROOT / path).exists()] == []
    assert [path for path in modules if not ((ROOT / path).exists() or (ROOT / f"{path}.py").exists())] == []


@pytest.mark.parametrize("name", main.commands)
def test_a_commands_section_has_its_usage_and_exactly_its_options(name):
    section = sections("commands.md")[name]
    assert re.match(rf"\n    skilltune {name}\b.*\n\n\S", section)
    assert "JSON" in section
    listed = re.findall(r"`(--?[a-z][\w-]*)", "".join(re.findall(r"(?m)^- .*(?:\n  .*)*", section)))
    assert set(listed) == options(main.commands[name]) - {"--json"}


@each_page
def test_the_commands_that_it_shows_take_their_options(page):
    for line in re.findall(r"(?m)(?:^[ $]*|`|run: )skilltune ([a-z]+ -[^`\n#]*)", page.read_text()):
        name, *words = shlex.split(line)
        assert {word for word in words if word.startswith("--")} <= options(main.commands[name]), line


def test_each_setting_is_in_its_tables_section():
    documented = sections("configuration.md")
    model_keys = documented["[agent]"].partition("### Model keys")[2]
    schema = Config.model_json_schema()
    found = dict(tables(schema, schema["$defs"]))
    assert {"skill", "judge", "sandbox.service"} <= set(found)
    for table, keys in found.items():
        text = documented.get(f"[{table}]", "") + (model_keys if "model" in keys or table.endswith("price") else "")
        own_keys = {key for key in keys if f"{table}.{key}".lstrip(".") not in found}
        assert {key for key in own_keys if f"`{key}`" not in text} == set(), table


@each_page
def test_the_settings_that_it_shows_are_valid(page):
    for example in [token.content for token in tokens(page) if token.info == "toml"]:
        shown = tomllib.loads(example)
        if "tool" not in shown:  # which is of pyproject.toml
            Config.model_validate({"skill": {"path": "skill"}, "evals": {"tasks": "tasks.jsonl"}} | shown)
