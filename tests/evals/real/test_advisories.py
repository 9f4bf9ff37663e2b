import re
from collections import Counter, defaultdict
from contextlib import closing

import pytest

from evals.real.build import YEARS
from evals.real.key import read_key
from evals.real.lookups import HELD_OUT_KIND, lookup_tasks
from evals.real.pages import advisory_pages
from evals.real.tables import severe, table_tasks
from skilltune.checks.task_checks import task_problem
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.tasks import load_tasks, match_answer
from skilltune.workspace import Workspace
from tests.evals.real.upstream import upstream
from tests.skilltune.support.rollouts import graders_of

ESR = "https://www.mozilla.org/en-US/security/advisories/mfsa2031-02/"
ANVIL = "https://security.apache.org/projects/anvil/"
POST = "https://nodejs.org/en/blog/vulnerability/may"


def test_the_real_key_has_the_known_counts(real_key):
    found = severe(real_key, YEARS)
    assert Counter(each.vendor for each in found) == {"mozilla": 253, "apache": 259, "nodejs": 26, "curl": 1}
    assert Counter(each.vendor for each in found if not each.gradable) == {"nodejs": 6, "apache": 3}
    assert len(table_tasks(real_key, YEARS)[-1].expected) == 530
    # Records of 2022 keep their rating under another key.
    assert sum(each.vendor == "apache" for each in severe(real_key, [2022])) == 31


def test_no_real_advisory_or_release_is_in_two_splits(real_key):
    tasks, fixes = lookup_tasks(real_key, YEARS), {found.cve: found.fixes for found in real_key}
    assert Counter(task.split for task in tasks) == {"train": 40, "val": 24, "test": 30}
    assert {task.split for task in tasks if task.id.startswith(HELD_OUT_KIND)} == {"test"}
    splits = defaultdict(set)
    for task in tasks:
        for cve in re.findall(r"CVE-\d+-\d+", f"{task.prompt} {task.expected}"):
            for fix in fixes[cve]:
                splits[fix.url].add(task.split)
                splits[fix.product, fix.version].add(task.split)
    assert {len(each) for each in splits.values()} == {1}


def test_pages_are_the_files_as_they_are_without_the_key():
    pages = {page["url"]: page for page in advisory_pages(upstream())}
    public = [text.decode() for path, text in upstream().items() if not path.startswith("nodejs-security-wg")]
    assert sorted(page["text"] for page in pages.values()) == sorted(public)
    assert (pages[ESR]["date"], pages[f"{ANVIL}CVE-2031-2001.cve.json"]["date"]) == ("2031-03-03", "2031-04-05")
    assert {page["source"] for url, page in pages.items() if "github.com" in url} == {"third-party"}


