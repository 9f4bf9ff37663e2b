import pytest

from skilltune.models import Message
from skilltune.proposers.base import Brief, Case
from skilltune.proposers.errors import ApiErrorsProposer, ErrorsProposer
from skilltune.proposers.examples import DocstringExamplesProposer
from skilltune.proposers.wrong_guesses import Guess, closest_variant, wrong_guesses
from skilltune.sdk import read_sdk
from skilltune.skill import Start
from skilltune.store import Rollout
from skilltune.store.run_records import ProposalResult
from skilltune.tasks import Task
from skilltune.workspace import Scope

SHOP = '''"""A shop."""

from collections.abc import Iterator

from shop import tools

__all__ = ["Store", "tools"]


class Shelf:
    def insert(self, item: dict) -> "Shelf":
        """Adds one."""
        return self

    def find(self, text: str, *, count: int = 10, tags: list[str] | None = None, grade: str = "") -> Iterator[dict]:
        """Searches."""
        yield {}


class Store:
    def __init__(self, path: str, mode: str) -> None:
        self.path = path

    def __getitem__(self, name: str) -> Shelf:
        return Shelf()
'''
OPEN = "import shop\nshelf = shop.Store('p', 'r')['a']\n"


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    root = tmp_path_factory.mktemp("sdk")
    (root / "shop").mkdir()
    (root / "shop/__init__.py").write_text(SHOP)
    (root / "shop/tools.py").write_text('def tidy(text):\n    """Tidies."""\n    return text\n')
    return read_sdk(root, ["shop"])


def failure(code, solution=None, error="", task="t"):
    said = [Message(role=role, content=text) for role, text in (("system", ""), ("user", ""), ("user", error))]
    rollout = Rollout(
        task=task, candidate="c", phase="measure", status="failed", score=0, code=(code,), transcript=said
    )
    return Case(task=Task(id=task, prompt="p", expected=1, solution=solution), rollout=rollout)


@pytest.mark.parametrize(
    ("code", "solution", "error", "guess"),
    [
        ("shelf.add({})", "shelf.insert({})", "", ("name", "shop.Shelf", "add", "shop.Shelf.insert", "", True)),
        ("shelf.finds('a', 1, 2)", None, "", ("name", "shop.Shelf", "finds", "shop.Shelf.find", "", False)),
        ("shelf.upsert({})", None, "", ("name", "shop.Shelf", "upsert")),
        ("shelf.find('a', amount=3)", None, "", ("keyword", "shop.Shelf.find", "amount")),
        ("from shop import tidy", None, "", ("name", "shop", "tidy", "shop.tools.tidy", "", True)),
        ("f().zap()", None, "AttributeError: 'Shelf' object has no attribute 'zap'", ("name", "shop.Shelf", "zap")),
        ("shelf.find('a', limit=3)", "shelf.find('a', count=3)", "", ("keyword", "shop.Shelf.find", "limit", "count")),
        ("shelf.find(query='a')", None, "", ("keyword", "shop.Shelf.find", "query", "text")),
        ("shelf.find('a', zzz=1)", None, "", ("keyword", "shop.Shelf.find", "zzz")),
        ("shelf.insert(pk='id')", "shelf.insert({})", "", ("keyword", "shop.Shelf.insert", "pk")),
        ("shop.Store('p')", "", "", ("missing", "shop.Store", "", "", "mode")),
        ("shelf.find('a', tags='x')", None, "", ("shape", "shop.Shelf.find", "one", "many", "tags")),
        ("rows = [{}]\nshelf.insert(rows)", None, "", ("shape", "shop.Shelf.insert", "many", "one", "item")),
        (
            "shelf.find('a', grade='Moderate')",
            "shelf.find('a', grade='moderate')",
            "",
            ("value", "shop.Shelf.find", "Moderate", "moderate", "grade"),
        ),
        (
            "hits = shelf.find('a')\nhits[0]",
            None,
            "TypeError: 'generator' object is not subscriptable",
            ("result", "shop.Shelf.find", "[]", "generator"),
        ),
        (
            "[hit.name for hit in shelf.find('a')]",
            None,
            "AttributeError: 'dict' object has no attribute 'name'",
            ("item", "shop.Shelf.find", "name", "dict"),
        ),
        ("import sdk", None, "ModuleNotFoundError: No module named 'sdk'", ("import", "shop", "sdk")),
        ("Store('p', 'r')", None, "NameError: name 'Store' is not defined", ("import", "shop.Store")),
    ],
)
def test_reads_what_the_agent_expected(sdk, code, solution, error, guess):
    case = failure(OPEN + code, None if solution is None else OPEN + solution, error)
    assert {found._replace(candidates=()) for found in wrong_guesses(sdk, case)} == {Guess(*guess)}


@pytest.mark.parametrize(
    "code",
    [
        "shelf.find(*args, **options)",
        "shop.Store('p', 'r').path.upper()",
        "shelf = []\nshelf.append(1)\nshelf.insert(0, 1, 2)",
        "shelf.find('CVE-2024-1', tags=['x'])",
        "def broken(:",
        pytest.param("x = 1" + "+1" * 500, id="deep"),
    ],
)
def test_blames_the_sdk_for_nothing_else(sdk, code):
    assert wrong_guesses(sdk, failure(OPEN + code, OPEN + "shelf.find('CVE-2024-2')")) == set()


