"""Tells whether an edit hands the agent a task's answer."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice, pairwise, zip_longest

from pydantic import JsonValue

from skilltune.tasks import Task
from skilltune.words import folded, is_alphabetic, is_unspaced, pieces_of, stretches, words, words_of

_SHORTEST_QUOTATION = 5  # words
_SHORTEST_REPLY = 3  # words of a line that can do without the one above it
_FEWEST_LISTED = 3  # tasks, whose answers beside their questions are no chance
# Of a passage's words, the share that comes from the question: in such a list, and on its own.
_SOME, _MOST = 1 / 3, 0.55
_SHORTEST_COPY = 30  # bytes of UTF-8, since ten Chinese characters say as much as thirty letters
_BESIDE = 120  # characters

_SENTENCE_END = re.compile(r"(?<=[.!])\s|[;\u3002]")
_LIST_NUMBER = re.compile(r"^[ #]*\d{1,2}[.)] +")  # of a step, which answers nothing
_JOINED = re.compile(r"(?<=[^\W\d]):(?=\w)|(?<=[^\W\d])-(?=\d)")
_CLAUSE_END = re.compile(r"[,\u3001]")


class _Text:
    """Text prepared for looking things up in it."""

    def __init__(self, text: str) -> None:
        self.stretches = stretches(folded(text), compounds=True)
        self.words = {word for stretch in self.stretches for word in words_of(stretch)}
        self.phrase = _phrase(self.stretches)

    def has(self, stretch: str) -> bool:
        return _phrase([stretch]) in self.phrase if is_unspaced(stretch) else stretch in self.words

    def lacking(self, wanted: Iterable[str]) -> set[str]:
        return {stretch for stretch in wanted if not self.has(stretch)}


class _Index:
    """Counts the texts that have some words. Texts with the same words in the same order count as one."""

    def __init__(self, texts: Iterable[_Text]) -> None:
        self._with: dict[str, set[str]] = {}
        for text in texts:
            for word in text.words:
                self._with.setdefault(word, set()).add(text.phrase)

    def count(self, words: Iterable[str], *, up_to: int) -> int:
        """How many have all of them. It stops early, since common words are in nearly every text."""
        fewest, *others = sorted((self._with.get(word, set()) for word in words), key=len)
        return len(list(islice((text for text in fewest if all(text in each for each in others)), up_to)))


@dataclass
class _Answer:
    """One task's answer, as the words that would give it away."""

    task: str
    parts: set[str]  # the stretches that make it up
    clues: set[str]  # words that only this task has

    @cached_property
    def words(self) -> set[str]:
        return {word for part in self.parts for word in words_of(part)}


