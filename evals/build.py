"""Rewrite the generated corpus and its tasks: `python -m evals.build`, from the repository's root."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from random import Random

from evals.facts import Facts, generate_facts
from evals.page import Page
from evals.questions import Question, choose_questions
from evals.third_party_pages import third_party_pages
from evals.vendor_pages import vendor_page

SEED = 1
ROOT = Path(__file__).parent.parent
CORPUS_FILE = ROOT / "sdk_variants" / "siftkit" / "data" / "generated_advisories.jsonl"
TASKS_FILE = ROOT / "evals" / "tasks.jsonl"

# Similar questions are adjacent, so spaced positions give every split the same mix. The rest are for training.
# A held-out task costs two rollouts in every run, and a training task none unless it is used.
_HELD_OUT = dict.fromkeys((2, 10, 14, 22), "val") | dict.fromkeys((1, 4, 9, 12, 17, 20), "test")


def build_files(seed: int = SEED) -> dict[Path, bytes]:
    """Return the content of each generated file."""
    # A stream for each stage, so that a change to the copies leaves the tasks as they are.
    facts = generate_facts(Random(f"facts {seed}"))
    pages = _pages(Random(f"pages {seed}"), facts)
    kinds = choose_questions(Random(f"tasks {seed}"), facts)
    tasks = [task for kind, questions in kinds.items() for task in _tasks(kind, questions)]
    return {CORPUS_FILE: _to_jsonl(pages), TASKS_FILE: _to_jsonl(tasks)}


def _pages(rng: Random, facts: Facts) -> list[Page]:
    pages = [*map(vendor_page, facts.advisories), *third_party_pages(rng, facts)]
    return sorted(pages, key=lambda page: (page["date"], page["url"]))


def _tasks(kind: str, questions: list[Question]) -> Iterator[dict[str, object]]:
    dealt = [
        (split, question)
        for split in ("train", "val", "test")
        for position, question in enumerate(questions)
        if _HELD_OUT.get(position, "train") == split
    ]
    for place, (split, question) in enumerate(dealt):
        yield {
            "id": f"{kind}-{place + 1:02}",
            "prompt": question.phrasings[place % len(question.phrasings)],
            "expected": question.expected,
            **({"match": question.match} if question.match else {}),
            "split": split,
            "uses": ["siftkit.retrieve"],
            "solution": "\n".join(("import siftkit", *question.steps)),
        }


def _to_jsonl(records: Iterable[Mapping[str, object]]) -> bytes:
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def main() -> None:
    for path, content in build_files().items():
        path.write_bytes(content)
        print(f"{path.relative_to(ROOT)}: {len(content.splitlines())} lines")


if __name__ == "__main__":
    main()
