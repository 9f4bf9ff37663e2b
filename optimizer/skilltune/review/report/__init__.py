"""A run as one page that works offline, or as the body of a pull request.

`findings.py` gathers what both say, from one module a section, and `templates/` words it.
"""

from skilltune.review.report.writing import WrittenReport, write_report

__all__ = ["WrittenReport", "write_report"]
