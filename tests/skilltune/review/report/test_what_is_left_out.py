import re

from skilltune.models import Message
from skilltune.review.report import page as page_module
from skilltune.store.run_reader import read_run
from skilltune.workspace.sandbox_section import ModelSection
from tests.skilltune.review.report.runs import words_of


def break_a_sealed_task(run, replies):
    with read_run(run.runs, None) as record:
        start, result = record.before.id, record.after.id
    asked = [Message(role="system", content="the whole skill"), Message(role="user", content="the prompt")]
    transcript = (*asked, *(Message(role="assistant", content=reply) for reply in replies))
    run.add_rollout("test-3", start, phase="test")
    run.add_rollout("test-3", result, "no answer", phase="test", transcript=transcript)
    return run.sql("select max(id) from rollouts")[0][0]


def test_a_long_transcript_keeps_both_ends_and_says_where_the_rest_is(run):
    number = break_a_sealed_task(run, [*(f"reply {n}." for n in range(40)), f"opening {'x' * 100_000} closing"])
    tasks = words_of(run.page(), "tasks")
    assert re.search(rf"reply 5\. 29 messages left out: skilltune show r{number} {run.store.id} Agent reply 35", tasks)
    assert re.search(r"opening x+ \[… 98,416 characters left out …\] x+ closing", tasks)
    assert "the whole skill" not in tasks


def test_tasks_and_proposals_beyond_the_bounds_are_named(run, monkeypatch):
    monkeypatch.setitem(page_module.MOST, "transcripts", 5)
    monkeypatch.setitem(page_module.MOST, "proposals", 1)
    run.sql("update rollouts set score = 0, status = 'failed' where phase = 'test'")
    run.sql(
        "update rollouts set score = 1, status = 'passed' where phase = 'test' "
        "and candidate != (select candidate from rollouts where id = 1)"
    )
    page = run.page()
    sealed = re.search('(?s)id="tasks-test".*?id="tasks-val"', page)[0]
    assert sealed.count('class="move"') == 5
    assert "transcripts of 7 more tasks are left out" in sealed
    assert len(re.findall(r"r\d+ → r\d+", sealed)) == 7
    assert re.search(r"more proposals left out. Read one with skilltune show \w{8} ", words_of(page, "rejected"))


def test_huge_files_do_not_make_a_huge_page(run):
    run.add_file("long.txt", None, b"".join(b"line %d\n" % n for n in range(30_000)))
    run.add_file("wide.txt", None, b"w" * 400_000)
    run.add_file("vast.txt", b"a", b"b" * 2_000_000)
    page = run.page()
    assert f"28,500 more rows left out: skilltune diff {run.store.id}" in words_of(page, "diff")
    assert "Too large to compare here: 1 to 2,000,000 bytes" in page
    assert len(page) < 700_000


def test_no_address_or_key_is_shown_wherever_it_is_quoted(run, monkeypatch):
    address = "https://me:open-sesame@models.corp.example:8443/v1"
    monkeypatch.setenv("ACME_API_KEY", "key-from-the-environment")
    monkeypatch.setenv("ACME_PASS", "passed-to-the-sandbox")
    run.configure("agent", api_base=address)
    run.configure("proposer", api_base="http://second.corp.example/v1")
    inner = ModelSection(model="openai/inner", api_base="http://third.corp.example/v1")
    run.configure("sandbox", env=("ACME_PASS",), model=inner)
    quoted = (
        f"see {address}/chat at models.corp.example or second.corp.example with key-from-the-environment, "
        f"third.corp.example, passed-to-the-sandbox, sk-{'unset' * 5}"
    )
    break_a_sealed_task(run, [quoted, f"{'x' * 785}key-from-the-environment{'x' * 2000}"])
    run.add_rollout("train-0", "any", quoted, status="fault", score=None)
    for task in range(0, 48, 2):
        run.add_rollout(f"train-{task}", "any", f"OSError: {quoted}")
    run.add_file("notes.md", quoted.replace("corp", "other").encode(), quoted.encode())
    run.set_result(edits=(run.result.edits[0].model_copy(update={"reason": quoted}),))
    for text in (re.sub("</?(ins|del)>", "", run.page()), run.body()):
        assert "see https://[hidden]@[hidden]/v1/chat at [hidden]" in text
        assert not re.search("corp.example|sesame|key-from|passed-to|unsetunset", text)
