"""Gathers the struggles of many sessions into lessons, and keeps those in a file that the user may edit."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from skilltune.onboarding.transcripts.struggles import Struggle
from skilltune.privacy import find_private
from skilltune.user_files import UTF8, TextFile, read_file
from skilltune.workspace import replace_files

_MEGABYTES = 2
_HEADING = """\
# Lessons from real use

Where agents struggled with this library. The researcher reads this file in every run. Edit it freely, with a blank \
line between lessons."""


class Lesson(NamedTuple):
    """One struggle, over all the sessions that had it."""

    what: str
    text: str
    symbols: tuple[str, ...]


def lessons_from(sessions: Iterable[Sequence[Struggle]]) -> list[Lesson]:
    """Those that cost the most come first."""
    alike: dict[str, list[Struggle]] = {}
    for struggles in sessions:
        for what, first in {struggle.what: struggle for struggle in reversed(struggles)}.items():
            alike.setdefault(what, []).append(first)
    lessons = []
    for what, each in sorted(alike.items(), key=lambda item: (-sum(struggle.steps for struggle in item[1]), item[0])):
        fullest = max(each, key=lambda struggle: len(struggle.then))
        text = " ".join(filter(None, [what, fullest.then, f"Seen in {len(each)} sessions." * (len(each) > 1)]))
        if not find_private(text):
            lessons.append(Lesson(what, text, fullest.symbols))
    return lessons


def add_lessons(path: Path, lessons: Sequence[Lesson]) -> int:
    """Appends the lessons that the file lacks, and says how many. What it holds already stays as it is."""
    file = read_file(path, _MEGABYTES) if path.exists() else TextFile(_HEADING, UTF8, "", "\n")
    present = " ".join(file.text.split())
    if new := [f"- {lesson.text}" for lesson in lessons if " ".join(lesson.what.split()) not in present]:
        text = "\n\n".join([file.text.rstrip("\n"), *new])
        replace_files(path.parent, {path.name: file.saved_with(f"{text}\n")})
    return len(new)
