import compileall
import shutil

import pytest

from siftkit.__main__ import main
from siftkit.skill import SKILL


def test_the_skill_installs_for_both_kinds_of_agent_and_an_edited_copy_is_kept(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    copies = [tmp_path / home / "skills/siftkit/SKILL.md" for home in (".claude", ".agents")]
    main(["skill"])
    main(["skill"])
    assert [copy.read_bytes() for copy in copies] == [(SKILL / "SKILL.md").read_bytes()] * 2

    copies[1].write_text("Mine.")
    with pytest.raises(SystemExit):
        main(["skill"])
    assert (copies[1].read_text(), "--overwrite" in capsys.readouterr().err) == ("Mine.", True)
    main(["skill", str(tmp_path), "--overwrite"])
    assert copies[1].read_bytes() == copies[0].read_bytes()


def test_compiled_scripts_are_neither_copied_nor_taken_for_edits(tmp_path, monkeypatch):
    installed = shutil.copytree(SKILL, tmp_path / "site/siftkit")
    compileall.compile_dir(installed, quiet=1)
    monkeypatch.setattr("siftkit.skill.SKILL", installed)
    main(["skill", str(tmp_path)])
    assert not list((tmp_path / ".claude").rglob("*.pyc"))
    compileall.compile_dir(tmp_path / ".claude/skills", quiet=1)
    main(["skill", str(tmp_path)])


def test_a_mistyped_folder_is_not_made(tmp_path):
    with pytest.raises(SystemExit):
        main(["skill", str(tmp_path / "nowhere")])
    assert not any(tmp_path.iterdir())
