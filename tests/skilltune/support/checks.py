"""Checks of a function `double`, in the ways that people write tests."""

TEST = "def test_it():\n    assert double(2) == 4\n"
CASE = """\
import unittest
class T(unittest.TestCase):
    def test_it(self):
        self.assertEqual(double(2), 4)
"""
MAIN = "if __name__ == '__main__':\n    "

NEED_NO_PYTEST = {
    "a function": TEST,
    "a function that is called": f"{TEST}{MAIN}test_it()",
    "a swallowed failure": f"{TEST}try:\n    test_it()\nexcept AssertionError:\n    print('failed')",
    "a class": "class TestIt:\n    def test_it(self):\n        assert double(2) == 4",
    "a coroutine": f"async {TEST}",
    "a helper": "def test_one(x):\n    assert double(x) == 2 * x\nfor x in (1, 2):\n    test_one(x)",
    "a main function": f"import sys\ndef main():\n    return double(2) != 4\n{MAIN}sys.exit(main())",
    "a raise": "if double(2) != 4:\n    raise ValueError",
    "a mock": "from unittest import mock\n@mock.patch('os.getcwd')\ndef test_it(_):\n    assert double(2) == 4",
    "its own file": "import os\nassert os.path.samefile(os.path.dirname(__file__), '.') and double(2) == 4",
    "a future import": f"from __future__ import annotations\n{TEST}",
    "a made test": "def make(x):\n    def run():\n        assert double(x) == 2 * x\n    return run\ntest_it = make(2)",
    "a nested class": "class TestA:\n    class TestB:\n        def test_it(self):\n            assert double(2) == 4",
    "a helper that returns": "def test_mode():\n    return False\nassert double(2) == 4 and not test_mode()",
    "a patched built-in": "from unittest import mock\nwith mock.patch('builtins.input', return_value=2):\n"
    "    assert double(input()) == 4",
    "a thread": "import threading\ndef run():\n    assert double(2) == 4\n"
    "thread = threading.Thread(target=run)\nthread.start()\nthread.join()",
    "doctest": f"'''\n>>> double(2)\n4\n'''\nimport doctest\n{MAIN}doctest.testmod()",
    "unittest": CASE,
    "unittest.main": f"{CASE}{MAIN}unittest.main()",
    "unittest.main in an exit": f"{CASE}import sys\nsys.exit(unittest.main(verbosity=2))",
    "unittest.main that goes on": f"{CASE}assert unittest.main(argv=['t'], exit=False).result.wasSuccessful()",
    "a result that is dropped": f"{CASE}unittest.TextTestRunner().run(unittest.TestLoader().loadTestsFromTestCase(T))",
    "a coroutine in a plain case": CASE.replace("def", "async def"),
    "an asynchronous case": CASE.replace("def", "async def").replace(".TestCase", ".IsolatedAsyncioTestCase"),
    "a subtest": CASE.replace("self.assert", "with self.subTest(): self.assert"),
    "a skip beside a test": f"{CASE}    @unittest.skip('')\n    def test_not(self):\n        self.fail()",
    "setUpModule": CASE.replace("(2)", "(two)") + "def setUpModule():\n    global two\n    two = 2",
    "a mixin": CASE.replace("T(unittest.TestCase)", "TestIt") + "class T(TestIt, unittest.TestCase):\n    pass",
}

NEED_PYTEST = {
    "parameters": "import pytest\n@pytest.mark.parametrize('x', [0, 2])\ndef test_it(x):\n"
    "    assert double(x) == 2 * x",
    "a fixture": "from pytest import fixture\n@fixture\ndef two():\n    yield 2\nasync def test_it(two):\n"
    "    assert double(two) == 4",
    "a fixture of pytest's": "def test_it(tmp_path, capsys):\n    print(double(2))\n"
    "    assert capsys.readouterr().out == '4\\n'",
    "an asynchronous fixture": "import pytest\n@pytest.fixture\nasync def one():\n    return 1\n"
    "@pytest.fixture\nasync def two(one):\n    yield 2 * one\ndef test_it(two):\n    assert double(two) == 4",
    "a teardown": "import pytest\n@pytest.fixture(autouse=True)\ndef after():\n    yield\n    assert double(2) == 4\n"
    "def test_it():\n    pass",
    "a hook": "class TestIt:\n    def setup_method(self):\n        self.x = 2\n    def test_it(self):\n"
    "        assert double(self.x) == 4",
    "raises": "import pytest\nwith pytest.raises(TypeError):\n    double(None)",
    "marks": f"import pytest\n{TEST}@pytest.mark.skip\ndef test_not():\n    assert 0\n"
    "@pytest.mark.xfail\ndef test_known():\n    assert 0",
    "pytest.main": f"import pytest, sys\n{TEST}{MAIN}sys.exit(pytest.main([__file__, '-v']))",
    "pytest.main that is dropped": f"import pytest\n{TEST}pytest.main()",
    "unittest too": f"import pytest\n{CASE}",
}
