import json
import math
import sys
import tarfile
from pathlib import Path

import pytest

import siftkit
from benchmarks import retrieval, retrieval_questions, retrieval_speed

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def run(monkeypatch, capsys, data):
    monkeypatch.setattr(sys, "argv", ["retrieval.py", "--data", str(data), "--json", "--bm25-only"])
    retrieval.main()
    return json.loads(capsys.readouterr().out)


def test_ndcg_is_of_the_first_ten_against_the_best_order():
    assert retrieval.ndcg(["x", "a"], {"a": 1, "b": 2}) == pytest.approx((1 / math.log2(3)) / (2 + 1 / math.log2(3)))
    assert retrieval.ndcg([*"0123456789", "a"], {"a": 1}) == 0


def test_the_data_may_be_packed_or_not(tmp_path, monkeypatch, capsys):
    folder = tmp_path / "unpacked" / "scifact"
    (folder / "qrels").mkdir(parents=True)
    (folder / "corpus.jsonl").write_text('{"_id": "d", "title": "", "text": "cells divide"}\n')
    (folder / "queries.jsonl").write_text('{"_id": "1", "text": "a cell grows"}\n{"_id": "2", "text": "absent"}\n')
    (folder / "qrels" / "test.tsv").write_text("query-id\tcorpus-id\tscore\n1\td\t1\n2\td\t1\n")
    with tarfile.open(tmp_path / "scifact.tar.xz", "w:xz", preset=0) as archive:
        archive.add(folder, "scifact")
    assert [run(monkeypatch, capsys, data)["ndcg10"] for data in (tmp_path, folder.parent, folder)] == [0.5] * 3
    with pytest.raises(SystemExit, match="2"):
        run(monkeypatch, capsys, folder / "qrels")


@pytest.mark.skipif(not (DATA / "scifact.tar.xz").exists(), reason="SciFact is not in ../shared/data")
def test_bm25_on_scifact(monkeypatch, capsys):
    assert run(monkeypatch, capsys, DATA)["ndcg10"] >= 0.67


def test_recall_is_the_share_of_a_question_s_paragraphs_that_come_first():
    assert retrieval_questions.recall([7, 1, 8, 9, 10, 2], {1, 2}) == 0.5


@pytest.mark.skipif(not (DATA / "musique.tar.xz").exists(), reason="MuSiQue is not in ../shared/data")
def test_the_default_mode_answers_questions_as_well_as_bm25s():
    results = retrieval_questions.measure(DATA)
    for stem in ("none", "english"):
        assert results[stem]["auto"] >= results[stem]["bm25s"] - 0.01 > 0.3


def test_siftkit_and_raw_tantivy_are_timed_on_the_same_work(tmp_path, monkeypatch):
    monkeypatch.setattr(retrieval_speed, "REPEATS", 1)
    index = siftkit.Index(retrieval_speed.generate_documents(200), path=tmp_path)
    assert retrieval_speed.compare(index, tmp_path, "any")["hits"] > 100
