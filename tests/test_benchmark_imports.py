"""Tests may use the benchmarks' scripted parts, and never the other way round."""

import re
from pathlib import Path


def test_no_benchmark_imports_a_test_module():
    sources = {file: file.read_text() for file in (Path(__file__).parents[1] / "benchmarks").rglob("*.py")}
    assert sources
    assert [file for file, source in sources.items() if re.search(r"(?m)^\s*(from|import) tests\b", source)] == []
