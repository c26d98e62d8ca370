"""The import hook that serves old paths from the alias table, with a `DeprecationWarning`."""

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from hostler_shared.aliases import MOVED, RENAMED

_OLD_MODULES = {*MOVED, *(name.rpartition(".")[0] for name in RENAMED)}


def install() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _OLD_MODULES:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.loader and spec.has_location:  # It still exists, and has lost some names.
            spec.loader = _Loader(spec.loader)
            return spec
        is_package = any(other.startswith(f"{name}.") for other in _OLD_MODULES)
        return ModuleSpec(name, _Loader(None), is_package=is_package)


class _Loader(Loader):
    def __init__(self, real: Loader | None) -> None:
        self._real = real

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__
        if self._real:
            self._real.exec_module(module)
        else:
            # The warnings module skips importlib's frames, so this names the importer.
            _warn(old, " and ".join(MOVED.get(old, ())) or "other modules", stacklevel=3)

        def find(name: str) -> Any:
            if name == "__all__" and not self._real:
                return _names_of(old)
            return _find(old, name)

        vars(module)["__getattr__"] = find


def _find(old: str, name: str) -> Any:
    if not name.startswith("__"):
        renamed = RENAMED.get(f"{old}.{name}")
        for new in [renamed] if renamed else [f"{each}.{name}" for each in MOVED.get(old, ())]:
            module, _, attribute = new.rpartition(".")
            if attribute in (namespace := vars(import_module(module))):
                _warn(f"{old}.{name}", new, stacklevel=4)
                return namespace[attribute]
    raise AttributeError(f"module {old!r} has no attribute {name!r}")


def _names_of(old: str) -> list[str]:
    """The names that `from old import *` gives."""
    names = {name for new in MOVED.get(old, ()) for name in vars(import_module(new))}
    names |= {path.rpartition(".")[2] for path in RENAMED if path.rpartition(".")[0] == old}
    return sorted(name for name in names if not name.startswith("_"))


def _warn(old: str, new: str, stacklevel: int) -> None:
    warnings.warn(f"{old} has moved to {new}", DeprecationWarning, stacklevel=stacklevel)
