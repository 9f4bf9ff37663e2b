import os
import subprocess
import sys
from pathlib import Path

import pytest

import siftkit
from siftkit import building, folders
from siftkit.__main__ import main

WORDS = ("cat", "dog", "owl", "bee")


def embed(texts):
    return [[word in text for word in WORDS] for text in texts]


def write(folder, **files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def paths(index, query="", **options):
    return sorted(hit["path"] for hit in siftkit.retrieve(query, index=index, **options))


@pytest.fixture
def notes(tmp_path):
    write(tmp_path / "notes", a="cat", b="dog", c="owl")
    siftkit.Index(tmp_path / "notes", path=tmp_path / "index", embed=embed)
    return tmp_path / "notes"


def test_gitignore_is_honoured_at_every_depth(tmp_path):
    files = dict.fromkeys(("a.js", "a.log", "built/b.js", "src/keep.log", "src/x.log", "src/own", "own"), "x")
    write(tmp_path, **files, **{".gitignore": "built/\n*.log", "src/.gitignore": "!keep.log\n/own"})
    assert paths(siftkit.Index(tmp_path)) == ["a.js", "own", "src/keep.log"]
    assert paths(siftkit.Index(tmp_path / "src")) == ["keep.log"]
    write(tmp_path, **{".gitignore": "*"})
    assert paths(siftkit.Index(tmp_path / "built")) == ["b.js"]
    with pytest.warns(UserWarning, match="no text in"):
        siftkit.Index(tmp_path)


def test_only_changed_files_are_read_and_embedded(notes, tmp_path, monkeypatch):
    read, embedded, really_read = [], [], folders.read
    monkeypatch.setattr(folders, "read", lambda data, name: read.append(name) or really_read(data, name))
    before = (notes / "b").stat()
    write(notes, b="bee", d="dog")
    os.utime(notes / "b", ns=(before.st_atime_ns, before.st_mtime_ns))
    (notes / "a").unlink()
    index = siftkit.Index(notes, path=tmp_path / "index", embed=lambda texts: embedded.extend(texts) or embed(texts))
    assert read == ["b", "d"]
    # The first only shows that the function is the same.
    assert embedded == ["a\ncat", "b\nbee", "d\ndog"]
    assert paths(index) == ["b", "c", "d"]
    assert paths(index, "cat") == []


def test_vectors_stay_with_their_text_through_many_updates(notes, tmp_path):
    for change in ({"a": "bee"}, {"c": "cat"}, {}, {"c": "owl", "d": "cat"}, {"b": "cat", "d": "dog"}):
        write(notes, **change)
        index = siftkit.Index(notes, path=tmp_path / "index", embed=embed)
        assert len(index) == len(list(notes.iterdir()))
        for file in notes.iterdir():
            for mode in ("all", "dense", "hybrid"):
                assert paths(index, file.read_text(), mode=mode, limit=1) == [file.name]


def test_other_options_or_another_function_build_it_again(notes, tmp_path):
    index = siftkit.Index(notes, path=tmp_path / "index", embed=lambda texts: [row[::-1] for row in embed(texts)])
    assert paths(index, "dog", mode="dense", limit=1) == ["b"]
    assert paths(siftkit.Index(notes, path=tmp_path / "index", stem="english"), "cats") == ["a"]


@pytest.mark.parametrize("renames", [0, 1])
def test_an_interrupted_update_loses_nothing(notes, tmp_path, monkeypatch, renames):
    write(notes, a="bee")
    allowed = [Path.rename] * renames

    def rename(path, target):
        if not allowed:
            raise KeyboardInterrupt
        allowed.pop()(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", rename)
        with pytest.raises(KeyboardInterrupt):
            siftkit.Index(notes, path=tmp_path / "index", embed=embed)
    assert paths(siftkit.Index.open(tmp_path / "index", embed=embed), "cat", mode="dense", limit=1) == ["a"]
    assert paths(siftkit.Index(notes, path=tmp_path / "index", embed=embed), "bee") == ["a"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["index", "notes"]


def test_what_a_killed_build_left_is_removed_but_not_a_running_ones(notes, tmp_path):
    build = "import os, sys, siftkit; siftkit.Index(map(os._exit, [9]), path=sys.argv[1])"
    killed = subprocess.run(
        [sys.executable, "-c", build, tmp_path / "index"], cwd=Path(siftkit.__file__).parents[1], check=False
    )
    assert (killed.returncode, len(list(tmp_path.glob(".index-*")))) == (9, 1)

    def documents():
        assert len(siftkit.Index(notes, path=tmp_path / "index")) == 3
        yield {"url": "u", "text": "t"}

    assert len(siftkit.Index(documents(), path=tmp_path / "index")) == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["index", "notes"]


def test_the_command_names_what_it_cannot_read_and_keeps_its_options(tmp_path, capsys):
    write(tmp_path, a="cats", b="dog", **{"c.pdf": "torn", os.fsdecode(b"caf\xe9"): "owl"})
    os.mkfifo(tmp_path / "pipe")
    main(["index", str(tmp_path), "--stem", "english"])
    assert "4 new or changed, 0 unchanged, 0 removed; 2 not read" in capsys.readouterr().out
    (tmp_path / "b").unlink()
    main(["index", str(tmp_path)])
    out, errors = capsys.readouterr()
    assert "0 new or changed, 3 unchanged, 1 removed; 2 not read" in out
    assert "c.pdf: it is a damaged" in errors
    assert "pipe: it is a broken link, or not an ordinary file" in errors
    assert paths(siftkit.Index.open(tmp_path), "cat") == ["a"]


def test_the_command_does_not_drop_a_functions_vectors(notes, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["index", str(notes), "--to", str(tmp_path / "index")])
    assert "--no-embed" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:no text in")
@pytest.mark.parametrize(
    ("patterns", "expected"),
    [("secret", []), ("logs/*\ns*t", []), ("\ufeffsecret", []), ("/data/*", ["secret"]), ("**/data/**", ["secret"])],
)
def test_only_a_pattern_for_the_whole_folder_is_set_aside(tmp_path, patterns, expected):
    write(tmp_path, **{".gitignore": patterns, "data/secret": "x"})
    assert paths(siftkit.Index(tmp_path / "data")) == expected


def test_hidden_files_stay_out_though_gitignore_takes_them_in(tmp_path):
    write(tmp_path, a="x", **{".gitignore": "!.*", ".env": "x", ".git/config": "x"})
    assert paths(siftkit.Index(tmp_path)) == ["a"]


@pytest.mark.parametrize("where", ["", "notes", "notes/deep"])
def test_a_gitignore_that_would_be_obeyed_in_part_is_an_error(tmp_path, where):
    write(tmp_path, **{"notes/deep/secret": "x"})
    (tmp_path / where / ".gitignore").write_bytes("# Schlüssel\nsecret\n".encode("latin-1"))
    with pytest.raises(ValueError, match=r"\.gitignore leaves out; save it as UTF-8"):
        siftkit.Index(tmp_path / "notes")


def test_keys_and_links_to_what_is_left_out_are_named_and_not_read(tmp_path):
    key = "-----BEGIN OPENSSH PRIVATE KEY-----\nx"
    write(tmp_path, shared="x", **{".aws/credentials": "x"})
    write(
        tmp_path / "notes", id=key, guide=f"It looks like\n{key}", secret="x", **{".gitignore": "secret", ".env": "x"}
    )
    for name, target in {
        "a": ".env",
        "b": "secret",
        "c": "../.aws/credentials",
        "d": "../shared",
        "e": "guide",
    }.items():
        (tmp_path / "notes" / name).symlink_to(target)
    with pytest.warns(UserWarning, match="4 not read"):
        index = siftkit.Index(tmp_path / "notes")
    assert (paths(index), list(index.skipped)) == (["d", "e", "guide"], ["a", "b", "c", "id"])


def test_an_update_scores_as_a_new_index_does_and_keeps_no_dropped_text(notes, tmp_path):
    long = "# Cats\n\n" + "A cat sleeps.\n\n" * 200
    write(notes, secret="cat hunter2", **{"long.md": long})
    siftkit.Index(notes, path=tmp_path / "index")
    write(notes, b="dog cat", **{".gitignore": "secret"})
    index = siftkit.Index(notes, path=tmp_path / "index")
    hits = siftkit.retrieve("cat", index=index)
    assert hits == siftkit.retrieve("cat", index=siftkit.Index(notes))
    assert index.whole(siftkit.filter(hits, path="long.md"))[0]["text"] == long
    assert not any(b"hunter2" in path.read_bytes() for path in (tmp_path / "index/keywords").iterdir())


def test_a_large_index_is_written_again_once_enough_is_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(building, "_SMALL", 0)
    notes = tmp_path / "notes"
    write(notes, **{"old.md": "---\nsource: old\n---\ncat"}, **{str(n): "dog" if n else "cat" for n in range(60)})
    siftkit.Index(notes, path=tmp_path / "index")
    for name, is_exact in (("old.md", False), ("59", True)):
        (notes / name).unlink()
        index = siftkit.Index(notes, path=tmp_path / "index")
        assert (siftkit.retrieve("cat", index=index) == siftkit.retrieve("cat", index=siftkit.Index(notes))) == is_exact
        for options in ({"source": "old"}, {"path": "old.md"}):
            with pytest.raises(ValueError, match=r"unknown \w+ 'old"):
                siftkit.retrieve("cat", index=index, **options)
        with pytest.warns(UserWarning, match="no file matches the path 'old.md'"):
            assert len(siftkit.retrieve("cat", index=index, path=["0", "old.md"])) == 1


def test_one_file_that_is_not_jsonl_is_told_the_cure(tmp_path):
    write(tmp_path, **{"a.md": "cat"})
    with pytest.raises(ValueError, match="give its folder"):
        siftkit.Index(tmp_path / "a.md")


def test_an_update_reads_everything_again_if_terms_are_now_cut_differently(tmp_path, monkeypatch):
    write(tmp_path / "notes", a="python3.11")
    with monkeypatch.context() as earlier:
        earlier.setattr(building, "TERMS_VERSION", 1)
        earlier.setattr("siftkit.keyword_writer.find_versioned", lambda text: [])
        assert paths(siftkit.Index(tmp_path / "notes", path=tmp_path / "index"), "3.11") == []
    assert paths(siftkit.Index(tmp_path / "notes", path=tmp_path / "index"), "3.11") == ["a"]
