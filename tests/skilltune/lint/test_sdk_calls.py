"""Keywords, the attributes of results, and what is deprecated, in the skill and in its other files."""

import json

import pytest
from click.testing import CliRunner

from skilltune.cli import main
from skilltune.lint import lint_path
from skilltune.sdk import read_sdk
from skilltune.skill.api_pages import ApiPages
from tests.skilltune.lint.helpers import check, skill

SOURCE = """
import enum
from typing import TypeAlias
from pydantic import BaseModel, Field
from typing_extensions import deprecated

class Info(BaseModel, populate_by_name=True):
    size: int = Field(0, alias="length")
    on_disk: bool = Field(False, description="Deprecated: use memory.")

class Extras(BaseModel, extra="allow"): ...

class Unit(enum.Enum):
    METRE = 1

Details: TypeAlias = Info

class Shape:
    def draw(self): ...

class Circle(Shape):
    radius = 1
    def draw(self, fill=False): ...

class Client:
    def __init__(self, url=None): ...
    def info(self) -> Details: ...
    def shape(self) -> Shape: ...
    def either(self) -> Info | Shape: ...
    def query(self, vector, limit=1, **kwargs):
        assert len(kwargs) == 0
    def send(self, **options): ...
    @retrying
    def fetch(self): ...
    @deprecated("Use query.")
    def search(self): ...
    @property
    @deprecated("Use info.")
    def count(self): ...
"""


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("sdk")
    (root / "shop.py").write_text(SOURCE)
    return root


@pytest.fixture(scope="module")
def sdk(root):
    return read_sdk(root, ["shop.py"])


def fence(code):
    return f"```python\nimport shop\nclient = shop.Client()\n{code}\n```\n"


@pytest.mark.parametrize(
    ("code", "rule", "message"),
    [
        ("client.query([1], limt=2)", "sdk-keyword", "Client.query has no parameter limt; did you mean limit?"),
        ("print(shop.Client(\n    host='a'))", "sdk-keyword", "Client has no parameter host; it has url"),
        ("client.send(a=shop.Info(width=1))", "sdk-keyword", "Info has no parameter width;"),
        ("client.info().vectors", "sdk-name", "the SDK has no Info.vectors;"),
        ("shop.Unit.METER", "sdk-name", "the SDK has no Unit.METER; did you mean METRE?"),
        ("shop.Shape().radius", "sdk-name", "the SDK has no Shape.radius;"),
        ("client.search()", "deprecated", "Client.search is deprecated; the SDK says: Use query."),
        ("client.count", "deprecated", "Client.count is deprecated; the SDK says: Use info."),
        ("shop.Info(on_disk=True)", "deprecated", "the parameter on_disk of Info is deprecated;"),
    ],
)
def test_a_stale_call_is_found(sdk, code, rule, message):
    [problem] = check(skill(body=fence(code)), sdk=sdk)
    assert (problem.rule, problem.severity) == (rule, "warning" if rule == "deprecated" else "error")
    assert problem.message.startswith(message)


@pytest.mark.parametrize(
    "body",
    [
        fence("client.query(dict(a=1), limit=max(x, key=len)), client.query(a == 1, limit='b, c=1')"),
        fence("client.query(lambda a, b=1: a)"),
        fence("client.query([1],\nother = 2, more=3"),
        fence("client.send(anything=1), client.fetch(tries=3), shop.Extras(a=1).a"),
        fence("shop.Info(size=1), shop.Info(length=1).model_dump(), shop.Unit.METRE.value"),
        fence("client.shape().radius, client.shape().draw(fill=True), client.either().draw()"),
        fence("client.search()  # deprecated"),
        "```pycon\n>>> from shop import Client\n>>> Client()\nClient(state='open')\n```",
        "`shop.Client.search()` is deprecated. Do not use `shop.Client(host=...)`.",
    ],
)
def test_right_code_raises_no_alarm(sdk, body):
    assert check(skill(body=body), sdk=sdk) == []


def test_the_api_tag_marks_what_is_deprecated_and_is_not_blamed_for_it(root, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/SKILL.md.j2").write_text("---\nname: shop\ndescription: Shops.\n---\n{{ api }}\n")
    assert lint_path(tmp_path / "shop", sdk_folders=[root / "shop.py"]).problems == ()


def test_the_skills_other_files_are_checked_and_named(root, tmp_path):
    stale = fence("client.gone()")
    files = {
        "SKILL.md": "---\nname: shop\ndescription: Shops.\n---\nSee [more](more.md).\n",
        "more.md": stale,
        "references/recipes.md": stale,
        "scripts/run.py": "import shop\nshop.Client(host=1)\n",
        "CHANGELOG.md": stale,
    }
    for name, text in files.items():
        (tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "shop" / name).write_text(text)
    command = ["lint", str(tmp_path / "shop"), "--sdk", str(root / "shop.py")]
    shown, printed = CliRunner().invoke(main, command), CliRunner().invoke(main, [*command, "--json"])
    places = [(problem["file"], problem["line"]) for problem in json.loads(printed.stdout)["problems"]]
    assert places == [("more.md", 4), ("references/recipes.md", 4), ("scripts/run.py", 2)]
    assert (shown.exit_code, "shop/references/recipes.md:4: error" in shown.output) == (3, True)


def test_generated_pages_that_have_gone_stale_only_warn(root, tmp_path):
    (tmp_path / "shop.py").write_text("def gone(): ...")
    pages = ApiPages(read_sdk(tmp_path, ["shop.py"]), ["shop.gone"], ()).files({})
    (tmp_path / "shop/references/api").mkdir(parents=True)
    for name, content in (pages | {"SKILL.md": b"---\nname: shop\ndescription: Shops.\n---\nShop.\n"}).items():
        (tmp_path / "shop" / name).write_bytes(content)
    [problem] = lint_path(tmp_path / "shop", sdk_folders=[root / "shop.py"]).problems
    assert (problem.severity, problem.file) == ("warning", "references/api/shop.md")
