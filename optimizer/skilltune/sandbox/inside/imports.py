"""Does without the slow modules of the standard library, unless the code comes to import them."""

from __future__ import annotations

import sys
from _frozen_importlib_external import PathFinder
from types import ModuleType, SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_waiting: dict[str, list[Callable[[Any], object]]] = {}


class suppress:  # noqa: N801
    """Ignores some exceptions as `contextlib.suppress` does, without that slow import."""

    def __init__(self, *kinds: type[BaseException]) -> None:
        self._kinds = kinds

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        return isinstance(error, self._kinds)


def when_imported(name: str, action: Callable[[Any], object]) -> None:
    if name in sys.modules:
        action(sys.modules[name])
        return
    if not _waiting:
        sys.meta_path.insert(0, SimpleNamespace(find_spec=_find_spec))
    _waiting.setdefault(name, []).append(action)


def _find_spec(name: str, path: Any = None, target: Any = None) -> Any:
    spec: Any = PathFinder.find_spec(name, path) if _waiting.get(name) else None
    if spec:
        load = spec.loader.exec_module

        def load_and_act(module: ModuleType) -> None:
            load(module)
            # A zip file's loader also serves other modules.
            while module.__name__ == name and _waiting[name]:
                _waiting[name].pop(0)(module)

        spec.loader.exec_module = load_and_act
    return spec
