"""The report as one HTML file. It has no script, and its policy lets nothing run or load."""

import base64
import hashlib
import json
from importlib.resources import files

from markupsafe import Markup

from skilltune.printable import printable
from skilltune.review.report import charts
from skilltune.review.report.data import ReportData
from skilltune.review.report.formatting import abridged, template_environment
from skilltune.review.report.redaction import Redactor
from skilltune.store.run_reader import RunRecord

# What keeps a night's run quick to open. The page says what each leaves out.
MOST = {
    "transcripts": 25,  # pairs, of the fixed and of the broken tasks of each split
    "efforts": 3,  # pairs, of the cheaper and of the dearer tasks of each split
    "tasks": 300,  # of the fixed and of the broken, that are listed
    "messages": 12,
    "characters": 1600,  # of a message
    "line": 4000,  # characters, in a diff
    "mistakes": 12,
    "causes": 15,
    "proposals": 25,  # of a cause
    "faults": 5,
}


def render_page(record: RunRecord) -> str:
    redact = Redactor(record.inputs.config)

    def as_text(value: object) -> object:
        """Runs on all that a template prints, before it is escaped."""
        if isinstance(value, str) and not isinstance(value, Markup):
            return printable(redact(value).replace("\r\n", "\n"))
        return value

    environment = template_environment(redact, autoescape=True)
    environment.finalize = as_text
    environment.filters |= {
        "abridged": lambda text: abridged(redact(text), MOST["characters"]),
        "json": lambda value: json.dumps(value, ensure_ascii=False),
    }
    environment.globals |= {"charts": charts, "most": MOST, "run": ReportData(record, redact)}
    style = (files(__package__) / "templates/page.css").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return environment.get_template("page.html.j2").render(style=Markup(style), style_digest=Markup(digest))
