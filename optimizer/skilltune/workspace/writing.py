"""Changes several of the user's files as one."""

import shutil
import tempfile
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path


def replace_files(root: Path, contents: Mapping[str, bytes | None], *, executable: Collection[str] = ()) -> None:
    """None removes a file. All are written beside their places first, so that a full disk changes none of them."""
    with ExitStack() as leftovers:
        drafts: dict[Path, Path | None] = {}
        for name, content in contents.items():
            path = (root / name).resolve()
            drafts[path] = None
            if content is not None:
                nearest = next(folder for folder in path.parents if folder.exists())
                draft = Path(leftovers.enter_context(tempfile.TemporaryDirectory(prefix=".", dir=nearest)), path.name)
                draft.touch(0o777 if name in executable else 0o666)
                draft.write_bytes(content)
                if path.exists():
                    shutil.copymode(path, draft)
                drafts[path] = draft
        for path, ready in drafts.items():
            if ready:
                path.parent.mkdir(parents=True, exist_ok=True)
                ready.replace(path)
            else:
                path.unlink(missing_ok=True)
