import json
from contextlib import closing

import pytest

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.onboarding.drafting.examples import most_used_symbols
from skilltune.onboarding.readmes import code_blocks
from skilltune.workspace import open_workspace

SDK = '''"""Tills."""
import warnings


class Till:
    """A drawer that keeps a running sum."""

    def __init__(self, opening=0):
        self.sum = opening

    def ring_up(self, price, times=1):
        """Add a price to the :class:`~abacus.Till`."""
        self.sum += price * times

    def add(self, price):
        """Put a price on the bill."""
        warnings.warn("use ring_up", DeprecationWarning)
        self.sum += price


class TillClient(Till):
    """A drawer on another machine."""

    def __init__(self, url=None):
        super().__init__(1000 if url else 0)


def total(values):
    """Adds up some numbers."""
    return sum(values)
'''
GUIDE = """\
Open a till::

    >>> import abacus
    >>> till = abacus.Till(opening=5)
    >>> till.mend()

.. note::

   .. code-block:: python

      >>> for price in (20, 30):
      ...     till.ring_up(price, times=2)
      ...     print("so far", till.sum)  # doctest: +OUR_OWN
      so far 45
      so far 105

.. literalinclude:: ../shop/day.py
"""
SCRIPT = '''"""A day in the shop, with ring_up()."""
from abacus import Till

till = Till()
for price in [11, 12]:
    till.{call}(price)  # 23 in all
print(f"took {{till.sum:4.1f}}")
'''


@pytest.fixture
def library(project):
    project.write("src/abacus/__init__.py", SDK)
    project.write("tasks.jsonl", "")
    for file in (project.root / "tests").glob("*.py"):
        file.write_text("")
    return project


def drafted(library):
    result = library.json("tasks")
    return result, [json.loads(line) for line in (library.root / "tasks.jsonl").read_text().splitlines()]


def test_a_page_and_the_script_that_it_includes_become_scripts_to_finish(library):
    library.write("docs/guide.rst", GUIDE)
    library.write("shop/day.py", SCRIPT.format(call="ring_up"))

    result, tasks = drafted(library)

    assert result["kept"] == {"docs": 1, "example": 1}
    page, script = sorted(tasks, key=lambda task: task["group"])
    # The documents' own answers are 45 and 105, and 23.
    assert (page["expected"], script["expected"]) == ("so far 51\nso far 117", "took 29.0")
    assert "Add a price to the till. Use `till`, where price is `price` and times is `2`." in page["prompt"]
    assert "till = abacus.Till(opening=" in page["prompt"]
    assert "TODO_1: A drawer that keeps a running sum.\n" in script["prompt"]
    for task in tasks:
        assert not any(word in task["prompt"] for word in ("ring_up", "mend", "in all"))
        assert "ring_up(" in task["solution"]


@pytest.mark.parametrize(
    ("call", "output", "cause"), [("add", "took 23.0", "deprecated"), ("ring_up", "took 99.0", "disagrees")]
)
def test_a_script_that_is_out_of_date_is_dropped(library, call, output, cause):
    library.write("examples/day.py", SCRIPT.format(call=call))
    library.write("examples/day.out", output)
    result, tasks = drafted(library)
    assert (tasks, result["dropped"]) == ([], {cause: 1})


def test_a_test_prints_what_it_asserted_and_keeps_its_expectation_to_itself(library):
    library.write(
        "tests/test_till.py",
        "import abacus\n\ndef test_sums():\n    till, log = abacus.Till(), []\n    wanted = [7, 15]\n"
        "    for price in (7, 8):\n        till.ring_up(price)\n        log.append(till.sum)\n"
        "        assert till.sum < 16\n    assert log == wanted\n",
    )
    _, (task,) = drafted(library)
    assert task["expected"] == "[7, 15]"
    assert not any(word in task["prompt"] for word in ("15", "16", "assert"))


def test_a_client_with_an_address_gives_way_to_an_earlier_one_and_random_data_is_seeded(library):
    blocks = [
        "import random\nfrom abacus import TillClient\nclient = TillClient()",
        "client = TillClient(url='somewhere')\nclient = TillClient('store://somewhere')",
        "client.ring_up(random.randint(100, 900))\nprint('sum', client.sum)",
    ]
    library.write("docs/start.md", "".join(f"```python\n{block}\n```\n" for block in blocks))
    _, (task,) = drafted(library)
    assert "somewhere" not in task["solution"]
    assert "random.seed(" in task["prompt"]
    assert int(task["expected"].split()[1]) < 1000


def test_symbols_are_ranked_by_use_and_generated_ones_left_out(library):
    library.write("src/abacus/till_pb2_grpc.py", "class TillServicer:\n    def ring_up(self): ...\n")
    library.write("examples/day.py", SCRIPT.format(call="ring_up"))
    library.write("README.md", "```python\ntill.ring_up(3)\n```\n")
    library.write("tests/test_total.py", "def test_it():\n    assert total([1]) == 1\n")
    with closing(CandidateEnvironment(open_workspace(library.root))) as environment:
        assert "abacus.till_pb2_grpc.TillServicer.ring_up" in environment.start.sdk.symbols
        ranked = most_used_symbols(environment)
    assert ranked[:3] == ["abacus.Till.ring_up", "abacus.Till", "abacus.total"]
    assert not any("Servicer" in name for name in ranked)


def test_a_block_inside_a_directive_ends_with_its_indentation(tmp_path):
    page = tmp_path / "page.rst"
    page.write_text(".. tab:: One\n\n   .. code-block:: python\n      :linenos:\n\n      a = 1\n\n   Then more.\n")
    assert [block.code for block in code_blocks(page)] == ["a = 1\n"]
