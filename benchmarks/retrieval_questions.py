"""How well siftkit and bm25s find the paragraphs that MuSiQue's questions need, as recall at 5.

python benchmarks/retrieval_questions.py --data DIR [--json]

Each question is searched once, as it is written, among the paragraphs of them all. bm25s has its default settings,
with its English stop words.
"""

import argparse
import json
import sys
import tarfile
from pathlib import Path
from statistics import fmean
from typing import Any

import bm25s  # type: ignore[import-untyped]
import Stemmer  # type: ignore[import-not-found]

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "sdk_variants"))

import siftkit

DEPTH = 5
QUESTIONS = "musique/data/musique_train.json"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help=f"holds musique.tar.xz, or {QUESTIONS}")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    try:
        results = measure(options.data)
    except (OSError, KeyError, tarfile.TarError) as error:
        parser.exit(2, f"{error}\n")
    if options.json:
        print(json.dumps(results))
        return
    print(f"| stemming | default mode | any | all | bm25s |\n|{' --- |' * 5}")
    for stem, row in results.items():
        print(f"| {stem} | {' | '.join(f'{score:.3f}' for score in row.values())} |")


def measure(data: Path) -> dict[str, dict[str, float]]:
    """Return the recall of each mode and of bm25s, with stemming and without."""
    questions = read_questions(data)
    numbers: dict[tuple[str, str], int] = {}
    needed = []
    for question in questions:
        own = [
            (numbers.setdefault((each["title"], each["paragraph_text"]), len(numbers)), each["is_supporting"])
            for each in question["paragraphs"]
        ]
        needed.append({number for number, supporting in own if supporting})
    asked = [question["question"] for question in questions]
    return {
        stem or "none": {
            name: fmean(map(recall, rankings, needed)) for name, rankings in rank(list(numbers), asked, stem).items()
        }
        for stem in (None, "english")
    }


def read_questions(data: Path) -> Any:
    if (data / QUESTIONS).is_file():
        return json.loads((data / QUESTIONS).read_bytes())
    with tarfile.open(data / "musique.tar.xz") as archive:
        file = archive.extractfile(QUESTIONS)
        return json.loads(file.read() if file else b"")


def rank(paragraphs: list[tuple[str, str]], asked: list[str], stem: str | None) -> dict[str, list[list[int]]]:
    documents = ({"url": str(number), "title": title, "text": text} for number, (title, text) in enumerate(paragraphs))
    index = siftkit.Index(documents, stem=stem, passages=False)
    rankings: dict[str, list[list[int]]] = {
        mode: [
            [int(hit["url"]) for hit in siftkit.retrieve(text, limit=DEPTH, mode=mode, index=index)] for text in asked
        ]
        for mode in ("auto", "any", "all")
    }
    options = {"stopwords": "en", "stemmer": stem and Stemmer.Stemmer(stem), "show_progress": False}
    rival = bm25s.BM25()
    rival.index(bm25s.tokenize(["\n".join(paragraph) for paragraph in paragraphs], **options), show_progress=False)
    found = rival.retrieve(bm25s.tokenize(asked, **options), k=DEPTH, show_progress=False).documents
    return {**rankings, "bm25s": found.tolist()}


def recall(ranking: list[int], needed: set[int]) -> float:
    return len(needed.intersection(ranking[:DEPTH])) / len(needed)


if __name__ == "__main__":
    main()
