"""Multi-hop questions from MuSiQue (Trivedi et al., 2022; CC BY 4.0), as HippoRAG's authors sampled them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from evals.real.pages import Page
from evals.real.sources import Files, Source, reading
from evals.real.spellings import any_of
from evals.real.splitting import clusters
from skilltune.tasks import Task

MUSIQUE = Source("musique", "OSU-NLP-Group/HippoRAG", "data/musique_train.json", tag="v1.0.0")

_FILE = f"{MUSIQUE.folder}/{MUSIQUE.pattern}"
_HOP = """import siftkit

def hop(question, pattern):
    hits = siftkit.parse_fields(siftkit.retrieve(question, mode="any", limit=None), answer=pattern)
    return next(hit["answer"] for hit in hits if hit["answer"])
"""


def musique_suite(files: Files) -> tuple[list[Page], list[Task]]:
    """Builds MuSiQue's tasks, and a page for each article with the paragraphs that any question has of it."""
    with reading(_FILE):
        questions = json.loads(files[_FILE])
        articles = defaultdict[str, dict[str, None]](dict)
        for paragraph in (paragraph for question in questions for paragraph in question["paragraphs"]):
            articles[paragraph["title"]][paragraph["paragraph_text"]] = None
        pages: list[Page] = [
            {"url": _url(title), "title": title, "text": "\n\n".join(texts)} for title, texts in articles.items()
        ]
        corpus = "\n".join(f"{page['title']}\n{page['text']}" for page in pages)
        # Questions that share a hop give each other away.
        groups = clusters(questions, lambda question: (hop["id"] for hop in question["question_decomposition"]))
        return pages, [_task(question, group[0]["id"], corpus) for group in groups for question in group]


def _url(title: str) -> str:
    return f"https://en.wikipedia.org/wiki/{quote(title.replace(' ', '_'))}"


def _task(question: dict[str, Any], group: str, corpus: str) -> Task:
    names = [question["answer"], *question["answer_aliases"]]
    names += [re.sub(r"(?i)^(the|an?) ", "", name) for name in names]
    return Task(
        id=question["id"],
        group=group,
        prompt=f"{question['question']} Answer with the name, number or phrase alone.",
        expected=any_of(case for name in names for case in (name, name.lower(), name[:1].upper() + name[1:])),
        solution="\n".join([_HOP, *_hops(question, corpus)]),
    )


def _hops(question: dict[str, Any], corpus: str) -> Iterator[str]:
    """A solution from the authors' own steps, each with its article's title and the words round its answer."""
    paragraphs = {paragraph["idx"]: paragraph for paragraph in question["paragraphs"]}
    for number, hop in enumerate(question["question_decomposition"], 1):
        support = paragraphs[hop["paragraph_support_idx"]]
        words = re.sub(r'[{}"]|>> ', "", f"{hop['question']} {support['title']}")
        query = re.sub(r"#([1-4])\b", r"{hop\1}", words)
        yield f"hop{number} = hop(f{query!r}, {_pattern(hop['answer'], support['paragraph_text'], corpus)!r})"
    yield f"print(hop{len(question['question_decomposition'])})"


def _pattern(answer: str, paragraph: str, corpus: str) -> str:
    """The least of the words around the answer that pick it out, and nothing else in the corpus."""
    before, found, after = paragraph.partition(answer)
    for reach in range(15, len(paragraph) + 15, 15) if found else ():
        left, right = before[-reach:], after[:reach]
        if corpus.count(max(left, right, key=len)) == 1:
            return f"{re.escape(left)}(.{{{len(answer)}}}){re.escape(right)}".replace("\\ ", " ")
    return f"({re.escape(answer)})"
