"""Defines a task of a suite, and refuses one that could not be scored."""

import json
from typing import Literal, Self, get_args

from pydantic import ConfigDict, Field, JsonValue, field_validator, model_validator

from skilltune.frozen import Frozen, OneOrMany
from skilltune.tasks.equality import whole_answers
from skilltune.tasks.files import Files, content_of
from skilltune.user_files import did_you_mean

Split = Literal["train", "val", "test"]
Match = Literal["exact", "unordered", "f1", "judge"]
SPLITS: tuple[Split, ...] = get_args(Split)

# As skill-creator spells them.
CRITERIA_KEYS = ("expectations", "assertions")
EVAL_KEYS = ("expected_output", *CRITERIA_KEYS)

_LONGEST_TEXT = 1_000_000  # characters; an agent's answer is cut off there
_MOST_CRITERIA = 50
_LONGEST_RUBRIC = 20_000
_OF_A_REQUEST = {"id", "prompt", "should_trigger", "setup", "files", "group", "split"}
_NAMES_ELSEWHERE = {
    **dict.fromkeys(["question", "input", "query", "instruction", "task"], "prompt"),
    **dict.fromkeys(["answer", "output", "target", "ideal"], "expected"),
    **dict.fromkeys(["criteria", "expected_behavior"], "rubric"),
    **dict.fromkeys(["name", "task_id", "task id"], "id"),
}


class Task(Frozen):
    """A prompt for the agent, and how its attempt is scored."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = Field(min_length=1)
    prompt: str
    expected: JsonValue = None
    match: Match = "exact"
    rubric: OneOrMany[str] = ()
    check: str | None = None
    solution: str | None = None
    setup: str | None = None
    files: Files = Field(default_factory=dict)
    uses: OneOrMany[str] = ()
    forbid: OneOrMany[str] = ()
    should_trigger: bool | None = None  # if set, it is scored only on whether the skill is loaded
    group: str | None = None
    split: Split | None = None
    selected: bool = False  # it was kept in place of an easier one, since an agent with no skill found it hard

    @property
    def unit(self) -> str:
        """Its group, or else itself. Tasks of one unit share a split, and count as one piece of evidence."""
        return f"group {self.group}" if self.group else f"task {self.id}"

    @property
    def answers(self) -> list[JsonValue]:
        """`expected` as an agent would give it: one answer, or several if it has alternatives."""
        return whole_answers(self.expected)

    @property
    def is_request(self) -> bool:
        """Whether it is scored on the loading of the skill alone, and not attempted."""
        return self.should_trigger is not None

    @property
    def is_off_topic(self) -> bool:
        """Whether it is a request for which the skill should stay unloaded."""
        return self.should_trigger is False

    @property
    def is_in_words(self) -> bool:
        """Whether the agent is asked to answer in prose, and not with a value."""
        return self.match == "judge"

    @property
    def keys_in_words(self) -> list[str]:
        """What only the judge may read."""
        reference = [answer for answer in self.answers if self.is_in_words and isinstance(answer, str)]
        return [key for key in (*self.rubric, *reference) if key.strip(" .\n")]

    @property
    def contents(self) -> dict[str, bytes]:
        """The bytes of each of `files`."""
        return {name: content_of(file) for name, file in self.files.items()}

    @field_validator("id", "group", mode="before")
    @classmethod
    def _without_space_around(cls, name: object) -> object:
        return name.strip() if isinstance(name, str) else name

    @field_validator("match", "split", mode="before")
    @classmethod
    def _in_any_case(cls, word: object) -> object:
        return word.strip().lower() if isinstance(word, str) else word

    @field_validator("prompt", "expected", "check", "solution", "setup")
    @classmethod
    def _is_not_too_long(cls, value: JsonValue) -> JsonValue:
        if (length := len(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))) > _LONGEST_TEXT:
            raise ValueError(f"its {length:,} characters are over the limit of {_LONGEST_TEXT:,}")
        return value

    @field_validator("prompt")
    @classmethod
    def _has_text(cls, prompt: str) -> str:
        if not prompt.strip():
            raise ValueError("is empty")
        return prompt

    @field_validator("check", "solution", "setup")
    @classmethod
    def _unless_blank(cls, code: str | None) -> str | None:
        return code if code and code.strip() else None

    @field_validator("rubric")
    @classmethod
    def _is_sentences(cls, rubric: tuple[str, ...]) -> tuple[str, ...]:
        if len(rubric) > _MOST_CRITERIA or sum(map(len, rubric)) > _LONGEST_RUBRIC:
            raise ValueError(f"over the limit of {_MOST_CRITERIA} criteria and {_LONGEST_RUBRIC:,} characters")
        return tuple(filter(None, map(str.strip, rubric)))

    @model_validator(mode="before")
    @classmethod
    def _is_judged_by_its_rubric(cls, fields: object) -> object:
        return {"match": "judge"} | fields if isinstance(fields, dict) and fields.get("rubric") else fields

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if self.is_request:
            for key in sorted(self.model_dump(exclude_defaults=True).keys() - _OF_A_REQUEST):
                raise ValueError(f"with 'should_trigger' it is scored on loading alone, so it takes no {key!r}")
            return self
        if self.match == "judge":
            if not self.rubric and (self.expected is None or not str(self.expected).strip()):
                raise ValueError("match 'judge' needs a 'rubric', or a good answer in 'expected'")
            return self
        if self.rubric:
            raise ValueError(f"a 'rubric' is for match 'judge', not {self.match!r}")
        if self.expected is None and self.check is None:
            raise ValueError("a task needs 'expected' or 'check', or a 'rubric'")
        if not all(isinstance(answer, list | dict) for answer in self.answers) and self.match != "exact":
            raise ValueError(f"match {self.match!r} needs a list or an object in 'expected'")
        return self


def unknown_key(key: str, noun: Literal["key", "column"]) -> str:
    hint = did_you_mean(_NAMES_ELSEWHERE.get(key.lower(), key), [*Task.model_fields, *EVAL_KEYS])
    return f"unknown {noun} {key!r:.60}{hint or '; a task has ' + ', '.join(Task.model_fields)}"
