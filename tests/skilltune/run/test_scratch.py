import tempfile
from pathlib import Path

from skilltune.run.scratch import own_temporary_folder


def test_a_live_commands_files_and_strangers_are_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    stranger = tmp_path / "skilltune-notes"
    stranger.mkdir()
    with own_temporary_folder():
        live = Path(tempfile.mkdtemp())
        tempfile.tempdir = str(tmp_path)
        with own_temporary_folder():
            assert live.exists()
    assert (list(tmp_path.iterdir()), tempfile.gettempdir()) == ([stranger], str(tmp_path))