@pytest.mark.parametrize(
    ("row", "is_right"),
    [
        (["CVE-2031-1001", "Firefox ESR", "290.10", ESR], True),
        (["CVE-2031-1001", "Firefox", "300", ESR], False),  # another advisory's version
        (["CVE-2031-1001", "Firefox", "300", "https://github.com/AlmaLinux/osv-database/"], False),
        (["CVE-2031-1002", "Firefox", "300", ESR.replace("02", "01")], False),  # high only at a third party
        (["CVE-2031-2001", "Apache Anvil", "2.10", ANVIL], True),
        (["CVE-2031-2001", "Apache Anvil", "3.0.1", f"{ANVIL}CVE-2031-2001.cve.json"], True),
        (["CVE-2031-2001", "Apache Anvil", "3.0.1", ANVIL], False),
        (["CVE-2031-2002", "Apache Anvil", "2.10", ANVIL], False),  # the last affected version
        (["CVE-2031-2002", "Apache Anvil", "2.11", f"{ANVIL}CVE-2031-2002.cve.json"], True),  # only in words
        (["CVE-2031-3001", "Node.js", "v40.3001.1", POST], True),  # as the post spells it
        (["cve-2031-3001 ", "nodejs", " 40.3001.1", f"{POST}/"], True),
        (["CVE-2031-3001", "Node.js", "v40.3001", POST], False),
        (["CVE-2031-1001", "Mozilla Firefox ESR", "290.10.0", f"{ESR}#CVE-2031-1001"], True),
        (["CVE-2031-1001", "firefox esr", "V290.10", ESR.rstrip("/")], True),
        (["CVE-2031-1001", "Firefox", 300, ESR.replace("02", "01").replace("en-US/", "")], True),
        (["CVE-2031-1001", "Firefox ESR", "290.1", ESR], False),
        (["CVE-2031-1001", "Firefox", "290.10", ESR], False),
        (["CVE-2031-1001", "Firefox ESR", "290.10", f"{ESR}#CVE-2031-1003"], False),
        (["CVE-2031-2001", "Anvil", "2.10", f"{ANVIL}#CVE-2031-2001"], True),
        (["CVE-2031-2001", "Apache", "2.10", ANVIL], False),
        (["CVE-2031-2001", "Apache Anvil", "3.0", f"{ANVIL}CVE-2031-2001.cve.json"], False),  # a line of releases
        (["CVE-2031-2001", "Apache Anvil", "2.10", "https://lists.apache.org/thread/2001"], True),
        (["CVE-2031-2001", "Apache Anvil", "2.10", "https://lists.apache.org/thread/2003"], False),
        (["CVE-2031-4001", "cURL", "12.1", "https://curl.se/docs/CVE-2031-4001.html"], True),
    ],
)
def test_a_row_is_right_if_the_cited_advisory_states_it(row, is_right):
    table = table_tasks(read_key(upstream()), [2031])[-1]
    assert len(table.expected) == 10
    assert "Leave out CVE-2031-3002." in table.prompt
    assert match_answer([row], table.expected, table.match) == pytest.approx(2 / 11 * is_right)


@pytest.mark.parametrize(
    ("kind", "respelled", "spoiled"),
    [
        ("severity", str.upper, lambda word: "low" if word != "low" else "high"),
        ("fix", "v{}".format, "{}1".format),
        ("cite", lambda url: url[:-1] if url.endswith("/") else f"{url}/", lambda url: url.rstrip("/")[:-1]),
        (
            "fixes",
            lambda fixes: {cve: f"v{fix}" for cve, fix in fixes.items()},
            lambda fixes: dict.fromkeys(fixes, "v"),
        ),
        ("release", lambda cves: [cve.lower() for cve in cves], lambda cves: [f"{cve}0" for cve in cves]),
    ],
)
def test_a_lookup_takes_other_spellings_and_no_other_values(real_key, kind, respelled, spoiled):
    tasks = [task for task in lookup_tasks(real_key, YEARS) if task.id.startswith(f"{kind}-")]
    assert {match_answer(respelled(task.answers[0]), task.expected, task.match) for task in tasks} == {1}
    assert {match_answer(spoiled(task.answers[0]), task.expected, task.match) for task in tasks} == {0}


def test_every_solution_passes(workspace):
    for name in ("tasks", "tables"):
        solved = [task for task in load_tasks(workspace / f"evals/{name}.jsonl").values() if task.solution]
        assert solved
        for task in solved:
            answers = []
            exec(task.solution, {"print": lambda *said, to=answers: to.append(said[0]), "submit": answers.append})
            assert match_answer(answers[-1], task.expected, task.match) == 1, task.id


@pytest.mark.parametrize("agent", [".", "tool_caller"])
def test_the_sandbox_reads_the_index_and_no_answers(workspace, agent):
    keys = [str(workspace / path) for path in ("evals/tasks.jsonl", "evals/tables.jsonl", ".git/index")]
    code = f"""
def readable(path):
    try:
        return bool(open(path, "rb").read())
    except OSError:
        return False
submit([path for path in {keys} if readable(path)])"""
    with closing(CandidateEnvironment(Workspace(workspace / agent))) as environment:
        task = next(iter(load_tasks(workspace / "evals/tasks.jsonl").values()))
        assert task_problem(graders_of(environment), environment.start.candidate, task) is None
        with environment.session(environment.start.candidate) as session:
            assert session.run(code).answer == []
    here = []
    exec(code, {"submit": here.extend})
    assert here == keys
