"""The tasks, edits and transcripts of a made-up run, of about the size that real ones have."""

import random
from collections.abc import Sequence

from skilltune.models import Message, Usage
from skilltune.rollout import Job
from skilltune.skill import AddBlock, Candidate, Edit, RewriteBlock
from skilltune.store import Phase, Quality, Rollout, Status
from skilltune.tasks import Split, Task

TURNS = 3
FAULT_RATE = 0.002

_WORDS = """the a of each every row table index query page field value list client batch cursor filter returns takes
keeps reads writes sorts before after when unless first last empty default order limit name date count""".split()  # noqa: SIM905
_SPLITS: tuple[Split, ...] = ("train", "val", "train", "test")


class SyntheticText:
    """Makes up the texts of a run, each with `taint` in it."""

    def __init__(self, rng: random.Random, taint: str) -> None:
        self._rng = rng
        self._taint = taint

    def skill(self) -> str:
        sections = (f"## Part {n}\n\n" + "\n\n".join(self._sentence(29) for _ in range(4)) for n in range(16))
        return "---\nname: synthetic\ndescription: Made up.\n---\n\n" + "\n\n".join(sections) + "\n"

    def task(self, number: int) -> Task:
        split = _SPLITS[number % len(_SPLITS)]
        return Task(
            id=f"{split}-{number}{self._taint}",
            prompt=f"Synthetic question {number}: {self._sentence(30)}{self._taint}",
            expected=f"answer-{number}-of-{split}{self._taint}",
            split=split,
        )

    def edit(self, best: Candidate, trial: int, training: Sequence[Task]) -> Edit:
        block = self._rng.choice([block for block in best.blocks if not block.text.startswith("#")])
        words = block.text.split(" ")
        words[self._rng.randrange(len(words))] = f"{self._words(6)} ({trial})"
        taint = " ".join(self._taint.split())  # or it could leave a fence open, which no edit may
        rewrite = RewriteBlock(block=block.id, text=" ".join(words) + taint)
        addition = AddBlock(text=f"{self._sentence(24)} ({trial}){taint}", after=block.id)
        return Edit(
            changes=(rewrite if trial % 2 else addition,),
            proposer=self._rng.choice(["reflect", "examples", "command"]),
            reason=self._sentence(10) + self._taint,
            failures=tuple(task.id for task in self._rng.sample(training, 3)),
        )

    def refusal(self) -> str:
        over = f"{self._rng.randrange(2401, 2600)} tokens are over the cap of 2400"
        return self._rng.choice([over, "it was tried before", f"the command exited with 1: no credit{self._taint}"])

    def rollout(self, job: Job, phase: Phase, chance: float) -> Rollout:
        (candidate, task), rng = job, self._rng
        if rng.random() < FAULT_RATE:
            problem = f"the provider answered 503{self._taint}"
            return Rollout(
                task=task.id, candidate=candidate.id, phase=phase, status="fault", score=None, problem=problem
            )
        status, problem, quality = ("passed", "", Quality()) if rng.random() < chance else self._failure()
        code = ["\n".join(f"rows = client.query({self._words(4)!r})" for _ in range(8)) for _ in range(TURNS)]
        messages = [Message(role="system", content=candidate.skill), Message(role="user", content=task.prompt)]
        for program in code:
            output = "\n".join(self._words(12) for _ in range(10))
            messages.append(Message(role="assistant", content=f"```python\n{program}\n```{self._taint}"))
            messages.append(Message(role="user", content=f"Output:\n{output}{self._taint}"))
        prompt_tokens, reply_tokens = TURNS * (candidate.tokens + 300), rng.randrange(250, 450)
        return Rollout(
            task=task.id,
            candidate=candidate.id,
            phase=phase,
            status=status,
            score=0.5 if status == "partial" else float(status == "passed"),
            problem=problem and problem + self._taint,
            code=tuple(code),
            transcript=tuple(messages),
            usage=Usage(prompt_tokens=prompt_tokens, reply_tokens=reply_tokens, dollars=prompt_tokens / 1e6),
            seconds=rng.uniform(6, 18),
            quality=quality,
        )

    def _failure(self) -> tuple[Status, str, Quality]:
        word = self._words(1)
        lacking = Quality(errors={"AttributeError": 1}, missing_names=(f"client.{word}{self._taint}",))
        failures: list[tuple[Status, str, Quality]] = [
            ("failed", f'wrong answer: "{word}"', Quality()),
            ("failed", f"KeyError: {word!r}", Quality(errors={"KeyError": 1})),
            ("failed", f"AttributeError: module 'client' has no attribute {word!r}", lacking),
            ("failed", f"ValueError: limit {self._rng.randrange(999)} is too high", Quality(errors={"ValueError": 2})),
            ("partial", f'partly wrong answer: ["{word}"]', Quality()),
            ("timeout", "Timeout: it ran for 20 seconds", Quality(errors={"Timeout": 1})),
        ]
        return self._rng.choices(failures, weights=[8, 4, 3, 2, 2, 1])[0]

    def _sentence(self, words: int) -> str:
        return f"{self._words(words).capitalize()}."

    def _words(self, count: int) -> str:
        return " ".join(self._rng.choices(_WORDS, k=count))