class LeakDetector:
    """Finds the tasks whose answers a text carries.

    Text carries an answer if it holds all of it, and either the answer or a word beside it is one task's own.
    So a line that lists the severities is no leak, though "high" is an answer; a version number that answers
    one task is, and so is "high" next to an id that only one prompt has.

    A short or common answer, such as 3 or "yes", is carried by a sentence that has it together with words that fit
    only its own prompt. The sentence must say little else, or be one of a list of such sentences.

    A criterion or a reference for the judge is carried by text that quotes it, or that has all of its figures where
    one of them is that task's own. What tasks of several groups ask for is a rule of the house, and may be taught.
    """

    def __init__(self, tasks: Sequence[Task], known_text: str) -> None:
        self._tasks = tasks
        self._known = _Text(known_text)
        self._prompts = {task.id: _Text(task.prompt) for task in tasks}
        self._asking = _Index(self._prompts.values())
        self._examples = _Index(_Text(f"{t.prompt}\n{t.solution or ''}") for t in tasks if t.split == "train")
        self._answers = [*self._expected_answers(tasks), *self._choices(tasks)]
        self._figures: list[_Answer] = []
        self._quotations: list[tuple[str, str]] = []
        self._note_keys(tasks)

    def answered_by(self, text: str) -> list[str]:
        """The tasks whose answers it carries."""
        whole = _Text(text)
        keys = (*self._answers, *self._figures)
        carried = [each.task for each in keys if all(map(whole.has, each.parts)) and each.clues & whole.words]
        quoted = [task for task, key in self._quotations if key in whole.phrase]
        return list(dict.fromkeys([*carried, *quoted, *self._beside_their_questions(text)]))

    def held_out_task_in(self, text: str, *, may_hold_answers: bool) -> Task | None:
        """A held-out task that the text quotes or answers. Whoever edits by hand can read them, which spoils a gate."""
        answered = [] if may_hold_answers else self.answered_by(text)
        plain = " ".join(folded(text).split())
        in_training = {part for task in self._tasks if task.split == "train" for part in _quotable(task)}
        for task in (task for task in self._tasks if task.split != "train"):
            if task.id in answered or any(_quotes(plain, part, task) for part in _quotable(task) - in_training):
                return task
        return None

    def without_held_out(self, text: str) -> str:
        """A document without the paragraphs that name, quote or answer a held-out task."""
        ids = [re.escape(task.id) for task in self._tasks if task.split != "train" and _is_identifier(task.id)]
        naming = re.compile(rf"(?<!\w)(?:{'|'.join(ids) or '(?!)'})(?!\w)")

        def gives_away(part: str) -> bool:
            return bool(naming.search(part) or self.held_out_task_in(part, may_hold_answers=False))

        def kept(parts: list[str]) -> list[str]:
            """By halves, since nearly all of a document is harmless."""
            if not gives_away("\n\n".join(parts)):
                return parts
            return [*kept(parts[: len(parts) // 2]), *kept(parts[len(parts) // 2 :])] if parts[1:] else []

        text = "\n\n".join(kept(re.split(r"\r?\n\r?\n", text)))
        # A prompt or a solution may span paragraphs.
        return "" if self.held_out_task_in(text, may_hold_answers=True) else text

    def _expected_answers(self, tasks: Sequence[Task]) -> Iterator[_Answer]:
        known, prompts = self._known, self._prompts
        each = {task.id: [set(_Text(" ".join(_leaves(answer))).stretches) for answer in task.answers] for task in tasks}
        answers = {task: set[str]().union(*parts) for task, parts in each.items()}
        tasks_with = Counter(word for task in tasks for word in answers[task.id] | prompts[task.id].words)
        answers_with = Counter(part for parts in answers.values() for part in parts)
        for task in tasks:
            # What the prompt itself states, such as the keys of the answer, gives nothing away.
            key = prompts[task.id].lacking(answers[task.id])
            own_answer = known.lacking(part for part in key if answers_with[part] == 1 and _length(part) >= 4)
            own_prompt = {word for word in prompts[task.id].words - known.words if tasks_with[word] == 1}
            # An ordinary word of the prompt is a clue only beside an answer that no other task has.
            clues = set(filter(_is_identifier, own_answer | own_prompt)) | (own_prompt if own_answer else set())
            yield from (_Answer(task.id, parts & key, clues) for parts in each[task.id] if parts & key)

    def _choices(self, tasks: Sequence[Task]) -> Iterator[_Answer]:
        """Answers that the prompt offers beside others, as in "Is it low or high?"."""
        given = [(task.id, _Text(answer)) for task in tasks for answer in task.answers if isinstance(answer, str)]
        chosen = [
            (task, set(text.stretches)) for task, text in given if not self._prompts[task].lacking(text.stretches)
        ]
        options = set[str]().union(*(parts for _, parts in chosen))
        for task, parts in chosen:
            if parts and options.intersection(self._prompts[task].stretches) - parts:
                yield _Answer(task, parts, set())

    def _note_keys(self, tasks: Sequence[Task]) -> None:
        keys = [(task, _Text(key)) for task in tasks for key in task.keys_in_words]
        units_with: dict[str, set[str]] = {}
        for task, key in keys:
            for part in (key.phrase, *key.words):
                units_with.setdefault(part, set()).add(task.unit)
        for task, key in keys:
            is_long = _count_words(key) >= _SHORTEST_QUOTATION
            if is_long and len(units_with[key.phrase]) == 1 and key.phrase not in self._known.phrase:
                self._quotations.append((task.id, key.phrase))
            # Names without a digit are mostly the SDK's, and naming the right call is what an edit is for.
            figures = {word for word in key.words if any(map(str.isdigit, word))} - self._prompts[task.id].words
            own = {word for word in figures - self._known.words if len(units_with[word]) == 1 and _is_identifier(word)}
            self._figures.append(_Answer(task.id, figures, own))

    def _beside_their_questions(self, text: str) -> list[str]:
        text = "\n".join([text, *_restated(text)])
        whole = _Text(text)
        answers = [key for key in self._answers if all(map(whole.has, key.parts))]
        starting_with: dict[str, list[_Answer]] = {}
        for key in answers:
            starting_with.setdefault(pieces_of(min(key.parts))[0], []).append(key)
        shares: dict[str, float] = {}
        for passage in map(_Text, _passages(text) if answers else ()):
            for key in (s for piece in set(passage.phrase.split()) for s in starting_with.get(piece, ())):
                if share := self._share_of_question(passage, key):
                    shares[key.task] = max(share, shares.get(key.task, 0))
        return sorted(task for task, share in shares.items() if share >= _MOST or len(shares) >= _FEWEST_LISTED)

    def _share_of_question(self, passage: _Text, answer: _Answer) -> float:
        """How much of the passage, beside the answer, is words that fit only that task's prompt; 0 if little."""
        rest = passage.words - answer.words
        asked = rest & self._prompts[answer.task].words
        share = len(asked) / max(len(rest), 1)
        if share < _SOME or passage.lacking(answer.parts) or self._asking.count(asked, up_to=2) > 1:
            return 0
        # A worked example may well have both: one task's data can be another's answer.
        is_example = self._examples.count(asked | answer.words, up_to=1)
        return 0 if is_example or passage.phrase in self._known.phrase else share


def _quotable(task: Task) -> set[str]:
    parts = {" ".join(part.split()) for part in (task.prompt, task.solution or "")} - {""}
    return {folded(form) for part in parts for form in (part, json.dumps(part)[1:-1])}


def _quotes(text: str, part: str, task: Task) -> bool:
    """Whether the text copies a prompt or solution. A short one may recur by chance, but not beside its answer."""
    if len(part.encode(errors="replace")) >= _SHORTEST_COPY or part not in text:
        return part in text
    answers = [set(words(json.dumps(answer, ensure_ascii=False))) for answer in task.answers]
    beside = [set(words(after[:_BESIDE])) for after in text.split(part)[1:]]
    return any(answer <= near for answer in answers for near in beside)


def _restated(text: str) -> Iterator[str]:
    """More lines that say the same: "Lyon 3" for "Lyon:3", and each column of a table."""
    lines = text.splitlines()
    yield from (_JOINED.sub(" ", line) for line in lines if _JOINED.search(line))
    for is_table, rows in groupby(lines, lambda line: line.count("|") > 1):
        yield from map(" ".join, zip_longest(*(row.split("|") for row in rows), fillvalue="")) if is_table else ()


def _passages(text: str) -> set[str]:
    """Where a question and its answer may stand together: a line, a sentence or a clause, and a short reply below."""
    lines = [_LIST_NUMBER.sub("", line) for line in folded(text).splitlines() if stretches(line)]
    sentences = [sentence for line in lines for sentence in _SENTENCE_END.split(line)]
    clauses = (clause for sentence in sentences for clause in _CLAUSE_END.split(sentence))
    replies = (f"{one} {other}" for one, other in pairwise(lines) if _count_words(_Text(other)) < _SHORTEST_REPLY)
    return {*lines, *sentences, *clauses, *replies}


def _phrase(parts: Iterable[str]) -> str:
    """The parts joined, with a space wherever a word may begin or end."""
    return f" {' '.join(piece for part in parts for piece in pieces_of(part))} "


def _count_words(text: _Text) -> float:
    """The number of words, where two characters of an unspaced script count as one."""
    return sum(len(pieces_of(part)) / 2 if is_unspaced(part) else 1 for part in text.stretches)


def _length(stretch: str) -> int:
    """The length in letters, of which a character of an unspaced script is worth about two."""
    return 2 * len(pieces_of(stretch)) if is_unspaced(stretch) else len(stretch)


def _is_identifier(word: str) -> bool:
    """Whether a word is rare enough to be a clue. Short numbers and ordinary words turn up in honest advice."""
    return len(word) >= 4 and not is_alphabetic(word)


def _leaves(value: JsonValue) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value is not None:
        yield value if isinstance(value, str) else json.dumps(value)
