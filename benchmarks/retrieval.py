"""How well siftkit ranks SciFact's abstracts for its claims, as nDCG@10.

python benchmarks/retrieval.py --data DIR [--json] [--cache DIR] [--bm25-only] [--rerank]
"""

import argparse
import csv
import hashlib
import json
import math
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "sdk_variants"))

import siftkit

DEPTH = 10

Labels = dict[str, dict[str, int]]
Pipeline = Callable[[str], list[dict[str, Any]]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="holds scifact.tar.xz, or what is in it")
    parser.add_argument("--json", action="store_true", help="print one object; ndcg10 is the hybrid pipeline's")
    parser.add_argument("--cache", type=Path, help="keep the embedded index in this folder, and use it again")
    parser.add_argument("--bm25-only", action="store_true", help="use no model; ndcg10 is then BM25's")
    parser.add_argument("--rerank", action="store_true", help="also reorder hybrid's hits with the cross-encoder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            folder = find_scifact(options.data, Path(scratch))
        except (OSError, tarfile.TarError) as error:
            parser.exit(2, f"{error}\n")
        index = build_index(folder, embed=not options.bm25_only, cache=options.cache)
        queries = {query["_id"]: query["text"] for query in _read_jsonl(folder / "queries.jsonl")}
        labels = read_labels(folder / "qrels" / "test.tsv")

    pipelines: dict[str, Pipeline] = {"bm25": lambda query: siftkit.retrieve(query, mode="any", index=index)}
    if not options.bm25_only:
        pipelines["dense"] = lambda query: siftkit.retrieve(query, mode="dense", index=index)
        pipelines["hybrid"] = lambda query: siftkit.retrieve(query, mode="hybrid", index=index)
    # Named before any score is seen, and not the best of them afterwards.
    headline = list(pipelines)[-1]
    if options.rerank:
        pipelines["reranked"] = lambda query: siftkit.rerank(pipelines[headline](query), "cross-encoder", query=query)
    results = {name: evaluate(pipeline, queries, labels) for name, pipeline in pipelines.items()}

    if options.json:
        summary = {"ndcg10": results[headline]["ndcg10"], "pipeline": headline, "pipelines": results}
        print(json.dumps({**summary, "documents": len(index), "queries": len(labels)}))
        return
    print(
        f"{len(index):,} documents, {len(labels)} queries\n\n| pipeline | nDCG@10 | CPU a query |\n| --- | --- | --- |"
    )
    for name, result in results.items():
        print(f"| {name} | {result['ndcg10']:.3f} | {result['cpu_ms_per_query']:.1f} ms |")


def find_scifact(data: Path, scratch: Path) -> Path:
    """Return the folder with `corpus.jsonl`, unpacking the archive into `scratch` if need be."""
    for folder in (data, data / "scifact"):
        if (folder / "corpus.jsonl").is_file():
            return folder
    archive = data if data.is_file() else data / "scifact.tar.xz"
    if not archive.is_file():
        raise FileNotFoundError(f"{data} holds neither scifact.tar.xz nor corpus.jsonl")
    with tarfile.open(archive) as files:
        files.extractall(scratch, filter="data")
    return find_scifact(scratch, scratch)


def build_index(folder: Path, *, embed: bool, cache: Path | None) -> siftkit.Index:
    corpus = folder / "corpus.jsonl"
    documents = [{"url": row["_id"], "title": row["title"], "text": row["text"]} for row in _read_jsonl(corpus)]
    if not embed:
        return siftkit.Index(documents, stem="english", passages=False)
    # Named by its content, so that a cache is never taken for another corpus's.
    path = cache and cache / hashlib.sha256(corpus.read_bytes()).hexdigest()[:16]
    if path and path.exists():
        return siftkit.Index.open(path)
    print(f"Embedding {len(documents):,} documents, at about ten a second on one core.", file=sys.stderr)
    return siftkit.Index(documents, path=path, stem="english", passages=False, embed=True)


def read_labels(path: Path) -> Labels:
    labels: Labels = {}
    with path.open(encoding="utf-8") as lines:
        for row in csv.DictReader(lines, delimiter="\t"):
            labels.setdefault(row["query-id"], {})[row["corpus-id"]] = int(row["score"])
    return labels


def evaluate(pipeline: Pipeline, queries: dict[str, str], labels: Labels) -> dict[str, float]:
    began = time.process_time()
    scores = [ndcg([hit["url"] for hit in pipeline(queries[name])], gains) for name, gains in labels.items()]
    return {"ndcg10": fmean(scores), "cpu_ms_per_query": 1000 * (time.process_time() - began) / len(labels)}


def ndcg(ranking: list[str], gains: dict[str, int]) -> float:
    """Return nDCG@10 with linear gains, as trec_eval has it."""

    def discounted(values: list[int]) -> float:
        return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(values[:DEPTH], start=1))

    ideal = discounted(sorted(gains.values(), reverse=True))
    return discounted([gains.get(name, 0) for name in ranking]) / ideal if ideal else 0.0


def _read_jsonl(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


if __name__ == "__main__":
    main()
