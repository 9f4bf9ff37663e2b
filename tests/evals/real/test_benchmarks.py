import re

import pytest

from benchmarks.case_study import backports, case_study
from benchmarks.real_agents import mentioned
from benchmarks.serial_reader import Sizes, tokens_to_read
from evals.real.backports import COMPONENTS
from evals.real.build import YEARS
from evals.real.key import read_key
from evals.real.tables import reference_program, severe
from skilltune.tasks import Task
from tests.evals.real.upstream import apache, upstream


def test_the_program_holds_on_another_year_and_is_charged_for_its_text():
    result = case_study(upstream(), [2031], [Sizes(5, 80)])
    # Only the key rates that one high.
    assert (result["cves"], result["missed"], result["wrong"]) == (10, ["CVE-2031-3003"], [])
    assert result["ungradable"] == ["CVE-2031-3002"]
    assert result["program_tokens"] > result["program_text_tokens"] + result["table_tokens"]
    assert result["token_saving"] == pytest.approx(1 - result["program_tokens"] / result["serial_tokens"])


def test_listing_every_page_does_worse_where_only_a_search_picks_the_pages():
    files, changelog = upstream(), ""
    for number, component in enumerate((*COMPONENTS, "mod_lua"), 2101):
        ((path, text),) = apache(number, "httpd", "low", f"A flaw in {component} of Apache HTTP Server.").items()
        files[path] = text.replace('"product"', '"vendor": "Apache Software Foundation", "product"').encode()
        changelog = f"apache2 (9.{number}) sid; urgency=low\n\n  * CVE-2031-{number} and CVE-2031-2101\n{changelog}"
    scores = backports(files, changelog).values()
    assert [(each["f1"], each["f1_without_search"]) for each in scores] == [(1, pytest.approx(1 / 3))] * 4


def test_the_program_names_no_cve_and_imports_only_siftkit():
    program = reference_program(YEARS, [])
    assert not re.search(r"\d{4}-\d{4}|open\(", program)
    assert set(re.findall(r"(?:from|import) ([a-z]\w*)", program)) == {"re", "siftkit"}


def test_the_reader_pays_for_what_its_snippets_hide(workspace):
    findings = [found for found in severe(read_key(upstream()), [2031]) if found.vendor == "mozilla"]
    narrow, wide = (tokens_to_read(findings, "2031-01-01", Sizes(5, chars)) for chars in (10, 160))
    assert narrow.honest > wide.honest
    unstated = findings[0]._replace(fixes=(findings[0].fixes[0]._replace(version="999"),))
    with pytest.raises(RuntimeError, match="coverage is not the same"):
        tokens_to_read([unstated], "2031-01-01", Sizes(5, 160))


@pytest.mark.parametrize(
    ("answer", "share"), [("It is 1.2, or\n3.4.", 1), ({"a": "1.3"}, 0.5), ("11.2 and 3.4.5", 0), (None, 0)]
)
def test_an_answer_in_any_form(answer, share):
    assert mentioned(Task(id="a", prompt="?", expected={"a": {"$any": ["1.2", "1.3"]}, "b": "3.4"}), answer) == share
