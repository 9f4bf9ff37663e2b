"""The signatures that a skill shows are checked against the live objects in the sandbox."""

from contextlib import closing

from skilltune.environment.candidate_environment import CandidateEnvironment
from skilltune.workspace import Workspace
from tests.skilltune.support.shop import write_files

SOURCE = """
import functools, json, os
from pydantic import BaseModel, Field

def _with_session(function):
    def call(query, *, retries=os.getpid()):
        return function("session", query)
    return call

def _logged(function):
    return lambda *args, **kwargs: function(*args, **kwargs)

@_with_session
def search(session, query: str) -> list: ...

@_logged
def count(table: str = "all"): ...

class Decoder(json.JSONDecoder):
    @staticmethod
    def make(text): ...
    @classmethod
    def load(cls, path): ...
    @functools.cache
    def size(self, unit): ...
    def read(this, limit=3): ...

class Range(BaseModel):
    from_: int = Field(alias="from")
"""


def environment_of(project, source):
    write_files(project.root, {"kit.py": source, "kit/SKILL.md.j2": "---\nname: kit\ndescription: A.\n---\n{{ api }}"})
    project.configure(sdk={"path": "kit.py"}, skill={"path": "kit"})
    return closing(CandidateEnvironment(Workspace(project.root)))


def test_a_signature_that_the_source_gets_wrong_is_corrected_in_every_version(project):
    with environment_of(project, SOURCE) as environment:
        (project.root / "kit.py").write_text(f"{SOURCE}\ndef added(): ...")
        skills = environment.start.candidate.skill, environment.candidate_at(None, "by hand").skill
    for skill in skills:
        assert "`kit.search(query: str, *, retries=...) -> list`" in skill
        assert "`kit.Decoder(*, object_hook=None, " in skill
        assert "`kit.Decoder.read(limit=3)`" in skill
    assert environment.signatures_note.endswith(" of kit.Decoder, kit.Decoder.read, kit.search.")


def test_an_sdk_that_cannot_be_imported_keeps_the_signatures_of_its_source(project):
    with environment_of(project, "import absent\ndef f(a): ...") as environment:
        assert "`kit.f(a)`" in environment.start.candidate.skill
        assert "could not be checked against the live SDK: ModuleNotFoundError" in environment.signatures_note