@pytest.mark.parametrize(
    ("wrong", "name", "is_meant"),
    [
        ("groupby", "group_by", True),
        ("readCsv", "read_csv", True),
        ("create_tabel", "create_table", True),
        ("col_names", "column_names", True),
        ("get_rows", "rows", True),
        ("by_id", "row_by_id", True),
        ("delete_all", "enable_wal", False),
        ("delete_foreign_key", "resolve_foreign_keys", False),
        ("disable_fts", "enable_fts", False),
        ("min_results", "max_results", False),
        ("unlock", "lock", False),
        ("_", "rows", False),
    ],
)
def test_a_like_name_has_the_same_words_and_not_just_the_same_letters(wrong, name, is_meant):
    assert closest_variant(wrong, [name]) == (name if is_meant else None)


def proposals(sdk, scope, cases, elsewhere=()):
    start = Start(skill_file="SKILL.md.j2", source="{{ api }}\n", sdk=sdk, max_tokens=2000)
    proposers = [ApiErrorsProposer(start)] * scope.signatures + [ErrorsProposer(start, scope, agent_tries_again=True)]
    brief = Brief(
        candidate=start.candidate, failures=cases, other_failures=elsewhere, successes=(), untried=(), earlier=()
    )
    verdicts = []
    for proposer in proposers:
        while edit := proposer.propose(brief.model_copy(update={"earlier": verdicts})):
            verdicts.append(ProposalResult(trial=0, proposer="errors", edit=edit, outcome="pruned", detail=""))
            start.build([edit])
    return [verdict.edit.reason.partition(" (guessed")[0] for verdict in verdicts]


def test_the_dearest_guess_comes_first_and_its_cheapest_cure(sdk):
    limit = [failure(OPEN + "shelf.find('a', limit=3)", OPEN + "shelf.find('a', count=3)", task=t) for t in "ab"]
    add = [failure(OPEN + "shelf.add({})", OPEN + "shelf.insert({})", task=t) for t in "cde"]
    assert proposals(sdk, Scope(signatures=True), [*limit, add[0]], add[1:]) == [
        "Accept `add` as another name for shop.Shelf.insert",
        "Accept `limit` as another name for `count` in shop.Shelf.find",
        "Point from shop.Shelf.add to shop.Shelf.insert in the error",
        "Say in the skill: `shop.Shelf` has no `add`: use `shop.Shelf.insert`",
        "Say in shop.Shelf.find: Takes `count=`, not `limit=`",
        "Say in the skill: `shop.Shelf.find` takes `count=`, not `limit=`",
    ]
    assert len(proposals(sdk, Scope(skill=False), [*limit, *add])) == 1


def test_no_default_is_proposed_whatever_the_tasks_pass(sdk):
    cases = [failure("shop.Store('p')", "shop.Store('p', 'r')", task=task) for task in "abc"]
    assert proposals(sdk, Scope(signatures=True), cases) == [
        "Say in shop.Store: Needs `mode`",
        "Say in the skill: `shop.Store` needs `mode`",
    ]


@pytest.mark.parametrize(
    ("code", "solution", "tasks", "meanings"),
    [
        ("shelf.look('a')", None, "ab", ["shop.Shelf.find", "shop.Shelf.insert"]),
        ("shelf.look('a')", "shelf.find('a')", "ab", ["shop.Shelf.find"]),
        ("shelf.look('a')", None, "a", []),
        ("shelf.look('a', count=1)", None, "a", ["shop.Shelf.find"]),
        ("shelf.find('a', amount=3)", None, "ab", ["`count` in shop.Shelf.find", "`tags` in shop.Shelf.find"]),
        ("shop.Store('p', flags='r')", None, "a", ["`mode` in shop.Store"]),
    ],
)
def test_what_no_solution_explains_is_offered_each_meaning_that_fits(sdk, code, solution, tasks, meanings):
    def offered(**rollout):
        cases = [failure(OPEN + code, solution and OPEN + solution, task=task) for task in tasks]
        cases = [case.model_copy(update={"rollout": case.rollout.model_copy(update=rollout)}) for case in cases]
        reasons = proposals(sdk, Scope(signatures=True), cases)
        return [reason.partition("name for ")[2] for reason in reasons if reason.startswith("Accept")]

    assert offered() == meanings
    assert offered(replayable=False) == (meanings if solution else [])


def test_one_task_does_not_make_an_unlike_name_an_alias(sdk):
    def reasons(name):
        return proposals(sdk, Scope(signatures=True), [failure(f"{OPEN}shelf.{name}({{}})", OPEN + "shelf.insert({})")])

    assert (reasons("get_row"), reasons("insert_row")) == (
        [],
        ["Accept `insert_row` as another name for shop.Shelf.insert"],
    )


def test_an_example_goes_on_a_method_and_not_on_the_brackets_before_it(sdk):
    start = Start(skill_file="SKILL.md.j2", source="{{ api }}\n", sdk=sdk, max_tokens=2000)
    case = failure("", "import shop\nstore = shop.Store('p', 'r')\nstore['a'].insert({})\nprint(store['a'])")
    brief = Brief(candidate=start.candidate, failures=(case,), successes=(), untried=(), earlier=())
    assert DocstringExamplesProposer(start).propose(brief).changes[0].symbol == "shop.Shelf.insert"
