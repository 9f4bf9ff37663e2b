import os

import pytest

from skilltune.cluster import file_sync
from skilltune.errors import InputError


@pytest.mark.parametrize("batch_bytes", [1, 3, 10, 1000])
def test_a_folder_arrives_whole_without_what_is_hidden(tmp_path, monkeypatch, batch_bytes):
    monkeypatch.setattr(file_sync, "BATCH_BYTES", batch_bytes)
    source, store, copy = (tmp_path / name for name in ("source", "store", "copy"))
    for folder in (source / "empty", source / "runs", store):
        folder.mkdir(parents=True)
    contents = {"nothing": b"", "twin": b"0123456789", "script": b"0123456789", "other": b"abc"}
    for name, content in (contents | {"runs/answers": b"42"}).items():
        (source / name).write_bytes(content)
    (source / "script").chmod(0o755)
    (source / "link").symlink_to(source / "other")
    os.mkfifo(source / "pipe")

    manifest, blobs = file_sync.ManifestBuilder([source / "runs"]).build(source)
    for batch in file_sync.batches(blobs):
        assert sum(len(piece) for _, piece in batch) <= batch_bytes
        file_sync.store_batch(batch, store)
    file_sync.lay_out(manifest, store, copy)

    assert {path.name for path in copy.iterdir()} == {*contents, "empty", "link"}
    assert {name: (copy / name).read_bytes() for name in contents} == contents
    assert [name for name in contents if (copy / name).stat().st_mode & 0o100] == ["script"]
    assert (copy / "link").resolve() == copy / "other"


@pytest.mark.parametrize("limit", ["MOST_FILES", "MOST_BYTES"])
def test_too_much_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(file_sync, limit, 1)
    (tmp_path / "file").write_text("ab")
    with pytest.raises(InputError, match="too much to send"):
        file_sync.ManifestBuilder([]).build(tmp_path)
