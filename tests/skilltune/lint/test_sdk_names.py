import pytest

from skilltune.lint import check_docstring
from skilltune.sdk import read_sdk
from tests.skilltune.lint.helpers import check, skill

FILES = {
    "__init__.py": "from shop.core import Cart, Loose, Rows, open_cart\nfrom shop.price import price\nLIMIT = 3\n",
    "price.py": "def price(): ...\ndef discount(): ...\nLOW, HIGH = 1, 2\n",
    "units.py": "A = 1\nB, C = 2, 3\n",
    "lazy.py": "def __getattr__(name): ...\n",
    "starred.py": "from os.path import *\n",
    "core.py": """
class _Base:
    def close(self): ...

class Cart(_Base):
    currency: str = "EUR"
    def __init__(self): self.items = []
    def __enter__(self) -> "Cart": ...
    def add(self, item) -> "Cart": ...

class Loose:
    def __getattr__(self, name): ...

class Rows(list): ...

def open_cart() -> Cart: ...
""",
}


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    root = tmp_path_factory.mktemp("sdk")
    (root / "shop").mkdir()
    for name, source in FILES.items():
        (root / "shop" / name).write_text(source)
    return read_sdk(root, ["shop"])


def fence(code):
    return f"```python\n{code}\n```\n\n"


@pytest.mark.parametrize(
    ("body", "name", "line"),
    [
        ("Call\n`shop.gone(x: int) -> str`.", "shop.gone", 7),
        ("`shop.Cart.gone`", "Cart.gone", 6),
        ("`shop.core.gone`", "shop.core.gone", 6),
        ("Do not forget `shop.gone`.", "shop.gone", 6),
        (fence("from shop import (\n    Cart,\n    gone as g,\n)"), "shop.gone", 9),
        (fence("from shop.gone import x"), "shop.gone", 7),
        (fence("from shop.price import gone"), "shop.price.gone", 7),
        (fence("import os, shop.gone"), "shop.gone", 7),
        (fence("import shop as s") + fence("if <condition>:\n    s.gone(..., "), "shop.gone", 12),
        (fence(">>> cart = shop.open_cart()\n>>> cart.gone()"), "Cart.gone", 8),
        (fence("cart = shop.Cart()\ncart = cart.add(1)\ncart.gone()"), "Cart.gone", 9),
        (fence("from shop.core import Cart\n(Cart()\n  .add(f(')'))\n  .gone())"), "Cart.gone", 10),
        (fence("with shop.Cart() as cart:\n    cart.gone()"), "Cart.gone", 8),
        (fence("cart = shop.Cart()\nif cart.gone: x = 1"), "Cart.gone", 8),
        ("1. Step\n\n   ```\n   shop.gone()\n   ```", "shop.gone", 9),
    ],
)
def test_a_name_that_the_sdk_lacks_is_an_error(sdk, body, name, line):
    [problem] = check(skill(body=body), sdk=sdk)
    assert (problem.rule, problem.severity, problem.line) == ("sdk-name", "error", line)
    assert f"no {name};" in problem.message


@pytest.mark.parametrize(
    "body",
    [
        "`Cart.gone()`",
        fence("cart = shop.Cart()") + fence("cart.gone()"),
        fence("# Wrong:\nshop.gone()"),
    ],
)
def test_a_name_that_may_be_another_librarys_or_wrong_on_purpose_is_a_warning(sdk, body):
    assert [problem.severity for problem in check(skill(body=body), sdk=sdk)] == ["warning"]


@pytest.mark.parametrize(
    "body",
    [
        "`shop.py`, `shop.readthedocs.io`, `shop.example.com/docs`, `my.shop.x`, `src/shop.x`, `shop.egg-info`, shop.x",
        "`shop.LIMIT.real`, `shop.__version__`, `shop.lazy.x`, `shop.starred.join`, `shop.open_*`, `shop.*`",
        "There is no `shop.search` or `shop.find`. `shop.old()` was removed.",
        fence("from shop.price import discount, HIGH\nfrom shop.units import C"),
        fence("shop.price()  # not shop.cost\nprint('shop.cost')"),
        fence("cart = shop.Cart()\ncart.items, cart.currency, cart.close()\ncart.note = 1\ncart.note"),
        fence("shop.Loose().x\nshop.Rows().append(1)"),
        fence("cart = shop.Cart()\ncart = other()\ncart.x"),
        fence("cart = shop.Cart()\ndef f(cart):\n    cart.x"),
        fence("cart = shop.Cart().items[0]\ncart.x"),
        fence("shop = connect()\nshop.x"),
        fence("for shop in shops:\n    shop.x"),
        fence("from other import Cart\nCart.x"),
        "```js\nshop.x()\n```",
    ],
)
def test_no_false_alarm(sdk, body):
    assert check(skill(body=body), sdk=sdk) == []


def test_a_docstring_is_checked_and_the_cure_names_the_nearest(sdk):
    [problem] = check_docstring("Opens.\n\n>>> shop.opencart()\n\nCosts $1; see `shop.Cart`.", sdk)
    assert (problem.line, problem.message) == (3, "the SDK has no shop.opencart; did you mean open_cart?")


def test_a_class_in_newer_syntax_is_judged_too(tmp_path):
    (tmp_path / "boxes").mkdir()
    (tmp_path / "boxes/__init__.py").write_text("class Box[T]:\n    def open(self) -> T: ...\n")
    problems = check(skill(body=fence("import boxes\nboxes.Box().opne()")), sdk=read_sdk(tmp_path, ["boxes"]))
    assert [problem.message for problem in problems] == ["the SDK has no Box.opne; did you mean open?"]
