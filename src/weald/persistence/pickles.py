"""Opening pickles made by earlier releases, which name modules and classes that have since moved.

`import weald` installs the finder, and so it is in place before pickle asks for any module of weald's.
"""

import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from weald.persistence.moved_names import MOVED
from weald.persistence.pickle_upgrades import UPGRADES, State

_MODULES = {f"weald.{old}".rpartition(".")[0] for old in MOVED}
_PACKAGES = {name.rsplit(".", depth)[0] for name in _MODULES for depth in range(1, name.count("."))}


class _Finder:
    """Makes the old modules that have no file, and lets every old module answer for its moved names."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in _MODULES and name not in _PACKAGES:
            return None
        spec = PathFinder.find_spec(name, path) or ModuleSpec(name, None, is_package=True)
        if name in _MODULES:
            spec.loader = _ForwardingLoader(spec.loader)  # type: ignore[assignment]
        return spec


class _ForwardingLoader:
    """Not derived from `importlib.abc.Loader`, which would double the time of `import weald`."""

    def __init__(self, usual: Any) -> None:
        self.usual = usual

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_forwarded, module.__name__)
        if self.usual is not None:
            self.usual.exec_module(module)


@cache
def _forwarded(module: str, name: str) -> Any:
    if (old := f"{module}.{name}".removeprefix("weald.")) not in MOVED:
        raise AttributeError(f"module '{module}' has no attribute '{name}'")
    home, _, name = f"weald.{MOVED[old]}".rpartition(".")
    current = getattr(import_module(home), name)
    return _upgrading(current, UPGRADES[old]) if old in UPGRADES else current


def _upgrading(current: type, upgrade: Callable[[State], State]) -> type:
    """A class whose instance becomes one of `current` as soon as pickle gives it its state."""

    class Released:
        def __setstate__(self, state: State) -> None:
            object.__setattr__(self, "__class__", current)
            getattr(self, "__setstate__", vars(self).update)(upgrade(state))

    return Released


def install() -> None:
    sys.meta_path.insert(0, _Finder())
