import re
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

import siftkit
from siftkit.skill import SKILL

PACKAGE = Path(siftkit.__file__).parent
MANUAL = PACKAGE.parents[1] / "docs" / "siftkit.md"


def test_the_wheel_holds_the_whole_package_and_nothing_else(tmp_path):
    (wheel,) = WheelBuilder(str(PACKAGE)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = [*PACKAGE.rglob("*.py"), PACKAGE / "py.typed", *PACKAGE.glob("data/*"), *SKILL.rglob("*.*")]
    assert held == {path.relative_to(PACKAGE.parent).as_posix() for path in files}


def test_the_docs_name_everything_and_their_first_examples_run(capsys, monkeypatch):
    monkeypatch.delenv("SIFTKIT_INDEX", raising=False)
    for page in (PACKAGE / "README.md", MANUAL):
        text = page.read_text()
        assert [name for name in siftkit.__all__ if not re.search(rf"[`.]{name}\b", text)] == []
        try:
            exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], {})
        finally:
            siftkit.show_trace(False)
        assert "CVE-" in capsys.readouterr().out
