import re

import pytest

import siftkit


@pytest.mark.parametrize(
    ("field", "text", "expected"),
    [
        ("cve", "see cve-2024-900123, then CVE-2023-900001", "CVE-2024-900123"),
        ("cwe", '{"cweId": "CWE-416"}', "CWE-416"),
        ("severity", "impact: critical\nadvisories:\n  CVE-2024-900123:\n    impact: low", "low"),
        ("severity", '{"other": {"content": {"text": "important"}}}', "high"),
        ("severity", '{"baseSeverity": "CRITICAL"}', "critical"),
        ("severity", "Under high load.\n\nSeverity: Medium", "moderate"),
        ("severity", "## A bug (CVE-2024-900123) - (High)", "high"),
        ("severity", '{"summary": "Important: zlib security update"}', "high"),
        ("severity", "a low-severity bug", "low"),
        ("severity", "high memory use in a critical section", None),
        ("fixed_in", "fixed_in:\n- Skerrow for Phones 122\n", "122"),
        ("fixed_in", '{"version": "2.0.0", "lessThan": "2.9.2"}', "2.9.2"),
        ("fixed_in", '{"version": "2.0.0", "lessThanOrEqual": "2.9.1"}', None),
        ("fixed_in", '[{"introduced": "0"}, {"fixed": "8.7.0-4.hl9"}]', "8.7.0-4.hl9"),
        ("fixed_in", "Affected: 7.1.0\n A - Upgrade fetchet to version 8.7.10", "8.7.10"),
        ("fixed_in", "Since v18.0.0.\n- [Zephrun v20.11.1](/release/)", "20.11.1"),
        ("fixed_in", "It is fixed in 8.7.1.", "8.7.1"),
        ("fixed_in", "It was fixed in March 2024.", None),
        ("fixed_in", "Upgrade to 2.x soon", None),
        ("fixed_in", "Upgrading to MiNiFi C++ 0.15.0 corrects it", "0.15.0"),
        ("fixed_in", "Please upgrade the version of Linkis to version [1.3.2].", "1.3.2"),
        ("fixed_in", "Update to at least version 2.4.56", "2.4.56"),
        ("fixed_in", "Upgrade to bRPC > 1.6.0", None),
        pytest.param("fixed_in", '{"a":' * 600 + "1" + "}" * 600, None, id="deep"),
        ("fixed_in", '{"status": "unknown", "lessThan": "8.5.0"}', None),
        ("fixed_in", '{"status": "affected", "lessThan": "1.10.0*"}', None),
        ("fixed_in", '{"lessThan": "*", "changes": [{"at": "2.5.1", "status": "unaffected"}]}', "2.5.1"),
        ("fixed_in", '{"lessThan": "11.0.0-M3"}', "11.0.0-M3"),
        ("fixed_in", '{"type": "GIT", "events": [{"fixed": "4a4b63d"}]}', None),
        ("fixed_versions", "Upgrade to version 11.0.2, 10.1.34 or 9.0.98, now", ["11.0.2", "10.1.34", "9.0.98"]),
        ("fixed_versions", "fixed_in:\n- Skerrow 122\n- Skerrow ESR 115.10\ntitle: 9", ["122", "115.10"]),
        ("product", "fixed_in:\n- Skerrow ESR 115.10", "Skerrow ESR"),
        ("product", '{"affected": [{"product": "A"}, {"product": "B", "versions": [{"lessThan": "2"}]}]}', "B"),
        ("product", "A - Upgrade fetchet and libfetchet to version 8.7.10", "fetchet"),
        ("cve", '{"title": "As CVE-2020-900001", "cveMetadata": {"cveId": "CVE-2024-900123"}}', "CVE-2024-900123"),
        ("severity", '{"confidentialityImpact": "HIGH", "baseSeverity": "MEDIUM"}', "moderate"),
        ("severity", '{"confidentialityImpact": "HIGH"}', None),
        ("severity", "## A bug (HIGH)(CVE-2024-900123)", "high"),
    ],
)
def test_built_in_fields(field, text, expected):
    assert siftkit.parse_fields([{"text": text}], field)[0][field] == expected


def test_adds_fields_to_copies_and_reads_the_title_too():
    hit = {"title": "CVE-2024-900123", "text": "port 8080"}
    parsed = siftkit.parse_fields([hit], "cve", "cwe", port=r"port (\d+)", whole=r"port \d", host="host")
    assert parsed == [{**hit, "cve": "CVE-2024-900123", "cwe": None, "port": "8080", "whole": "port 8", "host": None}]
    assert list(hit) == ["title", "text"]


@pytest.mark.parametrize(
    ("names", "patterns", "error", "message"),
    [
        (["version"], {}, ValueError, "'version'; choose from 'cve', 'severity', 'fixed_in', 'cwe'"),
        ([], {}, ValueError, "name a field"),
        ([["cve", "cwe"]], {}, TypeError, "its own argument"),
        ([], {"port": "("}, ValueError, "port=.* is not a valid regex"),
        ([], {"port": "$.a["}, ValueError, "port=.* is not a valid JSONPath"),
        (["cve"], {"per": "("}, ValueError, "per=.* is not a valid regex"),
        ([], {"cve": True}, ValueError, "cve=True is not a valid regex"),
    ],
)
def test_bad_fields_are_named(names, patterns, error, message):
    with pytest.raises(error, match=message):
        siftkit.parse_fields([], *names, **patterns)


def test_a_pattern_may_be_compiled_and_its_line_may_end_as_on_windows():
    (hit,) = siftkit.parse_fields([{"text": "x: 1\r\ny: 2\r\n"}], x=r"^x: (.*)$", y=re.compile(r"Y: (\d)", re.I))
    assert (hit["x"], hit["y"]) == ("1", "2")
    with pytest.raises(ValueError, match="go by position"):
        siftkit.parse_fields([hit], fields=["cve"])


def test_prose_about_several_cves_has_a_record_for_each_unless_it_names_its_own():
    text = "Fixes CVE-2031-1001 and CVE-2031-1002, of low severity.\n\nCVE-2031-1003 is of high severity."
    records = siftkit.parse_fields([{"url": "a", "text": text}], "cve", "severity", per="cve")
    assert [(each["cve"][-1], each["severity"]) for each in records] == [("1", "low"), ("2", "low"), ("3", "high")]
    assert len(siftkit.parse_fields([{"url": "a/CVE-2031-1001", "text": text}], "cve", per="cve")) == 1
