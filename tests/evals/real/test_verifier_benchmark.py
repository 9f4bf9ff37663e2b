import json
import re

from benchmarks import verifier


def test_the_benchmark_grades_what_was_kept_and_what_was_rejected_and_goes_on(real_files, tmp_path):
    cases = [case for case in verifier.sample(real_files, 0, 2200) if case.vendor == "curl"][:3]
    assert [bool(case.fixes) for case in cases] == [True, False, True]
    prompts = []

    def credulous(prompt):
        """Says yes to every claim, and makes up a fix where the page has none."""
        prompts.append(prompt)
        if claim := re.search(r"Claim: .* version (.*)\.", prompt):
            return json.dumps({"quote": claim[1], "supported": True})
        fix = re.search(r"A - Upgrade .*?([\d.]{5,})", prompt)
        return json.dumps([{"cve": re.search(r"CVE-\d+-\d+", prompt)[0], "fixed_in": fix[1] if fix else "9.9.9"}])

    verifier.measure(cases[:1], tmp_path / "out", credulous)
    result = verifier.measure(cases, tmp_path / "out", credulous)
    assert result["extract"] == {"precision": "2 of 2", "recall": "2 of 2"}
    assert result["extract, with what was rejected"] == {"precision": "2 of 3", "recall": "2 of 2"}
    assert result["verify"] == {"precision": "2 of 4", "recall": "2 of 2"}
    assert result["rejected"] == {
        "verified: a value is not in the page": 3,
        "fixed_in: the value is not in the page": 1,
    }
    assert len(prompts) == 7
