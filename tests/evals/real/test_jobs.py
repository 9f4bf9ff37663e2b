import re
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from evals.real import PROJECT
from evals.real.__main__ import main
from evals.real.build import build_jobs
from evals.real.jobs import Job, job_tasks, read_jobs
from evals.real.pages import advisory_pages
from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.errors import InputError
from skilltune.tasks import load_tasks, match_answer
from skilltune.workspace import Workspace
from tests.evals.real.upstream import upstream, write

JOBS = {job.id: job for job in read_jobs()}
SKILL = "skills_templates/siftkit/SKILL.md.j2"


@pytest.fixture(scope="module")
def built(real_files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs") / "workspace"
    build_jobs(folder, real_files)
    return folder


@pytest.fixture(scope="module")
def tasks(built):
    return {task.id: task for task in load_tasks(built / "evals/tasks.jsonl").values()}


def made_up(*jobs):
    defaults = {"split": "train", "ask": "Which?", "columns": ["cve", "version"]}
    jobs = [Job(id=f"job-{place}", **defaults | job) for place, job in enumerate(jobs)]
    return job_tasks(jobs, upstream(), list(advisory_pages(upstream())))


def test_two_kinds_are_only_sealed_and_every_split_has_every_vendor():
    kinds = Counter((job.id.partition("-")[0], job.split) for job in JOBS.values())
    shown = {"train": 3, "val": 3, "test": 2}
    assert kinds == {("errata", "test"): 4, ("fact", "test"): 4} | {
        (kind, split): count for kind in ("table", "upgrade", "triage", "disputed") for split, count in shown.items()
    }
    assert len({(job.split, part.vendor) for job in JOBS.values() for part in job.slices}) == 3 * 4
    assert not re.search(r"siftkit|retrieve|fanout|parse_fields", " ".join(job.prompt for job in JOBS.values()))


def test_the_workspace_is_handed_off_with_the_starting_skill_and_no_solution(built, tasks):
    assert Workspace(built).config.handed_off == ("agent", "proposer")
    assert (built / SKILL).read_text() == (PROJECT / "evals/real/templates/advisories.md.j2").read_text()
    assert not any(task.solution or task.group for task in tasks.values())


def test_the_reference_solution_gets_every_job_right_in_the_sandbox(built, tasks):
    with (
        closing(CandidateEnvironment(Workspace(built))) as environment,
        environment.session(environment.start.candidate) as session,
    ):
        assert session.run(Path(__file__).with_name("solution.py").read_text()).error is None
        for name, job in JOBS.items():
            ran = session.run(f"submit(solve({job.model_dump(mode='json')!r}))")
            assert (name, ran.error, match_answer(ran.answer, tasks[name].expected, "f1")) == (name, None, 1)


def test_a_lazy_answer_earns_little(tasks):
    for task in tasks.values():
        rows = task.answers[0]
        for answer in ([], [row[0] for row in rows], [[row[0], *[""] * len(row[1:])] for row in rows]):
            assert match_answer(answer, task.expected, task.match) == 0
        assert 0 < match_answer(rows[:1], task.expected, task.match) <= 0.4


def test_no_cve_is_in_two_jobs_and_no_cited_page_in_two_splits(tasks):
    places = defaultdict(set)
    for task in tasks.values():
        for cve in re.findall(r"CVE-\d+-\d+", f"{task.prompt} {task.expected}"):
            places[cve].add(task.id)
        for url in re.findall(r"https://[^'#]+", str(task.expected)):
            places[url].add(task.split)
    assert {len(each) for each in places.values()} == {1}


@pytest.mark.parametrize(
    ("name", "row", "is_right"),
    [
        ("table-3", ["CVE-2023-30584", "Node.js", "v20.3.1", "{node}june-2023-security-releases/"], True),
        ("table-3", ["CVE-2023-30584", "Node.js", "v18.16.1", "{node}june-2023-security-releases"], False),
        # High only in the working group's file, which is not indexed.
        ("table-3", ["CVE-2023-32006", "Node.js", "v20.5.1", "{node}august-2023-security-releases"], False),
        ("table-2", ["CVE-2024-38856", "important", "18.12.15", "{apache}ofbiz/#CVE-2024-38856"], True),
        ("table-2", ["CVE-2024-38856", "important", "18.12.14", "{apache}ofbiz/"], False),  # the last affected
        ("table-5", ["CVE-2025-29891", "Camel", "4.8.5", "{apache}camel/CVE-2025-29891.cve.json"], True),
        ("table-5", ["CVE-2025-29891", "Camel", "4.8", "{apache}camel/CVE-2025-29891.cve.json"], False),  # "4.8.x"
        ("triage-2", ["CVE-2025-35003", "Apache NuttX", "12.9.0", "{apache}nuttx/"], True),  # its field adds "RTOS"
        ("triage-4", ["CVE-2022-35255", "Node.js", "v16.17.1", "{node}september-2022-security-releases"], True),
        ("upgrade-2", ["CVE-2025-4947", "Medium", "8.14.0"], True),
        ("upgrade-2", ["CVE-2025-5399", "Low", "8.14.1"], False),  # introduced after the running version
        ("upgrade-3", ["CVE-2024-34693", "MEDIUM", "3.1.3"], True),
        ("upgrade-3", ["CVE-2024-34693", "MEDIUM", "4.0.1"], False),  # not the first
        ("disputed-1", ["CVE-2024-1554", "moderate", "9.8"], True),
        ("errata-2", ["CVE-2023-38545", "High", "ALSA-2023:5763", "7.76.1-23.el9_2.4"], True),
        ("errata-2", ["CVE-2023-38545", "High", "ALSA-2023:6745", "7.76.1-26.el9_3.2"], False),  # a later one
    ],
)
def test_a_row_is_right_if_the_real_pages_say_so(tasks, name, row, is_right):
    sites = {"node": "https://nodejs.org/en/blog/vulnerability/", "apache": "https://security.apache.org/projects/"}
    assert (match_answer([[cell.format(**sites) for cell in row]], tasks[name].expected, "f1") > 0) == is_right


MOZILLA = {"slices": [{"vendor": "mozilla"}]}
APACHE = {"slices": [{"vendor": "apache", "projects": ["anvil", "bellows"]}, {"vendor": "curl"}]}


def test_an_answer_has_the_columns_that_its_prompt_names():
    (task,) = made_up(APACHE | {"columns": ["version", "cve"]})
    assert "[fix version number, CVE id]" in task.prompt
    rows = [
        ["2.10", "CVE-2031-2001"],
        ["2.11", "CVE-2031-2002"],
        ["1.9.9", "CVE-2031-2003"],
        ["12.1.0", "CVE-2031-4001"],
    ]
    assert match_answer(rows, task.expected, task.match) == 1


@pytest.mark.parametrize(
    ("jobs", "cause"),
    [
        ([MOZILLA, MOZILLA], "job-0 and job-1 share CVE-2031-1001"),
        (
            [
                {"slices": [*APACHE["slices"], {"vendor": "mozilla", "cves": ["CVE-2031-1002"]}]},
                MOZILLA | {"split": "val"},
            ],
            "job-0 and job-1 share https://.*mfsa2031-01",
        ),
        ([{"slices": [{"vendor": "nodejs"}]}], "CVE-2031-3002, which its page does not settle"),
        ([{"slices": [{"vendor": "curl"}]}], "too few rows"),
        ([{"slices": [{"vendor": "curl", "cves": ["CVE-2031-9"]}]}], "CVE-2031-9, which the data lacks"),
    ],
)
def test_unfair_or_overlapping_jobs_are_refused(jobs, cause):
    with pytest.raises(InputError, match=cause):
        made_up(*jobs)


def test_data_without_the_jobs_cves_leaves_nothing(tmp_path):
    result = CliRunner().invoke(main, ["jobs", str(tmp_path / "out"), "--data", str(write(upstream(), tmp_path))])
    assert (result.exit_code, (tmp_path / "out").exists()) == (2, False)
    assert "table-1" in result.stderr


def test_the_request_has_the_source_and_docs_and_no_job_or_skill():
    request = CliRunner().invoke(main, ["request"]).stdout
    for path in ("sdk_variants/siftkit/advisories/fixes.py", "sdk_variants/siftkit/README.md", "docs/siftkit.md"):
        assert (PROJECT / path).read_text() in request
    assert "at most 2,000 tokens" in request
    assert "## Quick start" not in request
    assert not any(job.ask[:40] in request for job in JOBS.values())
