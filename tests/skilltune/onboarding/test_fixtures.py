import ast
from pathlib import PurePosixPath

import pytest

from skilltune.onboarding.drafting.examples import read_tests
from skilltune.onboarding.drafting.snippets import snippets_in

CONFTEST = """
@pytest.fixture(params=["memory", "file"])
def shop(request, stock):
    if request.param == "file":
        made = Shop("file")
    else:
        made = Shop(request.param)
    made.fill(stock)
    yield made
    made.close()

@pytest.fixture
def stock():
    return [1]
"""


@pytest.mark.parametrize(
    ("test", "before"),
    [
        ("def test_it(shop): assert shop.size() == 2", "stock = [1]; shop = Shop('memory'); shop.fill(stock)"),
        (
            "@fixture\ndef stock(): return [2]\ndef test_it(stock, shop): assert shop.size() == 2",
            "stock = [2]; shop = Shop('memory'); shop.fill(stock)",
        ),
        (
            "class T(TestCase):\n def setUp(self): self.shop = Shop()\n"
            " def test_it(self): self.assertEqual(self.shop.size(), 2)",
            "shop = Shop()",
        ),
    ],
)
def test_a_test_is_read_with_what_is_prepared_for_it(tmp_path, test, before):
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "test_shop.py").write_text(test)
    files = {file.name: file for file in tmp_path.iterdir()}
    snippet = next(snippets_in(next(read_tests(PurePosixPath("test_shop.py"), files))))
    assert ("; ".join(map(ast.unparse, snippet.before)), ast.unparse(snippet.expression)) == (before, "shop.size()")
